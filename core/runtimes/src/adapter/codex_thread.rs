//! The settings with which a thread of Codex's is started, resumed or forked.

use serde_json::{Value, json};

use super::SERVER;
use crate::Launch;

/// `settings` is Codex's answer to `config/read`, or null if it keeps all its MCP servers.
pub(super) fn params(launch: &Launch, settings: &Value) -> Value {
    // It has no switch for all of them.
    let mut servers = Value::from_iter(persons_servers(settings).map(|name| (name, json!({"enabled": false}))));
    servers[SERVER] = json!({
        "url": launch.tools.url,
        "http_headers": {"Authorization": format!("Bearer {}", launch.tools.token)},
        // Without this its calls fail where nothing may be asked.
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": crate::TOOL_SECONDS,
        "required": true,
    });
    let roots = launch.reach.writable_roots.iter().map(|root| launch.dir.join(root).to_string_lossy().into_owned());
    let mut config = json!({
        "mcp_servers": servers,
        "tools.update_plan.enabled": true,
        "sandbox_workspace_write.network_access": launch.reach.network,
        "sandbox_workspace_write.writable_roots": roots.collect::<Value>(),
    });
    if !launch.reach.all_mcp {
        // The connectors of the person's ChatGPT account.
        config["features.apps"] = json!(false);
    }
    json!({
        "cwd": launch.dir.to_string_lossy(),
        "model": launch.model,
        "sandbox": "workspace-write",
        "approvalPolicy": if launch.mode == "auto" { "never" } else { "untrusted" },
        "approvalsReviewer": "user",
        "developerInstructions": launch.instructions,
        "config": config,
    })
}

/// Those that the project's own settings do not define.
fn persons_servers(settings: &Value) -> impl Iterator<Item = &str> {
    let names = settings["config"]["mcp_servers"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    names.filter(|name| {
        let origin = |field| &settings["origins"][format!("mcp_servers.{name}.{field}")]["name"]["type"];
        origin("command") != "project" && origin("url") != "project"
    })
}
