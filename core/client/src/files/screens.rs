//! Keeping what an open screen shows of a folder up to date.

use std::convert::Infallible;
use std::time::Duration;

use reins_link::now;
use reins_model::files::{Content, FilePage, FilePath, FilesReply, Revision};
use reins_model::*;
use reins_view::files::{Document, Files, FilesRoute, Look, PICTURE_BYTES, Shown, Whose};
use reins_view::{Problem, Route};
use tokio::time::timeout;

use super::{Failure, LOST, heard};
use crate::Client;
use crate::client::State;

const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// Going back to one of this many closed screens shows it at once, even offline.
const KEPT: usize = 8;

/// Marks what a screen showed as stale once nothing is renewing it.
struct Keeping(Client, FilesRoute);

impl Client {
    /// Dropped when the screen's last reader closes it.
    pub(crate) async fn keep_files(self, route: FilesRoute) {
        let whose = route.whose();
        let keeping = Keeping(self.clone(), route);
        loop {
            let asked_at = occasion(&self.lock(), whose);
            let is_cut = match keeping.renew().await {
                Ok(()) => false,
                Err(failure) => {
                    let is_cut = matches!(failure, Failure::Link(_));
                    keeping.fail(Problem::from(failure).message);
                    is_cut
                }
            };
            let changed = self.wait(|state| (occasion(state, whose) != asked_at).then_some(()));
            if is_cut && asked_at.0 == Some(true) {
                _ = timeout(RETRY_PAUSE, changed).await;
            } else {
                changed.await;
            }
        }
    }
}

impl Keeping {
    async fn renew(&self) -> Result<(), Failure> {
        let (whose, route) = (self.1.whose(), &self.1);
        if let FilesRoute::Live { file, .. } = route {
            return self.follow(file).await.map(drop);
        }
        let Some(query) = route.query() else { return Ok(()) };
        let shown = match (self.0.query(whose, query).await?, route) {
            (FilesReply::Changes(changes), _) => Shown::Changes(changes),
            (FilesReply::List(listing), _) => Shown::Folder(listing),
            (FilesReply::Diff(page), FilesRoute::Diff { file, turn, .. }) => {
                if turn.is_none() && !page.rows.is_empty() {
                    self.0.change_review(whose, |review| _ = review.seen.insert(file.clone(), page.version.clone()));
                }
                Shown::Diff(page)
            }
            (FilesReply::Read(page), FilesRoute::File { file, .. }) => {
                let picture = self.picture(file, &page).await?;
                Shown::File(page, picture)
            }
            _ => return Err(Failure::Refused(crate::fetch::STRANGE.into())),
        };
        self.show(shown);
        Ok(())
    }

    async fn picture(&self, file: &FilePath, page: &FilePage) -> Result<Option<Vec<u8>>, Failure> {
        if !matches!(page.content, Content::Picture(_)) || page.bytes > PICTURE_BYTES {
            return Ok(None);
        }
        let held = self.0.read(|world| match &world.board(self.1.whose().board)?.files.looks.get(&self.1)?.shown {
            Some(Shown::File(held, bytes)) if held.version == page.version => bytes.clone(),
            _ => None,
        });
        if held.is_some() {
            return Ok(held);
        }
        let (outline, mut stream) = self.0.download(self.1.whose(), file, 0).await.map_err(Failure::Link)?;
        let mut bytes = Vec::new();
        while outline.version == page.version
            && bytes.len() as u64 <= page.bytes
            && let Some(chunk) = stream.reader.read().await.map_err(|_| Failure::Link(Problem::new(LOST)))?
        {
            bytes.extend(chunk);
        }
        let moved = || Failure::Link(Problem::new("The picture changed while it was being read."));
        (bytes.len() as u64 == page.bytes).then_some(Some(bytes)).ok_or_else(moved)
    }

    async fn follow(&self, file: &FilePath) -> Result<Infallible, Failure> {
        let mut stream = self.0.follow_file(self.1.whose(), file).await.map_err(Failure::Link)?;
        let (mut text, mut refusal) = (String::new(), None);
        loop {
            let message = stream.reader.next().await;
            if let (Ok(None), Some(reason)) = (&message, refusal.take()) {
                return Err(Failure::Refused(reason));
            }
            match heard::<Revision>(message) {
                Ok(revision) => {
                    revision.apply(&mut text);
                    self.show(Shown::Live(Document::new(&text, revision.cut)));
                }
                Err(Failure::Refused(reason)) => self.fail(refusal.insert(reason).clone()),
                Err(cut) => return Err(cut),
            }
        }
    }

    fn show(&self, shown: Shown) {
        self.change(|look| *look = Look { shown: Some(shown), at: now(), is_fresh: true, trouble: None });
    }

    fn fail(&self, reason: String) {
        self.change(|look| (look.is_fresh, look.trouble) = (false, Some(reason)));
    }

    fn change(&self, change: impl FnOnce(&mut Look)) {
        self.0.change_board(self.1.whose().board, |board| {
            let files = &mut board.replica.known.files;
            change(files.looks.entry(self.1.clone()).or_default());
        });
    }
}

impl Drop for Keeping {
    fn drop(&mut self) {
        self.0.change(|state| {
            let is_open = |route: &FilesRoute| state.open.contains_key(&Route::Files(route.clone()));
            let Some(board) = state.boards.get_mut(&self.1.whose().board).filter(|_| !is_open(&self.1)) else { return };
            let Files { looks, closed, .. } = &mut board.replica.known.files;
            closed.retain(|route| *route != self.1 && !is_open(route));
            match looks.get_mut(&self.1) {
                Some(Look { shown: None | Some(Shown::File(_, Some(_))), .. }) | None => _ = looks.remove(&self.1),
                Some(look) => {
                    (look.is_fresh, look.trouble) = (false, None);
                    closed.push_back(self.1.clone());
                }
            }
            // The list of changes leads from one file's diff to the next, so it goes last.
            let oldest = closed.iter().position(|route| !matches!(route, FilesRoute::Changes { .. }));
            if let Some(route) = (closed.len() > KEPT).then(|| closed.remove(oldest.unwrap_or(0))).flatten() {
                looks.remove(&route);
            }
        });
    }
}

/// None if the session or its machine is not known.
pub(super) fn is_reachable(state: &State, whose: Whose) -> Option<bool> {
    let known = &state.boards.get(&whose.board)?.replica.known;
    let machine = known.facts.get::<Machine>(known.facts.get::<Session>(whose.session)?.machine)?;
    Some(known.is_live() && machine.offline_since.is_none())
}

/// Differs when there is cause to read again: the link came or went, a turn began or ended, or the person asked.
fn occasion(state: &State, whose: Whose) -> (Option<bool>, Option<(Time, bool)>, u64) {
    let known = state.boards.get(&whose.board).map(|board| &board.replica.known);
    let session = known.and_then(|it| it.facts.get::<Session>(whose.session));
    let refreshes = known.and_then(|it| it.files.reviews.get(&whose.session)).map_or(0, |it| it.refreshes);
    (is_reachable(state, whose), session.map(|it| (it.turned_at, it.run.is_some())), refreshes)
}
