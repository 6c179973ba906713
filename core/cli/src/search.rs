//! The command that searches.

use std::io::Write;

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;
use reins_model::wire::search::{Hit, MOST_HITS};
use reins_model::*;
use reins_view::Known;
use reins_view::search::{self, Reach, Results};
use serde_json::{Value, json};

use crate::terminal::{self, Terminal};

#[derive(Subcommand)]
pub(crate) enum Search {
    /// Find posts and replies on every board, newest first
    Search {
        /// Words, with any of label:NAME, label:"TWO WORDS" and agent:HANDLE
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// How many at most
        #[arg(long, value_name = "N", default_value_t = 100)]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_HITS)))]
        limit: u32,
    },
}

pub(crate) async fn run(client: &Client, Search::Search { text, limit }: Search, terminal: Terminal) -> Result<()> {
    let text = terminal::typed(text)?;
    client.caught_up().await;
    client.search(&text, limit).await?;
    let (json, lines, notes) = client.read(|world| {
        let (Results { hits, more, caveats, .. }, clock) =
            (search::results(world, &text, limit as usize), terminal::clock());
        let rows = hits.iter().map(|(board, hit)| search::hit_row(world, board, hit, &clock));
        let rows = rows.chain(hits.is_empty().then(search::nothing_found));
        let more = more.then(|| format!("There are more than these {limit}. Add a word, or raise --limit."));
        (
            hits.iter().map(|(board, hit)| hit_json(board, hit, &text)).collect(),
            rows.map(|row| terminal::row(&row)).collect::<Vec<_>>(),
            caveats.iter().map(terminal::row).chain(more).collect::<Vec<_>>(),
        )
    });
    terminal.print(json, lines.join("\n"))?;
    Ok(std::io::stderr().write_all(terminal::line(&notes.join("\n")).as_bytes())?)
}

fn hit_json(board: &Known, hit: &Hit, text: &str) -> Value {
    let source = hit.source.as_ref();
    json!({
        "thread": hit.thread.to_string(),
        "board": board.id.to_string(),
        "title": board.facts.get::<Thread>(hit.thread).map(|thread| &thread.title),
        "archived": search::is_archived(board, hit.thread),
        "position": source.map(|source| source.position),
        "at": hit.at,
        "author": source.map(|source| source.author),
        "agent": source.and_then(|source| source.handle.as_ref()),
        "snippet": hit.snippet.iter().map(|piece| piece.text.as_str()).collect::<String>(),
        "matches": hit.snippet.iter().filter(|piece| piece.matched).map(|piece| &piece.text).collect::<Vec<_>>(),
        "cached": board.search.findings.get(text).is_some_and(|findings| findings.reach != Reach::Everything),
    })
}
