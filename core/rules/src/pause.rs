//! A run's clocks stand still while it waits for the person, or for its turn.

use reins_model::*;

use crate::cards;
use crate::draft::Draft;

/// Call it after a card opens or closes, or a run joins or leaves the line.
pub(crate) fn update(draft: &mut Draft, session: &mut Session) {
    let Some(run) = &mut session.run else { return };
    let waits = run.stage == Stage::InLine || !draft.under::<Card>(session.id).iter().all(cards::asks_archive);
    if waits {
        run.paused_at.get_or_insert(draft.now);
    } else {
        end(draft, session.id, run);
    }
}

pub(crate) fn end(draft: &mut Draft, session: SessionId, run: &mut Run) {
    let Some(since) = run.paused_at.take() else { return };
    let (now, paused) = (draft.now, (draft.now - since).max(0));
    (run.paused_ms, run.moved_at) = (run.paused_ms + paused, now);
    run.estimate.iter_mut().for_each(|estimate| estimate.from = now.min(estimate.from + paused));
    run.open_steps.iter_mut().for_each(|step| step.at = now.min(step.at + paused));
    draft.update::<Promise>(session, |promise| {
        promise.due = promise.due.map(|due| due + (now - since.max(promise.at)).max(0))
    });
}
