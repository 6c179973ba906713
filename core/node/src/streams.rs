//! A node's end of the live streams that devices open. They run apart from the runner, and never hold it up.

use std::sync::Arc;

use reins_link::{LinkError, Stream};
use reins_model::MachineId;
use reins_model::wire::Opening;
use reins_net::Connection;
use tokio::task::JoinSet;

use crate::metrics::Sampler;

#[derive(Clone)]
pub struct Streams {
    sampler: Arc<Sampler>,
}

impl Streams {
    pub fn new(machine: MachineId) -> Streams {
        Streams { sampler: Arc::new(Sampler::new(machine)) }
    }

    /// Serves one stream. Whatever it starts must end when this is dropped, as it is when the device is forgotten.
    pub async fn serve(self, mut stream: Stream) {
        let served = match stream.reader.next().await {
            Ok(Some(Opening::Metrics)) => self.metrics(stream).await,
            Ok(Some(Opening::Unknown)) | Err(LinkError::Malformed(_)) => {
                return stream.refuse("That machine's Reins is too old to do that. Update it there.").await;
            }
            Ok(None) | Err(_) => return,
        };
        if let Err(error) = served {
            tracing::debug!(%error, "a stream ended");
        }
    }

    /// Serves the streams that a board on another machine passes on, and returns what ended the connection.
    pub(crate) async fn accept(&self, connection: &Connection) -> LinkError {
        let mut serving = JoinSet::new();
        loop {
            let halves = tokio::select! {
                accepted = connection.accept() => match accepted {
                    Ok(halves) => halves,
                    Err(closed) => return closed.into(),
                },
                Some(_) = serving.join_next() => continue,
            };
            let streams = self.clone();
            serving.spawn(async move {
                if let Ok(stream) = Stream::arrived(halves).await {
                    streams.serve(stream).await;
                }
            });
        }
    }

    async fn metrics(&self, mut stream: Stream) -> Result<(), LinkError> {
        stream.accept().await?;
        let mut watching = self.sampler.watch();
        loop {
            tokio::select! {
                load = watching.next() => match load {
                    Some(load) => stream.writer.send(&load).await?,
                    None => return Ok(()),
                },
                () = stream.writer.unwanted() => return Ok(()),
            }
        }
    }
}
