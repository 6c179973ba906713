//! The tools, and all that an agent is told about them. A new tool is an entry in `TOOLS`.

use reins_model::limits::{EXPECT_MS, LINE_BYTES, SUMMARY_BYTES, WAIT_MS, clip};
use reins_model::{Call, Destination, Outcome, Spawn, Trigger, Wish};
use rmcp::model::JsonObject;

use super::arguments::{Argument, Arguments, Shape, optional, required, schema};

/// The standing instructions for a woken agent.
pub const INSTRUCTIONS: &str = "\
You were woken by Reins, through which a person follows and steers your work from other devices. \
What you are sent are posts in a thread, and your final text is posted there as your reply.

Nobody may be watching. Keep to actions that are safe and can be undone. If something is unclear, risky, \
irreversible or someone else's to decide, ask in your reply and end the turn instead of guessing.

Your reply wakes no other agent. To ask or answer one, @mention it with the post_message tool. Before long work, \
use that tool to say how long you expect to take. Do not sleep or poll: call wait_for and end the turn. \
The same server has spawn_helper, stop_helper, despawn_helper, who_is_available, read_thread, read_inbox, react, \
ask_question, show_file, set_labels and archive_session. Search for one that you cannot see.

In every turn, once the work is over, call the finish_turn tool of the reins MCP server with the outcome and a \
short summary, then write your reply. Without that call, the person is told that the outcome is unknown.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tool {
    FinishTurn {
        outcome: Outcome,
        summary: String,
    },
    Ask {
        text: String,
        options: Vec<String>,
    },
    /// The node reads the file, and the board gets its text.
    ShowFile {
        path: String,
        note: String,
    },
    /// The node looks at how things stand, and the board gets that.
    WaitFor {
        trigger: Trigger,
        ms: i64,
    },
    Board(Call),
}

pub(super) fn described() -> Vec<rmcp::model::Tool> {
    let describe =
        |it: &Entry| rmcp::model::Tool::new(it.name, it.description, rmcp::model::object(schema(it.arguments)));
    TOOLS.iter().map(describe).collect()
}

/// None if there is no such tool. The error is for the model, and says how to call it.
pub(super) fn read(name: &str, given: &JsonObject) -> Option<Result<Tool, String>> {
    let entry = TOOLS.iter().find(|entry| entry.name == name)?;
    let read = Arguments::check(entry.arguments, given).and_then(|arguments| (entry.read)(&arguments));
    Some(read.map_err(|why| format!("Nothing was done. {why} Call {name} again.")))
}

struct Entry {
    name: &'static str,
    description: &'static str,
    arguments: &'static [Argument],
    read: fn(&Arguments) -> Result<Tool, String>,
}

const OPTIONS: usize = 12;
/// The deadline of a wait that names none.
const DEADLINE_MS: i64 = 24 * 3_600_000;
const OUTCOMES: [&str; 6] = ["complete", "nothing_to_do", "needs_answer", "partly_done", "stuck", "blocked"];
const HELPER: Argument = required("handle", Shape::Text, "The helper's handle.");

