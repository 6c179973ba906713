//! What an adapter has said so far. It keeps the outputs well formed whatever the runtime does: one ending to a turn,
//! an end to every text, step and request, and nothing past its limit.

use std::collections::{BTreeSet, HashMap};

use reins_model::limits::{LINE_BYTES, OUTPUT_BYTES, SUMMARY_BYTES, TEXT_ENTRY_BYTES, abridge, clip, first_line};
use reins_model::{Activity, PlanItem, PlanState, Request, Time, Usage};
use serde_json::Value;

use crate::{Output, TurnEnd};

/// Why an adapter is done with its process.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Unusable(String),
    /// The conversation cannot be resumed, and a fresh one needs a new process.
    StartAfresh,
}

const PLAN_ITEMS: usize = 100;

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) lines: Vec<String>,
    pub(super) outputs: Vec<Output>,
    pub(super) verdict: Option<Verdict>,
    /// Whether the runtime steers, once it is ready.
    steers: Option<bool>,
    /// Held back so that `Ready` comes first.
    early_notes: Vec<Output>,
    in_turn: bool,
    in_text: bool,
    /// The open steps, by the runtime's own ids.
    steps: HashMap<String, u64>,
    requests: BTreeSet<u64>,
    last_number: u64,
    used: Usage,
    /// In seconds since 1970. It is told only if the turn ends for want of allowance.
    pub(super) resets_at: Option<i64>,
    /// Where a fork could carry on from. It is told when the turn ends.
    pub(super) point: Option<String>,
    pub(super) stalled: bool,
    /// How the turn ends in place of being interrupted, if the interrupt was not the person's.
    pub(super) cut_short: Option<TurnEnd>,
}

impl Ledger {
    pub(super) fn send(&mut self, message: Value) {
        self.lines.push(format!("{message}\n"));
    }

    pub(super) fn ready(&mut self, conversation: &str, resumed: bool, steers: bool) {
        if self.steers.replace(steers).is_none() {
            self.outputs.push(Output::Ready { conversation: conversation.to_owned(), resumed, steers });
            self.outputs.append(&mut self.early_notes);
        }
    }

    pub(super) fn give_up(&mut self, reason: &str) {
        self.verdict = Some(Verdict::Unusable(clip(reason, SUMMARY_BYTES)));
    }

    pub(super) fn is_ready(&self) -> bool {
        self.steers.is_some()
    }

    pub(super) fn in_turn(&self) -> bool {
        self.in_turn
    }

    pub(super) fn can_steer(&self) -> bool {
        self.in_turn && self.steers == Some(true)
    }

    /// False if a turn was already under way.
    pub(super) fn begin_prompted_turn(&mut self) -> bool {
        !std::mem::replace(&mut self.in_turn, true)
    }

    /// The runtime is at work. If no prompt accounts for that, it has begun a turn by itself.
    pub(super) fn at_work(&mut self) {
        if self.is_ready() && !std::mem::replace(&mut self.in_turn, true) {
            self.outputs.push(Output::TurnBegan);
        }
    }

    pub(super) fn read(&mut self, prompt: u64) {
        self.outputs.push(Output::Read { prompt });
    }

