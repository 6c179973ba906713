//! Making worktrees, and mending them.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use reins_workspace::{Worktree, is_repository};

use crate::rig::{Rig, says, until, worktree};

#[tokio::test]
async fn a_worktree_is_made_once_and_then_found_without_git() {
    let rig = Rig::new();
    let worktree = Worktree { project: rig.project.join("app"), ..rig.worktree("0123456789ab") };
    let made = worktree.ensure(&rig.path).await.unwrap();
    assert_eq!(made.dir, rig.root.join("worktrees/fix-the-total-01234567/app"));
    assert_eq!(made.note.unwrap(), "Made a worktree on the branch reins/fix-the-total-01234567, from main.");
    assert_eq!(rig.sh(&made.dir, "cat b.txt; git status -sb"), "b\n## reins/fix-the-total-01234567");
    assert!(is_repository(&made.dir) && !is_repository(&rig.root));

    let (calls, renamed) = (rig.calls(), Worktree { name: "Another title".into(), ..worktree.clone() });
    let again = renamed.ensure(&rig.path).await.unwrap();
    assert_eq!((&again.dir, again.needs_setup, again.note), (&made.dir, true, None));
    worktree.set_up().await.unwrap();
    assert!(!worktree.ensure(&rig.path).await.unwrap().needs_setup);
    assert_eq!(rig.calls(), calls);
}

#[tokio::test]
async fn calls_at_once_give_each_key_one_worktree_whatever_its_title() {
    let rig = Rig::new();
    let calls = ["aaaaaaaa01", "aaaaaaaa01", "aaaaaaaa02", "aaaaaaaa01", "bb"].map(|key| {
        let (worktree, path) = (Worktree { name: "../日本語 @{..}".into(), ..rig.worktree(key) }, rig.path.clone());
        tokio::spawn(async move { worktree.ensure(&path).await.unwrap() })
    });
    let mut notes = 0;
    for call in calls {
        notes += call.await.unwrap().note.iter().count();
    }
    assert_eq!((notes, rig.run("git worktree list").lines().count()), (3, 4));
}

#[tokio::test]
async fn copy_brings_ignored_files_and_nothing_from_outside() {
    let rig = Rig::new();
    rig.run(
        "echo key >.env; chmod 600 .env; echo deep >app/.env.local; mkdir -p vendor/x; echo v >vendor/x/y; echo no >x.log
        echo secret >../outside; ln -s ../outside .env.out; ln -s $PWD/.env .env.in; ln -s .. dist; echo new >untracked",
    );
    let copy = ["**/.env*", "vendor/", "dist/outside", "untracked"].map(String::from).into();
    let made = Worktree { copy, ..rig.worktree("01") }.ensure(&rig.path).await.unwrap();
    let ignored = rig.sh(&made.dir, "git ls-files -o; ls -l .env | cut -c1-10");
    assert_eq!(ignored, ".env\n.env.in\napp/.env.local\nvendor/x/y\n-rw-------");
    assert_eq!(made.dir.join(".env.in").canonicalize().unwrap(), made.dir.join(".env"));
    says(made.note.as_ref().unwrap(), "a link leads out of the project: .env.out, dist/outside.");
    says(made.note.as_ref().unwrap(), "no such ignored file: untracked.");
}

#[tokio::test]
async fn bad_input_gets_a_reason() {
    let rig = Rig::empty();
    let refusal = async |worktree: Worktree| worktree.ensure(&rig.path).await.unwrap_err();
    says(&refusal(rig.worktree("01")).await, "is not a git repository");
    rig.run("git init -q");
    says(&refusal(rig.worktree("01")).await, "has no commits yet");
    rig.run("git commit -q --allow-empty -m first; mkdir new");
    says(&refusal(rig.worktree("../x")).await, "hexadecimal");
    says(&refusal(Worktree { project: rig.project.join("new"), ..rig.worktree("01") }).await, "is committed yet");
    says(&refusal(Worktree { project: rig.project.join("none"), ..rig.worktree("01") }).await, "is gone");
    for bad in ["../secret", "a/../../b", "/etc/passwd"] {
        says(
            &refusal(Worktree { copy: vec![bad.into()], ..rig.worktree("01") }).await,
            "only files inside the project",
        );
    }
    says(&rig.worktree("01").ensure(rig.root.as_os_str()).await.unwrap_err(), "Install git");
    assert_eq!(rig.run("git branch"), "* main");
}

