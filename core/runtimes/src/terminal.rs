//! The conversations that a CLI keeps for its own terminal interface, and the terminals that have them open.
//!
//! Everything here reads the CLI's files and the table of processes. None of it starts a CLI.

mod claude;
mod codex;
mod files;
mod gemini;
pub(crate) mod gemini_fork;
mod holder;
mod processes;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(crate) use claude::tasks as claude_tasks;
pub(crate) use files::Tail;
pub(crate) use gemini::file as gemini_record;
pub use holder::Holder;
use reins_model::limits::{LINE_BYTES, TEXT_ENTRY_BYTES, clip};
use reins_model::{Runtime, Said, TerminalSession};
use tokio::task::spawn_blocking;

use crate::home::{self, is_id};

const SESSIONS: usize = 200;
const HISTORY_BYTES: usize = 1 << 20;

/// A CLI, as a [`Launch`](crate::Launch) would start it.
#[derive(Clone, Debug, PartialEq)]
pub struct Cli {
    pub runtime: Runtime,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub path: OsString,
}

impl Cli {
    /// The newest 200 conversations that were begun in its terminal interface, newest first.
    pub async fn sessions(&self) -> Vec<TerminalSession> {
        let (runtime, Some(store)) = (self.runtime, self.store()) else { return Vec::new() };
        let list = move || match runtime {
            Runtime::Claude => newest(runtime, claude::files(&store), claude::opening),
            Runtime::Codex => newest(runtime, codex::files(&store), codex::opening),
            _ => {
                let mut projects = gemini::Projects::default();
                newest(runtime, gemini::files(&store), |file| projects.opening(file))
            }
        };
        spawn_blocking(list).await.unwrap_or_default()
    }

    /// The newest 1 MiB of the person's prompts and the agent's replies, oldest first.
    pub async fn history(&self, conversation: &str, dir: &Path) -> Result<Vec<Said>, String> {
        let missing = format!("{} has no such conversation on this machine.", self.runtime.name());
        let Some(store) = self.store().filter(|_| is_id(conversation)) else { return Err(missing) };
        let (runtime, id, dir) = (self.runtime, conversation.to_owned(), dir.to_owned());
        let read = move || match runtime {
            Runtime::Claude => claude::history(&store, &id),
            Runtime::Codex => codex::history(&store, &id),
            _ => gemini::history(&store, &id, &dir),
        };
        spawn_blocking(read).await.ok().flatten().map(latest).ok_or(missing)
    }

    /// Who outside Reins has the conversation open now.
    pub async fn holder(&self, conversation: &str, dir: &Path) -> Option<Holder> {
        let store = self.store().filter(|_| is_id(conversation))?;
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        Holder::find(self.runtime, store, conversation.to_owned(), dir).await
    }

    /// The arguments, to follow `args`, that continue the conversation in a terminal. It must run in the
    /// conversation's folder.
    pub fn resume_args(&self, conversation: &str) -> Option<Vec<String>> {
        let words: &[&str] = match self.runtime {
            Runtime::Claude | Runtime::Gemini => &["--resume", conversation],
            // Its shared daemon would hold the conversation for a minute after the terminal closed.
            Runtime::Codex => &["resume", "--no-daemon", conversation],
            Runtime::Acp | Runtime::Unknown => return None,
        };
        is_id(conversation).then(|| words.iter().map(|&word| word.into()).collect())
    }

    fn store(&self) -> Option<PathBuf> {
        home::store(self.runtime, &self.program, &self.args)
    }
}

/// How a conversation that was begun in a terminal starts.
struct Opening {
    conversation: String,
    dir: String,
    prompt: String,
}

/// Opens no more files than it takes to fill the list.
fn newest(
    runtime: Runtime,
    files: Vec<PathBuf>,
    mut open: impl FnMut(&Path) -> Option<Opening>,
) -> Vec<TerminalSession> {
    let mut listed = std::collections::HashSet::new();
    let sessions = files::newest_first(files).into_iter().filter_map(|(at, file)| {
        let Opening { conversation, dir, prompt } = open(&file)?;
        let words: Vec<_> = prompt.split_whitespace().take(LINE_BYTES).collect();
        let title = clip(&words.join(" ").replace(char::is_control, " "), LINE_BYTES);
        let is_new = is_id(&conversation) && Path::new(&dir).is_absolute() && listed.insert(conversation.clone());
        is_new.then_some(TerminalSession { runtime, conversation, dir, title, at })
    });
    sessions.take(SESSIONS).collect()
}

/// None for a message with no words.
fn said(by_agent: bool, text: &str) -> Option<Said> {
    let text = text.trim();
    (!text.is_empty()).then(|| Said { by_agent, text: clip(text, TEXT_ENTRY_BYTES) })
}

fn latest(mut history: Vec<Said>) -> Vec<Said> {
    let mut bytes = 0;
    let too_old = history.iter().rposition(|said| {
        bytes += said.text.len();
        bytes > HISTORY_BYTES
    });
    history.split_off(too_old.map_or(0, |index| index + 1))
}
