//! An agent's screen: the posts that wait for it, and a way to write to it.

use reins_model::*;

use crate::screen::Page;
use crate::*;

/// The posts that have yet to go to the sessions that `whose` picks, newest first.
pub fn inbox(board: &Known, whose: impl Fn(&Session) -> bool) -> Vec<(&Session, &Delivery)> {
    let unread = board.facts.all::<Delivery>().filter(|delivery| delivery.state != Progress::Sent);
    let mut unread: Vec<_> =
        unread.filter_map(|it| Some((board.facts.get::<Session>(it.session).filter(|it| whose(it))?, it))).collect();
    unread.sort_by_key(|(_, delivery)| std::cmp::Reverse((delivery.stamp.received, delivery.position)));
    unread
}

pub fn inbox_row(board: &Known, session: &Session, delivery: &Delivery) -> Row {
    let title = board.facts.get::<Thread>(session.thread).map_or("", |thread| &thread.title);
    let row = Row::new(RowKind::Item, format!("post-{}", delivery.id), &delivery.excerpt).icon(Icon::Inbox);
    let row = row.detail(words::dotted([title, words::progress(delivery.state)]));
    Row {
        reference: session.thread.to_string(),
        dimmed: !board.is_live(),
        ..row.opens(Route::Thread(board.id, session.thread))
    }
}

/// The sidebar's agents.
pub(crate) fn agent_rows(world: &World) -> Vec<Row> {
    let mut rows = Vec::new();
    for &board in &world.boards {
        let unread = inbox(board, |session| session.base.is_none());
        let mut agents: Vec<&Agent> = board.facts.all().collect();
        agents.sort_by_key(|agent| &agent.info.handle);
        rows.extend(agents.into_iter().map(|agent| {
            let waiting = unread.iter().filter(|(session, _)| session.agent() == agent.id).count();
            let waiting = if waiting > 0 { format!("{waiting} in its inbox") } else { String::new() };
            let row =
                Row::new(RowKind::Item, format!("agent-{}-{}", board.id, agent.id), format!("@{}", agent.info.handle));
            let row = row.icon(Icon::Agent).opens(Route::Agent(board.id, agent.id));
            let machine = world.machine_name(board, agent.machine).unwrap_or_default();
            Row { dimmed: !board.is_live(), ..row.detail(words::dotted([machine, &waiting])) }
        }));
    }
    rows.first().map(|_| Row::new(RowKind::Heading, "agents", "Agents")).into_iter().chain(rows).collect()
}

pub(crate) fn agent(world: &World, board: &Known, id: AgentId) -> Option<Page> {
    let agent = board.facts.get::<Agent>(id)?;
    let unread = inbox(board, |session| session.base.is_none() && session.agent() == id);
    let mut rows = vec![Row::new(RowKind::Heading, "inbox", "Inbox")];
    rows.extend(unread.iter().take(world.window).map(|(session, delivery)| inbox_row(board, session, delivery)));
    rows.extend(
        unread.is_empty().then(|| Row::new(RowKind::Notice, "empty", "It has had every post that was meant for it.")),
    );
    rows.push(Row::new(RowKind::Heading, "message", "Direct message"));
    let mut projects = world.projects();
    projects.retain(|(of, project)| {
        (of.id, project.machine) == (board.id, agent.machine) && agent.project().is_none_or(|own| own == project.id)
    });
    let form = forms::chat(world, &projects, Some(agent));
    Some((
        Head {
            subtitle: words::agent(&agent.info),
            form: Some(form),
            ..Head::titled(format!("@{}", agent.info.handle))
        },
        rows,
    ))
}
