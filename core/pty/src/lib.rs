//! Terminals on a node: each one's processes, screen and scrollback.
//!
//! Each terminal has a thread that reads its program and publishes the screen. The caller's runtime only compares
//! screens, so no program can starve it, and no viewer can slow a program.

mod emulator;
mod encode;
mod launch;
mod processes;
mod pump;
mod queue;
mod registry;
mod rows;
mod viewer;

pub use launch::{Launch, Program};
pub use registry::{MAX_TERMINALS, OpenError, Terminals};
pub use viewer::{Closed, Keyboard, Viewer};
