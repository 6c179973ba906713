//! The commands that report on runs and machines.

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Telemetry {}

pub(crate) async fn run(_: &Client, command: Telemetry, _: Terminal) -> Result<()> {
    match command {}
}
