//! The screens that list sessions by group.

use std::cmp::Reverse;

use reins_model::*;
use reins_rules::{Group, Status};

use crate::roster::{Count, Shelf};
use crate::screen::Page;
use crate::session_row::session_row;
use crate::*;

pub type Listed<'a> = (&'a Known, &'a Session, Status);
/// A project, or with none, every board.
pub(crate) type Scope = Option<(BoardId, ProjectId)>;

const GROUPS: [Group; 5] = [Group::NeedsYou, Group::Waiting, Group::Working, Group::Done, Group::Paused];

/// Every session, by group, and the latest first in each.
pub fn sessions<'a>(world: &World<'a>) -> Vec<Listed<'a>> {
    let all = world
        .boards
        .iter()
        .flat_map(|&board| board.facts.all().map(move |it| (board, it, reins_rules::status(&board.facts, it))));
    let mut listed: Vec<Listed> = all.collect();
    listed.sort_by_key(|(_, session, status)| (status.group(), Reverse(session.turned_at)));
    listed
}

/// The person's posts whose runs have gone quiet for long, or offline.
pub fn stalled_posts(world: &World, clock: &Clock) -> Vec<Row> {
    let row = |board: &Known, session: &Session| {
        let (post, run) = (session.run.as_ref()?.post.as_ref()?, run_row(board, session, clock)?);
        let row = Row::new(RowKind::Item, format!("stalled-{}", session.id), format!("Your post: {post}"));
        let row = row.icon(Icon::NeedsYou).detail(format!("{}\n{}", run.plain(), run.detail));
        let (reference, route) = (session.thread.to_string(), Route::Thread(board.id, session.thread));
        Some(Row { attention: true, dimmed: !board.is_live(), actions: run.actions, reference, ..row.opens(route) })
    };
    world.boards.iter().flat_map(|board| board.stalled(clock).filter_map(|session| row(board, session))).collect()
}

pub(crate) fn needs_you(world: &World, clock: &Clock) -> Page {
    let mut rows = shelf(world, None, Shelf::NeedsYou(None), Route::NeedsYou, clock);
    rows.extend(stalled_posts(world, clock));
    if rows.is_empty() {
        rows = home::first_steps(world);
    }
    if rows.is_empty() {
        let working = count(world, None, Shelf::Group(None, Group::Working)).sessions;
        let detail = if working > 0 { format!("{} at work.", words::count(working, "agent")) } else { String::new() };
        let text = if world.boards.iter().all(|it| it.is_live()) {
            "Nothing needs you"
        } else {
            "Nothing needed you when last heard"
        };
        rows.push(Row::new(RowKind::Empty, "none", text).icon(Icon::Done).detail(detail).action(forms::compose(None)));
    }
    (Head::titled("Needs You"), rows)
}

pub(crate) fn all(world: &World, clock: &Clock) -> Page {
    let mut rows = groups(world, None, &GROUPS, Route::Sessions, clock);
    rows.extend(world.boards.iter().flat_map(|board| unstarted(board, None)));
    if rows.is_empty() {
        rows = home::first_steps(world);
    }
    rows.extend(rows.is_empty().then(|| no_sessions(None)));
    rows.extend(archived_row(world, None));
    (Head { actions: vec![forms::compose(None)], ..Head::titled("All Sessions") }, rows)
}

pub(crate) fn archived(world: &World, scope: Scope, clock: &Clock) -> Page {
    let on = Shelf::Group(scope.map(|(_, project)| project), Group::Archived);
    let mut rows = shelf(world, scope, on, Route::Archived(scope), clock);
    rows.extend(rows.is_empty().then(|| Row::new(RowKind::Empty, "none", "Nothing is archived").icon(Icon::Archive)));
    let project = scope.and_then(|(board, project)| world.board(board)?.facts.get::<Project>(project));
    (Head { subtitle: project.map_or("", Project::name).to_owned(), ..Head::titled("Archived sessions") }, rows)
}

pub(crate) fn project(world: &World, board: &Known, id: ProjectId, clock: &Clock) -> Option<Page> {
    let (project, scope) = (board.facts.get::<Project>(id)?, Some((board.id, id)));
    let mut rows = groups(world, scope, &GROUPS, Route::Project(board.id, id), clock);
    let mut idle: Vec<&Thread> = board.roster().empty_threads(id).filter_map(|id| board.facts.get(id)).collect();
    idle.sort_by_key(|thread| Reverse(thread.posted_at));
    rows.extend((!idle.is_empty()).then(|| Row::new(RowKind::Heading, "idle", "No agent yet")));
    rows.extend(idle.into_iter().map(|thread| {
        let row = Row::new(RowKind::Item, format!("thread-{}", thread.id), &thread.title).icon(Icon::Thread);
        Row { aside: clock.at(thread.posted_at + -board.skew), ..row.opens(Route::Thread(board.id, thread.id)) }
    }));
    rows.extend(unstarted(board, Some(id)));
    rows.extend(rows.is_empty().then(|| no_sessions(scope)));
    rows.extend(archived_row(world, scope));
    rows.extend(workflows::rows(board, id, clock));
    let head = Head {
        subtitle: settings::whereabouts(world, board, project),
        actions: reveal(world, board, project.machine, &project.info.path)
            .into_iter()
            .chain([
                Action::opens("Adopt a Session…", Route::Adopt(board.id, id)).icon(Icon::Run),
                forms::compose(scope),
            ])
            .collect(),
        ..Head::titled(project.name())
    };
    Some((head, rows))
}

