use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::*;

mod code_host;

const LONG: Duration = Duration::from_secs(90);

/// A repository with one commit on `main`, in a folder of its own.
struct Repository {
    dir: PathBuf,
    root: PathBuf,
    _removed_on_drop: TempDir,
}

impl Repository {
    fn folder() -> Repository {
        let temp = TempDir::new().unwrap();
        let root = temp.path().canonicalize().unwrap();
        fs::create_dir(root.join("shop")).unwrap();
        Repository { dir: root.join("shop"), root, _removed_on_drop: temp }
    }

    fn new() -> Repository {
        let repository = Repository::folder();
        repository.git("init -b main");
        repository.commit();
        repository
    }

    fn try_git(&self, args: &str) -> Result<String, String> {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", path()).env("HOME", &self.root).current_dir(&self.dir);
        let done = git
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(args.split(' '))
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if done.status.success() { Ok(text(&done.stdout)) } else { Err(text(&done.stderr)) }
    }

    fn git(&self, args: &str) -> String {
        self.try_git(args).unwrap()
    }

    fn commit(&self) -> String {
        self.git("commit --allow-empty -m next");
        self.git("rev-parse HEAD")
    }

    fn watch(&self, id: u64, trigger: Trigger, seen: Option<&str>) -> Watch {
        Watch { id: WatchId(id), dir: self.dir.to_str().unwrap().into(), trigger, seen: seen.map(Into::into) }
    }

    fn script(&self, name: &str, text: &str) -> PathBuf {
        // A file that this process has written can be held open by another test's child, and so refuse to run.
        let (source, script) = (self.root.join("source"), self.root.join(name));
        fs::write(&source, format!("#!/bin/sh\n{text}\n")).unwrap();
        assert!(Command::new("cp").args([&source, &script]).status().unwrap().success());
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        script
    }
}

fn path() -> OsString {
    std::env::var_os("PATH").unwrap()
}

fn branch(name: &str) -> Trigger {
    Trigger::Branch { name: name.into() }
}

fn watching(watches: &[Watch]) -> Watcher {
    let mut watcher = Watcher::start();
    watcher.set(watches.into(), path());
    watcher
}

async fn next(watcher: &mut Watcher) -> (u64, String, SightState) {
    let (id, sight) = tokio::time::timeout(LONG, watcher.next()).await.unwrap();
    (id.0, sight.value, sight.state)
}

/// Every watch has had a look, and none has anything to give.
async fn assert_no_news(watcher: &mut Watcher) {
    for watched in watcher.watches.values_mut() {
        tokio::time::timeout(LONG, watched.looking.latest.wait_for(Option::is_some)).await.unwrap().unwrap();
        assert_eq!(watched.take_news(), None);
    }
}

/// Waits until no look is under way or to come, so that only a notification can bring the next.
async fn settle(watcher: &mut Watcher) {
    for watched in watcher.watches.values_mut() {
        let quiet = async {
            while tokio::time::timeout(Duration::from_millis(200), watched.looking.latest.changed()).await.is_ok() {}
        };
        tokio::time::timeout(LONG, quiet).await.unwrap();
    }
}

fn at(id: u64, commit: &str) -> (u64, String, SightState) {
    (id, commit.to_owned(), SightState::Happened)
}

async fn follows_a_branch_through_its_life(repository: &Repository) {
    let first = repository.commit();
    repository.git("branch fix/deep/total");
    repository.git("pack-refs --all");
    repository.git("worktree add --detach ../linked");
    let dir = repository.root.join("linked").to_str().unwrap().into();
    let mut watcher = watching(&[Watch { dir, ..repository.watch(1, branch("fix/deep/total"), None) }]);
    assert_eq!(next(&mut watcher).await, at(1, &first));
    for _ in 0..2 {
        for _ in 0..2 {
            let commit = repository.commit();
            settle(&mut watcher).await;
            repository.git("branch -f fix/deep/total");
            assert_eq!(next(&mut watcher).await, at(1, &commit));
        }
        repository.git("pack-refs --all");
        settle(&mut watcher).await;
        repository.git("branch -D fix/deep/total");
        assert_eq!(next(&mut watcher).await, (1, GONE.into(), SightState::Failed));
    }
}

