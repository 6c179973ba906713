use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::Duration;

use reins_model::{ProjectInfo, Trigger, WhenDone};
use tempfile::TempDir;

use super::*;

const SAMPLE: &str = "---\nschedule: \"*/5 9 * * 1-5\"\ntimezone: Europe/Paris\nagent: fixer\n\
    when-done: archive-allowed\nworktree: true\n---\n\nFix the tests.\n\n---\nThen stop.\n";
/// Monday 4 January 2027, 00:00 UTC.
const NOW: Time = Time(1_799_020_800_000);

struct Project {
    dir: PathBuf,
    _removed_on_drop: TempDir,
}

impl Project {
    fn new() -> Project {
        let temp = TempDir::new().unwrap();
        let dir = temp.path().canonicalize().unwrap().join("shop");
        fs::create_dir(&dir).unwrap();
        Project { dir, _removed_on_drop: temp }
    }

    fn path(&self, file: &str) -> PathBuf {
        fs::create_dir_all(self.dir.join(FOLDER)).unwrap();
        self.dir.join(FOLDER).join(file)
    }

    fn problems(&self) -> Vec<String> {
        list(&self.dir, NOW).into_iter().map(|workflow| workflow.problem.unwrap_or_default()).collect()
    }
}

fn info(file: impl AsRef<[u8]>) -> WorkflowInfo {
    let project = Project::new();
    fs::write(project.path("fix.md"), file).unwrap();
    WorkflowInfo { digest: String::new(), ..list(&project.dir, NOW).remove(0) }
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, line: usize, cause: &str) {
    let WorkflowInfo { problem, trigger, .. } = info(file);
    let problem = problem.unwrap_or_default();
    assert!(problem.starts_with(&format!("fix.md, line {line}: ")) && problem.contains(cause), "{cause}: {problem}");
    assert_eq!(trigger, None);
}

