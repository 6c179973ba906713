//! File notifications for many listeners, from one system watcher: a user may have only about a hundred of those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use notify::{Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::MINUTE;

/// Has a thread only while one of its posts follows something.
#[derive(Default)]
pub(crate) struct Sentry(Weak<Shared>);

/// One listener.
pub(crate) struct Post {
    shared: Arc<Shared>,
    listener: Arc<Listener>,
}

impl Sentry {
    pub(crate) fn post(&mut self) -> Post {
        let (shared, listener) = (self.0.upgrade().unwrap_or_default(), Arc::default());
        self.0 = Arc::downgrade(&shared);
        lock(&shared.state).listeners.push(Arc::downgrade(&listener));
        Post { shared, listener }
    }
}

impl Post {
    /// Replaces what it listens for. Each place is a real path and one below it, whose last part may be `*`. Neither
    /// need exist. Call it again after each change, as folders on the way may have come or gone.
    pub(crate) async fn follow(&self, places: Vec<(PathBuf, PathBuf)>) {
        let (shared, listener) = (self.shared.clone(), self.listener.clone());
        let follow = move || {
            let folders = places.iter().flat_map(|(root, below)| on_the_way(root, below)).collect();
            let places = places.iter().map(|(root, below)| root.join(below)).collect();
            let before = std::mem::replace(&mut *lock(&listener.wants), Wants { places, folders });
            // What has just happened to a new place was not listened for.
            if before.places != lock(&listener.wants).places {
                listener.touched.notify_one();
            }
            shared.renew();
        };
        _ = tokio::task::spawn_blocking(follow).await;
    }

    /// Returns when a place may have changed since it last returned. Cancel-safe.
    pub(crate) async fn changed(&self) {
        let is_blind = lock(&self.shared.state).is_blind;
        tokio::select! {
            () = self.listener.touched.notified() => {}
            () = tokio::time::sleep(MINUTE), if is_blind => lock(&self.shared.state).is_stale = true,
        }
    }
}

#[derive(Default)]
struct Shared {
    /// Apart from `state`, because the watcher's thread needs that while a folder is being added.
    watcher: Mutex<Option<RecommendedWatcher>>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    listeners: Vec<Weak<Listener>>,
    folders: BTreeSet<PathBuf>,
    /// One of `folders` may now be another of the same name.
    is_stale: bool,
    /// The system refused a watch, so listeners look each minute until it does not.
    is_blind: bool,
}

#[derive(Default)]
struct Listener {
    wants: Mutex<Wants>,
    touched: Notify,
}

#[derive(Default)]
struct Wants {
    places: Vec<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

impl Shared {
    fn renew(&self) {
        let mut watcher = lock(&self.watcher);
        let mut state = lock(&self.state);
        state.listeners.retain(|listener| listener.strong_count() > 0);
        let folders: BTreeSet<PathBuf> = state.listeners().flat_map(|it| lock(&it.wants).folders.clone()).collect();
        if folders == state.folders && !state.is_stale {
            return;
        }
        (state.folders, state.is_stale) = (folders.clone(), false);
        drop(state);
        let mut refusal = None;
        *watcher = (!folders.is_empty()).then(|| self.watch(&folders, &mut refusal)).flatten();
        let mut state = lock(&self.state);
        state.is_blind = refusal.inspect(|error| tracing::warn!(%error, "could not watch a folder")).is_some();
        // What happened before the new watcher began gave it no event.
        state.listeners().for_each(|listener| listener.touched.notify_one());
    }

    fn watch(&self, folders: &BTreeSet<PathBuf>, refusal: &mut Option<notify::Error>) -> Option<RecommendedWatcher> {
        let state = self.state.clone();
        // `CORE` leaves out opening and closing, or each look would report a change.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |event| lock(&state).hear(event), config);
        let mut watcher = watcher.map_err(|error| *refusal = Some(error)).ok()?;
        for folder in folders {
            let error = watcher.watch(folder, RecursiveMode::NonRecursive).err();
            *refusal = error.filter(|error| !matches!(error.kind, ErrorKind::PathNotFound)).or(refusal.take());
        }
        Some(watcher)
    }
}

impl State {
    fn listeners(&self) -> impl Iterator<Item = Arc<Listener>> {
        self.listeners.iter().filter_map(Weak::upgrade)
    }

    fn hear(&mut self, event: notify::Result<Event>) {
        // None when events were lost.
        let paths = event.ok().filter(|event| !event.need_rescan()).map(|event| event.paths);
        let any = |is: &dyn Fn(&PathBuf) -> bool| paths.as_ref().is_none_or(|paths| paths.iter().any(is));
        self.is_stale |= any(&|path| self.folders.contains(path));
        for listener in self.listeners() {
            if any(&|path| lock(&listener.wants).places.iter().any(|place| concerns(path, place))) {
                listener.touched.notify_one();
            }
        }
    }
}

fn concerns(path: &Path, place: &Path) -> bool {
    place.starts_with(path) || place.ends_with("*") && place.parent() == path.parent()
}

/// The folders from `root` down to the place, as far as they exist. If `root` is missing, the one that it would come in.
fn on_the_way(root: &Path, below: &Path) -> Vec<PathBuf> {
    let is_folder = |path: &&Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
    if !is_folder(&root) {
        return root.ancestors().find(is_folder).map(Path::to_owned).into_iter().collect();
    }
    let place = root.join(below);
    let upwards: Vec<&Path> = place.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).collect();
    upwards.into_iter().rev().take_while(is_folder).map(Path::to_owned).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
