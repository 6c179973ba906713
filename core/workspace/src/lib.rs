//! A session's folder: git, worktrees, files and terminals.

mod changes;
mod disk;
mod folder;
mod git;
mod proof;
mod snapshot;
mod worktree;

pub use changes::uncommitted;
pub use folder::{Download, Folder};
pub use git::is_repository;
pub use proof::Baseline;
pub use worktree::{Ensured, Removal, Worktree};
