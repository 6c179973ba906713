//! A session's folder: git, worktrees, files and terminals.

mod changes;

pub use changes::uncommitted;
