//! A helper once it is spawned: its report to its parent, and its end.

use reins_model::*;

use crate::audience::plain_handle;
use crate::draft::Draft;
use crate::posts::NO_SESSION;
use crate::stop::{self, Stopper};
use crate::{delivery, family, waits};

/// Whether a session will end a turn with nobody doing anything more than answer its cards.
pub(crate) fn is_at_work(draft: &Draft, session: &Session) -> bool {
    // A helper that waits on its parent has ended, as far as the parent is concerned.
    let parent = family::parent(draft.facts, session.id).and_then(|parent| draft.facts.get::<Session>(parent));
    let is_other = |handle: &String| parent.is_none_or(|parent| parent.handle != *handle);
    session.run.is_some()
        || draft.get::<Wait>(session.id).is_some()
        || draft.get::<Promise>(session.id).is_some_and(|promise| promise.waiting_on.iter().any(is_other))
        || draft.under::<Delivery>(session.id).iter().any(|delivery| delivery.state != Progress::Held)
}

/// Tells a helper's parent that it has ended, if it has, and if the parent asked it something or waits for it.
pub(crate) fn settle(draft: &mut Draft, id: SessionId) {
    let Some((helper, session)) = draft.get::<Helper>(id).zip(draft.get::<Session>(id)) else { return };
    let Some(parent) = helper.parent.and_then(|parent| draft.get::<Session>(parent)) else { return };
    if is_at_work(draft, &session) {
        return;
    }
    let others = waits::helper_ended(draft, parent.id, id);
    let stopped = matches!(session.ending, None | Some(Ending::Stopped | Ending::StoppedByAgent));
    let owed = helper.owes_report && !stopped;
    draft.put(Helper { owes_report: false, ..helper });
    let state = match others {
        // It goes with the last of them, so that the parent is woken once.
        Some(1..) => Progress::Held,
        Some(0) => Progress::AfterTurn,
        None if owed => Progress::Queued,
        None => return,
    };
    let (text, stamp) = (report(&session, &parent), delivery::cause(&parent));
    delivery::tell(draft, parent, &text, state, stamp);
}

/// One of `lead`'s helpers, or of theirs.
pub(crate) fn named<'a>(facts: &'a Facts, lead: SessionId, handle: &str) -> Result<&'a Session, Refusal> {
    let (handle, mut own) = (plain_handle(handle), family::descendants(facts, lead));
    own.iter().copied().find(|helper| helper.handle == handle).ok_or_else(|| {
        own.retain(|helper| !family::is_despawned(facts, helper.id));
        let own = own.iter().map(|helper| format!("@{}", helper.handle)).collect::<Vec<_>>().join(", ");
        let own = if own.is_empty() { "You have none".to_owned() } else { format!("Yours are {own}") };
        Refusal(format!("@{} is not a helper of yours. {own}.", limits::clip(&handle, limits::LINE_BYTES)))
    })
}

/// Stops a helper and its own for good. Their sessions stay, to be read.
pub(crate) fn despawn(draft: &mut Draft, id: SessionId, by: Stopper) -> Result<(), Refusal> {
    let session = draft.get::<Session>(id).ok_or(NO_SESSION)?;
    let helper = draft.get::<Helper>(id);
    if helper
        .ok_or_else(|| Refusal(format!("@{} was not spawned, so it cannot be despawned.", session.handle)))?
        .despawned
    {
        return Ok(());
    }
    stop::halt(draft, &[id], &by);
    for id in family::descendants(draft.facts, id).iter().map(|it| it.id).chain([id]) {
        draft.update::<Helper>(id, |helper| helper.despawned = true);
    }
    draft.note(session.thread, None, Note::Despawned { helper: session.handle });
    Ok(())
}

/// What a helper is told with each wake.
pub(crate) fn briefing(draft: &Draft, session: &Session) -> Option<String> {
    let parent = draft.get::<Session>(draft.get::<Helper>(session.id)?.parent?)?;
    Some(format!(
        "You are a helper of @{}'s. It is sent your summary and your reply when your turn ends, so you need not mention it.",
        parent.handle
    ))
}

fn report(helper: &Session, parent: &Session) -> String {
    let how = match &helper.ending {
        Some(Ending::Reported { outcome, summary }) => {
            let outcome = match outcome {
                Outcome::Complete => "is done",
                Outcome::NothingToDo => "found nothing to do",
                Outcome::NeedsAnswer => "needs an answer",
                Outcome::PartlyDone => "is partly done",
                Outcome::Stuck => "is stuck",
                Outcome::Blocked => "is blocked",
                Outcome::Unknown => "has ended",
            };
            format!("{outcome}: {summary}")
        }
        Some(Ending::Failed { reason }) => format!("stopped unexpectedly: {reason}"),
        Some(Ending::AllowanceSpent { reason, .. }) => format!("ran out of its allowance: {reason}"),
        Some(Ending::InTerminal) => "is held by a terminal.".to_owned(),
        Some(Ending::Unreported | Ending::Adopted) => "has ended, and did not say how it went.".to_owned(),
        Some(Ending::StoppedByAgent) => "was stopped.".to_owned(),
        Some(Ending::Stopped | Ending::Interrupted) | None => "was stopped by the person.".to_owned(),
    };
    let failing = helper.proven.as_ref().and_then(|proven| proven.proof.failing_test.as_ref());
    let failing = failing.map(|command| format!("\n\nIts last test run failed: {command}")).unwrap_or_default();
    let elsewhere = (helper.thread != parent.thread).then(|| format!("\n\nIts reply is in thread {}.", helper.thread));
    format!("@{}, your helper `@{}` {how}{failing}{}", parent.handle, helper.handle, elsewhere.unwrap_or_default())
}
