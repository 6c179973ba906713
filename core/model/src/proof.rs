//! What the node saw a run do, to set beside what its agent says.

use serde::{Deserialize, Serialize};

/// What changed in a repository between a run's start and its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changed {
    pub files: u32,
    pub added: u32,
    pub removed: u32,
    pub commits: u32,
}
