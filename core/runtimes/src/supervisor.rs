//! The small process between a node and a runtime, which ends the whole tree on Stop and when the node dies.
//!
//! `__supervise [--no-subreaper] SCRATCH PROGRAM ARGS…`. Standard input and output pass straight to the runtime, so
//! no event goes through here. Standard error is a socket to the node: single bytes come in, [`Report`]s go out as
//! JSON lines, and its closing is the order to stop. There is one of these for each session, so it has one thread and
//! no async runtime.

mod leftovers;
mod table;
mod tree;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStderr, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use table::Row;
pub(crate) use table::{Name, Table};
pub use tree::MARKER;
pub(crate) use tree::{Marker, Tree};

pub const SUBCOMMAND: &str = "__supervise";
/// The turn is over: report the commands left running, now and whenever they change.
pub(crate) const WATCH: u8 = b'w';
/// A turn is under way, and commands come and go.
pub(crate) const UNWATCH: u8 = b'u';

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Leftovers(Vec<String>),
    /// The last report, made when the tree is gone.
    Ended(Fate),
}

impl Report {
    /// The processes of the runs whose markers start with `prefix`, read from the system's table. It blocks.
    pub fn census(prefix: &str) -> Vec<tree::Member> {
        Tree::marked(Marker::Prefix(prefix.to_owned())).census()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Fate {
    NotStarted(String),
    Stopped,
    Exited { code: Option<i32>, signal: Option<i32>, stderr: String },
}

/// How long the commands, and then the runtime, have after SIGTERM to drop a lock file or save a conversation.
const GRACE: Duration = Duration::from_millis(400);
/// No portable event tells of a fork, or of the end of another's child. Without a subreaper, and while commands are
/// left running, the process table is read this often.
const LOOK_EVERY: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
const STDERR_BYTES: usize = 2 << 10;

pub(crate) fn run(args: &[OsString]) -> ExitCode {
    let (adopt, args) = match args {
        [flag, rest @ ..] if flag == "--no-subreaper" => (false, rest),
        _ => (true, args),
    };
    let ([scratch, program, args @ ..], Ok(marker)) = (args, std::env::var(MARKER)) else {
        return ExitCode::FAILURE;
    };
    let fate = match Supervisor::start(adopt, marker, program, args) {
        Ok(supervisor) => supervisor.serve(),
        Err(error) => Fate::NotStarted(error.to_string()),
    };
    // It holds a token, and the node may be dead.
    let _ = std::fs::remove_dir_all(Path::new(scratch));
    report(&Report::Ended(fate));
    ExitCode::SUCCESS
}

struct Supervisor {
    runtime: Pid,
    ended: Option<(Option<i32>, Option<i32>)>,
    tree: Tree,
    subreaper: bool,
    signals: UnixStream,
    terminated: Arc<AtomicBool>,
    stderr: Option<ChildStderr>,
    last_words: Vec<u8>,
    watching: bool,
    leftovers: Vec<String>,
}

impl Supervisor {
    fn start(adopt: bool, marker: String, program: &OsString, args: &[OsString]) -> io::Result<Supervisor> {
        // Away from the node's terminal: Ctrl-C there must not cut the clean-up short, nor a command prompt on it.
        rustix::process::setsid()?;
        let subreaper = adopt && become_subreaper();
        let (signals, notify) = UnixStream::pair()?;
        let terminated = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, terminated.clone())?;
        }
        for signal in [SIGHUP, SIGINT, SIGTERM, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, notify.try_clone()?)?;
        }
        let null = File::options().read(true).write(true).open("/dev/null")?;
        // In a group of its own, so that its `kill 0` spares the supervisor.
        let mut child = Command::new(program).args(args).stderr(Stdio::piped()).process_group(0).spawn()?;
        // With these copies closed, each side sees the other's end of file.
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = rustix::stdio::dup2_stdout(&null);
        let stderr = child.stderr.take().filter(|pipe| rustix::io::ioctl_fionbio(pipe, true).is_ok());
        Ok(Supervisor {
            runtime: Pid::from_child(&child),
            ended: None,
            tree: Tree::below_this_process(Marker::Exactly(marker)),
            subreaper,
            signals,
            terminated,
            stderr,
            last_words: Vec::new(),
            watching: false,
            leftovers: Vec::new(),
        })
    }

    fn serve(mut self) -> Fate {
        while self.ended.is_none() && self.attend() {}
        let ended = self.ended;
        self.end_tree();
        self.read_stderr();
        match ended {
            Some((code, signal)) => {
                Fate::Exited { code, signal, stderr: String::from_utf8_lossy(&self.last_words).into_owned() }
            }
            None => Fate::Stopped,
        }
    }

    /// Waits for something to happen and deals with it. False when it is time to stop.
    fn attend(&mut self) -> bool {
        let node = io::stderr();
        let timed = !self.subreaper || (self.watching && !self.leftovers.is_empty());
        let sources = [Some(node.as_fd()), Some(self.signals.as_fd()), self.stderr.as_ref().map(AsFd::as_fd)];
        let mut fds: Vec<_> = sources.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let mut look = match poll(&mut fds, timed.then_some(&LOOK_EVERY)) {
            Ok(ready) => ready == 0,
            Err(error) => return error == rustix::io::Errno::INTR,
        };
        let [from_node, signalled] = [0, 1].map(|index| !fds[index].revents().is_empty());
        let mut bytes = [0; 64];
        if signalled {
            let _ = self.signals.read(&mut bytes);
            self.reap();
            look |= timed;
        }
        self.read_stderr();
        if from_node {
            let Ok(count @ 1..) = rustix::io::read(&node, &mut bytes) else { return false };
            self.watching = bytes[count - 1] == WATCH;
            look = true;
        }
        if look && self.ended.is_none() {
            self.look();
        }
        !self.terminated.load(Ordering::Relaxed)
    }

    fn look(&mut self) {
        if self.subreaper && !self.watching {
            return;
        }
        let members = if self.subreaper { self.tree.descendants() } else { self.tree.members() };
        if self.watching {
            let now = leftovers::among(&members, self.runtime.as_raw_pid(), |pid| self.tree.arguments(pid));
            if now != self.leftovers {
                report(&Report::Leftovers(now.clone()));
                self.leftovers = now;
            }
        }
    }

    fn end_tree(&mut self) {
        let members = self.tree.members();
        let helpers = leftovers::helpers(&members, self.runtime.as_raw_pid());
        let (runtime, commands): (Vec<Row>, Vec<Row>) = members.iter().partition(|row| helpers.contains(&row.name.pid));
        // Commands go first: as Codex leaves it kills its sandbox, whose placeholder folders then stay in the project.
        // Frozen meanwhile, the runtime cannot take its next step.
        self.tree.signal(&runtime, Signal::STOP);
        self.tree.signal(&commands, Signal::TERM);
        // Commands may start others to clean up, so these are looked for afresh. With none, there is nothing to wait for.
        if !commands.is_empty() {
            self.allow_grace(|tree| tree.descendants().iter().any(|row| !helpers.contains(&row.name.pid)));
        }
        self.tree.signal(&runtime, Signal::TERM);
        self.tree.signal(&runtime, Signal::CONT);
        // A reading of the whole table costs more with each process on the machine. Only without a subreaper is one
        // needed here, to follow what the runtime forks.
        let subreaper = self.subreaper;
        self.allow_grace(|tree| match subreaper {
            true => runtime.iter().any(|row| tree.is_alive(row.name)),
            false => tree.descendants().iter().any(|row| helpers.contains(&row.name.pid)),
        });
        self.tree.kill();
        self.reap();
    }

    fn allow_grace(&mut self, is_leaving: impl Fn(&mut Tree) -> bool) {
        let deadline = Instant::now() + GRACE;
        while is_leaving(&mut self.tree) && Instant::now() < deadline {
            // A full pipe would keep the runtime from leaving.
            self.read_stderr();
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if pid == self.runtime {
                self.ended = Some((status.exit_status(), status.terminating_signal()));
            }
        }
    }

    fn read_stderr(&mut self) {
        let mut bytes = [0; 4096];
        // Bounded by a pipe's capacity, so that a runtime which never pauses cannot keep Stop unheard.
        for _ in 0..16 {
            match self.stderr.as_mut().map(|pipe| pipe.read(&mut bytes)) {
                Some(Ok(0)) => self.stderr = None,
                Some(Ok(count)) => {
                    self.last_words.extend_from_slice(&bytes[..count]);
                    self.last_words.drain(..self.last_words.len().saturating_sub(STDERR_BYTES));
                }
                None | Some(Err(_)) => return,
            }
        }
    }
}

fn report(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        // A node that has died needs no report.
        let _ = io::stderr().write_all((line + "\n").as_bytes());
    }
}

#[cfg(target_os = "linux")]
fn become_subreaper() -> bool {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn become_subreaper() -> bool {
    false
}
