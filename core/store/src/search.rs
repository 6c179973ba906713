//! Searching posts: a board through its [`Index`], and a device by reading the little that it has cached.

mod index;
mod pattern;
#[cfg(test)]
mod tests;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use reins_model::wire::search::{Hit, Hits, MOST_HITS, Source, Wanted};
use reins_model::*;
use rusqlite::Connection;

use crate::{Result, Store, key};
pub use index::Index;
use pattern::Pattern;

impl Store {
    /// Reads every post. The title of one of `threads` stands in for its posts where none is found.
    pub fn scan(&self, wanted: &Wanted, threads: &[Thread]) -> Result<Hits> {
        let pattern = Pattern::new(&wanted.words);
        let mut hits = if wanted.words.is_empty() { self.latest(wanted)? } else { self.matching(wanted, &pattern)? };
        let found: BTreeSet<ThreadId> = hits.iter().map(|hit| hit.thread).collect();
        for thread in threads.iter().filter(|thread| !found.contains(&thread.id)) {
            // A title outlives the words that it was taken from.
            if wanted.words.is_empty() || self.entry(thread.id, 0)?.is_none() {
                let hit = |snippet| Hit { thread: thread.id, at: thread.posted_at, source: None, snippet };
                hits.extend(pattern.snippet(&thread.title).map(hit));
            }
        }
        Ok(bounded(hits, wanted))
    }

    fn matching(&self, wanted: &Wanted, pattern: &Pattern) -> Result<Vec<Hit>> {
        let threads: Option<BTreeSet<_>> = wanted.threads.as_ref().map(|threads| threads.iter().collect());
        let mut select = self.db.prepare("SELECT thread, body FROM entries WHERE spoken")?;
        let (mut rows, mut hits) = (select.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            let thread = ThreadId(row.get::<_, i64>(0)?.cast_unsigned());
            if threads.as_ref().is_none_or(|threads| threads.contains(&thread)) {
                let entry: Entry = codec::decode(&row.get::<_, Vec<u8>>(1)?)?;
                if wanted.agents.is_empty() || agents(&entry).any(|agent| wanted.agents.contains(agent)) {
                    hits.extend(hit(thread, &entry, pattern));
                }
            }
        }
        Ok(hits)
    }

    /// The last post of each thread, for a search with no words.
    fn latest(&self, wanted: &Wanted) -> Result<Vec<Hit>> {
        let (anything, mut hits) = (Pattern::new(""), Vec::new());
        for &thread in wanted.threads.iter().flatten().take(most(wanted) + 1) {
            let last = self.spoken(thread, 0..Position::MAX, 1)?;
            hits.extend(last.first().and_then(|entry| hit(thread, entry, &anything)));
        }
        Ok(hits)
    }
}

/// Leaves word for the index, which is all that search adds to a commit.
pub(crate) fn log_change(db: &Connection, thread: ThreadId, entry: &Entry) -> Result<()> {
    if entry.spoken().is_some() || matches!(entry.body, Body::Post { withdrawn: true, .. }) {
        db.prepare_cached("INSERT INTO post_changes (thread, position, stamp) VALUES (?, ?, random())")?
            .execute([key(thread), key(entry.position)])?;
    }
    Ok(())
}

/// The agent that wrote it, and those that it woke.
fn agents(entry: &Entry) -> impl Iterator<Item = &String> {
    let to = if let Body::Post { to, .. } = &entry.body { &to[..] } else { &[] };
    entry.handle.iter().chain(to)
}

fn hit(thread: ThreadId, entry: &Entry, pattern: &Pattern) -> Option<Hit> {
    let author = if let Body::Post { author, .. } = entry.body { author } else { Author::Agent };
    let source = Some(Source { position: entry.position, author, handle: entry.handle.clone() });
    Some(Hit { thread, at: entry.at, source, snippet: pattern.snippet(entry.spoken()?)? })
}

fn most(wanted: &Wanted) -> usize {
    wanted.most.min(MOST_HITS) as usize
}

fn bounded(mut hits: Vec<Hit>, wanted: &Wanted) -> Hits {
    hits.sort_by_key(|hit| Reverse((hit.at, hit.source.as_ref().map(|source| source.position))));
    let more = hits.len() > most(wanted);
    hits.truncate(most(wanted));
    Hits { hits, more }
}
