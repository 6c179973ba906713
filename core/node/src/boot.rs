//! What lets a node start a run without waiting for its disk.
//!
//! A Start's id is written before it is acted on, and not synced. That outlives the process, and only a power cut can
//! undo it. So the node notes which boot of the machine it wrote under. After another, with no clean exit between, it
//! takes each Start that the board sends again to have been cut off. The board resumes it, with its posts marked as
//! perhaps handled.

use reins_store::{Batch, Store, StoreError};

const NAME: &str = "boot";

pub(crate) struct Boot {
    this: u64,
    /// The boot under which unsynced writes may have been made.
    stored: Option<u64>,
}

impl Boot {
    pub(crate) fn open(store: &Store, this: u64) -> Result<Boot, StoreError> {
        Ok(Boot { this, stored: store.get(NAME)? })
    }

    pub(crate) fn may_have_lost_writes(&self) -> bool {
        self.stored.is_some_and(|stored| stored != self.this)
    }

    /// Whether the disk names this boot, so that writes need no sync.
    pub(crate) fn is_noted(&self) -> bool {
        self.stored == Some(self.this)
    }

    /// Ends any doubt once `batch` is written. Call [`Boot::noted`] then.
    pub(crate) fn note(&self, batch: &mut Batch) {
        batch.set(NAME, &self.this);
    }

    pub(crate) fn noted(&mut self) {
        self.stored = Some(self.this);
    }

    /// Has the last batch of a life say that nothing is unsynced.
    pub(crate) fn close(&self, batch: &mut Batch) {
        if self.is_noted() {
            batch.unset(NAME);
        }
    }
}
