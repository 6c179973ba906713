//! Runs `git` or `gh` to ask one thing, within a time and a size.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use reins_model::limits::{LINE_BYTES, first_line};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::Trouble;
use crate::clis::Clis;
use crate::settings::quoted;

pub(super) struct Answer {
    pub(super) code: Option<i32>,
    pub(super) output: Vec<u8>,
    pub(super) errors: String,
}

impl Answer {
    /// What it said was wrong, short enough to pass on.
    pub(super) fn complaint(&self) -> String {
        quoted(&first_line(&self.errors, LINE_BYTES))
    }
}

pub(super) async fn ask(program: &str, args: &[&str], dir: &Path, path: &OsStr) -> Result<Answer, Trouble> {
    let unseen = |what: String| Trouble::Unseen(format!("`{program}` {what}."));
    let clis = Clis::on_path(path);
    let found = clis.find(program).ok_or_else(|| unseen("is needed for that, and is not installed".to_owned()))?;
    if !dir.is_dir() {
        return Err(Trouble::Gone(format!("The folder {} is missing.", quoted(&dir.to_string_lossy()))));
    }
    let mut command = Command::new(found);
    command.args(args).current_dir(dir).env("PATH", clis.path()).envs(SET).kill_on_drop(true);
    for name in UNSET {
        command.env_remove(name);
    }
    let answer = async {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (output, errors) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
        let errors = String::from_utf8_lossy(&errors).into_owned();
        io::Result::Ok(Answer { code: child.wait().await?.code(), output, errors })
    };
    let answer = tokio::time::timeout(PATIENCE, answer).await;
    let answer = answer.map_err(|_| unseen(format!("gave no answer in {} s", PATIENCE.as_secs())))?;
    answer.map_err(|error| unseen(format!("failed: {error}")))
}

const PATIENCE: Duration = Duration::from_secs(30);
const OUTPUT_BYTES: usize = 4 << 20;

const SET: [(&str, &str); 6] = [
    // Errors are told apart by their words.
    ("LC_ALL", "C"),
    // A partial clone would fetch a missing object, with whatever program its configuration names.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("NO_COLOR", "1"),
];
/// These would choose another repository, or dress up the output.
const UNSET: [&str; 7] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GH_REPO", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    if bytes.len() > OUTPUT_BYTES {
        return Err(io::Error::other("it printed over 4 MiB"));
    }
    Ok(bytes)
}
