//! The Agent Client Protocol, for Gemini CLI and any other agent.

use std::collections::{BTreeMap, HashMap, VecDeque};

use reins_model::{Answer, Request, Runtime, Usage};
use serde_json::{Value, json};

use super::acp_calls::ToolCall;
use super::acp_permission::{Permission, PermissionRequest};
use super::gemini_exits::Exits;
use super::json::{count, items, read, text};
use super::ledger::Ledger;
use super::prompt::Prompt;
use super::rpc::{self, Calls, Fault, Incoming};
use super::trouble::{self, Trouble};
use super::{Adapter, Invocation, SERVER};
use crate::terminal::{gemini_fork, gemini_record};
use crate::{Launch, TurnEnd, bridge};

pub(super) struct Acp {
    launch: Launch,
    calls: Calls<Call>,
    mcp_server: Value,
    session: String,
    resumed: bool,
    /// ACP has no place for them but the first prompt.
    instructions: Option<String>,
    /// A second prompt would cancel the first, so it waits here.
    waiting: VecDeque<Prompt>,
    takes_pictures: bool,
    prompting: bool,
    /// ACP has no receipts: a prompt is read once the agent shows any sign of working on it.
    unread: Option<u64>,
    cancelled: bool,
    message_id: String,
    tool_calls: HashMap<String, ToolCall>,
    permissions: BTreeMap<u64, Permission>,
    exits: Exits,
}

enum Call {
    Initialize,
    Load,
    New,
    SetModel,
    Prompt,
    /// Asks for nothing but a reply.
    Ping,
}

const TOOLS_FILE: &str = "tools.json";

impl Acp {
    pub(super) fn new(launch: &Launch, invocation: &mut Invocation) -> Acp {
        if launch.runtime == Runtime::Gemini {
            // In a folder that it does not trust, it drops the mode and every MCP server without a word.
            invocation.args.extend(["--acp".into(), "--skip-trust".into()]);
            invocation.option("--approval-mode", gemini_mode(launch));
            if !launch.reach.all_mcp {
                invocation.option("--allowed-mcp-server-names", SERVER);
            }
            if let Some(model) = &launch.model {
                invocation.option("--model", model);
            }
            // One process instead of two.
            invocation.env.push(("GEMINI_CLI_NO_RELAUNCH", "true"));
        }
        invocation.files.push((launch.scratch.join(TOOLS_FILE), json!(launch.tools).to_string()));
        Acp {
            launch: launch.clone(),
            calls: Calls::new(),
            mcp_server: Value::Null,
            session: String::new(),
            resumed: false,
            instructions: Some(launch.instructions.clone()).filter(|instructions| !instructions.is_empty()),
            waiting: VecDeque::new(),
            takes_pictures: false,
            prompting: false,
            unread: None,
            cancelled: false,
            message_id: String::new(),
            tool_calls: HashMap::new(),
            permissions: BTreeMap::new(),
            exits: Exits::default(),
        }
    }

    fn replied(&mut self, call: Call, reply: Result<Value, Fault>, ledger: &mut Ledger) {
        match (call, reply) {
            (Call::Initialize, Ok(result)) => self.initialized(&result, ledger),
            (Call::Load, Ok(result)) => {
                self.resumed = true;
                self.opened(&result, ledger);
            }
            (Call::Load, Err(fault)) if fault.code != NEEDS_LOGIN => self.open_session(None, ledger),
            (Call::New, Ok(result)) => {
                self.session = text(&result["sessionId"]).to_owned();
                self.opened(&result, ledger);
            }
            (Call::SetModel, Ok(_)) => ledger.ready(&self.session, self.resumed, false),
            (Call::Ping, _) => {}
            (Call::Prompt, reply) => self.prompt_ended(reply, ledger),
            (_, Err(fault)) if fault.code == NEEDS_LOGIN => {
                ledger.give_up(&trouble::login(self.launch.runtime, &fault.reason()));
            }
            (_, Err(fault)) => {
                ledger.give_up(&format!("{} could not start: {}", self.launch.runtime.name(), fault.reason()));
            }
        }
    }

