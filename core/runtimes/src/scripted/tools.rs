//! How the scripted agent calls a tool on an MCP server, over HTTP or as a child process.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{ToolAccess, mcp};

/// `server` is an entry of ACP's `mcpServers`. Returns whether the tool succeeded, and what it said.
pub(super) fn call(server: &Value, tool: &str, arguments: Value) -> io::Result<(bool, String)> {
    let client = json!({"name": "reins-scripted-agent", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        mcp::initialized(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
    ];
    let reply = match (server["url"].as_str(), server["command"].as_str()) {
        (Some(url), _) => over_http(url, server, &messages)?,
        (_, Some(command)) => over_stdio(command, server, &messages)?,
        _ => return Err(io::Error::other("the session has no reins server")),
    };
    let said = reply["result"]["content"][0]["text"].as_str();
    let said = said.ok_or_else(|| io::Error::other(format!("{tool} was refused: {reply}")))?;
    Ok((reply["result"]["isError"] != true, said.to_owned()))
}

fn over_http(url: &str, server: &Value, messages: &[Value]) -> io::Result<Value> {
    let mut values = server["headers"].as_array().into_iter().flatten().filter_map(|header| header["value"].as_str());
    let token = values.find_map(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    let client = mcp::Client::new(ToolAccess { url: url.to_owned(), token: token.to_owned() });
    let mut last = Value::Null;
    for message in messages {
        client.send(message, &mut |reply| last = reply)?;
    }
    Ok(last)
}

fn over_stdio(command: &str, server: &Value, messages: &[Value]) -> io::Result<Value> {
    let args = server["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut child = Command::new(command).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let lines = BufReader::new(stdout).lines().map_while(Result::ok);
    let mut replies = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
    let mut last = Value::Null;
    for message in messages {
        writeln!(stdin, "{message}")?;
        if !message["id"].is_null() {
            last = replies.find(|reply| reply["id"] == message["id"]).unwrap_or_default();
        }
    }
    drop(stdin);
    child.wait()?;
    Ok(last)
}
