//! Workflows, and the events that they and waits are set off by.

use serde::{Deserialize, Serialize};

use crate::limits::{LINE_BYTES, clip};
use crate::*;

/// Something that can happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    /// A cron line in its machine's time zone, or with another after it: `0 9 * * 1-5 (Europe/Paris)`.
    Schedule {
        text: String,
    },
    Branch {
        name: String,
    },
    /// A pull request's number or address.
    Checks {
        pull: String,
    },
    /// `reins emit NAME`.
    Emit {
        name: String,
    },
    #[serde(other)]
    Unknown,
}

impl Trigger {
    /// Reads `branch NAME`, `checks PULL` or `emit NAME`. The error is a sentence.
    pub fn event(text: &str) -> Result<Trigger, String> {
        let (kind, what) = text.trim().split_once(char::is_whitespace).unwrap_or_default();
        match kind.to_ascii_lowercase().as_str() {
            "branch" => Ok(Trigger::Branch { name: branch_name(what)? }),
            "checks" => Ok(Trigger::Checks { pull: pull_request(what)? }),
            "emit" => Ok(Trigger::Emit { name: event_name(what)? }),
            _ => Err(format!("{} is not an event. Use `branch NAME`, `checks PULL` or `emit NAME`.", shown(text))),
        }
    }
}

/// The name of an event for `reins emit`, or a sentence on why it cannot be one. Case matters.
pub fn event_name(written: &str) -> Result<String, String> {
    let name = written.trim();
    if !(1..=100).contains(&name.len()) || !name.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c)) {
        return Err(format!("{} cannot be an event's name. Use up to 100 letters, digits and - _ . : /", shown(name)));
    }
    Ok(name.to_owned())
}

/// A name that git could take for nothing but a branch: not an option, a pattern, a revision or a way out of `refs/`.
pub fn branch_name(written: &str) -> Result<String, String> {
    let name = written.trim();
    let is_odd = |c: char| c.is_control() || c.is_whitespace() || "~^:?*[\\".contains(c);
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let is_plain = !name.starts_with('-') && !name.contains(is_odd) && !name.contains("..") && !name.contains("@{");
    if !is_plain || name.len() > LINE_BYTES || !name.split('/').all(is_part) {
        return Err(format!("{} cannot be a branch's name. Give one such as main or origin/main.", shown(name)));
    }
    Ok(name.to_owned())
}

/// A pull request's number, or its address on github.com. With any other host, `gh` could be made to send it a token.
pub fn pull_request(written: &str) -> Result<String, String> {
    let pull = written.trim();
    let number = |text: &str| text.parse::<i32>().ok().filter(|number| *number > 0);
    let is_name = |name: &str| (1..=100).contains(&name.len()) && name.chars().all(|c| is_handle_char(c) || c == '.');
    let found = match pull.strip_prefix("https://github.com/") {
        Some(path) => match path.split(['/', '?', '#']).collect::<Vec<_>>()[..] {
            [owner, name, "pull", last, ..] if is_name(owner) && is_name(name) => {
                number(last).map(|number| format!("https://github.com/{owner}/{name}/pull/{number}"))
            }
            _ => None,
        },
        None => number(pull.trim_start_matches('#')).map(|number| number.to_string()),
    };
    found
        .ok_or_else(|| format!("{} is not a pull request. Give its number, or its address on github.com.", shown(pull)))
}

fn shown(text: &str) -> String {
    format!("{:?}", clip(text, LINE_BYTES))
}

/// Something that a node looks out for. It reports each [`Sight`] whose value is not `seen`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    pub id: WatchId,
    pub dir: String,
    pub trigger: Trigger,
    pub seen: Option<String>,
}

/// How a watched thing stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sight {
    /// Differs whenever there is news: a commit, the latest scheduled time, a verdict on a commit.
    pub value: String,
    pub state: SightState,
    /// A sentence for the agent that it wakes.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SightState {
    Happened,
    /// It will not happen without help: the checks failed, or the branch has gone.
    Failed,
    #[serde(other)]
    NotYet,
}

/// A workflow's file, as its node reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkflowInfo {
    /// The file's name, less `.md`.
    pub name: String,
    /// Of the whole file. An approval names it.
    pub digest: String,
    /// A handle, in lower case with no `@`.
    pub agent: String,
    /// None if the file has a problem.
    pub trigger: Option<Trigger>,
    pub when_done: WhenDone,
    /// Each run gets a worktree.
    pub worktree: bool,
    /// When its schedule is next due.
    pub next: Option<Time>,
    /// What is wrong with the file, with its line.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenDone {
    /// The run is archived if it asks to be.
    ArchiveAllowed,
    Archive,
    #[default]
    #[serde(other)]
    Keep,
}

/// A workflow's file, read whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkflowText {
    pub digest: String,
    /// All of it, with its front matter.
    pub text: String,
    /// Where in `text` the prompt begins.
    pub prompt_at: usize,
}
