//! The Telemetry screen, and the readings that it and Machines are drawn from.

mod figures;
mod load;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use figures::{cost, duration, number};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use reins_model::*;

use crate::screen::Page;
use crate::*;

/// How many of each machine's runs the Machines screen lists.
pub const RECENT_RUNS: u32 = 10;
const DAYS: i64 = 14;
/// The samples in a machine's charts.
const SAMPLES: usize = 60;

/// What a board and its nodes have said of their runs and their load.
#[derive(Debug, Default)]
pub struct Readings {
    pub runs: Option<Runs>,
    /// Why the runs could not be fetched, the last time that they were asked for.
    pub trouble: Option<String>,
    pub gauges: BTreeMap<MachineId, Gauge>,
}

#[derive(Debug)]
pub struct Runs {
    pub days: Vec<Day>,
    pub history: History,
}

/// A day in the device's zone, which is not always 24 hours long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Day {
    pub date: Date,
    pub start: Time,
    pub end: Time,
}

/// One machine's latest samples.
#[derive(Debug, Default)]
pub struct Gauge {
    /// Oldest first, each with when it came by this device's clock. Only the last has its sessions.
    samples: VecDeque<(Time, Load)>,
    /// Why no more are coming.
    pub trouble: Option<String>,
    is_paused: bool,
}

impl Readings {
    pub fn take_runs(&mut self, fetched: Result<Runs, Problem>) {
        match fetched {
            Ok(runs) => (self.runs, self.trouble) = (Some(runs), None),
            Err(problem) => self.trouble = Some(problem.message),
        }
    }
}

impl Gauge {
    pub fn take(&mut self, load: Load, now: Time) {
        if let Some((_, last)) = self.samples.back_mut() {
            last.sessions = Vec::new();
        }
        self.samples.drain(..self.samples.len().saturating_sub(SAMPLES - 1));
        self.samples.push_back((now, load));
        (self.trouble, self.is_paused) = (None, false);
    }

    /// Nobody is looking, so the machine is no longer asked.
    pub fn pause(&mut self) {
        (self.trouble, self.is_paused) = (None, true);
    }

    pub fn latest(&self) -> Option<&(Time, Load)> {
        self.samples.back()
    }

    pub fn is_stale(&self, board: &Known) -> bool {
        self.is_paused || self.trouble.is_some() || !board.is_live()
    }
}

/// The days that totals are shown for, ending with today.
pub fn days(now: Time, zone: &TimeZone) -> Vec<Day> {
    let today = Timestamp::from_millisecond(now.0).unwrap_or_default().to_zoned_datetime(zone.clone()).date();
    let start = |date: Date| Some(Time(date.to_zoned_datetime(zone.clone()).ok()?.timestamp().as_millisecond()));
    let day = |back: i64| {
        let date = today.checked_sub(back.days()).ok()?;
        Some(Day { date, start: start(date)?, end: start(date.tomorrow().ok()?)? })
    };
    (0..DAYS).rev().filter_map(day).collect()
}

/// Every board's totals, each with its date and its agent's handle.
pub fn totals<'a>(world: &World<'a>) -> Vec<(Date, &'a str, &'a Total)> {
    let of = |runs: &'a Runs| {
        runs.history.totals.iter().filter_map(|it| {
            Some((runs.days.iter().find(|day| day.start == it.day)?.date, it.handle.as_str(), &it.total))
        })
    };
    world.boards.iter().filter_map(|board| board.readings.runs.as_ref()).flat_map(of).collect()
}

/// Every machine, each board's own first.
pub fn machines<'a>(world: &World<'a>) -> Vec<(&'a Known, &'a Machine)> {
    let of = |board: &'a Known| {
        let mut machines: Vec<&Machine> = board.facts.all().collect();
        machines.sort_by_key(|machine| (!machine.local, &machine.name));
        machines.into_iter().map(move |machine| (board, machine))
    };
    world.boards.iter().copied().flat_map(of).collect()
}

/// "Complete", as its thread says it.
pub fn ending(run: &FinishedRun) -> &'static str {
    if run.ending == Ending::Interrupted {
        "Interrupted"
    } else {
        words::status(reins_rules::Status::after(&run.ending))
    }
}

pub(crate) fn telemetry(world: &World, clock: &Clock) -> Page {
    let mut rows = totals::rows(world);
    rows.extend(machines(world).into_iter().flat_map(|(board, machine)| load::rows(board, machine, clock)));
    (Head::titled("Telemetry"), rows)
}

/// Says that a board's runs are missing or out of date, if they are.
pub(crate) fn runs_notice(world: &World, board: &Known, key: String) -> Option<Row> {
    let name = world.name(board);
    let (text, detail) = match (&board.readings.runs, board.readings.trouble.as_deref()) {
        (None, None) => (format!("Asking {name} for its runs…"), ""),
        (None, Some(trouble)) => (format!("The runs on {name} are not known."), trouble),
        (Some(_), None) if board.is_live() => return None,
        (Some(_), trouble) => (format!("The runs on {name} may be out of date."), trouble.unwrap_or_default()),
    };
    Some(Row::new(RowKind::Notice, key, text).icon(Icon::Info).detail(detail))
}

pub(crate) fn are_runs_stale(board: &Known) -> bool {
    board.readings.trouble.is_some() || !board.is_live()
}
