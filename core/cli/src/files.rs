//! The commands for a session's folder.

mod read;
mod review;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;
use reins_model::files::{CodeSpan, FilePath};
use reins_view::files::Whose;
use serde_json::{Value, json};

use crate::desk::OfSession;
use crate::terminal::{Terminal, typed};

const STRANGE: &str = "That machine gave no answer that this Reins understands. Update both.";

#[derive(Subcommand)]
pub(crate) enum Files {
    /// List a session's folder, or one inside it
    #[command(name = "files")]
    List {
        #[command(flatten)]
        of: OfSession,
        path: Option<OsString>,
    },
    /// Print a page of a file in a session's folder. Into a pipe or a file, download all its bytes.
    Cat {
        #[command(flatten)]
        of: OfSession,
        path: OsString,
        /// Print the page that begins here, as the page before gave it
        #[arg(long, value_name = "PLACE", value_parser = read::place)]
        from: Option<reins_model::files::Place>,
        /// Print it again whenever it changes
        #[arg(long, conflicts_with = "from")]
        follow: bool,
    },
    /// List the files that have changed in a session's folder, or print a page of one's diff
    Changes {
        #[command(flatten)]
        of: OfSession,
        path: Option<OsString>,
        /// Begin the diff at this row
        #[arg(long, value_name = "ROW", default_value_t = 0, requires = "path")]
        from: u32,
    },
    /// Post a comment on a line of a file, quoting it, to the session's agent
    Comment {
        #[command(flatten)]
        of: OfSession,
        path: OsString,
        #[arg(value_parser = clap::value_parser!(u64).range(1..))]
        line: u64,
        text: String,
        /// The line is one that the changes remove, and has its old number
        #[arg(long)]
        removed: bool,
    },
    /// Commit all that is uncommitted in a session's folder
    Commit {
        #[command(flatten)]
        of: OfSession,
        message: String,
        /// Refuse unless the changes are still those for which `reins changes` gave this digest
        #[arg(long, value_name = "DIGEST")]
        reviewed: Option<String>,
    },
    /// Push the branch of a session's folder
    Push(OfSession),
}

pub(crate) async fn run(client: &Client, command: Files, terminal: Terminal) -> Result<()> {
    let whose = async |of: OfSession| of.one(client).await.map(|(board, it)| Whose { board, session: it.id });
    let inside = |path: OsString| {
        let bytes = path.into_vec();
        FilePath(bytes.strip_prefix(b"./").unwrap_or(&bytes).into())
    };
    let said = match command {
        Files::List { of, path } => {
            return read::list(client, whose(of).await?, path.map(inside).unwrap_or_default(), terminal).await;
        }
        Files::Cat { of, path, follow: true, .. } => {
            return read::follow(client, whose(of).await?, inside(path), terminal).await;
        }
        Files::Cat { of, path, from: None, .. } if !terminal.json && !terminal.has_person() => {
            return read::download(client, whose(of).await?, inside(path)).await;
        }
        Files::Cat { of, path, from, .. } => {
            return read::page(client, whose(of).await?, inside(path), from.unwrap_or_default(), terminal).await;
        }
        Files::Changes { of, path: None, .. } => return review::list(client, whose(of).await?, terminal).await,
        Files::Changes { of, path: Some(path), from } => {
            return review::diff(client, whose(of).await?, inside(path), from, terminal).await;
        }
        Files::Comment { of, path, line, text, removed } => {
            let text = typed(text)?;
            return review::comment(client, whose(of).await?, (inside(path), line, removed), &text, terminal).await;
        }
        Files::Commit { of, message, reviewed } => {
            let (message, whose) = (typed(message)?, whose(of).await?);
            let digest = match reviewed {
                Some(digest) => digest,
                None => review::changes(client, whose, 0).await?.digest,
            };
            client.commit(whose, &message, &digest).await?
        }
        Files::Push(of) => client.push(whose(of).await?).await?,
    };
    Ok(terminal.print(json!({"done": said}), &said)?)
}

/// JSON has no way to hold bytes that are not UTF-8, so such a path is also given percent-encoded.
fn with_path(path: &FilePath, mut value: Value) -> Value {
    value["path"] = String::from_utf8_lossy(&path.0).into();
    if str::from_utf8(&path.0).is_err() {
        value["escaped"] = path.escaped().into();
    }
    value
}

fn plain(spans: &[CodeSpan]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}
