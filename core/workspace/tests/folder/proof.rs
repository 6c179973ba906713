//! What a run is seen to have changed.

use reins_workspace::{Baseline, uncommitted};

use crate::rig::Rig;

const DIRTY: &str = "echo 4 >>a.txt; seq 50 >notes";
const UPSTREAM: &str = "git clone -q . ../up; git remote add origin ../up; cd ../up
    seq 100 >theirs; printf '0\n1\n2\n3\n' >a.txt; git add -A; git commit -qm theirs; cd ../shop; git fetch -q origin";

/// Files, lines added, lines removed and commits: the same whether the run began before or after the baseline was taken.
async fn check(before: &str, run: &str, expected: [u32; 4]) {
    for quick in [false, true] {
        assert_eq!(count(Rig::new(), before, run, quick).await, expected, "quick: {quick}\n{run}");
    }
}

async fn count(rig: Rig, before: &str, run: &str, quick: bool) -> [u32; 4] {
    rig.run(before);
    let since = rig.moment();
    rig.run(if quick { run } else { "" });
    let (dir, path) = (rig.project.clone(), rig.path.clone());
    let baseline = tokio::spawn(async move { Baseline::take(&dir, &path, since).await }).await.unwrap().unwrap();
    rig.run(if quick { "" } else { run });
    let changed = tokio::spawn(async move { baseline.changed().await }).await.unwrap().unwrap();
    [changed.files, changed.added, changed.removed, changed.commits]
}

#[tokio::test]
async fn edits_count_whether_or_not_they_are_committed() {
    let edit = "printf '1\nx\ny\n3\n' >a.txt; seq 5 >'new \"\nfile'; rm app/b.txt";
    check("", "", [0; 4]).await;
    check("", edit, [3, 7, 2, 0]).await;
    check("", &format!("{edit}; git add -A; git commit -qm x"), [3, 7, 2, 1]).await;
    check("", &format!("{edit}; git commit -qam x; git add -A; git commit -qm y; echo z >>a.txt"), [3, 8, 2, 2]).await;
    check("", "echo 4 >>a.txt; git commit -qam x; echo 5 >>a.txt; git commit -qam y --amend", [1, 2, 0, 1]).await;
    check("", "git mv a.txt moved; ln -s /dev/zero link; mkfifo pipe; echo x >x.log", [2, 1, 0, 0]).await;
    check("git config core.logAllRefUpdates false; rm -r .git/logs", "echo 4 >>a.txt; git commit -qam x", [1, 1, 0, 1])
        .await;
}

#[tokio::test]
async fn what_was_dirty_before_does_not_count() {
    check(DIRTY, "", [0; 4]).await;
    check(DIRTY, "echo x >x", [1, 1, 0, 0]).await;
    check(DIRTY, "git add -A; git commit -qm all", [0, 0, 0, 1]).await;
    assert_eq!(count(Rig::new(), DIRTY, "echo 5 >>a.txt; echo 51 >>notes", false).await, [2, 2, 0, 0]);
    assert_eq!(count(Rig::new(), DIRTY, "git checkout -q a.txt; rm notes", false).await, [2, 0, 51, 0]);
    assert_eq!(count(Rig::new(), DIRTY, "git stash -qu; git stash pop -q", false).await, [0; 4]);
}

#[tokio::test]
async fn other_peoples_commits_are_not_the_runs() {
    let mine = "echo 4 >>a.txt; git commit -qam mine";
    check(UPSTREAM, "git pull -q origin main", [0; 4]).await;
    check(UPSTREAM, "git checkout -q origin/main; echo x >x", [1, 1, 0, 0]).await;
    check(UPSTREAM, &format!("git pull -q origin main; {mine}"), [1, 1, 0, 1]).await;
    check(UPSTREAM, &format!("{mine}; git pull -q --rebase origin main"), [1, 1, 0, 1]).await;
    check(UPSTREAM, &format!("{mine}; git pull -q --no-rebase --no-edit origin main"), [1, 1, 0, 2]).await;
    check("", &format!("git checkout -qb side; {mine}; git checkout -q main"), [1, 1, 0, 1]).await;
    check("", &format!("{mine}; git reset -q --hard @^"), [0; 4]).await;
}

#[tokio::test]
async fn a_first_commit_and_a_submodule_count() {
    for quick in [false, true] {
        let first = "seq 2 >x; git add x; git commit -qm x";
        assert_eq!(count(Rig::empty(), "git init -q", first, quick).await, [1, 2, 0, 1]);
    }
    let submodule = "git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm lib";
    check(submodule, "cd lib; echo 4 >>a.txt; git commit -qam x; echo x >x", [2, 2, 0, 1]).await;
}

#[tokio::test]
async fn a_run_in_a_worktree_that_was_just_made_counts_only_its_own_work() {
    let rig = Rig::new();
    let (dir, since) = (rig.worktree("01").ensure(&rig.path).await.unwrap().dir, rig.moment());
    rig.sh(&dir, "echo 4 >>a.txt; git commit -qam x; echo y >y; git add y; git commit -qm y");
    let baseline = Baseline::take(&dir, &rig.path, since).await.unwrap();
    rig.run("seq 9 >theirs; git add .; git commit -qm theirs");
    let changed = baseline.changed().await.unwrap();
    assert_eq!([changed.files, changed.added, changed.removed, changed.commits], [2, 2, 0, 2]);
}

#[tokio::test]
async fn a_huge_file_is_counted_without_being_read() {
    let huge = "dd if=/dev/null of=huge bs=1048576 seek=200000";
    check(huge, "echo x >x", [1, 1, 0, 0]).await;
    check("", huge, [1, 0, 0, 0]).await;
    check(huge, "echo x >>huge", [1, 0, 0, 0]).await;
}

#[tokio::test]
async fn there_is_no_figure_where_git_cannot_say() {
    let rig = Rig::new();
    rig.run("mkdir vendor");
    assert!(Baseline::take(&rig.root, &rig.path, rig.moment()).await.is_none());
    assert!(Baseline::take(&rig.project, rig.root.as_os_str(), rig.moment()).await.is_none());
    assert!(Baseline::take(&rig.project.join("vendor"), &rig.path, rig.moment()).await.is_none());
    let baseline = Baseline::take(&rig.project.join("app"), &rig.path, rig.moment()).await.unwrap();
    rig.run("echo broken >.git/index");
    assert_eq!(baseline.changed().await, None);
}

#[tokio::test]
async fn reading_writes_nothing_and_runs_nothing_of_the_repositorys() {
    let rig = Rig::new();
    rig.run(&format!("{DIRTY}; git config core.splitIndex true; cp app/b.txt twin; touch app/b.txt"));
    let (since, baseline) = (rig.moment(), Baseline::take(&rig.project, &rig.path, rig.moment()).await.unwrap());
    rig.set_traps();
    let files = rig.git_files();
    rig.run("echo 5 >>a.txt; cp app/b.txt triplet");
    assert_eq!(baseline.changed().await.unwrap().added, 2);
    assert_eq!(Baseline::take(&rig.project, &rig.path, since).await.unwrap().changed().await.unwrap().files, 2);
    let text = uncommitted(&rig.project, &rig.path).await.unwrap();
    assert!(text.contains("+5") && !text.contains("b.txt"), "{text}");
    assert_eq!(rig.git_files(), files);
    assert!(!rig.root.join("ran").exists());
}
