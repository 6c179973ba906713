//! A session's worktree under its project's settings: getting it ready to work in, and putting it away.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reins_link::Home;
use reins_model::limits::{SUMMARY_BYTES, abridge, clip};
use reins_model::{Ending, Runtime, Worktree};
use reins_workspace::Ensured;
use tokio::sync::{Mutex, watch};

use crate::extensions::Invocation;
use crate::settings::{Settings, SettingsFile};

const SETUP_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Site {
    pub(crate) worktree: Worktree,
    pub(crate) turn: Arc<Mutex<()>>,
    pub(crate) home: Home,
    pub(crate) path: OsString,
    /// For the setup command.
    pub(crate) marker: String,
    pub(crate) supervisor: PathBuf,
}

impl Site {
    /// The folder to work in. Once `stop` is set it gives up, and returns when no process of its is left.
    pub(crate) async fn ready(
        &self,
        stop: &mut watch::Receiver<bool>,
        note: &mut Option<String>,
    ) -> Result<PathBuf, Ending> {
        let failed = |reason: String| Ending::Failed { reason: clip(&reason, SUMMARY_BYTES) };
        let ensure = async {
            let turn = self.turn.lock().await;
            let (tree, settings) = of(&self.home, &self.worktree)?;
            Ok((turn, tree.ensure(&self.path).await?, tree, settings))
        };
        let (_turn, Ensured { dir, needs_setup, note: made }, tree, settings) = tokio::select! {
            biased;
            _ = stop.wait_for(|stop| *stop) => return Err(Ending::Stopped),
            ensured = ensure => ensured.map_err(failed)?,
        };
        *note = made;
        if let Some(command) = settings.project(&self.worktree.project).setup.filter(|_| needs_setup) {
            let stopped = async { _ = stop.wait_for(|stop| *stop).await };
            let ran = self.setup(command, dir.clone(), &settings.pass_env).run(stopped).await;
            let why = |output| {
                format!("The project's setup command failed in the worktree.\n{}", abridge(output, SUMMARY_BYTES / 2))
            };
            ran.map_err(|output| failed(why(output)))?;
        }
        if needs_setup {
            tree.set_up().await.map_err(failed)?;
        }
        Ok(dir)
    }

    /// Brings it back. Its setup command waits for the next run. Returns what to say in the thread.
    pub(crate) async fn restore(&self) -> Option<String> {
        let _turn = self.turn.lock().await;
        let ensured = async { of(&self.home, &self.worktree)?.0.ensure(&self.path).await }.await;
        ensured
            .map_or_else(|why| Some(format!("Its worktree could not be brought back. {why}")), |ensured| ensured.note)
    }

    pub(crate) async fn remove(&self) -> Option<String> {
        let _turn = self.turn.lock().await;
        let removal = async { of(&self.home, &self.worktree)?.0.remove(&self.path).await }.await;
        let note = removal.map_or_else(|why| format!("Its worktree is kept. {why}"), |removal| removal.note);
        Some(note).filter(|note| !note.is_empty())
    }

    fn setup(&self, command: String, dir: PathBuf, pass_env: &[String]) -> Invocation {
        let inherited = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let inherited = inherited.filter(|(name, _)| !reins_runtimes::is_withheld(name, Runtime::Acp, pass_env));
        let own = [("PATH".into(), self.path.clone()), ("REINS_PROJECT".into(), self.worktree.project.clone().into())];
        Invocation {
            line: vec!["/bin/sh".into(), "-c".into(), command],
            dir,
            env: inherited.chain(own).collect(),
            scrubber: Default::default(),
            timeout: SETUP_LIMIT,
            marker: self.marker.clone(),
            scratch: self.home.data.join("node/runs").join(format!("setup-{}", self.worktree.key)),
            supervisor: self.supervisor.clone(),
        }
    }
}

/// The board names the project, and only this machine's settings can say that it is one.
pub(crate) fn of(home: &Home, worktree: &Worktree) -> Result<(reins_workspace::Worktree, Settings), String> {
    let Worktree { key, name, project } = worktree;
    let settings = SettingsFile::of(home).load().settings.filter(|it| it.projects.contains(project));
    let settings = settings.ok_or_else(|| format!("{project} is no longer a project on this machine."))?;
    let own = settings.project(project);
    let tree = reins_workspace::Worktree {
        project: project.into(),
        home: home.data.join("worktrees"),
        key: key.to_string(),
        name: name.clone(),
        copy: own.copy,
        build_output: own.build_output,
    };
    Ok((tree, settings))
}
