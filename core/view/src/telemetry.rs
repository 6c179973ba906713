//! The Telemetry screen.

use crate::screen::Page;
use crate::*;

/// What a board and its nodes have said of their runs and their load.
#[derive(Debug, Default)]
pub struct Readings {}

pub(crate) fn telemetry(_: &World, _: &Clock) -> Page {
    (Head::titled("Telemetry"), Vec::new())
}
