//! A folder's uncommitted changes, as text for an agent.

use std::ffi::OsStr;
use std::path::Path;

use reins_model::limits::{INHERITED_BYTES, clip};

use crate::git::Git;

/// The diff, then the files that git does not track yet. None if git cannot say.
pub async fn uncommitted(dir: &Path, path: &OsStr) -> Option<String> {
    let git = Git::reading(dir, path).await.ok()?;
    let new = git.start_of(&["ls-files", "--others", "--exclude-standard"], INHERITED_BYTES).await.ok()?;
    let diff = ["diff", "HEAD", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all", "--", "."];
    let diff = git.start_of(&diff, INHERITED_BYTES).await.unwrap_or_default();
    let [diff, new] = [diff, new].map(|bytes| clip(&String::from_utf8_lossy(&bytes), INHERITED_BYTES / 2));
    Some(if new.is_empty() { diff } else { format!("{diff}\nNew files:\n{new}") })
}
