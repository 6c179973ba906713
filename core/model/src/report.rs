//! What a node tells its board. Events are numbered, and kept until the board has committed them.

use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Took {
        order: OrderId,
    },
    /// Every session that has a run or a process on this node. Any other run that it took has been cut off.
    Holding {
        sessions: Vec<Held>,
    },
    Inventory {
        inventory: Inventory,
    },
    Configured {
        errand: IntentId,
        failure: Option<String>,
    },
    Session {
        session: SessionId,
        report: Report,
    },
    /// An agent called a tool. The board's `Result` names `id`.
    Call {
        id: u64,
        session: SessionId,
        run: RunId,
        call: Call,
    },
    Saw {
        watch: WatchId,
        sight: Sight,
    },
    /// `reins emit`, on this machine. The board acts on each `id` once.
    Emitted {
        id: u64,
        name: String,
        ago_ms: i64,
    },
    Workflow {
        workflow: WorkflowId,
        file: Result<WorkflowText, String>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub session: SessionId,
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Report {
    /// The runtime is up and has the turn. A run that the board did not order is one that the runtime began.
    Began {
        run: RunId,
        conversation: String,
        steering: Steering,
        folder: String,
    },
    Read {
        posts: Vec<PostId>,
    },
    Text {
        text: String,
    },
    /// What follows is a new message.
    TextEnded,
    /// What follows is more of the same message, in a new entry.
    TextGoesOn,
    /// The agent said that it would take about this long.
    Estimate {
        ms: i64,
    },
    Quiet {
        quiet: Quiet,
    },
    /// It follows the run's end.
    Changed {
        run: RunId,
        changed: Changed,
    },
    StepBegan {
        step: u64,
        activity: Activity,
    },
    StepEnded {
        step: u64,
        failed: bool,
        output: String,
    },
    Confined {
        step: u64,
        why: String,
    },
    Plan {
        items: Vec<PlanItem>,
    },
    Used {
        usage: Usage,
    },
    Point {
        point: String,
    },
    /// The run waits its turn under `max_concurrent`, or no longer does.
    InLine {
        run: RunId,
        waits: bool,
    },
    /// What was said in an adopted conversation, oldest first.
    History {
        said: Vec<Said>,
    },
    Asked {
        card: CardId,
        request: Request,
    },
    Withdrew {
        card: CardId,
    },
    Note {
        text: String,
    },
    Ended {
        run: RunId,
        ending: Ending,
    },
    Leftovers {
        commands: Vec<String>,
    },
    #[serde(other)]
    Unknown,
}

impl Event {
    /// Roughly its size on the wire.
    pub fn bytes(&self) -> usize {
        match self {
            Event::Session { report: Report::Text { text } | Report::StepEnded { output: text, .. }, .. } => {
                limits::OVERHEAD_BYTES + text.len()
            }
            Event::Session { report: Report::History { said }, .. } => {
                said.iter().map(|said| limits::OVERHEAD_BYTES + said.text.len()).sum()
            }
            Event::Call { call, .. } => limits::OVERHEAD_BYTES + call.bytes(),
            Event::Workflow { file: Ok(file), .. } => limits::OVERHEAD_BYTES + file.text.len(),
            _ => limits::OVERHEAD_BYTES,
        }
    }

    /// Whether it can wait a moment for a commit. Devices see steps and text before that anyway.
    pub fn is_provisional(&self) -> bool {
        matches!(
            self,
            Event::Session {
                report: Report::Text { .. }
                    | Report::TextEnded
                    | Report::TextGoesOn
                    | Report::Used { .. }
                    | Report::Point { .. }
                    | Report::StepBegan { .. }
                    | Report::StepEnded { .. },
                ..
            }
        )
    }
}
