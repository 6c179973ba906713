//! Answering for the runs that have ended.

use reins_model::wire::Reply;
use reins_model::*;

use crate::{BoardError, Server};

impl Server {
    pub(crate) async fn runs(&self, recent: u32, days: Vec<Time>) -> Result<Reply, BoardError> {
        // A day is longer when the clocks go back.
        let whole_days = days.last().zip(days.first()).map_or(0, |(end, start)| (*end - *start) / 86_400_000);
        if days.len() > MOST_DAYS + 1 || whole_days > MOST_DAYS as i64 || !days.is_sorted() {
            let reason = format!("Totals are for at most {MOST_DAYS} days, in order.");
            return Ok(Reply::Refused { reason: Refusal(reason) });
        }
        let machines: Vec<MachineId> = self.read(|facts| facts.all::<Machine>().map(|machine| machine.id).collect());
        let path = self.wait(|board| Some(board.store().path())).await;
        // On a connection of its own, so that no card waits for the sums.
        let read = move || reins_store::Store::open(&path)?.history(&machines, recent, &days);
        let history = tokio::task::spawn_blocking(read).await.map_err(|_| BoardError::Dismissed)??;
        Ok(Reply::Runs { history })
    }
}
