//! Search.

use crate::screen::Page;
use crate::*;

/// What a device knows of them.
#[derive(Debug, Default)]
pub struct Search {}

pub(crate) fn from_path(parts: &[&str]) -> Option<String> {
    parts.is_empty().then(String::new)
}

pub(crate) fn to_path(_: &str) -> String {
    String::new()
}

/// The way to it, in the sidebar.
pub(crate) fn row() -> Option<Row> {
    None
}

pub(crate) fn page(_: &World, _: &str, _: &Clock) -> Page {
    (Head::titled("Search"), Vec::new())
}
