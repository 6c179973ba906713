//! The one trait behind every runtime's protocol. Messages and inputs go in, and lines and outputs come out through a
//! [`Ledger`]. An adapter's only I/O is a look at its CLI's own files, for what the protocol leaves out.

mod acp;
mod acp_calls;
mod acp_permission;
mod claude;
mod claude_command;
mod claude_meter;
mod claude_plan;
mod claude_tools;
mod codex;
mod codex_failures;
mod codex_items;
mod codex_requests;
mod codex_sandbox;
mod codex_thread;
mod gemini_exits;
pub(crate) mod json;
mod ledger;
mod prompt;
mod quiz;
mod rpc;
#[cfg(test)]
mod tests;
mod trouble;
mod wording;

use std::ffi::OsString;
use std::path::PathBuf;

use ledger::Ledger;
pub(crate) use ledger::Verdict;
use prompt::{Picture, Prompt};
use reins_model::limits::first_line;
use reins_model::{Answer, Runtime};
use serde_json::Value;

use crate::{Input, Launch, Output, TurnEnd};

/// The longest line that is read from a runtime.
pub(crate) const LINE_LIMIT: usize = 128 << 20;
/// The name under which agents know the node's MCP server.
pub(crate) const SERVER: &str = "reins";

/// What an adapter adds to its runtime's command.
#[derive(Default)]
pub(crate) struct Invocation {
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(&'static str, &'static str)>,
    /// To be written first, in the scratch folder.
    pub(crate) files: Vec<(PathBuf, String)>,
}

impl Invocation {
    fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.args.extend([name.into(), value.into()]);
    }
}

trait Adapter: Send {
    fn open(&mut self, ledger: &mut Ledger);
    /// Takes one JSON object from the runtime.
    fn message(&mut self, message: Value, ledger: &mut Ledger);
    /// The ledger already has a turn under way, which this prompt either begins or joins.
    fn prompt(&mut self, prompt: Prompt, ledger: &mut Ledger);
    /// Called once, for a request that is open.
    fn answer(&mut self, request: u64, answer: Answer, ledger: &mut Ledger);
    /// Called during a turn.
    fn interrupt(&mut self, ledger: &mut Ledger);
}

/// An adapter, with the rules that hold for all of them.
pub(crate) struct Translator {
    adapter: Box<dyn Adapter>,
    ledger: Ledger,
    name: &'static str,
    noted_garbage: bool,
    /// For the next prompt.
    pictures: Vec<Picture>,
}

impl Translator {
    pub(crate) fn new(launch: &Launch) -> Result<(Translator, Invocation), String> {
        let mut invocation = Invocation::default();
        let mut adapter: Box<dyn Adapter> = match launch.runtime {
            Runtime::Claude => Box::new(claude::Claude::new(launch, &mut invocation)),
            Runtime::Codex => Box::new(codex::Codex::new(launch, &mut invocation)),
            Runtime::Gemini | Runtime::Acp => Box::new(acp::Acp::new(launch, &mut invocation)),
            Runtime::Unknown => return Err("This version of Reins does not know that runtime.".to_owned()),
        };
        let mut ledger = Ledger::default();
        adapter.open(&mut ledger);
        let name = launch.runtime.name();
        Ok((Translator { adapter, ledger, name, noted_garbage: false, pictures: Vec::new() }, invocation))
    }

    pub(crate) fn line(&mut self, line: &[u8]) {
        match json::object(line) {
            Some(message) => self.adapter.message(message, &mut self.ledger),
            None if self.noted_garbage || line.trim_ascii().is_empty() => {}
            None => {
                self.noted_garbage = true;
                let sample = String::from_utf8_lossy(&line[..line.len().min(200)]).replace(char::is_control, " ");
                let (name, sample) = (self.name, first_line(&sample, 120));
                self.ledger.note(&format!("{name} wrote something that is not a message, which was skipped: {sample}"));
            }
        }
    }

    pub(crate) fn line_too_long(&mut self) {
        self.ledger.note(&format!("{} wrote a line of over {} MiB, which was skipped.", self.name, LINE_LIMIT >> 20));
    }

    pub(crate) fn input(&mut self, input: Input) {
        match input {
            Input::Picture { media_type, bytes } => self.pictures.push(Picture::new(media_type, &bytes)),
            Input::Steer { .. } if !self.ledger.can_steer() => self.pictures.clear(),
            Input::Prompt { id, text } | Input::Steer { id, text } => {
                if self.ledger.begin_prompted_turn() {
                    self.noted_garbage = false;
                }
                self.adapter
                    .prompt(Prompt { id, text, pictures: std::mem::take(&mut self.pictures) }, &mut self.ledger);
            }
            Input::Answer { request, answer } if self.ledger.settle(request) => {
                self.adapter.answer(request, answer, &mut self.ledger);
            }
            Input::Interrupt if self.ledger.in_turn() => self.adapter.interrupt(&mut self.ledger),
            Input::Answer { .. } | Input::Interrupt => {}
        }
    }

    /// Whether the runtime has only been trying again since it last got anywhere.
    pub(crate) fn is_stalled(&self) -> bool {
        self.ledger.stalled
    }

    /// Interrupts the turn, which then ends as a failure.
    pub(crate) fn abandon_turn(&mut self, reason: String) {
        self.ledger.stalled = false;
        self.ledger.cut_short = Some(TurnEnd::Failed(reason));
        self.input(Input::Interrupt);
    }

    /// The runtime is gone: a turn under way ends as `end`.
    pub(crate) fn close(&mut self, end: TurnEnd) {
        self.ledger.close(end);
    }

    pub(crate) fn take_lines(&mut self) -> Vec<String> {
        std::mem::take(&mut self.ledger.lines)
    }

    pub(crate) fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.ledger.outputs)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ledger.is_ready()
    }

    pub(crate) fn in_turn(&self) -> bool {
        self.ledger.in_turn()
    }

    pub(crate) fn verdict(&self) -> Option<&Verdict> {
        self.ledger.verdict.as_ref()
    }
}
