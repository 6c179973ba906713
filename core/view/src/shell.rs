//! A session's terminal, and the previews of its dev servers.

mod preview;
mod terminal;

use std::collections::BTreeMap;
use std::fmt;

pub use preview::may_serve;
use reins_model::shell::{Served, TerminalKey};
use reins_model::*;
use serde::{Deserialize, Serialize};
pub use terminal::*;

use crate::screen::Page;
use crate::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ShellRoute {
    Terminal(BoardId, SessionId),
    /// A terminal that runs the sign-in of the session's runtime.
    SignIn(BoardId, SessionId),
    Preview(BoardId, SessionId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ShellAct {
    Close { board: BoardId, session: SessionId, sign_in: bool },
}

/// What a device knows of them.
#[derive(Debug, Default)]
pub struct Shell {
    pub served: BTreeMap<SessionId, Result<Vec<Served>, String>>,
    /// The previews that this device is serving, by their ports on the node.
    pub links: BTreeMap<(SessionId, u16), String>,
}

impl ShellRoute {
    pub fn session(self) -> (BoardId, SessionId) {
        let (ShellRoute::Terminal(board, session)
        | ShellRoute::SignIn(board, session)
        | ShellRoute::Preview(board, session)) = self;
        (board, session)
    }

    /// The terminal that the screen draws.
    pub fn terminal(self, board: &Known, session: &Session) -> Option<TerminalKey> {
        let sign_in = match self {
            ShellRoute::Terminal(..) => None,
            ShellRoute::SignIn(..) => Some(terminal::runtime(board, session)?),
            ShellRoute::Preview(..) => return None,
        };
        Some(TerminalKey { session: session.id, sign_in })
    }

    pub(crate) fn parse(parts: &[&str]) -> Option<ShellRoute> {
        let [name, board, session] = *parts else { return None };
        let route = match name {
            "terminal" => ShellRoute::Terminal,
            "sign-in" => ShellRoute::SignIn,
            "preview" => ShellRoute::Preview,
            _ => return None,
        };
        Some(route(board.parse().ok()?, session.parse().ok()?))
    }

    pub(crate) fn is_over(&self) -> bool {
        matches!(self, ShellRoute::Preview(..))
    }
}

impl fmt::Display for ShellRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ShellRoute::Terminal(board, session) => write!(f, "/terminal/{board}/{session}"),
            ShellRoute::SignIn(board, session) => write!(f, "/sign-in/{board}/{session}"),
            ShellRoute::Preview(board, session) => write!(f, "/preview/{board}/{session}"),
        }
    }
}

pub(crate) fn page(world: &World, route: &ShellRoute, _: &Clock) -> Option<Page> {
    let (board, session) = route.session();
    let board = world.board(board)?;
    let session = board.facts.get(session)?;
    match route {
        ShellRoute::Terminal(..) | ShellRoute::SignIn(..) => terminal::page(world, board, session, *route),
        ShellRoute::Preview(..) => Some(preview::page(board, session)),
    }
}

/// The ways to them, for a thread's toolbar and a session's menu.
pub(crate) fn actions(board: &Known, session: &Session) -> Vec<Action> {
    let terminal = Action::opens("Terminal", Route::Shell(ShellRoute::Terminal(board.id, session.id))).icon(Icon::Run);
    let preview = Action::opens("Preview…", Route::Shell(ShellRoute::Preview(board.id, session.id))).icon(Icon::Fetch);
    std::iter::once(terminal).chain(may_serve(session).then_some(preview)).collect()
}

/// What they add to the foot of a session's thread.
pub(crate) fn foot(board: &Known, session: &Session) -> Vec<Row> {
    terminal::sign_in(board, session).into_iter().collect()
}
