//! A live stream between a device and a node: opening one, its two directions, and joining two end to end.

use std::time::Duration;

use reins_model::wire::{Lane, Opening, Query, Reply};
use reins_model::{MachineId, Refusal, codec};
use reins_net::{Closed, Connection, Priority, Receiver, Sender};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::LinkError;

/// A board holds a whole frame at a time, so raw bytes go in small ones.
const CHUNK_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(30);

/// Its halves can be used at once, and dropping both ends it for the other side.
pub struct Stream {
    pub writer: Writer,
    pub reader: Reader,
}

/// Dropped without [`Writer::finish`], it cuts the stream, so that half a download never passes for the whole.
pub struct Writer(Option<Sender>);
pub struct Reader(Receiver);

impl Stream {
    pub fn new((sender, receiver): (Sender, Receiver)) -> Stream {
        Stream { writer: Writer(Some(sender)), reader: Reader(receiver) }
    }

    /// Opens a stream to a machine, through the board at the other end of `connection`.
    pub async fn open(
        connection: &Connection,
        machine: MachineId,
        lane: Lane,
        opening: &Opening,
    ) -> Result<Stream, LinkError> {
        let opened = async {
            let mut stream = Stream::new(connection.open(priority(lane)).await?);
            stream.writer.send(&Query::Stream { machine, lane }).await?;
            // The board may have refused already, and its reason is the better error.
            _ = stream.writer.send(opening).await;
            Ok::<_, LinkError>((stream.reader.next().await?, stream))
        };
        let reason = match tokio::time::timeout(PATIENCE, opened).await.ok().transpose()? {
            Some((Some(Reply::Refused { reason }), _)) => reason,
            Some((Some(_), stream)) => return Ok(stream),
            _ => "That machine did not answer.".into(),
        };
        Err(LinkError::Refused { reason, forgotten: false })
    }

    /// Opens the board's own stream to a joined machine.
    pub async fn onward(connection: &Connection, lane: Lane) -> Result<Stream, LinkError> {
        let mut stream = Stream::new(connection.open(priority(lane)).await?);
        stream.writer.send(&lane).await?;
        Ok(stream)
    }

    /// The joined machine's end of [`Stream::onward`].
    pub async fn arrived(halves: (Sender, Receiver)) -> Result<Stream, LinkError> {
        let mut stream = Stream::new(halves);
        let lane = stream.reader.next().await?.ok_or(Closed::Finished)?;
        stream.set_lane(lane);
        Ok(stream)
    }

    pub fn set_lane(&mut self, lane: Lane) {
        self.writer.0.iter_mut().for_each(|sender| sender.set_priority(priority(lane)));
    }

    /// Tells the device that its opening was taken. What follows is up to the kind of stream.
    pub async fn accept(&mut self) -> Result<(), LinkError> {
        self.writer.send(&Reply::Done).await
    }

    pub async fn refuse(self, reason: impl Into<Refusal>) {
        self.reply(&Reply::Refused { reason: reason.into() }).await;
    }

    /// Ends it with one message.
    pub async fn reply(mut self, reply: &Reply) {
        if self.writer.send(reply).await.is_ok() {
            self.writer.finish();
        }
    }

    /// Carries each one's frames to the other, unread, until both directions have ended or either is cut.
    pub async fn splice(self, other: Stream) {
        _ = tokio::try_join!(carry(self.reader, other.writer), carry(other.reader, self.writer));
    }
}

impl Writer {
    /// Waits while the reader is behind.
    pub async fn send<T: Serialize>(&mut self, message: &T) -> Result<(), LinkError> {
        self.frame(&codec::encode(message)).await
    }

    /// Raw bytes, which may be read in other pieces. Waits while the reader is behind.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), LinkError> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            self.frame(chunk).await?;
        }
        Ok(())
    }

    /// Ends this direction after what has been sent.
    pub fn finish(mut self) {
        self.0 = None;
    }

    /// Waits until nobody is reading. Cancel-safe.
    pub async fn unwanted(&self) {
        if let Some(sender) = &self.0 {
            sender.stopped().await;
        }
    }

    async fn frame(&mut self, frame: &[u8]) -> Result<(), LinkError> {
        Ok(self.0.as_mut().ok_or(Closed::Finished)?.send(frame).await?)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Sender::cut);
    }
}

impl Reader {
    /// The next message, or nothing once the writer has finished. Cancel-safe.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, LinkError> {
        Ok(self.read().await?.map(|frame| codec::decode(&frame)).transpose()?)
    }

    /// The next raw bytes, or nothing once the writer has finished. Cancel-safe.
    pub async fn read(&mut self) -> Result<Option<Vec<u8>>, LinkError> {
        match self.0.recv().await {
            Err(Closed::Finished) => Ok(None),
            read => Ok(Some(read?)),
        }
    }
}

async fn carry(mut from: Reader, mut to: Writer) -> Result<(), LinkError> {
    loop {
        let read = tokio::select! {
            read = from.read() => read?,
            () = to.unwanted() => return Ok(()),
        };
        let Some(frame) = read else {
            to.finish();
            return Ok(());
        };
        // A reader that is behind must not hide that the writer has gone.
        tokio::select! {
            biased;
            sent = to.frame(&frame) => if sent.is_err() { return Ok(()) },
            cut = from.0.was_cut() => return Err(cut.into()),
        }
    }
}

fn priority(lane: Lane) -> Priority {
    match lane {
        Lane::Interactive => Priority::Interactive,
        Lane::Bulk => Priority::Bulk,
    }
}
