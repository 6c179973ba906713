//! A scratch repository, and a git that knows nothing of this machine's settings.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use reins_model::codec;
use reins_model::files::{CodeSpan, FilesQuery, FilesReply};
use reins_workspace::{Folder, Worktree};

pub(crate) struct Rig {
    pub(crate) root: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) path: OsString,
    _dir: tempfile::TempDir,
}

impl Rig {
    /// With one commit on `main`: `a.txt` of three lines, `app/b.txt` and a `.gitignore`.
    pub(crate) fn new() -> Rig {
        let rig = Rig::empty();
        rig.run(
            "git init -q; mkdir app; seq 3 >a.txt; echo b >app/b.txt
            printf '.env*\n*.log\nnode_modules\ntarget\ndist\nvendor\n' >.gitignore; git add -A; git commit -qm first",
        );
        rig
    }

    pub(crate) fn empty() -> Rig {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for name in ["bin", "home", "shop"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/folder/git.sh");
        std::os::unix::fs::symlink(script, root.join("bin/git")).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n\
            [protocol \"file\"]\nallow = always\n";
        fs::write(root.join("home/.gitconfig"), config).unwrap();
        Rig { project: root.join("shop"), path: root.join("bin").into(), root, _dir: dir }
    }

    pub(crate) fn worktree(&self, key: &str) -> Worktree {
        worktree(&self.root, key)
    }

    pub(crate) fn folder(&self) -> Folder {
        Folder::new(&self.project, &self.path)
    }

    /// Runs a script in the project.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        self.sh(&self.project, script)
    }

    #[track_caller]
    pub(crate) fn sh(&self, dir: &Path, script: &str) -> String {
        let mut sh = Command::new("/bin/sh");
        sh.args(["-ec", script]).current_dir(dir).env_clear().env("ROOT", &self.root);
        sh.env("HOME", self.root.join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = sh.env("PATH", "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin").output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it).trim().to_owned());
        assert!(output.status.success(), "{script}\n{out}\n{err}");
        out
    }

    /// How often the crate has run git.
    pub(crate) fn calls(&self) -> usize {
        fs::read_to_string(self.root.join("calls")).unwrap_or_default().lines().count()
    }

    /// Runs `work`, but drops it after its `count`th call of git. None if it was dropped.
    pub(crate) async fn cut_off<T>(&self, count: usize, work: impl Future<Output = T>) -> Option<T> {
        fs::write(self.root.join("hang-at"), (self.calls() + count).to_string()).unwrap();
        let result = tokio::select! {
            result = work => Some(result),
            () = until(|| self.root.join("hung").exists()) => None,
        };
        let _ = ["hang-at", "hung"].map(|name| fs::remove_file(self.root.join(name)));
        result
    }

    /// A time after all that has been written, and no later than all that will be. Files' clocks are coarse.
    pub(crate) fn moment(&self) -> SystemTime {
        let now = SystemTime::now();
        loop {
            fs::write(self.root.join("tick"), "tick").unwrap();
            if self.root.join("tick").metadata().unwrap().modified().unwrap() > now {
                return now;
            }
        }
    }

    /// Has every program that a repository can name leave the file `ran`.
    pub(crate) fn set_traps(&self) {
        self.run(
            r#"printf '#!/bin/sh\necho "$0 $*" >>%s/ran\n' "$ROOT" >../trap; chmod +x ../trap; mkdir -p .git/hooks .git/info
            for hook in post-checkout post-index-change reference-transaction; do cp ../trap .git/hooks/$hook; done
            echo '* filter=x diff=x merge=x' >.git/info/attributes
            for key in core.fsmonitor filter.x.clean diff.x.textconv diff.x.command diff.external merge.x.driver; do
                git config $key "$ROOT/trap"
            done"#,
        );
    }

    /// Every file in `.git`, with its size and time.
    pub(crate) fn git_files(&self) -> Vec<(PathBuf, u64, SystemTime)> {
        let describe = |line: &str| {
            let file = self.project.join(line).metadata().unwrap();
            (line.into(), file.len(), file.modified().unwrap())
        };
        self.run("find .git | sort").lines().map(describe).collect()
    }
}

pub(crate) fn worktree(root: &Path, key: &str) -> Worktree {
    Worktree {
        project: root.join("shop"),
        home: root.join("worktrees"),
        key: key.into(),
        name: "Fix the total!".into(),
        copy: Vec::new(),
        build_output: Vec::new(),
    }
}

/// The reply as a device would get it, which must fit a frame with room to spare.
pub(crate) async fn ask(folder: &Folder, query: FilesQuery) -> Result<FilesReply, String> {
    let folder = folder.clone();
    let bytes = codec::encode(&tokio::spawn(async move { folder.answer(&query).await }).await.unwrap()?);
    assert!(bytes.len() < 400 << 10, "a reply of {} bytes", bytes.len());
    Ok(codec::decode(&bytes).unwrap())
}

/// With changed words in brackets.
pub(crate) fn text(spans: &[CodeSpan]) -> String {
    let marked: String =
        spans.iter().map(|it| if it.changed { format!("«{}»", it.text) } else { it.text.clone() }).collect();
    marked.replace("»«", "")
}

pub(crate) async fn until(mut met: impl FnMut() -> bool) {
    let start = Instant::now();
    while !met() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[track_caller]
pub(crate) fn says(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} does not say {part:?}");
}
