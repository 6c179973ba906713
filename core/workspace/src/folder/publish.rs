//! The person's own Commit and Push. Their hooks, filters and identity apply.

use std::path::Path;

use reins_model::limits::POST_BYTES;

use super::Folder;
use crate::git::{Git, as_path, fields};
use crate::snapshot::{Version, dirty};

const STALE: &str = "The changes are no longer those that you reviewed. Look at them again, then commit.";

impl Folder {
    /// Commits all that is uncommitted in the folder, if `digest` is still that of `changes`. Says what was done.
    pub async fn commit(&self, message: &str, digest: &str) -> Result<String, String> {
        if message.trim().is_empty() || message.contains('\0') || message.len() > POST_BYTES {
            return Err("A commit needs a message of plain text, up to 1 MiB. Write one, then try again.".into());
        }
        let repository = self.repository().await?;
        let reviewed = repository.uncommitted().await?;
        if repository.digest(&reviewed) != digest {
            return Err(STALE.into());
        } else if reviewed.values().all(|(before, after)| before == after) {
            return Err("There is nothing to commit.".into());
        }
        let top = repository.git.at(&repository.top);
        if !top.run(&["ls-files", "--unmerged"]).await?.is_empty() {
            return Err("Some files have conflicts. Resolve them and run `git add` on each, then commit.".into());
        }
        let staged =
            ["diff", "--cached", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=dirty"];
        if fields(&top.run(&staged).await?).any(|it| !as_path(it).starts_with(&repository.prefix)) {
            return Err(
                "Files outside this folder are staged, and would go in too. Commit or unstage them first.".into()
            );
        }
        let git = Git::as_person(&self.dir, &self.path);
        git.run(&["add", "--all", "--", "."]).await?;
        // An agent may have written between the check and the staging.
        let there = reviewed.iter().filter(|(_, (_, after))| *after != Version::Absent);
        let now = repository.on_disk(there.map(|(path, _)| path.clone()).collect()).await?;
        let staged = dirty(&repository.git, "dirty", Path::new(".")).await?;
        if now.iter().any(|(path, now)| reviewed[path].1 != *now)
            || staged
                .iter()
                .any(|(path, it)| reviewed.get(path).is_none_or(|(_, after)| *after == Version::Absent && !it.gone))
        {
            return Err(STALE.into());
        }
        git.feed(&["commit", "--quiet", "--cleanup=whitespace", "--file=-"], message.as_bytes()).await?;
        let id = git.text(&["rev-parse", "--short", "HEAD"]).await?;
        Ok(format!("Committed {id} on {}.", repository.branch.as_deref().unwrap_or("a detached head")))
    }

    /// Pushes the branch under its own name, and sets its upstream if it has none. Never forces or prompts.
    pub async fn push(&self) -> Result<String, String> {
        let repository = self.repository().await?;
        let (Some(branch), Some(_)) = (&repository.branch, &repository.head) else {
            return Err("There is no branch with commits to push. Commit on a branch, then try again.".into());
        };
        let git = Git::as_person(&self.dir, &self.path);
        let (remote, name) = (remote(&git, branch).await?, format!("refs/heads/{branch}"));
        let (mut args, both) = (vec!["push", "--quiet"], format!("{name}:{name}"));
        if git.ask(&["config", &format!("branch.{branch}.merge")]).await?.is_none() {
            args.push("--set-upstream");
        }
        git.run(&[&args[..], &["--", &remote, &both]].concat()).await?;
        Ok(format!("Pushed {branch} to {remote}."))
    }
}

/// The one that git would choose, or else the only one.
async fn remote(git: &Git, branch: &str) -> Result<String, String> {
    let remotes = git.text(&["remote"]).await?;
    let remotes: Vec<_> = remotes.lines().collect();
    for key in [&format!("branch.{branch}.pushRemote"), "remote.pushDefault", &format!("branch.{branch}.remote")] {
        if let Some(remote) = git.ask(&["config", key]).await?.filter(|it| remotes.contains(&it.as_str())) {
            return Ok(remote);
        }
    }
    match remotes[..] {
        [] => Err("This repository has no remote. Add one with `git remote add`, then push.".into()),
        [only] => Ok(only.into()),
        _ if remotes.contains(&"origin") => Ok("origin".into()),
        _ => {
            Err("This repository has several remotes. Name one with `git config remote.pushDefault`, then push.".into())
        }
    }
}
