//! The Machines screen: each machine, with its recent runs.

use reins_model::*;

use crate::screen::Page;
use crate::*;

pub(crate) fn machines(world: &World, clock: &Clock) -> Page {
    let telemetry = Row::new(RowKind::Item, "telemetry", "Telemetry").icon(Icon::Chart).opens(Route::Telemetry);
    let mut rows = vec![telemetry.detail("Tokens, working time and runs, and what each machine is using")];
    for (board, machine) in telemetry::machines(world) {
        let key = |part: &str| format!("{}/{}/{part}", board.id, machine.id);
        let heading = words::dotted([machine.name.as_str(), &standing(board, machine, clock)]);
        rows.push(Row { dimmed: !board.is_live(), ..Row::new(RowKind::Heading, key(""), heading) });
        rows.extend(telemetry::runs_notice(world, board, key("notice")));
        let Some(runs) = &board.readings.runs else { continue };
        let (before, own) = (rows.len(), runs.history.recent.iter().filter(|run| run.machine == machine.id));
        rows.extend(own.map(|it| run(board, it, key(&format!("{}/{}", it.id, it.ended_at.0)), clock)));
        if rows.len() == before {
            rows.push(Row::new(RowKind::Notice, key("none"), "No run has ended here yet."));
        }
    }
    (Head::titled("Machines"), rows)
}

fn standing(board: &Known, machine: &Machine, clock: &Clock) -> String {
    let going = board.facts.all::<Session>().filter(|it| it.machine == machine.id && it.run.is_some()).count();
    match machine.offline_since {
        Some(since) => format!("offline since {}", clock.at(since + -board.skew)),
        None if going > 0 => format!("{} going", words::count(going, "run")),
        None => String::new(),
    }
}

fn run(board: &Known, run: &FinishedRun, key: String, clock: &Clock) -> Row {
    let thread = board.facts.get::<Thread>(run.thread);
    let text = words::dotted([format!("@{}", run.handle).as_str(), thread.map_or("", |thread| &thread.title)]);
    let cost = run.usage.and_then(|usage| usage.microdollars).map_or("cost not given".into(), telemetry::cost);
    let tokens = Total::of(run).tokens().map(|it| format!("{} tokens", telemetry::number(it))).unwrap_or_default();
    let detail = words::dotted([telemetry::ending(run), &telemetry::duration(run.working_ms), &cost, &tokens]);
    Row {
        aside: clock.at(run.ended_at + -board.skew),
        dimmed: telemetry::are_runs_stale(board),
        reference: run.thread.to_string(),
        open: thread.map(|thread| Route::Thread(board.id, thread.id).link()),
        ..Row::new(RowKind::Item, key, text).icon(Icon::Agent).detail(detail)
    }
}
