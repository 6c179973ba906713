//! What a machine and its sessions' processes are using. It is sampled only while someone is watching.

mod busy;
mod gpus;
mod sensors;
mod sessions;

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

pub use busy::is_busy;
use reins_model::{Load, MachineId, SAMPLE_MS};
use sensors::Sensors;
use tokio::sync::watch;
use tokio::task::{AbortHandle, spawn_blocking};

/// Use of the CPU is the difference between two readings, and the first sample should not keep anyone waiting.
const FIRST_SPAN: Duration = Duration::from_millis(400);

/// Takes one series of samples, however many are watching.
pub(crate) struct Sampler {
    machine: MachineId,
    running: Mutex<Weak<Running>>,
}

pub(crate) struct Watching {
    latest: watch::Receiver<Option<Load>>,
    _running: Arc<Running>,
}

struct Running {
    latest: watch::Receiver<Option<Load>>,
    task: AbortHandle,
}

impl Sampler {
    pub(crate) fn new(machine: MachineId) -> Sampler {
        Sampler { machine, running: Mutex::default() }
    }

    pub(crate) fn watch(&self) -> Watching {
        let mut slot = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let running = slot.upgrade().unwrap_or_else(|| {
            let (samples, latest) = watch::channel(None);
            Arc::new(Running { latest, task: tokio::spawn(sample(self.machine, samples)).abort_handle() })
        });
        *slot = Arc::downgrade(&running);
        Watching { latest: running.latest.clone(), _running: running }
    }
}

impl Watching {
    /// The latest sample that it has not had. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Option<Load> {
        self.latest.changed().await.ok()?;
        self.latest.borrow_and_update().clone()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn sample(machine: MachineId, samples: watch::Sender<Option<Load>>) -> Option<()> {
    let mut sensors = spawn_blocking(move || Sensors::open(machine)).await.ok()?;
    let mut gpus = gpus::Gpus::default();
    tokio::time::sleep(FIRST_SPAN).await;
    let mut beat = tokio::time::interval(Duration::from_millis(SAMPLE_MS));
    beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    for number in 1.. {
        beat.tick().await;
        let (read, gpus) = tokio::join!(spawn_blocking(move || (sensors.read(), sensors)), gpus.read());
        let load;
        (load, sensors) = read.ok()?;
        samples.send_replace(Some(Load { number, gpus, ..load }));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn sampling_begins_with_the_first_watcher_is_shared_and_ends_with_the_last() {
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        let sampler = Sampler::new(MachineId(1));
        assert_eq!(tasks(), 0);
        let mut first = sampler.watch();
        assert_eq!(first.next().await.unwrap().number, 1);
        let mut second = sampler.watch();
        assert_eq!((second.next().await.unwrap().number, tasks()), (1, 1));
        drop(first);
        assert_eq!(second.next().await.unwrap().number, 2);

        let mut samples = second.latest.clone();
        drop(second);
        assert!(samples.changed().await.is_err());
        assert_eq!(tasks(), 0);
        assert_eq!(sampler.watch().next().await.unwrap().number, 1);
    }
}
