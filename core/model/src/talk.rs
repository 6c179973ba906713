//! The facts about agents working together: what they have promised, who spawned whom, and who has an item.

use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Person,
    Agent,
    /// A nudge, a helper's report, the end of a wait or a workflow's prompt.
    #[serde(other)]
    Reins,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reaction {
    pub emoji: String,
    /// None for the person.
    pub handle: Option<String>,
}

/// What a session's last post said that it owes, or is owed. The fact goes once nothing is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Promise {
    pub id: SessionId,
    pub at: Time,
    /// The run that made it.
    pub run: RunId,
    /// When it said that it would report.
    pub due: Option<Time>,
    pub nudged: bool,
    /// The handles of the agents that have yet to post.
    pub waiting_on: Vec<String>,
    pub on_person: bool,
}

/// A session that was spawned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Helper {
    pub id: SessionId,
    /// None if the person spawned it.
    pub parent: Option<SessionId>,
    pub project: ProjectId,
    /// The folder that it was asked to work in, in place of the project's.
    pub dir: Option<String>,
    /// It gets nothing of what its base agent's settings add to a run's reach, since its parent has not that.
    pub plain: bool,
    /// Its runtime does more unasked than that of an agent above it, which may be able to write in its folder.
    pub freer: bool,
    /// Its parent has asked it something, and is told when it has ended.
    pub owes_report: bool,
    pub despawned: bool,
}

/// What makes a thread an item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// None for the person.
    pub owner: Option<Member>,
    pub doers: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub agent: AgentId,
    pub handle: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub text: String,
    pub by_agent: bool,
}
