//! A run that is going, as part of its session.

use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub started_at: Time,
    /// The latest post that woke it. A Stop written before that spares it.
    pub woken_by: Option<Stamp>,
    /// The first line of the person's post that woke it.
    pub post: Option<String>,
    /// How many restarts in a row have cut this work off.
    pub restarts: u8,
    pub stage: Stage,
    /// It has said or done something.
    pub moved: bool,
    /// When it last did. Text that streams moves this only now and then, so that it changes no fact.
    pub moved_at: Time,
    /// Since when it has waited for the person, or its turn. Its clocks stand still meanwhile.
    pub paused_at: Option<Time>,
    /// How long it has, before that.
    pub paused_ms: i64,
    pub quiet: Quiet,
    pub estimate: Option<Estimate>,
    /// How many times others than the person have steered it.
    pub steered: u8,
    pub asks_archive: bool,
    pub proof: Proof,
    /// It has been asked to give way to a post.
    pub interrupting: bool,
    pub steps: u32,
    pub last_step: Option<Activity>,
    pub open_steps: Vec<OpenStep>,
    /// The entry that its text is streaming into.
    pub open_text: Option<Position>,
    /// The entries of the last thing it said, which become its reply.
    pub last_text: Vec<Position>,
    /// The entry that has its plan.
    pub plan: Option<Position>,
    pub usage: Option<Usage>,
    /// Where a branch could carry on from.
    pub point: Option<String>,
}

/// A step under way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenStep {
    /// The node's number for it.
    pub step: u64,
    pub position: Position,
    pub at: Time,
    pub activity: Activity,
    pub denied: bool,
}

/// What a node knows of why a run has done nothing since it last moved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quiet {
    /// Whether its commands are using the CPU, where that was looked at.
    pub busy: Option<bool>,
    /// Its runtime is trying the model's service again.
    pub retrying: bool,
    pub slept_ms: i64,
}

/// How long the agent said that it would take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    pub from: Time,
    pub ms: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Stage {
    /// The node has yet to take the order.
    #[default]
    Ordered,
    /// It waits its turn under `max_concurrent`.
    InLine,
    /// The runtime is up.
    Going { steering: Steering },
    #[serde(other)]
    Taken,
}

/// Whether a post can go into a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steering {
    Live,
    /// `live_runs` is off: only with Send now.
    OnRequest,
    /// The runtime can only be interrupted.
    #[serde(other)]
    Never,
}
