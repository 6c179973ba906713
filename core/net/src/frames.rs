//! Length-prefixed frames on a QUIC stream.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{mem, slice};

use bytes::Bytes;
use tokio::time::timeout;

use crate::{Closed, Connection};

pub const FRAME_BYTES: usize = 4 << 20;
/// The largest frame taken from a peer before [`Connection::trust`].
pub const UNTRUSTED_FRAME_BYTES: usize = 4 << 10;

const PREFIX_BYTES: usize = 4;
const FINISH_WAIT: Duration = Duration::from_secs(2);

/// Which stream's bytes leave first when several have some waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Control,
    Interactive,
    Bulk,
}

/// Dropping it ends the stream after the frames already sent.
#[derive(Debug)]
pub struct Sender {
    stream: quinn::SendStream,
    /// Kept here so that a cancelled send cannot leave half a frame in front of the next one.
    unsent: Bytes,
    /// An untrusted connection must count against the listener's limits for as long as any stream keeps it alive.
    _connection: Connection,
}

#[derive(Debug)]
pub struct Receiver {
    stream: quinn::RecvStream,
    connection: Connection,
    /// The length of the frame being read, once its prefix is complete.
    length: Option<usize>,
    /// What has come of the prefix or the frame.
    partial: Vec<u8>,
    ended: Option<Closed>,
}

impl Sender {
    pub fn set_priority(&mut self, priority: Priority) {
        // Fails only on a stream that has ended, which the next send reports.
        _ = self.stream.set_priority(match priority {
            Priority::Control => 0,
            Priority::Interactive => -1,
            Priority::Bulk => -2,
        });
    }

    /// Queues a frame, waiting while the peer is behind. An oversized one is refused and the stream stays usable.
    /// If this is cancelled, the frame either never goes or is completed by the next send or `finish`.
    pub async fn send(&mut self, frame: &[u8]) -> Result<(), Closed> {
        self.write(&[frame]).await
    }

    /// Like [`send`](Self::send), in one write. If any frame is oversized, none goes.
    pub async fn send_all(&mut self, frames: &[Vec<u8>]) -> Result<(), Closed> {
        self.write(frames).await
    }

    /// Ends the stream, and waits up to 2 s for the peer's machine to acknowledge all of it.
    pub async fn finish(mut self) {
        let delivered = async {
            if self.flush().await.is_ok() && self.stream.finish().is_ok() {
                _ = self.stream.stopped().await;
            }
        };
        _ = timeout(FINISH_WAIT, delivered).await;
    }

    /// Ends the stream at once, dropping what is unsent. The peer sees [`Closed::Cut`].
    pub fn cut(mut self) {
        _ = self.stream.reset(quinn::VarInt::from_u32(0));
    }

    /// Waits until the peer wants no more, or has gone. Cancel-safe.
    pub async fn stopped(&self) {
        _ = self.stream.stopped().await;
    }

    pub(crate) fn new(stream: quinn::SendStream, connection: Connection) -> Self {
        Self { stream, unsent: Bytes::new(), _connection: connection }
    }

    async fn write(&mut self, frames: &[impl AsRef<[u8]>]) -> Result<(), Closed> {
        let mut total = 0;
        for frame in frames {
            total += PREFIX_BYTES + within(frame.as_ref().len(), FRAME_BYTES)?;
        }
        self.flush().await?;
        let mut bytes = Vec::with_capacity(total);
        for frame in frames {
            bytes.extend_from_slice(&(frame.as_ref().len() as u32).to_be_bytes());
            bytes.extend_from_slice(frame.as_ref());
        }
        self.unsent = bytes.into();
        self.flush().await
    }

    async fn flush(&mut self) -> Result<(), Closed> {
        while !self.unsent.is_empty() {
            self.stream.write_chunks(slice::from_mut(&mut self.unsent)).await.map_err(Closed::of_write)?;
        }
        Ok(())
    }
}

impl Receiver {
    /// The next frame. Cancel-safe. After an error, every call returns that error.
    ///
    /// A length over the limit closes the whole connection, with a reason that names the limit.
    pub async fn recv(&mut self) -> Result<Vec<u8>, Closed> {
        if let Some(ended) = &self.ended {
            return Err(ended.clone());
        }
        self.read_frame().await.inspect_err(|ended| self.ended = Some(ended.clone()))
    }

    /// The next frame if all of it is already here. An error is kept for the next [`recv`](Self::recv).
    pub fn try_recv(&mut self) -> Option<Vec<u8>> {
        match pin!(self.recv()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(frame) => frame.ok(),
            Poll::Pending => None,
        }
    }

    /// Waits, without reading, until the peer cuts the stream or the connection ends. Cancel-safe.
    pub async fn was_cut(&mut self) -> Closed {
        match self.stream.received_reset().await {
            Ok(None) => std::future::pending().await,
            Ok(Some(_)) => Closed::Cut,
            Err(error) => Closed::of_read(error.into()),
        }
    }

    pub(crate) fn new(stream: quinn::RecvStream, connection: Connection) -> Self {
        Self { stream, connection, length: None, partial: Vec::new(), ended: None }
    }

    async fn read_frame(&mut self) -> Result<Vec<u8>, Closed> {
        let length = match self.length {
            Some(length) => length,
            None => self.read_length().await?,
        };
        self.fill(length).await?;
        self.length = None;
        Ok(mem::take(&mut self.partial))
    }

    async fn read_length(&mut self) -> Result<usize, Closed> {
        self.fill(PREFIX_BYTES).await?;
        let length = self.partial.drain(..).fold(0, |length, byte| length << 8 | usize::from(byte));
        let limit = if self.connection.is_trusted() { FRAME_BYTES } else { UNTRUSTED_FRAME_BYTES };
        within(length, limit).inspect_err(|refusal| self.connection.close(&refusal.to_string()))?;
        self.length = Some(length);
        Ok(length)
    }

    // Memory grows with the bytes that arrive, not with the length that was claimed.
    async fn fill(&mut self, length: usize) -> Result<(), Closed> {
        while self.partial.len() < length {
            match self.stream.read_chunk(length - self.partial.len(), true).await.map_err(Closed::of_read)? {
                Some(chunk) => self.partial.extend_from_slice(&chunk.bytes),
                None if self.length.is_none() && self.partial.is_empty() => return Err(Closed::Finished),
                None => return Err(Closed::Malformed),
            }
        }
        Ok(())
    }
}

fn within(bytes: usize, limit: usize) -> Result<usize, Closed> {
    if bytes <= limit { Ok(bytes) } else { Err(Closed::TooLarge { bytes, limit }) }
}
