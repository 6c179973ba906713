//! Files.

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Files {}

pub(crate) async fn run(_: &Client, command: Files, _: Terminal) -> Result<()> {
    match command {}
}
