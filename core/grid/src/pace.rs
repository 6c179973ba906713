//! What keeps a terminal current on a slow or stalled link: screens that cannot pile up, and keys that expire.

use serde::{Deserialize, Serialize};

use crate::Input;

/// A node sends nothing more while this much is unconfirmed, so a flood queues little ahead of the latest screen.
pub const WINDOW_BYTES: usize = 16 << 10;
/// A device confirms this much at a time.
pub const CONFIRM_BYTES: usize = WINDOW_BYTES / 4;
/// Less than the silence after which a device says that it is cut off.
const LATE_MS: i64 = 2000;
/// The slowest link on which a long paste is not taken for a late one.
const BYTES_PER_MS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromViewer {
    /// `at` is in milliseconds since the device heard that its stream was accepted.
    Input { input: Input, at: i64 },
    /// The length of the outputs that have arrived since the last of these.
    Seen { bytes: usize },
    #[serde(other)]
    Unknown,
}

/// Tells input that was held up on the way, with no need for two clocks to agree.
#[derive(Debug, Default)]
pub struct Expiry {
    /// Text that has come since the link was last prompt.
    backlog: usize,
}

impl Expiry {
    /// `now` is in milliseconds since the node accepted the stream.
    pub fn is_late(&mut self, input: &Input, at: i64, now: i64) -> bool {
        let delay = now.saturating_sub(at);
        let bytes = if let Input::Text { text } | Input::Paste { text } = input { text.len() } else { 0 };
        self.backlog = bytes + if delay < LATE_MS / 2 { 0 } else { self.backlog };
        delay > LATE_MS + (self.backlog / BYTES_PER_MS) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn a_key_that_was_held_up_is_late_unless_it_was_behind_a_long_paste() {
        let (mut expiry, enter) = (Expiry::default(), Input::from(Key::Enter));
        assert!(!expiry.is_late(&enter, 60_000, 60_300));
        assert!(!expiry.is_late(&Input::Paste { text: "x".repeat(200_000) }, 61_000, 71_000));
        assert!(!expiry.is_late(&enter, 62_000, 71_000));
        assert!(!expiry.is_late(&enter, 80_000, 80_300));
        assert!(expiry.is_late(&enter, 81_000, 90_000));
    }
}
