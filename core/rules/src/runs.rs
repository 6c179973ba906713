//! A run's life on the board: starting, steering, ending, and coming back after a restart.

use reins_model::*;

use crate::draft::Draft;
use crate::wake::{Carry, next_posts};
use crate::{cards, pace, stop};

const RESUMES: u8 = 2;
/// With this many of the longest entries, a wake still fits a frame.
const MISSED: usize = 4;

/// Sends a session whatever is due to it now: as a new run, into its run, or by ending its run.
pub(crate) fn advance(draft: &mut Draft, id: SessionId) {
    let Some(mut session) = draft.get::<Session>(id).filter(|session| !session.stopping) else { return };
    if draft.get::<Machine>(session.machine).is_none() {
        return;
    }
    let waiting = deliveries(draft, id);
    let Some(run) = &mut session.run else {
        let posts = next_posts(&waiting, |state| !matches!(state, Progress::Sent | Progress::Held | Progress::Limited));
        if !posts.is_empty() && pace::allows(draft, &session, &posts) {
            let wake = wake(draft, &session);
            start(draft, session, Run { started_at: draft.now, ..Run::default() }, wake, posts);
        }
        return;
    };
    let (Stage::Going { steering }, false) = (run.stage, run.interrupting) else { return };
    let urgent = waiting.iter().rposition(|delivery| delivery.state == Progress::Urgent);
    let through = match (steering, urgent) {
        (Steering::Live, _) => waiting.len(),
        (Steering::OnRequest, Some(urgent)) => urgent + 1,
        (Steering::Never, Some(_)) => {
            run.interrupting = true;
            draft.order(session.machine, Task::Interrupt { session: id, run: run.id }, None);
            return draft.put(session);
        }
        (_, None) => return,
    };
    let posts = next_posts(&waiting[..through], |state| matches!(state, Progress::Queued | Progress::Urgent));
    if !posts.is_empty() {
        let task = Task::Steer { session: id, run: run.id, posts: Vec::new() };
        let from = told_up_to(&session, &waiting);
        send(draft, &mut session, task, from, posts);
        draft.put(session);
    }
}

/// Makes urgent the posts whose state `which` picks. With a `stamp`, they count as written then.
pub(crate) fn hurry(draft: &mut Draft, id: SessionId, stamp: Option<Stamp>, which: impl Fn(Progress) -> bool) {
    for delivery in deliveries(draft, id).into_iter().filter(|it| it.state != Progress::Sent && which(it.state)) {
        draft.put(Delivery { state: Progress::Urgent, stamp: stamp.unwrap_or(delivery.stamp), ..delivery });
    }
}

pub(crate) fn carry_on_after_reset(draft: &mut Draft, session: Session) {
    hurry(draft, session.id, None, |_| true);
    let posts = next_posts(&deliveries(draft, session.id), |state| state == Progress::Urgent);
    let wake = Wake { after_reset: true, ..wake(draft, &session) };
    start(draft, session, Run { started_at: draft.now, ..Run::default() }, wake, posts);
}

/// A session's wake, with no posts in it yet.
pub(crate) fn wake(draft: &Draft, session: &Session) -> Wake {
    let thread = draft.get::<Thread>(session.thread);
    let project = thread.as_ref().and_then(|thread| draft.get::<Project>(thread.project));
    let origin = session.origin.clone().filter(|_| session.had == 0);
    Wake {
        handle: session.handle.clone(),
        choices: session.choices.clone(),
        project: project.filter(|project| project.machine == session.machine).map(|project| project.info.path),
        // A conversation that has read nothing may lack what it inherits, so it is made again.
        conversation: session.conversation.clone().filter(|_| origin.is_none()),
        takes_over: session.takes_over,
        inheritance: origin.map(|origin| Inheritance { origin, history: Vec::new(), unread: Vec::new() }),
        ..Wake::default()
    }
}

