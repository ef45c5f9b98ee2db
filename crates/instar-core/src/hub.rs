//! Checkpoints from the Hugging Face hub.
//!
//! Files are kept where the hub's own client keeps them, named by their SHA-256, so that the two
//! share downloads.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use digest_io::IoWrapper;
use instar_nets::checkpoint::HubFile;
use sha2::{Digest, Sha256};
use ureq::{
    Body,
    http::{Response, StatusCode},
    tls::{RootCerts, TlsConfig},
};

use crate::{
    Progress, Unit,
    files::{Existing, beside_the_program, write_atomically},
};

/// The folder beside the program in which an archive brings checkpoints, named by their SHA-256.
pub const BUNDLED: &str = "weights";

/// How often in a row a download may fail without getting any further.
const ATTEMPTS: usize = 3;
/// A connection that stalls is given up after this long, and the download resumed on a new one.
const LONGEST_REQUEST: Duration = Duration::from_secs(120);

/// The hub, and the folder that holds what came from it.
#[derive(Clone)]
pub struct Hub {
    /// The hub's address.
    pub endpoint: String,
    /// The hub's cache on this machine.
    pub folder: PathBuf,
    /// For private or gated repositories.
    pub token: Option<String>,
    /// Never use the network.
    pub offline: bool,
}

