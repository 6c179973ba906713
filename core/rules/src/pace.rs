//! The hourly limit on an agent's wakes and spawns, which stops agents waking each other for ever.

use reins_model::*;

use crate::draft::Draft;
use crate::posts::wakeable;
use crate::{family, members, runs, stop};

const HOUR_MS: i64 = 3_600_000;

/// Counts a wake, or refuses it and puts `posts` aside. A post that the person has hurried is never refused.
pub(crate) fn allows(draft: &mut Draft, session: &Session, posts: &[Delivery]) -> bool {
    let spares_own = limits(draft, session).spares_own_posts;
    let is_spared = |it: &Delivery| {
        it.state == Progress::Urgent || (spares_own && it.author == Author::Person && it.state != Progress::Held)
    };
    let Err((runs, room_at)) = count(draft, session, posts.iter().any(is_spared)) else { return true };
    posts.iter().for_each(|post| draft.put(Delivery { state: Progress::Limited, ..post.clone() }));
    let own_wake = posts.iter().any(|post| post.author == Author::Reins && post.state != Progress::Held);
    if own_wake && draft.get::<Wait>(session.id).is_none() {
        draft.put(Wait { id: session.id, on: Awaited::Pace, since: draft.now, until: room_at });
    }
    let (now, mut pace) = (draft.now, pace(draft, session));
    if pace.noticed.is_none_or(|noticed| now - noticed >= HOUR_MS) {
        pace.noticed = Some(now);
        draft.put(pace);
        draft.note(session.thread, None, Note::HourlyLimit { handle: session.handle.clone(), runs });
    }
    false
}

/// Counts a helper or a thread that a session starts. A whole tree's are its lead's, so they cannot multiply.
pub(crate) fn count_spawn(draft: &mut Draft, parent: &Session) -> Result<(), Refusal> {
    let parent = draft.facts.get(family::lead(draft.facts, parent.id)).unwrap_or(parent);
    // Each helper has a count of its own, which nothing else would ever clear.
    let now = draft.now;
    let is_old = |pace: &&Pace| pace.wakes.iter().chain(&pace.noticed).all(|at| now - *at >= HOUR_MS);
    draft.facts.all::<Pace>().filter(is_old).for_each(|pace| draft.remove::<Pace>(pace.id));
    count(draft, parent, false).map_err(|(runs, room_at)| {
        let minutes = (room_at - now) / 60_000 + 1;
        Refusal(format!(
            "You have reached your hourly limit, with {runs} wakes and spawns. There is room again in {minutes} min."
        ))
    })
}

pub(crate) fn run_anyway(
    draft: &mut Draft,
    id: SessionId,
    always: Option<IntentId>,
    stamp: Stamp,
) -> Result<(), Refusal> {
    let session = wakeable(draft, id)?;
    if always.is_none() && draft.under::<Delivery>(id).iter().all(|delivery| delivery.state != Progress::Limited) {
        return Err("The hourly limit is holding no post there.".into());
    }
    if let Some(errand) = always {
        let values = SettingValues::from([("limit_own_posts".into(), "false".into())]);
        members::configure(draft, errand, Some(session.machine), &SettingsEdit::Set { agent: None, values })?;
    }
    if !stop::holds(&session, stamp) {
        runs::hurry(draft, id, Some(stamp), |state| state == Progress::Limited);
        runs::advance(draft, id);
    }
    Ok(())
}

/// The error has how many there have been in the last hour, and when there is room for another.
fn count(draft: &mut Draft, session: &Session, spared: bool) -> Result<(), (usize, Time)> {
    let (now, limit) = (draft.now, limits(draft, session).per_hour as usize);
    if limit == 0 {
        return Ok(());
    }
    let mut pace = pace(draft, session);
    pace.wakes.retain(|woken| now - *woken < HOUR_MS);
    let runs = pace.wakes.len();
    if runs >= limit && !spared {
        return Err((runs, pace.wakes[runs - limit] + HOUR_MS));
    }
    // Only the latest matter, and every device holds them.
    pace.wakes.drain(..(runs + 1).saturating_sub(limit));
    pace.wakes.push(now);
    draft.put(pace);
    Ok(())
}

fn pace(draft: &Draft, session: &Session) -> Pace {
    let id = if session.base.is_some() { AgentId(session.id.0) } else { session.agent() };
    draft.get(id).unwrap_or(Pace { id, ..Pace::default() })
}

fn limits(draft: &Draft, session: &Session) -> RunLimits {
    draft.facts.get::<Machine>(session.machine).map(|machine| machine.limits).unwrap_or_default()
}
