//! The commands that mark, put away or carry on a session, and that say who is on a thread.

use anyhow::{Result, anyhow, bail};
use clap::Subcommand;
use reins_client::{Client, Receipt};
use reins_model::*;
use reins_view::words;
use serde_json::{Value, json};

use crate::desk::OfSession;
use crate::names;
use crate::terminal::{self, Terminal};
use crate::threads::send;

#[derive(Subcommand)]
pub(crate) enum Marks {
    /// Stop a thread's sessions and put them away, with their helpers
    Archive(OfSession),
    /// Bring archived sessions back, with their worktree
    BringBack(OfSession),
    /// Tell a session that its wait is over, or that its block has gone
    CarryOn(OfSession),
    /// Mark a session whose outcome is unknown as done
    Done(OfSession),
    /// Mark a session as unread
    Unread(OfSession),
    /// List a session's labels, or add and remove some
    Label {
        #[command(flatten)]
        of: OfSession,
        add: Vec<String>,
        #[arg(long, value_name = "LABEL")]
        remove: Vec<String>,
    },
    /// React to a post or a reply. It wakes nobody.
    React {
        thread: String,
        /// Its number, as `reins show` gives it
        position: u64,
        emoji: String,
        /// Take the reaction back
        #[arg(long)]
        remove: bool,
    },
    /// Show an item's owner and doers, or set them. Their work then shows in its thread, wherever it is.
    Item {
        thread: String,
        /// An agent's handle, or `me`
        #[arg(long, value_name = "HANDLE")]
        owner: Option<String>,
        /// In place of those that it has
        #[arg(long, alias = "doer", value_name = "HANDLE,…", value_delimiter = ',')]
        doers: Option<Vec<String>>,
        /// Make it an ordinary thread again
        #[arg(long, conflicts_with_all = ["owner", "doers"])]
        clear: bool,
    },
    /// List the posts that an agent has not had yet
    Inbox { handle: String },
}

pub(crate) async fn run(client: &Client, command: Marks, terminal: Terminal) -> Result<()> {
    let (board, command, done) = match command {
        Marks::Archive(of) => return archive(client, &of, terminal).await,
        Marks::BringBack(of) => {
            let (board, thread, session) = of.some(client).await?;
            (board, Command::BringBack { thread, session }, "Brought back.")
        }
        Marks::CarryOn(of) => {
            let (board, Session { thread, id, .. }) = of.one(client).await?;
            (board, Command::CarryOn { thread, session: id }, "It carries on.")
        }
        Marks::Done(of) => {
            let (board, Session { thread, id, turned_at, .. }) = of.one(client).await?;
            (board, Command::MarkDone { thread, session: id, seen: turned_at }, "Marked as done.")
        }
        Marks::Unread(of) => {
            let (board, Session { thread, id, .. }) = of.one(client).await?;
            (board, Command::MarkUnread { thread, session: id }, "Marked as unread.")
        }
        Marks::Label { of, add, remove } => {
            let (board, Session { thread, id, labels, .. }) = of.one(client).await?;
            if add.is_empty() && remove.is_empty() {
                let text = |it: &Label| format!("{}{}", it.text, if it.by_agent { " (the agent's)" } else { "" });
                let text = labels.iter().map(text).reduce(|all, next| format!("{all}\n{next}"));
                return Ok(terminal.print(labels_json(&labels), text.unwrap_or("It has no labels.".into()))?);
            }
            (board, Command::Label { thread, session: id, add, remove }, "Its labels are set.")
        }
        Marks::React { thread, position, emoji, remove } => {
            let (board, thread) = names::thread(client, &thread).await?;
            // Offline, the number is taken on trust.
            if client.entry(board, thread, position).await.is_ok_and(|entry| entry.spoken().is_none()) {
                bail!("#{position} is not a post or a reply.");
            }
            (
                board,
                Command::React { thread, position, emoji, on: !remove },
                if remove { "Taken back." } else { "Reacted." },
            )
        }
        Marks::Item { thread, owner, doers, clear } => {
            let (board, thread) = names::thread(client, &thread).await?;
            client.heard().await;
            let item = client.read(|world| world.board(board)?.facts.get::<Thread>(thread)?.item.clone());
            if owner.is_none() && doers.is_none() && !clear {
                return show_item(client, board, thread, item, terminal);
            }
            let item = item.filter(|_| !clear).unwrap_or_default();
            let owner = owner.or(item.owner.map(|owner| owner.handle)).filter(|owner| owner != "me");
            let mut doers = doers.unwrap_or_else(|| item.doers.into_iter().map(|doer| doer.handle).collect());
            doers.retain(|doer| !doer.trim().is_empty());
            (board, Command::SetItem { thread, owner, doers }, "Set.")
        }
        Marks::Inbox { handle } => return inbox(client, &reins_rules::plain_handle(&handle), terminal).await,
    };
    send(client, board, command, done, terminal).await
}

