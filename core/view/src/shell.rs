//! A session's terminal, and the previews of its dev servers.

use std::fmt;

use reins_model::Session;
use serde::{Deserialize, Serialize};

use crate::screen::Page;
use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ShellRoute {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ShellAct {}

/// What a device knows of them.
#[derive(Debug, Default)]
pub struct Shell {}

impl ShellRoute {
    pub(crate) fn parse(_: &[&str]) -> Option<ShellRoute> {
        None
    }

    pub(crate) fn is_over(&self) -> bool {
        match *self {}
    }
}

impl fmt::Display for ShellRoute {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

pub(crate) fn page(_: &World, route: &ShellRoute, _: &Clock) -> Option<Page> {
    match *route {}
}

/// The ways to them, for a thread's toolbar and a session's menu.
pub(crate) fn actions(_: &Known, _: &Session) -> Vec<Action> {
    Vec::new()
}

/// What they add to the foot of a session's thread.
pub(crate) fn foot(_: &Known, _: &Session) -> Vec<Row> {
    Vec::new()
}
