//! A session's files and changes.

use reins_view::files::{FilesAct, FilesRoute};
use reins_view::{Done, Problem};

use crate::Client;

impl Client {
    /// Keeps what a screen shows up to date. It is dropped when the screen's last reader closes it.
    pub(crate) async fn keep_files(self, route: FilesRoute) {
        match route {}
    }

    pub(crate) async fn perform_files(&self, act: FilesAct, _: &[String]) -> Result<Done, Problem> {
        match act {}
    }
}