pub(crate) fn taken(draft: &mut Draft, session: SessionId, id: RunId) {
    draft.update::<Session>(session, |session| {
        if let Some(run) = session.run.as_mut().filter(|run| run.id == id && run.stage == Stage::Ordered) {
            run.stage = Stage::Taken;
        }
    });
}

pub(crate) fn end(draft: &mut Draft, mut session: Session, ending: Ending) {
    let Some(run) = session.run.take() else { return };
    let finished = matches!(ending, Ending::Reported { .. } | Ending::Unreported);
    close(draft, &session, &run, if finished { TextState::Reply } else { TextState::Said });
    for mut other in
        draft.under::<Session>(session.thread).into_iter().filter(|other| finished && other.id != session.id)
    {
        let told = told_up_to(&other, &deliveries(draft, other.id));
        other.missed.extend(run.last_text.iter().filter(|position| **position < told));
        other.missed.drain(..other.missed.len().saturating_sub(MISSED));
        draft.put(other);
    }
    for mut delivery in deliveries(draft, session.id) {
        let sent = delivery.state == Progress::Sent;
        delivery.state = match ending {
            _ if stop::holds(&session, delivery.stamp) => Progress::Held,
            Ending::AllowanceSpent { .. } | Ending::InTerminal => Progress::Held,
            // Sending it again by itself could fail in the same way for ever.
            Ending::Failed { .. } if sent => Progress::Held,
            _ if sent => Progress::Queued,
            _ => delivery.state,
        };
        delivery.perhaps_handled |= sent && !finished && matches!(run.stage, Stage::Going { .. });
        draft.put(delivery);
    }
    draft.record(FinishedRun {
        id: run.id,
        machine: session.machine,
        thread: session.thread,
        handle: session.handle.clone(),
        started_at: run.started_at,
        ended_at: draft.now,
        working_ms: (draft.now - run.started_at).max(0).cast_unsigned(),
        ending: ending.clone(),
        usage: run.usage,
    });
    // With no point, a fork would be of wherever the conversation has got to by then.
    let fork = session
        .conversation
        .clone()
        .zip(run.point)
        .map(|(conversation, point)| Fork { conversation, point: Some(point) });
    draft.append(
        session.thread,
        Some(&session.handle),
        Body::Ending { ending: ending.clone(), usage: run.usage, fork },
    );
    session.unread |= !matches!(ending, Ending::Stopped | Ending::Interrupted);
    (session.ending, session.turned_at) = (Some(ending), draft.now.max(session.turned_at + 1));
    let id = session.id;
    draft.put(session);
    advance(draft, id);
}

/// Makes the board agree with what a node says that it holds.
pub(crate) fn reconcile(draft: &mut Draft, machine: MachineId, held: &[Held]) {
    for unknown in held.iter().filter(|held| draft.facts.get::<Session>(held.session).is_none()).collect::<Vec<_>>() {
        draft.order(machine, Task::Stop { session: unknown.session }, None);
    }
    for session in draft.facts.all::<Session>().filter(|session| session.machine == machine) {
        let holding = held.iter().find(|held| held.session == session.id);
        if session.stopping {
            // The Stop will end the run, but what a restart did to its posts must not be forgotten.
            if holding.is_none() && session.run.as_ref().is_some_and(|run| run.stage != Stage::Ordered) {
                doubt_sent(draft, session.id, Progress::Sent);
            }
            continue;
        }
        let mut session = session.clone();
        if holding.is_none() {
            session.leftovers.clear();
        }
        match (&session.run, holding.and_then(|held| held.run)) {
            (Some(run), held) if run.stage == Stage::Ordered || held == Some(run.id) => draft.put(session),
            (_, Some(id)) => {
                if let Some(old) = session.run.take() {
                    close(draft, &session, &old, TextState::Said);
                }
                let stage = Stage::Going { steering: Steering::Never };
                session.run = Some(Run { id, started_at: draft.now, stage, moved: true, ..Run::default() });
                draft.put(session);
            }
            (Some(run), None) if run.stage == Stage::InLine && run.restarts == 0 => line_up_again(draft, session),
            (Some(_), None) => resume(draft, session),
            (None, None) => draft.put(session),
        }
    }
}

