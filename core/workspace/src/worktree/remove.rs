//! Removing a worktree. One rename takes it away, and all that follows can be done again.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use super::aside::{Sieve, same};
use super::merged::is_merged;
use super::record::{Record, Slot, Stage};
use super::unsaved::{Verdict, inspect, occupant};
use super::{Worktree, copy, registered};
use crate::disk::{At, present, remove_tree};
use crate::git::{Git, as_path, fields};

const LEAVING: &str = "leaving";
const REPLACEABLE: &str = "replaceable";

/// Takes the folder away, or gives the reason to keep it.
pub(super) async fn begin(
    worktree: &Worktree,
    slot: &Slot,
    record: &mut Record,
    path: &OsStr,
) -> Result<Option<String>, String> {
    let folder = slot.folder(record);
    let git = Git::reading(&folder, path).await?;
    let (admin, branch) = (git.place(&["--git-dir"]).await?, git.branch().await?);
    // Without this list, the copies are set aside like any other ignored file.
    let copied = copy::named(worktree, path).await.unwrap_or_default();
    if let Some(who) = occupant(&folder).await? {
        return Ok(Some(format!("{who} is working in it. Close that to let it go.")));
    }
    record.inspected = Some(SystemTime::now());
    let mut replaceable = match inspect(&folder, &admin, &record.repository, path).await? {
        Verdict::Safe(files) => files,
        Verdict::Keep(reason) => return Ok(Some(reason)),
    };
    let Some(commit) = git.commit("HEAD").await? else {
        return Ok(Some("it is on a branch that has no commits. Switch to another to let it go.".into()));
    };
    let strays = strays(&git).await?;
    if branch.is_none() && strays.contains(&commit) {
        return Ok(Some("it has commits on a detached head. Put them on a branch to let it go.".into()));
    }
    // These keep what Bring Back needs, and what only the worktree's reflog knew of, from git's garbage collection.
    let kept = format!("refs/reins/{}", record.folder);
    let mut updates = format!("update {kept}/head {commit}\n");
    updates.extend(strays.iter().map(|it| format!("update {kept}/{} {it}\n", &it[..12])));
    let locks = fs::read_dir(record.repository.join(&kept)).into_iter().flatten().flatten();
    for lock in locks.map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == "lock")) {
        fs::remove_file(&lock).at(&lock)?;
    }
    Git::without_hooks(&record.repository, path).feed(&["update-ref", "--stdin"], updates.as_bytes()).await?;

    let (project, prefix, checkout) = (worktree.project.clone(), record.prefix.clone(), folder.join(&record.prefix));
    let unchanged = move |_: &Slot| {
        Ok(copied.iter().filter(|it| same(&project.join(it), &checkout.join(it))).map(|it| prefix.join(it)).collect())
    };
    replaceable.append(&mut slot.work(unchanged).await?);
    slot.save(REPLACEABLE, replaceable.iter().map(|it| it.as_os_str().as_bytes()).collect::<Vec<_>>().join(&0)).await?;
    (record.stage, record.branch, record.commit) = (Stage::Removing, branch, commit);
    record.notes = vec!["Removed the worktree.".into()];
    if !strays.is_empty() {
        record.notes.push(format!("Commits that were on no branch are kept under {kept}/."));
    }
    slot.write(record).await?;
    fs::rename(&folder, slot.dir.join(LEAVING)).at(&folder)?;
    Ok(None)
}

