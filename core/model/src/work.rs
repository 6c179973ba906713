//! What a run plans and spends, and where a session came from.

use serde::{Deserialize, Serialize};

use crate::*;

/// One line of an agent's plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanItem {
    pub text: String,
    pub state: PlanState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    Doing,
    Done,
    #[serde(other)]
    ToDo,
}

/// What a run has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached ones too.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// In millionths of a US dollar, where the runtime gives a cost.
    pub microdollars: Option<u64>,
}

/// What the node saw of a run, whatever its agent says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// None outside a repository, and until git has said.
    pub changed: Option<Changed>,
    /// How many commands failed.
    pub failed: u32,
    /// The latest few of them.
    pub failures: Vec<String>,
    /// The last command that ran tests, if it failed.
    pub failing_test: Option<String>,
}

/// A place in a runtime's conversation that a new one can carry on from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    pub conversation: String,
    /// The runtime's own name for the end of a turn. With none, the conversation's end.
    pub point: Option<String>,
}

/// The session that another carries on from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub thread: ThreadId,
    pub handle: String,
    /// Its thread's entries before this one are the history.
    pub position: Position,
    /// Set if the runtime may be able to copy the conversation itself.
    pub fork: Option<Fork>,
    /// The work itself is passed on, with the changes so far and the posts that were still queued.
    pub handover: bool,
}

/// A conversation that was begun in a runtime's own terminal interface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalSession {
    pub runtime: Runtime,
    pub conversation: String,
    pub dir: String,
    /// Its first prompt, as one line.
    pub title: String,
    /// When it last changed.
    pub at: Time,
}

/// A prompt or a reply in a conversation's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    pub by_agent: bool,
    pub text: String,
}
