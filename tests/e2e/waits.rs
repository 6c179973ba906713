//! Waits and workflows, set off by real times, branches and scripts.

use std::fs;

use serde_json::{Value, json};

use crate::rig::*;

fn waiting(rig: &Rig, wait: Value) -> String {
    let thread = rig.phone.start(&format!("@fixer {} [[finish complete Waiting]]", tool("wait_for", wait)));
    rig.phone.reaches(&thread, "Waiting");
    thread
}

#[track_caller]
fn assert_woken_once(rig: &Rig, thread: &str, words: &str) {
    rig.phone.reaches(thread, "Outcome unknown");
    let posts = rig.phone.texts(thread, "post");
    assert!(posts.len() == 2 && posts[1].contains(words), "{posts:?}");
}

#[test]
fn waits_survive_a_restart_and_see_what_happened_meanwhile() {
    let mut rig = Rig::team(false);
    let branch = waiting(&rig, json!({"kind": "branch", "name": "main"}));
    let event = waiting(&rig, json!({"kind": "event", "name": "built"}));
    assert!(
        text(&rig.phone.reaches(&branch, "Waiting")["obstacle"])
            .starts_with("Fixer waiting for the branch main to move, Until")
    );
    let [time, deadline] =
        [json!({"kind": "time", "duration": "2s"}), json!({"kind": "event", "name": "never", "duration": "2s"})]
            .map(|wait| rig.phone.start(&format!("@fixer {}", tool("wait_for", wait))));
    for thread in [&time, &deadline] {
        until(|| rig.phone.entries(thread, "ending"), |endings| !endings.is_empty());
    }
    rig.host.kill();
    rig.mac.git(&rig.shop, &["commit", "--allow-empty", "-m", "Moved"]);
    assert_eq!(rig.mac.json(&["emit", "built"])["receipt"], "saved");
    rig.host = rig.mac.host();
    for (thread, words) in
        [(branch, "main"), (event, "built was emitted"), (time, "has come"), (deadline, "deadline passed")]
    {
        until(|| rig.phone.texts(&thread, "post"), |posts| posts.len() > 1);
        assert_woken_once(&rig, &thread, words);
    }
}

#[test]
fn a_script_emits_on_a_joined_machine_or_from_inside_a_run() {
    let rig = Rig::team(true);
    let thread = waiting(&rig, json!({"kind": "event", "name": "built"}));
    rig.worker().fails(&["emit", "two words"], "event's name");
    rig.worker().json(&["emit", "built"]);
    assert_woken_once(&rig, &thread, "built was emitted");

    let thread = waiting(&rig, json!({"kind": "event", "name": "built"}));
    let missing = tool("wait_for", json!({"kind": "branch", "name": "nowhere"}));
    let other = rig.phone.start(&format!("@scout {missing} [[sh {REINS} emit built]] [[finish complete Emitted]]"));
    assert_woken_once(&rig, &thread, "built was emitted");
    rig.phone.reaches(&other, "Complete");
    rig.phone.says(&other, "nowhere");
}

#[test]
fn a_workflow_runs_only_as_it_was_approved_and_a_broken_one_names_its_line() {
    let rig = Rig::team(true);
    let file = rig.shop.join(".reins/workflows/tidy.md");
    let write = |on: &str, prompt: &str| {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, format!("---\n{on}\nagent: scout\nwhen-done: archive\n---\n{prompt}\n")).unwrap();
    };
    let is = |state: &str| until(|| rig.phone.json(&["workflows"])[0].clone(), |workflow| workflow["state"] == state);
    let runs = || list(&rig.phone.json(&["status"])["sessions"]);
    let ran =
        |count: usize| until(runs, |runs| runs.len() == count && runs.iter().all(|run| run["status"] == "Archived"));

    write("on: emit tidy", "[[finish complete First]]");
    is("Needs approval");
    rig.phone.json(&["emit", "tidy"]);
    rig.phone.fails(&["workflows", "run", "tidy"], "not approved");
    let read = text(&rig.phone.json(&["workflows", "show", "tidy"])["digest"]);
    rig.phone.json(&["workflows", "approve", "tidy", "--digest", &read]);
    assert_eq!(runs().len(), 0);
    rig.phone.json(&["emit", "tidy"]);
    assert_eq!(ran(1)[0]["reason"], "First");

    write("on: branch main", "[[finish nothing_to_do Second]]");
    is("Changed: needs approval");
    rig.phone.json(&["emit", "tidy"]);
    rig.phone.fails(&["workflows", "approve", "tidy", "--digest", &read], "has changed");
    rig.phone.json(&["workflows", "approve", "tidy"]);
    rig.phone.json(&["workflows", "run", "tidy"]);
    assert_eq!(ran(2)[0]["reason"], "Second");
    rig.mac.git(&rig.shop, &["commit", "--allow-empty", "-m", "Moved"]);
    rig.phone.notes(&text(&ran(3)[0]["thread"]), "A run of the workflow tidy.");

    write("schedule: every day", "x");
    assert!(text(&is("Cannot run")["problem"]).contains("line 2"));
    rig.phone.fails(&["workflows", "approve", "tidy"], "line 2");
}
