//! The commands that report on runs and machines.

use anyhow::{Result, bail};
use clap::Subcommand;
use reins_client::Client;
use reins_model::*;
use reins_view::telemetry::{self, RECENT_RUNS};
use reins_view::{Chart, Known, Route, Row, RowKind, Screen, World};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::terminal::{self, Terminal};

const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Subcommand)]
pub(crate) enum Telemetry {
    /// List each machine's recent runs, with how long each took and what it cost
    Runs {
        /// How many for each machine
        #[arg(long, value_name = "N", default_value_t = RECENT_RUNS)]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RECENT)))]
        limit: u32,
    },
    /// Show tokens, working time and runs by agent and day, and what each machine is using
    Telemetry {
        /// Print it again with each reading
        #[arg(long, short)]
        follow: bool,
    },
}

pub(crate) async fn run(client: &Client, command: Telemetry, terminal: Terminal) -> Result<()> {
    client.heard().await;
    match command {
        Telemetry::Runs { limit } => runs(client, limit, terminal).await,
        Telemetry::Telemetry { follow: false } => watch(client, false, terminal).await,
        Telemetry::Telemetry { follow: true } => {
            // Hanging up ends the sampling now, and not when the silence is noticed.
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            tokio::select! {
                ended = watch(client, true, terminal) => ended,
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
            }
        }
    }
}

async fn runs(client: &Client, limit: u32, terminal: Terminal) -> Result<()> {
    for board in client.read(|world| world.boards.iter().map(|board| board.id).collect::<Vec<_>>()) {
        // What went wrong is kept in the board's readings.
        _ = client.fetch_runs(board, limit).await;
    }
    let (json, text) = client.read(|world| {
        any_answered(world)?;
        world.boards.iter().filter_map(|board| board.readings.trouble.as_ref()).for_each(|it| tracing::warn!("{it}"));
        anyhow::Ok((runs_json(world), as_text(Route::Machines, world)))
    })?;
    Ok(terminal.print(json, text)?)
}

async fn watch(client: &Client, follow: bool, terminal: Terminal) -> Result<()> {
    let screen = client.screen(Route::Telemetry);
    screen.set_visible(true);
    client.when(|world| is_settled(world).then_some(())).await;
    if !follow {
        client.read(any_answered)?;
    }
    while screen.next().await.is_some() {
        let (json, text) = client.read(|world| (telemetry_json(world), as_text(Route::Telemetry, world)));
        if follow && terminal.has_person() {
            std::io::Write::write_all(&mut std::io::stdout(), b"\x1b[H\x1b[2J")?;
        }
        terminal.print(json, if follow { text + "\n" } else { text })?;
        if !follow {
            break;
        }
    }
    Ok(())
}

/// Whether every board and machine has answered, or failed to.
fn is_settled(world: &World) -> bool {
    let has_runs = |board: &&Known| board.readings.runs.is_some() || board.readings.trouble.is_some();
    let has_load = |(board, machine): (&Known, &Machine)| board.readings.gauges.contains_key(&machine.id);
    world.boards.iter().all(has_runs) && telemetry::machines(world).into_iter().all(has_load)
}

fn any_answered(world: &World) -> Result<()> {
    match world.boards.iter().map(|board| board.readings.trouble.as_deref()).collect::<Option<Vec<_>>>() {
        Some(troubles) => bail!("{}", troubles.join(" ")),
        None => Ok(()),
    }
}

fn as_text(route: Route, world: &World) -> String {
    let (head, rows) = Screen::whole(route, world, &terminal::clock());
    let mut lines: Vec<String> = head.lines.iter().map(terminal::row).collect();
    let leads_on = |row: &&Row| row.open == Some(Route::Telemetry.link());
    for row in rows.iter().filter(|row| !leads_on(row)) {
        lines.extend((row.kind == RowKind::Heading && !lines.is_empty()).then(String::new));
        lines.push(format!("{}{}", if row.kind == RowKind::Notice { "  " } else { "" }, terminal::row(row)));
        lines.extend(row.chart.as_ref().map(|chart| format!("  {}", sparkline(chart))));
    }
    lines.join("\n")
}

