//! A session's terminal, and the previews of its dev servers.

mod terminal;

use reins_link::{Home, LinkError, Stream};
use reins_model::MachineId;
use reins_model::shell::{ShellOpening, TerminalKey};
use reins_pty::Terminals;

/// What the node keeps for them.
pub(super) struct Shell {
    home: Home,
    terminals: Terminals<TerminalKey>,
}

impl Shell {
    pub(super) fn new(home: Home, _: MachineId) -> Shell {
        Shell { home, terminals: Terminals::default() }
    }

    pub(super) async fn serve(&self, opening: ShellOpening, mut stream: Stream) -> Result<(), LinkError> {
        match opening {
            ShellOpening::Terminal { key, start } => self.terminal(key, start, stream).await?,
            ShellOpening::CloseTerminal { key } => {
                self.terminals.close(&key).await;
                stream.accept().await?;
                stream.writer.finish();
            }
            ShellOpening::Unknown => stream.refuse(super::TOO_OLD).await,
        }
        Ok(())
    }
}
