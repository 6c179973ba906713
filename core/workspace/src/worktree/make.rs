//! Making a worktree: for the first time, after its removal, or after it was deleted by hand.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Record, Slot, Stage};
use super::{Worktree, aside, copy, registered};
use crate::disk::{At, present, remove_tree};
use crate::git::{Git, is_repository};
use crate::snapshot::dirty;

pub(super) async fn plan(worktree: &Worktree, slot: &Slot, path: &OsStr) -> Result<Record, String> {
    let project = worktree.project.display();
    if worktree.project.is_dir() && !is_repository(&worktree.project) {
        return Err(format!(
            "{project} is not a git repository. Run `git init` and commit there, or start without a worktree."
        ));
    }
    copy::check(&worktree.copy)?;
    let git = Git::reading(&worktree.project, path).await?;
    let Some(start) = git.commit("HEAD").await? else {
        return Err(format!("{project} has no commits yet. Make one, or start without a worktree."));
    };
    let prefix = git.place(&["--show-prefix"]).await?;
    if !prefix.as_os_str().is_empty() && git.run(&["ls-tree", "HEAD"]).await?.is_empty() {
        return Err(format!("Nothing in {project} is committed yet. Commit it, or start without a worktree."));
    }
    let (repository, base) = (git.place(&["--git-common-dir"]).await?, git.branch().await?);
    let (folder, commit) = (slot.claim(&worktree.name)?, start.clone());
    let mut record = Record {
        stage: Stage::Ready,
        folder,
        repository,
        prefix,
        base,
        start,
        branch: None,
        commit,
        admin: None,
        set_up: false,
        inspected: None,
        notes: Vec::new(),
    };
    record.branch = Some(record.own_branch());
    // Git still knows the worktree if it was only the record that was lost.
    record.admin = admin(slot, &record);
    if record.admin.is_none() {
        let from = record.base.as_deref().unwrap_or(&record.start[..8]);
        let note = format!("Made a worktree on the branch {}, from {from}.", record.own_branch());
        restart(slot, &mut record, note)?;
    }
    slot.write(&record).await?;
    Ok(record)
}

/// Takes the worktree from whatever stage it is at to Ready.
pub(super) async fn finish(worktree: &Worktree, slot: &Slot, record: &mut Record, path: &OsStr) -> Result<(), String> {
    let folder = slot.folder(record);
    let whole = folder.join(".git").is_file() && record.admin.as_ref().is_some_and(|it| it.join("HEAD").exists());
    if record.stage == Stage::Ready && whole {
        let dir = folder.join(&record.prefix);
        return if dir.is_dir() { Ok(()) } else { fs::create_dir_all(&dir).at(&dir) };
    }
    if !record.repository.is_dir() {
        let repository = record.repository.display();
        return Err(format!(
            "The worktree's repository is no longer at {repository}. Put it back, or start a new thread."
        ));
    }
    copy::check(&worktree.copy)?;
    if record.stage != Stage::CheckingOut && (record.stage == Stage::Removed || !whole) {
        let on = record.branch.as_ref().map_or("a detached head".into(), |it| format!("the branch {it}"));
        let note = match record.stage {
            Stage::Removed => format!("Restored the worktree on {on}."),
            _ => "The worktree had been deleted by hand, and was made again from its branch.".into(),
        };
        record.admin = admin(slot, record);
        restart(slot, record, note)?;
        slot.write(record).await?;
    }
    if record.stage == Stage::CheckingOut {
        let git = Git::without_hooks(&record.repository, path).holding(&slot.lock);
        if record.admin.is_none() || record.admin != admin(slot, record) {
            record.admin = Some(register(&git, slot, record).await?);
            slot.write(record).await?;
        }
        check_out(&git.at(&folder), record.admin.as_deref().unwrap_or(&folder)).await?;
        record.stage = Stage::Filling;
        slot.write(record).await?;
    }
    let held = record.clone();
    record.notes.extend(slot.work(move |slot| aside::put_back(slot, &held)).await?);
    let notes = copy::bring(worktree, slot, record, path).await?;
    record.notes.extend(notes);
    record.stage = Stage::Ready;
    slot.write(record).await
}

