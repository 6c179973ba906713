//! What runs have cost, and what machines are doing.

use serde::{Deserialize, Serialize};

use crate::*;

/// The days that one query's totals may cover.
pub const MOST_DAYS: usize = 31;
/// The runs of one machine that one query may ask for.
pub const MOST_RECENT: u32 = 200;
/// How often a machine is sampled while someone looks.
pub const SAMPLE_MS: u64 = 2000;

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// Machine by machine, the latest first.
    pub recent: Vec<FinishedRun>,
    pub totals: Vec<DayTotal>,
}

/// The runs of one agent that ended on one day.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DayTotal {
    /// Its start, as the query gave it.
    pub day: Time,
    /// Empty for the agents that are counted together, where there are too many.
    pub handle: String,
    pub total: Total,
}

/// Sums over runs. Not every runtime gives tokens or a cost, so those say how many runs they are of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Total {
    pub runs: u64,
    pub working_ms: u64,
    pub runs_with_tokens: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub runs_with_cost: u64,
    pub microdollars: u64,
}

/// One sample of a machine. A figure that it does not give is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    /// Counts from 1 each time that sampling begins.
    pub number: u64,
    /// Of all its cores together.
    pub cpu_percent: Option<u8>,
    pub cores: Option<u32>,
    pub memory: Option<Memory>,
    /// Of its hottest sensor.
    pub celsius: Option<u8>,
    pub gpus: Vec<Gpu>,
    pub sessions: Vec<SessionLoad>,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    pub used: u64,
    pub total: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    pub percent: Option<u8>,
    pub memory: Option<Memory>,
    pub celsius: Option<u8>,
}

/// A session's runtime, and all that it has started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionLoad {
    pub session: SessionId,
    pub processes: u32,
    /// Resident bytes. Pages that its processes share count once for each.
    pub memory: Option<u64>,
    /// Of one core.
    pub cpu_percent: Option<u32>,
    pub largest: Vec<ProcessLoad>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessLoad {
    pub pid: i32,
    pub program: String,
    pub memory: Option<u64>,
}

impl Total {
    pub fn of(run: &FinishedRun) -> Total {
        let Usage { input_tokens, output_tokens, microdollars } = run.usage.unwrap_or_default();
        Total {
            runs: 1,
            working_ms: run.working_ms,
            runs_with_tokens: run.usage.is_some().into(),
            input_tokens,
            output_tokens,
            runs_with_cost: microdollars.is_some().into(),
            microdollars: microdollars.unwrap_or(0),
        }
    }

    /// The figures are a runtime's, and can be anything.
    pub fn add(&mut self, other: &Total) {
        for (sum, more) in [
            (&mut self.runs, other.runs),
            (&mut self.working_ms, other.working_ms),
            (&mut self.runs_with_tokens, other.runs_with_tokens),
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.runs_with_cost, other.runs_with_cost),
            (&mut self.microdollars, other.microdollars),
        ] {
            *sum = sum.saturating_add(more);
        }
    }

    /// Nothing if no run gave any.
    pub fn tokens(&self) -> Option<u64> {
        (self.runs_with_tokens > 0).then(|| self.input_tokens.saturating_add(self.output_tokens))
    }

    /// In millionths of a US dollar. Nothing if no run gave one.
    pub fn cost(&self) -> Option<u64> {
        (self.runs_with_cost > 0).then_some(self.microdollars)
    }
}

impl<'a> FromIterator<&'a Total> for Total {
    fn from_iter<I: IntoIterator<Item = &'a Total>>(totals: I) -> Total {
        let mut sum = Total::default();
        totals.into_iter().for_each(|total| sum.add(total));
        sum
    }
}
