//! Tokens, working time, runs and cost, by day and by agent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use reins_model::Total;

use super::figures::{self, cost, duration, number};
use crate::*;

const OTHERS: &str = "Other agents";
/// Few enough dates for a phone.
const LABEL_EVERY: usize = 4;

struct Measure {
    name: &'static str,
    /// Nothing if no run gave it.
    figure: fn(&Total) -> Option<u64>,
    /// How many of the runs gave it.
    given: fn(&Total) -> u64,
    words: fn(u64) -> String,
    step: fn(u64) -> u64,
}

const TOKENS: Measure = Measure {
    name: "Tokens",
    figure: Total::tokens,
    given: |it| it.runs_with_tokens,
    words: number,
    step: figures::step,
};
const TIME: Measure = Measure {
    name: "Working time",
    figure: |it| Some(it.working_ms),
    given: |it| it.runs,
    words: duration,
    step: figures::time_step,
};
const RUNS: Measure =
    Measure { name: "Runs", figure: |it| Some(it.runs), given: |it| it.runs, words: number, step: figures::step };
const COST: Measure = Measure {
    name: "Cost",
    figure: Total::cost,
    given: |it| it.runs_with_cost,
    words: cost,
    step: |most| figures::step(most.max(20_000)),
};

/// What is stacked in one shade: an agent, or all the rest.
struct Series {
    name: String,
    days: BTreeMap<Date, Total>,
}

pub(super) fn rows(world: &World) -> Vec<Row> {
    let mut rows = vec![Row::new(RowKind::Heading, "days", format!("The last {} days", super::DAYS))];
    rows.extend(world.boards.iter().filter_map(|board| super::runs_notice(world, board, format!("runs/{}", board.id))));
    let fetched = world.boards.iter().filter_map(|board| board.readings.runs.as_ref());
    let Some(days) = fetched.map(|runs| &runs.days).max_by_key(|days| days.last().map(|day| day.date)) else {
        return rows;
    };
    let dates: Vec<Date> = days.iter().map(|day| day.date).collect();
    let mut agents: BTreeMap<&str, BTreeMap<Date, Total>> = BTreeMap::new();
    for (date, handle, total) in super::totals(world).into_iter().filter(|(date, ..)| dates.contains(date)) {
        agents.entry(handle).or_default().entry(date).or_default().add(total);
    }
    if agents.is_empty() {
        rows.push(Row::new(RowKind::Notice, "none", "No run has ended in this time.").icon(Icon::Chart));
        return rows;
    }
    let mut agents = Vec::from_iter(agents);
    agents
        .sort_by_cached_key(|(handle, days)| (handle.is_empty(), Reverse(days.values().collect::<Total>().working_ms)));

    let dimmed = world.boards.iter().any(|board| board.readings.runs.is_some() && super::are_runs_stale(board));
    let (series, whole) = (series(&agents), agents.iter().flat_map(|(_, days)| days.values()).collect::<Total>());
    rows.extend([TOKENS, TIME, RUNS, COST].iter().map(|it| Row { dimmed, ..it.row(&whole, &dates, &series) }));
    rows.push(Row::new(RowKind::Heading, "agents", "By agent"));
    rows.extend(agents.iter().map(|(handle, days)| Row { dimmed, ..agent(handle, &days.values().collect()) }));
    rows
}

fn name(handle: &str) -> String {
    if handle.is_empty() { OTHERS.into() } else { format!("@{handle}") }
}

fn series(agents: &[(&str, BTreeMap<Date, Total>)]) -> Vec<Series> {
    let apart = if agents.len() > Chart::SHADES { Chart::SHADES - 1 } else { agents.len() };
    let mut series: Vec<_> =
        agents[..apart].iter().map(|(handle, days)| Series { name: name(handle), days: days.clone() }).collect();
    let mut days: BTreeMap<Date, Total> = BTreeMap::new();
    agents[apart..]
        .iter()
        .flat_map(|(_, days)| days)
        .for_each(|(date, total)| days.entry(*date).or_default().add(total));
    series.extend((!days.is_empty()).then(|| Series { name: OTHERS.into(), days }));
    series
}

