//! Opening a live stream to a machine.

use reins_link::Stream;
use reins_model::wire::{Lane, Opening};
use reins_model::{BoardId, MachineId};
use reins_view::Problem;

use crate::Client;

impl Client {
    /// It lasts no longer than the connection: whoever wants it opens it again.
    pub async fn stream(
        &self,
        id: BoardId,
        machine: MachineId,
        lane: Lane,
        opening: &Opening,
    ) -> Result<Stream, Problem> {
        let connected = self.patiently(|state| match state.boards.get(&id) {
            Some(board) if board.connection.is_none() && !board.failed => None,
            board => Some(board.and_then(|board| board.connection.clone())),
        });
        let Some(connection) = connected.await.flatten() else {
            let gone = || Problem::new("That board has been removed from this device.");
            return Err(self.read(|world| world.board(id).map_or_else(gone, |board| world.unreachable(board))));
        };
        Stream::open(&connection, machine, lane, opening).await.map_err(Problem::new)
    }
}
