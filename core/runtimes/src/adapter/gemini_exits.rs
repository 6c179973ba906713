//! Tells which of Gemini CLI's commands failed. It calls every one completed, and gives the exit status only to the
//! model. That goes into its record of the conversation, just after the update that it sends.

use std::path::Path;

use serde_json::Value;

use super::json::{items, text};
use super::ledger::Ledger;
use crate::terminal::Tail;

/// What follows the status, in what the model is told.
const TRAILERS: [&str; 3] = ["</", "Process Group PGID: ", "Background PIDs: "];

#[derive(Default)]
pub(super) struct Exits {
    record: Option<Tail>,
    /// The key and the output of each step that waits for its status.
    held: Vec<(String, String)>,
}

impl Exits {
    pub(super) fn begin_turn(&mut self, record: Option<&Path>) {
        self.record = record.and_then(Path::to_str).map(Tail::from_end);
    }

    pub(super) fn can_tell(&self) -> bool {
        self.record.is_some()
    }

    pub(super) fn hold(&mut self, key: String, output: String) {
        self.held.push((key, output));
    }

    /// Ends the held steps. Call it on any later message, by which time the record has been written.
    pub(super) fn settle(&mut self, ledger: &mut Ledger) {
        let Some(record) = self.record.as_mut().filter(|_| !self.held.is_empty()) else { return };
        let records = record.more(&["Exit Code: ", "Signal: "]);
        for (key, output) in self.held.drain(..) {
            let mut calls =
                records.iter().flat_map(|it| [&it["toolCalls"], &it["$patch"]["toolCalls"]]).flat_map(items);
            let failed = calls.any(|call| call["id"] == key.as_str() && has_failed(call));
            ledger.end_step(&key, failed, output);
        }
    }
}

fn has_failed(call: &Value) -> bool {
    let told = text(&call["result"][0]["functionResponse"]["response"]["output"]);
    let last = told.lines().rfind(|line| !TRAILERS.iter().any(|trailer| line.starts_with(trailer))).unwrap_or_default();
    // The command may have printed such a line itself.
    let is_added = || told.matches(last).count() > text(&call["resultDisplay"]).matches(last).count();
    (last.starts_with("Exit Code: ") || last.starts_with("Signal: ")) && is_added()
}
