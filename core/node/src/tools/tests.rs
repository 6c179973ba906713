//! Calls the tool server over HTTP on loopback, as the CLIs do.

use reins_model::Outcome;
use reins_model::limits::SUMMARY_BYTES;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

async fn start() -> (ToolServer, mpsc::Receiver<Call>) {
    let (send, calls) = mpsc::channel(4);
    (ToolServer::start(send).await.unwrap(), calls)
}

fn headers(server: &ToolServer, token: &str) -> String {
    format!("Host: {}\r\nAuthorization: Bearer {token}\r\n", server.address)
}

async fn post(server: &ToolServer, headers: &str, body: &str) -> (u16, String) {
    let address = server.url().replace("http://", "").replace("/mcp", "");
    let (mut reader, mut writer) = TcpStream::connect(address).await.unwrap().into_split();
    let request = format!(
        "POST /mcp HTTP/1.1\r\n{headers}Content-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    writer.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    reader.read_to_string(&mut response).await.unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn message(method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
}

async fn request(server: &ToolServer, headers: &str, method: &str, params: Value) -> Value {
    let (status, body) = post(server, headers, &message(method, params)).await;
    assert_eq!(status, 200, "{body}");
    serde_json::from_str::<Value>(&body).unwrap()["result"].take()
}

/// Whether the call failed, and what the model would read.
async fn finish(server: &ToolServer, grant: &Grant, arguments: Value) -> (bool, String) {
    let params = json!({ "name": "finish_turn", "arguments": arguments });
    let result = request(server, &headers(server, grant.token()), "tools/call", params).await;
    (result["isError"].as_bool().unwrap(), result["content"][0]["text"].as_str().unwrap().to_owned())
}

async fn answer(calls: &mut mpsc::Receiver<Call>, with: Result<&str, &str>) -> (u64, Tool) {
    let call = tokio::time::timeout(Duration::from_secs(60), calls.recv()).await.expect("no call came").unwrap();
    call.reply.send(with.map(Into::into).map_err(Into::into)).unwrap();
    (call.process, call.tool)
}

#[tokio::test]
async fn a_client_that_initializes_gets_the_instructions_and_the_tools() {
    let (server, _calls) = start().await;
    let grant = server.grant(1);
    let headers = headers(&server, grant.token());
    for version in ["2025-06-18", "2025-11-25"] {
        let params =
            json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "c", "version": "1" } });
        let info = request(&server, &headers, "initialize", params).await;
        assert_eq!([&info["protocolVersion"], &info["serverInfo"]["name"]], [version, "reins"]);
        assert_eq!(info["instructions"], INSTRUCTIONS);

        let headers = format!("{headers}MCP-Protocol-Version: {version}\r\n");
        assert_eq!(post(&server, &headers, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#).await.0, 202);
        assert_eq!(request(&server, &headers, "tools/list", json!({})).await["tools"][0]["name"], "finish_turn");
    }
}

#[tokio::test]
async fn a_client_of_the_protocol_with_no_handshake_is_served_too() {
    let (server, mut calls) = start().await;
    let grant = server.grant(7);
    let ask = async |method: &str, more: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": { "name": "c", "version": "1" },
        });
        let headers = headers(&server, grant.token());
        let headers = format!("{headers}MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: {method}\r\n{more}");
        request(&server, &headers, method, params).await
    };
    assert_eq!(ask("server/discover", "", json!({})).await["instructions"], INSTRUCTIONS);
    let listed = ask("tools/list", "", json!({})).await;
    assert!(listed["ttlMs"].is_u64() && listed["cacheScope"].is_string(), "this version requires both: {listed}");

    let params = json!({ "name": "finish_turn", "arguments": { "outcome": "stuck", "summary": "No idea" } });
    let (result, (process, _)) =
        tokio::join!(ask("tools/call", "Mcp-Name: finish_turn\r\n", params), answer(&mut calls, Ok("Noted.")));
    assert_eq!((process, &result["content"][0]["text"]), (7, &json!("Noted.")));
}

