//! Whether a quiet session's commands are computing or waiting.

use std::collections::HashMap;
use std::time::Duration;

use reins_runtimes::SupervisorReport;

const SPAN: Duration = Duration::from_millis(1500);
/// More than a process spends on waking to poll.
const COMMANDS_MS: u64 = 40;
/// A runtime's helpers tick over more than that, but one can be at work too: a tool's server, say.
const HELPERS_MS: u64 = 200;

/// Whether what a session's runtime has started used the CPU over the next moment. Nothing if the session has no
/// processes, or an idle-looking one cannot be read.
pub async fn is_busy(marker: &str) -> Option<bool> {
    let before = read(marker).await?;
    tokio::time::sleep(SPAN).await;
    let after = read(marker).await?;
    let spent = |commands: bool| -> u64 {
        let since =
            |(name, now): (_, &Spent)| Some(now.ms?.saturating_sub(before.get(name).map_or(Some(0), |then| then.ms)?));
        after.iter().filter(|(_, spent)| spent.is_command == commands).filter_map(since).sum()
    };
    let busy = spent(true) >= COMMANDS_MS || spent(false) >= HELPERS_MS;
    (busy || after.values().all(|spent| spent.ms.is_some())).then_some(busy)
}

struct Spent {
    is_command: bool,
    ms: Option<u64>,
}

async fn read(marker: &str) -> Option<HashMap<(i32, u64), Spent>> {
    let prefix = marker.to_owned();
    let mut members = tokio::task::spawn_blocking(move || SupervisorReport::census(&prefix)).await.ok()?;
    // An extension's command runs under a supervisor of its own, with a marker below the session's.
    members.retain(|member| member.marker.split('/').next() == Some(marker));
    if members.is_empty() {
        return None;
    }
    let started = members.into_iter().filter_map(|member| {
        let is_command = member.is_command || member.marker != marker;
        let spent = Spent { is_command, ms: member.used.map(|used| used.cpu_ms) };
        (!member.is_supervisor && (is_command || !member.is_runtime)).then_some(((member.pid, member.started), spent))
    });
    Some(started.collect())
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use reins_runtimes::{MARKER, SUPERVISE};
    use tokio::io::AsyncReadExt;
    use tokio::process::Command;

    use super::*;

    /// Runs `script` where a runtime would be: as the first child of a process with a supervisor's arguments.
    async fn verdict(name: &str, script: &str) -> Option<bool> {
        let (dir, marker) = (tempfile::tempdir().unwrap(), format!("{}:{name}", std::process::id()));
        std::fs::write(dir.path().join(SUPERVISE), "/bin/sh -c \"$1\"; exit").unwrap();
        let mut command = Command::new("/bin/sh");
        command.args([SUPERVISE, script]).current_dir(&dir).env(MARKER, &marker).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_u8().await.unwrap();
        let verdict = is_busy(&marker).await;
        reins_runtimes::sweep(&marker).await;
        child.wait().await.unwrap();
        verdict
    }

    #[tokio::test]
    async fn a_command_that_computes_is_busy_even_without_the_marker() {
        let script = "env -i perl -MPOSIX -e 'setsid; syswrite STDOUT, 1; 1 while 1'; exit";
        assert_eq!(verdict("computes", script).await, Some(true));
    }

    #[tokio::test]
    async fn a_command_that_waits_is_not_busy_whatever_the_runtime_does() {
        let script = "perl -MPOSIX -e 'setsid; syswrite STDOUT, 1; sleep 600' & while :; do :; done";
        assert_eq!(verdict("waits", script).await, Some(false));
    }

    #[tokio::test]
    async fn nothing_is_said_of_a_session_with_no_processes() {
        assert_eq!(is_busy("nowhere:nobody").await, None);
    }
}
