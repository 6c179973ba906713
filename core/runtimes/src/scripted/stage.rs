//! What the scripted agent can do in a turn, as ACP messages.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Session, tools};

/// Why a turn ends early.
pub(super) enum Cut {
    Cancelled,
    Failed(String),
    /// In seconds since 1970.
    Spent {
        resets_at: u64,
    },
}

impl From<io::Error> for Cut {
    fn from(error: io::Error) -> Cut {
        Cut::Failed(error.to_string())
    }
}

pub(super) struct Wire {
    incoming: Receiver<Value>,
    last_id: u64,
}

impl Wire {
    pub(super) fn open() -> Wire {
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = io::stdin().lines().map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|message| sender.send(message))
        });
        Wire { incoming, last_id: 0 }
    }

    pub(super) fn next_request(&self) -> Option<Value> {
        self.incoming.iter().find(|message| !message["id"].is_null() && message["method"].is_string())
    }

    pub(super) fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.raw(format!("{message}\n").as_bytes());
    }

    pub(super) fn update(&self, session: &str, update: Value) {
        self.send(json!({"method": "session/update", "params": {"sessionId": session, "update": update}}));
    }

    pub(super) fn raw(&self, bytes: &[u8]) {
        // With the client gone, the end of the input ends the agent.
        let _ = io::stdout().write_all(bytes);
    }

    fn fresh_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

pub(super) struct Stage<'a> {
    pub(super) wire: &'a mut Wire,
    pub(super) usage: Value,
    session: &'a Session,
    /// Answers that came during a pause.
    early: VecDeque<Value>,
}

impl<'a> Stage<'a> {
    pub(super) fn new(wire: &'a mut Wire, session: &'a Session) -> Stage<'a> {
        let stage = Stage { wire, usage: Value::Null, session, early: VecDeque::new() };
        // The first sign of work is the prompt's receipt, and a script may begin by waiting.
        stage.update(json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Reading."}}));
        stage
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.session.dir.join(file)
    }

    pub(super) fn earlier_prompts(&self) -> &[String] {
        self.session.conversation.prompts.split_last().map_or(&[], |(_, earlier)| earlier)
    }

    pub(super) fn update(&self, update: Value) {
        self.wire.update(&self.session.conversation.id, update);
    }

    /// Lets time pass, unless the turn is cancelled.
    pub(super) fn pause(&mut self, time: Duration) -> Result<(), Cut> {
        let began = Instant::now();
        while let Some(message) = self.receive(time.saturating_sub(began.elapsed()))? {
            self.early.push_back(message);
        }
        Ok(())
    }

    pub(super) fn say(&mut self, text: &str) -> Result<(), Cut> {
        self.stream([text], Duration::ZERO)
    }

    pub(super) fn stream(&mut self, pieces: impl IntoIterator<Item: AsRef<str>>, gap: Duration) -> Result<(), Cut> {
        let id = self.wire.fresh_id().to_string();
        pieces.into_iter().try_for_each(|piece| {
            let content = json!({"type": "text", "text": piece.as_ref()});
            self.update(json!({"sessionUpdate": "agent_message_chunk", "messageId": id, "content": content}));
            self.pause(gap)
        })
    }

    /// Returns the step's id.
    pub(super) fn begin(&mut self, verb: &str, subject: &str) -> String {
        let (id, mut call) = self.describe(verb, subject);
        call["sessionUpdate"] = json!("tool_call");
        call["status"] = json!("in_progress");
        self.update(call);
        id
    }

    pub(super) fn end(&self, step: &str, succeeded: bool, output: &str) {
        self.end_with(step, succeeded, json!({"type": "content", "content": {"type": "text", "text": output}}));
    }

    pub(super) fn write(&mut self, file: &str, text: &str, taking: Duration) -> Result<(), Cut> {
        let (step, path) = (self.begin("edit", file), self.path(file));
        self.pause(taking)?;
        let old = std::fs::read_to_string(&path).ok();
        std::fs::write(&path, text)?;
        self.end_with(
            &step,
            true,
            json!({"type": "diff", "path": path.to_string_lossy(), "oldText": old, "newText": text}),
        );
        Ok(())
    }

    /// Asks leave to run all of `commands` at once, and hands over each with its answer as that comes.
    pub(super) fn ask(
        &mut self,
        commands: &[String],
        mut answered: impl FnMut(&mut Self, &str, &str) -> Result<(), Cut>,
    ) -> Result<(), Cut> {
        let options = json!([
            {"optionId": "allowed", "name": "Allow", "kind": "allow_once"},
            {"optionId": "always allowed", "name": "Allow this command from now on", "kind": "allow_always"},
            {"optionId": "denied", "name": "Deny", "kind": "reject_once"},
        ]);
        let mut open = HashMap::new();
        for command in commands {
            let (id, call) = self.describe("run", command);
            let params = json!({"sessionId": self.session.conversation.id, "toolCall": call, "options": options});
            self.wire.send(json!({"id": id, "method": "session/request_permission", "params": params}));
            open.insert(id, command);
        }
        while !open.is_empty() {
            let Some(reply) = self.early.pop_front() else {
                self.early.extend(self.receive(Duration::MAX)?);
                continue;
            };
            let Some((step, command)) = reply["id"].as_str().and_then(|id| open.remove_entry(id)) else { continue };
            let answer = reply["result"]["outcome"]["optionId"].as_str().ok_or(Cut::Cancelled)?;
            self.session.conversation.log(json!({"asked": command, "answer": answer}))?;
            self.end(&step, answer != "denied", "");
            answered(self, command, answer)?;
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, outcome: &str, summary: &str) -> Result<(), Cut> {
        match self.call("finish_turn", json!({"outcome": outcome, "summary": summary}))? {
            (true, _) => Ok(()),
            (false, why) => Err(Cut::Failed(format!("finish_turn was refused: {why}"))),
        }
    }

    /// Calls one of Reins's tools. Returns whether it succeeded, and what it said.
    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> Result<(bool, String), Cut> {
        let step = self.begin("other", &format!("mcp__reins__{tool}"));
        let (succeeded, said) = tools::call(&self.session.server, tool, arguments)?;
        self.end(&step, succeeded, "");
        Ok((succeeded, said))
    }

    fn describe(&mut self, verb: &str, subject: &str) -> (String, Value) {
        let id = format!("call-{}", self.wire.fresh_id());
        let mut call =
            json!({"toolCallId": id, "title": subject, "kind": if verb == "run" { "execute" } else { verb }});
        match verb {
            "read" | "edit" | "delete" | "move" => {
                call["locations"] = json!([{"path": self.path(subject).to_string_lossy()}]);
            }
            "run" => call["rawInput"] = json!({"command": subject}),
            "search" => call["rawInput"] = json!({"pattern": subject}),
            "fetch" => call["rawInput"] = json!({"url": subject}),
            _ => call["kind"] = json!("other"),
        }
        (id, call)
    }

    fn end_with(&self, step: &str, succeeded: bool, content: Value) {
        let status = if succeeded { "completed" } else { "failed" };
        self.update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": step, "status": status, "content": [content]}),
        );
    }

    fn receive(&self, within: Duration) -> Result<Option<Value>, Cut> {
        match self.wire.incoming.recv_timeout(within) {
            Ok(message) if message["method"] == "session/cancel" => Err(Cut::Cancelled),
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Cut::Cancelled),
        }
    }
}
