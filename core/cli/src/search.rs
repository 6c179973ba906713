//! Search.

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Search {}

pub(crate) async fn run(_: &Client, command: Search, _: Terminal) -> Result<()> {
    match command {}
}
