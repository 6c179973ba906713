//! Worktrees, proof, files and changes, against real git in scratch folders.
#![allow(clippy::unwrap_used)]

mod files;
mod proof;
mod removal;
mod review;
mod rig;
mod speed;
mod worktrees;
