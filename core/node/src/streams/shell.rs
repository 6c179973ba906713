//! A session's terminal, and the previews of its dev servers.

mod ports;
mod terminal;

use reins_link::{Home, LinkError, Stream};
use reins_model::MachineId;
use reins_model::shell::{ShellOpening, TerminalKey};
use reins_pty::Terminals;

/// What the node keeps for them.
pub(super) struct Shell {
    home: Home,
    machine: MachineId,
    terminals: Terminals<TerminalKey>,
}

impl Shell {
    pub(super) fn new(home: Home, machine: MachineId) -> Shell {
        Shell { home, machine, terminals: Terminals::default() }
    }

    pub(super) async fn serve(&self, opening: ShellOpening, mut stream: Stream) -> Result<(), LinkError> {
        match opening {
            ShellOpening::Terminal { key, start } => self.terminal(key, start, stream).await?,
            ShellOpening::CloseTerminal { key } => {
                self.terminals.close(&key).await;
                stream.accept().await?;
                stream.writer.finish();
            }
            ShellOpening::Ports { session } => self.ports(session, stream).await?,
            ShellOpening::Port { session, port } => self.connect(session, port, stream).await?,
            ShellOpening::Unknown => stream.refuse(super::TOO_OLD).await,
        }
        Ok(())
    }
}
