//! What a device knows, from which every screen is drawn.

use std::collections::BTreeMap;

use reins_model::wire::Contact;
use reins_model::*;

use crate::{Problem, Route, Transcript};

/// All the boards, shown as one.
pub struct World<'a> {
    pub boards: Vec<&'a Known>,
    /// The interface can show a folder in the Finder.
    pub finder: bool,
    /// How many rows of each group a list shows.
    pub window: usize,
}

/// One board.
#[derive(Debug, Default)]
pub struct Known {
    pub id: BoardId,
    pub contact: Contact,
    /// Its host runs in this home.
    pub local: bool,
    pub me: DeviceId,
    pub connection: Connection,
    /// How it is reached, while it is live.
    pub path: Path,
    /// Why it is not live, where that is known.
    pub hindrance: Option<Hindrance>,
    /// What to add to this device's clock to get the board's.
    pub skew: i64,
    /// Why it cannot store anything at present.
    pub stalled: Option<String>,
    pub facts: Facts,
    pub outbox: Vec<Saved>,
    pub transcripts: BTreeMap<ThreadId, Transcript>,
    /// What screens have asked the board for.
    pub fetched: BTreeMap<Route, Fetched>,
    pub readings: crate::telemetry::Readings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Connection {
    /// Nothing has been heard since launch.
    #[default]
    NotYet,
    /// Connected, and caught up.
    Live,
    Lost {
        since: Time,
    },
    Refused {
        reason: Refusal,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Path {
    #[default]
    Direct,
    Relayed,
    /// The relay is throttling, or UDP is blocked.
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hindrance {
    /// The device is on another network, and the board has no relay.
    NoRelay,
    RelayRefuses,
    AllowanceSpent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fetched {
    Code { code: String, made: Time },
    Entry { entry: Entry, output: String },
    TerminalSessions { found: Vec<TerminalSession> },
    Failed { reason: String },
}

impl<'a> World<'a> {
    pub fn board(&self, id: BoardId) -> Option<&'a Known> {
        self.boards.iter().copied().find(|board| board.id == id)
    }

    /// What to call a board's machine.
    pub fn name(&self, board: &Known) -> String {
        if board.contact.is_mac && self.boards.len() == 1 { "your Mac".into() } else { board.contact.name.clone() }
    }

    /// Why something that needs the board cannot be done now.
    pub fn unreachable(&self, board: &Known) -> Problem {
        Problem::new(match &board.connection {
            Connection::Refused { reason } => reason.to_string(),
            _ if board.local => {
                "The host does not answer. If it is not running, start it with `reins host`.".to_owned()
            }
            _ => format!("That needs {}, which cannot be reached now.", self.name(board)),
        })
    }

    /// Every project, by name.
    pub fn projects(&self) -> Vec<(&'a Known, &'a Project)> {
        let of = |board: &'a Known| board.facts.all::<Project>().filter(|it| !it.removed).map(move |it| (board, it));
        let mut projects: Vec<_> = self.boards.iter().copied().flat_map(of).collect();
        projects.sort_by_cached_key(|(_, project)| project.name().to_lowercase());
        projects
    }

    /// The name of a machine, where there is more than one to tell it from.
    pub(crate) fn machine_name(&self, board: &'a Known, machine: MachineId) -> Option<&'a str> {
        let several = self.boards.iter().flat_map(|board| board.facts.all::<Machine>()).nth(1).is_some();
        board.facts.get::<Machine>(machine).filter(|_| several).map(|machine| machine.name.as_str())
    }
}

impl Known {
    pub fn is_live(&self) -> bool {
        self.connection == Connection::Live
    }

    /// The commands that are on their way.
    pub fn pending(&self) -> impl Iterator<Item = &Command> {
        self.outbox.iter().filter(|saved| saved.refusal.is_none()).map(|saved| &saved.intent.command)
    }

    /// How many of them the person would miss.
    pub fn unsent(&self) -> usize {
        self.pending().filter(|command| !matches!(command, Command::MarkRead { .. })).count()
    }

    pub fn is_unread(&self, session: &Session) -> bool {
        let reads = |command: &Command| matches!(*command, Command::MarkRead { thread, seen } if thread == session.thread && session.turned_at <= seen);
        session.unread && !self.pending().any(reads)
    }

    /// When there was last something in a thread to mark it as unread.
    pub fn latest_news(&self, thread: ThreadId) -> Time {
        self.facts.under::<Session>(thread).map(|session| session.turned_at).max().unwrap_or_default()
    }

    /// The command that clears a thread's unread marks, if it has any.
    pub fn mark_read(&self, thread: ThreadId) -> Option<Command> {
        let unread = self.facts.under::<Session>(thread).filter(|session| self.is_unread(session));
        unread.map(|session| session.turned_at).max().map(|seen| Command::MarkRead { thread, seen })
    }

    /// The receipt of something in the outbox.
    pub(crate) fn saved(&self) -> &'static str {
        if self.is_live() { "Saved" } else { "Saved · Not sent yet" }
    }
}
