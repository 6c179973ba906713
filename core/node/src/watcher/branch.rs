//! Where a branch points. File notifications say when to look, and `git` says what is there.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reins_model::{Sight, SightState, branch_name};

use super::{Eye, MINUTE, Post, Trouble, program};
use crate::settings::quoted;

pub(super) async fn look(dir: &Path, name: &str, path: &OsStr) -> Result<Sight, Trouble> {
    Ok(find(dir, name, path).await?.sight)
}

pub(super) async fn follow(dir: &Path, name: &str, path: &OsStr, post: &Post, eye: &mut Eye) {
    let mut target = None;
    loop {
        let found = match places(dir, name, target.as_deref(), path).await {
            Ok(places) => {
                post.follow(places).await;
                find(dir, name, path).await
            }
            Err(trouble) => {
                // The folder may become a repository.
                post.follow(vec![(dir.to_owned(), ".git/*".into())]).await;
                Err(trouble)
            }
        };
        if let Some(found) = found.as_ref().ok().filter(|found| found.target != target) {
            target = found.target.clone();
            continue;
        }
        let is_unseen = matches!(found, Err(Trouble::Unseen(_)));
        eye.saw(found.map(|found| found.sight));
        tokio::select! {
            () = post.changed() => tokio::time::sleep(SETTLE).await,
            () = tokio::time::sleep(MINUTE), if is_unseen => {}
        }
    }
}

/// A rebase or a fetch writes many times.
const SETTLE: Duration = Duration::from_millis(50);

struct Found {
    sight: Sight,
    /// The ref that it stands for, if it is symbolic, as `origin/HEAD` is.
    target: Option<String>,
}

/// The refs that `name` can mean. A local branch comes first, as it does for git.
fn refs(name: &str) -> Result<[String; 2], Trouble> {
    let name = branch_name(name).map_err(Trouble::Gone)?;
    Ok(["heads", "remotes"].map(|kind| format!("refs/{kind}/{name}")))
}

async fn find(dir: &Path, name: &str, path: &OsStr) -> Result<Found, Trouble> {
    let refs = refs(name)?;
    let listed =
        git(&["for-each-ref", "--format=%(refname) %(objectname) %(symref)", &refs[0], &refs[1]], dir, path).await?;
    let listed = String::from_utf8_lossy(&listed);
    // A pattern also matches the branches below it.
    let exactly =
        |wanted: &String| listed.lines().find_map(|line| line.strip_prefix(wanted)?.strip_prefix(' ')?.split_once(' '));
    let missing = || Trouble::Gone(format!("The repository has no branch {}, local or fetched.", quoted(name)));
    let (commit, target) = refs.iter().find_map(exactly).ok_or_else(missing)?;
    let text = format!("The branch {name} is now at {commit}.");
    Ok(Found {
        sight: Sight { value: commit.to_owned(), state: SightState::Happened, text },
        target: (!target.is_empty()).then(|| target.to_owned()),
    })
}

/// The files in which the branch can be kept. Linked worktrees share them.
async fn places(
    dir: &Path,
    name: &str,
    target: Option<&str>,
    path: &OsStr,
) -> Result<Vec<(PathBuf, PathBuf)>, Trouble> {
    let refs = refs(name)?;
    let common = git(&["rev-parse", "--git-common-dir"], dir, path).await?;
    let common = dir.join(OsStr::from_bytes(common.strip_suffix(b"\n").unwrap_or(&common))).canonicalize();
    let common = common.map_err(|error| Trouble::Unseen(format!("The repository cannot be read: {error}.")))?;
    let files = [&refs[0], &refs[1], "packed-refs", "reftable/tables.list"];
    Ok(files.into_iter().chain(target).map(|file| (common.clone(), file.into())).collect())
}

/// Only for commands that read refs. They touch no index and no file, and so run no hook, filter or monitor.
async fn git(args: &[&str], dir: &Path, path: &OsStr) -> Result<Vec<u8>, Trouble> {
    let answer = program::ask("git", args, dir, path).await?;
    match answer.code {
        Some(0) => Ok(answer.output),
        _ if answer.errors.contains("not a git repository") => {
            Err(Trouble::Gone(format!("The folder {} is not in a git repository.", quoted(&dir.to_string_lossy()))))
        }
        _ => Err(Trouble::Unseen(format!("`git` could not read the branch: {}.", answer.complaint()))),
    }
}
