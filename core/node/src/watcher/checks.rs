//! How a pull request's checks stand on GitHub, asked through the person's own `gh`.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use reins_model::limits::clip;
use reins_model::{Sight, SightState, pull_request};
use serde::Deserialize;

use super::{Eye, MINUTE, Trouble, program};

pub(super) async fn look(dir: &Path, pull: &str, path: &OsStr) -> Result<Sight, Trouble> {
    let pull = pull_request(pull).map_err(Trouble::Gone)?;
    let answer =
        program::ask("gh", &["pr", "view", &pull, "--json", "state,headRefOid,statusCheckRollup"], dir, path).await?;
    let says = |words: &[&str]| words.iter().any(|words| answer.errors.contains(words));
    Err(match answer.code {
        Some(0) => match serde_json::from_slice::<Pull>(&answer.output) {
            Ok(found) if is_commit(&found.head_ref_oid) => return Ok(found.sight(&pull)),
            _ => Trouble::Unseen("`gh` gave an answer that Reins cannot read.".to_owned()),
        },
        code if code == Some(SIGNED_OUT) || says(&["HTTP 401"]) => {
            Trouble::Unseen("`gh` is signed out. The person can sign in with `gh auth login`.".to_owned())
        }
        _ if says(&["Could not resolve to a PullRequest", "Could not resolve to a Repository"]) => {
            Trouble::Gone(format!("GitHub has no pull request {pull} that `gh` can see."))
        }
        _ if says(&["not a git repository", "no git remotes", "none of the git remotes"]) => Trouble::Unseen(
            "The folder is not in a git repository with a remote on GitHub. Give the pull request's address."
                .to_owned(),
        ),
        _ => Trouble::Unseen(format!("`gh` could not ask GitHub: {}.", answer.complaint())),
    })
}

pub(super) async fn follow(dir: &Path, pull: &str, path: &OsStr, eye: &mut Eye) {
    let mut pause = FIRST_PAUSE;
    loop {
        eye.saw(look(dir, pull, path).await);
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(MINUTE);
    }
}

const FIRST_PAUSE: Duration = Duration::from_secs(4);
/// The exit code by which `gh` says so.
const SIGNED_OUT: i32 = 4;
const MOST_NAMES: usize = 5;
const NAME_BYTES: usize = 60;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    state: String,
    head_ref_oid: String,
    status_check_rollup: Option<Vec<Check>>,
}

/// A check run, or a commit status, which has a `context` and a `state`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Check {
    #[serde(alias = "context")]
    name: String,
    workflow_name: String,
    #[serde(alias = "state")]
    conclusion: String,
    /// In UTC, so they sort as text.
    started_at: String,
    completed_at: String,
}

impl Pull {
    fn sight(&self, pull: &str) -> Sight {
        let all = self.status_check_rollup.as_deref().unwrap_or_default();
        let checks: Vec<&Check> = all.iter().filter(|check| !all.iter().any(|other| other.replaces(check))).collect();
        let those = |state| checks.iter().filter(move |check| check.state() == state);
        let (failed, pending, total) =
            (those(SightState::Failed).count(), those(SightState::NotYet).count(), checks.len());
        let (word, state, how) = match self.state.as_str() {
            "CLOSED" => ("closed", SightState::Failed, "it was closed without being merged".to_owned()),
            "MERGED" if total == 0 => ("closed", SightState::Failed, "it was merged with no checks".to_owned()),
            _ if failed > 0 => {
                let names = those(SightState::Failed).take(MOST_NAMES).map(|check| check.shown());
                let names: Vec<String> = names.chain((failed > MOST_NAMES).then(|| "…".to_owned())).collect();
                ("failed", SightState::Failed, format!("{failed} of {total} checks failed ({})", names.join(", ")))
            }
            _ if total == 0 => ("pending", SightState::NotYet, "no checks have been reported".to_owned()),
            _ if pending > 0 => ("pending", SightState::NotYet, format!("{pending} of {total} checks are pending")),
            _ => ("passed", SightState::Happened, format!("{total} of {total} checks passed")),
        };
        let commit = &self.head_ref_oid;
        Sight { value: format!("{word} {commit}"), state, text: format!("Pull request {pull}, at {commit}: {how}.") }
    }
}

impl Check {
    fn state(&self) -> SightState {
        match self.conclusion.as_str() {
            "SUCCESS" | "NEUTRAL" | "SKIPPED" => SightState::Happened,
            "" | "PENDING" | "EXPECTED" => SightState::NotYet,
            _ => SightState::Failed,
        }
    }

    /// GitHub also lists earlier runs of a check. Two that overlapped, as for a push and its pull request, both count.
    fn replaces(&self, old: &Check) -> bool {
        let is_later = self.started_at > old.started_at && self.started_at >= old.completed_at;
        (&self.workflow_name, &self.name) == (&old.workflow_name, &old.name)
            && old.state() != SightState::NotYet
            && (is_later || self.state() == SightState::NotYet)
    }

    /// Whoever opened the pull request may have chosen it, and an agent will read it.
    fn shown(&self) -> String {
        let plain = |c: &char| c.is_alphanumeric() || " -_./:,()".contains(*c);
        format!("\"{}\"", clip(&self.name.chars().filter(plain).collect::<String>(), NAME_BYTES))
    }
}

fn is_commit(id: &str) -> bool {
    matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}