    fn initialized(&mut self, result: &Value, ledger: &mut Ledger) {
        if let Some(version) = result["protocolVersion"].as_u64().filter(|version| *version != 1) {
            return ledger.give_up(&format!("The agent speaks version {version} of ACP, and Reins speaks version 1."));
        }
        let (can, launch) = (&result["agentCapabilities"], &self.launch);
        self.takes_pictures = can["promptCapabilities"]["image"] == true;
        // Over HTTP, Gemini CLI gives a call up after a minute, which is too soon for a question or a long command.
        self.mcp_server = if can["mcpCapabilities"]["http"] == true && launch.runtime != Runtime::Gemini {
            let headers = json!([{"name": "Authorization", "value": format!("Bearer {}", launch.tools.token)}]);
            json!({"type": "http", "name": SERVER, "url": launch.tools.url, "headers": headers})
        } else {
            let args = json!([bridge::SUBCOMMAND, launch.scratch.join(TOOLS_FILE).to_string_lossy()]);
            json!({"name": SERVER, "command": launch.supervisor.to_string_lossy(), "args": args, "env": []})
        };
        self.open_session(launch.conversation.clone().filter(|_| can["loadSession"] == true), ledger);
    }

    fn open_session(&mut self, conversation: Option<String>, ledger: &mut Ledger) {
        let mut params = json!({"cwd": self.launch.dir.to_string_lossy(), "mcpServers": [self.mcp_server]});
        match conversation {
            Some(conversation) => {
                params["sessionId"] = json!(conversation);
                self.session = conversation;
                self.calls.call(Call::Load, "session/load", params, ledger);
            }
            None => self.calls.call(Call::New, "session/new", params, ledger),
        }
    }

    fn opened(&mut self, result: &Value, ledger: &mut Ledger) {
        if self.session.is_empty() {
            return ledger.give_up("The agent opened a session and gave it no id.");
        }
        if self.launch.runtime == Runtime::Gemini {
            let (mode, wanted) = (text(&result["modes"]["currentModeId"]), gemini_mode(&self.launch));
            if !mode.is_empty() && mode != wanted {
                ledger.note(&format!("Gemini CLI's own settings put it in its {mode} mode instead of {wanted}."));
            }
        } else if let Some(model) = &self.launch.model {
            let mut options = result["configOptions"].as_array().into_iter().flatten();
            if let Some(option) = options.find(|option| option["category"] == "model") {
                let params = json!({"sessionId": self.session, "configId": option["id"], "value": model});
                return self.calls.call(Call::SetModel, "session/set_config_option", params, ledger);
            }
            ledger.note(&format!("This agent offers no choice of model, so it uses its own instead of {model}."));
        }
        ledger.ready(&self.session, self.resumed, false);
    }

    fn send_next_prompt(&mut self, ledger: &mut Ledger) {
        let Some(prompt) = self.waiting.pop_front() else { return };
        (self.prompting, self.unread) = (true, Some(prompt.id));
        let record = self.launch.store().and_then(|store| gemini_record(&store, &self.session, &self.launch.dir));
        self.exits.begin_turn(record.as_deref());
        let params = json!({"sessionId": self.session, "prompt": prompt.for_acp(self.instructions.as_deref())});
        self.calls.call(Call::Prompt, "session/prompt", params, ledger);
    }

    fn mark_read(&mut self, ledger: &mut Ledger) {
        if let Some(prompt) = self.unread.take() {
            self.instructions = None;
            ledger.read(prompt);
        }
    }

