//! A run's steps, and one entry in full.

use reins_model::*;

use crate::screen::Page;
use crate::*;

/// What the session's latest run has done, newest first.
pub(crate) fn steps(world: &World, board: &Known, session: SessionId, clock: &Clock) -> Option<Page> {
    let session = board.facts.get::<Session>(session)?;
    let transcript = board.transcripts.get(&session.thread);
    let own = transcript
        .into_iter()
        .flat_map(|it| it.entries().rev())
        .filter(|it| it.handle.as_ref() == Some(&session.handle));
    let mut whole = transcript.is_none_or(|transcript| transcript.range().start == 0);
    let run = own.enumerate().take_while(|(index, entry)| {
        let earlier = matches!(entry.body, Body::Ending { .. }) && (*index > 0 || session.run.is_some());
        whole |= earlier;
        !earlier
    });
    let step = |(_, entry): (usize, &Entry)| {
        let Body::Step { number, .. } = entry.body else { return None };
        let aside = format!("{} · step {number}", clock.at(entry.at + -board.skew));
        Some(Row { aside, ..entries::step(board, session.thread, entry)? })
    };
    let mut rows: Vec<Row> = run.filter_map(step).take(world.window.saturating_add(1)).collect();
    if rows.len() > world.window || !whole {
        rows.truncate(world.window);
        let more = Act::More { route: Route::Steps(board.id, session.thread, session.id) };
        rows.push(Row::new(RowKind::Empty, "more", "").action(Action::new("Show Earlier", &more)));
    } else if rows.is_empty() {
        rows.push(Row::new(RowKind::Empty, "none", "No steps yet"));
    }
    let foot = run_row(board, session, clock).map(|row| Row { open: None, ..row }).into_iter().collect();
    Some((Head { foot, ..Head::titled(format!("{}’s steps", words::name(&session.handle))) }, rows))
}

pub(crate) fn entry(board: &Known, route: Route) -> Page {
    let Some(Fetched::Entry { entry, output }) = board.fetched.get(&route) else {
        return (Head::titled("Details"), vec![unfetched(board, route)]);
    };
    let (title, code) = match &entry.body {
        Body::Step { activity, .. } => (words::activity(activity), words::uncoloured(output)),
        Body::Card { request: request @ Request::Permission { detail, .. }, .. } => {
            (words::request(entry.handle.as_deref().unwrap_or_default(), request), words::visible(detail).into_owned())
        }
        Body::File { path, .. } => (words::visible(path).into_owned(), words::visible(output).into_owned()),
        Body::Post { text, .. } | Body::Text { text, .. } => ("Post".into(), text.clone()),
        _ => ("Details".into(), String::new()),
    };
    let copy = Action::new("Copy", &Act::Copy { text: code.clone() });
    (Head { actions: vec![copy], ..Head::titled(title) }, vec![Row { code, ..Row::new(RowKind::Code, "whole", "") }])
}

/// Stands in for what the board has been asked for.
pub(crate) fn unfetched(board: &Known, route: Route) -> Row {
    match board.fetched.get(&route) {
        Some(Fetched::Failed { reason }) => Row::new(RowKind::Empty, "failed", "That could not be loaded")
            .detail(reason)
            .action(Action::new("Try Again", &Act::Refetch { route })),
        _ => Row::new(RowKind::Empty, "loading", "Loading…"),
    }
}
