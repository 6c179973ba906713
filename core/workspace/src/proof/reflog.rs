//! How HEAD moved during a run, and which of the commits that it passed were made here.

use std::collections::HashSet;
use std::time::SystemTime;

use crate::git::{Git, fields};

const DEPTH: &str = "--max-count=2000";

/// Where the reflog stood when the run began.
pub(super) struct Mark {
    /// None if there was no commit yet.
    pub(super) start: Option<String>,
    /// The last move before the run, and how many moves until then looked just like it.
    last: Option<(Move, usize)>,
    second: u64,
}

pub(super) struct Journey {
    /// The run's commits that are still on HEAD or a branch, oldest first.
    pub(super) made: Vec<String>,
    /// HEAD moved by nothing but those, so all that differs from the start is the run's work.
    pub(super) straight: bool,
}

#[derive(Clone, PartialEq)]
struct Move {
    to: String,
    second: u64,
    authored: u64,
    /// The reflog's message, up to its colon.
    action: String,
    merged: bool,
}

impl Mark {
    pub(super) async fn find(git: &Git, since: SystemTime) -> Result<Mark, String> {
        let second = since.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |it| it.as_secs());
        let Some(head) = git.commit("HEAD").await? else { return Ok(Mark { start: None, last: None, second }) };
        let moves = moves(git).await?;
        let mut late = moves.iter().take_while(|it| it.second > second).count();
        // The reflog counts whole seconds. Within the run's first, the times of git's own files tell the order.
        for (index, step) in moves.iter().enumerate().skip(late).take_while(|(_, it)| it.second == second) {
            let is_late = if index == 0 {
                written(git, "logs/HEAD", since).await? || written(git, "reftable/tables.list", since).await?
            } else {
                written(git, &object(&step.to), since).await?
            };
            if is_late {
                late = index + 1;
            } else if index == 0 || step.makes(0) {
                break;
            }
        }
        let last = moves.get(late).map(|last| (last.clone(), moves[late..].iter().filter(|it| *it == last).count()));
        let start = match (&last, moves.last()) {
            (Some((last, _)), _) if late > 0 => Some(last.to.clone()),
            (None, Some(first)) if first.makes(0) => git.commit(&format!("{}^", first.to)).await?,
            (None, Some(first)) => Some(first.to.clone()),
            (None, None) => {
                let mut start = Some(head);
                while let Some(commit) = &start
                    && written(git, &object(commit), since).await?
                {
                    start = git.commit(&format!("{commit}^")).await?;
                }
                start
            }
            _ => Some(head),
        };
        Ok(Mark { start, last, second })
    }

    pub(super) async fn journey(&self, git: &Git, head: Option<&str>) -> Result<Journey, String> {
        let Some(head) = head else { return Ok(Journey { made: Vec::new(), straight: self.start.is_none() }) };
        let mut moves = moves(git).await?;
        if moves.is_empty() {
            return self.by_dates(git, head).await;
        }
        let marked = self.last.as_ref().and_then(|(last, twins)| {
            moves.iter().enumerate().rev().filter(|(_, it)| *it == last).nth(twins - 1).map(|(index, _)| index)
        });
        moves.truncate(marked.unwrap_or_else(|| moves.iter().take_while(|it| it.second >= self.second).count()));
        let (mut made, mut straight, mut at) = (Vec::new(), true, self.start.as_deref());
        for step in moves.iter().rev() {
            let makes = step.makes(self.second);
            straight &= at == Some(&step.to) || makes && !step.merged && !step.action.contains("rebase");
            if makes && !made.contains(&step.to) {
                made.push(step.to.clone());
            }
            at = Some(&step.to);
        }
        if !made.is_empty() {
            let dropped = ["rev-list", "--stdin", "--not", "HEAD", "--branches", "--remotes", "--"];
            let dropped = git.feed(&dropped, (made.join("\n") + "\n").as_bytes()).await?;
            let dropped: HashSet<_> = dropped.split(|&byte| byte == b'\n').collect();
            made.retain(|commit| !dropped.contains(commit.as_bytes()));
        }
        Ok(Journey { made, straight })
    }

    /// With the reflog turned off, a commit is the run's if it is new and came from no remote.
    async fn by_dates(&self, git: &Git, head: &str) -> Result<Journey, String> {
        let since = format!("--max-age={}", self.second);
        let mut args = vec!["rev-list", "--reverse", &since, head, "--not", "--remotes"];
        args.extend(self.start.as_deref());
        Ok(Journey { made: git.text(&args).await?.lines().map(str::to_owned).collect(), straight: false })
    }
}

impl Move {
    /// A rebase writes old commits anew, so there only those count that were authored `since`.
    fn makes(&self, since: u64) -> bool {
        let rewrites = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"];
        if rewrites.iter().any(|it| self.action.ends_with(it)) {
            return self.authored >= since;
        }
        self.merged || matches!(self.action.split(' ').next(), Some("commit" | "cherry-pick" | "revert" | "am"))
    }
}

/// Whether one of git's own files was written `since`.
async fn written(git: &Git, file: &str, since: SystemTime) -> Result<bool, String> {
    Ok(git.place(&["--git-path", file]).await?.metadata().and_then(|it| it.modified()).is_ok_and(|it| it >= since))
}

fn object(id: &str) -> String {
    format!("objects/{}/{}", &id[..2], &id[2..])
}

/// Newest first.
async fn moves(git: &Git) -> Result<Vec<Move>, String> {
    let output = git.run(&["log", "-g", "-z", DEPTH, "--date=unix", "--format=%H %at %gd %gs", "HEAD", "--"]).await?;
    let parse = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let mut words = line.splitn(4, ' ');
        let (to, authored) = (words.next()?.to_owned(), words.next()?.parse().unwrap_or(0));
        let second = words.next()?.strip_prefix("HEAD@{")?.strip_suffix('}')?.parse().ok()?;
        let (action, rest) = words.next()?.split_once(": ").unwrap_or_default();
        let merged = action == "commit (merge)" || rest.starts_with("Merge made by");
        Some(Move { to, second, authored, action: action.into(), merged })
    };
    Ok(fields(&output).filter_map(parse).collect())
}