    fn prompt_ended(&mut self, reply: Result<Value, Fault>, ledger: &mut Ledger) {
        match &reply {
            Ok(result) => {
                let [input_tokens, output_tokens] =
                    ["inputTokens", "outputTokens"].map(|it| count(&result["usage"][it]));
                ledger.spend(Usage { input_tokens, output_tokens, microdollars: None });
            }
            Err(fault) => ledger.resets_at = reset(fault),
        }
        let end = match reply.as_ref().map(|result| text(&result["stopReason"])) {
            Ok("cancelled") => TurnEnd::Interrupted,
            Err(_) if self.cancelled => TurnEnd::Interrupted,
            Ok(reason) => {
                self.mark_read(ledger);
                match reason {
                    "max_tokens" => TurnEnd::Failed("The agent reached its limit of tokens.".to_owned()),
                    "max_turn_requests" => TurnEnd::Failed("The agent reached its limit of requests.".to_owned()),
                    "refusal" => TurnEnd::Failed("The agent refused to go on.".to_owned()),
                    _ => TurnEnd::Finished,
                }
            }
            // Only its wording tells a daily limit from being told to slow down.
            Err(fault)
                if fault.code == 429 && (fault.reason().contains("daily quota") || ledger.resets_at.is_some()) =>
            {
                TurnEnd::AllowanceSpent(fault.reason())
            }
            Err(fault) if fault.code == NEEDS_LOGIN => Trouble::Login.ending(self.launch.runtime, &fault.reason()),
            Err(fault) => Trouble::of_status(fault.code).ending(self.launch.runtime, &fault.reason()),
        };
        self.cancel_permissions(ledger);
        self.tool_calls.clear();
        (self.prompting, self.unread, self.cancelled) = (false, None, false);
        if end == TurnEnd::Finished && !self.waiting.is_empty() {
            ledger.end_text();
            self.send_next_prompt(ledger);
        } else {
            self.waiting.clear();
            let store = self.launch.store();
            ledger.point = store.and_then(|store| gemini_fork::point(&store, &self.session, &self.launch.dir));
            ledger.end_turn(end);
        }
    }

    fn updated(&mut self, update: Value, ledger: &mut Ledger) {
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                self.mark_read(ledger);
                if let Some(id) = update["messageId"].as_str().filter(|id| *id != self.message_id) {
                    self.message_id = id.to_owned();
                    ledger.end_text();
                }
                ledger.text(text(&update["content"]["text"]));
            }
            "agent_thought_chunk" if text(&update["content"]["text"]).starts_with("[Retry 1/") => {
                ledger.retrying();
                ledger.note(&format!("{} is trying again.", self.launch.runtime.name()));
            }
            "agent_thought_chunk" => self.mark_read(ledger),
            "plan" => {
                self.mark_read(ledger);
                ledger.plan(items(&update["entries"]).map(|entry| (text(&entry["content"]), text(&entry["status"]))));
            }
            "tool_call" | "tool_call_update" => {
                self.mark_read(ledger);
                let announced = update["sessionUpdate"] == "tool_call";
                let call: ToolCall = read(update);
                if announced || self.tool_calls.contains_key(&call.tool_call_id) {
                    self.track(call, ledger);
                }
            }
            _ => {}
        }
    }

    fn track(&mut self, update: ToolCall, ledger: &mut Ledger) {
        let key = update.tool_call_id.clone();
        let call = self.tool_calls.entry(key.clone()).or_default();
        call.merge(update);
        if call.is_own(self.launch.runtime == Runtime::Gemini) {
            ledger.end_text();
        } else if !call.is_sketchy() {
            ledger.begin_step(&key, call.activity());
        }
        if matches!(call.status.as_str(), "completed" | "failed") {
            // Gemini CLI calls a command that it cancelled completed.
            let failed = call.status == "failed" || self.cancelled;
            if !failed && call.is_command() && self.exits.can_tell() {
                self.exits.hold(key.clone(), call.output());
                // Otherwise its next message comes only when the model has answered.
                self.calls.call(Call::Ping, "_reins/ping", json!({}), ledger);
            } else {
                ledger.end_step(&key, failed, call.output());
            }
            self.tool_calls.remove(&key);
        }
    }

    fn asked(&mut self, id: Value, request: PermissionRequest, ledger: &mut Ledger) {
        self.mark_read(ledger);
        let mut permission = Permission { id, choices: request.options };
        if self.cancelled {
            return permission.reply(None, ledger);
        }
        let key = request.tool_call.tool_call_id.clone();
        let call = self.tool_calls.entry(key.clone()).or_default();
        call.merge(request.tool_call);
        // With the person's servers too, an id could be that of a server whose name only starts like ours.
        let is_own = call.is_own(self.launch.runtime == Runtime::Gemini && !self.launch.reach.all_mcp);
        if let Some(once) = permission.choice("allow_once").filter(|_| is_own) {
            return permission.reply(Some(once), ledger);
        }
        ledger.begin_step(&key, call.activity());
        if self.launch.runtime == Runtime::Gemini && call.is_edit() {
            // It would switch to the mode in which no edit is asked about.
            permission.choices.retain(|choice| choice.kind != "allow_always");
        }
        let always = permission.choice("allow_always").map(|choice| choice.name.clone());
        let request = ledger.ask(Request::Permission { activity: call.activity(), detail: call.detail(), always });
        self.permissions.insert(request, permission);
    }

    fn cancel_permissions(&mut self, ledger: &mut Ledger) {
        for (request, permission) in std::mem::take(&mut self.permissions) {
            permission.reply(None, ledger);
            ledger.withdraw(request);
        }
    }
}

