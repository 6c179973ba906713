//! The facts about what is to happen by itself: waits, workflows, and the events that have been emitted.

use serde::{Deserialize, Serialize};

use crate::*;

/// A session that carries on by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub id: SessionId,
    pub on: Awaited,
    pub since: Time,
    /// When it carries on, whatever has come of it.
    pub until: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Awaited {
    /// Its runtime's allowance.
    Reset,
    /// Room under the hourly limit, for a wake of Reins's own.
    Pace,
    /// Those that have yet to end.
    Helpers {
        sessions: Vec<SessionId>,
    },
    Event {
        trigger: Trigger,
        dir: String,
        seen: Option<String>,
    },
    #[serde(other)]
    Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workflow {
    pub id: WorkflowId,
    pub project: ProjectId,
    pub info: WorkflowInfo,
    /// The digest of the file that the person approved.
    pub approved: Option<String>,
    /// How its event last stood.
    pub seen: Option<String>,
    /// What set it off, while its node is being asked for its prompt.
    pub due: Option<String>,
    /// The session of its latest run.
    pub last: Option<SessionId>,
    /// Why it did not run when it was last set off.
    pub missed: Option<String>,
}

impl Workflow {
    /// Whether the file as it is now may run.
    pub fn is_on(&self) -> bool {
        self.info.problem.is_none() && self.approved.as_ref() == Some(&self.info.digest)
    }
}

/// When an event was last emitted, for an agent that asks to wait for it a moment too late.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    pub id: WatchId,
    pub at: Time,
}
