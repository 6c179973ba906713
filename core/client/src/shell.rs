//! A session's terminal, and the previews of its dev servers.

use reins_view::shell::{ShellAct, ShellRoute};
use reins_view::{Done, Problem};

use crate::Client;

impl Client {
    /// Keeps what a screen shows up to date. It is dropped when the screen's last reader closes it.
    pub(crate) async fn keep_shell(self, route: ShellRoute) {
        match route {}
    }

    pub(crate) async fn perform_shell(&self, act: ShellAct, _: &[String]) -> Result<Done, Problem> {
        match act {}
    }
}
