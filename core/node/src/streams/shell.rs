//! A session's terminal, and the previews of its dev servers.

use reins_link::{Home, LinkError, Stream};
use reins_model::MachineId;
use reins_model::shell::ShellOpening;

/// What the node keeps for them.
pub(super) struct Shell {}

impl Shell {
    pub(super) fn new(_: Home, _: MachineId) -> Shell {
        Shell {}
    }

    pub(super) async fn serve(&self, _: ShellOpening, stream: Stream) -> Result<(), LinkError> {
        stream.refuse(super::TOO_OLD).await;
        Ok(())
    }
}