/// Sessions under their groups' headings.
pub(crate) fn groups(world: &World, scope: Scope, groups: &[Group], route: Route, clock: &Clock) -> Vec<Row> {
    let mut rows = Vec::new();
    for &group in groups {
        let (name, on) = (words::group(group), Shelf::Group(scope.map(|(_, project)| project), group));
        let Count { sessions: sessions @ 1.., unread } = count(world, scope, on) else { continue };
        let unread = if unread > 0 { format!("{unread} unread") } else { String::new() };
        let heading = Row::new(RowKind::Heading, name, words::dotted([format!("{name} {sessions}").as_str(), &unread]));
        rows.push(Row { attention: group == Group::NeedsYou, ..heading });
        rows.extend(shelf(world, scope, on, route.clone(), clock));
    }
    rows
}

pub(crate) fn count(world: &World, scope: Scope, shelf: Shelf) -> Count {
    boards(world, scope).map(|board| board.count(shelf)).fold(Count::default(), |sum, count| Count {
        sessions: sum.sessions + count.sessions,
        unread: sum.unread + count.unread,
    })
}

pub(crate) fn unread(world: &World, scope: Scope) -> usize {
    GROUPS.iter().map(|group| count(world, scope, Shelf::Group(scope.map(|(_, project)| project), *group)).unread).sum()
}

pub(crate) fn reveal(world: &World, board: &Known, machine: MachineId, path: &str) -> Option<Action> {
    let here = world.finder && board.local && board.facts.get::<Machine>(machine)?.local;
    here.then(|| Action::new("Show in Finder", &Act::Reveal { path: path.to_owned() }).icon(Icon::Folder))
}

fn boards<'a>(world: &World<'a>, scope: Scope) -> impl Iterator<Item = &'a Known> {
    world.boards.iter().copied().filter(move |board| scope.is_none_or(|(only, _)| only == board.id))
}

fn shelf(world: &World, scope: Scope, shelf: Shelf, route: Route, clock: &Clock) -> Vec<Row> {
    let latest = boards(world, scope)
        .flat_map(|board| board.on(shelf).take(world.window.saturating_add(1)).map(move |it| (board, it)));
    let mut listed: Vec<(&Known, &Session)> = latest.collect();
    listed.sort_by_key(|(_, session)| Reverse(session.turned_at));
    let mut rows = Vec::new();
    for &(board, session) in listed.iter().take(world.window) {
        rows.push(session_row(world, board, session, &route, clock));
        // The row has the mark in its place.
        let mark = reins_rules::archive_card(&board.facts, session).map(|card| cards::key(card.id));
        rows.extend(cards::in_list(board, session).into_iter().filter(|row| Some(&row.key) != mark.as_ref()));
    }
    if listed.len() > world.window {
        let key = format!("more-{shelf:?}");
        rows.push(Row::new(RowKind::Empty, key, "").action(Action::new("Show More", &Act::More { route })));
    }
    rows
}

fn archived_row(world: &World, scope: Scope) -> Option<Row> {
    let archived = count(world, scope, Shelf::Group(scope.map(|(_, project)| project), Group::Archived)).sessions;
    let row =
        Row::new(RowKind::Item, "archived", "Archived sessions").icon(Icon::Archive).opens(Route::Archived(scope));
    (archived > 0).then(|| Row { aside: archived.to_string(), ..row })
}

/// Threads that are still in the outbox.
fn unstarted(board: &Known, only: Option<ProjectId>) -> Vec<Row> {
    let rows = board.outbox.iter().filter(|saved| saved.refusal.is_none()).filter_map(|saved| {
        let thread = saved.intent.thread().filter(|_| saved.intent.command.starts_thread())?;
        let project = match &saved.intent.command {
            Command::NewThread { project, .. } => project,
            _ => &None,
        };
        let row = Row::new(RowKind::Item, format!("thread-{thread}"), thread::unsent_title(&saved.intent.command))
            .icon(Icon::Thread);
        let row =
            Row { reference: thread.to_string(), ..row.detail(board.saved()).opens(Route::Thread(board.id, thread)) };
        (board.facts.get::<Thread>(thread).is_none() && (only.is_none() || only == *project)).then_some(row)
    });
    let mut rows: Vec<Row> = rows.collect();
    if !rows.is_empty() {
        rows.insert(0, Row::new(RowKind::Heading, format!("outbox-{}", board.id), "Not started yet"));
    }
    rows
}

fn no_sessions(project: Option<(BoardId, ProjectId)>) -> Row {
    Row::new(RowKind::Empty, "none", "No sessions yet").icon(Icon::Thread).action(forms::compose(project).primary())
}