#[test]
fn every_key_is_read_and_the_rest_is_the_prompt() {
    let project = Project::new();
    fs::write(project.path("fix.md"), SAMPLE).unwrap();
    let file = read(&project.dir, "fix").unwrap();
    assert_eq!((file.text.as_str(), &file.text[file.prompt_at..]), (SAMPLE, "Fix the tests.\n\n---\nThen stop.\n"));
    let expected = WorkflowInfo {
        name: "fix".into(),
        digest: file.digest,
        agent: "fixer".into(),
        trigger: Some(Trigger::Schedule { text: "*/5 9 * * 1-5 (Europe/Paris)".into() }),
        when_done: WhenDone::ArchiveAllowed,
        worktree: true,
        next: Some(NOW + 8 * 3_600_000),
        problem: None,
    };
    assert_eq!(list(&project.dir, NOW), [expected]);

    fs::write(project.path("fix.md"), "abc").unwrap();
    let digest = read(&project.dir, "fix").unwrap().digest;
    assert_eq!(digest, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn each_kind_of_event_is_read() {
    let address = "https://github.com/acme/shop/pull/12";
    for (on, trigger) in [
        ("branch origin/release/1.2", Trigger::Branch { name: "origin/release/1.2".into() }),
        ("checks 12 # mine", Trigger::Checks { pull: "12".into() }),
        ("checks #12", Trigger::Checks { pull: "12".into() }),
        (&format!("checks {address}/files#top"), Trigger::Checks { pull: address.into() }),
        ("Emit  Deployed", Trigger::Emit { name: "Deployed".into() }),
    ] {
        let found = info(format!("---\non: {on}\nagent: fixer\n---\nGo."));
        assert_eq!((found.trigger, found.when_done, found.worktree), (Some(trigger), WhenDone::Keep, false));
    }
}

#[test]
fn a_file_as_people_type_and_save_it_reads_as_a_clean_one() {
    for file in [
        format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")),
        format!("\n{}", SAMPLE.replace('\n', " \t\n")),
        SAMPLE.replace('"', ""),
        SAMPLE.replace("\"*/5 9 * * 1-5\"", "*/5  9\t* * 1-5  # it's early"),
        SAMPLE.replace("fixer", "@Fixer "),
        SAMPLE.replace("fixer", "'@fixer'\n\n# Who"),
        SAMPLE.replace(": ", ":"),
        SAMPLE.replace(' ', "\u{a0}"),
        SAMPLE.replace("when-done: archive-allowed", "When_Done: Archive_Allowed").replace("true", "Yes"),
    ] {
        assert_eq!(info(&file), info(SAMPLE), "{file}");
    }
    assert_eq!(info(SAMPLE.replace("\"*/5 9 * * 1-5\"", "@daily")).next, Some(NOW + 23 * 3_600_000));
}

#[test]
fn each_mistake_names_its_line_and_cause() {
    let schedule = "schedule: \"*/5 9 * * 1-5\"\ntimezone: Europe/Paris";
    for (from, to, line, cause) in [
        ("---\nsch", "# Fix\n---\nsch", 1, "starts with a line of three hyphens"),
        ("worktree", "work-tree", 6, "\"work-tree\" is not a setting"),
        ("worktree: true", "agent: other", 6, "given twice"),
        ("worktree: true", "on: emit go", 6, "not both"),
        ("worktree: true", "worktree", 6, "not valid YAML"),
        ("true", "maybe", 6, "true or false"),
        ("archive-allowed", "park", 5, "keep, archive-allowed or archive"),
        ("agent: fixer\n", "", 1, "agent: claude"),
        ("fixer", "", 4, "agent has no value"),
        ("fixer", "[a, b]", 4, "one value"),
        ("fixer", "the fixer", 4, "cannot be a handle"),
        ("fixer", "“fixer”", 4, "curly quote"),
        ("Europe/Paris", "Paris", 3, "no time zone"),
        ("1-5", "1-5 2027", 2, "five fields"),
        ("*/5 9 * * 1-5", "@reboot", 2, "five fields"),
        ("*/5 9", "*/5 24", 2, "not a schedule"),
        ("*/5", "*/0", 2, "not a schedule"),
        ("* * 1-5", "30 2 *", 2, "never comes"),
        (schedule, "", 1, "on: branch main"),
        (schedule, "on: emit go\ntimezone: UTC", 3, "only to a schedule"),
        (schedule, "on: push", 2, "not an event"),
        (schedule, "on:\n  branch: main", 2, "one value"),
        (schedule, "on: branch --all", 2, "branch's name"),
        (schedule, "on: branch ../../HEAD", 2, "branch's name"),
        (schedule, "on: checks https://github.com.example/acme/shop/pull/1", 2, "not a pull request"),
        (schedule, "on: emit two words", 2, "event's name"),
        ("Fix the tests.\n\n---\nThen stop.\n", " ", 7, "prompt is missing"),
        ("fixer", &"[".repeat(100_000), 1, "8 KiB"),
    ] {
        assert_refused(SAMPLE.replace(from, to), line, cause);
    }
    assert_refused("", 1, "three hyphens");
    assert_refused("---\nagent: fixer\nGo.", 1, "after them");
    assert_refused("---\njust words\n---\nGo.", 2, "a key, a colon");
    assert_refused(SAMPLE.replace('\n', "\r"), 1, "CR alone");
    assert_refused(SAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), 1, "UTF-8");
    assert_refused([SAMPLE.as_bytes(), b"caf\xe9"].concat(), 13, "UTF-8");
}

#[test]
fn a_link_a_pipe_a_folder_or_a_huge_file_is_refused_and_the_others_are_read() {
    let (project, other) = (Project::new(), Project::new());
    fs::write(other.path("fix.md"), SAMPLE).unwrap();
    symlink(other.path("fix.md"), project.path("a.md")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(project.path("b.md")).status().unwrap().success());
    fs::create_dir(project.path("c.md")).unwrap();
    File::create(project.path("d.md")).unwrap().set_len(1 << 40).unwrap();
    for file in ["e.md", "._e.md", "e.md~", "notes.txt"] {
        fs::write(project.path(file), SAMPLE).unwrap();
    }
    let problems = project.problems();
    assert_eq!((problems.len(), problems[4].as_str()), (5, ""));
    let causes = [("a", "symbolic link"), ("b", "not a plain file"), ("c", "not a plain file"), ("d", "1 MiB")];
    for (problem, (name, cause)) in problems.iter().zip(causes) {
        assert!(problem.contains(cause), "{problem}");
        assert_eq!(&read(&project.dir, name).unwrap_err(), problem);
    }

    for folder in [FOLDER, ".reins"] {
        fs::remove_dir_all(project.dir.join(folder)).unwrap();
        symlink(other.dir.join(folder), project.dir.join(folder)).unwrap();
        assert!(project.problems().concat().contains("symbolic link"));
        assert!(read(&project.dir, "fix").unwrap_err().contains("symbolic link"));
    }
}

#[test]
fn a_name_reaches_no_other_file() {
    let project = Project::new();
    fs::write(project.path("../../README.md"), SAMPLE).unwrap();
    fs::write(project.path(".hidden.md"), SAMPLE).unwrap();
    for name in ["../../README", project.dir.join("README").to_str().unwrap(), ".hidden", "", "a\0"] {
        assert!(read(&project.dir, name).unwrap_err().contains("cannot be a workflow's name"), "{name}");
    }
    assert!(read(&project.dir, "README").unwrap_err().contains("no workflow"));
}

#[test]
fn the_first_file_past_the_limit_says_so() {
    let project = Project::new();
    assert_eq!(list(&project.dir, NOW), []);
    (100..110 + MOST_FILES).for_each(|n| fs::write(project.path(&format!("{n}.md")), SAMPLE).unwrap());
    let problems = project.problems();
    assert_eq!((problems.len(), problems[..MOST_FILES].concat()), (MOST_FILES + 1, String::new()));
    assert!(problems[MOST_FILES].contains("can have 64 workflows"));
}

/// As a survey does: it reads the files only when told to.
async fn until_listed(vigil: &mut Vigil, project: &Project, agents: &[&str]) {
    let listed = async {
        loop {
            vigil.outdated().await;
            let workflows = list(&project.dir, reins_link::now());
            let is_so = workflows.iter().map(|workflow| &workflow.agent).eq(agents);
            vigil.keep(&[ProjectInfo { path: project.dir.to_str().unwrap().into(), ..ProjectInfo::default() }]).await;
            if is_so {
                return;
            }
        }
    };
    tokio::time::timeout(LONG, listed).await.unwrap();
}

/// Takes what is left of earlier changes, so that only a new one can end the next wait.
async fn settle(vigil: &mut Vigil, project: &Project) {
    let projects = [ProjectInfo { path: project.dir.to_str().unwrap().into(), ..ProjectInfo::default() }];
    let quiet = async {
        vigil.keep(&projects).await;
        while tokio::time::timeout(Duration::from_millis(100), vigil.outdated()).await.is_ok() {
            vigil.keep(&projects).await;
            list(&project.dir, NOW);
            fs::write(project.dir.join("other"), "x").ok();
        }
    };
    tokio::time::timeout(LONG, quiet).await.unwrap();
}

const LONG: Duration = Duration::from_secs(30);

#[tokio::test]
async fn a_change_is_noticed_whichever_folders_come_and_go() {
    let (project, mut vigil) = (Project::new(), Vigil::new());
    let write = |agent| fs::write(project.path("fix.md"), SAMPLE.replace("fixer", agent)).unwrap();
    let steps: [(&dyn Fn(), &[&str]); 9] = [
        (&|| write("a"), &["a"]),
        (&|| write("b"), &["b"]),
        (&|| fs::remove_file(project.path("fix.md")).unwrap(), &[]),
        (&|| fs::remove_dir_all(project.dir.join(".reins")).map(|()| write("c")).unwrap(), &["c"]),
        (&|| write("d"), &["d"]),
        (&|| fs::rename(project.dir.join(".reins"), project.dir.join("old")).unwrap(), &[]),
        (&|| write("e"), &["e"]),
        (&|| fs::remove_dir_all(&project.dir).unwrap(), &[]),
        (&|| write("f"), &["f"]),
    ];
    for (change, agents) in steps {
        settle(&mut vigil, &project).await;
        change();
        until_listed(&mut vigil, &project, agents).await;
    }
}

#[tokio::test]
async fn an_inventory_is_outdated_once_its_earliest_schedule_has_come() {
    let (project, mut vigil, soon) = (Project::new(), Vigil::new(), reins_link::now() + 300);
    settle(&mut vigil, &project).await;
    let workflows = [soon + 3_600_000, soon].map(|next| WorkflowInfo { next: Some(next), ..WorkflowInfo::default() });
    let path = project.dir.to_str().unwrap().into();
    vigil.keep(&[ProjectInfo { path, workflows: workflows.into(), ..ProjectInfo::default() }]).await;
    tokio::time::timeout(LONG, vigil.outdated()).await.unwrap();
}
