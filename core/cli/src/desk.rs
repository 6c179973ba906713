//! The commands that get a session going again, or move it between Reins and a terminal.

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use reins_client::Client;
use reins_link::Home;
use reins_model::*;
use serde_json::json;

use crate::terminal::{self, Terminal, receipt_text, receipt_word, short, typed};
use crate::threads::{current_project, send};
use crate::{names, open};

#[derive(Subcommand)]
pub(crate) enum Desk {
    /// Start a thread that carries on from a session, leaving the original alone
    Branch {
        #[command(flatten)]
        of: OfSession,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The number of the turn's ending to carry on from, as `reins show` gives it [default: now]
        #[arg(long, value_name = "POSITION")]
        at: Option<u64>,
    },
    /// Carry on a session whose allowance ran out: at the reset, or on another runtime
    Continue {
        #[command(flatten)]
        of: OfSession,
        /// Hand the work to this agent now, with its history, changes and queued posts
        #[arg(long, value_name = "HANDLE")]
        with: Option<String>,
    },
    /// Let a session's posts past the hourly limit
    RunAnyway {
        #[command(flatten)]
        of: OfSession,
        /// And all of your posts, from now on
        #[arg(long)]
        always: bool,
    },
    /// List the sessions that were begun in a terminal, or make one a thread
    Adopt {
        id: Option<String>,
        /// Its name, path or id [default: the one you are in, or else all]
        #[arg(long)]
        project: Option<String>,
    },
    /// Continue a session in its runtime's own terminal interface
    Open(OfSession),
    /// Close the terminal that has a session, and carry on in its thread
    TakeOver {
        #[command(flatten)]
        of: OfSession,
        /// What it should do [default: the posts that are waiting]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct OfSession {
    thread: String,
    /// Whose session, where the thread has several
    #[arg(long, value_name = "HANDLE")]
    agent: Option<String>,
}

impl OfSession {
    pub(crate) async fn one(&self, client: &Client) -> Result<(BoardId, Session)> {
        names::session(client, &self.thread, self.agent.as_deref()).await
    }

    /// The thread, with one of its sessions if an agent was named. The board has been heard, if it can be.
    pub(crate) async fn some(&self, client: &Client) -> Result<(BoardId, ThreadId, Option<SessionId>)> {
        let (board, thread) = names::thread(client, &self.thread).await?;
        client.heard().await;
        let session = if self.agent.is_some() { Some(self.one(client).await?.1.id) } else { None };
        Ok((board, thread, session))
    }
}

pub(crate) async fn run(client: &Client, home: &Home, command: Desk, terminal: Terminal) -> Result<()> {
    let find = async |of: &OfSession| of.one(client).await;
    match command {
        Desk::Branch { of, text, at } => {
            let (text, (board, session)) = (typed(text)?, find(&of).await?);
            let at = match at {
                Some(position) => Some((position, fork_at(client, board, &session, position).await?)),
                None => None,
            };
            start(client, board, Command::Branch { session: session.id, at, to: None, text }, terminal).await
        }
        Desk::Continue { of, with: Some(handle) } => {
            let (board, session) = find(&of).await?;
            let to = Some(AgentId::of(session.machine, &handle.trim_start_matches('@').to_lowercase()));
            let command = Command::Branch { session: session.id, at: None, to, text: reins_view::HANDOVER.into() };
            start(client, board, command, terminal).await
        }
        Desk::Continue { of, with: None } => {
            let (board, Session { thread, id: session, .. }) = find(&of).await?;
            send(client, board, Command::ContinueAtReset { thread, session }, "It carries on at the reset.", terminal)
                .await
        }
        Desk::RunAnyway { of, always } => {
            let (board, Session { thread, id: session, .. }) = find(&of).await?;
            send(client, board, Command::RunAnyway { thread, session, always }, "Let through.", terminal).await
        }
        Desk::TakeOver { of, text } => {
            let (text, (board, Session { thread, id: session, .. })) = (text.map(typed).transpose()?, find(&of).await?);
            send(client, board, Command::TakeOver { thread, session, text }, "Taking it over.", terminal).await
        }
        Desk::Open(of) => {
            let (board, session) = find(&of).await?;
            open::open(client, home, board, &session).await
        }
        Desk::Adopt { id, project } => adopt(client, id, project, terminal).await,
    }
}

async fn start(client: &Client, board: BoardId, command: Command, terminal: Terminal) -> Result<()> {
    let id = client.submit(board, command).await?;
    let (receipt, thread) = (client.receipt(board, id).await?, ThreadId(id.0));
    let done = format!("Watch it with `reins show {} --follow`.", short(thread));
    let started = json!({"thread": thread.to_string(), "receipt": receipt_word(receipt)});
    Ok(terminal.print(started, format!("Thread {}. {}", short(thread), receipt_text(receipt, &done)))?)
}

async fn fork_at(client: &Client, board: BoardId, session: &Session, position: Position) -> Result<Option<Fork>> {
    match client.entry(board, session.thread, position).await? {
        Entry { body: Body::Ending { fork, .. }, handle, .. } if handle.as_ref() == Some(&session.handle) => Ok(fork),
        _ => bail!("#{position} is not the ending of one of @{}'s turns.", session.handle),
    }
}

async fn adopt(client: &Client, id: Option<String>, project: Option<String>, terminal: Terminal) -> Result<()> {
    client.heard().await;
    let projects = match project {
        Some(word) => vec![names::project(client, &word).await?],
        None => client.read(|world| match world.boards.iter().find_map(|it| Some((it.id, current_project(it)?))) {
            Some(current) => vec![current],
            None => world.projects().into_iter().map(|(board, project)| (board.id, project.id)).collect(),
        }),
    };
    let mut all = Vec::new();
    for (board, project) in projects {
        all.extend(client.terminal_sessions(board, project).await?.into_iter().map(|found| (board, project, found)));
    }
    let Some(id) = id else {
        let json = |it: &TerminalSession| json!({"id": it.conversation, "type": it.runtime.word(), "dir": it.dir, "title": it.title, "at": it.at.0});
        let text = |it: &TerminalSession| {
            format!("{}  {} · {} · {}", it.conversation, it.title, it.runtime.name(), terminal::clock().at(it.at))
        };
        let none = all.is_empty().then(|| "No session was begun in a terminal in a project's folder.".to_owned());
        let lines: Vec<String> = all.iter().map(|(.., found)| text(found)).chain(none).collect();
        return Ok(terminal.print(all.iter().map(|(.., found)| json(found)).collect(), lines.join("\n"))?);
    };
    all.retain(|(.., found)| !id.is_empty() && found.conversation.starts_with(&id));
    let (board, project, found) =
        all.pop().ok_or_else(|| anyhow!("No session matches \"{id}\". `reins adopt` lists them."))?;
    if !all.is_empty() {
        bail!("More than one session matches \"{id}\". Give more of its id.");
    }
    start(client, board, Command::Adopt { project, found }, terminal).await
}
