//! The person's commits and pushes. Each outlives its stream, because git that is killed halfway leaves locks behind,
//! and its outcome is kept for a device that lost its link.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use reins_model::files::Deed;
use reins_workspace::Folder;
use tokio::sync::watch;

const REMEMBERED: usize = 64;
const BUSY: &str = "A commit or a push is already under way in that folder. Try again when it has ended.";
const FORGOTTEN: &str = "That machine has no record of it: it never arrived, or Reins restarted there. \
    Look at the changes to see whether it was done.";

type Outcome = Result<String, String>;

#[derive(Default)]
pub(super) struct Deeds(Mutex<VecDeque<Begun>>);

struct Begun {
    id: u64,
    /// None if it was asked after before it arrived.
    dir: Option<PathBuf>,
    outcome: watch::Receiver<Option<Outcome>>,
}

impl Deeds {
    /// An id that is known is not acted on again.
    pub(super) fn begin(&self, id: u64, folder: Folder, deed: Deed) -> Result<impl Future<Output = Outcome>, String> {
        let mut all = self.lock();
        if !all.iter().any(|it| it.id == id) {
            if all.iter().any(|it| it.dir.as_deref() == Some(folder.dir()) && it.is_under_way()) {
                return Err(BUSY.into());
            }
            let (tell, outcome) = watch::channel(None);
            remember(&mut all, Begun { id, dir: Some(folder.dir().into()), outcome });
            tokio::spawn(async move {
                tell.send_replace(Some(match deed {
                    Deed::Commit { message, digest } => folder.commit(&message, &digest).await,
                    Deed::Push => folder.push().await,
                }));
            });
        }
        Ok(self.outcome(id))
    }

    /// A deed that arrives after it has been reported missing is not done.
    pub(super) async fn outcome(&self, id: u64) -> Outcome {
        let mut outcome = {
            let mut all = self.lock();
            all.iter().find(|it| it.id == id).map(|it| it.outcome.clone()).unwrap_or_else(|| {
                let (_, outcome) = watch::channel(None);
                remember(&mut all, Begun { id, dir: None, outcome: outcome.clone() });
                outcome
            })
        };
        outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone()).unwrap_or(Err(FORGOTTEN.into()))
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Begun>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Begun {
    fn is_under_way(&self) -> bool {
        self.outcome.borrow().is_none() && self.outcome.has_changed().is_ok()
    }
}

fn remember(all: &mut VecDeque<Begun>, begun: Begun) {
    if let Some(oldest) = all.iter().position(|it| !it.is_under_way()).filter(|_| all.len() >= REMEMBERED) {
        all.remove(oldest);
    }
    all.push_back(begun);
}
