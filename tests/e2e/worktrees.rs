//! Sessions in worktrees: made ready, shared, put away and brought back.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::rig::*;

const DONE: &str = "[[finish complete Done]]";

fn start(rig: &Rig, prompt: &str) -> String {
    text(&rig.phone.json(&["new", "--worktree", &format!("@fixer Fix the total\n{prompt}")])["thread"])
}

fn set(rig: &Rig, key: &str, value: &str) {
    rig.phone.json(&["settings", "set", key, value, "--project", rig.shop.to_str().unwrap()]);
}

fn folder(rig: &Rig, thread: &str) -> PathBuf {
    text(&rig.phone.agent_reaches(thread, "fixer", "Complete")["folder"]).into()
}

#[test]
fn a_worktree_starts_ready_goes_when_all_is_committed_and_comes_back() {
    let rig = Rig::team(false);
    fs::write(rig.shop.join(".git/info/exclude"), ".env\nready\n").unwrap();
    fs::write(rig.shop.join(".env"), "PORT=1").unwrap();
    set(&rig, "copy", ".env");
    set(&rig, "setup", "test -f .env && echo yes > ready");
    let helper =
        tool("spawn_helper", json!({"handle": "aide", "task": format!("[[write total.ts new total]] {DONE}")}));
    let thread = start(&rig, &format!("{helper} {DONE}"));
    let dir = PathBuf::from(text(&rig.phone.agent_reaches(&thread, "aide", "Complete")["folder"]));
    assert!(dir.join("ready").exists() && fs::read_to_string(rig.shop.join("total.ts")).unwrap() == "old total\n");

    rig.phone.json(&["archive", &thread]);
    until(|| rig.phone.texts(&thread, "note"), |notes| notes.last().unwrap() != "Archived.");
    assert_eq!(
        fs::read_to_string(dir.join("total.ts")).unwrap(),
        "new total",
        "{:?}",
        rig.phone.texts(&thread, "note")
    );

    rig.phone.json(&["post", &thread, &format!("[[sh echo PORT=2 > .env && git commit -qam Fix]] {DONE}")]);
    assert_eq!(folder(&rig, &thread), dir);
    rig.phone.json(&["archive", &thread]);
    until(|| dir.exists(), |exists| !exists);
    assert!(rig.mac.git(&rig.shop, &["branch", "--list", "reins/*"]).contains("fix-the-total"));
    rig.phone.json(&["bring-back", &thread]);
    until(|| fs::read_to_string(dir.join(".env")).ok(), |env| env.as_deref() == Some("PORT=2\n"));
    assert_eq!(fs::read_to_string(dir.join("total.ts")).unwrap(), "new total");
    rig.mac.git(&rig.shop, &["fsck"]);
}

#[test]
fn stop_ends_a_setup_command_and_one_that_fails_keeps_the_post() {
    let rig = Rig::team(false);
    set(&rig, "setup", "/bin/sleep 600 & echo $! > $REINS_PROJECT/pid; wait");
    let thread = start(&rig, DONE);
    let sleeper = pid_in(&rig.shop.join("pid"));
    rig.phone.json(&["stop", &thread]);
    rig.phone.reaches(&thread, "Stopped by you");
    assert!(!is_alive(sleeper));

    set(&rig, "setup", "echo No lockfile >&2; exit 3");
    rig.phone.json(&["post", &thread, "again"]);
    assert!(text(&rig.phone.reaches(&thread, "Unexpected stop")["reason"]).contains("No lockfile"));
    set(&rig, "setup", "true");
    rig.phone.json(&["post", &thread, "once more"]);
    rig.phone.reaches(&thread, "Complete");
    assert!(rig.prompts().len() == 1 && rig.prompts()[0].ends_with("again\n\nonce more"));
}

#[test]
fn a_worktree_that_was_deleted_by_hand_is_made_again_and_a_plain_folder_has_none() {
    let rig = Rig::team(false);
    let thread = start(&rig, &format!("[[sh echo new > total.ts && git commit -qam Fix]] {DONE}"));
    let dir = folder(&rig, &thread);
    fs::remove_dir_all(&dir).unwrap();
    rig.phone.json(&["post", &thread, "[[sh /bin/cp total.ts seen]] [[finish nothing_to_do Again]]"]);
    rig.phone.reaches(&thread, "Nothing to do");
    assert_eq!(fs::read_to_string(dir.join("seen")).unwrap(), "new\n");
    rig.phone.notes(&thread, "deleted");

    let plain = Rig::new();
    plain.phone.fails(&["new", "--worktree", "@fixer go"], "not a git repository");
}
