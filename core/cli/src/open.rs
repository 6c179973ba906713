//! `reins open`: a session in its runtime's own terminal interface, with Reins keeping off it meanwhile.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use reins_client::{Client, Receipt};
use reins_link::Home;
use reins_model::*;
use reins_node::clis::Clis;
use reins_node::settings::SettingsFile;
use reins_node::{Claim, doorbell};
use rustix::process::{Pid, Signal, kill_process};
use tokio::signal::unix::{SignalKind, signal};

/// How long the CLI has to leave by itself when the session is taken over.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) async fn open(client: &Client, home: &Home, board: BoardId, session: &Session) -> Result<()> {
    let (machine, project) = client.read(|world| {
        let facts = world.board(board).map(|board| &board.facts);
        let project = facts.and_then(|facts| facts.get::<Project>(reins_rules::workplace(facts, session)?));
        (facts.and_then(|facts| facts.get::<Machine>(session.machine)).cloned(), project.map(|it| it.info.path.clone()))
    });
    let machine = machine.ok_or_else(|| anyhow!("That session's machine is no longer on the board."))?;
    if machine.key.0 != home.key("node")?.public().0 {
        bail!("That session is on {}. Run this there.", machine.name);
    }
    let conversation =
        session.conversation.as_deref().ok_or_else(|| anyhow!("That session has no conversation yet."))?;
    let clis = Clis::remembered(&home.data.join("node"));
    let handle = session.base.as_ref().unwrap_or(&session.handle);
    let mut plan = SettingsFile::of(home).load().plan(handle, project.as_deref(), &clis).map_err(|why| anyhow!(why))?;
    if let Some(folder) = session.folder.as_ref().filter(|_| session.worktree.is_some() || session.base.is_some()) {
        plan.dir = folder.into();
    }
    if session.archived {
        bail!("That session is archived. Bring it back first.");
    }
    let cli = plan.cli(clis.path());
    let resume =
        cli.resume_args(conversation).ok_or_else(|| anyhow!("An ACP agent has no terminal interface to open."))?;
    if session.run.is_some() {
        bail!("@{} is at work. Wait for its turn to end, or stop it first.", session.handle);
    }
    if !session.leftovers.is_empty() {
        bail!("Opening it would end what it left running ({}). Stop it first.", session.leftovers.join(", "));
    }

    // Ctrl-C is the CLI's to handle.
    let (_interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let claim = Claim::take(home, conversation)?;
    if claim.is_none() || cli.holder(conversation, &plan.dir).await.is_some() {
        bail!("Another terminal has that session.");
    }
    let in_terminal = async {
        doorbell::ring(home).await;
        end_runtime(client, home, board, session).await?;
        let mut command = tokio::process::Command::new(&cli.program);
        let mut child = command.args(&cli.args).args(resume).current_dir(&plan.dir).env("PATH", &cli.path).spawn()?;
        tokio::select! {
            status = child.wait() => if !status?.success() { bail!("{} ended with an error.", cli.runtime.name()) },
            _ = terminate.recv() => {
                let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
                pid.into_iter().for_each(|pid| _ = kill_process(pid, Signal::TERM));
                if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
                    child.kill().await?;
                }
                bail!("The session was taken over, and carries on in its thread.");
            }
        }
        Ok(())
    };
    let ended = in_terminal.await;
    drop(claim);
    doorbell::ring(home).await;
    ended
}

/// A runtime that is idle could still begin a turn, and would not know what the terminal adds.
async fn end_runtime(client: &Client, home: &Home, board: BoardId, session: &Session) -> Result<()> {
    if !reins_link::is_running(&home.data) {
        return Ok(());
    }
    let stop = Command::Stop { thread: session.thread, session: Some(session.id), runs: Vec::new() };
    let intent = client.submit(board, stop).await?;
    if client.receipt(board, intent).await? == Receipt::Saved {
        client.discard(board, intent).await?;
    } else if client.stopped(board, session.thread).await {
        return Ok(());
    }
    bail!("The host has not confirmed that Reins's own runtime has ended. Try again.")
}
