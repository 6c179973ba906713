//! Commit and Push. Neither goes through the outbox, since it would act later on a folder that has moved on.

use std::time::Duration;

use reins_link::{Stream, random};
use reins_model::files::{Deed, FilesOpening};
use reins_model::limits::POST_BYTES;
use reins_model::wire::Lane;
use reins_view::Problem;
use reins_view::files::{Progress, Publishing, Whose};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::{Failure, heard};
use crate::Client;

/// How long the person waits for a lost link to come back.
const GRACE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const UNHEARD: &str = "The link to that machine was lost, so it may or may not have been done. It is not sent again. \
    Look at the changes when the link is back.";

impl Client {
    /// Commits what is uncommitted, if `digest` is still that of the changes. Says what was done.
    pub async fn commit(&self, whose: Whose, message: &str, digest: &str) -> Result<String, Problem> {
        if message.trim().is_empty() || message.len() > POST_BYTES {
            return Err(Problem::new("Write a message for the commit, of up to 1 MiB.").at(0));
        }
        self.publish(whose, Deed::Commit { message: message.into(), digest: digest.into() }).await
    }

    pub async fn push(&self, whose: Whose) -> Result<String, Problem> {
        self.publish(whose, Deed::Push).await
    }

    async fn publish(&self, whose: Whose, deed: Deed) -> Result<String, Problem> {
        let id = u64::from_le_bytes(random());
        let stream = self.open_folder(whose, Lane::Interactive, |place| FilesOpening::Publish { place, id }).await?;
        let progress = Progress { id, is_push: deed == Deed::Push, state: Publishing::UnderWay };
        self.change_review(whose, |review| review.progress = Some(progress));
        let (client, (tell, told)) = (self.clone(), oneshot::channel());
        // It goes on if the caller does not, so that the screen has the outcome.
        self.0.runtime.spawn(async move { client.see_through(whose, id, deed, stream, tell).await });
        told.await.unwrap_or(Err(UNHEARD.into())).map_err(Problem::new)
    }

    async fn see_through(
        &self,
        whose: Whose,
        id: u64,
        deed: Deed,
        mut stream: Stream,
        tell: oneshot::Sender<Result<String, String>>,
    ) {
        // Whatever keeps it from being sent also ends the reading.
        _ = stream.writer.send(&deed).await;
        let mut tell = Some(tell);
        let outcome = match heard(stream.reader.next().await) {
            Ok(said) => Ok(said),
            Err(Failure::Refused(reason)) => Err(reason),
            Err(Failure::Link(_)) => {
                self.report(whose, id, Publishing::Unheard);
                let mut asking = std::pin::pin!(self.ask_after(whose, id));
                match timeout(GRACE, &mut asking).await {
                    Ok(outcome) => outcome,
                    Err(_) => {
                        tell = None;
                        asking.await
                    }
                }
            }
        };
        self.report(whose, id, Publishing::Ended(outcome.clone()));
        _ = tell.map(|tell| tell.send(outcome));
    }

    async fn ask_after(&self, whose: Whose, id: u64) -> Result<String, String> {
        loop {
            let is_back = self.wait(|state| match super::screens::is_reachable(state, whose) {
                Some(is_back) if !state.closed => is_back.then_some(true),
                _ => Some(false),
            });
            if !is_back.await {
                return Err(UNHEARD.into());
            }
            if let Ok(mut stream) = self.open_folder(whose, Lane::Interactive, |_| FilesOpening::Outcome { id }).await {
                match heard(stream.reader.next().await) {
                    Ok(said) => return Ok(said),
                    Err(Failure::Refused(reason)) => return Err(reason),
                    Err(Failure::Link(_)) => {}
                }
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    fn report(&self, whose: Whose, id: u64, state: Publishing) {
        self.change_review(whose, |review| {
            review.refreshes += 1;
            if let Some(progress) = review.progress.as_mut().filter(|it| it.id == id) {
                progress.state = state;
            }
        });
    }
}
