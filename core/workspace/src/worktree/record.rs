//! What is written down about one worktree, so that a call that was cut off can be finished by the next.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::disk::{At, blocking, present};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) stage: Stage,
    /// Its name in the home. The branch's is made from it.
    pub(super) folder: String,
    /// The repository's own `.git`.
    pub(super) repository: PathBuf,
    /// Where the project is in the repository.
    pub(super) prefix: PathBuf,
    /// The project's branch and commit when the worktree was first made.
    pub(super) base: Option<String>,
    pub(super) start: String,
    /// What to check out. With no branch, the head is detached.
    pub(super) branch: Option<String>,
    pub(super) commit: String,
    /// Git's own folder for this worktree, once that is whole.
    pub(super) admin: Option<PathBuf>,
    pub(super) set_up: bool,
    /// When the look for unsaved work began, before the last removal.
    pub(super) inspected: Option<SystemTime>,
    /// What the person has yet to be told.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Nobody has been given the folder, and all in it can be made again.
    CheckingOut,
    /// Ignored files are being brought in.
    Filling,
    Ready,
    /// It was found safe to remove.
    Removing,
    Removed,
}

impl Record {
    pub(super) fn own_branch(&self) -> String {
        format!("reins/{}", self.folder)
    }
}

/// One key's place in the home, locked for as long as any clone lives.
#[derive(Clone)]
pub(super) struct Slot {
    pub(super) home: PathBuf,
    pub(super) dir: PathBuf,
    pub(super) key: String,
    pub(super) lock: Arc<File>,
}

impl Slot {
    pub(super) async fn lock(home: &Path, key: &str) -> Result<Slot, String> {
        let dir = place(home, key)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir).at(&dir)?;
        let home = home.canonicalize().at(home)?;
        let dir = place(&home, key)?;
        Ok(Slot { lock: Arc::new(lock(&dir.join("lock")).await?), home, dir, key: key.into() })
    }

    /// Git can fail if it lists a repository's worktrees while another is being registered.
    pub(super) async fn lock_registry(&self) -> Result<File, String> {
        lock(&self.home.join(".records/lock")).await
    }

    pub(super) fn read(&self) -> Result<Option<Record>, String> {
        read(&self.dir)
    }

    pub(super) async fn write(&self, record: &Record) -> Result<(), String> {
        let text =
            serde_json::to_vec(record).map_err(|_| "A worktree needs a project whose path is UTF-8. Rename it.")?;
        self.save("record.json", text).await
    }

    pub(super) async fn save(&self, name: &'static str, bytes: Vec<u8>) -> Result<(), String> {
        self.work(move |slot| {
            let draft = slot.dir.join("draft");
            let write = File::create(&draft).and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all()));
            write.and_then(|()| fs::rename(&draft, slot.dir.join(name))).at(&draft)?;
            File::open(&slot.dir).and_then(|dir| dir.sync_all()).at(&slot.dir)
        })
        .await
    }

    /// Blocking work goes on when its caller is cancelled, so it keeps the lock.
    pub(super) async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Slot) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let slot = self.clone();
        blocking(move || work(&slot)).await
    }

    /// A folder's name that no other key has or will have.
    pub(super) fn claim(&self, title: &str) -> Result<String, String> {
        let (slug, names) = (slug(title), self.home.join(".records/names"));
        fs::create_dir_all(&names).at(&names)?;
        let short = format!("{slug}-{}", &self.key[..self.key.len().min(8)]);
        match std::os::unix::fs::symlink(&self.key, names.join(&short)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error).at(&names),
            _ if names.join(&short).read_link().is_ok_and(|key| key == Path::new(&self.key)) => Ok(short),
            _ => Ok(format!("{slug}-{}", self.key)),
        }
    }

    pub(super) fn folder(&self, record: &Record) -> PathBuf {
        self.home.join(&record.folder)
    }

    pub(super) fn aside(&self, record: &Record) -> PathBuf {
        self.home.join("set-aside").join(&record.folder)
    }

    /// Moves `dir` to a place among what is set aside where nothing will touch it again.
    pub(super) fn shelve(&self, record: &Record, dir: &Path) -> Result<PathBuf, String> {
        let shelf = self.home.join("set-aside");
        let free =
            (1..).map(|n| shelf.join(format!("{}.{n}", record.folder))).find(|it| !present(it)).unwrap_or_default();
        fs::create_dir_all(&shelf).and_then(|()| fs::rename(dir, &free)).at(dir)?;
        Ok(free)
    }
}

pub(super) fn place(home: &Path, key: &str) -> Result<PathBuf, String> {
    if key.is_empty() || key.len() > 128 || !key.bytes().all(|it| it.is_ascii_hexdigit()) {
        return Err("A worktree's key must be hexadecimal. Start a new thread.".into());
    }
    Ok(home.join(".records").join(key))
}

/// A record is replaced whole, so it can be read without the lock.
pub(super) fn read(slot: &Path) -> Result<Option<Record>, String> {
    let file = slot.join("record.json");
    match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => serde_json::from_slice(&bytes.at(&file)?)
            .map_err(|_| format!("The worktree's record is damaged. Delete {}, then try again.", file.display())),
    }
}

async fn lock(path: &Path) -> Result<File, String> {
    let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            // A blocking wait could not be cancelled.
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
            Err(TryLockError::Error(error)) => return Err(error).at(path),
        }
    }
}

fn slug(title: &str) -> String {
    let words: Vec<_> =
        title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).take(6).collect();
    let slug = words.join("-").to_ascii_lowercase();
    if slug.is_empty() { "thread".into() } else { slug[..slug.len().min(40)].trim_end_matches('-').into() }
}
