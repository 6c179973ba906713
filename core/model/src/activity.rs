//! What an agent does and asks, in terms that are the same for every runtime.

use serde::{Deserialize, Serialize};

use crate::Time;

/// One step of a run. The view words it: `Edit` of `checkout.ts` is "Editing checkout.ts".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub verb: Verb,
    /// One line: a file's name, a command, a pattern, an address or a tool's name.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Run,
    Fetch,
    /// The subject is a tool's name.
    Use,
    /// The subject is the runtime's own phrase, shown as it is.
    #[serde(other)]
    Other,
}

/// What a card asks of the person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Request {
    Permission {
        activity: Activity,
        /// The exact command or diff.
        detail: String,
        /// What "always" would allow, where the runtime offers it.
        always: Option<String>,
    },
    Question {
        text: String,
        options: Vec<String>,
    },
    /// It outlives the turn, and holds nothing up. `said` is the agent's last word.
    Archive {
        said: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    Allow,
    Always,
    Deny,
    /// The answer to a question, or the reason for denying a permission.
    Text {
        text: String,
    },
    #[serde(other)]
    Unknown,
}

/// How an agent says its turn went, with `finish_turn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Complete,
    NothingToDo,
    NeedsAnswer,
    PartlyDone,
    Stuck,
    Blocked,
    #[serde(other)]
    Unknown,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    Reported {
        outcome: Outcome,
        summary: String,
    },
    Stopped,
    /// By the agent that spawned it.
    StoppedByAgent,
    /// Cut short to take a post at once.
    Interrupted,
    Failed {
        reason: String,
    },
    AllowanceSpent {
        reason: String,
        resets_at: Option<Time>,
    },
    /// It never began, because a terminal has the conversation.
    InTerminal,
    /// Stands for the turns that a terminal ran before the session was adopted.
    Adopted,
    #[serde(other)]
    Unreported,
}
