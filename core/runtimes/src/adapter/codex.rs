//! Codex's `app-server`, with one thread to a process so that Stop can end the process.

use std::collections::{BTreeMap, HashMap};

use reins_model::{Answer, Runtime, Usage};
use serde_json::{Value, json};

use super::codex_failures::{is_gone, reset, trouble};
use super::codex_items as items;
use super::codex_requests::{Ask, ELICITATION, is_tool_approval};
use super::codex_sandbox::Sandbox;
use super::codex_thread;
use super::json::{self, count, text};
use super::ledger::Ledger;
use super::prompt::Prompt;
use super::rpc::{self, Calls, Fault, Incoming};
use super::{Adapter, Invocation, SERVER};
use crate::{Launch, TurnEnd};

pub(super) struct Codex {
    launch: Launch,
    calls: Calls<Call>,
    /// For a new thread, should the old one be gone.
    params: Value,
    thread: String,
    sandbox: Sandbox,
    /// The thread's running total of tokens, when it was last told.
    total_tokens: Option<u64>,
    /// A resumed thread ignores new instructions, so they go with its first prompt.
    instructions: Option<String>,
    turn: Turn,
    unread: Vec<Unread>,
    interrupted: bool,
    noted_retry: bool,
    /// Whether the message under way has come in pieces. It comes again whole.
    streamed: bool,
    /// A request to change files names an earlier item, which has the diff.
    changes: HashMap<String, Value>,
    asks: BTreeMap<u64, (Value, Ask)>,
}

#[derive(PartialEq)]
enum Turn {
    None,
    Starting,
    Running(String),
    /// Interrupted, and its commands are being ended.
    Cleaning,
}

impl Turn {
    fn has_begun(&self) -> bool {
        matches!(self, Turn::Running(_) | Turn::Cleaning)
    }
}

struct Unread {
    prompt: Prompt,
    sent: bool,
}

enum Call {
    Initialize,
    Settings,
    Resume,
    Fork,
    NewThread,
    Start,
    /// Why a request is denied. The denial waits for it, so that the model gets both together.
    Reason {
        id: Value,
        denial: Value,
    },
    Clean,
    /// The notifications that follow tell what came of it.
    Other,
}

impl Codex {
    pub(super) fn new(launch: &Launch, invocation: &mut Invocation) -> Codex {
        invocation.args.push("app-server".into());
        Codex {
            launch: launch.clone(),
            calls: Calls::new(),
            params: Value::Null,
            thread: String::new(),
            sandbox: Sandbox::default(),
            total_tokens: None,
            instructions: None,
            turn: Turn::None,
            unread: Vec::new(),
            interrupted: false,
            noted_retry: false,
            streamed: false,
            changes: HashMap::new(),
            asks: BTreeMap::new(),
        }
    }

    fn replied(&mut self, call: Call, reply: Result<Value, Fault>, ledger: &mut Ledger) {
        match (call, reply) {
            (Call::Initialize, Ok(_)) => {
                rpc::notify("initialized", json!({}), ledger);
                let params = json!({"cwd": self.launch.dir.to_string_lossy()});
                match self.launch.reach.all_mcp {
                    true => self.open_thread(&Value::Null, ledger),
                    false => self.calls.call(Call::Settings, "config/read", params, ledger),
                }
            }
            (Call::Settings, Ok(settings)) => self.open_thread(&settings, ledger),
            (call @ (Call::Resume | Call::Fork | Call::NewThread), Ok(result)) => {
                let resumed = !matches!(call, Call::NewThread);
                self.sandbox = Sandbox::new(self.launch.reach.network, &result["thread"]);
                self.thread = text(&result["thread"]["id"]).to_owned();
                self.instructions = Some(self.launch.instructions.clone()).filter(|it| resumed && !it.is_empty());
                ledger.ready(&self.thread, resumed, true);
            }
            (Call::Resume, Err(fault)) if is_gone(&fault.reason()) => self.new_thread(ledger),
            (Call::Fork, Err(_)) => self.new_thread(ledger),
            (Call::Resume, Err(fault)) if fault.reason().contains("active writer") => {
                ledger.give_up("Another Codex has this conversation open. Close it, and try again in a minute.");
            }
            (Call::Initialize | Call::Settings | Call::Resume | Call::NewThread, Err(fault)) => {
                ledger.give_up(&format!("Codex could not start: {}", fault.reason()));
            }
            (Call::Start, Err(fault)) => self.end_turn(TurnEnd::Failed(fault.reason()), ledger),
            (Call::Reason { id, denial }, _) => rpc::reply(id, denial, ledger),
            (Call::Clean, _) => self.end_turn(TurnEnd::Interrupted, ledger),
            (Call::Start | Call::Other, _) => {}
        }
    }

