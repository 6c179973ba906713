//! Where a thread stands: a line for each agent that is at work in it, or owes it something.

use reins_model::*;
use reins_rules::{Standing, Status, Whom};

use crate::roster::Shelf;
use crate::*;

const MINUTE_MS: i64 = 60_000;
const FACES: usize = 5;

/// The rows of the runs that are going, folded if there are several, and then every other line.
pub(crate) fn foot(board: &Known, thread: ThreadId, clock: &Clock) -> (Option<Fold>, Vec<Row>) {
    let mut sessions: Vec<&Session> = board.facts.under(thread).collect();
    sessions.sort_by_key(|session| &session.handle);
    let item = board.facts.get::<Thread>(thread);
    let elsewhere = item.map(|it| reins_rules::at_work_elsewhere(&board.facts, it, board.on(Shelf::Running)));
    let running: Vec<&Session> =
        sessions.iter().copied().filter(|it| it.run.is_some()).chain(elsewhere.unwrap_or_default()).collect();
    let run = |session: &&Session| {
        let mut row = run_row(board, session, clock)?;
        if let Some(other) = board.facts.get::<Thread>(session.thread).filter(|other| other.id != thread) {
            row.detail = format!("{}\nin another thread: {}", row.detail, other.title);
            row = row.opens(Route::Thread(board.id, other.id)).voiced();
        }
        Some(row)
    };
    let mut rows: Vec<Row> = running.iter().filter_map(run).collect();
    let fold = (rows.len() > 1).then(|| fold(board, &running, std::mem::take(&mut rows)));
    for session in sessions {
        rows.extend(run_row(board, session, clock).filter(|_| session.run.is_none()));
        rows.extend(crate::shell::foot(board, session));
        let obstacle = offers::obstacle(board, session, clock);
        let standing = board.standing(session, clock);
        let waiting = waiting(board, session, &standing, clock);
        rows.extend(waiting.filter(|row| obstacle.as_ref().is_none_or(|obstacle| obstacle.text != row.text)));
        rows.extend(late(board, session, &standing, clock).into_iter().chain(obstacle));
        // A helper is brought back from the list of archived sessions, and would only crowd its lead's thread.
        let lead = reins_rules::parent(&board.facts, session.id).and_then(|lead| board.facts.get::<Session>(lead));
        let is_tucked_away = session.archived && lead.is_some_and(|lead| lead.thread == thread);
        rows.extend(offers::next_step(board, session).filter(|_| !is_tucked_away));
    }
    (fold, rows.into_iter().map(Row::voiced).collect())
}

/// The same, with nothing folded, and less the lines that are only there for their buttons.
pub fn foot_lines(board: &Known, thread: ThreadId, clock: &Clock) -> Vec<Row> {
    let (fold, rows) = foot(board, thread, clock);
    fold.into_iter()
        .flat_map(|fold| std::iter::once(fold.row).chain(fold.rows))
        .chain(rows.into_iter().filter(|row| !row.key.starts_with(offers::NEXT_STEP)))
        .collect()
}

/// "Fixer: Editing checkout.ts" over "7:12 · 12 steps"; or what a finished turn left running.
pub fn run_row(board: &Known, session: &Session, clock: &Clock) -> Option<Row> {
    let (name, key) = (words::name(&session.handle), format!("run-{}", session.id));
    let mut row = match &session.run {
        Some(run) => {
            let status = match reins_rules::status(&board.facts, session) {
                Status::AskedToLook => Status::Working,
                status => status,
            };
            let doing = match (status, &run.last_step) {
                _ if run.stage == Stage::InLine && !session.stopping => "Waiting its turn (max_concurrent)".into(),
                (Status::Working, _) if run.open_text.is_some() => "Writing".into(),
                (Status::Working, Some(step)) => words::activity(step),
                (status, _) => words::status(status).into(),
            };
            timed(Row::new(RowKind::Run, key, format!("{name}: {doing}")), board, session, run, clock)
        }
        None if session.leftovers.is_empty() => return None,
        None => {
            let doing = if session.stopping { "Stopping" } else { "Left running" };
            Row::new(RowKind::Run, key, format!("{name}: {doing}")).detail(session.leftovers.join(", "))
        }
    };
    if let Some(command) = board.pending().find(|command| offers::ends(command, session)) {
        row.detail = format!("{}: {}", words::command(command), board.saved());
    } else {
        row.actions.extend(offers::stop_action(board, session));
    }
    row.dimmed = !board.is_live() || is_away(board, session);
    Some(row.icon(Icon::Working).opens(Route::Steps(board.id, session.thread, session.id)).voiced())
}

/// "Scout waiting for Designer since 14:05".
pub(crate) fn waiting(board: &Known, session: &Session, standing: &Standing, clock: &Clock) -> Option<Row> {
    let (whom, since) = standing.waiting.as_ref()?;
    let whom = whom.iter().map(|whom| if let Whom::Agent(handle) = whom { words::name(handle) } else { "you".into() });
    let (name, since) = (words::name(&session.handle), clock.at(*since + -board.skew));
    let text = format!("{name} waiting for {} since {since}", words::listed(whom.collect()));
    Some(line(
        Row::new(RowKind::Notice, format!("waiting-{}", session.id), text).icon(Icon::Waiting),
        board,
        standing,
        clock,
    ))
}

