//! A node's work on sessions' folders: making and removing worktrees, and seeing what a run changed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use reins_link::now;
use reins_model::*;
use reins_workspace::Baseline;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;

use super::{Later, Runner};
use crate::worktree::Site;
use crate::{Prepared, Wanted, prepare};

/// Git is not started in the moment when the runtime is taking its prompt.
const AFTER_PROMPT: Duration = Duration::from_millis(100);

/// Files are stamped by a coarse clock, which can be this far behind.
const FILE_CLOCK_MS: i64 = 10;

#[derive(Default)]
pub(super) struct Folders {
    /// One piece of work at a time on each worktree, in the order in which it was asked for.
    turns: BTreeMap<ThreadId, Arc<Mutex<()>>>,
    /// Tells the runs that are getting a worktree to give up.
    setups: BTreeMap<RunId, watch::Sender<bool>>,
    baselines: BTreeMap<RunId, JoinHandle<Option<Baseline>>>,
}

impl Folders {
    pub(super) fn expect(&mut self, run: RunId) {
        self.setups.insert(run, watch::Sender::new(false));
    }

    /// Returns once every setup command has gone.
    pub(super) async fn give_up(&mut self) {
        self.setups.values().for_each(|stop| _ = stop.send(true));
        for stop in self.setups.values() {
            stop.closed().await;
        }
    }
}

impl Runner {
    pub(super) fn prepare(&mut self, session: SessionId, run: RunId, wanted: Wanted, plan: Result<Prepared, String>) {
        let stop = self.folders.setups.get(&run).map(watch::Sender::subscribe);
        let site = match (&wanted.worktree, stop) {
            (Some(worktree), Some(stop)) => Some((self.site(session, worktree), stop)),
            (Some(_), None) => return,
            (None, _) => None,
        };
        let (home, path) = (self.config.home.clone(), self.path.clone());
        self.looking.spawn(async move {
            let mut note = None;
            let prepared = async {
                let mut prepared = plan.map_err(|reason| Ending::Failed { reason })?;
                if let Some((site, mut stop)) = site {
                    prepared.plan.dir = site.ready(&mut stop, &mut note).await?;
                }
                prepare::prepare(prepared, wanted, home, path).await
            };
            let prepared = prepared.await;
            Box::new(move |runner: &mut Runner| {
                runner.folders.setups.remove(&run);
                note.into_iter().for_each(|note| runner.node.note(session, note, now()));
                runner.node.planned(session, run, prepared, now());
            }) as Later
        });
    }

    pub(super) fn abandon(&mut self, session: SessionId, run: RunId) {
        // With nobody to tell, nothing has been begun.
        if self.folders.setups.get(&run).is_none_or(|stop| stop.send(true).is_err()) {
            self.folders.setups.remove(&run);
            self.node.planned(session, run, Err(Ending::Stopped), now());
        }
    }

    pub(super) fn tidy(&mut self, order: OrderId, session: SessionId, worktree: &Worktree, restore: bool) {
        let site = self.site(session, worktree);
        self.looking.spawn(async move {
            let note = if restore { site.restore().await } else { site.remove().await };
            Box::new(move |runner: &mut Runner| {
                note.into_iter().for_each(|note| runner.node.note(session, note, now()));
                runner.node.took(order, now());
            }) as Later
        });
    }

    pub(super) fn observe(&mut self, run: RunId, dir: PathBuf, since: Time) {
        let (path, since) = (self.path.clone(), UNIX_EPOCH + since.after(Time(FILE_CLOCK_MS)));
        let baseline = async move {
            tokio::time::sleep(AFTER_PROMPT).await;
            reins_workspace::is_repository(&dir).then_some(())?;
            Baseline::take(&dir, &path, since).await
        };
        self.folders.baselines.insert(run, tokio::spawn(baseline));
    }

    pub(super) fn prove(&mut self, session: SessionId, run: RunId, worktree: Option<ThreadId>) {
        let Some(baseline) = self.folders.baselines.remove(&run) else { return };
        // An archive that follows at once must not take the folder away first.
        let turn = worktree.map(|key| self.turn(key));
        self.looking.spawn(async move {
            let _turn = match turn {
                Some(turn) => Some(turn.lock_owned().await),
                None => None,
            };
            let changed = async { baseline.await.ok()??.changed().await }.await;
            Box::new(move |runner: &mut Runner| {
                changed
                    .into_iter()
                    .for_each(|changed| runner.node.report(session, Report::Changed { run, changed }, now()));
            }) as Later
        });
    }

    fn site(&mut self, session: SessionId, worktree: &Worktree) -> Site {
        Site {
            worktree: worktree.clone(),
            turn: self.turn(worktree.key),
            home: self.config.home.clone(),
            path: self.path.clone(),
            marker: format!("{}/setup/", self.marker(session)),
            supervisor: self.config.program.clone(),
        }
    }

    fn turn(&mut self, key: ThreadId) -> Arc<Mutex<()>> {
        self.folders.turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        self.folders.turns.entry(key).or_default().clone()
    }
}
