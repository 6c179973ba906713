//! Shell.

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Shell {}

pub(crate) async fn run(_: &Client, command: Shell, _: Terminal) -> Result<()> {
    match command {}
}