fn agent(handle: &str, total: &Total) -> Row {
    let tokens = TOKENS.of(total, " tokens").unwrap_or_else(|| "tokens not given".into());
    let cost = COST.of(total, "").unwrap_or_else(|| "cost not given".into());
    let detail = words::dotted([words::count(total.runs as usize, "run").as_str(), &tokens, &cost]);
    let row = Row::new(RowKind::Item, format!("agent/{handle}"), name(handle)).icon(Icon::Agent).detail(detail);
    Row { aside: duration(total.working_ms), ..row }
}

impl Measure {
    /// "12.3k tokens (from 2 of 3 runs)".
    fn of(&self, total: &Total, unit: &str) -> Option<String> {
        let (figure, given) = ((self.words)((self.figure)(total)?), (self.given)(total));
        let partly = if given < total.runs { format!(" (from {given} of {} runs)", total.runs) } else { String::new() };
        Some(format!("{figure}{unit}{partly}"))
    }

    fn row(&self, whole: &Total, dates: &[Date], series: &[Series]) -> Row {
        let row = Row::new(RowKind::Item, format!("total/{}", self.name), self.name);
        let Some(figure) = (self.figure)(whole) else {
            return Row { aside: "Not given".into(), ..row.detail("No run's runtime gave a figure.") };
        };
        let split = match self.name == TOKENS.name {
            true => format!("{} in · {} out", number(whole.input_tokens), number(whole.output_tokens)),
            false => String::new(),
        };
        let lacking = match whole.runs.saturating_sub((self.given)(whole)) {
            0 => String::new(),
            lacking => format!("Leaves out {lacking} of {} runs, which gave no figure", whole.runs),
        };
        let row = row.detail(words::dotted([split.as_str(), &lacking]));
        Row { aside: (self.words)(figure), chart: Some(self.chart(dates, series)), ..row }
    }

    fn chart(&self, dates: &[Date], series: &[Series]) -> Chart {
        let day = |date: &Date| series.iter().filter_map(|it| it.days.get(date)).collect::<Total>();
        let step = (self.step)(dates.iter().filter_map(|date| (self.figure)(&day(date))).max().unwrap_or(0));
        let column = |(index, date): (usize, &Date)| {
            let (total, back) = (day(date), dates.len() - 1 - index);
            let (mut parts, mut said, mut bottom) = (Vec::new(), Vec::new(), 0.0);
            for (shade, it) in series.iter().enumerate() {
                let Some(total) = it.days.get(date) else { continue };
                said.push(format!("{} {}", it.name, self.of(total, "").unwrap_or_else(|| "not given".into())));
                if let Some(figure) = (self.figure)(total).filter(|figure| *figure > 0) {
                    let top = (bottom + figure as f64 / (2.0 * step as f64)).min(1.0);
                    parts.push(ChartPart { bottom, top, shade: shade as u8 });
                    bottom = top;
                }
            }
            let figure = match self.of(&total, "") {
                _ if total.runs == 0 => "no runs".into(),
                Some(figure) => format!("{figure}. {}", said.join(", ")),
                None => "not given".into(),
            };
            let label = match back {
                0 => "Today".into(),
                _ if back.is_multiple_of(LABEL_EVERY) => date.strftime("%-d %b").to_string(),
                _ => String::new(),
            };
            let absent = if total.runs > 0 && (self.figure)(&total).is_none() { "?" } else { "" };
            let spoken = format!("{}, {}: {figure}", self.name, date.strftime("%a %-d %b"));
            ChartColumn { label, spoken, parts, absent: absent.into() }
        };
        Chart {
            columns: dates.iter().enumerate().map(column).collect(),
            levels: vec!["0".into(), (self.words)(step), (self.words)(step.saturating_mul(2))],
            legend: series.iter().map(|it| it.name.clone()).collect(),
            is_strip: false,
        }
    }
}
