//! Claude Code's stream-json and control protocol.
//!
//! Claude Code answers steering that comes too late in a turn of its own. The node is shown one turn, which ends when
//! Claude Code is at rest with no prompt unread and no request open.

use std::collections::BTreeMap;

use reins_model::{Answer, Runtime};
use serde_json::{Value, json};
use uuid::Uuid;

use super::claude_command::{self, Start};
use super::claude_meter::Meter;
use super::claude_plan::Plan;
use super::claude_tools::{self as tools, QUESTION, allow, deny};
use super::json::{items, text};
use super::ledger::{Ledger, Verdict};
use super::prompt::Prompt;
use super::quiz::Quiz;
use super::trouble::Trouble;
use super::wording::is_own_tool;
use super::{Adapter, Invocation};
use crate::terminal::claude_tasks;
use crate::{Launch, TurnEnd};

pub(super) struct Claude {
    conversation: String,
    start: Start,
    mode: String,
    meter: Meter,
    plan: Plan,
    /// Prompts that the model has not taken, with the ids that Claude Code knows them by.
    unread: Vec<(String, u64)>,
    asks: BTreeMap<u64, Ask>,
    /// Between one of Claude Code's turns and its result.
    running: bool,
    /// How the last of those turns ended.
    ending: Option<TurnEnd>,
    trouble: Option<Trouble>,
    /// It is told when it changes, and not at every refusal.
    resets_at: Option<i64>,
    interrupted: bool,
    /// Whether the text block under way has come in pieces. It comes again whole.
    streamed: bool,
    checked_setup: bool,
}

struct Ask {
    id: Value,
    request: Value,
    quiz: Option<Quiz>,
}

const HELLO: &str = "hello";

impl Claude {
    pub(super) fn new(launch: &Launch, invocation: &mut Invocation) -> Claude {
        let (conversation, start) = claude_command::build(launch, invocation);
        let store = launch.store().filter(|_| start == Start::Resumed);
        let tasks = store.map(|store| claude_tasks(&store, &conversation)).unwrap_or_default();
        Claude {
            conversation,
            start,
            mode: claude_command::mode(launch).to_owned(),
            meter: Meter::new(launch.reach.budget),
            plan: Plan::new(tasks),
            unread: Vec::new(),
            asks: BTreeMap::new(),
            running: false,
            ending: None,
            trouble: None,
            resets_at: None,
            interrupted: false,
            streamed: false,
            checked_setup: false,
        }
    }

    fn greeted(&mut self, response: &Value, ledger: &mut Ledger) {
        if response["subtype"] == "error" {
            return ledger.give_up(&format!("Claude Code could not start: {}", text(&response["error"])));
        }
        let (mode, wanted) = (text(&response["response"]["current_permission_mode"]), self.mode.as_str());
        if !(mode.is_empty() || mode == wanted || (mode, wanted) == ("default", "manual")) {
            ledger.note(&format!("Claude Code is in its {mode} mode instead of {wanted}."));
        }
        self.meter.ask_cost(ledger);
        ledger.ready(&self.conversation, self.start != Start::Fresh, true);
    }

    fn system(&mut self, message: &Value, ledger: &mut Ledger) {
        match text(&message["subtype"]) {
            "init" => {
                self.running = true;
                ledger.at_work();
                if !std::mem::replace(&mut self.checked_setup, true) {
                    check_setup(message, ledger);
                }
            }
            "session_state_changed" if message["state"] == "idle" => self.running = false,
            "api_retry" if message["attempt"] == 1 => {
                let cause = text(&message["error"]).replace('_', " ");
                ledger.retrying();
                ledger.note(&format!("Claude Code is trying again: {cause}."));
            }
            "compact_boundary" => ledger.note("Claude Code shortened the conversation to make room."),
            _ => {}
        }
    }

    fn streaming(&mut self, event: &Value, ledger: &mut Ledger) {
        self.meter.streaming(event, ledger);
        if event["type"] == "message_start" {
            self.streamed = false;
            ledger.end_text();
        } else if event["delta"]["type"] == "text_delta" {
            self.streamed = true;
            ledger.text(text(&event["delta"]["text"]));
        }
    }

    fn assistant(&mut self, message: &Value, ledger: &mut Ledger) {
        // What a subagent says is for its parent. What it does is shown.
        let is_main = message["parent_tool_use_id"].is_null();
        mark_point(message, ledger);
        // Its text is Claude Code's and not the model's, and the result repeats it.
        if let Some(error) = message["error"].as_str() {
            if is_main {
                self.trouble = trouble(error, message);
                ledger.resets_at = self.resets_at.filter(|_| error == "rate_limit");
            }
            return;
        }
        for block in items(&message["message"]["content"]) {
            match (text(&block["type"]), text(&block["name"])) {
                ("text", _) if is_main => {
                    if !std::mem::take(&mut self.streamed) {
                        ledger.text(text(&block["text"]));
                    }
                    ledger.end_text();
                }
                ("tool_use", tool) if !is_own_tool(tool) && tool != QUESTION => {
                    if is_main {
                        self.plan.called(block);
                    }
                    ledger.begin_step(text(&block["id"]), tools::activity(tool, &block["input"]));
                }
                _ => {}
            }
        }
    }

