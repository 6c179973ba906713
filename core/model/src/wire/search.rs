//! A search, and what it finds.

use serde::{Deserialize, Serialize};

use crate::*;

pub const MOST_HITS: u32 = 1000;
pub const SEARCH_BYTES: usize = 1000;

/// The device has the facts, so it is what turns a label into threads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    /// As they were typed. With none, the last post of each of `threads` is wanted.
    pub words: String,
    /// Unless it is empty, only posts by or to one of these.
    pub agents: Vec<String>,
    /// Only in these, the latest first.
    pub threads: Option<Vec<ThreadId>>,
    pub most: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hits {
    /// Newest first.
    pub hits: Vec<Hit>,
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub thread: ThreadId,
    pub at: Time,
    /// None if it is the thread's title, which is all that a device has of a thread that it has never opened.
    pub source: Option<Source>,
    pub snippet: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub position: Position,
    pub author: Author,
    pub handle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub text: String,
    pub matched: bool,
}

impl Wanted {
    pub fn check(&self) -> Result<(), Refusal> {
        if self.agents.iter().fold(self.words.len(), |bytes, agent| bytes + agent.len().max(1)) > SEARCH_BYTES {
            return Err(search_too_long());
        }
        Ok(())
    }
}

pub fn search_too_long() -> Refusal {
    Refusal(format!("A search is at most {SEARCH_BYTES} bytes. Try a few of its words."))
}
