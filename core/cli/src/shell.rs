//! The commands that reach into a session's machine.

mod attach;

use anyhow::Result;
use clap::Subcommand;
use reins_client::Client;
use reins_view::shell::ShellRoute;
use serde_json::json;

use crate::names;
use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Shell {
    /// Open a session's terminal. Ctrl-] then d detaches, and leaves it running
    Terminal {
        thread: String,
        /// Whose, if the thread has several agents
        #[arg(long)]
        agent: Option<String>,
        /// Run the sign-in of the agent's runtime, in place of your shell
        #[arg(long)]
        sign_in: bool,
        /// End the terminal, and whatever is running in it
        #[arg(long)]
        close: bool,
    },
}

pub(crate) async fn run(client: &Client, command: Shell, terminal: Terminal) -> Result<()> {
    match command {
        Shell::Terminal { thread, agent, sign_in, close } => {
            let (board, session) = names::session(client, &thread, agent.as_deref()).await?;
            let route = if sign_in { ShellRoute::SignIn } else { ShellRoute::Terminal }(board, session.id);
            if !close {
                return attach::run(client, route, terminal).await;
            }
            client.close_terminal(route).await?;
            Ok(terminal.print(json!({"closed": true}), "Closed")?)
        }
    }
}