    fn open_thread(&mut self, settings: &Value, ledger: &mut Ledger) {
        self.params = codex_thread::params(&self.launch, settings);
        let mut params = self.params.clone();
        let (call, method, thread) = match (&self.launch.conversation, self.launch.usable_fork()) {
            (Some(thread), _) => (Call::Resume, "thread/resume", thread),
            (None, Some(fork)) => {
                params["lastTurnId"] = json!(fork.point);
                (Call::Fork, "thread/fork", &fork.conversation)
            }
            (None, None) => return self.new_thread(ledger),
        };
        (params["threadId"], params["excludeTurns"]) = (json!(thread), json!(true));
        self.calls.call(call, method, params, ledger);
    }

    fn new_thread(&mut self, ledger: &mut Ledger) {
        self.calls.call(Call::NewThread, "thread/start", self.params.take(), ledger);
    }

    /// Starts a turn with the first prompt, and steers it with the others once it has an id.
    fn send_prompts(&mut self, ledger: &mut Ledger) {
        for Unread { prompt, sent } in self.unread.iter_mut().filter(|unread| !unread.sent && !self.interrupted) {
            let (input, id) = (prompt.for_codex(self.instructions.as_deref()), prompt.id.to_string());
            let mut params = json!({"threadId": self.thread, "clientUserMessageId": id, "input": input});
            match &self.turn {
                Turn::None => {
                    self.calls.call(Call::Start, "turn/start", params, ledger);
                    self.turn = Turn::Starting;
                }
                Turn::Running(turn) => {
                    params["expectedTurnId"] = json!(turn);
                    self.calls.call(Call::Other, "turn/steer", params, ledger);
                }
                Turn::Starting | Turn::Cleaning => return,
            }
            (*sent, self.instructions) = (true, None);
        }
    }

    fn notified(&mut self, method: &str, params: &Value, ledger: &mut Ledger) {
        let item = &params["item"];
        match method {
            "item/started" if item["type"] == "fileChange" => {
                self.changes.insert(text(&item["id"]).to_owned(), item["changes"].clone());
            }
            "item/completed" => drop(self.changes.remove(text(&item["id"]))),
            "account/rateLimits/updated" => ledger.resets_at = reset(&params["rateLimits"]),
            "serverRequest/resolved" => {
                for (number, _) in self.asks.extract_if(.., |_, (id, _)| *id == params["requestId"]) {
                    ledger.withdraw(number);
                }
            }
            _ => {}
        }
        // A subagent has a thread of its own, with its own turns.
        if params["threadId"] != self.thread.as_str() {
            return;
        }
        if method.starts_with("item/") {
            ledger.stalled = false;
        }
        match method {
            "thread/tokenUsage/updated" => self.used(&params["tokenUsage"], ledger),
            "turn/plan/updated" => {
                ledger.plan(json::items(&params["plan"]).map(|it| (text(&it["step"]), text(&it["status"]))));
            }
            "turn/started" => {
                self.turn = Turn::Running(text(&params["turn"]["id"]).to_owned());
                ledger.at_work();
                if self.interrupted { self.interrupt(ledger) } else { self.send_prompts(ledger) }
            }
            "turn/completed" => self.completed(&params["turn"], ledger),
            "item/agentMessage/delta" => {
                self.streamed = true;
                ledger.text(text(&params["delta"]));
            }
            "item/started" | "item/completed" => self.item(item, method == "item/completed", ledger),
            // With no network it tries for ever, and this is all that says why the run is quiet.
            "error" if params["willRetry"] == true => {
                ledger.stalled = ledger.in_turn() && !self.interrupted;
                ledger.retrying();
                let error = &params["error"];
                let cause = error["additionalDetails"].as_str().unwrap_or(text(&error["message"]));
                if !std::mem::replace(&mut self.noted_retry, true) {
                    ledger.note(&format!("Codex is trying again: {cause}"));
                }
            }
            _ => {}
        }
    }

    /// It comes after each reply's tools have run. It is repeated on resuming, and after a failure.
    fn used(&mut self, usage: &Value, ledger: &mut Ledger) {
        self.sandbox.catch_up(ledger);
        let total = usage["total"]["totalTokens"].as_u64();
        if std::mem::replace(&mut self.total_tokens, total) != total && self.turn.has_begun() {
            let [input_tokens, output_tokens] = ["inputTokens", "outputTokens"].map(|it| count(&usage["last"][it]));
            ledger.spend(Usage { input_tokens, output_tokens, microdollars: None });
        }
    }

    fn item(&mut self, item: &Value, completed: bool, ledger: &mut Ledger) {
        match text(&item["type"]) {
            "userMessage" => {
                for read in self.unread.extract_if(.., |it| text(&item["clientId"]).parse() == Ok(it.prompt.id)) {
                    ledger.read(read.prompt.id);
                }
            }
            "agentMessage" => {
                if !std::mem::take(&mut self.streamed) && completed {
                    ledger.text(text(&item["text"]));
                }
                if completed {
                    ledger.text(&items::open_questions(item));
                }
                ledger.end_text();
            }
            _ if completed => {
                self.sandbox.completed(item, ledger);
                ledger.end_step(text(&item["id"]), items::failed(item), items::output(item));
            }
            _ => {
                self.sandbox.began(item);
                items::step(item).into_iter().for_each(|activity| ledger.begin_step(text(&item["id"]), activity));
            }
        }
    }

