//! What an agent's last post promised or waits on: when that is over, and the one nudge when its time has passed.

use reins_model::*;

use crate::delivery::{self, Voice};
use crate::draft::Draft;
use crate::{family, helpers};

/// A promise that is older than this is forgotten.
pub(crate) const STALE_MS: i64 = 48 * 3_600_000;

/// When [`end_due`] has something to do for a promise.
pub(crate) fn next_tick(facts: &Facts, promise: &Promise) -> Time {
    let paused = || facts.get::<Session>(promise.id).and_then(|session| session.run.as_ref()?.paused_at).is_some();
    let stale = promise.at + STALE_MS + 1;
    promise.due.filter(|_| !promise.nudged && !paused()).map_or(stale, |due| due.min(stale))
}

pub(crate) fn end_due(draft: &mut Draft) {
    let (facts, now) = (draft.facts, draft.now);
    for id in facts.all::<Promise>().filter(|promise| next_tick(facts, promise) <= now).map(|promise| promise.id) {
        let Some((promise, session)) = draft.get::<Promise>(id).zip(draft.get::<Session>(id)) else { continue };
        if now - promise.at > STALE_MS {
            change(draft, id, |promise| *promise = Promise::default());
        } else if promise.due.is_some() {
            draft.put(Promise { nudged: true, ..promise });
            let text = format!(
                "@{}, the time that you gave for your next report has passed. Where do things stand?",
                session.handle
            );
            let stamp = delivery::cause(&session);
            delivery::tell(draft, session, &text, Progress::Queued, stamp);
        }
    }
}

/// Someone has posted or replied in a thread: nobody there waits on them any longer.
pub(crate) fn heard(draft: &mut Draft, thread: ThreadId, from: Voice) {
    for session in draft.facts.under::<Session>(thread) {
        change(draft, session.id, |promise| match from {
            Voice::Person => promise.on_person = false,
            Voice::Agent(author) => promise.waiting_on.retain(|handle| *handle != author.handle),
            Voice::Reins => {}
        });
    }
    if let Voice::Agent(author) = from {
        family::ancestors(draft.facts, author.id).for_each(|lead| change(draft, lead, |promise| promise.due = None));
    }
}

/// The reply that ends a turn is its report, unless it only signs off a post that promised a later one.
pub(crate) fn turn_ended(draft: &mut Draft, session: &Session, run: &Run, ending: &Ending) {
    let Some(mut promise) = draft.get::<Promise>(session.id) else { return };
    let waits = draft.get::<Wait>(session.id).is_some() || !promise.waiting_on.is_empty();
    match ending {
        Ending::Interrupted => return,
        Ending::Unreported if run.last_text.is_empty() => return,
        Ending::Reported { .. } | Ending::Unreported if promise.run != run.id => promise = Promise::default(),
        Ending::Unreported | Ending::Reported { outcome: Outcome::PartlyDone | Outcome::Blocked, .. } => {}
        Ending::Reported { outcome: Outcome::Complete | Outcome::NothingToDo, .. } if waits => {}
        Ending::Reported { .. } => promise.due = None,
        _ => promise = Promise::default(),
    }
    keep(draft, session.id, promise);
}

/// Stores a promise, or drops one with nothing left in it.
pub(crate) fn keep(draft: &mut Draft, id: SessionId, promise: Promise) {
    if promise.due.is_some() || promise.on_person || !promise.waiting_on.is_empty() {
        draft.put(promise);
    } else {
        draft.remove::<Promise>(id);
    }
}

fn change(draft: &mut Draft, id: SessionId, change: impl FnOnce(&mut Promise)) {
    let Some(mut promise) = draft.get::<Promise>(id) else { return };
    change(&mut promise);
    keep(draft, id, promise);
    helpers::settle(draft, id);
}