fn sparkline(chart: &Chart) -> String {
    let line = chart.columns.iter().map(|column| match column.parts.last() {
        Some(part) => BLOCKS[((part.top * 8.0) as usize).min(BLOCKS.len() - 1)],
        None => column.absent.chars().next().unwrap_or(if chart.is_strip { ' ' } else { '·' }),
    });
    line.collect::<String>().trim_start().to_owned()
}

fn dollars(microdollars: u64) -> f64 {
    microdollars as f64 / 1e6
}

fn runs_json(world: &World) -> Value {
    let mut runs = Vec::new();
    for (board, machine) in telemetry::machines(world) {
        let recent = board.readings.runs.iter().flat_map(|runs| &runs.history.recent);
        runs.extend(recent.filter(|run| run.machine == machine.id).map(|run| {
            json!({
                "id": run.id.to_string(),
                "machine": machine.name,
                "machine_id": machine.id.to_string(),
                "thread": run.thread.to_string(),
                "title": board.facts.get::<Thread>(run.thread).map(|thread| &thread.title),
                "agent": run.handle,
                "started_at": run.started_at,
                "ended_at": run.ended_at,
                "working_ms": run.working_ms,
                "ending": telemetry::ending(run),
                "input_tokens": run.usage.map(|usage| usage.input_tokens),
                "output_tokens": run.usage.map(|usage| usage.output_tokens),
                "cost_usd": run.usage.and_then(|usage| usage.microdollars).map(dollars),
            })
        }));
    }
    runs.into()
}

fn telemetry_json(world: &World) -> Value {
    let mut totals = std::collections::BTreeMap::<_, Total>::new();
    telemetry::totals(world)
        .into_iter()
        .for_each(|(date, handle, it)| totals.entry((date, handle)).or_default().add(it));
    let totals = totals.into_iter().map(|((date, handle), total)| {
        json!({
            "day": date.to_string(),
            "agent": Some(handle).filter(|handle| !handle.is_empty()),
            "runs": total.runs,
            "working_ms": total.working_ms,
            "input_tokens": total.tokens().map(|_| total.input_tokens),
            "output_tokens": total.tokens().map(|_| total.output_tokens),
            "runs_with_tokens": total.runs_with_tokens,
            "cost_usd": total.cost().map(dollars),
            "runs_with_cost": total.runs_with_cost,
        })
    });
    json!({
        "totals": totals.collect::<Vec<_>>(),
        "problems": world.boards.iter().filter_map(|board| board.readings.trouble.as_ref()).collect::<Vec<_>>(),
        "machines": telemetry::machines(world).into_iter().map(machine_json).collect::<Vec<_>>(),
    })
}

fn machine_json((board, machine): (&Known, &Machine)) -> Value {
    let memory = |memory: Option<Memory>| memory.map(|it| json!({"used_bytes": it.used, "total_bytes": it.total}));
    let gpu =
        |it: &Gpu| json!({"name": it.name, "percent": it.percent, "memory": memory(it.memory), "celsius": it.celsius});
    let process = |it: &ProcessLoad| json!({"pid": it.pid, "program": it.program, "memory_bytes": it.memory});
    let session = |load: &SessionLoad| {
        let session = board.facts.get::<Session>(load.session);
        json!({
            "thread": session.map(|session| session.thread.to_string()),
            "agent": session.map(|session| &session.handle),
            "processes": load.processes,
            "memory_bytes": load.memory,
            "cpu_percent": load.cpu_percent,
            "largest": load.largest.iter().map(process).collect::<Vec<_>>(),
        })
    };
    let gauge = board.readings.gauges.get(&machine.id);
    let reading = gauge.and_then(|gauge| {
        let (at, load) = gauge.latest()?;
        Some(json!({
            "at": at,
            "stale": gauge.is_stale(board),
            "number": load.number,
            "cpu_percent": load.cpu_percent,
            "cores": load.cores,
            "memory": memory(load.memory),
            "celsius": load.celsius,
            "gpus": load.gpus.iter().map(gpu).collect::<Vec<_>>(),
            "sessions": load.sessions.iter().map(session).collect::<Vec<_>>(),
        }))
    });
    let problem = gauge.and_then(|gauge| gauge.trouble.as_ref());
    json!({"id": machine.id.to_string(), "name": machine.name, "reading": reading, "problem": problem})
}