pub(crate) fn labels_json(labels: &[Label]) -> Value {
    labels.iter().map(|it| json!({"text": it.text, "owner": if it.by_agent { "agent" } else { "person" }})).collect()
}

async fn archive(client: &Client, of: &OfSession, terminal: Terminal) -> Result<()> {
    let (board, thread, session) = of.some(client).await?;
    let command = client.read(|world| world.board(board).map(|it| reins_view::archive(&it.facts, thread, session)));
    let intent = client.submit(board, command.ok_or_else(|| anyhow!("That board has been removed."))?).await?;
    let receipt = client.receipt(board, intent).await?;
    let stopped = receipt == Receipt::OnHost && client.stopped(board, thread).await;
    let done =
        if stopped { "Archived." } else { "Archived. Its machine has yet to confirm that every process has ended." };
    Ok(terminal.receipt(receipt, done)?)
}

fn show_item(client: &Client, board: BoardId, thread: ThreadId, item: Option<Item>, terminal: Terminal) -> Result<()> {
    let item = item.ok_or_else(|| anyhow!("That thread is not an item. Give it an --owner or --doers."))?;
    let lines =
        client.read(|world| world.board(board).map(|it| reins_view::foot_lines(it, thread, &terminal::clock())));
    let (lines, doers) = (lines.unwrap_or_default(), item.doers.iter().map(|doer| &doer.handle));
    let json = json!({
        "owner": item.owner.as_ref().map(|owner| &owner.handle),
        "doers": doers.collect::<Vec<_>>(),
        "lines": lines.iter().map(|row| &row.spoken).collect::<Vec<_>>(),
    });
    let text: Vec<String> = std::iter::once(words::item(&item)).chain(lines.iter().map(terminal::row)).collect();
    Ok(terminal.print(json, text.join("\n"))?)
}

async fn inbox(client: &Client, handle: &str, terminal: Terminal) -> Result<()> {
    client.caught_up().await;
    let (json, text): (Vec<Value>, Vec<String>) = client.read(|world| {
        let mut sessions = world.boards.iter().flat_map(|it| it.facts.all::<Session>()).map(|it| &it.handle);
        let mut agents = world.boards.iter().flat_map(|it| it.facts.all::<Agent>()).map(|it| &it.info.handle);
        if !agents.any(|known| known == handle) && !sessions.any(|known| known == handle) {
            bail!("No agent is called @{handle}.");
        }
        let unread = world.boards.iter().flat_map(|board| {
            reins_view::inbox(board, |session| session.handle == handle).into_iter().map(|(session, it)| {
                let (thread, state) = (session.thread.to_string(), words::progress(it.state));
                let json = json!({"thread": thread, "post": it.post.to_string(), "text": it.excerpt, "state": state});
                (json, terminal::row(&reins_view::inbox_row(board, session, it)))
            })
        });
        Ok(unread.unzip())
    })?;
    Ok(terminal.print(json.into(), if text.is_empty() { "Its inbox is empty.".into() } else { text.join("\n") })?)
}
