//! A session's files and changes.

use reins_link::{Home, LinkError, Stream};
use reins_model::MachineId;
use reins_model::files::FilesOpening;

/// What the node keeps for them.
pub(super) struct Files {}

impl Files {
    pub(super) fn new(_: Home, _: MachineId) -> Files {
        Files {}
    }

    pub(super) async fn serve(&self, _: FilesOpening, stream: Stream) -> Result<(), LinkError> {
        stream.refuse(super::TOO_OLD).await;
        Ok(())
    }
}