/// Clears the way, since checking out overwrites whatever it finds.
fn restart(slot: &Slot, record: &mut Record, note: String) -> Result<(), String> {
    (record.stage, record.set_up, record.notes) = (Stage::CheckingOut, false, vec![note]);
    let folder = slot.folder(record);
    if present(&folder) && fs::remove_dir(&folder).is_err() {
        let shelved = slot.shelve(record, &folder)?;
        record.notes.push(format!("What was in its place is now in {}.", shelved.display()));
    }
    Ok(())
}

fn admin(slot: &Slot, record: &Record) -> Option<PathBuf> {
    let folder = Some(slot.folder(record));
    registered(&record.repository).into_iter().find(|(_, named)| *named == folder).map(|(admin, _)| admin)
}

/// Has git make its own folder for the worktree, and the branch if there is none.
async fn register(git: &Git, slot: &Slot, record: &Record) -> Result<PathBuf, String> {
    let (folder, _turn) = (slot.folder(record), slot.lock_registry().await?);
    let (half_made, held) = (folder.clone(), record.clone());
    slot.work(move |_| {
        for (admin, named) in registered(&held.repository) {
            if named.map_or(admin.ends_with(&held.folder), |named| named == half_made) {
                remove_tree(&admin)?;
            }
        }
        // Only a git that was killed while it made our branch can have left this.
        let _ = fs::remove_file(held.repository.join(format!("refs/heads/{}.lock", held.own_branch())));
        remove_tree(&half_made)
    })
    .await?;
    let mut args: Vec<&OsStr> = ["worktree", "add", "--quiet", "--no-checkout"].map(OsStr::new).into();
    match &record.branch {
        Some(branch) if git.commit(&format!("refs/heads/{branch}")).await?.is_some() => {
            let mine = format!("refs/heads/{branch}");
            let user = git.text(&["for-each-ref", "--format=%(worktreepath)", &mine]).await?;
            if !user.is_empty() {
                return Err(format!(
                    "The branch {branch} is checked out in {user}. Switch to another there, then try again."
                ));
            }
            args.extend([folder.as_os_str(), branch.as_ref()]);
        }
        Some(branch) => args.extend(["-b".as_ref(), branch.as_ref(), folder.as_os_str(), record.commit.as_ref()]),
        None => args.extend(["--detach".as_ref(), folder.as_os_str(), record.commit.as_ref()]),
    }
    git.run(&args).await?;
    admin(slot, record).ok_or_else(|| format!("Git did not register {}. Try again.", folder.display()))
}

async fn check_out(git: &Git, admin: &Path) -> Result<(), String> {
    let link = [b"gitdir: ", admin.as_os_str().as_bytes(), b"\n"].concat();
    fs::create_dir_all(&git.dir).and_then(|()| fs::write(git.dir.join(".git"), link)).at(&git.dir)?;
    let _ = fs::remove_file(admin.join("index.lock"));
    if admin.join("index").exists() {
        // What was staged when the folder was deleted is all that is left of that work.
        git.run(&["checkout-index", "--all", "--force", "--index"]).await?;
    } else {
        git.run(&["read-tree", "--reset", "-u", "HEAD"]).await?;
    }
    // Git rereads files that are as new as its index. With filters off, the node's reads would find those changed.
    let reader = Git::reading(&git.dir, &git.path).await?;
    if reader.has_filters() && dirty(&reader, "all", Path::new(".")).await.is_ok_and(|paths| !paths.is_empty()) {
        tokio::time::sleep(Duration::from_millis(1050)).await;
        git.ask(&["update-index", "-q", "--refresh", "--force-write-index"]).await?;
    }
    Ok(())
}