#[tokio::test]
async fn each_advertised_outcome_reaches_the_node_under_its_callers_process() {
    let (server, mut calls) = start().await;
    let grants: Vec<_> = (0..6).map(|process| server.grant(process)).collect();
    let listed = request(&server, &headers(&server, grants[0].token()), "tools/list", json!({})).await;
    let words = listed["tools"][0]["inputSchema"]["properties"]["outcome"]["enum"].as_array().unwrap();
    assert_eq!(words.len(), 6);
    for ((process, grant), word) in (0..).zip(&grants).zip(words) {
        let arguments = json!({ "outcome": word, "summary": " Fixed it.\n", "extra": 1 });
        let (result, call) = tokio::join!(finish(&server, grant, arguments), answer(&mut calls, Ok("Noted.")));
        let outcome: Outcome = serde_json::from_value(word.clone()).unwrap();
        assert_eq!(call, (process, Tool::FinishTurn { outcome, summary: "Fixed it.".into() }));
        assert_eq!(result, (false, "Noted.".into()));
    }
}

#[tokio::test]
async fn bad_arguments_get_the_list_of_outcomes_and_never_reach_the_node() {
    let (server, mut calls) = start().await;
    let grant = server.grant(1);
    for arguments in [
        json!({}),
        json!({ "outcome": "done", "summary": "x" }),
        json!({ "outcome": "unknown", "summary": "x" }),
        json!({ "outcome": "complete" }),
        json!({ "outcome": "complete", "summary": 3 }),
    ] {
        let (failed, text) = finish(&server, &grant, arguments).await;
        assert!(
            failed && text.contains("complete, nothing_to_do, needs_answer, partly_done, stuck, blocked"),
            "{text}"
        );
    }
    let (_, body) =
        post(&server, &headers(&server, grant.token()), &message("tools/call", json!({ "name": "x" }))).await;
    assert!(body.contains("No such tool"), "{body}");
    assert!(calls.try_recv().is_err());
}

#[tokio::test]
async fn a_refusal_or_silence_from_the_node_is_the_tools_failure() {
    let (server, mut calls) = start().await;
    let grant = server.grant(1);
    let arguments = json!({ "outcome": "complete", "summary": "é".repeat(SUMMARY_BYTES) });
    let (result, (_, Tool::FinishTurn { summary, .. })) =
        tokio::join!(finish(&server, &grant, arguments.clone()), answer(&mut calls, Err("Too late.")))
    else {
        panic!("another tool was called")
    };
    assert_eq!(result, (true, "Too late.".into()));
    assert!(summary.len() <= SUMMARY_BYTES && summary.ends_with("é…"));

    let ((failed, text), ()) = tokio::join!(finish(&server, &grant, arguments), async { drop(calls.recv().await) });
    assert!(failed && text.contains("did not answer"), "{text}");
}

#[tokio::test]
async fn only_a_live_token_from_outside_a_browser_is_let_in() {
    let (server, _calls) = start().await;
    let (grant, revoked) = (server.grant(1), server.grant(1));
    let (good, old) = (headers(&server, grant.token()), headers(&server, revoked.token()));
    let list = message("tools/list", json!({}));
    assert_eq!(post(&server, &old, &list).await.0, 200);
    drop(revoked);
    for (headers, status) in [
        (old, 401),
        (format!("Host: {}\r\n", server.address), 401),
        (headers(&server, &grant.token()[1..]), 401),
        (good.replace("Bearer", "Basic"), 401),
        (good.replace("127.0.0.1", "rebound.example"), 403),
        (format!("{good}Origin: https://page.example\r\n"), 403),
        (good, 200),
    ] {
        assert_eq!(post(&server, &headers, &list).await.0, status, "{headers}");
    }
}

#[tokio::test]
async fn an_oversized_or_garbled_body_is_refused_and_the_server_goes_on() {
    let (server, _calls) = start().await;
    let grant = server.grant(1);
    let headers = headers(&server, grant.token());
    assert_eq!(post(&server, &headers, &" ".repeat(BODY_BYTES + 1)).await.0, 413);
    for garbage in ["{", &"[".repeat(100_000)] {
        assert!((400..500).contains(&post(&server, &headers, garbage).await.0));
    }
    assert_eq!(post(&server, &headers, &message("tools/list", json!({}))).await.0, 200);
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_says_nothing_is_closed() {
    let (server, _calls) = start().await;
    let mut silent = TcpStream::connect(server.address).await.unwrap();
    assert_eq!(silent.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn dropping_the_server_lets_go_of_the_node() {
    let (server, mut calls) = start().await;
    drop(server);
    assert!(calls.recv().await.is_none());
}
