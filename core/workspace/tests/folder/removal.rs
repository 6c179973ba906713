//! Removing worktrees without losing anything, and bringing them back.

use std::path::PathBuf;

use reins_workspace::{Removal, Worktree};

use crate::rig::{Rig, says};

const BRANCH: &str = "reins/fix-the-total-01";
const TWO_COMMITS: &str = "echo 4 >>a.txt; git commit -qam four; echo c >c; git add c; git commit -qm c";
const SUBMODULE: &str = "git init -q ../lib; cd ../lib; echo l >l; git add l; git commit -qm l
    cd ../shop; git submodule -q add ../lib lib; git commit -qm lib";

async fn made(rig: &Rig) -> PathBuf {
    rig.worktree("01").ensure(&rig.path).await.unwrap().dir
}

async fn remove(rig: &Rig) -> Removal {
    let (worktree, path) = (rig.worktree("01"), rig.path.clone());
    tokio::spawn(async move { worktree.remove(&path).await }).await.unwrap().unwrap()
}

#[tokio::test]
async fn archiving_one_of_three_with_uncommitted_work_loses_nothing() {
    let (rig, mut dirs) = (Rig::new(), Vec::new());
    for key in ["01", "02", "03"] {
        let dir = rig.worktree(key).ensure(&rig.path).await.unwrap().dir;
        rig.sh(&dir, &format!("echo {key} >a.txt; echo new >new"));
        dirs.push(dir);
    }
    let kept = remove(&rig).await;
    assert!(!kept.removed);
    says(&kept.note, "uncommitted changes (a.txt, new)");
    rig.sh(&dirs[0], "git add -A; git commit -qm work");
    assert!(remove(&rig).await.removed && !dirs[0].exists());
    let left =
        rig.run(&format!("git fsck --strict; git show {BRANCH}:a.txt; cat ../worktrees/*/a.txt ../worktrees/*/new"));
    assert_eq!(left, "01\n02\n03\nnew\nnew");
}