impl Hub {
    /// Reads the variables that the hub's own client reads.
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| variable(name).map(PathBuf::from);
        let home = path("HF_HOME")
            .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface")))
            .or_else(|| Some(dirs::home_dir()?.join(".cache").join("huggingface")))
            .context("this user has no home folder; name a folder for downloads in HF_HOME")?;
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        let offline = variable("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            folder: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            token: token.map(|token| token.trim().to_owned()),
            offline: ["1", "true", "yes", "on"].contains(&offline.as_str()),
        })
    }

    /// The same file with its hash filled in. The hub is asked only the first time.
    pub fn pin(&self, file: &HubFile) -> Result<HubFile> {
        if file.sha256.is_some() {
            return Ok(file.clone());
        }
        let memo =
            self.repository_folder(file)?.join("instar").join(&file.revision).join(&file.file);
        if let Some(pinned) =
            fs::read(&memo).ok().and_then(|json| serde_json::from_slice(&json).ok())
        {
            return Ok(pinned);
        }
        let pinned = self.look_up(file).with_context(|| cannot_get(file))?;
        write_atomically(&memo, Existing::Replace, |out| Ok(serde_json::to_writer(out, &pinned)?))?;
        Ok(pinned)
    }

    /// The path of a file whose bytes have the right hash, downloaded if need be.
    pub fn fetch(&self, file: &HubFile, progress: &dyn Progress) -> Result<PathBuf> {
        let file = self.pin(file)?;
        let sha256 = file.sha256.as_deref().unwrap_or_default();
        ensure!(is_sha256(sha256), "{sha256:?} is not a SHA-256 hash");
        let bundled = beside_the_program(BUNDLED).map(|folder| folder.join(sha256));
        if let Some(path) = bundled.filter(|path| has_hash(path, sha256)) {
            return Ok(path);
        }
        let path = self.repository_folder(&file)?.join("blobs").join(sha256);
        if !has_hash(&path, sha256) {
            self.download(&file, sha256, &path, progress).with_context(|| cannot_get(&file))?;
        }
        Ok(path)
    }

    /// The names may come from a model file, so they must not lead out of the hub's folder.
    fn repository_folder(&self, file: &HubFile) -> Result<PathBuf> {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        for name in [&file.repository, &file.revision, &file.file] {
            ensure!(name.split('/').all(is_plain), "{name:?} is not a name on the hub");
        }
        Ok(self.folder.join(format!("models--{}", file.repository.replace('/', "--"))))
    }

    fn look_up(&self, file: &HubFile) -> Result<HubFile> {
        // The hash is on the hub's own answer, not on that of the server that it redirects to.
        let response = self.request(file, Ask::Headers)?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"'));
        let sha256 = header("x-linked-etag").or(header("etag")).filter(|tag| is_sha256(tag));
        Ok(HubFile {
            sha256: Some(sha256.context("the hub gives no checksum for it")?.into()),
            revision: header("x-repo-commit").unwrap_or(&file.revision).into(),
            ..file.clone()
        })
    }

    fn download(
        &self,
        file: &HubFile,
        sha256: &str,
        path: &Path,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.require_network()?;
        let folder = path.parent().expect("a blob is in a folder");
        let lock = fs::create_dir_all(folder)
            .and_then(|()| File::create(path.with_extension("instar-lock")))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        lock.lock()?;
        // Another run may have fetched it while this one waited.
        if has_hash(path, sha256) {
            return Ok(());
        }
        let partial_path = path.with_extension("instar-partial");
        let mut partial = File::options().create(true).append(true).open(&partial_path)?;
        let was_resumed = partial.metadata()?.len() > 0;
        let mut failures = 0;
        loop {
            let before = partial.metadata()?.len();
            let outcome = self.append(file, &mut partial, progress);
            progress.end();
            let Err(error) = outcome else { break };
            failures = if partial.metadata()?.len() > before { 0 } else { failures + 1 };
            if failures == ATTEMPTS {
                return Err(error);
            }
        }
        partial.sync_all()?;
        drop(partial);
        if has_hash(&partial_path, sha256) {
            return Ok(fs::rename(partial_path, path)?);
        }
        fs::remove_file(partial_path)?;
        ensure!(was_resumed, "what arrived has the wrong checksum, and was deleted");
        // The fault may lie in what an earlier run left, so start once from nothing.
        drop(lock);
        self.download(file, sha256, path, progress)
    }

    /// Adds the rest of the file to `partial`.
    fn append(&self, file: &HubFile, partial: &mut File, progress: &dyn Progress) -> Result<()> {
        let had = partial.metadata()?.len();
        let response = self.request(file, Ask::BytesFrom(had))?;
        let start = match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(()),
            StatusCode::PARTIAL_CONTENT => had,
            _ => 0,
        };
        let total = start + response.body().content_length().unwrap_or(0);
        progress.begin(&format!("downloading {}", file.repository), Unit::Bytes, had, total);
        let mut body = response.into_body().into_reader();
        // A server that cannot resume sends it all again.
        io::copy(&mut body.by_ref().take(had - start), &mut io::sink())?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            match body.read(&mut buffer)? {
                0 => return Ok(()),
                count => {
                    partial.write_all(&buffer[..count])?;
                    progress.advance(count as u64);
                }
            }
        }
    }

    fn request(&self, file: &HubFile, ask: Ask) -> Result<Response<Body>> {
        self.require_network()?;
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(if matches!(ask, Ask::Headers) { 0 } else { 10 })
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_global(Some(LONGEST_REQUEST))
            .user_agent(concat!("instar/", env!("CARGO_PKG_VERSION")))
            .build()
            .new_agent();
        let HubFile { repository, revision, file, .. } = file;
        let url = format!(
            "{}/{repository}/resolve/{revision}/{file}",
            self.endpoint.trim_end_matches('/')
        );
        let mut request = match ask {
            Ask::Headers => agent.head(&url),
            Ask::BytesFrom(0) => agent.get(&url),
            Ask::BytesFrom(start) => agent.get(&url).header("Range", format!("bytes={start}-")),
        };
        // ureq drops this header when it follows a redirect.
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().with_context(|| format!("cannot reach {}", self.endpoint))?;
        match response.status().as_u16() {
            200..=399 | 416 => Ok(response),
            401 | 403 => {
                bail!("the hub answers {}; a gated model needs HF_TOKEN", response.status())
            }
            _ => bail!("the hub answers {}", response.status()),
        }
    }

    fn require_network(&self) -> Result<()> {
        ensure!(!self.offline, "it is not in {}, and HF_HUB_OFFLINE is set", self.folder.display());
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Ask {
    Headers,
    BytesFrom(u64),
}

fn cannot_get(file: &HubFile) -> String {
    format!("cannot download {} of {} (it is needed once)", file.file, file.repository)
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn has_hash(path: &Path, sha256: &str) -> bool {
    let mut hasher = IoWrapper(Sha256::new());
    File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)).is_ok()
        && hex::encode(hasher.0.finalize()) == sha256
}
