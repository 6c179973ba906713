//! Which folder a session has, for a device that asks to look into it.

use std::ffi::OsString;
use std::path::PathBuf;

use reins_link::Home;
use reins_model::{SessionId, Workplace};
use reins_workspace::Folder;

use crate::clis::Clis;
use crate::settings::{SettingsFile, read_small, replace_file};
use crate::worktree;

/// The folder, and the `PATH` that runs get. Only a project, one of its worktrees, or where a helper has run is served.
pub fn folder(home: &Home, place: &Workplace) -> Result<(Folder, OsString), String> {
    let path = Clis::remembered(&home.data.join("node")).path();
    let folder = match &place.worktree {
        Some(worktree) => worktree::of(home, worktree)?.0.folder(&path)?,
        None if place.apart => {
            let dir = read_small(&note(home, place.session)).ok().and_then(|dir| String::from_utf8(dir).ok());
            Folder::new(dir.ok_or("That helper has not begun work in its folder.")?.as_ref(), &path)
        }
        None if SettingsFile::of(home).load().settings.is_some_and(|it| it.projects.contains(&place.project)) => {
            Folder::new(place.project.as_ref(), &path)
        }
        None => return Err("That folder is no longer a project on its machine.".to_owned()),
    };
    Ok((folder, path))
}

/// Remembers where a helper with a folder of its own is about to run.
pub(crate) fn remember(home: &Home, session: SessionId, dir: &str) -> std::io::Result<()> {
    reins_link::private_folder(&home.data.join("node/folders"))?;
    replace_file(&note(home, session), dir.as_bytes())
}

fn note(home: &Home, session: SessionId) -> PathBuf {
    home.data.join("node/folders").join(session.to_string())
}
