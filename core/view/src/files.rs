//! A session's files and changes.

use std::fmt;

use reins_model::Session;
use serde::{Deserialize, Serialize};

use crate::screen::Page;
use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FilesRoute {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FilesAct {}

/// What a device knows of them.
#[derive(Debug, Default)]
pub struct Files {}

impl FilesRoute {
    pub(crate) fn parse(_: &[&str]) -> Option<FilesRoute> {
        None
    }

    pub(crate) fn is_over(&self) -> bool {
        match *self {}
    }
}

impl fmt::Display for FilesRoute {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

pub(crate) fn page(_: &World, route: &FilesRoute, _: &Clock) -> Option<Page> {
    match *route {}
}

/// The ways to them, for a thread's toolbar and a session's menu.
pub(crate) fn actions(_: &Known, _: &Session) -> Vec<Action> {
    Vec::new()
}
