//! One machine's CPU, memory, GPUs, temperature and sessions.

use reins_model::*;

use super::figures::bytes;
use super::{Gauge, SAMPLES};
use crate::*;

const ABSENT: &str = "Not given";
/// How many of a session's processes its row names.
const NAMED: usize = 4;

pub(super) fn rows(board: &Known, machine: &Machine, clock: &Clock) -> Vec<Row> {
    let key = |part: &str| format!("load/{}/{}/{part}", board.id, machine.id);
    let notice = |text: String| Row::new(RowKind::Notice, key("notice"), text).icon(Icon::Info);
    let mut rows = vec![Row::new(RowKind::Heading, key(""), &machine.name)];
    let gauge = board.readings.gauges.get(&machine.id);
    let trouble = gauge.and_then(|gauge| gauge.trouble.as_deref());
    let Some((gauge, (at, load))) = gauge.zip(gauge.and_then(Gauge::latest)) else {
        rows.push(notice(trouble.map_or("Waiting for a reading…".into(), |trouble| format!("No readings. {trouble}"))));
        return rows;
    };
    let dimmed = gauge.is_stale(board);
    if dimmed {
        rows.push(notice(format!("Stale: last read at {}.", clock.at(*at))).detail(trouble.unwrap_or_default()));
    }
    let meter =
        |part: &str, name: &str, figure: Option<String>, top: &str, percent: &dyn Fn(&Load) -> Option<f64>| Row {
            chart: figure.is_some().then(|| strip(gauge, top, percent)),
            aside: figure.unwrap_or_else(|| ABSENT.into()),
            dimmed,
            ..Row::new(RowKind::Item, key(part), name)
        };
    let (percent, degrees) = (|it: u8| format!("{it}%"), |it: u8| format!("{it} °C"));
    let of = |it: Memory| format!("{} of {}", bytes(it.used), bytes(it.total));

    let cpu = meter("cpu", "CPU", load.cpu_percent.map(percent), "100%", &|it| it.cpu_percent.map(f64::from));
    rows.push(cpu.detail(load.cores.map(|cores| words::count(cores as usize, "core")).unwrap_or_default()));
    let share = |it: &Load| it.memory.map(|memory| 100.0 * memory.used as f64 / memory.total.max(1) as f64);
    rows.push(meter("memory", "Memory", load.memory.map(of), "100%", &share));
    for (index, gpu) in load.gpus.iter().enumerate() {
        let busy = |it: &Load| it.gpus.get(index)?.percent.map(f64::from);
        let [memory, heat] = [gpu.memory.map(of), gpu.celsius.map(degrees)].map(Option::unwrap_or_default);
        let row = meter(&format!("gpu/{index}"), "GPU", gpu.percent.map(percent), "100%", &busy);
        rows.push(row.detail(words::dotted([gpu.name.as_str(), &memory, &heat])));
    }
    rows.extend(load.gpus.is_empty().then(|| meter("gpu", "GPU", None, "", &|_| None)));
    let heat = meter("heat", "Temperature", load.celsius.map(degrees), "100 °C", &|it| it.celsius.map(f64::from));
    rows.push(heat.detail(if load.celsius.is_some() { "The hottest sensor" } else { "" }));

    // In an order that holds still, unlike their memory.
    let mut sessions: Vec<Row> =
        load.sessions.iter().map(|it| session(board, it, key(&it.session.to_string()))).collect();
    sessions.sort_by_cached_key(|row| (row.plain(), row.key.clone()));
    sessions
        .extend(sessions.is_empty().then(|| Row::new(RowKind::Notice, key("idle"), "No session has a process here.")));
    rows.extend(sessions.into_iter().map(|row| Row { dimmed, ..row }));
    rows
}

fn session(board: &Known, load: &SessionLoad, key: String) -> Row {
    let session = board.facts.get::<Session>(load.session);
    let thread = session.and_then(|session| board.facts.get::<Thread>(session.thread));
    let handle = session.map_or("A session".into(), |session| format!("@{}", session.handle));
    let processes = format!("{} process{}", load.processes, if load.processes == 1 { "" } else { "es" });
    let cpu = load.cpu_percent.map(|percent| format!("{percent}% of a core")).unwrap_or_default();
    let named = load.largest.iter().take(NAMED).map(|it| match it.memory {
        Some(memory) => format!("{} {}", words::visible(&it.program), bytes(memory)),
        None => words::visible(&it.program).into_owned(),
    });
    let detail = format!("{}\n{}", words::dotted([processes.as_str(), &cpu]), named.collect::<Vec<_>>().join(", "));
    let text = words::dotted([handle.as_str(), thread.map_or("", |thread| &thread.title)]);
    Row {
        aside: load.memory.map_or("Memory not given".into(), bytes),
        open: thread.map(|thread| Route::Thread(board.id, thread.id).link()),
        ..Row::new(RowKind::Item, key, text).icon(Icon::Agent).detail(detail)
    }
}

/// The latest sample is at the right. Time in which none came is a gap, and even zero has a mark.
fn strip(gauge: &Gauge, top: &str, percent: &dyn Fn(&Load) -> Option<f64>) -> Chart {
    let mut columns = vec![ChartColumn::default(); SAMPLES];
    let (mut back, mut later) = (0_usize, None);
    for (at, load) in gauge.samples.iter().rev() {
        let beats = |later: Time| ((later - *at).max(0).cast_unsigned() + SAMPLE_MS / 4) / SAMPLE_MS;
        back += later.replace(*at).map_or(0, |later| beats(later).max(1) as usize);
        let Some(column) = columns.iter_mut().nth_back(back) else { break };
        let part = |percent: f64| ChartPart { bottom: 0.0, top: (percent / 100.0).clamp(0.03, 1.0), shade: 1 };
        column.parts.extend(percent(load).map(part));
    }
    Chart { columns, levels: vec!["0".into(), top.into()], legend: Vec::new(), is_strip: true }
}
