//! What one device has yet to be told. It is worked out when the connection can take more, so nothing queues up.

use std::collections::{BTreeMap, VecDeque};

use reins_model::wire::{Cursor, ToDevice};
use reins_model::*;
use reins_store::StoreError;

use crate::ledger::{Ledger, Touch};

type Result<T> = std::result::Result<T, StoreError>;

/// The first frame of a pass is small, so that what needs the person arrives in the first round trip.
const FIRST_BYTES: usize = 7 << 10;
/// A device that is this many entries behind is given the latest page instead.
const LAG_ENTRIES: u64 = 20_000;

pub(crate) struct Feed {
    /// The version of the facts that it has. With none, it gets them all.
    version: Option<u64>,
    /// It has had a pass on this connection.
    synced: bool,
    /// What it was last told of the disk.
    stalled: Option<String>,
    watched: BTreeMap<ThreadId, Watch>,
    /// Results, each with the count of commits that it waits for.
    unsettled: VecDeque<(u64, ToDevice)>,
}

#[derive(Default)]
struct Watch {
    /// The first entry that it has not had. None until it has had a page.
    next: Option<Position>,
    /// Earlier entries that have changed; with an offset if text was only added.
    changed: BTreeMap<Position, Option<usize>>,
}

impl Feed {
    pub(crate) fn new(ledger: &Ledger, cursor: Option<Cursor>, seen: Option<Cursor>) -> Feed {
        let cursor = cursor.filter(|&cursor| ledger.knows(cursor) && seen.is_none_or(|seen| ledger.knows(seen)));
        Feed {
            version: cursor.map(|it| it.version),
            synced: false,
            stalled: None,
            watched: BTreeMap::new(),
            unsettled: VecDeque::new(),
        }
    }

    pub(crate) fn watch(&mut self, thread: ThreadId) {
        self.watched.insert(thread, Watch::default());
    }

    pub(crate) fn unwatch(&mut self, thread: ThreadId) {
        self.watched.remove(&thread);
    }

    pub(crate) fn settle(&mut self, mark: u64, intent: IntentId, refusal: Option<Refusal>) {
        self.unsettled.push_back((mark, ToDevice::Settled { intent, refusal }));
    }

    pub(crate) fn touch(&mut self, touch: &Touch) {
        if let Some(watch) = self.watched.get_mut(&touch.thread)
            && watch.next.is_some_and(|next| touch.position < next)
        {
            let from = watch.changed.entry(touch.position).or_insert(touch.text_from);
            *from = touch.text_from.and(*from);
        }
    }

    /// Facts, then entries, then results: a device learns that an intent is settled after it has seen its effect.
    pub(crate) fn poll(&mut self, ledger: &Ledger) -> Result<Vec<ToDevice>> {
        let mut out = Vec::new();
        if self.stalled != ledger.stalled {
            self.stalled.clone_from(&ledger.stalled);
            out.push(ToDevice::Stalled { reason: self.stalled.clone() });
        }
        if !self.synced || self.version < Some(ledger.version) {
            self.pass(ledger, &mut out)?;
        }
        for (&thread, watch) in &mut self.watched {
            watch.poll(ledger, thread, &mut out)?;
        }
        out.extend(self.results(ledger));
        Ok(out)
    }

