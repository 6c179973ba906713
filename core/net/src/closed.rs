//! Why a stream or a connection can carry no more.

use quinn::{ConnectionError, ReadError, VarInt, WriteError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Closed {
    /// The peer closed the connection and gave this reason.
    #[error("{0}")]
    Refused(String),
    /// The peer went silent.
    #[error("The connection was lost.")]
    Lost,
    /// The peer is running but no longer knows this connection, as after a crash. Dialing again should work.
    #[error("The other side restarted.")]
    Reset,
    /// The peer said goodbye to the whole connection.
    #[error("The other side disconnected.")]
    Left,
    /// This side closed the connection.
    #[error("The connection was closed from this side.")]
    Shut,
    /// This stream ended cleanly: all its frames have been read or, for a sender, the peer wants no more.
    #[error("The stream has ended.")]
    Finished,
    /// The peer gave this stream up before its end.
    #[error("The stream was cut off.")]
    Cut,
    #[error("A frame of {bytes} bytes is over the limit of {}.", size(*.limit))]
    TooLarge { bytes: usize, limit: usize },
    /// The stream ended inside a frame.
    #[error("A frame was cut off.")]
    Malformed,
}

/// quinn also closes with 0 when the last handle to a connection is dropped.
pub(crate) const GOODBYE: VarInt = VarInt::from_u32(0);
pub(crate) const REFUSED: VarInt = VarInt::from_u32(1);

// Not `From` impls, which would put quinn's types in the public API.
impl Closed {
    pub(crate) fn of_connection(error: ConnectionError) -> Self {
        match error {
            ConnectionError::ApplicationClosed(close) if close.error_code == GOODBYE => Self::Left,
            ConnectionError::ApplicationClosed(close) => Self::Refused(String::from_utf8_lossy(&close.reason).into()),
            ConnectionError::Reset => Self::Reset,
            ConnectionError::LocallyClosed => Self::Shut,
            error => {
                tracing::debug!(%error, "connection lost");
                Self::Lost
            }
        }
    }

    pub(crate) fn of_read(error: ReadError) -> Self {
        match error {
            ReadError::ConnectionLost(error) => Self::of_connection(error),
            ReadError::Reset(_) => Self::Cut,
            _ => Self::Malformed,
        }
    }

    pub(crate) fn of_write(error: WriteError) -> Self {
        match error {
            WriteError::ConnectionLost(error) => Self::of_connection(error),
            WriteError::Stopped(_) | WriteError::ClosedStream => Self::Finished,
            WriteError::ZeroRttRejected => Self::Lost,
        }
    }
}

fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{} KiB", bytes >> 10) }
}
