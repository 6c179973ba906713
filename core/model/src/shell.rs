//! A session's terminal, and the previews of its dev servers.

use serde::{Deserialize, Serialize};

use crate::{Runtime, SessionId, Workplace};

/// What a device wants of a live stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ShellOpening {
    /// What follows is `reins-grid`'s `FromViewer` and `Output`.
    Terminal {
        key: TerminalKey,
        /// Without it, a terminal that has gone stays gone.
        start: Option<TerminalStart>,
    },
    /// Accepted once its processes have gone.
    CloseTerminal { key: TerminalKey },
    /// Answered with a list of [`Served`].
    Ports { session: SessionId },
    /// What follows is the bytes of a TCP connection.
    Port { session: SessionId, port: u16 },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalKey {
    pub session: SessionId,
    /// It runs this runtime's sign-in, in place of the login shell.
    pub sign_in: Option<Runtime>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalStart {
    pub place: Workplace,
    pub rows: u16,
    pub columns: u16,
    pub dark: bool,
}

/// A port on which one of a session's processes listens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    pub port: u16,
    pub program: String,
}

/// The arguments with which a runtime's own CLI signs in, if it has a CLI. Gemini's asks as it starts.
pub fn sign_in_arguments(runtime: Runtime) -> Option<&'static [&'static str]> {
    match runtime {
        Runtime::Claude => Some(&["auth", "login"]),
        Runtime::Codex => Some(&["login"]),
        Runtime::Gemini => Some(&[]),
        Runtime::Acp | Runtime::Unknown => None,
    }
}
