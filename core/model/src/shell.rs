//! A session's terminal, and the previews of its dev servers.

use serde::{Deserialize, Serialize};

/// What a device wants of a live stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ShellOpening {
    #[serde(other)]
    Unknown,
}