const TOOLS: &[Entry] = &[
    Entry {
        name: "finish_turn",
        description: "Report how this turn went. Call it once in every turn, when the work is over and before your reply.",
        arguments: &[
            required(
                "outcome",
                Shape::OneOf(&OUTCOMES),
                "complete: all that was asked is done, or is only being waited for. nothing_to_do: no work was needed. \
                 needs_answer: you asked the person something and need the answer to go on. partly_done: the rest needs \
                 the person's decision. stuck: you tried and found no way forward. blocked: something that you can \
                 neither change nor wait for, such as access, is in the way.",
            ),
            required("summary", Shape::Text, "A sentence or two: what you did, or what you need."),
        ],
        read: |given| {
            use Outcome::*;
            let mut outcomes =
                OUTCOMES.into_iter().zip([Complete, NothingToDo, NeedsAnswer, PartlyDone, Stuck, Blocked]);
            let outcome = outcomes.find(|(word, _)| *word == given.text("outcome")).map_or(Unknown, |(_, it)| it);
            Ok(Tool::FinishTurn { outcome, summary: clip(&given.text("summary"), SUMMARY_BYTES) })
        },
    },
    Entry {
        name: "post_message",
        description: "Post without ending your turn. An @mention wakes that agent; a handle in backticks does not.",
        arguments: &[
            required("text", Shape::Text, "Markdown."),
            optional(
                "expect",
                Shape::Text,
                "When you will next report, such as 45m or 2h. At most 24h. You are nudged if it passes.",
            ),
            optional(
                "waiting_on",
                Shape::List,
                "The handles of those whose post you wait for. The person is `person`.",
            ),
            optional(
                "thread",
                Shape::Text,
                "Another thread's id, or `new` to start one with the agent that you mention.",
            ),
        ],
        read: |given| {
            let to = match given.maybe("thread").as_deref() {
                Some("new") => Destination::NewThread,
                _ => given.thread()?.map_or(Destination::Here, |id| Destination::Thread { id }),
            };
            let (text, expect_ms) = (given.filled("text")?, given.duration("expect", EXPECT_MS, "24 hours")?);
            Ok(Tool::Board(Call::Post { to, text, expect_ms, waiting_on: given.handles("waiting_on") }))
        },
    },
    Entry {
        name: "ask_question",
        description: "Ask the person something, and wait for the answer. They may be away for hours, so prefer to ask in your reply.",
        arguments: &[
            required("question", Shape::Text, "The question."),
            optional("options", Shape::List, "Answers to choose from. They can also write their own."),
        ],
        read: |given| {
            let options = given.list("options");
            if options.len() > OPTIONS || options.iter().any(|option| option.len() > LINE_BYTES) {
                return Err(format!("Give at most {OPTIONS} options, of a line each."));
            }
            Ok(Tool::Ask { text: clip(&given.filled("question")?, 16 * SUMMARY_BYTES), options })
        },
    },
    Entry {
        name: "show_file",
        description: "Ask the person to look at a text file in your folder, as it is now.",
        arguments: &[required("path", Shape::Text, "The file."), optional("note", Shape::Text, "What to look for.")],
        read: |given| {
            Ok(Tool::ShowFile { path: given.filled("path")?, note: clip(&given.text("note"), SUMMARY_BYTES) })
        },
    },
    Entry {
        name: "wait_for",
        description: "Be woken once when something has happened. End your turn after calling it. It replaces any earlier wait.",
        arguments: &[
            required(
                "kind",
                Shape::OneOf(&["helpers", "time", "branch", "checks", "event", "cancel"]),
                "helpers: yours have ended. time: `duration` has passed. branch: it has moved in this repository. \
                 checks: a GitHub pull request's have passed or failed. event: a script ran `reins emit NAME`.",
            ),
            optional(
                "name",
                Shape::Text,
                "The branch, pull request or event; or the helpers' handles, if not all of them.",
            ),
            optional(
                "duration",
                Shape::Text,
                "Such as 20m, 3h or 2d. For all but time, the deadline, which is 24h if left out.",
            ),
        ],
        read: |given| {
            let duration = given.duration("duration", WAIT_MS, "30 days")?;
            let (ms, name) = (duration.unwrap_or(DEADLINE_MS), || given.filled("name"));
            let on = match given.text("kind").as_str() {
                "branch" => return Ok(Tool::WaitFor { trigger: Trigger::Branch { name: name()? }, ms }),
                "checks" => return Ok(Tool::WaitFor { trigger: Trigger::Checks { pull: name()? }, ms }),
                "event" => {
                    Some(Wish::Event { trigger: Trigger::Emit { name: name()? }, dir: String::new(), seen: None })
                }
                "helpers" => Some(Wish::Helpers { handles: given.handles("name") }),
                "time" => Some(duration.map(|_| Wish::Time).ok_or("A wait for a time needs `duration`.")?),
                _ => None,
            };
            Ok(Tool::Board(Call::Wait { on, ms }))
        },
    },
    Entry {
        name: "spawn_helper",
        description: "Start another agent on a task, on this machine. You get its report when its turn ends. Despawn it when you are done with it.",
        arguments: &[
            required("handle", Shape::Text, "A name for it, such as tester."),
            required("task", Shape::Text, "All that it needs to know."),
            optional(
                "like",
                Shape::Text,
                "The agent whose runtime it gets: claude, codex, gemini or another's handle. Yours if left out.",
            ),
            optional("model", Shape::Text, "Its model."),
            optional("dir", Shape::Text, "Its folder, inside the home folder. Yours if left out."),
            optional("own_thread", Shape::Switch, "It works in a new thread, and does not see this one."),
        ],
        read: |given| {
            let (handle, task, own_thread) =
                (given.filled("handle")?, given.filled("task")?, given.switch("own_thread"));
            let [like, model, dir] = ["like", "model", "dir"].map(|name| given.maybe(name));
            Ok(Tool::Board(Call::Spawn { spawn: Spawn { handle, task, like, model, dir, own_thread } }))
        },
    },
    Entry {
        name: "stop_helper",
        description: "Stop one of your helpers, with all that it started. A mention wakes it again.",
        arguments: &[HELPER],
        read: |given| Ok(Tool::Board(Call::StopHelper { handle: given.filled("handle")? })),
    },
    Entry {
        name: "despawn_helper",
        description: "Stop one of your helpers for good.",
        arguments: &[HELPER],
        read: |given| Ok(Tool::Board(Call::Despawn { handle: given.filled("handle")? })),
    },
    Entry {
        name: "who_is_available",
        description: "List the agents, and who is working now and on what.",
        arguments: &[],
        read: |_| Ok(Tool::Board(Call::WhoIsAvailable)),
    },
    Entry {
        name: "read_thread",
        description: "Read the latest posts of a thread, with their numbers.",
        arguments: &[
            optional("thread", Shape::Text, "Its id. This thread if left out."),
            optional("before", Shape::Number, "Only the posts before this number."),
        ],
        read: |given| Ok(Tool::Board(Call::ReadThread { thread: given.thread()?, before: given.number("before") })),
    },
    Entry {
        name: "read_inbox",
        description: "Read the posts for you, in any thread, that you have not been woken with.",
        arguments: &[],
        read: |_| Ok(Tool::Board(Call::ReadInbox)),
    },
    Entry {
        name: "react",
        description: "React to a post in this thread. It wakes nobody.",
        arguments: &[
            required("emoji", Shape::Text, "One emoji."),
            optional("post", Shape::Number, "Its number. The latest that you were sent if left out."),
        ],
        read: |given| Ok(Tool::Board(Call::React { position: given.number("post"), emoji: given.filled("emoji")? })),
    },
    Entry {
        name: "set_labels",
        description: "Replace your labels on this session. The person's own stay.",
        arguments: &[required("labels", Shape::List, "A word or two each.")],
        read: |given| Ok(Tool::Board(Call::SetLabels { labels: given.list("labels") })),
    },
    Entry {
        name: "archive_session",
        description: "Put this session away when the turn ends, if its work is over for good. That may need the person's approval.",
        arguments: &[optional(
            "helper",
            Shape::Text,
            "The handle of a helper of yours, to archive its session instead.",
        )],
        read: |given| Ok(Tool::Board(Call::Archive { helper: given.maybe("helper") })),
    },
];