/// Adds to a line that its agent's machine is offline, if it is.
pub(crate) fn line(row: Row, board: &Known, standing: &Standing, clock: &Clock) -> Row {
    match offline(board, standing, clock) {
        Some(offline) => Row { attention: true, ..row.detail(offline) },
        None => Row { dimmed: !board.is_live(), ..row },
    }
}

/// Whether its machine is not linked just now, however briefly.
pub(crate) fn is_away(board: &Known, session: &Session) -> bool {
    board.facts.get::<Machine>(session.machine).is_some_and(|machine| machine.offline_since.is_some())
}

fn late(board: &Known, session: &Session, standing: &Standing, clock: &Clock) -> Option<Row> {
    let (due, name) = (standing.late?, words::name(&session.handle));
    let (by, at) = (words::minutes(board.minutes_since(due, clock)), clock.at(due + -board.skew));
    let row = Row::new(
        RowKind::Notice,
        format!("late-{}", session.id),
        format!("{name} {by} late: said it'd report by {at}"),
    );
    let open = session.run.as_ref().map(|_| Route::Steps(board.id, session.thread, session.id).link());
    Some(line(Row { attention: true, open, ..row.icon(Icon::Info) }, board, standing, clock))
}

fn offline(board: &Known, standing: &Standing, clock: &Clock) -> Option<String> {
    standing.offline.map(|since| format!("its machine is offline, since {}", clock.at(since + -board.skew)))
}

/// Adds how long a run has been at it, or what is said in place of that.
fn timed(row: Row, board: &Known, session: &Session, run: &Run, clock: &Clock) -> Row {
    let (standing, steps) = (board.standing(session, clock), words::count(run.steps as usize, "step"));
    if let Some(offline) = offline(board, &standing, clock) {
        return Row { attention: true, ..row.detail(offline) };
    }
    if let Some(since) = standing.quiet {
        let quiet = words::minutes(board.minutes_since(since, clock));
        let why = why_quiet(board, session, run, clock);
        return Row { attention: true, ..row.detail(format!("quiet for {quiet}: may be stuck\n{why}")) };
    }
    if let Some((Estimate { from, ms }, now)) = run.estimate.zip(board.now(clock)) {
        let taken = run.paused_at.map_or_else(|| board.minutes_since(from, clock), |paused| paused - from).max(0);
        let is_long = taken >= ms + ms / 2;
        if !is_long && run.paused_at.is_none() {
            board.expect_change(from + ms + ms / 2, clock);
        }
        let count = format!("{} of ~{} min", taken / MINUTE_MS, ((ms + MINUTE_MS / 2) / MINUTE_MS).max(1));
        let progress = Some((taken.min(now - from).clamp(0, ms) * 100 / ms.max(1)) as u8);
        return Row {
            progress,
            ..row.detail(words::dotted([&*count, if is_long { "running long" } else { "" }, &steps]))
        };
    }
    let started = run.started_at + -board.skew;
    let time = match &board.connection {
        Connection::Live => clock.since(started),
        Connection::Lost { since } => clock::span((*since - started).max(0) / 1000),
        _ => String::new(),
    };
    row.detail(words::dotted([&*time, &steps, if is_away(board, session) { "reconnecting" } else { "" }]))
}

fn why_quiet(board: &Known, session: &Session, run: &Run, clock: &Clock) -> String {
    let Quiet { busy, retrying, slept_ms } = run.quiet;
    let machine = board.facts.get::<Machine>(session.machine);
    let machine =
        machine.map_or("Its machine", |it| if it.local && board.contact.is_mac { "The Mac" } else { &it.name });
    let slept = if slept_ms > 0 { format!("{machine} slept for {}", words::minutes(slept_ms)) } else { String::new() };
    let doing = match run.open_steps.last() {
        _ if retrying => "The model's service is being retried".to_owned(),
        Some(OpenStep { activity, at, .. }) => {
            let named = if activity.verb == Verb::Run { activity.subject.clone() } else { words::activity(activity) };
            let cpu = busy.map_or("", |busy| if busy { ", and is using the CPU" } else { ", and is using no CPU" });
            format!("{named} has run for {}{cpu}", words::minutes(board.minutes_since(*at, clock)))
        }
        None if matches!(run.stage, Stage::Going { .. }) => "The model has not answered".to_owned(),
        None if session.worktree.is_some() && session.folder.is_none() => {
            "Its worktree is still being set up".to_owned()
        }
        None => "Its runtime has not started".to_owned(),
    };
    words::dotted([&*slept, &doing])
}

fn fold(board: &Known, running: &[&Session], rows: Vec<Row>) -> Fold {
    let troubled = rows.iter().filter(|row| row.attention).count();
    let detail = if troubled > 0 { format!("{troubled} may need a look") } else { String::new() };
    let row =
        Row::new(RowKind::Run, "runs", format!("{} agents working", rows.len())).icon(Icon::Working).detail(detail);
    let faces = running.iter().take(FACES).map(|session| words::name(&session.handle).chars().take(2).collect());
    Fold {
        row: Row { attention: troubled > 0, dimmed: !board.is_live(), ..row }.voiced(),
        faces: faces.collect(),
        rows,
    }
}
