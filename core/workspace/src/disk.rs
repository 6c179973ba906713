//! Work on the disk: off the async threads, with failures put in a person's words.

use std::io::{self, ErrorKind};
use std::path::Path;

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|_| "The work was cut off. Try again.".to_owned())?
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, String>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, String> {
        self.map_err(|error| {
            format!("Reins could not use {}: {error}. Put that right, then try again.", path.display())
        })
    }
}

/// Unlike `Path::exists`, true of a link that leads nowhere.
pub(crate) fn present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn remove_tree(dir: &Path) -> Result<(), String> {
    match std::fs::remove_dir_all(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.at(dir),
    }
}
