//! What a device and a node say to each other about a folder, on a live stream.

use serde::{Deserialize, Serialize};

use super::{FilePath, FilesQuery};
use crate::Workplace;

/// How much of a file a live page has.
pub const LIVE_BYTES: usize = 1 << 20;

/// Every message from the node is a `Result`, whose error is a sentence for the person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FilesOpening {
    /// One [`super::FilesReply`].
    Ask { place: Workplace, query: FilesQuery },
    /// An [`Outline`], and then raw bytes.
    Download { place: Workplace, file: FilePath, offset: u64 },
    /// A [`Revision`] now, and after each change. An error does not end it, since the file may come back.
    Follow { place: Workplace, file: FilePath },
    /// The device sends a [`Deed`] once the stream is accepted, so a stream that fails to open has done nothing.
    /// The node says what came of it.
    Publish { place: Workplace, id: u64 },
    /// What came of an earlier `Publish`, whose stream was cut. It never acts.
    Outcome { id: u64 },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// The whole file's.
    pub bytes: u64,
    pub version: String,
}

/// A file's text, as the start of the last one sent and what now follows that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub kept: u32,
    pub rest: String,
    /// The file goes on past [`LIVE_BYTES`].
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deed {
    Commit { message: String, digest: String },
    Push,
}

impl Revision {
    pub fn between(old: &str, new: &str, cut: bool) -> Revision {
        let kept = new.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
        Revision { kept: kept as u32, rest: new[kept..].to_owned(), cut }
    }

    pub fn apply(&self, text: &mut String) {
        text.truncate(text.floor_char_boundary(self.kept as usize));
        text.push_str(&self.rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revision_carries_only_the_end_that_differs_and_never_half_a_character() {
        for (old, new, rest) in [("# A", "# A\nb", "\nb"), ("aé", "aè", "è"), ("abc", "a", ""), ("x", "y", "y")] {
            let (revision, mut text) = (Revision::between(old, new, false), old.to_owned());
            revision.apply(&mut text);
            assert_eq!((text.as_str(), revision.rest.as_str()), (new, rest));
        }
    }
}
