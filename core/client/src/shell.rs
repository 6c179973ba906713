//! A session's terminal, and the previews of its dev servers.

mod console;
mod gate;
mod preview;
mod terminal;

pub use console::{Console, Glance};
use reins_link::Stream;
use reins_model::Session;
use reins_model::shell::{ShellOpening, TerminalKey};
use reins_model::wire::{Lane, Opening};
use reins_view::shell::{ShellAct, ShellRoute};
use reins_view::{Done, Problem, Route};
pub use terminal::Terminal;

use crate::Client;

impl Client {
    /// Keeps what a screen shows up to date. It is dropped when the screen's last reader closes it.
    pub(crate) async fn keep_shell(self, route: ShellRoute) {
        match route {
            // Each reader has a [`Terminal`] of its own, with its own size and place in the scrollback.
            ShellRoute::Terminal(..) | ShellRoute::SignIn(..) => {}
            ShellRoute::Preview(board, session) => self.keep_previews(board, session).await,
        }
    }

    pub(crate) async fn perform_shell(&self, act: ShellAct, _: &[String]) -> Result<Done, Problem> {
        match act {
            ShellAct::Close { board, session, sign_in } => {
                let route = if sign_in { ShellRoute::SignIn } else { ShellRoute::Terminal }(board, session);
                self.close_terminal(route).await?;
                let thread = self.session_of(route)?.thread;
                Ok(Done::Open { link: Route::Thread(board, thread).link() })
            }
        }
    }

    /// Returns when its processes have gone.
    pub async fn close_terminal(&self, route: ShellRoute) -> Result<(), Problem> {
        let key = self.terminal_key(route)?;
        self.shell_stream(route, Lane::Interactive, ShellOpening::CloseTerminal { key }).await.map(drop)
    }

    /// Waits, briefly, until the session's board has been heard or has failed to answer.
    async fn heard_from(&self, route: ShellRoute) {
        let done = |board: &crate::boards::Board| board.failed || board.replica.known.is_live();
        self.patiently(|state| state.boards.get(&route.session().0).is_none_or(done).then_some(())).await;
    }

    fn terminal_key(&self, route: ShellRoute) -> Result<TerminalKey, Problem> {
        let session = self.session_of(route)?;
        let key = self.read(|world| route.terminal(world.board(route.session().0)?, &session));
        key.ok_or_else(|| Problem::new("Reins does not know how that agent signs in. Do it in its terminal."))
    }

    fn session_of(&self, route: ShellRoute) -> Result<Session, Problem> {
        let (board, session) = route.session();
        let found = self.read(|world| world.board(board)?.facts.get::<Session>(session).cloned());
        found.ok_or_else(|| Problem::new("That session was removed, or has not synced yet."))
    }

    async fn shell_stream(&self, route: ShellRoute, lane: Lane, open: ShellOpening) -> Result<Stream, Problem> {
        self.stream(route.session().0, self.session_of(route)?.machine, lane, &Opening::Shell { open }).await
    }
}
