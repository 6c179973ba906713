//! Passing a device's question to a node, and its reply back.

use std::time::Duration;

use reins_model::MachineId;
use reins_model::wire::{Question, Reply};

use crate::{BoardError, Server};

pub(crate) const OFFLINE: &str = "That machine is offline.";
const PATIENCE: Duration = Duration::from_secs(30);

impl Server {
    pub(crate) async fn forward(&self, machine: MachineId, question: Question) -> Result<Reply, BoardError> {
        let Some(asked) = self.change(|board, _| Ok(board.ask_node(machine, question)))? else {
            return Ok(Reply::Refused { reason: OFFLINE.into() });
        };
        _ = tokio::time::timeout(PATIENCE, self.wait(|board| board.has_reply(asked).then_some(()))).await;
        let reply = self.change(|board, _| Ok(board.take_reply(asked)))?;
        Ok(reply.unwrap_or(Reply::Refused { reason: "That machine did not answer.".into() }))
    }
}
