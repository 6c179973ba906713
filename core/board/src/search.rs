//! Keeping the index up with the commits, and answering searches from it. Neither takes the board's lock.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reins_model::wire::Reply;
use reins_model::wire::search::Wanted;
use reins_store::{Index, StoreError};
use tokio::sync::{Mutex, Notify};

use crate::BoardError;

/// A post's run gets the processor first, and posts that come together share a write.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) struct Searcher {
    index: Arc<Mutex<Index>>,
    behind: Notify,
}

impl Searcher {
    pub(crate) fn new(board: &Path) -> Searcher {
        Searcher { index: Arc::new(Mutex::new(Index::of(board))), behind: Notify::new() }
    }

    pub(crate) fn posts_were_committed(&self) {
        self.behind.notify_one();
    }

    /// Only so that a search has little to catch up on.
    pub(crate) async fn keep_up(&self) -> Infallible {
        loop {
            self.behind.notified().await;
            tokio::time::sleep(LINGER).await;
            if let Err(error) = self.catch_up().await {
                tracing::warn!("Posts could not be indexed. {error}");
            }
        }
    }

    /// Finds everything that was committed before it was asked.
    pub(crate) async fn search(&self, wanted: Wanted) -> Result<Reply, BoardError> {
        if let Err(reason) = wanted.check() {
            return Ok(Reply::Refused { reason });
        }
        self.catch_up().await?;
        Ok(Reply::Hits { found: self.with(move |index| index.search(&wanted)).await? })
    }

    async fn catch_up(&self) -> Result<(), BoardError> {
        while !self.with(Index::advance).await? {}
        Ok(())
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Index) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, BoardError> {
        let mut index = self.index.clone().lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || work(&mut index)).await.map_err(|_| BoardError::Dismissed)??)
    }
}
