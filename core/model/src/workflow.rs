//! Workflows, and the events that they and waits are set off by.

use serde::{Deserialize, Serialize};

use crate::*;

/// Something that can happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    /// As the workflow's file says it, in its machine's time zone.
    Schedule {
        text: String,
    },
    Branch {
        name: String,
    },
    /// A pull request's number or address.
    Checks {
        pull: String,
    },
    /// `reins emit NAME`.
    Emit {
        name: String,
    },
    #[serde(other)]
    Unknown,
}

/// Something that a node looks out for. It reports each [`Sight`] whose value is not `seen`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    pub id: WatchId,
    pub dir: String,
    pub trigger: Trigger,
    pub seen: Option<String>,
}

/// How a watched thing stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sight {
    /// Differs whenever there is news: a commit, the latest scheduled time, a verdict on a commit.
    pub value: String,
    pub state: SightState,
    /// A sentence for the agent that it wakes.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SightState {
    Happened,
    /// It will not happen without help: the checks failed, or the branch has gone.
    Failed,
    #[serde(other)]
    NotYet,
}

/// A workflow's file, as its node reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkflowInfo {
    /// The file's name, less `.md`.
    pub name: String,
    /// Of the whole file. An approval names it.
    pub digest: String,
    /// A handle, in lower case with no `@`.
    pub agent: String,
    /// None if the file has a problem.
    pub trigger: Option<Trigger>,
    pub when_done: WhenDone,
    /// Each run gets a worktree.
    pub worktree: bool,
    /// When its schedule is next due.
    pub next: Option<Time>,
    /// What is wrong with the file, with its line.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenDone {
    /// The run is archived if it asks to be.
    ArchiveAllowed,
    Archive,
    #[default]
    #[serde(other)]
    Keep,
}

/// A workflow's file, read whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkflowText {
    pub digest: String,
    /// All of it, with its front matter.
    pub text: String,
    /// Where in `text` the prompt begins.
    pub prompt_at: usize,
}