/// A run that was only waiting for room lost nothing. The node may have let it in at the last moment, though.
fn line_up_again(draft: &mut Draft, mut session: Session) {
    let Some(Run { started_at, woken_by, .. }) = session.run.take() else { return };
    doubt_sent(draft, session.id, Progress::Urgent);
    let posts = next_posts(&deliveries(draft, session.id), |state| state == Progress::Urgent);
    let wake = Wake { after_reset: posts.is_empty(), ..wake(draft, &session) };
    start(draft, session, Run { started_at, woken_by, ..Run::default() }, wake, posts);
}

fn resume(draft: &mut Draft, mut session: Session) {
    let Some(old) = session.run.take_if(|run| run.restarts < RESUMES) else {
        let reason = "Restarts cut this run off three times, so it was not resumed again.".to_owned();
        doubt_sent(draft, session.id, Progress::Sent);
        return end(draft, session, Ending::Failed { reason });
    };
    close(draft, &session, &old, TextState::Said);
    draft.append(session.thread, Some(&session.handle), Body::Note { note: Note::Restarted });
    doubt_sent(draft, session.id, Progress::Urgent);
    let posts = next_posts(&deliveries(draft, session.id), |state| state == Progress::Urgent);
    draft.wake(session.id, old.id.0);
    let Run { started_at, woken_by, restarts, steps, .. } = old;
    let wake = Wake { after_restart: true, ..wake(draft, &session) };
    start(draft, session, Run { started_at, woken_by, restarts: restarts + 1, steps, ..Run::default() }, wake, posts);
}

/// Marks the posts that a node died holding, and puts them in `state`.
fn doubt_sent(draft: &mut Draft, session: SessionId, state: Progress) {
    for delivery in deliveries(draft, session).into_iter().filter(|delivery| delivery.state == Progress::Sent) {
        draft.put(Delivery { state, perhaps_handled: true, ..delivery });
    }
}

fn start(draft: &mut Draft, mut session: Session, mut run: Run, wake: Wake, posts: Vec<Delivery>) {
    draft.remove::<Wait>(session.id);
    session.takes_over = false;
    session.turned_at = draft.now.max(session.turned_at + 1);
    run.id = RunId(derive_id(session.id.0, &session.turned_at.0.to_be_bytes()));
    run.woken_by = run.woken_by.or(posts.last().map(|delivery| delivery.stamp));
    let task = Task::Start { session: session.id, run: run.id, wake };
    let from = session.had;
    send(draft, &mut session, task, from, posts);
    session.run = Some(run);
    draft.put(session);
}

/// How far into its thread a session has read, or has been sent.
fn told_up_to(session: &Session, deliveries: &[Delivery]) -> Position {
    let sent = deliveries.iter().filter(|delivery| delivery.state == Progress::Sent);
    sent.map(|delivery| delivery.position + 1).fold(session.had, Position::max)
}

fn send(draft: &mut Draft, session: &mut Session, task: Task, from: Position, posts: Vec<Delivery>) {
    for delivery in &posts {
        draft.put(Delivery { state: Progress::Sent, ..delivery.clone() });
    }
    draft.order(session.machine, task, Some(Carry::new(session, from, posts)));
    session.missed.clear();
}

/// Leaves nothing of `run` open in the transcript.
fn close(draft: &mut Draft, session: &Session, run: &Run, last_text: TextState) {
    for &position in &run.last_text {
        draft.amend(session.thread, position, Amendment::EndText(last_text));
    }
    for &(_, position) in &run.open_steps {
        draft.amend(session.thread, position, Amendment::EndStep { state: StepState::CutOff, output: String::new() });
    }
    cards::withdraw_all(draft, session);
}

fn deliveries(draft: &Draft, session: SessionId) -> Vec<Delivery> {
    let mut deliveries = draft.under::<Delivery>(session);
    deliveries.sort_by_key(|delivery| delivery.position);
    deliveries
}
