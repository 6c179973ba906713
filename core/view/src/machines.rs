//! The Machines screen.

use crate::screen::Page;
use crate::*;

pub(crate) fn machines(_: &World, _: &Clock) -> Page {
    (Head::titled("Machines"), Vec::new())
}
