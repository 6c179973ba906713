//! What a run changed in its repository, as the node sees it for itself.

mod reflog;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reins_model::Changed;

use crate::disk::blocking;
use crate::git::{Git, is_repository};
use crate::snapshot::{Dirty, Pairs, SUBMODULE, Scratch, Stamp, Version, between, dirty, raw};
use reflog::Mark;

const PATIENCE: Duration = Duration::from_secs(15);

/// A repository as it was when a run began.
pub struct Baseline {
    /// The repository, then its submodules.
    repositories: Vec<Start>,
}

impl Baseline {
    /// May be called a little after `since`: what was written or committed in between counts as the run's.
    /// None if `dir` is not in a repository, or git cannot say in time.
    pub async fn take(dir: &Path, path: &OsStr, since: SystemTime) -> Option<Baseline> {
        let take = async {
            let git = Git::reading(dir, path).await.ok()?;
            let top = git.place(&["--show-toplevel"]).await.ok()?;
            // Git sees nothing of a folder that it ignores.
            if top != dir
                && git.ask(&["check-ignore", "--quiet", "."]).await.ok()?.is_some()
                && top != dir.canonicalize().ok()?
            {
                return None;
            }
            let (mut repositories, mut next) = (Vec::new(), vec![git.at(&top)]);
            while let Some(git) = next.pop() {
                for submodule in submodules(&git).await.ok()? {
                    next.push(Git::reading(&submodule, path).await.ok()?);
                }
                repositories.push(Start::take(git, since).await.ok()?);
            }
            Some(Baseline { repositories })
        };
        if is_repository(dir) { tokio::time::timeout(PATIENCE, Box::pin(take)).await.ok()? } else { None }
    }

    /// None if git cannot say in time.
    pub async fn changed(&self) -> Option<Changed> {
        let count = async {
            let mut changed = Changed::default();
            for start in &self.repositories {
                start.count(&mut changed).await.ok()?;
            }
            Some(changed)
        };
        tokio::time::timeout(PATIENCE, Box::pin(count)).await.ok()?
    }
}

struct Start {
    git: Git,
    since: SystemTime,
    mark: Mark,
    scratch: Scratch,
    /// What was already uncommitted.
    dirty: BTreeMap<PathBuf, Version>,
}

impl Start {
    async fn take(git: Git, since: SystemTime) -> Result<Start, String> {
        let (mark, scratch, dirty) =
            tokio::try_join!(Mark::find(&git, since), Scratch::new(&git), dirty(&git, "all", Path::new(".")))?;
        // A quick agent may already have committed what the person left uncommitted.
        let committed = between(&git, mark.start.as_deref(), git.commit("HEAD").await?.as_deref()).await?;
        let paths = untouched(&git, dirty.into_keys().chain(committed.into_keys()).collect(), since).await?;
        let mut dirty = scratch.capture(paths.iter().cloned().collect()).await?;
        let still = untouched(&git, paths, since).await?;
        dirty.retain(|path, _| still.contains(path));
        Ok(Start { git, since, mark, scratch, dirty })
    }

    async fn count(&self, changed: &mut Changed) -> Result<(), String> {
        // The run may have set up a filter since.
        let git = Git::reading(&self.git.dir, &self.git.path).await?;
        let head = git.commit("HEAD").await?;
        let (journey, dirty) =
            tokio::try_join!(self.mark.journey(&git, head.as_deref()), dirty(&git, "all", Path::new(".")))?;
        let mut pairs = if journey.straight {
            between(&git, self.mark.start.as_deref(), head.as_deref()).await?
        } else if journey.made.is_empty() {
            Pairs::new()
        } else {
            let each = ["diff-tree", "--stdin", "--root", "--no-commit-id", "-r", "-z", "--raw", "--no-renames"];
            raw(&git.feed(&each, (journey.made.join("\n") + "\n").as_bytes()).await?)
        };
        let on_disk: BTreeSet<_> = dirty.keys().chain(self.dirty.keys()).cloned().collect();
        for (path, Dirty { committed, .. }) in dirty {
            pairs.entry(path).or_insert((committed, Version::Absent));
        }
        for (path, before) in &self.dirty {
            pairs.entry(path.clone()).or_insert((Version::Absent, Version::Absent)).0 = before.clone();
        }
        let same = untouched(&git, on_disk.clone(), self.since).await?;
        pairs.retain(|path, _| !same.contains(path));
        let scratch = self.scratch.with(&git);
        for (path, after) in scratch.capture(on_disk.difference(&same).cloned().collect()).await? {
            pairs.entry(path).and_modify(|pair| pair.1 = after);
        }
        // A submodule is counted by its own files.
        let submodule = |version: &Version| matches!(version, Version::Object { mode: SUBMODULE, .. });
        pairs.retain(|_, (before, after)| !submodule(before) && !submodule(after));
        for difference in scratch.compare(&pairs).await? {
            let (added, removed) = difference.lines.unwrap_or_default();
            changed.files += 1;
            changed.added = changed.added.saturating_add(added);
            changed.removed = changed.removed.saturating_add(removed);
        }
        changed.commits += journey.made.len() as u32;
        Ok(())
    }
}

/// Those of `paths` that have not changed `since`. A file that is gone has only its folder's time to go by.
async fn untouched(git: &Git, mut paths: BTreeSet<PathBuf>, since: SystemTime) -> Result<BTreeSet<PathBuf>, String> {
    let top = git.dir.clone();
    blocking(move || {
        paths.retain(|path| {
            let found = path.ancestors().find_map(|it| top.join(it).symlink_metadata().ok());
            found.is_some_and(|it| Stamp::from(&it).changed < since)
        });
        Ok(paths)
    })
    .await
}

/// Those that are checked out.
async fn submodules(git: &Git) -> Result<Vec<PathBuf>, String> {
    if !git.dir.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let listed =
        git.ask(&["config", "--null", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]).await?;
    let listed = listed.unwrap_or_default();
    let dirs = listed.split('\0').filter_map(|it| git.dir.join(it.split_once('\n')?.1).canonicalize().ok());
    let inside = dirs.filter(|dir| dir.starts_with(&git.dir) && *dir != git.dir && dir.join(".git").exists());
    Ok(inside.collect::<BTreeSet<_>>().into_iter().collect())
}
