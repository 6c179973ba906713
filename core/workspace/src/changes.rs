//! A folder's uncommitted changes, read with git and without running any of the repository's own programs.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use reins_model::limits::{INHERITED_BYTES, clip};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(10);
/// Each of these could name a program, or reach another machine.
const OFF: [(&str, &str); 3] =
    [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null"), ("protocol.allow", "never")];

/// The diff, then the files that git does not track yet. None if git cannot say.
pub async fn uncommitted(dir: &Path, path: &OsStr) -> Option<String> {
    let mut config: Vec<(String, String)> = OFF.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
    let keys = git(dir, path, &config, &["config", "--null", "--list", "--name-only"])
        .await
        .filter(|it| it.len() <= INHERITED_BYTES)?;
    // A filter's name that is not UTF-8 could not be turned off.
    let filters = std::str::from_utf8(&keys).ok()?.split('\0').filter(|key| key.starts_with("filter."));
    config.extend(filters.map(|key| (key.to_owned(), String::new())));
    let new = git(dir, path, &config, &["ls-files", "--others", "--exclude-standard"]).await?;
    let diff = ["diff", "HEAD", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all", "--", "."];
    let diff = git(dir, path, &config, &diff).await.unwrap_or_default();
    let [diff, new] = [diff, new].map(|bytes| clip(&String::from_utf8_lossy(&bytes), INHERITED_BYTES / 2));
    Some(if new.is_empty() { diff } else { format!("{diff}\nNew files:\n{new}") })
}

/// Its output, cut just past the limit.
async fn git(dir: &Path, path: &OsStr, config: &[(String, String)], args: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--no-pager"]).args(args).current_dir(dir).env("PATH", path);
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_CONFIG_COUNT", config.len().to_string());
    for (index, (key, value)) in config.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    let mut child =
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().ok()?;
    let (mut stdout, mut output) = (child.stdout.take()?.take(INHERITED_BYTES as u64 + 1), Vec::new());
    let read = async {
        stdout.read_to_end(&mut output).await.ok()?;
        (output.len() > INHERITED_BYTES || child.wait().await.ok()?.success()).then_some(output)
    };
    tokio::time::timeout(PATIENCE, read).await.ok()?
}
