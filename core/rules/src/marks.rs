//! What is put on a session or a post without waking anyone: unread, done, labels, reactions, and an item's people.

use reins_model::*;

use crate::audience::{Audience, plain_handle};
use crate::draft::Draft;
use crate::posts::{NO_SESSION, NO_THREAD};
use crate::{Status, runs, status};

const EMOJI_BYTES: usize = 32;
const DOERS: usize = 32;

pub(crate) fn read(draft: &mut Draft, thread: ThreadId, seen: Time) {
    for mut session in draft.under::<Session>(thread) {
        session.shown.take_if(|shown| shown.at <= seen);
        session.unread &= session.turned_at > seen || session.shown.is_some();
        draft.put(session);
    }
}

pub(crate) fn unread(draft: &mut Draft, id: SessionId) -> Result<(), Refusal> {
    let session = draft.get::<Session>(id).ok_or(NO_SESSION)?;
    if session.run.is_some() || session.archived {
        return Err("Only a session whose turn has ended, and that is not archived, can be marked as unread.".into());
    }
    draft.put(Session { unread: true, ..session });
    Ok(())
}

pub(crate) fn done(draft: &mut Draft, id: SessionId, seen: Time) -> Result<(), Refusal> {
    let mut session = draft.get::<Session>(id).ok_or(NO_SESSION)?;
    if status(draft.facts, &session) != Status::OutcomeUnknown {
        return Err("Only a session whose outcome is unknown can be marked as done.".into());
    }
    if session.turned_at > seen {
        return Err("It was not marked as done, because it has had another turn since.".into());
    }
    let summary = "Marked as done by you.".to_owned();
    runs::conclude(draft, &mut session, Ending::Reported { outcome: Outcome::Complete, summary });
    draft.put(Session { unread: false, shown: None, ..session });
    Ok(())
}

/// The person may take off any label. One that they add is theirs, even if the agent had it.
pub(crate) fn label(draft: &mut Draft, id: SessionId, add: &[String], remove: &[String]) -> Result<(), Refusal> {
    let (mut session, add) = (draft.get::<Session>(id).ok_or(NO_SESSION)?, labels(add, false)?);
    session.labels.retain(|old| !remove.iter().chain(add.iter().map(|new| &new.text)).any(|it| same(it, &old.text)));
    session.labels.extend(add);
    keep_labels(draft, session)
}

/// Replaces the agent's own labels, and leaves the person's.
pub(crate) fn agents_labels(draft: &mut Draft, mut session: Session, texts: &[String]) -> Result<(), Refusal> {
    let mut new = labels(texts, true)?;
    session.labels.retain(|label| !label.by_agent);
    new.retain(|new| !session.labels.iter().any(|own| same(&own.text, &new.text)));
    session.labels.extend(new);
    keep_labels(draft, session)
}

pub(crate) fn react(
    draft: &mut Draft,
    thread: ThreadId,
    position: Position,
    reaction: Reaction,
    on: bool,
) -> Result<(), Refusal> {
    let emoji = reaction.emoji.trim().to_owned();
    let is_plain =
        |c: char| c.is_alphabetic() || c.is_whitespace() || c.is_control() || ('\u{202a}'..'\u{202f}').contains(&c);
    if emoji.is_ascii() || emoji.len() > EMOJI_BYTES || emoji.contains(is_plain) {
        return Err("A reaction is one emoji, such as 👍.".into());
    }
    if position >= draft.get::<Thread>(thread).ok_or(NO_THREAD)?.length {
        return Err("The thread has no such post.".into());
    }
    draft.amend(thread, position, Amendment::React { reaction: Reaction { emoji, ..reaction }, on });
    Ok(())
}

pub(crate) fn item(draft: &mut Draft, id: ThreadId, owner: Option<&str>, doers: &[String]) -> Result<(), Refusal> {
    let thread = draft.get::<Thread>(id).ok_or(NO_THREAD)?;
    if doers.len() > DOERS {
        return Err(Refusal(format!("An item has at most {DOERS} doers.")));
    }
    let member = |typed: &str| {
        let handle = plain_handle(typed);
        let Audience { sessions, barred, .. } = Audience::named(draft, &thread, [handle.clone()].into_iter());
        match (sessions.first(), barred.first()) {
            (Some(session), _) => Ok(Member { agent: AgentId::of(session.machine, &handle), handle }),
            (_, Some((_, why))) => Err(Refusal(crate::obstacle(&handle, why))),
            _ => Err(Refusal(format!("No agent here is called @{}.", limits::clip(&handle, limits::LINE_BYTES)))),
        }
    };
    let mut item = Item { owner: owner.map(member).transpose()?, doers: Vec::new() };
    for doer in doers {
        item.doers.extend(Some(member(doer)?).filter(|doer| !item.doers.contains(doer)));
    }
    draft.put(Thread { item: Some(item).filter(|item| *item != Item::default()), ..thread });
    Ok(())
}

fn labels(texts: &[String], by_agent: bool) -> Result<Vec<Label>, Refusal> {
    let mut labels: Vec<Label> = Vec::new();
    // One more than fits is enough to be refused.
    for text in texts.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).take(limits::LABELS + 1)
    {
        if text.is_empty()
            || text.chars().count() > limits::LABEL_CHARS
            || text.contains(|c: char| c == ',' || c.is_control())
        {
            return Err(Refusal(format!("A label is 1 to {} characters, with no comma.", limits::LABEL_CHARS)));
        }
        labels.extend((!labels.iter().any(|old| same(&old.text, &text))).then_some(Label { text, by_agent }));
    }
    Ok(labels)
}

fn keep_labels(draft: &mut Draft, mut session: Session) -> Result<(), Refusal> {
    if session.labels.len() > limits::LABELS {
        return Err(Refusal(format!("A session has at most {} labels.", limits::LABELS)));
    }
    session.labels.sort_by_key(|label| label.by_agent);
    draft.put(session);
    Ok(())
}

fn same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}
