//! Putting a session away: by the person, or at its agent's request, which may need their approval.

use reins_model::*;

use crate::draft::Draft;
use crate::stop::{self, Stopper};
use crate::{cards, family, helpers, workplace};

pub(crate) fn by_person(
    draft: &mut Draft,
    thread: ThreadId,
    only: Option<SessionId>,
    seen: &[RunId],
    stamp: Stamp,
) -> Result<(), Refusal> {
    let stopped = stop::stop(draft, thread, only, seen, stamp)?;
    let mut named = draft.facts.under::<Session>(thread).filter(|it| only.is_none_or(|only| only == it.id)).peekable();
    named.peek().ok_or("No agent is in that thread, so it has no session to archive.")?;
    if named.any(|session| !session.archived && !stopped.contains(&session.id)) {
        return Err("It was not archived, because you have posted to it since.".into());
    }
    put_away(draft, &stopped);
    Ok(())
}

/// Archives a session with its helpers, whatever they are doing.
pub(crate) fn outright(draft: &mut Draft, id: SessionId, by: &Stopper) {
    let stopped = stop::halt(draft, &[id], by);
    put_away(draft, &stopped);
}

/// An agent archives one of its helpers, or asks the person to. Returns whether it is archived.
pub(crate) fn helper(draft: &mut Draft, helper: &Session) -> Result<bool, Refusal> {
    if helpers::is_at_work(draft, helper) {
        return Err(Refusal(format!("@{} is still at work. Wait for it, or stop it first.", helper.handle)));
    }
    let project = workplace(draft.facts, helper).and_then(|project| draft.facts.get::<Project>(project));
    let allowed = helper.archived || project.is_some_and(|project| project.info.archive_helpers);
    if allowed {
        outright(draft, helper.id, &Stopper::Agent)
    } else {
        ask(draft, helper)
    }
    Ok(allowed)
}

pub(crate) fn bring_back(draft: &mut Draft, thread: ThreadId, only: Option<SessionId>) -> Result<(), Refusal> {
    let mut named = draft.under::<Session>(thread);
    named.retain(|session| session.archived && only.is_none_or(|only| only == session.id));
    if named.is_empty() {
        return Err("Nothing there is archived.".into());
    }
    for mut session in named {
        restore(draft, &mut session);
        order_worktree(draft, &session, true);
        draft.put(session);
    }
    Ok(())
}

/// The person has sent a session a prompt, so it is not over.
pub(crate) fn prompted(draft: &mut Draft, session: &mut Session) {
    unmark(draft, session);
    session.when_done = WhenDone::Keep;
    session.run.iter_mut().for_each(|run| run.asks_archive = false);
    if session.archived {
        restore(draft, session);
    }
}

/// `asked` is whether the agent called `archive_session` in the turn.
pub(crate) fn turn_ended(draft: &mut Draft, id: SessionId, ending: &Ending, asked: bool) {
    let Some(session) = draft.get::<Session>(id).filter(|session| !session.archived) else { return };
    let (done, wants_person) = match ending {
        Ending::Reported { outcome: Outcome::Complete | Outcome::NothingToDo, .. } => (true, false),
        Ending::Reported { outcome: Outcome::PartlyDone | Outcome::Unknown, .. } | Ending::Unreported => (false, false),
        Ending::Reported { .. } | Ending::Failed { .. } => (false, true),
        _ => return,
    };
    let at_work = |id: SessionId| draft.get::<Session>(id).is_some_and(|it| helpers::is_at_work(draft, &it));
    let busy = at_work(id) || family::descendants(draft.facts, id).iter().any(|helper| at_work(helper.id));
    let may = session.when_done == WhenDone::Archive || (asked && session.when_done == WhenDone::ArchiveAllowed);
    let prompted = session.run.as_ref().is_some_and(|run| run.post.is_some());
    if wants_person || draft.get::<Promise>(id).is_some_and(|promise| promise.on_person) {
        unmark(draft, &session);
    } else if done && may && !busy && session.shown.is_none() {
        outright(draft, id, &Stopper::Agent);
    } else if asked && !prompted {
        ask(draft, &session);
    }
}

/// Has a session's worktree removed, once all that use it are archived and have stopped.
pub(crate) fn tidy(draft: &mut Draft, id: SessionId) {
    let Some(session) = draft.get::<Session>(id).filter(|it| it.archived && it.worktree.is_some()) else { return };
    let sharing = draft.facts.all::<Session>().filter(|other| other.worktree == session.worktree);
    if sharing.filter_map(|other| draft.get::<Session>(other.id)).all(|other| other.archived && !other.stopping) {
        order_worktree(draft, &session, false);
    }
}

fn put_away(draft: &mut Draft, stopped: &[SessionId]) {
    for mut session in stopped.iter().filter_map(|id| draft.get::<Session>(*id)).collect::<Vec<_>>() {
        if std::mem::replace(&mut session.archived, true) {
            continue;
        }
        unmark(draft, &session);
        draft.note(session.thread, Some(&session.handle), Note::Archived);
        let id = session.id;
        draft.put(Session { unread: false, shown: None, when_done: WhenDone::Keep, ..session });
        tidy(draft, id);
    }
}

pub(crate) fn restore(draft: &mut Draft, session: &mut Session) {
    session.archived = false;
    draft.note(session.thread, Some(&session.handle), Note::BroughtBack);
}

fn order_worktree(draft: &mut Draft, session: &Session, restore: bool) {
    if let Some(worktree) = session.worktree.clone().filter(|_| draft.get::<Machine>(session.machine).is_some()) {
        draft.order(session.machine, Task::Worktree { session: session.id, worktree, restore }, None);
    }
}

fn ask(draft: &mut Draft, session: &Session) {
    unmark(draft, session);
    let said = match &session.ending {
        Some(Ending::Reported { summary, .. }) => summary.clone(),
        _ => String::new(),
    };
    let length = draft.get::<Thread>(session.thread).map_or(0, |thread| thread.length);
    cards::raise(draft, session, CardId(derive_id(session.id.0, &length.to_be_bytes())), Request::Archive { said });
}

fn unmark(draft: &mut Draft, session: &Session) {
    for card in draft.under::<Card>(session.id).into_iter().filter(cards::asks_archive) {
        cards::withdraw(draft, session, card.id);
    }
}
