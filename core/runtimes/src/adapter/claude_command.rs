//! Claude Code's command line.

use serde_json::json;
use uuid::Uuid;

use super::{Invocation, SERVER};
use crate::Launch;
use crate::home::is_id;

const PROTOCOL: &str = "-p --input-format stream-json --output-format stream-json --verbose \
    --include-partial-messages --replay-user-messages --permission-prompt-tool stdio";
/// The default model is offered these only if they are named.
const PLAN_TOOLS: &str = "TaskCreate,TaskUpdate";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Fresh,
    Resumed,
    Forked,
}

/// Returns the conversation's id, and how it starts.
pub(super) fn build(launch: &Launch, invocation: &mut Invocation) -> (String, Start) {
    invocation.args.extend(PROTOCOL.split_whitespace().map(Into::into));
    let conversation = choose_conversation(launch, invocation);
    invocation.option("--permission-mode", mode(launch));
    if let Some(model) = &launch.model {
        invocation.option("--model", model);
    }
    let allowed = [&[format!("mcp__{SERVER},{PLAN_TOOLS}")], &launch.allowed_tools[..]].concat();
    invocation.option("--allowedTools", allowed.join(","));
    invocation.option("--append-system-prompt", &launch.instructions);
    // Otherwise a resumed conversation keeps the instructions that it began with.
    invocation.option("--system-prompt-snapshot", "off");
    invocation.env.push(("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"));

    let headers = json!({"Authorization": format!("Bearer {}", launch.tools.token)});
    let server =
        json!({"type": "http", "url": launch.tools.url, "headers": headers, "timeout": crate::TOOL_SECONDS * 1000});
    let servers = json!({"mcpServers": {SERVER: server}});
    let (own, projects) = (launch.scratch.join("mcp.json"), launch.dir.join(".mcp.json"));
    invocation.args.extend((!launch.reach.all_mcp).then(|| "--strict-mcp-config".into()));
    invocation.args.push("--mcp-config".into());
    // The later file wins, so a project's server cannot take the name whose tools are always approved.
    invocation.args.extend(projects.is_file().then(|| projects.into()));
    invocation.args.push(own.clone().into());
    invocation.files.push((own, servers.to_string()));
    conversation
}

pub(super) fn mode(launch: &Launch) -> &str {
    if launch.mode == "ask" { "manual" } else { &launch.mode }
}

fn choose_conversation(launch: &Launch, invocation: &mut Invocation) -> (String, Start) {
    if let Some(earlier) = launch.conversation.as_ref().filter(|id| is_id(id)) {
        invocation.option("--resume", earlier);
        return (earlier.clone(), Start::Resumed);
    }
    let id = Uuid::new_v4().to_string();
    invocation.option("--session-id", &id);
    let Some(fork) = launch.usable_fork().filter(|fork| fork.point.as_deref().is_none_or(is_id)) else {
        return (id, Start::Fresh);
    };
    invocation.option("--resume", &fork.conversation);
    invocation.args.push("--fork-session".into());
    if let Some(point) = &fork.point {
        invocation.option("--resume-session-at", point);
    }
    (id, Start::Forked)
}