impl Adapter for Acp {
    fn open(&mut self, ledger: &mut Ledger) {
        let client = json!({"name": "reins", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client});
        self.calls.call(Call::Initialize, "initialize", params, ledger);
    }

    fn message(&mut self, message: Value, ledger: &mut Ledger) {
        self.exits.settle(ledger);
        match self.calls.sort(message) {
            Some(Incoming::Reply(call, reply)) => self.replied(call, reply, ledger),
            Some(Incoming::Request { id, method, params }) => match method.as_str() {
                "session/request_permission" => self.asked(id, read(params), ledger),
                _ => rpc::refuse(id, &method, ledger),
            },
            // Outside a turn, updates are the history that loading a session replays.
            Some(Incoming::Notification { method, mut params }) if method == "session/update" && self.prompting => {
                self.updated(params.get_mut("update").map(Value::take).unwrap_or_default(), ledger);
            }
            Some(Incoming::Notification { .. }) | None => {}
        }
    }

    fn prompt(&mut self, mut prompt: Prompt, ledger: &mut Ledger) {
        if !self.takes_pictures && !std::mem::take(&mut prompt.pictures).is_empty() {
            ledger.note("This agent takes no pictures, so it got only the words.");
        }
        self.waiting.push_back(prompt);
        if !self.prompting {
            self.send_next_prompt(ledger);
        }
    }

    fn answer(&mut self, request: u64, answer: Answer, ledger: &mut Ledger) {
        let Some(permission) = self.permissions.remove(&request) else { return };
        if matches!(answer, Answer::Text { .. }) {
            ledger.note("This agent was told no, but cannot be told why. Post the reason for it to read.");
        }
        let choice = match answer {
            Answer::Allow => permission.choice("allow_once"),
            Answer::Always => permission.choice("allow_always").or(permission.choice("allow_once")),
            Answer::Deny | Answer::Text { .. } | Answer::Unknown => permission.choice("reject_once"),
        };
        permission.reply(choice, ledger);
    }

    fn interrupt(&mut self, ledger: &mut Ledger) {
        self.cancelled = true;
        self.waiting.clear();
        rpc::notify("session/cancel", json!({"sessionId": self.session}), ledger);
        self.cancel_permissions(ledger);
    }
}

const NEEDS_LOGIN: i64 = -32000;

/// ACP has no field for it. Google's service puts it in words, also for a wait of seconds, which is only throttling.
fn reset(fault: &Fault) -> Option<i64> {
    fault.data["resetsAt"].as_i64().or_else(|| {
        let reason = fault.reason();
        let wait = reason.split_once("quota will reset after ")?.1.split_whitespace().next()?.trim_end_matches('.');
        let seconds = wait.parse::<jiff::SignedDuration>().ok()?.as_secs();
        (seconds > 5 * 60).then(|| jiff::Timestamp::now().as_second().saturating_add(seconds + 1))
    })
}

fn gemini_mode(launch: &Launch) -> &'static str {
    if launch.mode == "auto" { "yolo" } else { "default" }
}