#[tokio::test]
async fn a_branch_is_followed_from_a_linked_worktree_as_it_is_moved_packed_deleted_and_made_again() {
    follows_a_branch_through_its_life(&Repository::new()).await;
}

#[tokio::test]
#[ignore = "needs git 2.45, which tests/tiers/code-host provides"]
async fn a_branch_is_followed_in_a_reftable() {
    let repository = Repository::folder();
    repository.git("init -b main --ref-format=reftable");
    follows_a_branch_through_its_life(&repository).await;
}

#[tokio::test]
async fn a_fetch_moves_a_remote_tracking_branch_and_the_name_that_stands_for_it() {
    let (origin, clone) = (Repository::new(), Repository::folder());
    clone.git(&format!("clone {} .", origin.dir.display()));
    let seen = origin.git("rev-parse HEAD");
    let names = ["origin/main", "origin/HEAD", "main"].into_iter().zip(1..);
    let watches: Vec<Watch> = names.map(|(name, id)| clone.watch(id, branch(name), Some(&seen))).collect();
    let mut watcher = watching(&watches);
    assert_no_news(&mut watcher).await;
    settle(&mut watcher).await;
    let commit = origin.commit();
    clone.git("fetch");
    let mut news = [next(&mut watcher).await, next(&mut watcher).await];
    news.sort_by_key(|(id, ..)| *id);
    assert_eq!(news, [at(1, &commit), at(2, &commit)]);
    assert_no_news(&mut watcher).await;
}

#[tokio::test]
async fn a_value_is_given_once_however_the_set_is_replaced() {
    let repository = Repository::new();
    let first = repository.git("rev-parse HEAD");
    let watch = |seen: Option<&str>| repository.watch(1, branch("main"), seen);
    let mut watcher = watching(&[watch(None)]);
    assert_eq!(next(&mut watcher).await, at(1, &first));
    for (seen, more) in [(None, ""), (Some("older"), ""), (None, ":/nowhere"), (Some(first.as_str()), "")] {
        watcher.set(vec![watch(seen)], [path(), more.into()].into_iter().collect());
        assert_no_news(&mut watcher).await;
    }
    let second = repository.commit();
    assert_eq!(next(&mut watcher).await, at(1, &second));

    // It goes back before the board has said that it has the second.
    repository.git("reset --hard HEAD^");
    settle(&mut watcher).await;
    assert_no_news(&mut watcher).await;
    watcher.set(vec![watch(Some(&second))], path());
    assert_eq!(next(&mut watcher).await, at(1, &first));
}

