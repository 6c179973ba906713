//! The one way in which this crate runs git.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reins_model::limits::{SUMMARY_BYTES, abridge};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// Whether `dir` is in a git repository. Starts no process.
pub fn is_repository(dir: &Path) -> bool {
    let marked = |dir: &Path| dir.join(".git/HEAD").exists() || dir.join(".git").is_file();
    dir.canonicalize().is_ok_and(|dir| dir.ancestors().any(marked))
}

const READING: Duration = Duration::from_secs(10);
/// A checkout, a hook or a push can be slow and still be well.
pub(crate) const ACTING: Duration = Duration::from_secs(15 * 60);
const OUTPUT_BYTES: usize = 128 << 20;
/// Each of these could start a program that nobody asked for.
const QUIET: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("gc.auto", "0"),
    ("log.showSignature", "false"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
];
/// A node that was started from a hook would otherwise work on that hook's repository.
const INHERITED: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];

/// How to run git in one folder.
#[derive(Clone)]
pub(crate) struct Git {
    pub(crate) dir: PathBuf,
    pub(crate) path: OsString,
    config: Vec<(OsString, OsString)>,
    env: Vec<(&'static str, OsString)>,
    patience: Duration,
    hooks: bool,
    lock: Option<Arc<File>>,
}

struct Output {
    code: Option<i32>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Git {
    /// For what the person does through Reins: their hooks, filters and identity apply, but nothing can prompt.
    pub(crate) fn as_person(dir: &Path, path: &OsStr) -> Git {
        let env = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("GIT_EDITOR", ":"),
            ("GCM_INTERACTIVE", "never"),
            ("SSH_ASKPASS", "/usr/bin/false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ];
        let env = env.map(|(key, value)| (key, value.into())).into();
        Git { dir: dir.into(), path: path.into(), config: Vec::new(), env, patience: ACTING, hooks: true, lock: None }
    }

    /// For making and removing worktrees: filters run, and hooks do not.
    pub(crate) fn without_hooks(dir: &Path, path: &OsStr) -> Git {
        QUIET.iter().fold(Git { hooks: false, ..Git::as_person(dir, path) }, |git, (key, value)| git.config(key, value))
    }

    /// For the node's own reads: runs no configured program, reaches no other machine and leaves the index alone.
    pub(crate) async fn reading(dir: &Path, path: &OsStr) -> Result<Git, String> {
        Git::without_hooks(dir, path).disarmed(&[]).await
    }

    /// Turns off each filter and merge driver that is set in any scope but the `trusted` ones.
    pub(crate) async fn disarmed(self, trusted: &[&str]) -> Result<Git, String> {
        let git = self.config("protocol.allow", "never").config("diff.autoRefreshIndex", "false");
        let git = git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_OPTIONAL_LOCKS", "0");
        let mut git = git.patience(READING);
        let keys = git.run(&["config", "--null", "--list", "--name-only", "--show-scope"]).await?;
        let mut keys = fields(&keys);
        while let (Some(scope), Some(key)) = (keys.next(), keys.next()) {
            let program = key.starts_with(b"filter.") || key.starts_with(b"lfs.extension.");
            if program && !trusted.iter().any(|it| it.as_bytes() == scope) {
                git = git.config(OsStr::from_bytes(key), "");
            } else if key.starts_with(b"merge.") && key.ends_with(b".driver") {
                git = git.config(OsStr::from_bytes(key), "false");
            }
        }
        Ok(git)
    }

    pub(crate) fn has_filters(&self) -> bool {
        self.config.iter().any(|(key, _)| key.as_bytes().starts_with(b"filter."))
    }

    pub(crate) fn config(mut self, key: impl AsRef<OsStr>, value: &str) -> Git {
        self.config.push((key.as_ref().into(), value.into()));
        self
    }

    pub(crate) fn env(mut self, key: &'static str, value: impl AsRef<OsStr>) -> Git {
        self.env.push((key, value.as_ref().into()));
        self
    }

    pub(crate) fn patience(self, patience: Duration) -> Git {
        Git { patience, ..self }
    }

    /// Another folder of the same repository.
    pub(crate) fn at(&self, dir: &Path) -> Git {
        Git { dir: dir.into(), ..self.clone() }
    }

    /// Git gets the locked file as its input, so one that outlives a killed node keeps the next node waiting.
    pub(crate) fn holding(self, lock: &Arc<File>) -> Git {
        Git { lock: Some(lock.clone()), ..self }
    }

    pub(crate) async fn run<A: AsRef<OsStr> + Sync>(&self, args: &[A]) -> Result<Vec<u8>, String> {
        self.feed(args, &[]).await
    }

    pub(crate) async fn feed<A: AsRef<OsStr> + Sync>(&self, args: &[A], input: &[u8]) -> Result<Vec<u8>, String> {
        let output = self.output(args, input, OUTPUT_BYTES).await?;
        if output.code == Some(0) { Ok(output.stdout) } else { Err(self.failure(args, &output)) }
    }

    pub(crate) async fn text(&self, args: &[&str]) -> Result<String, String> {
        Ok(trimmed(&self.run(args).await?))
    }

    /// For commands that say no with a status of 1.
    pub(crate) async fn ask(&self, args: &[&str]) -> Result<Option<String>, String> {
        let output = self.output(args, &[], OUTPUT_BYTES).await?;
        match output.code {
            Some(0) => Ok(Some(trimmed(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(self.failure(args, &output)),
        }
    }

    /// The output, cut just past `bytes`.
    pub(crate) async fn start_of(&self, args: &[&str], bytes: usize) -> Result<Vec<u8>, String> {
        let output = self.output(args, &[], bytes).await?;
        let well = output.code == Some(0) || output.stdout.len() > bytes;
        if well { Ok(output.stdout) } else { Err(self.failure(args, &output)) }
    }

    pub(crate) async fn commit(&self, name: &str) -> Result<Option<String>, String> {
        self.ask(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).await
    }

    /// The branch that is checked out. None on a detached head.
    pub(crate) async fn branch(&self) -> Result<Option<String>, String> {
        let name = self.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The answer of `rev-parse` to a question about a path.
    pub(crate) async fn place(&self, question: &[&str]) -> Result<PathBuf, String> {
        let output = self.run(&[&["rev-parse", "--path-format=absolute"], question].concat()).await?;
        Ok(as_path(output.strip_suffix(b"\n").unwrap_or(&output)))
    }

    async fn output<A: AsRef<OsStr> + Sync>(&self, args: &[A], input: &[u8], bytes: usize) -> Result<Output, String> {
        let mut running = Running(None);
        let child = running.0.insert(self.spawn(args, !input.is_empty()).map_err(|error| self.unstarted(&error))?);
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let talk = async {
            let write = async {
                if let Some(mut stdin) = stdin {
                    // If git has stopped reading, its status says why.
                    let _ = stdin.write_all(input).await;
                }
                Ok(())
            };
            let pipes = async { tokio::try_join!(write, collect(stdout, &mut out, bytes), tail(stderr, &mut err)) };
            let mut pipes = std::pin::pin!(pipes);
            tokio::select! {
                read = &mut pipes => read.ok().map(drop)?,
                // What a hook left running can hold the pipes open for ever.
                _ = child.wait() => if let Ok(read) = tokio::time::timeout(if self.hooks { Duration::from_secs(1) } else { self.patience }, pipes).await {
                    read.ok()?;
                } else if !self.hooks {
                    return None;
                },
            }
            child.wait().await.ok()?.code()
        };
        let code = tokio::time::timeout(self.patience, talk).await.map_err(|_| {
            format!("Git took more than {} seconds in {}. Try again.", self.patience.as_secs(), self.dir.display())
        })?;
        Ok(Output { code, stdout: out, stderr: err })
    }

    fn spawn<A: AsRef<OsStr>>(&self, args: &[A], fed: bool) -> std::io::Result<Child> {
        let mut git = Command::new("git");
        git.arg("--no-pager").args(args).current_dir(&self.dir).env("PATH", &self.path);
        for key in INHERITED {
            git.env_remove(key);
        }
        git.envs(self.env.iter().cloned()).env("GIT_CONFIG_COUNT", self.config.len().to_string());
        for (index, (key, value)) in self.config.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let stdin = match &self.lock {
            _ if fed => Stdio::piped(),
            Some(lock) => lock.try_clone()?.into(),
            None => Stdio::null(),
        };
        git.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true).spawn()
    }

    fn unstarted(&self, error: &std::io::Error) -> String {
        if !self.dir.is_dir() {
            format!("The folder {} is gone. Put it back, then try again.", self.dir.display())
        } else if error.kind() == std::io::ErrorKind::NotFound {
            "Git is not on this machine's PATH. Install git, then try again.".into()
        } else {
            format!("Git could not be started: {error}. Check its installation, then try again.")
        }
    }

    fn failure<A: AsRef<OsStr>>(&self, args: &[A], output: &Output) -> String {
        let (verb, dir) =
            (args.first().map(|it| it.as_ref().to_string_lossy()).unwrap_or_default(), self.dir.display());
        if output.stdout.len() > OUTPUT_BYTES {
            return format!("`git {verb}` has more to say about {dir} than Reins can read. Use a terminal for this.");
        }
        let said = trimmed(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let said = abridge(said, SUMMARY_BYTES / 2);
        format!("`git {verb}` failed in {dir}. Put right what it reports, then try again.\n{said}").trim_end().into()
    }
}

/// The parts of an output that was asked for with `-z`.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn as_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// `path` as git reads it on a line, whatever bytes it has.
pub(crate) fn quoted(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}

fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}

/// Fails once there is more than `bytes`.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>, bytes: usize) -> Result<(), ()> {
    pipe.ok_or(())?.take(bytes as u64 + 1).read_to_end(into).await.map_err(drop)?;
    if into.len() > bytes { Err(()) } else { Ok(()) }
}

async fn tail(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> Result<(), ()> {
    let mut pipe = pipe.ok_or(())?;
    while pipe.read_buf(into).await.map_err(drop)? > 0 {
        into.drain(..into.len().saturating_sub(4 * SUMMARY_BYTES));
    }
    Ok(())
}

/// Ends git and what it started. It is asked first, because a git that is killed leaves its lock files behind.
struct Running(Option<Child>);

impl Drop for Running {
    fn drop(&mut self) {
        let Some(mut child) = self.0.take() else { return };
        let Some(group) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
        let _ = kill_process_group(group, Signal::TERM);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                // The group's id stays ours until git is waited for.
                tokio::time::sleep(Duration::from_millis(500)).await;
                let _ = kill_process_group(group, Signal::KILL);
                let _ = child.wait().await;
            });
        }
    }
}
