//! Keeping runs and machines' loads up to date, for as long as a screen wants them.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::tz::TimeZone;
use reins_link::now;
use reins_model::wire::{Lane, Opening, Query, Reply};
use reins_model::*;
use reins_view::telemetry::{self, Day, Gauge, Runs};
use reins_view::{Known, Problem};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use crate::Client;
use crate::client::State;

/// Runs that end together share a query.
const RUNS_PAUSE: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
const OVERDUE: Duration = Duration::from_millis(3 * SAMPLE_MS);
/// A timer does not count time asleep, so midnight is looked for this often.
const DAY_CHECK: Duration = Duration::from_secs(60);

/// Work that ends when the last screen to hold it lets go.
pub(crate) struct Errand(pub(crate) AbortHandle);

#[derive(Default)]
pub(crate) struct Errands {
    runs: Weak<Errand>,
    loads: Weak<Errand>,
}

/// Marks a machine's readings as stale once nothing is renewing them.
struct Renewing(Client, BoardId, MachineId);

impl Client {
    /// Asks a board for each machine's `recent` runs, and the last days' totals. They go into its readings.
    pub async fn fetch_runs(&self, id: BoardId, recent: u32) -> Result<(), Problem> {
        let days = days(&self.lock());
        let bounds = days.iter().map(|day| day.start).chain(days.last().map(|day| day.end)).collect();
        let fetched = match self.ask(id, Query::Runs { recent, days: bounds }).await {
            Ok(Reply::Runs { history }) => Ok(Runs { days, history }),
            Ok(_) => Err(Problem::new(crate::fetch::STRANGE)),
            Err(problem) => Err(problem),
        };
        let outcome = fetched.as_ref().map(drop).map_err(Problem::clone);
        self.change_board(id, |board| board.replica.known.readings.take_runs(fetched));
        outcome
    }

    pub(crate) fn follow_runs(&self) -> Arc<Errand> {
        let boards = |state: &State| state.boards.keys().copied().collect();
        self.share(|errands| &mut errands.runs, self.clone().for_each(boards, Client::keep_runs))
    }

    pub(crate) fn follow_loads(&self) -> Arc<Errand> {
        let machines = |state: &State| {
            let boards = state.boards.values().map(|board| &board.replica.known);
            boards.flat_map(|known| known.facts.all::<Machine>().map(|machine| (known.id, machine.id))).collect()
        };
        self.share(|errands| &mut errands.loads, self.clone().for_each(machines, Client::keep_load))
    }

    fn share(
        &self,
        slot: fn(&mut Errands) -> &mut Weak<Errand>,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Arc<Errand> {
        let running = slot(&mut self.lock().errands).upgrade();
        let errand = running.unwrap_or_else(|| Arc::new(self.errand(work)));
        *slot(&mut self.lock().errands) = Arc::downgrade(&errand);
        errand
    }

    fn errand(&self, work: impl Future<Output = ()> + Send + 'static) -> Errand {
        Errand(self.0.runtime.spawn(work).abort_handle())
    }

    /// Keeps `work` going for each of the things that `list` finds, as they come and go.
    async fn for_each<K: Copy + Ord, F>(self, list: fn(&State) -> Vec<K>, work: fn(Client, K) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut running: BTreeMap<K, Errand> = BTreeMap::new();
        loop {
            let changed = |state: &mut State| {
                let wanted = if state.closed { Vec::new() } else { list(state) };
                (!wanted.iter().eq(running.keys())).then_some(wanted)
            };
            let wanted = self.wait(changed).await;
            running.retain(|key, _| wanted.contains(key));
            for key in wanted {
                running.entry(key).or_insert_with(|| self.errand(work(self.clone(), key)));
            }
        }
    }

    async fn keep_runs(self, id: BoardId) {
        let occasion = |state: &State| Some((turns(&state.boards.get(&id)?.replica.known), days(state).pop()));
        loop {
            let asked_at = occasion(&self.lock());
            if self.fetch_runs(id, telemetry::RECENT_RUNS).await.is_err() {
                sleep(RETRY_PAUSE).await;
                self.when(|world| world.board(id)?.is_live().then_some(())).await;
                continue;
            }
            sleep(RUNS_PAUSE).await;
            // Streamed text wakes every waiter, and leaves the revision alone.
            let is_due = |seen: &mut Option<u64>, state: &State| {
                (seen.replace(state.revision) != Some(state.revision) && occasion(state) != asked_at).then_some(())
            };
            loop {
                let mut seen = None;
                if timeout(DAY_CHECK, self.wait(|state| is_due(&mut seen, state))).await.is_ok() {
                    break;
                }
            }
        }
    }

    async fn keep_load(self, (id, machine): (BoardId, MachineId)) {
        let renewing = Renewing(self.clone(), id, machine);
        loop {
            let Err(problem) = renewing.listen().await;
            renewing.change(|gauge| gauge.trouble = Some(problem.message));
            sleep(RETRY_PAUSE).await;
            self.when(|world| {
                let board = world.board(id).filter(|board| board.is_live())?;
                board.facts.get::<Machine>(machine)?.offline_since.is_none().then_some(())
            })
            .await;
        }
    }
}

impl Renewing {
    async fn listen(&self) -> Result<Infallible, Problem> {
        let mut stream = self.0.stream(self.1, self.2, Lane::Interactive, &Opening::Metrics).await?;
        loop {
            match timeout(OVERDUE, stream.reader.next()).await {
                Ok(Ok(Some(load))) => self.change(|gauge| gauge.take(load, now())),
                Ok(_) => return Err(Problem::new("The link to that machine was lost.")),
                Err(_) => {
                    self.change(|gauge| gauge.trouble = Some("That machine has stopped sending readings.".into()))
                }
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut Gauge)) {
        self.0.change_board(self.1, |board| change(board.replica.known.readings.gauges.entry(self.2).or_default()));
    }
}

impl Drop for Renewing {
    fn drop(&mut self) {
        self.change(Gauge::pause);
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn days(state: &State) -> Vec<Day> {
    telemetry::days(now(), &state.zone.clone().unwrap_or_else(TimeZone::system))
}

/// Differs once a run has ended, which is committed with the session's fact. It also does after time offline.
fn turns(known: &Known) -> (bool, u64) {
    let turn = |session: &Session| {
        derive_id(session.id.0, &session.turned_at.0.to_be_bytes()) ^ u64::from(session.run.is_some())
    };
    (known.is_live(), known.facts.all::<Session>().map(turn).fold(0, u64::wrapping_add))
}