    fn completed(&mut self, turn: &Value, ledger: &mut Ledger) {
        self.sandbox.catch_up(ledger);
        ledger.point = turn["id"].as_str().map(str::to_owned);
        match text(&turn["status"]) {
            "failed" => {
                let trouble = trouble(&turn["error"]["codexErrorInfo"]);
                self.end_turn(trouble.ending(Runtime::Codex, text(&turn["error"]["message"])), ledger);
            }
            // An interrupt leaves the running command alive.
            status if status == "interrupted" || self.interrupted => {
                self.turn = Turn::Cleaning;
                let params = json!({"threadId": self.thread});
                self.calls.call(Call::Clean, "thread/backgroundTerminals/clean", params, ledger);
            }
            _ if self.unread.is_empty() => self.end_turn(TurnEnd::Finished, ledger),
            // Steering that came too late begins another of Codex's turns, which is the same turn to the node.
            _ => {
                self.turn = Turn::None;
                self.unread.iter_mut().for_each(|unread| unread.sent = false);
                self.send_prompts(ledger);
            }
        }
    }

    fn end_turn(&mut self, end: TurnEnd, ledger: &mut Ledger) {
        (self.turn, self.interrupted, self.noted_retry) = (Turn::None, false, false);
        self.unread.clear();
        self.changes.clear();
        self.sandbox.end_turn();
        for (id, ask) in std::mem::take(&mut self.asks).into_values() {
            rpc::reply(id, ask.result(&Answer::Deny), ledger);
        }
        ledger.end_turn(end);
    }

    fn asked(&mut self, id: Value, method: &str, params: &Value, ledger: &mut Ledger) {
        if method == ELICITATION && params["serverName"] == SERVER && is_tool_approval(params) {
            return rpc::reply(id, Ask::McpCall.result(&Answer::Allow), ledger);
        }
        let changes = self.changes.get(text(&params["itemId"])).unwrap_or(&Value::Null);
        match Ask::read(method, params, changes) {
            Some((ask, card)) => drop(self.asks.insert(ledger.ask(card), (id, ask))),
            None if method == ELICITATION => {
                let (server, message) = (text(&params["serverName"]), text(&params["message"]));
                ledger.note(&format!("The MCP server {server} asked for a form that Reins cannot show: {message}"));
                rpc::reply(id, json!({"action": "cancel"}), ledger);
            }
            None => rpc::refuse(id, method, ledger),
        }
    }
}

impl Adapter for Codex {
    fn open(&mut self, ledger: &mut Ledger) {
        let client = json!({"name": "reins", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
        self.calls.call(Call::Initialize, "initialize", params, ledger);
    }

    fn message(&mut self, message: Value, ledger: &mut Ledger) {
        match self.calls.sort(message) {
            Some(Incoming::Reply(call, reply)) => self.replied(call, reply, ledger),
            Some(Incoming::Request { id, method, params }) => self.asked(id, &method, &params, ledger),
            Some(Incoming::Notification { method, params }) => self.notified(&method, &params, ledger),
            None => {}
        }
    }

    fn prompt(&mut self, prompt: Prompt, ledger: &mut Ledger) {
        self.unread.push(Unread { prompt, sent: false });
        self.send_prompts(ledger);
    }

    fn answer(&mut self, request: u64, answer: Answer, ledger: &mut Ledger) {
        let Some((id, mut ask)) = self.asks.remove(&request) else { return };
        match (&mut ask, &answer, &self.turn) {
            (Ask::Questions(quiz), Answer::Text { text }, _) => {
                quiz.answer(text.clone());
                if let Some(next) = quiz.next() {
                    self.asks.insert(ledger.ask(next), (id, ask));
                    return;
                }
            }
            // A denial has no place for a reason.
            (_, Answer::Text { text }, Turn::Running(turn)) => {
                let input = json!([{"type": "text", "text": format!("The person said no: {text}")}]);
                let params = json!({"threadId": self.thread, "expectedTurnId": turn, "input": input});
                return self.calls.call(Call::Reason { id, denial: ask.result(&answer) }, "turn/steer", params, ledger);
            }
            _ => {}
        }
        rpc::reply(id, ask.result(&answer), ledger);
    }

    fn interrupt(&mut self, ledger: &mut Ledger) {
        self.interrupted = true;
        if let Turn::Running(turn) = &self.turn {
            self.calls.call(Call::Other, "turn/interrupt", json!({"threadId": self.thread, "turnId": turn}), ledger);
        }
    }
}
