//! What agents are told by the tools that only read: who is at work, a thread, and their inbox.

use reins_model::*;
use reins_store::StoreError;
use reins_view::words;

use crate::ledger::Ledger;

/// What one answer holds, and one post in it.
const ANSWER_BYTES: usize = 48 << 10;
const POST_BYTES: usize = 12 << 10;
const LISTED: usize = 50;

type Answer = Result<String, Refusal>;

/// None if `call` is not one that only reads.
pub(crate) fn answer(ledger: &Ledger, me: &Session, call: &Call, now: Time) -> Result<Option<Answer>, StoreError> {
    Ok(Some(match *call {
        Call::WhoIsAvailable => Ok(who(&ledger.facts, me, now)),
        Call::ReadThread { thread, before } => {
            match reins_rules::reachable(&ledger.facts, me, thread.unwrap_or(me.thread)) {
                Ok(thread) => Ok(read(ledger, thread, before, now)?),
                Err(refusal) => Err(refusal),
            }
        }
        Call::ReadInbox => Ok(inbox(ledger, me, now)?),
        // Rules cannot see what kind of entry a position has.
        Call::React { position: Some(position), .. } => match ledger.entry(me.thread, position)? {
            Some(entry) if entry.spoken().is_some() => return Ok(None),
            _ => Err("Your thread has no post with that number. read_thread gives them.".into()),
        },
        _ => return Ok(None),
    }))
}

fn who(facts: &Facts, me: &Session, now: Time) -> String {
    let running: Vec<&Session> = facts.all::<Session>().filter(|session| session.run.is_some()).collect();
    let work = |session: &Session| {
        let Ok(thread) = reins_rules::reachable(facts, me, session.thread) else {
            return "\n  at work in another project".to_owned();
        };
        let status = words::status(reins_rules::status(facts, session));
        let run = session.run.as_ref();
        let step = run.and_then(|run| run.last_step.as_ref()).map(words::activity).unwrap_or_default();
        let began = run.map(|run| format!("began {}", ago(run.started_at, now))).unwrap_or_default();
        let place = if thread.id == me.thread {
            "this thread".into()
        } else {
            format!("thread {} ({})", thread.id, thread.title)
        };
        format!("\n  in {place}: {}", words::dotted([status, &step, &began]))
    };
    let project = facts.get::<Thread>(me.thread).and_then(|thread| facts.get::<Project>(thread.project));
    let agents = project.map(|project| reins_rules::agents_for(facts, project)).unwrap_or_default();
    let agents = agents.into_iter().map(|agent| {
        let machine = facts.get::<Machine>(agent.machine);
        let own = running.iter().filter(|it| it.base.is_none() && it.agent() == agent.id);
        let busy: String = own.take(LISTED).map(|session| work(session)).collect();
        let is_me = me.base.is_none() && me.agent() == agent.id;
        let parts = [
            if is_me { "you" } else { "" },
            agent.info.runtime.name(),
            machine.map_or("", |machine| &machine.name),
            if machine.is_some_and(|machine| machine.offline_since.is_some()) { "its machine is offline" } else { "" },
            if agent.info.problem.is_some() {
                "cannot run now"
            } else if busy.is_empty() {
                "free"
            } else {
                "working"
            },
            if agent.info.built_in && !is_me { "wakes only for the person; a helper can be like it" } else { "" },
        ];
        format!("@{}: {}{busy}", agent.info.handle, words::dotted(parts))
    });
    let mut helpers = reins_rules::descendants(facts, me.id);
    helpers.extend(
        facts.under::<Session>(me.thread).filter(|it| it.base.is_some() && !helpers.contains(it)).collect::<Vec<_>>(),
    );
    helpers.retain(|helper| !helper.archived && !reins_rules::is_despawned(facts, helper.id));
    let helpers = helpers.into_iter().map(|helper| {
        let parent = reins_rules::parent(facts, helper.id).and_then(|parent| facts.get::<Session>(parent));
        let of = parent.map_or("the person".to_owned(), |parent| format!("@{}", parent.handle));
        format!("@{}: a helper of {of}{}", helper.handle, work(helper))
    });
    limits::clip(&agents.chain(helpers).collect::<Vec<_>>().join("\n"), ANSWER_BYTES)
}

fn read(ledger: &Ledger, thread: &Thread, before: Option<Position>, now: Time) -> Result<String, StoreError> {
    let end = before.unwrap_or(thread.length).min(thread.length);
    // Room for a post of any size.
    let spoken = ledger.spoken(thread.id, 0..end, ANSWER_BYTES + limits::POST_BYTES)?;
    let mut posts = fitting(spoken.iter().rev().map(|entry| post(entry, now)));
    let first = spoken.len().checked_sub(posts.len()).and_then(|index| spoken.get(index));
    let first = first.map(|entry| entry.position).filter(|position| *position > 0);
    posts.extend(first.map(|position| format!("For any earlier posts, call again with before = {position}.")));
    posts.push(format!("Thread {}: {}", thread.id, thread.title));
    posts.reverse();
    Ok(posts.join("\n\n"))
}

fn inbox(ledger: &Ledger, me: &Session, now: Time) -> Result<String, StoreError> {
    let facts = &ledger.facts;
    let own =
        |delivery: &Delivery| facts.get::<Session>(delivery.session).filter(|it| reins_rules::is_same_agent(me, it));
    let unread = facts.all::<Delivery>().filter(|delivery| delivery.state != Progress::Sent);
    let mut unread: Vec<_> = unread.filter_map(|delivery| Some((delivery, own(delivery)?.thread))).collect();
    unread.sort_by_key(|(delivery, _)| std::cmp::Reverse((delivery.stamp.received, delivery.position)));
    let mut posts = Vec::new();
    for (delivery, thread) in unread.iter().take(LISTED) {
        let place = if *thread == me.thread { "In this thread".to_owned() } else { format!("In thread {thread}") };
        posts.extend(ledger.entry(*thread, delivery.position)?.map(|entry| format!("{place}, {}", post(&entry, now))));
    }
    if posts.is_empty() {
        return Ok("Your inbox is empty.".to_owned());
    }
    Ok(format!(
        "{} for you, newest first. Each comes with your next wake in its own thread, so do not act on it now.\n\n{}",
        words::count(unread.len(), "unread post"),
        fitting(posts.into_iter()).join("\n\n")
    ))
}

fn post(entry: &Entry, now: Time) -> String {
    let author = match (reins_rules::author(entry), &entry.handle) {
        (Author::Person, _) => "The person".to_owned(),
        (Author::Agent, Some(handle)) => format!("@{handle}"),
        _ => "Reins".to_owned(),
    };
    let reactions: String = entry.reactions.iter().map(|reaction| format!(" {}", reaction.emoji)).collect();
    let text = limits::abridge(entry.spoken().unwrap_or_default().to_owned(), POST_BYTES);
    format!("#{} {author}, {}:{reactions}\n{text}", entry.position, ago(entry.at, now))
}

fn fitting(posts: impl Iterator<Item = String>) -> Vec<String> {
    let mut bytes = 0;
    let fits = |post: &String| {
        bytes += post.len();
        bytes <= ANSWER_BYTES
    };
    posts.take(LISTED).take_while(fits).collect()
}

fn ago(then: Time, now: Time) -> String {
    format!("{} ago", words::minutes(now - then))
}
