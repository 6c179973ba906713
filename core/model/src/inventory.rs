//! What a machine offers, as its node reads it from `wake.toml` and the installed CLIs, and how to change that.

use serde::{Deserialize, Serialize};

use crate::{SettingValues, Toolkit, VaultEdit, WorkflowInfo};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    pub projects: Vec<ProjectInfo>,
    pub agents: Vec<AgentInfo>,
    /// The CLIs that were looked for and not found.
    pub missing: Vec<Runtime>,
    pub keep_awake: bool,
    pub limits: RunLimits,
    /// What `wake.toml` sets for the machine.
    pub settings: SettingValues,
    /// The conversations that `reins open` has in a terminal.
    pub in_terminal: Vec<String>,
    #[serde(default)]
    pub toolkit: Toolkit,
    /// What is wrong with `wake.toml`, with its line.
    pub problem: Option<String>,
}

/// The limits that span a machine's runs. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunLimits {
    pub concurrent: u32,
    /// Wakes of each agent.
    pub per_hour: u32,
    /// The person's posts wake an agent that has reached `per_hour`.
    pub spares_own_posts: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectInfo {
    /// Absolute, on its machine.
    pub path: String,
    pub missing: bool,
    /// What the folder's own runtime settings would run or bill.
    pub cautions: Vec<String>,
    /// It is in a git repository, and so can have worktrees.
    pub repository: bool,
    /// What `wake.toml` sets for it.
    pub settings: SettingValues,
    /// Agents may archive the helpers that they started, and helpers themselves, with no approval.
    pub archive_helpers: bool,
    /// The board moves these to facts of their own.
    pub workflows: Vec<WorkflowInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// In lower case, with no `@`.
    pub handle: String,
    pub runtime: Runtime,
    pub model: Option<String>,
    /// The path of its project. With none, it works in the thread's.
    pub dir: Option<String>,
    /// Offered because its CLI is installed, and not listed in `wake.toml`.
    pub built_in: bool,
    /// Why it cannot run now.
    pub problem: Option<String>,
    /// What `wake.toml` sets for it.
    pub settings: SettingValues,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    Claude,
    Codex,
    Gemini,
    #[default]
    Acp,
    #[serde(other)]
    Unknown,
}

impl Runtime {
    /// The runtimes that have a CLI of their own, and so a built-in agent.
    pub const BUILT_IN: [Runtime; 3] = [Runtime::Claude, Runtime::Codex, Runtime::Gemini];

    /// Its `type` in `wake.toml`. For the built-in ones, also the program and the handle.
    pub fn word(self) -> &'static str {
        match self {
            Runtime::Claude => "claude",
            Runtime::Codex => "codex",
            Runtime::Gemini => "gemini",
            Runtime::Acp => "acp",
            Runtime::Unknown => "unknown",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Runtime::Claude => "Claude Code",
            Runtime::Codex => "Codex",
            Runtime::Gemini => "Gemini CLI",
            Runtime::Acp => "ACP agent",
            Runtime::Unknown => "Another runtime",
        }
    }

    /// Whether the reason for denying a permission reaches its model.
    pub fn takes_reasons(self) -> bool {
        matches!(self, Runtime::Claude | Runtime::Codex)
    }

    /// The command that installs its CLI.
    pub fn install(self) -> Option<&'static str> {
        match self {
            Runtime::Claude => Some("npm install -g @anthropic-ai/claude-code"),
            Runtime::Codex => Some("npm install -g @openai/codex"),
            Runtime::Gemini => Some("npm install -g @google/gemini-cli"),
            Runtime::Acp | Runtime::Unknown => None,
        }
    }
}

/// A change to a machine's `wake.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SettingsEdit {
    AddProject {
        dir: String,
    },
    RemoveProject {
        dir: String,
    },
    AddAgent {
        handle: String,
        dir: Option<String>,
        runtime: Option<Runtime>,
        model: Option<String>,
        /// A program and its arguments, quoted as in a shell.
        command: Option<String>,
    },
    RemoveAgent {
        handle: String,
    },
    /// Sets some of an agent's settings, or the machine's. An empty value goes back to the default.
    Set {
        agent: Option<String>,
        values: SettingValues,
    },
    /// As `Set`, for a project.
    SetProject {
        dir: String,
        values: SettingValues,
    },
    Vault {
        edit: VaultEdit,
    },
    #[serde(other)]
    Unknown,
}

/// Whether `c` can be part of a handle. A handle starts and ends with a letter or a digit.
pub fn is_handle_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}
