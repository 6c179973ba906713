//! The calls of an agent's tools that its node passes to the board.

use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Call {
    Post {
        to: Destination,
        text: String,
        expect_ms: Option<i64>,
        waiting_on: Vec<String>,
    },
    /// With no `position`, to the latest post that it has read.
    React {
        position: Option<Position>,
        emoji: String,
    },
    WhoIsAvailable,
    /// With no `thread`, its own.
    ReadThread {
        thread: Option<ThreadId>,
        before: Option<Position>,
    },
    ReadInbox,
    Spawn {
        spawn: Spawn,
    },
    StopHelper {
        handle: String,
    },
    Despawn {
        handle: String,
    },
    /// With nothing to wait `on`, it gives up the wait that it has.
    Wait {
        on: Option<Wish>,
        ms: i64,
    },
    SetLabels {
        labels: Vec<String>,
    },
    /// With no `helper`, itself.
    Archive {
        helper: Option<String>,
    },
    ShowFile {
        path: String,
        note: String,
        text: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Destination {
    Here,
    Thread { id: ThreadId },
    NewThread,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spawn {
    pub handle: String,
    pub task: String,
    /// The agent whose runtime and settings it takes. With none, the spawner's.
    pub like: Option<String>,
    pub model: Option<String>,
    pub dir: Option<String>,
    pub own_thread: bool,
}

/// What an agent asks to wait for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Wish {
    /// With no `handles`, all of its helpers that are at work.
    Helpers {
        handles: Vec<String>,
    },
    Time,
    /// `seen` is how the event stood when it asked.
    Event {
        trigger: Trigger,
        dir: String,
        seen: Option<String>,
    },
}

impl Call {
    /// Whether it changes nothing.
    pub fn only_reads(&self) -> bool {
        matches!(self, Call::WhoIsAvailable | Call::ReadThread { .. } | Call::ReadInbox)
    }

    /// Roughly its size on the wire.
    pub fn bytes(&self) -> usize {
        match self {
            Call::Post { text, .. } | Call::ShowFile { text, .. } | Call::Spawn { spawn: Spawn { task: text, .. } } => {
                text.len()
            }
            _ => 0,
        }
    }
}
