//! A node's numbered events, kept until the board has committed them.
//!
//! They are sent from memory at once, and go to disk only if the board is slow or away. A crash can lose the last
//! moment's, which the board then learns from what the node no longer holds.

use std::collections::VecDeque;

use reins_model::wire::FromNode;
use reins_model::*;
use reins_store::{Batch, Store, StoreError};

const BASE: &str = "base";
/// How long an event waits for the board's commit before it is written here.
const LINGER_MS: i64 = 250;
/// Runtimes are not read while this much is in memory.
const FULL_BYTES: usize = 4 << 20;

pub(crate) struct Spool {
    last: u64,
    memory: VecDeque<(u64, Event, Time)>,
    bytes: usize,
    /// The last event that is on disk, if any is.
    on_disk: Option<u64>,
    committed: u64,
    /// The last event sent on this link.
    sent: u64,
}

/// What a batch does to the spool once it is written.
#[derive(Default)]
pub(crate) struct Written {
    through: Option<u64>,
    emptied: bool,
}

impl Spool {
    pub(crate) fn open(store: &mut Store, now: Time) -> Result<Spool, StoreError> {
        // Numbers that were sent and never written must not be used again, even if the disk was restored.
        let last = store.get::<u64>(BASE)?.map_or(0, |base| base + (1 << 32)).max(now.0.max(0).cast_unsigned() << 20);
        store.set(BASE, &last)?;
        let on_disk = store.last_queued()?;
        let last = last.max(on_disk.unwrap_or(0));
        Ok(Spool { last, memory: VecDeque::new(), bytes: 0, on_disk, committed: 0, sent: 0 })
    }

    /// Returns its number.
    pub(crate) fn push(&mut self, event: Event, now: Time) -> u64 {
        self.last += 1;
        self.bytes += event.bytes();
        self.memory.push_back((self.last, event, now));
        self.last
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.last + 1
    }

    pub(crate) fn has_committed(&self, number: u64) -> bool {
        number <= self.committed
    }

    pub(crate) fn rewind(&mut self) {
        self.sent = self.committed;
    }

    pub(crate) fn has_unsent(&self) -> bool {
        self.memory.back().map(|(number, ..)| *number).max(self.on_disk) > Some(self.sent)
    }

    pub(crate) fn unsent(&mut self, store: &Store) -> Result<Vec<FromNode>, StoreError> {
        let events = if self.on_disk > Some(self.sent) {
            store.queued(self.sent, limits::PAGE_BYTES)?
        } else {
            let first = self.memory.partition_point(|(number, ..)| *number <= self.sent);
            self.memory.range(first..).map(|(number, event, _)| (*number, event.clone())).collect()
        };
        self.sent = events.last().map(|(number, _)| *number).or(self.on_disk).unwrap_or(0).max(self.sent);
        Ok(events.into_iter().map(|(number, event)| FromNode::Event { number, event }).collect())
    }

    pub(crate) fn commit(&mut self, number: u64) {
        // After this disk is lost, a board may have heard of numbers that this node has yet to reach.
        self.committed = number.min(self.last);
        self.sent = self.sent.max(self.committed);
        self.forget(self.committed);
    }

    pub(crate) fn is_committed(&self) -> bool {
        self.memory.is_empty() && self.on_disk <= Some(self.committed)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    /// When to write next.
    pub(crate) fn due(&self) -> Option<Time> {
        let now = self.is_full() || self.on_disk.is_some_and(|last| last <= self.committed);
        if now { Some(Time(0)) } else { self.memory.front().map(|(.., at)| *at + LINGER_MS) }
    }

    pub(crate) fn fill(&self, batch: &mut Batch) -> Written {
        batch.queued = self.memory.iter().map(|(number, event, _)| (*number, codec::encode(event))).collect();
        batch.dequeued.push(0..=self.committed);
        let through = self.memory.back().map(|(number, ..)| *number);
        Written { through, emptied: self.on_disk <= Some(self.committed) }
    }

    pub(crate) fn wrote(&mut self, written: &Written) {
        self.on_disk = written.through.or(self.on_disk.filter(|_| !written.emptied));
        self.forget(written.through.unwrap_or(0));
    }

    fn forget(&mut self, through: u64) {
        while let Some((_, event, _)) = self.memory.pop_front_if(|(number, ..)| *number <= through) {
            self.bytes -= event.bytes();
        }
    }
}