#[tokio::test]
async fn it_is_kept_while_anything_would_be_lost() {
    let init = "git submodule -q update --init; cd lib";
    let cases = [
        ("git config status.showUntrackedFiles no; echo x >x".into(), "uncommitted changes (x)"),
        ("echo x >x; git add x; rm x".into(), "uncommitted changes (x)"),
        ("git init -q nested".into(), "uncommitted changes (nested)"),
        ("git update-index --assume-unchanged a.txt; echo x >a.txt".into(), "(a.txt)"),
        ("git update-index --skip-worktree a.txt; echo x >a.txt".into(), "(a.txt)"),
        ("git checkout -q --detach; git commit -q --allow-empty -m x".into(), "detached head"),
        ("git branch b $(git commit-tree -p @ -m x @^{tree}); git merge --no-ff --no-commit b".into(), "a merge is"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD".into(), "a rebase is"),
        ("git worktree lock .".into(), "locked"),
        ("git worktree add -q vendor/inner".into(), "another worktree"),
        (format!("git config submodule.lib.ignore all; {init}; echo x >l"), "(lib/l)"),
        (format!("{init}; echo x >x"), "(lib/x)"),
        (format!("{init}; echo x >l; git commit -qam x; cd ..; git commit -qam x"), "never pushed"),
        (format!("{init}; echo x >l; git stash -q; cd ..; git submodule -q deinit lib"), "never pushed"),
    ];
    for (work, reason) in cases {
        let rig = Rig::new();
        rig.run(SUBMODULE);
        let dir = made(&rig).await;
        rig.sh(&dir, &work);
        let kept = remove(&rig).await;
        assert!(!kept.removed && dir.join("a.txt").exists(), "{work}");
        says(&kept.note, reason);
    }
}

#[tokio::test]
async fn it_is_kept_while_a_process_is_in_it() {
    let rig = Rig::new();
    let dir = made(&rig).await.join("app");
    let mut terminal =
        tokio::process::Command::new("sleep").arg("60").current_dir(dir).kill_on_drop(true).spawn().unwrap();
    says(&remove(&rig).await.note, &format!("(process {}) is working in it", terminal.id().unwrap()));
    terminal.kill().await.unwrap();
    assert!(remove(&rig).await.removed);
}

#[tokio::test]
async fn an_edit_that_is_saved_during_the_removal_is_set_aside() {
    let rig = Rig::new();
    let dir = made(&rig).await;
    rig.run(&format!("echo 'cd {}; echo late >a.txt; echo new >new' >../before-update-ref", dir.display()));
    says(&remove(&rig).await.note, "set aside in");
    says(&rig.worktree("01").ensure(&rig.path).await.unwrap().note.unwrap(), "have no free place");
    assert_eq!(rig.sh(&dir, "cat new ../set-aside/*/a.txt"), "new\nlate");
}

#[tokio::test]
async fn a_clean_submodule_and_unedited_marked_files_do_not_keep_it() {
    let rig = Rig::new();
    rig.run(SUBMODULE);
    let dir = made(&rig).await;
    rig.sh(&dir, "git submodule -q update --init; git update-index --assume-unchanged a.txt");
    let removal = remove(&rig).await;
    assert!(removal.removed && !removal.note.contains("aside"), "{removal:?}");
    made(&rig).await;
    assert_eq!(rig.sh(&dir, "git submodule -q update --init; cat lib/l"), "l");
}

#[tokio::test]
async fn commits_left_behind_in_its_reflog_outlive_garbage_collection() {
    let rig = Rig::new();
    let dir = made(&rig).await;
    let stray = rig.sh(&dir, &format!("git checkout -q --detach; {TWO_COMMITS}; git rev-parse @; git checkout -q -"));
    says(&remove(&rig).await.note, "kept under refs/reins/fix-the-total-01/");
    assert_eq!(
        rig.run(&format!("git reflog expire --expire=now --all; git gc -q --prune=now; git show {stray}:c")),
        "c"
    );
}

#[tokio::test]
async fn ignored_files_are_set_aside_and_come_back_but_for_build_output() {
    let rig = Rig::new();
    rig.run("echo key >.env; echo same >.env.same");
    let worktree = Worktree { copy: vec![".env*".into()], build_output: vec!["**/dist/".into()], ..rig.worktree("01") };
    let dir = worktree.ensure(&rig.path).await.unwrap().dir;
    rig.sh(
        &dir,
        r#"mkdir -p node_modules/x target/y app/dist vendor/node_modules; touch target/CACHEDIR.TAG
        touch node_modules/x/x target/y/y app/dist/z vendor/node_modules/n vendor/v app/x.log
        echo mine >>.env; ln -s "$ROOT/shop" vendor/link; git init -q node_modules/fork"#,
    );
    says(&worktree.remove(&rig.path).await.unwrap().note, "set aside in");
    let list = "find . -name .git -prune -print -o ! -type d -print | sort | xargs";
    let aside = rig.sh(&rig.root.join("worktrees/set-aside/fix-the-total-01"), list);
    assert_eq!(aside, "./.env ./app/x.log ./node_modules/fork/.git ./vendor/link ./vendor/v");

    let back = worktree.ensure(&rig.path).await.unwrap();
    says(&back.note.unwrap(), "Restored the worktree");
    assert_eq!(
        rig.sh(&dir, "cat .env .env.same vendor/link/.env; ls ../set-aside; git status -s"),
        "key\nmine\nsame\nkey"
    );
}

#[tokio::test]
async fn a_repository_made_in_a_tracked_folder_comes_back() {
    let rig = Rig::new();
    let dir = made(&rig).await;
    rig.sh(&dir, "cd app; git init -q; git add .; git commit -qm inner");
    assert!(remove(&rig).await.removed);
    made(&rig).await;
    assert_eq!(rig.sh(&dir, "git -C app log --format=%s; ls ../set-aside"), "inner");
}

#[tokio::test]
async fn its_branch_is_deleted_only_if_it_was_merged() {
    let squash = format!("git merge -q --squash {BRANCH}; git commit -qm squashed");
    let before = "printf '0\n1\n2\n3\n' >a.txt; git commit -qam before";
    let after = "echo other >a.txt; git rm -q c; git commit -qam after";
    let remote = "git clone -q . ../up; git remote add origin ../up; cd ../up; git fetch -q origin 'refs/heads/reins/*:refs/heads/reins/*'";
    let cases = [
        ("true".into(), false),
        (format!("git cherry-pick {BRANCH}"), false),
        (format!("git checkout -qb other; {squash}"), false),
        (format!("git merge -q {BRANCH}"), true),
        (squash.clone(), true),
        (format!("{before}; git cherry-pick main..{BRANCH}"), true),
        (format!("{before}; {squash}; {after}"), true),
        (
            format!(
                "{remote}; {before}; {squash}; {after}; cd ../shop; git fetch -q origin main:refs/remotes/origin/main"
            ),
            true,
        ),
    ];
    for (merge, merged) in cases {
        let rig = Rig::new();
        let dir = made(&rig).await;
        let tip = rig.sh(&dir, &format!("{TWO_COMMITS}; git rev-parse @"));
        rig.run(&merge);
        says(&remove(&rig).await.note, if merged { "Deleted the branch" } else { "which is not merged" });
        assert_eq!(rig.run("git branch --list 'reins/*'").is_empty(), merged, "{merge}");
        rig.run("git reflog expire --expire=now --all; git gc -q --prune=now");
        assert_eq!(made(&rig).await, dir);
        assert_eq!(rig.sh(&dir, "git rev-parse @; git status -sb"), format!("{tip}\n## {BRANCH}"));
    }
}

#[tokio::test]
async fn work_after_a_squash_keeps_the_branch_and_no_program_of_the_repository_runs() {
    let rig = Rig::new();
    let dir = made(&rig).await;
    rig.sh(&dir, TWO_COMMITS);
    rig.run(&format!("git merge -q --squash {BRANCH}; git commit -qm squashed"));
    rig.sh(&dir, "echo 5 >>a.txt; git commit -qam five; touch a.txt");
    rig.set_traps();
    says(&remove(&rig).await.note, "which is not merged");
    assert!(!rig.root.join("ran").exists(), "{}", rig.run("cat ../ran"));
}

#[tokio::test]
async fn bringing_back_says_so_if_its_branch_is_in_use() {
    let rig = Rig::new();
    rig.sh(&made(&rig).await, TWO_COMMITS);
    remove(&rig).await;
    rig.run(&format!("git checkout -q {BRANCH}"));
    says(&rig.worktree("01").ensure(&rig.path).await.unwrap_err(), "Switch to another there");
    rig.run("git checkout -q main");
    assert!(made(&rig).await.join("c").exists());
}