    pub(super) fn text(&mut self, mut text: &str) {
        while self.in_turn && !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(TEXT_ENTRY_BYTES));
            self.outputs.push(Output::Text(piece.to_owned()));
            self.in_text = true;
            text = rest;
        }
    }

    pub(super) fn end_text(&mut self) {
        if std::mem::take(&mut self.in_text) {
            self.outputs.push(Output::TextEnded);
        }
    }

    /// Does nothing if the step is already open.
    pub(super) fn begin_step(&mut self, key: &str, activity: Activity) {
        if self.in_turn && !self.steps.contains_key(key) {
            self.end_text();
            self.last_number += 1;
            self.steps.insert(key.to_owned(), self.last_number);
            self.outputs.push(Output::StepBegan { step: self.last_number, activity });
        }
    }

    pub(super) fn confine(&mut self, key: &str, why: &str) {
        self.outputs.extend(self.steps.get(key).map(|&step| Output::Confined { step, why: why.to_owned() }));
    }

    pub(super) fn end_step(&mut self, key: &str, failed: bool, output: String) {
        if let Some(step) = self.steps.remove(key) {
            self.outputs.push(Output::StepEnded { step, failed, output: abridge(output, OUTPUT_BYTES) });
        }
    }

    pub(super) fn ask(&mut self, what: Request) -> u64 {
        let what = match what {
            Request::Permission { activity, detail, always } => Request::Permission {
                activity,
                detail: abridge(detail, OUTPUT_BYTES),
                always: always.map(|always| clip(&always, SUMMARY_BYTES)),
            },
            Request::Question { text, options } => Request::Question {
                text: clip(&text, SUMMARY_BYTES),
                options: options.iter().take(32).map(|option| clip(option, SUMMARY_BYTES)).collect(),
            },
            Request::Archive { .. } | Request::Unknown => Request::Unknown,
        };
        self.end_text();
        self.last_number += 1;
        self.requests.insert(self.last_number);
        self.outputs.push(Output::Asked { request: self.last_number, what });
        self.last_number
    }

    /// Closes a request. False if it was not open.
    pub(super) fn settle(&mut self, request: u64) -> bool {
        self.requests.remove(&request)
    }

    pub(super) fn withdraw(&mut self, request: u64) {
        if self.settle(request) {
            self.outputs.push(Output::Withdrew { request });
        }
    }

    pub(super) fn note(&mut self, text: &str) {
        let notes = if self.is_ready() { &mut self.outputs } else { &mut self.early_notes };
        notes.push(Output::Note(clip(text, SUMMARY_BYTES)));
    }

    pub(super) fn retrying(&mut self) {
        self.outputs.extend(self.in_turn().then_some(Output::Retrying));
    }

    /// Takes each item's text, and its status in any runtime's spelling.
    pub(super) fn plan<'a>(&mut self, items: impl Iterator<Item = (&'a str, &'a str)>) {
        let items = items.take(PLAN_ITEMS).map(|(text, status)| PlanItem {
            text: first_line(text, LINE_BYTES),
            state: match status {
                "completed" => PlanState::Done,
                "in_progress" | "inProgress" => PlanState::Doing,
                _ => PlanState::ToDo,
            },
        });
        if self.in_turn {
            self.outputs.push(Output::Plan(items.collect()));
        }
    }

    pub(super) fn used(&self) -> Usage {
        self.used
    }

    /// Adds to what the turn has used.
    pub(super) fn spend(&mut self, more: Usage) {
        if self.in_turn && more != Usage::default() {
            let used = &mut self.used;
            used.input_tokens = used.input_tokens.saturating_add(more.input_tokens);
            used.output_tokens = used.output_tokens.saturating_add(more.output_tokens);
            used.microdollars =
                [used.microdollars, more.microdollars].into_iter().flatten().reduce(u64::saturating_add);
            self.outputs.push(Output::Used(self.used));
        }
    }

    pub(super) fn end_turn(&mut self, end: TurnEnd) {
        if !std::mem::take(&mut self.in_turn) {
            return;
        }
        let end = self.cut_short.take().filter(|_| end == TurnEnd::Interrupted).unwrap_or(end);
        self.end_text();
        self.withdraw_all();
        let steps: BTreeSet<_> = self.steps.drain().map(|(_, step)| step).collect();
        let failed = end != TurnEnd::Finished;
        self.outputs.extend(steps.into_iter().map(|step| Output::StepEnded { step, failed, output: String::new() }));
        (self.used, self.stalled) = (Usage::default(), false);
        self.outputs.extend(self.point.take().map(Output::Point));
        let resets_at = self.resets_at.take().filter(|_| matches!(end, TurnEnd::AllowanceSpent(_)));
        self.outputs.extend(resets_at.map(|seconds| Output::ResetsAt(Time(seconds.saturating_mul(1000)))));
        self.outputs.push(Output::TurnEnded(match end {
            TurnEnd::Failed(reason) => TurnEnd::Failed(clip(&reason, SUMMARY_BYTES)),
            TurnEnd::AllowanceSpent(reason) => TurnEnd::AllowanceSpent(clip(&reason, SUMMARY_BYTES)),
            end => end,
        }));
    }

    pub(super) fn close(&mut self, end: TurnEnd) {
        self.cut_short = None;
        self.outputs.append(&mut self.early_notes);
        self.withdraw_all();
        self.end_turn(end);
    }

    fn withdraw_all(&mut self) {
        let open = std::mem::take(&mut self.requests);
        self.outputs.extend(open.into_iter().map(|request| Output::Withdrew { request }));
    }
}
