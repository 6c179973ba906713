//! A session's files and changes, with real git, from the command line.

#[path = "files/links.rs"]
mod links;

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::rig::{Rig, list, text, until};

/// Makes the project a repository with one commit, `cart.ts`, and a remote. Returns a thread whose turn has ended.
fn repository(rig: &Rig) -> String {
    let path = std::env::var_os("PATH").unwrap();
    let real = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|it| it.exists()).unwrap();
    symlink(real, rig.mac.path("bin/git")).unwrap();
    write(rig, "cart.ts", "const a = 1;\nconst total = price * count;\nexport { total };\n");
    let remote = rig.mac.path("remote.git");
    for args in [
        &["init", "-qb", "main"][..],
        &["config", "user.name", "Tester"],
        &["config", "user.email", "tester@example.com"],
        &["add", "."],
        &["commit", "-qm", "First"],
        &["init", "-q", "--bare", remote.to_str().unwrap()],
        &["remote", "add", "origin", remote.to_str().unwrap()],
    ] {
        git(rig, args);
    }
    let thread = rig.phone.start("@fixer [[finish complete Done]]");
    rig.phone.reaches(&thread, "Complete");
    thread
}

fn git(rig: &Rig, args: &[&str]) -> String {
    let mut git = std::process::Command::new(rig.mac.path("bin/git"));
    git.args(args).current_dir(&rig.shop).env_clear().env("HOME", rig.mac.path("user"));
    let output = git.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn write(rig: &Rig, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    let path = rig.shop.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn hook(rig: &Rig, name: &str, script: &str) {
    let path = rig.shop.join(".git/hooks").join(name);
    write(rig, &path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn each(values: &Value, key: &str) -> Vec<Value> {
    list(values).iter().map(|it| it[key].clone()).collect()
}

#[test]
fn changes_are_reviewed_commented_on_committed_and_pushed() {
    Rig::on_both(|rig| {
        let (thread, phone) = (&repository(&rig), &rig.phone);
        write(&rig, "cart.ts", "const a = 1;\nconst total = price * quantity;\nexport { total };\n");
        write(&rig, "docs/new.md", "# New\n");
        let changes = phone.json(&["changes", thread]);
        assert_eq!(each(&changes["files"], "path"), ["cart.ts", "docs/new.md"]);
        assert_eq!(each(&changes["files"], "kind"), ["modified", "added"]);
        assert_eq!([&changes["added"], &changes["removed"], &changes["unpushed"]], [2, 1, 1]);
        let diff = phone.json(&["changes", thread, "cart.ts"]);
        assert_eq!(each(&diff["rows"], "changed")[2..4], [json!(["count"]), json!(["quantity"])]);
        assert!(phone.text(&["changes", thread, "./cart.ts"]).contains("     2 +const total = price * quantity;"));

        phone.json(&["comment", thread, "cart.ts", "2", "Why?", "--removed"]);
        let quoted = "On removed line 2 of `cart.ts`:\n```\nconst total = price * count;\n```\nWhy?";
        until(|| rig.prompts(), |prompts| prompts.iter().any(|it| it.contains(quoted)));
        phone.fails(&["comment", thread, "cart.ts", "9", "Why?"], "has no line 9");
        phone.fails(&["comment", thread, "cart.ts", "1", " "], "Write a comment");

        write(&rig, "late.txt", "unseen\n");
        phone.fails(&["commit", thread, "Rename", "--reviewed", &text(&changes["digest"])], "no longer those");
        fs::remove_file(rig.shop.join("late.txt")).unwrap();
        hook(&rig, "pre-commit", "echo The linter objects >&2; exit 1");
        phone.fails(&["commit", thread, "Rename"], "The linter objects");
        hook(&rig, "pre-commit", "true");
        let done = phone.json(&["commit", thread, "Rename", "--reviewed", &text(&changes["digest"])]);
        assert_eq!(done["done"], format!("Committed {} on main.", git(&rig, &["rev-parse", "--short", "HEAD"])));
        assert_eq!(git(&rig, &["show", "--format=%s", "--name-only"]), "Rename\n\ncart.ts\ndocs/new.md");
        phone.fails(&["commit", thread, "Again"], "nothing to commit");

        assert_eq!(phone.json(&["push", thread])["done"], "Pushed main to origin.");
        assert!(git(&rig, &["ls-remote", "origin", "main"]).starts_with(&git(&rig, &["rev-parse", "HEAD"])));
        git(&rig, &["commit", "-q", "--amend", "-m", "Rewritten"]);
        phone.fails(&["push", thread], "rejected");
    });
}

#[test]
fn a_worktree_session_is_served_its_own_folder() {
    let rig = Rig::new();
    repository(&rig);
    let post = "@fixer [[write only-here.txt hello]] [[finish complete Done]]";
    let start = || rig.phone.command(&["--json", "new", post, "--worktree"]).output().unwrap();
    let started: Value = serde_json::from_slice(&until(start, |it| it.status.success()).stdout).unwrap();
    let thread = &text(&started["thread"]);
    rig.phone.reaches(thread, "Complete");
    rig.phone.json(&["commit", thread, "Add it"]);
    let files = rig.phone.json(&["changes", thread])["files"].clone();
    assert_eq!((each(&files, "path"), &files[0]["uncommitted"]), (vec![json!("only-here.txt")], &json!(false)));
    assert_eq!(git(&rig, &["log", "--format=%s"]), "First");
}

#[test]
fn files_are_listed_paged_and_downloaded_and_nothing_outside_is_served() {
    Rig::on_both(|rig| {
        let (thread, phone) = (&repository(&rig), &rig.phone);
        let noise: Vec<u8> = [0].into_iter().chain(std::iter::repeat_with(|| fastrand::u8(..)).take(3 << 20)).collect();
        write(&rig, "noise.bin", &noise);
        write(&rig, "src/long.txt", (1..=700).map(|line| format!("line {line}\n")).collect::<String>());
        (0..600).for_each(|index| write(&rig, format!("many/{index}"), ""));
        fs::write(rig.mac.path("secret"), "hidden").unwrap();
        symlink("../secret", rig.shop.join("out")).unwrap();
        let listed = phone.json(&["files", thread]);
        assert_eq!(each(&listed, "path"), ["many", "src", "cart.ts", "noise.bin", "out"]);
        assert_eq!(each(&listed, "kind"), ["folder", "folder", "file", "file", "link"]);
        assert_eq!(list(&phone.json(&["files", thread, "many"])).len(), 600);
        assert_eq!(list(&phone.json(&["changes", thread])["files"]).len(), 603);

        let first = phone.json(&["cat", thread, "src/long.txt"]);
        let second = phone.json(&["cat", thread, "src/long.txt", "--from", &text(&first["next"])]);
        assert_eq!((&second["rows"][0], &second["next"]), (&json!({"line": 501, "text": "line 501"}), &Value::Null));
        assert_eq!(phone.json(&["cat", thread, "noise.bin"])["kind"], "binary");
        assert!(phone.feed(&["cat", thread, "noise.bin"], b"").stdout == noise);

        for path in ["../secret", "out", rig.mac.path("secret").to_str().unwrap()] {
            phone.fails(&["cat", thread, path], "outside the session's folder");
            phone.fails(&["--json", "cat", thread, path], "outside the session's folder");
        }
        phone.fails(&["cat", thread, "../secret", "--follow"], "outside the session's folder");
        assert!(text(&phone.spawn(&["cat", thread, "out", "--follow"]).next()["trouble"]).contains("outside"));
        phone.fails(&["files", thread, ".."], "outside the session's folder");
        phone.fails(&["files", thread, "cart.ts"], "is not a folder");
        phone.fails(&["cat", thread, "missing"], "is not in the session's folder");
    });
}

#[test]
fn a_huge_file_a_huge_diff_and_a_name_that_is_not_utf_8_are_paged_or_explained() {
    let rig = Rig::new();
    let (thread, phone) = (&repository(&rig), &rig.phone);
    write(&rig, "huge.log", "start\n".repeat(2000));
    fs::File::options().write(true).open(rig.shop.join("huge.log")).unwrap().set_len(2 << 30).unwrap();
    let page = phone.json(&["cat", thread, "huge.log"]);
    assert_eq!((list(&page["rows"]).len(), &page["bytes"]), (500, &json!(2u64 << 30)));
    assert!(text(&phone.json(&["changes", thread, "huge.log"])["note"]).contains("too large to compare"));

    write(&rig, "cart.ts", (1..=100_000).map(|line| format!("let a{line};\n")).collect::<String>());
    let first = phone.json(&["changes", thread, "cart.ts"]);
    assert_eq!([&first["next"], &first["total"]], [500, 100_004]);
    let last = phone.json(&["changes", thread, "cart.ts", "--from", "100003"]);
    assert_eq!((each(&last["rows"], "text"), &last["next"]), (vec![json!("let a100000;")], &Value::Null));

    // APFS refuses such a name.
    if cfg!(target_os = "linux") {
        let name = OsStr::from_bytes(b"odd/caf\xe9\x1b[2J");
        write(&rig, name, "inside\n");
        assert_eq!(phone.json(&["files", thread, "odd"])[0]["escaped"], "odd/caf%E9%1B%5B2J");
        assert!(phone.text(&["changes", thread]).contains("odd/caf\\xe9\\u{1b}[2J"));
        assert_eq!(phone.command(&["cat", thread]).arg(name).output().unwrap().stdout, b"inside\n");
    }
}

#[test]
fn a_followed_file_is_sent_again_after_every_way_of_saving() {
    Rig::on_both(|rig| {
        let thread = &repository(&rig);
        let following = rig.phone.spawn(&["cat", thread, "notes/plan.md", "--follow"]);
        let shows = |wanted: &str| following.through(|line| line["text"] == wanted);
        assert!(text(&following.next()["trouble"]).contains("is not in the session's folder"));
        for text in ["# Plan\n", "# Plan\n\nmore\n", "# Other"] {
            write(&rig, "notes/plan.md", text);
            shows(text);
        }
        for text in ["renamed once", "renamed twice"] {
            write(&rig, "notes/.swap", text);
            fs::rename(rig.shop.join("notes/.swap"), rig.shop.join("notes/plan.md")).unwrap();
            shows(text);
        }
        fs::remove_dir_all(rig.shop.join("notes")).unwrap();
        following.through(|line| line["trouble"].is_string());
        write(&rig, "real/plan.md", "linked");
        symlink("real", rig.shop.join("notes")).unwrap();
        shows("linked");
        write(&rig, "real/plan.md", "line\n".repeat(300_000));
        following.through(|line| line["cut"] == true);
    });
}

#[test]
fn offline_a_comment_is_saved_a_commit_is_refused_and_a_followed_file_carries_on_afterwards() {
    let mut rig = Rig::new();
    let thread = &repository(&rig);
    let following = rig.phone.spawn(&["cat", thread, "cart.ts", "--follow"]);
    following.next();
    rig.host.kill();
    following.through(|line| line["trouble"].is_string());
    write(&rig, "cart.ts", "changed meanwhile");
    rig.phone.fails(&["commit", thread, "Later", "--reviewed", "0"], "cannot be reached");
    assert_eq!(rig.phone.json(&["comment", thread, "cart.ts", "1", "Later"])["receipt"], "saved");
    rig.host = rig.mac.host();
    following.through(|line| line["text"] == "changed meanwhile");
    until(|| rig.phone.texts(thread, "post"), |posts| posts.contains(&"@fixer On line 1 of `cart.ts`:\nLater".into()));
    assert_eq!(git(&rig, &["log", "--format=%s"]), "First");
}

#[test]
fn a_download_that_is_cut_goes_on_unless_the_file_has_changed() {
    let mut rig = Rig::new();
    let thread = &repository(&rig);
    // More than a connection holds unread, so that neither can have ended before the cut.
    let bytes: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(80_000);
    let [same, changed] = ["same", "changed"].map(|name| {
        write(&rig, name, &bytes);
        let mut command = rig.phone.command(&["cat", thread, name]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    });
    rig.host.kill();
    write(&rig, "changed", &bytes[1..]);
    rig.host = rig.mac.host();
    let [same, changed] = [same, changed].map(|child| child.wait_with_output().unwrap());
    assert!(same.status.success() && same.stdout == bytes[1..], "{}", String::from_utf8_lossy(&same.stderr));
    let error = String::from_utf8_lossy(&changed.stderr);
    assert!(!changed.status.success() && error.contains("changed while the link was down"), "{error}");
}
