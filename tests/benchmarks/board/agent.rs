//! An ACP agent that streams for ever, or raises a card that holds the time of its raising.

use std::io::{BufRead, stdin};
use std::time::Duration;

use serde_json::{Value, json};

pub(crate) const PIECES_A_SECOND: u32 = 20;

pub(crate) fn run() {
    let send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        println!("{message}");
    };
    for line in stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let answer = |result: Value| send(json!({"id": request["id"], "result": result}));
        match request["method"].as_str().unwrap_or_default() {
            "initialize" => {
                answer(json!({"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": true}}}))
            }
            "session/new" => answer(json!({"sessionId": "only"})),
            "session/prompt" => {
                let say = move |text: &str| {
                    let update =
                        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
                    send(json!({"method": "session/update", "params": {"sessionId": "only", "update": update}}));
                };
                say("Begun. ");
                if request["params"]["prompt"].to_string().contains("stream") {
                    std::thread::spawn(move || {
                        for piece in 1.. {
                            std::thread::sleep(Duration::from_secs(1) / PIECES_A_SECOND);
                            say(if piece % 40 == 0 { "the end.\n\n" } else { "some words " });
                        }
                    });
                    continue;
                }
                // So that the start of the run is not charged to the card, which falls anywhere between two commits.
                std::thread::sleep(Duration::from_millis(200 + fastrand::u64(..100)));
                let now = crate::micros().to_string();
                let call = json!({"toolCallId": now, "kind": "execute", "title": now, "rawInput": {"command": now}});
                let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
                let params = json!({"sessionId": "only", "toolCall": call, "options": options});
                send(json!({"id": 1, "method": "session/request_permission", "params": params}));
            }
            _ => {}
        }
    }
}
