//! What a machine and its sessions' processes are using.

mod busy;

pub use busy::is_busy;
