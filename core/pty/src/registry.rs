//! A node's terminals, by key.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use reins_grid::Screen;
use tokio::sync::{mpsc, watch};

use crate::emulator::Emulator;
use crate::viewer::Handle;
use crate::{Launch, Viewer, pump};

pub const MAX_TERMINALS: usize = 16;

/// Empty, it has no thread, file or allocation. Dropping it closes every terminal, and blocks until their processes
/// have gone: about a second if one ignores the hangup.
pub struct Terminals<K> {
    entries: Mutex<Vec<Entry<K>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("This machine already has {MAX_TERMINALS} terminals open. Close one first.")]
    TooMany,
    #[error("Could not start {} in {}: {source}", program.display(), dir.display())]
    Start { program: PathBuf, dir: PathBuf, source: io::Error },
}

/// Stays after it is closed, until its processes have gone.
struct Entry<K> {
    key: K,
    handle: Handle,
    thread: JoinHandle<()>,
}

impl<K: PartialEq> Terminals<K> {
    /// Attaches to the terminal of that key if its program still runs, leaving its size alone. Otherwise starts one.
    pub fn open(&self, key: K, launch: &Launch) -> Result<Viewer, OpenError> {
        let mut entries = self.entries();
        let open = || entries.iter().filter(|entry| entry.handle.is_open());
        let spent = match open().find(|entry| entry.key == key) {
            Some(entry) if !entry.handle.has_exited() => return Ok(Viewer::new(entry.handle.clone())),
            Some(entry) => Some(entry),
            None if open().count() < MAX_TERMINALS => None,
            None => Some(open().find(|entry| entry.handle.has_exited()).ok_or(OpenError::TooMany)?),
        };
        let failed = |source| OpenError::Start { program: launch.path(), dir: launch.dir.clone(), source };
        let (handle, thread) = start(launch).map_err(failed)?;
        if let Some(spent) = spent {
            spent.handle.close();
        }
        entries.push(Entry { key, handle: handle.clone(), thread });
        Ok(Viewer::new(handle))
    }

    /// Starts nothing. A terminal whose program has exited shows its last screen.
    pub fn attach(&self, key: &K) -> Option<Viewer> {
        let entries = self.entries();
        let entry = entries.iter().find(|entry| entry.handle.is_open() && entry.key == *key)?;
        Some(Viewer::new(entry.handle.clone()))
    }

    /// The keys of those whose programs still run.
    pub fn running(&self) -> Vec<K>
    where
        K: Clone,
    {
        let entries = self.entries();
        entries.iter().filter(|it| it.handle.is_open() && !it.handle.has_exited()).map(|it| it.key.clone()).collect()
    }

    /// Hangs up at once, whether or not the result is awaited. That completes when the processes have gone.
    pub fn close(&self, key: &K) -> impl Future<Output = ()> + Send + use<K> {
        let mut screens = Vec::new();
        for entry in self.entries().iter().filter(|entry| entry.key == *key) {
            entry.handle.close();
            screens.push(entry.handle.screen.clone());
        }
        async move {
            for mut screen in screens {
                while screen.changed().await.is_ok() {}
            }
        }
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry<K>>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| !entry.thread.is_finished());
        entries
    }
}

impl<K> Default for Terminals<K> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<K> Drop for Terminals<K> {
    fn drop(&mut self) {
        let entries = std::mem::take(self.entries.get_mut().unwrap_or_else(PoisonError::into_inner));
        entries.iter().for_each(|entry| entry.handle.close());
        for entry in entries {
            entry.thread.join().ok();
        }
    }
}

fn start(launch: &Launch) -> io::Result<(Handle, JoinHandle<()>)> {
    let (started, size, theme) = (launch.start()?, launch.size, launch.theme);
    let (requests, closing) = (mpsc::channel(16), watch::channel(false));
    let screen = watch::channel(Arc::new(Screen::blank(size)));
    let ends = pump::Ends { requests: requests.1, closing: closing.1, screen: screen.0 };
    let run = move || pump::run(started, Emulator::new(size, theme), ends);
    let thread = std::thread::Builder::new().name("terminal".into()).spawn(run)?;
    Ok((Handle { requests: requests.0, closing: closing.0, screen: screen.1 }, thread))
}