#[tokio::test]
async fn more_watches_than_a_user_has_system_watchers_all_hear_and_leave_no_task() {
    let repository = Repository::new();
    let seen = repository.git("rev-parse HEAD");
    let watches: Vec<Watch> = (0..150).map(|id| repository.watch(id, branch("main"), Some(&seen))).collect();
    let mut watcher = watching(&watches);
    assert_no_news(&mut watcher).await;
    let commit = repository.commit();
    for _ in &watches {
        assert_eq!(next(&mut watcher).await.1, commit);
    }
    watcher.set(Vec::new(), path());
    let ended = async {
        while tokio::runtime::Handle::current().metrics().num_alive_tasks() > 0 {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(LONG, ended).await.unwrap();
}

#[tokio::test]
async fn a_folder_that_becomes_a_repository_is_followed() {
    let repository = Repository::folder();
    let mut watcher = watching(&[repository.watch(1, branch("main"), None)]);
    assert_eq!(next(&mut watcher).await.2, SightState::Failed);
    settle(&mut watcher).await;
    repository.git("init -b main");
    let commit = repository.commit();
    assert_eq!(next(&mut watcher).await, at(1, &commit));
}

#[tokio::test]
async fn a_look_says_why_it_cannot_be_waited_for() {
    let (repository, plain) = (Repository::new(), Repository::folder());
    repository.git("branch fix/total");
    repository.git("tag v1");
    let checks = |pull: &str| Trigger::Checks { pull: pull.into() };
    for (dir, trigger, path, cause) in [
        (&plain.dir, branch("main"), path(), "not in a git repository"),
        (&plain.dir.join("gone"), branch("main"), path(), "is missing"),
        (&repository.dir, branch("fix"), path(), "no branch \"fix\""),
        (&repository.dir, branch("v1"), path(), "no branch \"v1\""),
        (&repository.dir, branch("--format=x"), path(), "cannot be a branch's name"),
        (&repository.dir, branch("ma*"), path(), "cannot be a branch's name"),
        (&repository.dir, branch("main"), OsString::new(), "`git` is needed"),
        (&repository.dir, checks("12"), OsString::new(), "`gh` is needed"),
        (&repository.dir, checks("--web"), OsString::new(), "not a pull request"),
        (&repository.dir, Trigger::Schedule { text: "soon".into() }, path(), "not a schedule"),
    ] {
        let reason = look(dir, &trigger, &path).await.unwrap_err();
        assert!(reason.contains(cause), "{reason}");
    }
}

#[tokio::test]
async fn a_look_runs_none_of_the_repositorys_programs() {
    let (repository, missing) = (Repository::new(), "1".repeat(40));
    let ran = repository.root.join("ran");
    let trap = repository.script("trap", &format!("touch {}", ran.display()));
    for key in ["core.fsmonitor", "core.pager", "pager.for-each-ref", "remote.origin.uploadpack"] {
        repository.git(&format!("config {key} {}", trap.display()));
    }
    repository.git(&format!("config remote.origin.url {}", repository.root.display()));
    repository.git("config remote.origin.promisor true");
    fs::write(repository.dir.join(".git/refs/heads/partial"), &missing).unwrap();
    look(&repository.dir, &branch("main"), &path()).await.unwrap();
    look(&repository.dir, &branch("partial"), &path()).await.ok();
    assert!(!ran.exists());
    repository.try_git(&format!("cat-file -t {missing}")).unwrap_err();
    assert!(ran.exists(), "the trap is set");
}

#[tokio::test]
async fn missed_runs_are_one_sight_and_a_clock_set_back_is_none() {
    let (folder, trigger) = (Repository::folder(), Trigger::Schedule { text: "@yearly (UTC)".into() });
    let due = look(&folder.dir, &trigger, &path()).await.unwrap();
    assert!(due.text.contains("00:00 UTC") && due.text.contains("-01-01"), "{}", due.text);
    let future = (reins_link::now() + 400 * 86_400_000).0.to_string();
    let seen = [Some("0"), None, Some(&due.value), Some(&future)].into_iter().zip(1..);
    let mut watcher = watching(&seen.map(|(seen, id)| folder.watch(id, trigger.clone(), seen)).collect::<Vec<_>>());
    assert_eq!([next(&mut watcher).await, next(&mut watcher).await], [at(1, &due.value), at(2, &due.value)]);
    assert_no_news(&mut watcher).await;
}

#[tokio::test]
#[ignore = "waits for the next minute, so tests/tiers/code-host runs it"]
async fn a_schedule_is_sighted_when_it_comes_due() {
    let folder = Repository::folder();
    let mut watcher = watching(&[folder.watch(1, Trigger::Schedule { text: "* * * * *".into() }, None)]);
    let [first, second] = [next(&mut watcher).await, next(&mut watcher).await].map(|it| it.1.parse::<i64>().unwrap());
    assert!(second > first && second % 60_000 == 0 && Time(second) <= reins_link::now());
}
