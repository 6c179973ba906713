//! Whether a branch's work has reached the branch that it left.

use std::ffi::OsStr;

use super::record::Record;
use crate::git::Git;
use crate::snapshot::{Scratch, between};

/// How many of the base's commits are tried as the squashed one.
const CANDIDATES: usize = 64;

/// The branch that the worktree left, here and on its remotes. Failing those, the remotes' default branches.
pub(crate) async fn bases(git: &Git, base: Option<&str>) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    if let Some(base) = base {
        let (local, remote) = (format!("refs/heads/{base}"), format!("refs/remotes/*/{base}"));
        let upstream = git.text(&["for-each-ref", "--format=%(upstream)", &local]).await?;
        names
            .extend([local, remote].into_iter().chain(upstream.lines().filter(|it| !it.is_empty()).map(str::to_owned)));
    }
    let fallback = ["refs/remotes/*/HEAD", "refs/heads/main", "refs/heads/master"].map(String::from).into();
    for names in [names, fallback].iter().filter(|it| !it.is_empty()) {
        let mut args = vec!["for-each-ref", "--format=%(objectname)"];
        args.extend(names.iter().map(String::as_str));
        let mut tips: Vec<_> = git.text(&args).await?.lines().map(str::to_owned).collect();
        tips.dedup();
        if !tips.is_empty() {
            return Ok(tips);
        }
    }
    Ok(Vec::new())
}

pub(super) async fn is_merged(git: &Git, record: &Record, tip: &str) -> Result<bool, String> {
    let (bases, scratch) = (bases(git, record.base.as_deref()).await?, Scratch::new(git).await?);
    for base in &bases {
        let Some(fork) = git.ask(&["merge-base", tip, base]).await? else { continue };
        if fork == tip {
            return Ok(true);
        }
        let changed = between(git, Some(&fork), Some(tip)).await?;
        // Commits that cancel out would pass for squashed anywhere.
        if changed.is_empty() {
            continue;
        }
        // The base may have changed the same lines again since, so its earlier commits are tried too.
        let range = format!("{fork}..{base}");
        let mut args: Vec<&OsStr> = ["rev-list", "--reverse", &range, "--"].map(OsStr::new).into();
        args.extend(changed.keys().take(200).map(|it| it.as_os_str()));
        let touching = git.clone().env("GIT_LITERAL_PATHSPECS", "1").run(&args).await?;
        let touching = String::from_utf8_lossy(&touching);
        for commit in [base.as_str()].into_iter().chain(touching.lines().take(CANDIDATES)) {
            // If merging the branch into a commit changes nothing, that commit has all its work.
            if let Some(tree) = scratch.reader.ask(&["merge-tree", "--write-tree", commit, tip]).await?
                && tree == git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).await?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
