//! Searching every board, or this device's cache of one that cannot be asked.

use std::time::Duration;

use reins_model::wire::search::{Hits, MOST_HITS, Wanted};
use reins_model::wire::{Query, Reply};
use reins_model::*;
use reins_view::search::{Findings, Reach, Typed};
use reins_view::{Problem, Route};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::Client;
use crate::client::State;

/// A busy board changes many times a second, and an open search follows it no faster than this.
const PAUSE: Duration = Duration::from_secs(1);

/// Drops a search's findings once its screen has closed.
struct Showing(Client, String);

impl Client {
    /// Searches every board once, for its newest `most`. They go into each board's findings.
    pub async fn search(&self, text: &str, most: u32) -> Result<(), Problem> {
        let (typed, mut boards) = (Typed::read(text)?, JoinSet::new());
        for id in self.read(|world| world.boards.iter().map(|board| board.id).collect::<Vec<_>>()) {
            boards.spawn(self.clone().search_board(id, text.to_owned(), typed.clone(), most));
        }
        while boards.join_next().await.is_some() {}
        Ok(())
    }

    /// Keeps what the screen shows up to date. It is dropped when the screen's last reader closes it.
    pub(crate) async fn keep_search(self, text: String) {
        let (_showing, route) = (Showing(self.clone(), text.clone()), Route::Search(text.clone()));
        let scope = |state: &State| {
            let most = state.open.get(&route).map_or(0, |opened| opened.window.min(MOST_HITS as usize) as u32);
            (most, Vec::from_iter(state.boards.iter().map(|(id, board)| (*id, board.replica.known.is_live()))))
        };
        let cursors = |state: &State| Vec::from_iter(state.boards.values().map(|board| board.replica.purpose()));
        loop {
            let (asked, synced) = {
                let state = self.lock();
                (scope(&state), cursors(&state))
            };
            let until_stale = async {
                // The screen says what is wrong with the text.
                _ = self.search(&text, asked.0).await;
                sleep(PAUSE).await;
                self.wait(|state| (cursors(state) != synced).then_some(())).await;
            };
            tokio::select! {
                () = until_stale => {}
                () = self.wait(|state| (scope(state) != asked).then_some(())) => {}
            }
        }
    }

    async fn search_board(self, id: BoardId, text: String, typed: Typed, most: u32) {
        let asking = self.read(|world| world.board(id).map(|board| (typed.wanted(board, most), board.is_live())));
        let Some((wanted, is_live)) = asking else { return };
        let answer = match is_live {
            false => Err(None),
            true => match self.ask(id, Query::Search { wanted: wanted.clone() }).await {
                Ok(Reply::Hits { found }) => Ok(found),
                Ok(_) => Err(Some(crate::fetch::STRANGE.to_owned())),
                Err(problem) => Err(Some(problem.message)),
            },
        };
        let findings = match answer {
            Ok(found) => Findings { found, reach: Reach::Everything },
            Err(why) => match self.search_cache(id, &typed, wanted).await {
                Ok(found) => Findings { found, reach: Reach::Cache { why } },
                Err(problem) => Findings { found: Hits::default(), reach: Reach::Nothing { why: problem.message } },
            },
        };
        self.change_board(id, |board| board.replica.known.search.findings.insert(text, findings));
    }

    async fn search_cache(&self, id: BoardId, typed: &Typed, wanted: Wanted) -> Result<Hits, Problem> {
        // What was read a moment ago may not be on disk yet.
        self.write(id).await;
        let threads: Vec<Thread> =
            self.read(|world| world.board(id).into_iter().flat_map(|board| typed.threads(board)).cloned().collect());
        let path = self.on_disk(id, |_, store| Ok(store.path())).await?;
        // On a connection of its own, so that no post waits to be saved.
        let scan = move || reins_store::Store::open(&path)?.scan(&wanted, &threads);
        tokio::task::spawn_blocking(scan).await.map_err(Problem::new)?.map_err(Problem::new)
    }
}

impl Drop for Showing {
    fn drop(&mut self) {
        self.0.change(|state| {
            if !state.open.contains_key(&Route::Search(self.1.clone())) {
                state.boards.values_mut().for_each(|board| _ = board.replica.known.search.findings.remove(&self.1));
            }
        });
    }
}
