//! Trees of helpers: who spawned whom.

use reins_model::*;

pub fn parent(facts: &Facts, session: SessionId) -> Option<SessionId> {
    facts.get::<Helper>(session)?.parent
}

/// Its parent, then that one's, and so on.
pub(crate) fn ancestors(facts: &Facts, session: SessionId) -> impl Iterator<Item = SessionId> {
    std::iter::successors(parent(facts, session), |id| parent(facts, *id)).take(limits::HELPER_DEPTH)
}

/// The session at the top of its tree, which may be itself.
pub(crate) fn lead(facts: &Facts, session: SessionId) -> SessionId {
    ancestors(facts, session).last().unwrap_or(session)
}

/// The helpers that it spawned itself.
pub fn children(facts: &Facts, session: SessionId) -> impl Iterator<Item = &Session> {
    facts.under::<Helper>(session).filter_map(|helper| facts.get::<Session>(helper.id))
}

/// Its helpers and theirs, each after its parent.
pub fn descendants(facts: &Facts, session: SessionId) -> Vec<&Session> {
    let mut found: Vec<&Session> = children(facts, session).collect();
    let mut next = 0;
    while let Some(session) = found.get(next) {
        found.extend(children(facts, session.id));
        next += 1;
    }
    found
}

pub fn is_despawned(facts: &Facts, session: SessionId) -> bool {
    facts.get::<Helper>(session).is_some_and(|helper| helper.despawned)
}
