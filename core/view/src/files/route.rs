//! Which of a session's files a screen shows, and which page of it.

use std::fmt;

use reins_model::files::{FileChange, FileKind, FilePath, FilesQuery, FolderEntry, Place};
use reins_model::{BoardId, SessionId, derive_id};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Whose {
    pub board: BoardId,
    pub session: SessionId,
}

/// Each page is a screen of its own, so a device holds as little of a huge file as of a small one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FilesRoute {
    Changes {
        whose: Whose,
        from: u32,
    },
    Diff {
        whose: Whose,
        file: FilePath,
        renamed_from: Option<FilePath>,
        turn: Option<Turn<u32>>,
    },
    /// `after` is the last name on the page before, and whether that is a folder.
    Folder {
        whose: Whose,
        dir: FilePath,
        after: Option<(FilePath, bool)>,
    },
    File {
        whose: Whose,
        file: FilePath,
        turn: Option<Turn<Place>>,
    },
    Live {
        whose: Whose,
        file: FilePath,
    },
}

/// Where a later page begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Turn<T> {
    pub from: T,
    /// A hash of the version that the page before was of.
    of: u64,
}

impl<T> Turn<T> {
    pub(super) fn new(from: T, version: &str) -> Turn<T> {
        Turn { from, of: derive_id(0, version.as_bytes()) }
    }

    pub(super) fn is_of(&self, version: &str) -> bool {
        self.of == derive_id(0, version.as_bytes())
    }
}

impl FilesRoute {
    pub fn whose(&self) -> Whose {
        use FilesRoute::*;
        let (Changes { whose, .. }
        | Diff { whose, .. }
        | Folder { whose, .. }
        | File { whose, .. }
        | Live { whose, .. }) = self;
        *whose
    }

    /// What to ask the machine. A live page is followed instead.
    pub fn query(&self) -> Option<FilesQuery> {
        Some(match self.clone() {
            FilesRoute::Changes { from, .. } => FilesQuery::Changes { from },
            FilesRoute::Diff { file, renamed_from, turn, .. } => {
                FilesQuery::Diff { file, renamed_from, from: turn.map_or(0, |it| it.from) }
            }
            FilesRoute::Folder { dir, after, .. } => {
                let kind = |is_folder| if is_folder { FileKind::Folder } else { FileKind::File };
                let after = after.map(|(name, is_folder)| FolderEntry { name, kind: kind(is_folder), bytes: 0 });
                FilesQuery::List { dir, after }
            }
            FilesRoute::File { file, turn, .. } => {
                FilesQuery::Read { file, from: turn.map(|it| it.from).unwrap_or_default() }
            }
            FilesRoute::Live { .. } => return None,
        })
    }

    pub(super) fn folder(whose: Whose, dir: FilePath) -> FilesRoute {
        FilesRoute::Folder { whose, dir, after: None }
    }

    pub(super) fn diff(whose: Whose, change: &FileChange) -> FilesRoute {
        FilesRoute::Diff { whose, file: change.file.clone(), renamed_from: change.renamed_from.clone(), turn: None }
    }

    pub(super) fn source(whose: Whose, file: FilePath) -> FilesRoute {
        FilesRoute::File { whose, file, turn: None }
    }

    pub(super) fn open(whose: Whose, file: FilePath) -> FilesRoute {
        if is_markdown(&file) { FilesRoute::Live { whose, file } } else { FilesRoute::source(whose, file) }
    }

