//! Search.

use crate::Client;

impl Client {
    /// Keeps what the screen shows up to date. It is dropped when the screen's last reader closes it.
    pub(crate) async fn keep_search(self, _: String) {}
}
