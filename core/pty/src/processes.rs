//! A terminal's processes: its program's session, and any session that one of those processes has started.
//!
//! A daemon that has left both the session and its parent, as tmux's server does, is not among them.

use std::collections::BTreeSet;
use std::process::Child;
use std::time::{Duration, Instant};

use reins_grid::Exit;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tokio::sync::oneshot;

/// Dropping it ends them, and blocks until they have gone.
pub(crate) struct Processes {
    /// Reaped last of all, so that no stranger can come to have the session's id.
    leader: Child,
    sessions: BTreeSet<i32>,
}

struct Row {
    pid: i32,
    parent: i32,
    session: i32,
}

/// Time for an editor to save its swap file, or a shell its history.
const GRACE: Duration = Duration::from_secs(1);
/// A process under `sudo` cannot be killed, and must not hold up the node for ever.
const PATIENCE: Duration = Duration::from_secs(5);

impl Processes {
    pub(crate) fn led_by(leader: Child) -> Self {
        Self { sessions: BTreeSet::from([leader.id().cast_signed()]), leader }
    }

    pub(crate) fn exit(&self) -> std::io::Result<oneshot::Receiver<Exit>> {
        let (pid, (sender, receiver)) = (Pid::from_child(&self.leader), oneshot::channel());
        std::thread::Builder::new().name("terminal-exit".into()).spawn(move || {
            let status = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            let exit = status.ok().flatten().and_then(|status| {
                let signal = status.terminating_signal().map(|signal| Exit::Signal { signal });
                signal.or(status.exit_status().map(|code| Exit::Code { code }))
            });
            sender.send(exit.unwrap_or(Exit::Unknown)).ok();
        })?;
        Ok(receiver)
    }

    /// Call it before hanging up too, while parents are still alive to say whose their children are.
    pub(crate) fn find(&mut self) -> BTreeSet<i32> {
        let (rows, mut found) = (table(), BTreeSet::new());
        loop {
            let before = found.len();
            for row in &rows {
                if self.sessions.contains(&row.session) || found.contains(&row.parent) {
                    found.insert(row.pid);
                    self.sessions.insert(row.session);
                }
            }
            if found.len() == before {
                break;
            }
        }
        // An empty session's id may be used again.
        let own = self.leader.id().cast_signed();
        self.sessions.retain(|&session| session == own || rows.iter().any(|row| row.session == session));
        found
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        let (began, mut left) = (Instant::now(), self.find());
        signal(&left, Signal::HUP);
        signal(&left, Signal::CONT);
        let mut pause = Duration::from_millis(2);
        while !left.is_empty() && began.elapsed() < PATIENCE {
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
            left = self.find();
            if began.elapsed() >= GRACE {
                signal(&left, Signal::KILL);
            }
        }
        // The table shows a process as gone a moment before it can be reaped.
        if left.is_empty() && self.leader.kill().is_ok() {
            self.leader.wait().ok();
        }
    }
}

fn signal(pids: &BTreeSet<i32>, signal: Signal) {
    for pid in pids.iter().copied().filter_map(Pid::from_raw) {
        kill_process(pid, signal).ok();
    }
}

/// Straight from `/proc`, because `sysinfo` would keep a file open for each process.
#[cfg(target_os = "linux")]
fn table() -> Vec<Row> {
    let row = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|&state| state != "Z")?;
        Some(Row { pid, parent: fields.next()?.parse().ok()?, session: fields.nth(1)?.parse().ok()? })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(row).collect()
}

#[cfg(not(target_os = "linux"))]
use portable_table as table;

#[cfg(any(test, not(target_os = "linux")))]
fn portable_table() -> Vec<Row> {
    use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let id = |pid: sysinfo::Pid| pid.as_u32().cast_signed();
    let row = |process: &sysinfo::Process| {
        Some(Row { pid: id(process.pid()), parent: process.parent().map_or(0, id), session: id(process.session_id()?) })
    };
    system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie).filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tables_know_a_programs_parent_and_session() {
        let program = crate::Program::Command { program: "/bin/cat".into(), arguments: Vec::new() };
        let started = crate::Launch { program, dir: "/".into(), ..Default::default() }.start().unwrap();
        let pid = started.processes.leader.id().cast_signed();
        for rows in [table(), portable_table()] {
            let row = rows.iter().find(|row| row.pid == pid).unwrap();
            assert_eq!((row.parent, row.session), (std::process::id().cast_signed(), pid));
        }
    }
}
