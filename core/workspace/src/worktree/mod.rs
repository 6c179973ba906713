//! A session's own checkout of its project, on its own branch.

mod aside;
mod copy;
mod make;
mod merged;
mod record;
mod remove;
mod unsaved;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::folder::{Folder, Fork};
pub(crate) use merged::bases;
use record::{Record, Slot, Stage};

/// Calls for one key take turns, across processes too. One that is cut off is finished by the next.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub project: PathBuf,
    /// Holds all worktrees, and what is set aside.
    pub home: PathBuf,
    /// Unique, in hexadecimal.
    pub key: String,
    /// Any text. The folder and branch are named for it when they are first made.
    pub name: String,
    /// Ignored files to bring, as globs from the project's folder.
    pub copy: Vec<String>,
    /// Ignored files that are not worth setting aside, likewise.
    pub build_output: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ensured {
    /// Where to work: the project may be a subfolder of its repository.
    pub dir: PathBuf,
    pub needs_setup: bool,
    /// What was done, for the thread. None if it was there already.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    pub removed: bool,
    /// What was done, or why it was kept.
    pub note: String,
}

impl Worktree {
    /// Makes it, or brings it back. If it is there, no process is started. Git is looked for on `path`.
    pub async fn ensure(&self, path: &OsStr) -> Result<Ensured, String> {
        let slot = Slot::lock(&self.home, &self.key).await?;
        let mut record = match slot.read()? {
            Some(record) => record,
            None => Box::pin(make::plan(self, &slot, path)).await?,
        };
        Box::pin(remove::settle(self, &slot, &mut record, path)).await?;
        Box::pin(make::finish(self, &slot, &mut record, path)).await?;
        let notes = std::mem::take(&mut record.notes);
        if !notes.is_empty() {
            slot.write(&record).await?;
        }
        let dir = slot.folder(&record).join(&record.prefix).components().collect();
        Ok(Ensured { dir, needs_setup: !record.set_up, note: (!notes.is_empty()).then(|| notes.join(" ")) })
    }

    /// For reading its files, and its changes since it left the project's branch. Makes nothing and never waits.
    pub fn folder(&self, path: &OsStr) -> Result<Folder, String> {
        match record::read(&record::place(&self.home, &self.key)?)? {
            Some(record) if record.stage == Stage::Ready => {
                let mut folder = Folder::new(&self.home.join(record.folder).join(record.prefix), path);
                folder.fork = Some(Fork { branch: record.base, commit: record.start });
                Ok(folder)
            }
            Some(Record { stage: Stage::Removing | Stage::Removed, .. }) => {
                Err("This session's worktree was removed. Bring the session back to see its files.".into())
            }
            _ => Err("This session's worktree is not made yet. Try again once the session has started.".into()),
        }
    }

    /// Records that the project's `setup` command succeeded.
    pub async fn set_up(&self) -> Result<(), String> {
        let slot = Slot::lock(&self.home, &self.key).await?;
        match slot.read()? {
            Some(record) if record.stage == Stage::Ready => slot.write(&Record { set_up: true, ..record }).await,
            _ => {
                Err("The worktree was removed while it was being set up. Bring the session back to make it again."
                    .into())
            }
        }
    }

    /// Removes it if nothing would be lost and nothing is working in it.
    pub async fn remove(&self, path: &OsStr) -> Result<Removal, String> {
        let slot = Slot::lock(&self.home, &self.key).await?;
        let Some(mut record) = slot.read()? else {
            return Ok(Removal { removed: true, note: "There was no worktree to remove.".into() });
        };
        Box::pin(remove::settle(self, &slot, &mut record, path)).await?;
        if record.stage != Stage::Removed {
            // Even of a worktree that was deleted by hand, git may hold staged files and commits.
            Box::pin(make::finish(self, &slot, &mut record, path)).await?;
            if let Some(reason) = Box::pin(remove::begin(self, &slot, &mut record, path)).await? {
                let note = format!("Kept the worktree at {}: {reason}", slot.folder(&record).display());
                return Ok(Removal { removed: false, note });
            }
            Box::pin(remove::settle(self, &slot, &mut record, path)).await?;
        }
        Ok(Removal { removed: true, note: record.notes.join(" ") })
    }
}

/// Git's folder for each linked worktree of `repository`, with the worktree that it names, if any.
fn registered(repository: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
    let named = |admin: &Path| {
        let link = admin.join(std::fs::read_to_string(admin.join("gitdir")).ok()?.trim_end_matches('\n'));
        let mut folder = PathBuf::new();
        // It may be relative, and the folder may be gone.
        for part in link.parent()?.components() {
            if part == std::path::Component::ParentDir {
                folder.pop();
            } else {
                folder.push(part);
            }
        }
        link.ends_with(".git").then_some(folder)
    };
    let entries = std::fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten();
    entries.map(|entry| (entry.path(), named(&entry.path()))).collect()
}

/// The first few of `paths`, for a sentence.
fn some_of<P: AsRef<Path>>(paths: &[P]) -> String {
    let shown: Vec<_> = paths.iter().take(3).map(|it| it.as_ref().to_string_lossy()).collect();
    match paths.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
