//! Finds the CLIs that are running outside Reins.

use std::path::{Path, PathBuf};

use reins_model::{Runtime, Time};

use crate::supervisor::{MARKER, Name, Table};

/// One CLI's terminal interface. Two of the three are a launcher with a child.
pub(super) struct Terminal {
    /// The launcher first.
    pub(super) processes: Vec<Name>,
    pub(super) args: Vec<String>,
    pub(super) dir: PathBuf,
}

impl Terminal {
    pub(super) fn has(&self, arg: &str) -> bool {
        self.args.iter().any(|known| known == arg)
    }

    pub(super) fn started_at(&self) -> Time {
        self.processes[0].started_at()
    }
}

/// With one of these, a CLI serves another program and shows no terminal interface.
const HEADLESS: [&str; 5] = ["app-server", "exec", "mcp-server", "--acp", "--experimental-acp"];

#[derive(Default)]
pub(super) struct Processes(Table);

impl Processes {
    /// The live process with this id, unless a run started it.
    pub(super) fn outsider(&mut self, pid: i32) -> Option<Name> {
        let name = self.0.row(pid)?.name;
        self.variable(pid, MARKER).is_none().then_some(name)
    }

    /// None if it is empty.
    pub(super) fn variable(&self, pid: i32, name: &str) -> Option<String> {
        let environment = self.0.environment(pid);
        let value = environment.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
        value.filter(|value| !value.is_empty()).map(str::to_owned)
    }

    pub(super) fn arguments(&self, pid: i32) -> Vec<String> {
        self.0.arguments(pid)
    }

    pub(super) fn terminals(&mut self, runtime: Runtime) -> Vec<Terminal> {
        let mut rows = self.0.rows(0);
        rows.sort_by_key(|row| row.name);
        let mut terminals: Vec<Terminal> = Vec::new();
        for row in rows {
            let (pid, args) = (row.name.pid, self.0.arguments(row.name.pid));
            if !is_terminal(runtime, &args) || self.outsider(pid).is_none() {
                continue;
            }
            match terminals.iter_mut().find(|known| known.processes.iter().any(|name| name.pid == row.parent)) {
                Some(launcher) => launcher.processes.push(row.name),
                None => terminals.extend(self.0.dir(pid).map(|dir| Terminal { processes: vec![row.name], args, dir })),
            }
        }
        terminals
    }
}

/// The process that has a lock on `file`.
#[cfg(target_os = "linux")]
pub(super) fn locker(file: &Path) -> Option<i32> {
    use std::os::unix::fs::MetadataExt;

    // Not the device too, which some file systems number differently here.
    let inode = format!(":{}", file.metadata().ok()?.ino());
    let locks = std::fs::read_to_string("/proc/locks").ok()?;
    locks.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "FLOCK", _, "WRITE", pid, place, ..] if place.ends_with(&inode) => pid.parse().ok(),
        _ => None,
    })
}

/// Only Linux tells who has a lock. The process that has the file open is the same one.
#[cfg(not(target_os = "linux"))]
pub(super) fn locker(file: &Path) -> Option<i32> {
    let listed = std::process::Command::new("/usr/sbin/lsof").arg("-t").arg(file).output().ok()?;
    String::from_utf8_lossy(&listed.stdout).lines().next()?.parse().ok()
}

fn is_terminal(runtime: Runtime, args: &[String]) -> bool {
    let mut programs = args.iter().filter(|arg| !arg.starts_with('-')).map(|arg| Path::new(arg).file_stem());
    let mut program = programs.next().flatten();
    if program.is_some_and(|name| name == "node" || name == "nodejs" || name == "bun") {
        program = programs.next().flatten();
    }
    program.is_some_and(|name| name == runtime.word()) && !args.iter().any(|arg| HEADLESS.contains(&arg.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_only_mentions_a_cli_is_not_its_terminal() {
        let is = |line: &str| is_terminal(Runtime::Gemini, &line.split(' ').map(Into::into).collect::<Vec<_>>());
        assert!(is("gemini") && is("/usr/bin/node --max-old-space-size=9 /opt/bundle/gemini.js -r latest"));
        for line in ["vim gemini", "node server.js gemini", "node /bin/gemini --acp", "gemini-proxy", ""] {
            assert!(!is(line), "{line}");
        }
    }
}