    pub(crate) fn parse(parts: &[&str]) -> Option<FilesRoute> {
        let [kind, board, session, rest @ ..] = parts else { return None };
        let whose = Whose { board: board.parse().ok()?, session: session.parse().ok()? };
        Some(match (*kind, rest) {
            ("changes", []) => FilesRoute::Changes { whose, from: 0 },
            ("changes", [from]) => FilesRoute::Changes { whose, from: from.parse().ok()? },
            ("diff", [file, old, turn @ ..]) => FilesRoute::Diff {
                whose,
                file: path(file)?,
                renamed_from: Some(path(old)?).filter(|it| !it.0.is_empty()),
                turn: match turn {
                    [] => None,
                    [from, of] => Some(Turn { from: from.parse().ok()?, of: of.parse().ok()? }),
                    _ => return None,
                },
            },
            ("files", [dir]) => FilesRoute::folder(whose, path(dir)?),
            ("files", [dir, name, is_folder]) => {
                FilesRoute::Folder { whose, dir: path(dir)?, after: Some((path(name)?, is_folder.parse().ok()?)) }
            }
            ("file", [file]) => FilesRoute::source(whose, path(file)?),
            ("file", [file, offset, lines, of]) => {
                let from = Place { offset: offset.parse().ok()?, lines: lines.parse().ok()? };
                FilesRoute::File { whose, file: path(file)?, turn: Some(Turn { from, of: of.parse().ok()? }) }
            }
            ("live", [file]) => FilesRoute::Live { whose, file: path(file)? },
            _ => return None,
        })
    }

    /// Code needs the whole width.
    pub(crate) fn is_over(&self) -> bool {
        false
    }
}

impl fmt::Display for FilesRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = format!("{}/{}", self.whose().board, self.whose().session);
        match self {
            FilesRoute::Changes { from: 0, .. } => write!(f, "/changes/{whose}"),
            FilesRoute::Changes { from, .. } => write!(f, "/changes/{whose}/{from}"),
            FilesRoute::Diff { file, renamed_from, turn, .. } => {
                write!(f, "/diff/{whose}/{}/{}", part(file), part(&renamed_from.clone().unwrap_or_default()))?;
                turn.iter().try_for_each(|Turn { from, of }| write!(f, "/{from}/{of}"))
            }
            FilesRoute::Folder { dir, after, .. } => {
                write!(f, "/files/{whose}/{}", part(dir))?;
                after.iter().try_for_each(|(name, is_folder)| write!(f, "/{}/{is_folder}", part(name)))
            }
            FilesRoute::File { file, turn, .. } => {
                write!(f, "/file/{whose}/{}", part(file))?;
                turn.iter().try_for_each(|Turn { from, of }| write!(f, "/{}/{}/{of}", from.offset, from.lines))
            }
            FilesRoute::Live { file, .. } => write!(f, "/live/{whose}/{}", part(file)),
        }
    }
}

pub(super) fn is_markdown(file: &FilePath) -> bool {
    let name = file.0.to_ascii_lowercase();
    name.ends_with(b".md") || name.ends_with(b".markdown")
}

/// A path as one part of an address, which is never empty and which no browser or proxy would tidy.
fn part(path: &FilePath) -> String {
    format!(",{}", path.escaped().replace('/', ","))
}

fn path(part: &str) -> Option<FilePath> {
    Some(FilePath::from_escaped(&part.strip_prefix(',')?.replace(',', "/")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Route;

    #[test]
    fn every_screen_has_an_address_whatever_the_file_is_called() {
        let (odd, whose) = (FilePath(b"a,b/../%2F ?#\xff".into()), Whose { board: BoardId(1), session: SessionId(2) });
        for route in [
            FilesRoute::Changes { whose, from: 0 },
            FilesRoute::Changes { whose, from: 500 },
            FilesRoute::Diff { whose, file: odd.clone(), renamed_from: None, turn: None },
            FilesRoute::Diff {
                whose,
                file: "a".into(),
                renamed_from: Some(odd.clone()),
                turn: Some(Turn::new(500, "v")),
            },
            FilesRoute::folder(whose, FilePath::default()),
            FilesRoute::Folder { whose, dir: odd.clone(), after: Some(("..".into(), true)) },
            FilesRoute::File { whose, file: odd.clone(), turn: Some(Turn::new(Place { offset: 9, lines: 3 }, "v")) },
            FilesRoute::Live { whose, file: odd },
        ] {
            let route = Route::Files(route);
            assert!(!route.to_string().contains(['?', '#', ' ']) && !route.to_string().contains("/.."));
            assert_eq!(Route::parse(&route.to_string()), Some(route));
        }
    }
}
