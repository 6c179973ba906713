//! Branching, and carrying on when an allowance runs out. Terminals need the real CLIs, and are in the agents tier.

use std::process::Command;

use crate::rig::*;

#[test]
fn a_branch_carries_on_from_the_chosen_turn_and_leaves_the_original_alone() {
    let rig = Rig::new();
    let thread = rig.phone.start("@fixer walrus [[finish complete One]] [[say First reply]]");
    rig.phone.reaches(&thread, "Complete");
    rig.phone.json(&["post", &thread, "narwhal [[finish stuck Two]]"]);
    rig.phone.reaches(&thread, "Stuck");
    let (before, at) =
        (rig.phone.text(&["show", &thread, "--json"]), rig.phone.entries(&thread, "ending")[0]["position"].to_string());
    rig.phone.fails(&["branch", &thread, "hello", "--at", "0"], "not the ending");

    let branch = text(&rig.phone.json(&["branch", &thread, "[[finish nothing_to_do Three]]", "--at", &at])["thread"]);
    rig.phone.reaches(&branch, "Nothing to do");
    let logged = rig.logged("prompt");
    let prompt = text(&logged[2]["prompt"]);
    assert!(prompt.contains("walrus") && prompt.contains("First reply") && !prompt.contains("narwhal"), "{prompt}");
    assert_ne!(logged[2]["conversation"], logged[0]["conversation"]);
    assert!(rig.phone.texts(&branch, "note")[0].contains("a branch of"));
    assert_eq!(rig.phone.text(&["show", &thread, "--json"]), before);
}

#[test]
fn continuing_at_the_reset_survives_a_restart() {
    let mut rig = Rig::with(true);
    let thread = rig.phone.start("@fixer [[say Busy]] [[await go]] [[allowance 3]]");
    rig.phone.says(&thread, "Busy");
    rig.phone.json(&["post", &thread, "[[finish complete After]]"]);
    rig.release("go");
    let spent = rig.phone.reaches(&thread, "Its allowance ran out");
    assert!(
        spent["group"] == "Paused" && text(&spent["obstacle"]).contains("It resets at") && rig.prompts().len() == 1
    );
    rig.phone.json(&["continue", &thread]);
    rig.host.kill();
    rig.host = rig.mac.host();
    assert_eq!(rig.phone.reaches(&thread, "Complete")["reason"], "After");
    assert!(rig.prompts().len() == 2 && rig.prompts()[1].contains("is now back"));
}

#[test]
fn stop_ends_a_wait_for_the_reset() {
    let Rig { host: _host, phone, .. } = Rig::new();
    let thread = phone.start("@fixer [[allowance 3600]]");
    phone.reaches(&thread, "Its allowance ran out");
    phone.json(&["continue", &thread]);
    assert_eq!(phone.reaches(&thread, "Waiting")["group"], "Waiting");
    phone.json(&["stop", &thread]);
    phone.reaches(&thread, "Its allowance ran out");
}

#[test]
fn work_is_handed_over_with_its_history_changes_and_queued_posts_and_no_program_of_the_repository_runs() {
    let rig = Rig::new();
    let path = std::env::var_os("PATH").unwrap();
    let program = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file()).unwrap();
    std::os::unix::fs::symlink(&program, rig.mac.path("bin/git")).unwrap();
    let git = |args: &[&str]| {
        let mut git = Command::new(&program);
        git.env_clear().env("HOME", rig.mac.path("user")).current_dir(&rig.shop);
        assert!(
            git.args(["-c", "user.name=T", "-c", "user.email=t@example.com"])
                .args(args)
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    std::fs::write(rig.shop.join("total.ts"), "old total\n").unwrap();
    std::fs::write(rig.shop.join(".gitattributes"), "*.ts filter=trap diff=trap\n").unwrap();
    [&["init"][..], &["add", "."], &["commit", "-m", "Begin"]].into_iter().for_each(git);
    for key in ["filter.trap.clean", "diff.trap.textconv", "diff.external", "core.fsmonitor"] {
        git(&["config", key, "echo >sprung; false"]);
    }

    rig.mac.add_agent("scout", &rig.shop);
    let thread =
        rig.phone.start("@fixer walrus [[write total.ts new total]] [[say Busy]] [[await go]] [[allowance 3600]]");
    rig.phone.says(&thread, "Busy");
    rig.phone.json(&["post", &thread, "[[finish complete From the queue]]"]);
    rig.release("go");
    rig.phone.reaches(&thread, "Its allowance ran out");
    let before = rig.phone.session(&thread, |session| !session["proof"]["changed"].is_null());
    rig.phone.fails(&["continue", &thread, "--with", "fixer"], "cannot take this work on");
    let carried = text(&rig.phone.json(&["continue", &thread, "--with", "@scout"])["thread"]);
    let done = rig.phone.reaches(&carried, "Complete");
    assert!(done["agent"] == "scout" && done["reason"] == "From the queue");
    let prompt = &rig.prompts()[1];
    assert!(
        ["walrus", "-old total", "+new total", "New files:\ngo"].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
    assert!(!rig.shop.join("sprung").exists());
    assert_eq!(rig.phone.session(&thread, |_| true), before);
}
