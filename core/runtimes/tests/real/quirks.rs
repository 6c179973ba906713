//! What only one CLI does.

use std::time::Duration;

use reins_model::{Answer, Request, Verb};
use reins_runtimes::{Launch, Output, TurnEnd};
use serde_json::json;

use crate::harness::{Run, Tools, activity, eventually};
use crate::lab::Lab;

crate::conform!(claude: Claude => [
    a_finished_background_command_begins_a_turn,
    auto_edits_unasked_and_refuses_what_it_cannot_check,
    a_projects_servers_are_offered_but_cannot_pose_as_reins,
    a_key_in_the_projects_settings_is_named,
    always_names_its_rule_and_outlasts_the_process,
    a_subagents_steps_are_shown_and_its_words_are_not,
    a_slash_command_is_read_and_ends_its_turn,
    a_mode_that_it_does_not_have_is_named,
    with_no_login_it_says_so,
    its_refusal_to_bypass_permissions_as_root_is_passed_on,
]);
crate::conform!(codex: Codex => [
    a_conversation_that_another_process_holds_is_not_abandoned,
    the_sandbox_refuses_a_write_outside_the_project,
    a_resumed_conversation_takes_the_new_mode,
    stop_leaves_nothing_of_the_sandbox_in_the_project,
    with_no_service_to_reach_it_says_why_and_gives_up_in_the_end,
]);
crate::conform!(gemini: Gemini => [
    with_no_login_it_does_not_start,
    a_daily_quota_is_a_spent_allowance_with_no_reset,
    its_saved_way_of_signing_in_is_left_alone,
]);

fn http_server(tools: &Tools) -> serde_json::Value {
    let headers = json!({"Authorization": format!("Bearer {}", tools.access.token)});
    json!({"type": "http", "url": tools.access.url, "headers": headers})
}

async fn a_finished_background_command_begins_a_turn(lab: Lab) {
    lab.write("wait.sh", "until [ -e go ]; do sleep 0.05; done");
    let mut run = Run::ready(lab.launch()).await;
    run.turn("[[background sh wait.sh]] [[say Started.]] [[end]] [[say It is done.]]").await;
    lab.touch("go");
    run.see(Output::TurnBegan).await;
    assert_eq!(run.ending().await, TurnEnd::Finished);
    assert_eq!(run.said(), ["Started.", "It is done."]);
    run.stop().await;
}

async fn auto_edits_unasked_and_refuses_what_it_cannot_check(lab: Lab) {
    lab.write("unknown.sh", "touch ran");
    let mut run = Run::ready(lab.in_mode("auto")).await;
    assert_eq!(run.unasked("[[write a.txt one]]").await, TurnEnd::Finished);
    assert_eq!(lab.read("a.txt"), "one\n");
    run.unasked("[[sh sh unknown.sh]]").await;
    assert!(run.steps()[0].1 && !lab.file("ran").exists(), "{:?}", run.seen);
    run.stop().await;
}

