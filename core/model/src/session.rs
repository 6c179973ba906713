//! The facts about one agent in one thread: its marks, its cards and the posts on their way to it.

use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub thread: ThreadId,
    pub machine: MachineId,
    pub handle: String,
    /// For a helper, the handle of the agent whose runtime and settings it takes.
    pub base: Option<String>,
    pub choices: Choices,
    pub worktree: Option<Worktree>,
    /// Where it last ran, on its machine.
    pub folder: Option<String>,
    /// The runtime's own id for the conversation.
    pub conversation: Option<String>,
    pub run: Option<Run>,
    /// How the last run ended.
    pub ending: Option<Ending>,
    /// What the node saw of the last run.
    pub proven: Option<Proven>,
    /// When a run last began or ended.
    pub turned_at: Time,
    /// The latest Stop. Posts written before it are held.
    pub stop: Option<Stamp>,
    /// The latest post of the person's that its work stems from. What it posts, spawns or waits for dates from then.
    pub cause: Option<Stamp>,
    /// The Stop under way is that of the agent that spawned it.
    pub stopped_by_agent: bool,
    /// A Stop is stored, and the node has yet to confirm it.
    pub stopping: bool,
    /// The commands that finished turns left running.
    pub leftovers: Vec<String>,
    pub unread: bool,
    /// A file that it asked the person to look at, until they have.
    pub shown: Option<Shown>,
    pub labels: Vec<Label>,
    pub archived: bool,
    /// Whether it is archived with no approval. It lapses once the person posts to it.
    pub when_done: WhenDone,
    /// It has read the thread up to here.
    pub had: Position,
    /// Other agents' texts from before there, which have only since become replies.
    pub missed: Vec<Position>,
    pub origin: Option<Origin>,
    /// Its next run may end a terminal that has the conversation.
    pub takes_over: bool,
    /// It was adopted, and its history has yet to arrive.
    pub importing: bool,
}

impl Session {
    /// The agent whose runtime and settings it has.
    pub fn agent(&self) -> AgentId {
        AgentId::of(self.machine, self.base.as_ref().unwrap_or(&self.handle))
    }
}

/// A git worktree, which the sessions of a thread share with their helpers and branches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    /// The thread that it was made for.
    pub key: ThreadId,
    pub name: String,
    /// The project's path.
    pub project: String,
}

/// How a device names a session's folder to its node, which has the last word on where that is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workplace {
    pub session: SessionId,
    /// The path of the project that it works in.
    pub project: String,
    pub worktree: Option<Worktree>,
    /// It is a helper with a folder of its own.
    pub apart: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proven {
    /// The run whose changes are still to come.
    pub awaits: Option<RunId>,
    /// Its ending's entry.
    pub position: Position,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub at: Time,
    pub path: String,
}

/// How often an agent has been woken lately.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    pub id: AgentId,
    /// Those of the hour before the latest, oldest first.
    pub wakes: Vec<Time>,
    /// When a thread last said that it had reached its limit.
    pub noticed: Option<Time>,
}

/// What the person chose for one session, in place of its agent's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    pub model: Option<String>,
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Auto,
    #[serde(other)]
    Ask,
}

impl Mode {
    /// Its `permission_mode` in `wake.toml`.
    pub fn word(self) -> &'static str {
        match self {
            Mode::Auto => "auto",
            Mode::Ask => "ask",
        }
    }
}

/// When the person wrote something, which may be long before the board got it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub device: DeviceId,
    /// As the device tells it. Strictly increasing on one device.
    pub written: Time,
    pub received: Time,
}

/// A post that a session has yet to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub id: DeliveryId,
    pub session: SessionId,
    pub post: PostId,
    pub author: Author,
    /// Its first line.
    pub excerpt: String,
    pub position: Position,
    pub bytes: usize,
    /// How many sessions the post is for.
    pub recipients: usize,
    /// That of the person's post which it is, or stems from.
    pub stamp: Stamp,
    pub state: Progress,
    /// A runtime died holding it, and may have acted on it.
    pub perhaps_handled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Goes into the run if it can, or else starts the next.
    Queued,
    AfterTurn,
    /// Send now: goes into the run, or ends it.
    Urgent,
    /// With the node, and not yet confirmed by the runtime.
    Sent,
    /// The hourly limit refused it. It goes with Run anyway, or with the next post that is let through.
    Limited,
    /// Wakes nobody, and goes with the next post.
    #[serde(other)]
    Held,
}

/// Something that waits for the person. The fact goes when it is answered or withdrawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub id: CardId,
    pub session: SessionId,
    /// Its entry in the transcript.
    pub position: Position,
    pub request: Request,
    /// The request's detail was cut to fit. The entry has it whole.
    pub abridged: bool,
}