    fn user(&mut self, message: &Value, ledger: &mut Ledger) {
        self.mark_read(&message["uuid"], ledger);
        mark_point(message, ledger);
        for block in items(&message["message"]["content"]).filter(|block| block["type"] == "tool_result") {
            let output = tools::output(&block["content"], &message["tool_use_result"]);
            ledger.end_step(text(&block["tool_use_id"]), block["is_error"] == true, output);
            self.plan.returned(block, &message["tool_use_result"], ledger);
            self.meter.ask_cost(ledger);
        }
    }

    fn lifecycle(&mut self, message: &Value, ledger: &mut Ledger) {
        match text(&message["state"]) {
            // A slash command is never echoed.
            "completed" => self.mark_read(&message["command_uuid"], ledger),
            "cancelled" | "discarded" | "refused" if self.take_unread(&message["command_uuid"]).is_some() => {
                self.ending.take_if(|ending| *ending == TurnEnd::Finished);
                self.ending.get_or_insert(TurnEnd::Failed("Claude Code dropped a message unread.".to_owned()));
            }
            _ => {}
        }
    }

    fn result(&mut self, result: &Value, ledger: &mut Ledger) {
        let errors = items(&result["errors"]).map(text).collect::<Vec<_>>().join("\n");
        if !ledger.is_ready() {
            let gone = result["startup_failure_reason"] == "resume_target_not_found";
            let gone = gone || errors.starts_with("No conversation found");
            return match self.start == Start::Forked || (self.start == Start::Resumed && gone) {
                true => ledger.verdict = Some(Verdict::StartAfresh),
                false => ledger.give_up(&format!("Claude Code could not start: {errors}")),
            };
        }
        for uuid in items(&result["user_message_uuids"]) {
            self.mark_read(uuid, ledger);
        }
        self.running = false;
        ledger.end_text();
        self.meter.result(result, ledger);
        let trouble = self.trouble.take().unwrap_or(Trouble::of_status(status(result)));
        // A turn that failed still has the subtype `success`.
        self.ending = Some(match text(&result["terminal_reason"]) {
            "aborted_streaming" | "aborted_tools" => TurnEnd::Interrupted,
            _ if result["is_error"] != true => TurnEnd::Finished,
            _ => trouble.ending(Runtime::Claude, result["result"].as_str().unwrap_or(&errors)),
        });
    }

    fn asked(&mut self, id: Value, request: Value, ledger: &mut Ledger) {
        let tool = text(&request["tool_name"]);
        if request["subtype"] != "can_use_tool" {
            // Left unanswered, it would hang the turn.
            let response = json!({"subtype": "error", "request_id": id, "error": "Reins does not offer that"});
            ledger.send(json!({"type": "control_response", "response": response}));
        } else if is_own_tool(tool) {
            respond(&id, allow(&request["input"]), ledger);
        } else {
            let quiz = (tool == QUESTION).then(|| Quiz::new(&request["input"]["questions"]));
            let quiz = quiz.filter(|quiz| quiz.next().is_some());
            // A subagent in the background can ask between turns.
            ledger.at_work();
            let number = ledger.ask(quiz.as_ref().and_then(Quiz::next).unwrap_or_else(|| tools::card(&request)));
            self.asks.insert(number, Ask { id, request, quiz });
        }
    }

    fn check_budget(&mut self, response: &Value, ledger: &mut Ledger) {
        if self.meter.is_over(response, ledger) && self.running && !self.interrupted {
            ledger.cut_short = Some(TurnEnd::OverBudget);
            self.interrupt(ledger);
        }
    }

    fn take_unread(&mut self, uuid: &Value) -> Option<u64> {
        self.unread.extract_if(.., |(known, _)| uuid == known.as_str()).next().map(|(_, prompt)| prompt)
    }

    fn mark_read(&mut self, uuid: &Value, ledger: &mut Ledger) {
        if let Some(prompt) = self.take_unread(uuid) {
            ledger.read(prompt);
        }
    }

    fn end_turn_if_at_rest(&mut self, ledger: &mut Ledger) {
        if !self.running && self.unread.is_empty() && self.asks.is_empty() {
            ledger.end_turn(match (self.ending.take(), std::mem::take(&mut self.interrupted)) {
                (None | Some(TurnEnd::Failed(_)), true) => TurnEnd::Interrupted,
                (ending, _) => ending.unwrap_or(TurnEnd::Finished),
            });
        }
    }
}

