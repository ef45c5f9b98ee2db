//! Installing Python packages in a folder of instar's own, for the libraries that they carry.

use std::{
    ffi::OsStr,
    fs, io,
    path::Path,
    process::{Command, Stdio},
};

/// Each is tried in turn; they use whatever package index the user has set up.
const INSTALLERS: [&[&str]; 3] = [
    &["uv", "pip", "install"],
    &["python3", "-m", "pip", "install", "--retries=1", "--no-compile", "--no-input"],
    &["python", "-m", "pip", "install", "--retries=1", "--no-compile", "--no-input"],
];

/// Replaces `home` by the packages that pip's `arguments` name, unless another run `has_done_so`
/// meanwhile. If no installer can, the inner error is what each of them said.
pub fn install(
    home: &Path,
    arguments: &[impl AsRef<OsStr>],
    variables: &[(&str, &str)],
    has_done_so: impl Fn() -> bool,
) -> io::Result<Result<(), String>> {
    let (folder, mut log) =
        (home.parent().expect("it is in one of instar's folders"), String::new());
    fs::create_dir_all(folder)?;
    for installer in INSTALLERS {
        let draft = tempfile::Builder::new().prefix(".installing-").tempdir_in(folder)?;
        let outcome = Command::new(installer[0])
            .args(&installer[1..])
            .arg("--target=.")
            .args(arguments)
            .envs(variables.iter().copied())
            // `python -m` would run a `pip.py` that lay in the user's current folder.
            .current_dir(draft.path())
            .stdin(Stdio::null())
            .output();
        let cause = match outcome {
            Ok(output) if output.status.success() => {
                if !has_done_so() {
                    let _ = fs::remove_dir_all(home);
                    fs::rename(draft.path(), home).or_else(|error| has_done_so().ok_or(error))?;
                }
                return Ok(Ok(()));
            }
            Ok(output) => String::from_utf8_lossy_owned(output.stderr),
            Err(error) => error.to_string(),
        };
        log += &format!("{}: {cause}\n", installer.join(" "));
    }
    Ok(Err(log))
}