#[tokio::test]
async fn filters_run_at_checkout_and_hooks_do_not() {
    let rig = Rig::new();
    rig.run(
        "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
        echo 'b.txt filter=up' >.gitattributes; git add -A; git commit -qm filter; mkdir -p .git/hooks
        printf '#!/bin/sh\ntouch %s/ran' $ROOT >.git/hooks/post-checkout; chmod +x .git/hooks/*",
    );
    let made = rig.worktree("01").ensure(&rig.path).await.unwrap();
    assert_eq!(rig.sh(&made.dir, "cat app/b.txt"), "B");
    assert!(rig.worktree("01").remove(&rig.path).await.unwrap().removed);
    assert!(!rig.root.join("ran").exists());
}

#[tokio::test]
async fn one_deleted_by_hand_comes_back_with_its_commits_and_what_was_staged() {
    let rig = Rig::new();
    let worktree = rig.worktree("01");
    let dir = worktree.ensure(&rig.path).await.unwrap().dir;
    worktree.set_up().await.unwrap();
    rig.sh(&dir, "echo c >c; git add c; git commit -qm c; echo d >d; git add d; rm -rf $PWD");
    let again = worktree.ensure(&rig.path).await.unwrap();
    says(&again.note.unwrap(), "deleted by hand");
    assert!(again.needs_setup);
    assert_eq!(rig.sh(&dir, "cat c d; git status -s"), "c\nd\nA  d");

    rig.run(&format!("rm -rf {0}; git worktree prune; mkdir {0}; echo stray >{0}/stray", dir.display()));
    says(&worktree.ensure(&rig.path).await.unwrap().note.unwrap(), "set-aside/fix-the-total-01.1");
    assert_eq!(rig.sh(&dir, "cat c ../set-aside/*/stray; git status -s"), "c\nstray");

    rig.sh(&dir, "echo work >a.txt; rm -rf ../.records");
    worktree.ensure(&rig.path).await.unwrap();
    assert_eq!(rig.sh(&dir, "cat a.txt"), "work");
    rig.run("rm -rf ../worktrees");
    says(&worktree.ensure(&rig.path).await.unwrap().note.unwrap(), "deleted by hand");
    assert_eq!(rig.sh(&dir, "cat c; git status -s"), "c");
}

const WORK: &str = "echo c >c; git add c; git commit -qm c; echo mine >>.env; echo log >app/x.log";
const CHECK: &str =
    "cat c .env app/x.log; git status -s; git fsck --no-dangling; git worktree list | wc -l | tr -d ' '";
const WHOLE: &str = "c\nkey\nmine\nlog\n2";

#[tokio::test]
async fn a_call_that_is_cut_off_after_any_step_is_mended_by_the_next() {
    for step in 1.. {
        let rig = Rig::new();
        rig.run("echo key >.env");
        let worktree = Worktree { copy: vec![".env".into()], ..rig.worktree("01") };
        let made = rig.cut_off(step, worktree.ensure(&rig.path)).await;
        let dir = worktree.ensure(&rig.path).await.unwrap().dir;
        rig.sh(&dir, WORK);
        let removed = rig.cut_off(step, worktree.remove(&rig.path)).await;
        let back = rig.cut_off(step, worktree.ensure(&rig.path)).await;
        worktree.ensure(&rig.path).await.unwrap();
        assert_eq!(rig.sh(&dir, CHECK), WHOLE, "step {step}");
        if let (Some(_), Some(removed), Some(_)) = (made, removed, back) {
            assert!(step > 10 && removed.unwrap().removed);
            break;
        }
    }
}

#[tokio::test]
async fn a_process_that_is_killed_at_any_moment_loses_nothing() {
    let copying = |root| Worktree { copy: vec![".env".into()], ..worktree(root, "01") };
    let victim = std::env::var_os("REINS_TEST_VICTIM").map(PathBuf::from);
    if let Some(root) = &victim {
        let (worktree, path) = (copying(root), root.join("bin"));
        while root.exists() {
            worktree.remove(path.as_ref()).await.unwrap();
            worktree.ensure(path.as_ref()).await.unwrap();
        }
        return;
    }
    let rig = Rig::new();
    rig.run("echo key >.env; mkdir many; cd many; seq 200 | xargs touch; git add .; git commit -qm many");
    let worktree = copying(&rig.root);
    let dir = worktree.ensure(&rig.path).await.unwrap().dir;
    rig.sh(&dir, WORK);
    for calls in (9..48).step_by(3) {
        let (goal, mut victim) = (rig.calls() + calls, Command::new(std::env::current_exe().unwrap()));
        victim.arg("killed_at_any_moment").env("REINS_TEST_VICTIM", &rig.root).stdout(Stdio::null());
        let mut victim = victim.env("TMPDIR", &rig.root).spawn().unwrap();
        // Or sooner, every other time, while the files are being sifted.
        let sifting = || calls % 2 == 1 && rig.root.join("worktrees/.records/01/leaving").exists();
        until(|| rig.calls() >= goal || sifting()).await;
        victim.kill().and_then(|()| victim.wait()).unwrap();
        worktree.ensure(&rig.path).await.unwrap();
        assert_eq!(rig.sh(&dir, CHECK), WHOLE, "after {calls} calls");
    }
}