impl Adapter for Claude {
    /// The reply tells that a conversation was found, before any prompt is risked on it.
    fn open(&mut self, ledger: &mut Ledger) {
        ledger.send(json!({"type": "control_request", "request_id": HELLO, "request": {"subtype": "initialize"}}));
    }

    fn message(&mut self, mut message: Value, ledger: &mut Ledger) {
        match text(&message["type"]) {
            "stream_event" if message["parent_tool_use_id"].is_null() => self.streaming(&message["event"], ledger),
            "assistant" => self.assistant(&message, ledger),
            "user" => self.user(&message, ledger),
            "system" => self.system(&message, ledger),
            "command_lifecycle" => self.lifecycle(&message, ledger),
            "result" => self.result(&message, ledger),
            "control_request" => self.asked(message["request_id"].take(), message["request"].take(), ledger),
            "control_cancel_request" => {
                for (number, _) in self.asks.extract_if(.., |_, ask| ask.id == message["request_id"]) {
                    ledger.withdraw(number);
                }
            }
            "control_response" if message["response"]["request_id"] == HELLO => {
                self.greeted(&message["response"], ledger);
            }
            "control_response" => self.check_budget(&message["response"], ledger),
            "rate_limit_event" if message["rate_limit_info"]["status"] == "rejected" => {
                self.resets_at = message["rate_limit_info"]["resetsAt"].as_i64();
            }
            "rate_limit_event" => self.resets_at = None,
            _ => {}
        }
        self.end_turn_if_at_rest(ledger);
    }

    fn prompt(&mut self, prompt: Prompt, ledger: &mut Ledger) {
        let uuid = Uuid::new_v4().to_string();
        ledger.send(json!({"type": "user", "uuid": uuid, "message": {"role": "user", "content": prompt.for_claude()}}));
        self.unread.push((uuid, prompt.id));
    }

    fn answer(&mut self, request: u64, answer: Answer, ledger: &mut Ledger) {
        let Some(mut ask) = self.asks.remove(&request) else { return };
        let mut response = allow(&ask.request["input"]);
        match (&mut ask.quiz, answer) {
            (Some(quiz), Answer::Text { text }) => {
                quiz.answer(text);
                if let Some(next) = quiz.next() {
                    self.asks.insert(ledger.ask(next), ask);
                    return;
                }
                let answers = quiz.answers().map(|(asked, answer)| (asked.question.as_str(), answer.as_str()));
                response["updatedInput"]["answers"] = answers.collect();
            }
            (Some(_), _) => response = deny("The person chose not to answer."),
            (None, Answer::Allow) => {}
            (None, Answer::Always) => response["updatedPermissions"] = tools::lasting_rules(&ask.request).into(),
            (None, Answer::Text { text }) => response = deny(&format!("The person said no: {text}")),
            (None, Answer::Deny | Answer::Unknown) => response = deny("The person said no."),
        }
        respond(&ask.id, response, ledger);
        self.end_turn_if_at_rest(ledger);
    }

    fn interrupt(&mut self, ledger: &mut Ledger) {
        self.interrupted = true;
        // Without `cancel_queued`, unread steering would begin a new turn at once.
        let request = json!({"subtype": "interrupt", "cancel_queued": true});
        ledger.send(json!({"type": "control_request", "request_id": Uuid::new_v4().to_string(), "request": request}));
        for (number, ask) in std::mem::take(&mut self.asks) {
            respond(&ask.id, deny("The person interrupted."), ledger);
            ledger.withdraw(number);
        }
    }
}

fn respond(id: &Value, response: Value, ledger: &mut Ledger) {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    ledger.send(json!({"type": "control_response", "response": response}));
}

fn mark_point(message: &Value, ledger: &mut Ledger) {
    if let Some(uuid) = message["uuid"].as_str().filter(|_| message["parent_tool_use_id"].is_null()) {
        ledger.point = Some(uuid.to_owned());
    }
}

fn check_setup(init: &Value, ledger: &mut Ledger) {
    // A project's own settings can name a key, which wins over the subscription.
    if let Some(source) = init["apiKeySource"].as_str().filter(|source| *source != "none") {
        ledger.note(&format!("Claude Code is billing an API key ({source}) instead of a subscription."));
    }
    for server in items(&init["mcp_servers"]).filter(|server| server["status"] == "failed") {
        ledger.note(&format!("Claude Code could not reach the MCP server {}.", text(&server["name"])));
    }
}

fn status(message: &Value) -> i64 {
    message["api_error_status"].as_i64().unwrap_or_default()
}

fn trouble(error: &str, message: &Value) -> Option<Trouble> {
    match error {
        "billing_error" => Some(Trouble::AllowanceSpent),
        // Not the `rate_limit_event`, which says `rejected` for passing throttling too.
        "rate_limit" if message["api_error"] == "usage_limit_reached" => Some(Trouble::AllowanceSpent),
        "authentication_failed" => Some(Trouble::Login),
        "overloaded" => Some(Trouble::Overloaded),
        _ => None,
    }
}
