//! Real programs on real PTYs, seen as a device sees them.

#![allow(clippy::unwrap_used)]

mod input;
mod life;
mod rendering;
mod rig;