    pub(crate) fn results(&mut self, ledger: &Ledger) -> Vec<ToDevice> {
        let ready = self.unsettled.partition_point(|(mark, _)| *mark <= ledger.commits);
        self.unsettled.drain(..ready).map(|(_, result)| result).collect()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    fn pass(&mut self, ledger: &Ledger, out: &mut Vec<ToDevice>) -> Result<()> {
        let changes = ledger.store.changes(self.version)?;
        let to = Cursor { epoch: ledger.epoch, version: changes.version };
        let (mut records, mut reset, mut room) = (Vec::new(), self.version.is_none(), FIRST_BYTES);
        for record in changes.records {
            let bytes = record.body.as_ref().map_or(0, |body| body.len()) + 40;
            if bytes > room && !records.is_empty() {
                out.push(ToDevice::Facts { records: std::mem::take(&mut records), to, reset, done: false });
                (reset, room) = (false, limits::PAGE_BYTES);
            }
            room = room.saturating_sub(bytes);
            records.push(record);
        }
        out.push(ToDevice::Facts { records, to, reset, done: true });
        (self.version, self.synced) = (Some(to.version), true);
        Ok(())
    }
}

impl Watch {
    fn poll(&mut self, ledger: &Ledger, thread: ThreadId, out: &mut Vec<ToDevice>) -> Result<()> {
        let length = ledger.facts.get::<Thread>(thread).map_or(0, |thread| thread.length);
        let Some(next) = self.next.filter(|next| next + LAG_ENTRIES > length) else {
            let mut entries = page(ledger, thread, Position::MAX)?;
            entries.extend(following(ledger, thread, entries.last().map_or(0, |last| last.position + 1))?);
            *self = Watch { next: Some(entries.last().map_or(0, |last| last.position + 1)), ..Watch::default() };
            out.push(ToDevice::Page { thread, entries });
            return Ok(());
        };
        for (position, text_from) in std::mem::take(&mut self.changed) {
            let stored;
            let entry = match provisional(ledger, thread, position) {
                Some(entry) => Some(entry),
                None => {
                    stored = ledger.store.entry(thread, position)?;
                    stored.as_ref()
                }
            };
            out.extend(entry.map(|entry| match (&entry.body, text_from) {
                (Body::Text { text, .. }, Some(offset)) if text.is_char_boundary(offset) => {
                    ToDevice::Text { thread, position, offset, text: text[offset..].to_owned() }
                }
                _ => ToDevice::Entries { thread, entries: vec![entry.clone()] },
            }));
        }
        if next < length {
            let entries = following(ledger, thread, next)?;
            if let Some(last) = entries.last() {
                self.next = Some(last.position + 1);
                out.push(ToDevice::Entries { thread, entries });
            }
        }
        Ok(())
    }
}

/// The page that ends before `position`, as a device may see it.
pub(crate) fn page(ledger: &Ledger, thread: ThreadId, position: Position) -> Result<Vec<Entry>> {
    Ok(freshen(ledger, thread, ledger.store.entries_before(thread, position)?))
}

/// A page of the entries from `next` on, as far as the first that a device may not see yet.
fn following(ledger: &Ledger, thread: ThreadId, next: Position) -> Result<Vec<Entry>> {
    let mut bytes = 0;
    let unwritten = (next..).map_while(|position| provisional(ledger, thread, position)).take_while(|entry| {
        let fits = bytes < limits::PAGE_BYTES;
        bytes += entry.bytes();
        fits
    });
    match unwritten.cloned().collect::<Vec<_>>() {
        entries if entries.is_empty() => Ok(freshen(ledger, thread, ledger.store.entries_from(thread, next)?)),
        entries => Ok(entries),
    }
}

fn freshen(ledger: &Ledger, thread: ThreadId, stored: Vec<Entry>) -> Vec<Entry> {
    stored.into_iter().map(|entry| provisional(ledger, thread, entry.position).cloned().unwrap_or(entry)).collect()
}

fn provisional(ledger: &Ledger, thread: ThreadId, position: Position) -> Option<&Entry> {
    ledger.unwritten_entry(thread, position).filter(|entry| entry.is_provisional())
}

#[cfg(test)]
mod tests {
    use reins_rules::Decision;
    use reins_store::Store;

    use super::*;

    #[test]
    fn a_change_to_one_session_is_as_many_bytes_among_ten_thousand_as_among_a_hundred() {
        let bytes = |sessions: u64| {
            let mut ledger = Ledger::open(Store::in_memory().unwrap(), 0).unwrap();
            let mut feed = Feed::new(&ledger, None, None);
            let mut change = |count: u64, unread: bool| {
                let mut decision = Decision::default();
                (0..count).for_each(|id| {
                    decision.put.put(Session { id: SessionId(id), unread, ..Session::default() }.into())
                });
                ledger.apply(decision, drop).unwrap();
                let batch = ledger.batch();
                ledger.store.commit(&batch).unwrap();
                ledger.committed();
                codec::encode(&feed.poll(&ledger).unwrap()).len()
            };
            let (all, one) = (change(sessions, false), change(1, true));
            assert!(all > 50 * one);
            one
        };
        assert_eq!(bytes(10_000), bytes(100));
    }
}
