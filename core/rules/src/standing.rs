//! Where an agent stands in its thread at some instant, and the next instant at which that could change.

use reins_model::*;

use crate::promises::STALE_MS;
use crate::{Group, family, status};

const MINUTE_MS: i64 = 60_000;
pub const QUIET_MS: i64 = 15 * MINUTE_MS;
const STALLED_MS: i64 = 30 * MINUTE_MS;
const OFFLINE_MS: i64 = 2 * MINUTE_MS;

#[derive(Debug, Default, PartialEq)]
pub struct Standing {
    /// Since when its run has done nothing, once that is worth saying.
    pub quiet: Option<Time>,
    /// With no run going, whom it waits for, and since when.
    pub waiting: Option<(Vec<Whom>, Time)>,
    /// The time for its report, once that has passed.
    pub late: Option<Time>,
    /// Since when its machine has not been heard from, once that is worth saying.
    pub offline: Option<Time>,
    /// The person's post that woke its run belongs in Needs you.
    pub stalled: bool,
    pub changes_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Whom {
    Agent(String),
    Person,
}

/// `now` is by the board's clock.
pub fn standing(facts: &Facts, session: &Session, now: Time) -> Standing {
    let mut changes_at: Option<Time> = None;
    let mut has_come = |time: Time| {
        changes_at = changes_at.into_iter().chain((now < time).then_some(time)).min();
        now >= time
    };
    let run = session.run.as_ref();
    let away = facts.get::<Machine>(session.machine).and_then(|machine| machine.offline_since);
    let offline = away.filter(|since| has_come(*since + OFFLINE_MS));
    let paused = run.is_some_and(|run| run.paused_at.is_some());
    let moved = run.filter(|_| !paused && !session.stopping).map(|run| run.moved_at.max(run.started_at));
    let quiet = moved.filter(|moved| has_come(*moved + QUIET_MS));
    let is_long = moved.is_some_and(|moved| has_come(moved + STALLED_MS));
    let stalled = run.is_some_and(|run| run.post.is_some()) && (is_long || offline.is_some());

    let mut is_fresh = |since: Time| !has_come(since + STALE_MS + 1);
    let promise = facts.get::<Promise>(session.id).filter(|promise| is_fresh(promise.at));
    let mut awaited: Vec<(Whom, Time)> = Vec::new();
    if let (None, Some(promise)) = (run, promise) {
        let agents = promise.waiting_on.iter().cloned().map(Whom::Agent);
        awaited.extend(agents.chain(promise.on_person.then_some(Whom::Person)).map(|whom| (whom, promise.at)));
    }
    if run.is_none() && !session.archived && is_fresh(session.turned_at) {
        let at_work = |it: &&Session| it.run.is_some() || status(facts, it).group() == Group::Waiting;
        let wait = facts.get::<Wait>(session.id).map(|wait| &wait.on);
        let is_named =
            |helper: &Session| matches!(wait, Some(Awaited::Helpers { sessions }) if sessions.contains(&helper.id));
        let here = family::children(facts, session.id)
            .filter(|it| is_named(it) || (it.thread == session.thread && at_work(it)));
        awaited.extend(here.map(|helper| (Whom::Agent(helper.handle.clone()), session.turned_at)));
    }
    awaited.sort();
    awaited.dedup_by(|a, b| a.0 == b.0);
    let since = awaited.iter().map(|(_, since)| *since).min();
    let waiting = since.map(|since| (awaited.into_iter().map(|(whom, _)| whom).collect(), since));
    let late = promise.and_then(|promise| promise.due).filter(|due| !paused && has_come(*due));
    Standing { quiet, waiting, late, offline, stalled, changes_at }
}

/// The sessions that are at work elsewhere for an item: of those that are `running`, its people's and their helpers'.
pub fn at_work_elsewhere<'a>(
    facts: &'a Facts,
    thread: &Thread,
    running: impl Iterator<Item = &'a Session>,
) -> Vec<&'a Session> {
    let Some(item) = &thread.item else { return Vec::new() };
    let is_member = |id: SessionId| {
        // A helper's handle names it only in its own thread.
        let session = facts.get::<Session>(id).filter(|it| it.base.is_none() || it.thread == thread.id);
        let agent = session.map(|session| AgentId::of(session.machine, &session.handle));
        item.owner.iter().chain(&item.doers).any(|member| Some(member.agent) == agent)
    };
    let serves =
        |it: &&Session| it.thread != thread.id && (is_member(it.id) || family::ancestors(facts, it.id).any(is_member));
    running.filter(serves).collect()
}
