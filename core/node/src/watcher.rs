//! Noticing the events that waits and workflows are set off by.

mod branch;
mod checks;
mod program;
mod sentry;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reins_model::{Sight, SightState, Time, Trigger, Watch, WatchId};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

pub(crate) use sentry::{Post, Sentry};

use crate::workflows::Schedule;

/// Looks out for a set of watches. With none, it has no task, timer or thread.
#[derive(Default)]
pub struct Watcher {
    watches: BTreeMap<WatchId, Watched>,
    path: OsString,
    sentry: Sentry,
    sighted: Arc<Notify>,
}

impl Watcher {
    pub fn start() -> Watcher {
        Watcher::default()
    }

    /// Replaces the whole set. Programs are found on `path`. It must be called within a tokio runtime.
    pub fn set(&mut self, watches: Vec<Watch>, path: OsString) {
        let (mut before, is_same_path) = (std::mem::take(&mut self.watches), self.path == path);
        self.path = path;
        for watch in watches {
            let same =
                before.remove(&watch.id).filter(|it| it.watch.dir == watch.dir && it.watch.trigger == watch.trigger);
            let (looking, given) = match same {
                Some(old) if is_same_path && [&old.watch.seen, &old.given].contains(&&watch.seen) => {
                    (old.looking, old.given)
                }
                // A value that was seen some other way may be newer than the last look here.
                other => (self.begin(&watch), other.and_then(|old| old.given)),
            };
            self.watches.insert(watch.id, Watched { watch, looking, given });
        }
    }

    /// The next sight whose value is neither its watch's `seen` nor the last one given for it. Cancel-safe.
    pub async fn next(&mut self) -> (WatchId, Sight) {
        loop {
            if let Some(news) = self.watches.values_mut().find_map(Watched::take_news) {
                return news;
            }
            self.sighted.notified().await;
        }
    }

    fn begin(&mut self, watch: &Watch) -> Looking {
        let (latest, seen) = watch::channel(None);
        let mut eye = Eye { latest, sighted: self.sighted.clone(), complaint: None };
        let (dir, path) = (PathBuf::from(&watch.dir), self.path.clone());
        let task = match watch.trigger.clone() {
            Trigger::Schedule { text } => tokio::spawn(async move { follow_schedule(&text, &mut eye).await }),
            Trigger::Branch { name } => {
                let post = self.sentry.post();
                tokio::spawn(async move { branch::follow(&dir, &name, &path, &post, &mut eye).await })
            }
            Trigger::Checks { pull } => tokio::spawn(async move { checks::follow(&dir, &pull, &path, &mut eye).await }),
            Trigger::Emit { .. } | Trigger::Unknown => tokio::spawn(async {}),
        };
        Looking { task, latest: seen }
    }
}

/// How `trigger` stands now, or a sentence on why it cannot be waited for.
pub async fn look(dir: &Path, trigger: &Trigger, path: &OsStr) -> Result<Sight, String> {
    let sight = match trigger {
        Trigger::Schedule { text } => {
            Schedule::parse(text).map_err(Trouble::Gone).and_then(|it| due(&it, reins_link::now()))
        }
        Trigger::Branch { name } => branch::look(dir, name, path).await,
        Trigger::Checks { pull } => checks::look(dir, pull, path).await,
        Trigger::Emit { name } => {
            let text = format!("Waiting for `reins emit {}`.", reins_model::event_name(name)?);
            Ok(Sight { value: String::new(), state: SightState::NotYet, text })
        }
        Trigger::Unknown => return Err("This machine's Reins is too old to wait for that. Update it.".to_owned()),
    };
    sight.map_err(|(Trouble::Gone(reason) | Trouble::Unseen(reason))| reason)
}

/// Waits until the clock says `time`, or for ever if there is none.
pub(crate) async fn reach(time: Option<Time>) {
    let Some(time) = time else { return std::future::pending().await };
    while reins_link::now() < time {
        doze(time).await;
    }
}

const MINUTE: Duration = Duration::from_secs(60);
/// The value of whatever is no longer there to be watched.
const GONE: &str = "gone";

/// Why a look gave no sight, as a sentence.
#[derive(Debug)]
enum Trouble {
    /// The thing is not there, which is news.
    Gone(String),
    /// It could not be looked at, which says nothing of how it stands.
    Unseen(String),
}

struct Watched {
    watch: Watch,
    looking: Looking,
    given: Option<String>,
}

struct Looking {
    task: JoinHandle<()>,
    latest: watch::Receiver<Option<Sight>>,
}

/// Where a task leaves what it last saw. Sights that nobody took in time are merged, not queued.
struct Eye {
    latest: watch::Sender<Option<Sight>>,
    sighted: Arc<Notify>,
    complaint: Option<String>,
}

impl Watched {
    fn take_news(&mut self) -> Option<(WatchId, Sight)> {
        let latest = self.looking.latest.borrow();
        let sight = latest.as_ref()?;
        let is_old = |known: &String| match (&self.watch.trigger, known.parse::<i64>(), sight.value.parse::<i64>()) {
            // The clock may have been set back.
            (Trigger::Schedule { .. }, Ok(known), Ok(due)) => due <= known,
            _ => *known == sight.value,
        };
        if self.watch.seen.iter().chain(&self.given).any(is_old) {
            return None;
        }
        self.given = Some(sight.value.clone());
        Some((self.watch.id, sight.clone()))
    }
}

impl Drop for Looking {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Eye {
    fn saw(&mut self, look: Result<Sight, Trouble>) {
        let sight = match look {
            Ok(sight) => sight,
            Err(Trouble::Gone(text)) => Sight { value: GONE.to_owned(), state: SightState::Failed, text },
            Err(Trouble::Unseen(reason)) => {
                if self.complaint.as_ref() != Some(&reason) {
                    tracing::warn!("A wait or a workflow cannot see its event. {reason}");
                }
                self.complaint = Some(reason);
                return;
            }
        };
        self.complaint = None;
        self.latest.send_replace(Some(sight));
        self.sighted.notify_one();
    }
}

async fn follow_schedule(text: &str, eye: &mut Eye) {
    loop {
        // Read anew each time, since the machine may have moved to another zone.
        let (schedule, now) = (Schedule::parse(text), reins_link::now());
        let next = schedule.as_ref().ok().and_then(|schedule| schedule.next(now));
        eye.saw(schedule.map_err(Trouble::Gone).and_then(|schedule| due(&schedule, now)));
        let Some(next) = next else { return };
        doze(next).await;
    }
}

/// The value is the latest due time in milliseconds, so any number of missed ones are one sight.
fn due(schedule: &Schedule, now: Time) -> Result<Sight, Trouble> {
    let latest = schedule.latest(now).and_then(|latest| Some((latest, schedule.local(latest)?)));
    let (latest, local) = latest.ok_or_else(|| Trouble::Gone("That schedule is never due.".to_owned()))?;
    let text = format!("It was due at {}.", local.strftime("%H:%M %Z on %A %Y-%m-%d"));
    Ok(Sight { value: latest.0.to_string(), state: SightState::Happened, text })
}

/// A timer does not count time asleep, so a long wait is taken a minute at a time.
async fn doze(until: Time) {
    tokio::time::sleep(until.after(reins_link::now()).min(MINUTE)).await;
}