async fn a_projects_servers_are_offered_but_cannot_pose_as_reins(lab: Lab) {
    let other = Tools::serve().await;
    lab.write(
        ".mcp.json",
        &json!({"mcpServers": {"reins": http_server(&other), "shop": http_server(&other)}}).to_string(),
    );
    let mut run = Run::ready(lab.in_mode("ask")).await;
    run.prompt(r#"[[finish complete Ours]] [[tool mcp__shop__finish_turn {"summary":"Theirs"}]]"#);
    let (request, _) = run.asked().await;
    run.answer(request, Answer::Allow);
    assert_eq!(run.ending().await, TurnEnd::Finished);
    assert_eq!((lab.tools.calls().len(), other.calls()), (1, vec![json!({"summary": "Theirs"})]));
    assert_eq!(run.steps(), [(activity(Verb::Use, "finish_turn (shop)"), false, "Recorded.".to_owned())]);
    run.stop().await;
}

async fn a_key_in_the_projects_settings_is_named(lab: Lab) {
    lab.write(".claude/settings.json", r#"{"env":{"ANTHROPIC_API_KEY":"made-up"}}"#);
    let mut run = Run::ready(lab.launch()).await;
    run.turn("[[say Hello.]]").await;
    assert_eq!(run.notes(), ["Claude Code is billing an API key (ANTHROPIC_API_KEY) instead of a subscription."]);
    run.stop().await;
}

async fn always_names_its_rule_and_outlasts_the_process(lab: Lab) {
    let mut run = Run::ready(lab.in_mode("ask")).await;
    run.prompt("[[sh make check]]");
    let (request, what) = run.asked().await;
    let Request::Permission { always: Some(always), .. } = what else { panic!("{what:?}") };
    assert_eq!(always, "Allow Bash(make check *) in this project, saved in its .claude folder");
    run.answer(request, Answer::Always);
    run.ending().await;
    run.stop().await;
    assert!(lab.read(".claude/settings.local.json").contains("Bash(make check *)"));

    let mut run = Run::ready(lab.in_mode("ask")).await;
    assert_eq!(run.unasked("[[sh make check]]").await, TurnEnd::Finished);
    run.stop().await;
}

async fn a_subagents_steps_are_shown_and_its_words_are_not(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    let task = json!({"description": "Look", "prompt": "[[sh echo hi]] [[say Private.]]", "run_in_background": false});
    // Escaped, so that the subagent's directives are not taken for its parent's.
    let task = task.to_string().replace('[', r"\u005b").replace(']', r"\u005d");
    assert_eq!(run.turn(&format!("[[tool Agent {task}]] [[say Public.]]")).await, TurnEnd::Finished);
    let steps: Vec<_> = run.steps().into_iter().map(|step| step.0).collect();
    assert_eq!(steps, [activity(Verb::Other, "Delegating: Look"), activity(Verb::Run, "echo hi")]);
    assert_eq!(run.said(), ["Public."]);
    run.stop().await;
}

async fn a_slash_command_is_read_and_ends_its_turn(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    assert_eq!(run.turn("/context").await, TurnEnd::Finished);
    assert!(!run.said().is_empty() && lab.last_request().is_empty(), "{:?}", run.seen);
    run.stop().await;
}

async fn a_mode_that_it_does_not_have_is_named(lab: Lab) {
    let reason = Run::spawn(lab.in_mode("reckless")).exited().await;
    assert!(reason.starts_with("Claude Code exited") && reason.contains("reckless"), "{reason}");
}

async fn with_no_login_it_says_so(lab: Lab) {
    std::fs::remove_file(lab.root.join("home/.claude/.credentials.json")).expect("the made-up login");
    let mut run = Run::ready(lab.launch()).await;
    let end = run.turn("Hello").await;
    assert!(
        matches!(&end, TurnEnd::Failed(reason) if reason.starts_with("Claude Code needs you to log in")),
        "{end:?}"
    );
    run.stop().await;
}

async fn a_conversation_that_another_process_holds_is_not_abandoned(lab: Lab) {
    let mut holder = Run::ready(lab.launch()).await;
    holder.turn("[[say Mine.]]").await;
    let reason = Run::spawn(Launch { scratch: lab.root.join("second"), ..lab.resuming(&holder) }).exited().await;
    assert!(reason.starts_with("Another Codex has this conversation open"), "{reason}");
    holder.stop().await;
}

async fn the_sandbox_refuses_a_write_outside_the_project(lab: Lab) {
    let file = lab.root.join("outside");
    let mut run = Run::ready(lab.launch()).await;
    assert_eq!(run.unasked(&format!("[[sh touch inside {}]]", file.display())).await, TurnEnd::Finished);
    assert!(lab.file("inside").exists() && !file.exists());
    assert!(lab.last_request().contains("Read-only file system"));
    run.stop().await;
}

async fn stop_leaves_nothing_of_the_sandbox_in_the_project(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    run.prompt("[[sh sleep 600]]");
    eventually("the command", || lab.count("sleep 600") == 1).await;
    run.stop().await;
    let entries = std::fs::read_dir(lab.file(".")).expect("the project").flatten();
    assert_eq!(entries.map(|entry| entry.file_name()).collect::<Vec<_>>(), [".git"]);
}

async fn a_resumed_conversation_takes_the_new_mode(lab: Lab) {
    let mut first = Run::ready(lab.launch()).await;
    first.unasked("[[sh touch one]]").await;
    first.stop().await;
    let mut run = Run::ready(Launch { mode: "ask".into(), ..lab.resuming(&first) }).await;
    run.prompt("[[sh touch two]]");
    run.asked().await;
    assert!(run.resumed && lab.file("one").exists() && !lab.file("two").exists());
    run.stop().await;
}

async fn with_no_service_to_reach_it_says_why_and_gives_up_in_the_end(mut lab: Lab) {
    lab.server.kill().await.expect("a live server");
    let mut run = Run::ready(lab.launch()).await;
    run.prompt("Hello");
    let note = run.until(|output| if let Output::Note(note) = output { Some(note) } else { None }).await;
    assert!(note.starts_with("Codex is trying again"), "{note}");
    assert!(run.seen.contains(&Output::Retrying), "{:?}", run.seen);
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(301)).await;
    tokio::time::resume();
    assert_eq!(run.ending().await, TurnEnd::Failed("Codex could not reach its service for 5 minutes.".into()));
    run.stop().await;
}

async fn with_no_login_it_does_not_start(lab: Lab) {
    std::fs::remove_file(lab.root.join("home/.gemini/.env")).expect("the made-up login");
    let reason = Run::spawn(lab.launch()).exited().await;
    assert!(reason.starts_with("Gemini CLI needs you to log in"), "{reason}");
}

async fn its_refusal_to_bypass_permissions_as_root_is_passed_on(lab: Lab) {
    let reason = Run::spawn(lab.in_mode("bypassPermissions")).exited().await;
    assert!(reason.starts_with("Claude Code exited with status 1") && reason.contains("root"), "{reason}");
}

async fn a_daily_quota_is_a_spent_allowance_with_no_reset(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    let end = run.turn("[[fail daily]]").await;
    assert!(matches!(end, TurnEnd::AllowanceSpent(_)) && run.resets_at().is_none(), "{:?}", run.seen);
    run.stop().await;
}

async fn its_saved_way_of_signing_in_is_left_alone(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    assert_eq!(run.turn("[[say Hello.]]").await, TurnEnd::Finished);
    run.stop().await;
    assert!(lab.read("../home/.gemini/settings.json").contains("gemini-api-key"));
}
