//! Cards: raised by a runtime, and closed by the first answer or by the end of the run.

use reins_model::*;

use crate::draft::Draft;
use crate::stop::Stopper;
use crate::{archive, pause};

/// Whether it is the mark *Archiving needs approval*, which holds no turn up.
pub fn asks_archive(card: &Card) -> bool {
    matches!(card.request, Request::Archive { .. })
}

pub(crate) fn raise(draft: &mut Draft, session: &Session, id: CardId, mut request: Request) {
    let body = Body::Card { id, request: request.clone(), verdict: None };
    let position = draft.append(session.thread, Some(&session.handle), body);
    let mut abridged = false;
    if let Request::Permission { detail: text, .. } | Request::Question { text, .. } | Request::Archive { said: text } =
        &mut request
    {
        abridged = text.len() > limits::CARD_PREVIEW_BYTES;
        *text = limits::clip(text, limits::CARD_PREVIEW_BYTES);
    }
    draft.put(Card { id, session: session.id, position, request, abridged });
}

pub(crate) fn answer(draft: &mut Draft, id: CardId, answer: &Answer, stamp: Stamp) -> Result<(), Refusal> {
    const CLOSED: &str = "That card has already been answered or withdrawn.";
    let card = draft.get::<Card>(id).ok_or(CLOSED)?;
    let mut session = draft.get::<Session>(card.session).ok_or(CLOSED)?;
    match (&card.request, answer) {
        (Request::Permission { always: None, .. }, Answer::Always) => {
            return Err("That request can only be allowed once.".into());
        }
        (Request::Question { .. }, Answer::Allow | Answer::Always) => {
            return Err("That card is a question: answer it in words.".into());
        }
        (Request::Archive { .. }, Answer::Always | Answer::Text { .. }) => {
            return Err("That card asks to archive a session: allow it or deny it.".into());
        }
        (_, Answer::Unknown) => return Err("The host is too old for that answer. Update Reins there.".into()),
        _ => {}
    }
    let device = draft.get::<Device>(stamp.device).map(|device| device.name).unwrap_or_default();
    close(draft, &session, &card, Verdict::Answered { answer: answer.clone(), device });
    if asks_archive(&card) {
        if *answer == Answer::Allow {
            archive::outright(draft, session.id, &Stopper::Outright { stamp });
        }
        return Ok(());
    }
    draft.order(session.machine, Task::Answer { session: session.id, card: id, answer: answer.clone() }, None);
    if let (Request::Permission { activity, .. }, Answer::Deny | Answer::Text { .. }) = (&card.request, answer) {
        let open = session.run.iter_mut().flat_map(|run| &mut run.open_steps);
        open.for_each(|step| step.denied |= step.activity == *activity);
    }
    pause::update(draft, &mut session);
    draft.put(session);
    Ok(())
}

pub(crate) fn withdraw(draft: &mut Draft, session: &Session, id: CardId) {
    if let Some(card) = draft.get::<Card>(id).filter(|card| card.session == session.id) {
        close(draft, session, &card, Verdict::Withdrawn);
    }
}

/// Withdraws those of its run.
pub(crate) fn withdraw_all(draft: &mut Draft, session: &Session) {
    for card in draft.under::<Card>(session.id).into_iter().filter(|card| !asks_archive(card)) {
        close(draft, session, &card, Verdict::Withdrawn);
    }
}

fn close(draft: &mut Draft, session: &Session, card: &Card, verdict: Verdict) {
    draft.amend(session.thread, card.position, Amendment::Close(verdict));
    draft.remove::<Card>(card.id);
}
