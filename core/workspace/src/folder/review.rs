//! Which of a folder's files differ from its base, and by how much.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reins_model::files::{ChangeKind, Changes, FileChange, FilePath, PAGE_FILES};
use reins_model::limits::PAGE_BYTES;
use sha2::{Digest, Sha256};

use super::Folder;
use crate::git::{Git, is_repository};
use crate::snapshot::{Pairs, SUBMODULE, Scratch, Version, between, dirty};
use crate::worktree::bases;

const PATIENCE: Duration = Duration::from_secs(30);

/// The repository that a folder is in.
pub(super) struct Repository {
    /// In the folder.
    pub(super) git: Git,
    pub(super) top: PathBuf,
    /// From the top to the folder. Git's paths begin with it, and a device's do not.
    pub(super) prefix: PathBuf,
    pub(super) head: Option<String>,
    pub(super) branch: Option<String>,
    pub(super) scratch: Scratch,
}

impl Folder {
    /// The files from the `from`th on.
    pub async fn changes(&self, from: u32) -> Result<Changes, String> {
        let repository = self.repository().await?;
        let (git, head) = (&repository.git, repository.head.as_deref());
        let (base, uncommitted) = tokio::try_join!(self.base(&repository), repository.uncommitted())?;
        let mut pairs = between(git, base.as_deref(), head).await?;
        for (path, (committed, now)) in &uncommitted {
            pairs.entry(path.clone()).or_insert((committed.clone(), Version::Absent)).1 = now.clone();
        }
        let differences = repository.scratch.compare(&pairs).await?;
        let is_uncommitted = |path: &PathBuf| uncommitted.get(path).is_some_and(|(before, after)| before != after);
        let (mut files, mut bytes) = (Vec::new(), 0);
        for difference in differences.iter().skip(from as usize).take(PAGE_FILES) {
            if bytes >= PAGE_BYTES {
                break;
            }
            let (path, renamed_from) = (&difference.path, difference.renamed_from.as_ref());
            let kind = match pairs.get(path) {
                _ if renamed_from.is_some() => ChangeKind::Renamed,
                Some((Version::Absent, _)) => ChangeKind::Added,
                Some((_, Version::Absent)) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            bytes += path.as_os_str().len() + renamed_from.map_or(0, |it| it.as_os_str().len());
            let before = pairs.get(renamed_from.unwrap_or(path)).map_or(&Version::Absent, |(before, _)| before);
            let after = pairs.get(path).map_or(&Version::Absent, |(_, after)| after);
            files.push(FileChange {
                version: format!("{before} {after}"),
                file: repository.served(path),
                renamed_from: renamed_from.map(|it| repository.served(it)),
                kind,
                lines: difference.lines,
                uncommitted: is_uncommitted(path) || renamed_from.is_some_and(is_uncommitted),
            });
        }
        let sum = |sum: (u32, u32), it: (u32, u32)| (sum.0.saturating_add(it.0), sum.1.saturating_add(it.1));
        let (added, removed) = differences.iter().filter_map(|it| it.lines).fold((0, 0), sum);
        let unpushed = match head {
            _ if git.run(&["remote"]).await?.is_empty() => None,
            Some(head) => git.text(&["rev-list", "--count", head, "--not", "--remotes", "--"]).await?.parse().ok(),
            None => Some(0),
        };
        let (total, end) = (differences.len() as u32, from.saturating_add(files.len() as u32));
        Ok(Changes {
            files,
            next: (end < total).then_some(end),
            total,
            added,
            removed,
            uncommitted: uncommitted.keys().filter(|it| is_uncommitted(it)).count() as u32,
            digest: repository.digest(&uncommitted),
            branch: repository.branch,
            unpushed,
        })
    }

    pub(super) async fn repository(&self) -> Result<Repository, String> {
        if self.dir.is_dir() && !is_repository(&self.dir) {
            return Err(format!(
                "{} is not a git repository. Run `git init` there to track changes.",
                self.dir.display()
            ));
        }
        let git = Git::reading(&self.dir, &self.path).await?.patience(PATIENCE);
        let (top, prefix, head, branch) = tokio::try_join!(
            git.place(&["--show-toplevel"]),
            git.place(&["--show-prefix"]),
            git.commit("HEAD"),
            git.branch()
        )?;
        // `core.worktree` can name any folder.
        if top.join(&prefix).canonicalize().ok() != self.dir.canonicalize().ok() {
            return Err(format!("This repository's files are in {}. Add that folder as the project.", top.display()));
        }
        if !prefix.as_os_str().is_empty() && git.ask(&["check-ignore", "--quiet", "."]).await?.is_some() {
            return Err(format!("Git ignores {}. Run `git init` there to track changes.", self.dir.display()));
        }
        let scratch = Scratch::new(&git.at(&top)).await?;
        Ok(Repository { git: git.env("GIT_LITERAL_PATHSPECS", "1"), top, prefix, head, branch, scratch })
    }

    /// HEAD, or for a worktree the newest commit that it shares with the project's branch.
    pub(super) async fn base(&self, repository: &Repository) -> Result<Option<String>, String> {
        let (Some(fork), Some(head)) = (&self.fork, &repository.head) else { return Ok(repository.head.clone()) };
        let mut others = bases(&repository.git, fork.branch.as_deref()).await?;
        others.extend(repository.git.commit(&fork.commit).await?);
        let args: Vec<_> = ["merge-base", head].into_iter().chain(others.iter().map(String::as_str)).collect();
        let shared = if others.is_empty() { None } else { repository.git.ask(&args).await? };
        Ok(shared.or(Some(head.clone())))
    }
}

impl Repository {
    /// Each path that git finds changed, as it is in HEAD and as a commit would have it.
    pub(super) async fn uncommitted(&self) -> Result<Pairs, String> {
        let dirty = dirty(&self.git, "dirty", Path::new(".")).await?;
        let there = dirty.iter().filter(|(_, it)| !it.gone).map(|(path, _)| path.clone());
        let mut now = self.on_disk(there.collect()).await?;
        let mut after = |path: &PathBuf| now.remove(path).unwrap_or(Version::Absent);
        Ok(dirty.into_iter().map(|(path, it)| (path.clone(), (it.committed, after(&path)))).collect())
    }

    /// A repository inside this one is known by its commit.
    pub(super) async fn on_disk(&self, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Version>, String> {
        let mut versions = self.scratch.capture(paths).await?;
        for (path, version) in &mut versions {
            if matches!(version, Version::Unread(_))
                && self.top.join(path).join(".git").exists()
                && let Ok(Some(id)) = self.git.at(&self.top.join(path)).commit("HEAD").await
            {
                *version = Version::Object { mode: SUBMODULE, id };
            }
        }
        Ok(versions)
    }

    pub(super) fn digest(&self, uncommitted: &Pairs) -> String {
        let mut hash = Sha256::new_with_prefix(format!("{:?}\0{:?}\0", self.head, self.branch));
        for (path, (_, now)) in uncommitted.iter().filter(|(_, (before, after))| before != after) {
            hash.update(path.as_os_str().as_bytes());
            hash.update(format!("\0{now}\0"));
        }
        hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn served(&self, path: &Path) -> FilePath {
        FilePath(path.strip_prefix(&self.prefix).unwrap_or(path).as_os_str().as_bytes().into())
    }
}
