//! `reins workflows` and `reins emit`.

use anyhow::{Result, bail};
use clap::Subcommand;
use reins_client::{Client, Receipt};
use reins_link::Home;
use reins_model::*;
use reins_view::Known;
use serde_json::{Value, json};

use crate::names::{self, named};
use crate::terminal::{self, Terminal, short};
use crate::threads::send;

#[derive(Subcommand)]
pub(crate) enum Workflows {
    List,
    /// Print its file, as it is on its machine
    Show {
        name: String,
    },
    /// Let its file run as it is now. A change needs approving again.
    Approve {
        name: String,
        /// Only if it is still the file that `show` gave this for
        #[arg(long)]
        digest: Option<String>,
    },
    /// Take the approval back
    Off {
        name: String,
    },
    /// Run an approved one now
    Run {
        name: String,
    },
}

pub(crate) async fn run(client: &Client, action: Option<Workflows>, terminal: Terminal) -> Result<()> {
    let all = |board: &Known| board.facts.all::<Workflow>().map(|it| named(it.id, &it.info.name)).collect();
    let find = async |name: &str| names::find(client, "workflow", name.trim_end_matches(".md"), all).await;
    match action.unwrap_or(Workflows::List) {
        Workflows::List => list(client, terminal).await,
        Workflows::Show { name } => {
            let (board, workflow) = find(&name).await?;
            let WorkflowText { digest, text, .. } = client.workflow(board, workflow).await?;
            let shown = format!("{}\n\nDigest: {}", text.trim_end(), short(&digest));
            Ok(terminal.print(json!({"text": text, "digest": digest}), shown)?)
        }
        Workflows::Approve { name, digest: wanted } => {
            let (board, workflow) = find(&name).await?;
            let WorkflowText { digest, text, .. } = client.workflow(board, workflow).await?;
            if wanted.is_some_and(|wanted| wanted.is_empty() || !digest.starts_with(&wanted)) {
                bail!("That workflow's file has changed since you read it. Read it again.");
            }
            let done = format!("{}\n\nApproved, as above.", text.trim_end());
            send(client, board, Command::ApproveWorkflow { workflow, digest: Some(digest) }, &done, terminal).await
        }
        Workflows::Off { name } => {
            let (board, workflow) = find(&name).await?;
            send(client, board, Command::ApproveWorkflow { workflow, digest: None }, "Turned off.", terminal).await
        }
        Workflows::Run { name } => {
            let (board, workflow) = find(&name).await?;
            send(client, board, Command::RunWorkflow { workflow }, "Started.", terminal).await
        }
    }
}

/// From a run, or on a machine that cannot act as the person, the event reaches only this machine's own agents.
pub(crate) async fn emit(home: &Home, name: &str, terminal: Terminal) -> Result<()> {
    let name = event_name(name).map_err(Refusal)?;
    let is_device =
        async || crate::with_client(home, false, async |it| Ok(it.read(|world| !world.boards.is_empty()))).await;
    if reins_runtimes::inside_run() || (reins_host::Joined::has_joined(home) && !is_device().await?) {
        reins_node::emit::leave(home, &name)?;
        reins_node::doorbell::ring(home).await;
        return Ok(terminal.print(json!({"receipt": "saved"}), "Left for this machine's node, which passes it on.")?);
    }
    let receipt = crate::with_client(home, true, async |client| {
        let mut least = Receipt::OnHost;
        for board in client.read(|world| world.boards.iter().map(|board| board.id).collect::<Vec<_>>()) {
            let intent = client.submit(board, Command::Emit { name: name.clone() }).await?;
            if client.receipt(board, intent).await? == Receipt::Saved {
                least = Receipt::Saved;
            }
        }
        Ok(least)
    });
    Ok(terminal.receipt(receipt.await?, "Emitted.")?)
}

async fn list(client: &Client, terminal: Terminal) -> Result<()> {
    client.caught_up().await;
    let (json, text): (Vec<Value>, Vec<String>) = client.read(|world| {
        let of_project = |(board, project): (_, &Project)| {
            let board: &Known = board;
            let mut workflows: Vec<&Workflow> = board.facts.under(project.id).collect();
            workflows.sort_by_key(|workflow| &workflow.info.name);
            let one = |it: &Workflow| {
                let json = json!({
                    "id": it.id.to_string(),
                    "name": it.info.name,
                    "project": project.info.path,
                    "agent": it.info.agent,
                    "when": it.info.trigger.as_ref().map(reins_view::trigger),
                    "state": reins_view::workflow_state(it),
                    "next": it.info.next.filter(|_| it.is_on()).map(|next| next.0),
                    "problem": it.info.problem,
                    "missed": it.missed,
                });
                let row = reins_view::workflow_row(board, it, &terminal::clock());
                (json, terminal::row(&reins_view::Row { aside: project.name().to_owned(), ..row }))
            };
            workflows.into_iter().map(one).collect::<Vec<_>>()
        };
        world.projects().into_iter().flat_map(of_project).unzip()
    });
    let none = "No project has a workflow. One is a Markdown file in its .reins/workflows folder.";
    Ok(terminal.print(json.into(), if text.is_empty() { none.into() } else { text.join("\n") })?)
}
