//! What a node says to a runtime and hears from it, in terms that are the same for every runtime.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reins_model::{Activity, Answer, Fork, PlanItem, Request, Runtime, Time, Usage};
use serde::{Deserialize, Serialize};

use crate::home;

/// How to start one runtime process.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub runtime: Runtime,
    /// A path, or a name to look for on `path`.
    pub program: PathBuf,
    /// These come before the adapter's own.
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub model: Option<String>,
    /// `auto`, `ask` or another of Claude Code's modes, under which the other runtimes ask.
    pub mode: String,
    /// Claude Code's rules for what needs no approval. Reins's own tools never do.
    pub allowed_tools: Vec<String>,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// With no `conversation`, one to copy and carry on from. [`Output::Ready`] says `resumed` if that worked.
    pub fork: Option<Fork>,
    pub reach: Reach,
    pub tools: ToolAccess,
    /// Added to the runtime's own instructions.
    pub instructions: String,
    /// The runtime's `PATH`.
    pub path: OsString,
    /// The value of `REINS_RUN`. No other live process may have been launched with it.
    pub marker: String,
    /// A private folder for this process's files, made at the start and removed at the end.
    pub scratch: PathBuf,
    /// A program that hands its arguments to [`dispatch`](crate::dispatch).
    pub supervisor: PathBuf,
}

impl Launch {
    pub(crate) fn usable_fork(&self) -> Option<&Fork> {
        self.fork.as_ref().filter(|fork| self.conversation.is_none() && home::is_id(&fork.conversation))
    }

    pub(crate) fn store(&self) -> Option<PathBuf> {
        home::store(self.runtime, &self.program, &self.args)
    }
}

/// How long one of Reins's tools can keep a runtime waiting before that gives the call up.
pub fn tool_patience(runtime: Runtime) -> Duration {
    Duration::from_secs(match runtime {
        Runtime::Claude | Runtime::Codex => u64::from(TOOL_SECONDS) - 60,
        // ACP has no way to ask for more than Gemini CLI's ten minutes.
        Runtime::Gemini | Runtime::Acp | Runtime::Unknown => 9 * 60,
    })
}

/// Reins's tools can wait for the person, so a runtime that takes a limit is given this one.
pub(crate) const TOOL_SECONDS: u32 = 24 * 60 * 60;

/// What a run may touch and spend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Claude Code's cap on one turn, in millionths of a US dollar.
    pub budget: Option<u64>,
    /// It gets the person's own MCP servers too.
    pub all_mcp: bool,
    /// Codex's sandbox allows the network.
    pub network: bool,
    /// Where else Codex's sandbox allows writing.
    pub writable_roots: Vec<PathBuf>,
    /// Variables that stay in its environment although they look like secrets.
    pub pass_env: Vec<String>,
}

/// Where the node's MCP server is, and this process's bearer token for it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolAccess {
    pub url: String,
    pub token: String,
}

impl fmt::Debug for ToolAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolAccess").field("url", &self.url).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// Begins a turn, or steers the one under way.
    Prompt {
        id: u64,
        text: String,
    },
    /// Steers the turn under way, and is dropped if that has just ended. Unlike a prompt that crosses with
    /// [`Output::TurnEnded`], it never begins a turn.
    Steer {
        id: u64,
        text: String,
    },
    /// Goes with the next prompt or steering, and is dropped if that is.
    Picture {
        /// Such as `image/png`.
        media_type: String,
        bytes: Vec<u8>,
    },
    Answer {
        request: u64,
        answer: Answer,
    },
    Interrupt,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// Comes once. Prompts may follow.
    Ready {
        conversation: String,
        resumed: bool,
        /// Whether a prompt can join a turn that is under way.
        steers: bool,
    },
    /// The runtime began a turn with no prompt.
    TurnBegan,
    /// The runtime has taken this prompt.
    Read {
        prompt: u64,
    },
    Text(String),
    /// Text after this is a new message.
    TextEnded,
    StepBegan {
        step: u64,
        activity: Activity,
    },
    StepEnded {
        step: u64,
        failed: bool,
        output: String,
    },
    Asked {
        request: u64,
        what: Request,
    },
    /// The request no longer needs an answer.
    Withdrew {
        request: u64,
    },
    Note(String),
    /// The model's service has failed it, and it is trying again.
    Retrying,
    /// The whole plan, whenever it changes.
    Plan(Vec<PlanItem>),
    /// What this turn has used so far.
    Used(Usage),
    /// Where a [`Fork`] could carry on from. The last before [`Output::TurnEnded`] is the end of that turn.
    Point(String),
    /// The sandbox refused this step, which has not ended yet. The sentence names the setting that would allow it.
    Confined {
        step: u64,
        why: String,
    },
    /// When the allowance returns. It comes before the [`TurnEnd::AllowanceSpent`] that it is about.
    ResetsAt(Time),
    /// Comes once a turn. A prompt of that turn that has not been read by now never will be.
    TurnEnded(TurnEnd),
    /// The commands still running between turns, whenever they change.
    Leftovers(Vec<String>),
    /// Comes last, once every process is gone.
    Exited {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEnd {
    Finished,
    Interrupted,
    Failed(String),
    AllowanceSpent(String),
    /// It reached [`Reach::budget`].
    OverBudget,
}