/// Finishes a removal that has begun, or calls it off if the folder was never taken away.
pub(super) async fn settle(worktree: &Worktree, slot: &Slot, record: &mut Record, path: &OsStr) -> Result<(), String> {
    if record.stage != Stage::Removing {
        return Ok(());
    }
    if present(&slot.folder(record).join(".git")) && !present(&slot.dir.join(LEAVING)) {
        (record.stage, record.notes) = (Stage::Ready, Vec::new());
        return slot.write(record).await;
    }
    let (held, build_output) = (record.clone(), worktree.build_output.clone());
    slot.work(move |slot| set_aside(slot, &held, build_output)).await?;
    let (turn, held) = (slot.lock_registry().await?, record.clone());
    slot.work(move |slot| {
        let (folder, _turn) = (slot.folder(&held), turn);
        for (admin, named) in registered(&held.repository) {
            if named.map_or(held.admin.as_ref() == Some(&admin), |named| named == folder) {
                // Without this file git no longer counts it, however little of the rest is deleted.
                let _ = fs::remove_file(admin.join("gitdir"));
                remove_tree(&admin)?;
            }
        }
        Ok(())
    })
    .await?;
    let branch = record.own_branch();
    let note = match delete_if_merged(slot, record, path).await {
        Ok(true) => format!("Deleted the branch {branch}, which had nothing left to merge."),
        Ok(false) => format!("Kept the branch {branch}, which is not merged."),
        Err(why) => format!("Kept the branch {branch}. {why}"),
    };
    record.notes.push(note);
    if present(&slot.aside(record)) {
        record.notes.push(format!("Files that git does not hold are set aside in {}.", slot.aside(record).display()));
    }
    (record.stage, record.admin, record.set_up) = (Stage::Removed, None, false);
    slot.write(record).await
}

fn set_aside(slot: &Slot, record: &Record, build_output: Vec<String>) -> Result<(), String> {
    let (top, list, aside) = (slot.dir.join(LEAVING), slot.dir.join(REPLACEABLE), slot.aside(record));
    if present(&top) {
        let replaceable = fields(&fs::read(&list).at(&list)?).map(as_path).collect();
        Sieve {
            top: top.clone(),
            replaceable,
            inspected: record.inspected,
            prefix: record.prefix.clone(),
            build_output,
        }
        .sift()?;
    }
    if present(&top) {
        if present(&aside) {
            slot.shelve(record, &aside)?;
        }
        fs::create_dir_all(aside.parent().unwrap_or(&aside)).and_then(|()| fs::rename(&top, &aside)).at(&aside)?;
    }
    let _ = fs::remove_file(list);
    Ok(())
}

async fn delete_if_merged(slot: &Slot, record: &Record, path: &OsStr) -> Result<bool, String> {
    let (git, branch) = (Git::reading(&record.repository, path).await?, record.own_branch());
    let Some(tip) = git.commit(&format!("refs/heads/{branch}")).await? else { return Ok(true) };
    if !is_merged(&git, record, &tip).await? || git.commit(&format!("refs/heads/{branch}")).await? != Some(tip) {
        return Ok(false);
    }
    let _turn = slot.lock_registry().await?;
    // Unlike `update-ref`, this refuses a branch that is checked out somewhere.
    Git::without_hooks(&record.repository, path).holding(&slot.lock).run(&["branch", "-D", &branch]).await?;
    Ok(true)
}

/// The last of each line of commits that the worktree has been on, and that no branch, tag or remote has.
async fn strays(git: &Git) -> Result<BTreeSet<String>, String> {
    let visited = git.text(&["log", "-g", "--format=%H", "HEAD", "--"]).await?;
    let own = git.text(&["for-each-ref", "--format=%(objectname)", "refs/worktree"]).await?;
    let input: String = visited.lines().chain(own.lines()).chain(["HEAD"]).map(|it| format!("{it}\n")).collect();
    let args = ["rev-list", "--parents", "--stdin", "--not", "--branches", "--tags", "--remotes", "--"];
    let listed = git.feed(&args, input.as_bytes()).await?;
    let listed = String::from_utf8_lossy(&listed);
    let parents: BTreeSet<_> = listed.lines().flat_map(|line| line.split(' ').skip(1)).collect();
    let commits = listed.lines().filter_map(|line| line.split(' ').next());
    Ok(commits.filter(|it| !parents.contains(it)).map(str::to_owned).collect())
}
