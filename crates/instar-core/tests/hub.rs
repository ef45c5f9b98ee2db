//! Downloads, from a stand-in for the hub on this machine.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    sync::mpsc,
    thread,
};

use instar_core::{Silent, hub::Hub};
use instar_nets::checkpoint::HubFile;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

fn contents() -> Vec<u8> {
    (0..50_000_u32).flat_map(u32::to_le_bytes).collect()
}

fn sha256() -> String {
    hex::encode(Sha256::digest(contents()))
}

#[derive(Clone, Copy)]
enum Reply {
    Honest,
    CutAfter(usize),
    IgnoresRange,
    Corrupt,
    Status(u16),
}

struct StandIn {
    hub: Hub,
    requests: mpsc::Receiver<String>,
    _folder: TempDir,
}

impl StandIn {
    /// Gives these replies in turn, and then refuses connections.
    fn new(replies: &[Reply]) -> Self {
        let (listener, folder) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), TempDir::new().unwrap());
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let ((log, requests), replies) = (mpsc::channel(), replies.to_vec());
        thread::spawn(move || {
            for reply in replies {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request =
                    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                log.send(request.to_lowercase()).unwrap();
                let _ = stream.write_all(&response(&request.to_lowercase(), reply));
            }
        });
        let hub = Hub {
            endpoint,
            folder: folder.path().into(),
            token: Some("secret".into()),
            offline: false,
        };
        Self { hub, requests, _folder: folder }
    }

    fn fetch(&self) -> Result<Vec<u8>, String> {
        let path =
            self.hub.fetch(&file(Some(sha256())), &Silent).map_err(|error| format!("{error:#}"))?;
        Ok(fs::read(path).unwrap())
    }

    fn blob(&self) -> PathBuf {
        self.hub.folder.join("models--owner--net/blobs").join(sha256())
    }
}

fn response(request: &str, reply: Reply) -> Vec<u8> {
    let range = request.split("bytes=").nth(1).filter(|_| !matches!(reply, Reply::IgnoresRange));
    let start = range.map_or(0, |range| range.split('-').next().unwrap().parse().unwrap());
    let mut body = contents().split_off(start);
    let status = if let Reply::Status(status) = reply {
        status
    } else if start > 0 {
        206
    } else {
        200
    };
    let head = format!(
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nx-linked-etag: \"{}\"\r\nx-repo-commit: abc123\r\n\r\n",
        body.len(),
        sha256()
    );
    match reply {
        Reply::CutAfter(length) => body.truncate(length),
        Reply::Corrupt => body[9] ^= 1,
        _ => {}
    }
    [head.into_bytes(), if request.starts_with("head") { Vec::new() } else { body }].concat()
}

fn file(sha256: Option<String>) -> HubFile {
    HubFile {
        repository: "owner/net".into(),
        revision: "main".into(),
        file: "weights.bin".into(),
        sha256,
    }
}

#[test]
fn a_broken_download_resumes_and_is_then_used_offline() {
    let mut server = StandIn::new(&[Reply::CutAfter(70_000), Reply::Honest]);
    assert_eq!(server.fetch(), Ok(contents()));
    let requests: Vec<_> = server.requests.try_iter().collect();
    assert!(requests[0].starts_with("get /owner/net/resolve/main/weights.bin"));
    assert!(requests[0].contains("authorization: bearer secret"));
    assert!(requests[1].contains("range: bytes=70000-"));
    server.hub.offline = true;
    assert_eq!(server.fetch(), Ok(contents()));
}

#[test]
fn a_later_run_goes_on_with_what_an_earlier_one_left() {
    let gone = Reply::Status(503);
    let server = StandIn::new(&[Reply::CutAfter(1000), gone, gone, gone, Reply::IgnoresRange]);
    assert!(server.fetch().unwrap_err().contains("503"));
    assert!(!server.blob().exists());
    assert_eq!(server.fetch(), Ok(contents()));
    assert!(server.requests.try_iter().last().unwrap().contains("range: bytes=1000-"));
}

#[test]
fn wrong_bytes_are_never_kept() {
    let server = StandIn::new(&[Reply::Corrupt, Reply::Honest, Reply::Honest]);
    assert!(server.fetch().unwrap_err().contains("wrong checksum"));
    assert!(!server.blob().exists());
    fs::write(server.blob(), "rotten").unwrap();
    fs::write(server.blob().with_extension("instar-partial"), "also rotten").unwrap();
    assert_eq!(server.fetch(), Ok(contents()));
}

#[test]
fn a_file_with_no_known_hash_is_pinned_once() {
    let mut server = StandIn::new(&[Reply::Status(302)]);
    let pinned = server.hub.pin(&file(None)).unwrap();
    assert_eq!(pinned, HubFile { revision: "abc123".into(), ..file(Some(sha256())) });
    server.hub.offline = true;
    assert_eq!(server.hub.pin(&file(None)).unwrap(), pinned);
}

#[test]
fn refusals_say_what_to_do() {
    let mut server = StandIn::new(&[Reply::Status(403); 3]);
    assert!(server.fetch().unwrap_err().contains("HF_TOKEN"));
    server.hub.offline = true;
    assert!(server.fetch().unwrap_err().contains("HF_HUB_OFFLINE"));
}

#[test]
fn names_from_a_model_file_cannot_leave_the_cache() {
    let server = StandIn::new(&[]);
    for file in [HubFile { file: "../x".into(), ..file(None) }, file(Some("../../x".into()))] {
        let error = server.hub.fetch(&file, &Silent).unwrap_err().to_string();
        assert!(error.contains("is not a"), "{error}");
    }
}
