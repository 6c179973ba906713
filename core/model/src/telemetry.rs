//! What runs have cost, and what machines are doing.

use serde::{Deserialize, Serialize};

use crate::*;

/// A run that has ended. The board keeps these apart from the facts, and devices ask for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishedRun {
    pub id: RunId,
    pub machine: MachineId,
    pub thread: ThreadId,
    pub handle: String,
    pub started_at: Time,
    pub ended_at: Time,
    /// Less the time that it waited its turn, or for the person.
    pub working_ms: u64,
    pub ending: Ending,
    pub usage: Option<Usage>,
}
