//! Starts a program on a new PTY.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use pty_process::blocking::{Command, Pty};
use reins_grid::{Size, Theme};
use rustix::termios::{self, InputModes, OptionalActions};

use crate::processes::Processes;

#[derive(Clone, Default)]
pub struct Launch {
    pub program: Program,
    pub dir: PathBuf,
    /// The whole environment: nothing is inherited. `TERM` and `COLORTERM` are set over it, and a UTF-8 `LC_CTYPE` if
    /// it names no locale.
    pub environment: Vec<(OsString, OsString)>,
    pub size: Size,
    pub theme: Theme,
}

#[derive(Clone, Debug, Default)]
pub enum Program {
    /// The `SHELL` of the given environment, or else `/bin/sh`.
    #[default]
    LoginShell,
    Command {
        program: OsString,
        arguments: Vec<OsString>,
    },
}

pub(crate) struct Started {
    pub(crate) master: Pty,
    /// Kept to read the line's settings and to empty its input.
    pub(crate) slave: OwnedFd,
    pub(crate) processes: Processes,
}

/// Macs before 15 have no `C.UTF-8`.
const UTF8: &str = if cfg!(target_os = "macos") { "UTF-8" } else { "C.UTF-8" };

impl Launch {
    pub(crate) fn start(&self) -> io::Result<Started> {
        let (master, pts) = pty_process::blocking::open().map_err(io::Error::other)?;
        resize(&master, self.size.clamped())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let slave = pts.as_fd().try_clone_to_owned()?;
        let mut settings = termios::tcgetattr(&slave)?;
        // Without it, Backspace at a plain prompt erases one byte of a character.
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        let leader = self.command().spawn(pts).map_err(io::Error::other)?;
        Ok(Started { master, slave, processes: Processes::led_by(leader) })
    }

    pub(crate) fn path(&self) -> PathBuf {
        match &self.program {
            Program::LoginShell => self.variable("SHELL").map_or("/bin/sh".into(), Into::into),
            Program::Command { program, .. } => program.into(),
        }
    }

    fn command(&self) -> Command {
        let path = self.path();
        let command = match &self.program {
            Program::LoginShell => {
                // Every shell takes a dash before its name to mean a login, though not all take `-l`.
                let mut name = OsString::from("-");
                name.push(path.file_name().unwrap_or_default());
                Command::new(&path).arg0(name)
            }
            Program::Command { arguments, .. } => Command::new(&path).args(arguments),
        };
        let has_locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().any(|name| self.variable(name).is_some());
        // These would describe the terminal that the node was started in.
        let inherited = ["COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"];
        let given = self.environment.iter().filter(|(name, _)| !inherited.iter().any(|it| name == it));
        command
            .current_dir(&self.dir)
            .env_clear()
            .envs(given.cloned())
            .envs([("TERM", "xterm-256color"), ("COLORTERM", "truecolor")])
            .envs((!has_locale).then_some(("LC_CTYPE", UTF8)))
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment.iter().rfind(|(it, _)| it == name).map(|(_, value)| value).filter(|value| !value.is_empty())
    }
}

pub(crate) fn resize(master: &Pty, size: Size) -> io::Result<()> {
    master.resize(pty_process::Size::new(size.rows, size.columns)).map_err(io::Error::other)
}
