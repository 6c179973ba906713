//! A session's folder as a device sees it: listings, pages of files, and changes to review.

/// The entries in a page of a folder, or the files in a page of changes.
pub const PAGE_FILES: usize = 500;
