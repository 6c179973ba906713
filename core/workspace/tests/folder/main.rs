//! Worktrees, proof, files and changes, against real git in scratch folders.
#![allow(clippy::unwrap_used)]

mod proof;
mod removal;
mod rig;
mod worktrees;
