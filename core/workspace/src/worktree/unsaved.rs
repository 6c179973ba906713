//! Looking for anything that removing a worktree would lose or disturb.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{registered, some_of};
use crate::disk::{blocking, present};
use crate::git::{ACTING, Git, as_path, fields, quoted};
use crate::snapshot::dirty;

const UNFINISHED: [(&str, &str); 7] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

pub(super) enum Verdict {
    /// With every file that git can make again, from the worktree's top.
    Safe(Vec<PathBuf>),
    /// With the reason.
    Keep(String),
}

pub(super) async fn inspect(folder: &Path, admin: &Path, repository: &Path, path: &OsStr) -> Result<Verdict, String> {
    let keep = |reason: String| Ok(Verdict::Keep(reason));
    if present(&admin.join("locked")) {
        return keep("it is locked. Run `git worktree unlock` on it to let it go.".into());
    }
    let mut others = registered(repository).into_iter().filter_map(|(_, named)| named);
    if let Some(inner) = others.find(|it| it.starts_with(folder) && it != folder && it.exists()) {
        return keep(format!("another worktree is inside it, at {}. Remove that one first.", inner.display()));
    }
    for store in submodule_stores(&admin.join("modules")) {
        // The submodule's own folder may be gone.
        let git = Git::without_hooks(folder, path).env("GIT_DIR", &store).env("GIT_WORK_TREE", folder);
        let unpushed = ["rev-list", "-1", "--reflog", "--exclude=refs/tags/*", "--all", "--not", "--remotes", "--"];
        if !git.disarmed(&[]).await?.run(&unpushed).await?.is_empty() {
            let name = store.strip_prefix(admin.join("modules")).unwrap_or(&store).display();
            return keep(format!("the submodule {name} has commits that were never pushed. Push them to let it go."));
        }
    }
    let (mut held, mut next) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = next.pop() {
        // The person's own filters, such as LFS, are needed to tell that their files are unchanged.
        let git =
            Git::without_hooks(&folder.join(&inner), path).disarmed(&["global", "system"]).await?.patience(ACTING);
        let own = git.place(&["--git-dir"]).await?;
        if let Some((_, what)) = UNFINISHED.iter().find(|(file, _)| present(&own.join(file))) {
            return keep(format!("a {what} is in progress. Finish or abort it to let it go."));
        }
        let listed = git.run(&["ls-files", "-z", "--stage", "-v"]).await?;
        let entries: Vec<_> = fields(&listed).filter_map(Entry::parse).collect();
        let mut changed: Vec<_> = dirty(&git, "dirty", Path::new(".")).await?.into_keys().collect();
        changed.extend(hidden_edits(&git, &entries).await?);
        if !changed.is_empty() {
            let changed: Vec<_> = changed.iter().map(|it| inner.join(it)).collect();
            return keep(format!(
                "it has uncommitted changes ({}). Commit or discard them to let it go.",
                some_of(&changed)
            ));
        }
        held.push(inner.join(".git"));
        for entry in entries {
            let file = inner.join(entry.path);
            if !entry.submodule {
                held.push(file);
            } else if present(&folder.join(&file).join(".git")) {
                if !folder.join(&file).join(".git").is_file() {
                    return keep(format!("{} is a repository of its own. Move it out to let it go.", file.display()));
                }
                next.push(file);
            }
        }
    }
    Ok(Verdict::Safe(held))
}

/// A process whose current folder is inside. One that is just ending, or a read of the node's own, is waited for.
pub(super) async fn occupant(folder: &Path) -> Result<Option<String>, String> {
    let deadline = Instant::now() + Duration::from_secs(1);
    loop {
        let folder = folder.to_owned();
        let found = blocking(move || process_in(&folder)).await?;
        if found.is_none() || Instant::now() >= deadline {
            return Ok(found);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

struct Entry {
    path: PathBuf,
    id: String,
    submodule: bool,
    /// Marked assume-unchanged or skip-worktree, so that `status` does not look at it.
    hidden: bool,
}

impl Entry {
    fn parse(line: &[u8]) -> Option<Entry> {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        let mut words = std::str::from_utf8(&line[..tab]).ok()?.split(' ');
        let (hidden, submodule) = (words.next()? != "H", words.next()? == "160000");
        Some(Entry { path: as_path(&line[tab + 1..]), id: words.next()?.into(), submodule, hidden })
    }
}

async fn hidden_edits(git: &Git, entries: &[Entry]) -> Result<Vec<PathBuf>, String> {
    let there = entries.iter().filter(|it| it.hidden && !it.submodule && present(&git.dir.join(&it.path)));
    let (files, others): (Vec<_>, Vec<_>) = there.partition(|it| git.dir.join(&it.path).is_file());
    let mut edited: Vec<_> = others.into_iter().map(|it| it.path.clone()).collect();
    if !files.is_empty() {
        let input: String = files.iter().map(|it| quoted(&it.path) + "\n").collect();
        let ids = git.feed(&["hash-object", "--stdin-paths"], input.as_bytes()).await?;
        let pairs = files.iter().zip(ids.split(|&byte| byte == b'\n'));
        edited.extend(pairs.filter(|(file, id)| file.id.as_bytes() != *id).map(|(file, _)| file.path.clone()));
    }
    Ok(edited)
}

/// Git keeps a worktree's submodules in its folder for that worktree, and they go with it.
fn submodule_stores(modules: &Path) -> Vec<PathBuf> {
    let (mut stores, mut next) = (Vec::new(), vec![modules.to_owned()]);
    while let Some(dir) = next.pop() {
        if dir.join("HEAD").is_file() && dir.join("objects").is_dir() {
            next.push(dir.join("modules"));
            stores.push(dir);
        } else {
            let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
            next.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
        }
    }
    stores
}

fn process_in(folder: &Path) -> Result<Option<String>, String> {
    let mut system =
        System::new().map_err(|error| format!("Reins could not list the processes: {error}. Try again."))?;
    let kind = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind);
    let process = system.processes().values().find(|it| it.cwd().is_some_and(|cwd| cwd.starts_with(folder)));
    Ok(process.map(|it| format!("{} (process {})", it.name().display(), it.pid())))
}
