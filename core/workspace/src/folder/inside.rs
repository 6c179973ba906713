//! Opening what is inside a folder. Paths are resolved from an open handle, so a link swapped in meanwhile gains nothing.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use reins_model::files::FilePath;
use reins_model::limits::{LINE_BYTES, clip};
use rustix::fs::OFlags;

use crate::disk::At;
use crate::git::as_path;

pub(super) struct Inside(pub(super) Dir);

impl Inside {
    pub(super) fn new(dir: &Path) -> Result<Inside, String> {
        Dir::open_ambient_dir(dir, cap_std::ambient_authority()).map(Inside).at(dir)
    }

    /// Only a regular file.
    pub(super) fn file(&self, file: &FilePath) -> Result<File, String> {
        let (path, failed) = (relative(file)?, |error| refusal(file, &error));
        let special = || format!("{} is not a regular file, so it cannot be read. Choose another.", shown(file));
        // Merely opening a pipe or a device can disturb whoever uses it.
        if !self.0.metadata(&path).map_err(failed)?.is_file() {
            return Err(special());
        }
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
        let opened = self.0.open_with(&path, OpenOptions::new().read(true).custom_flags(flags)).map_err(failed)?;
        if opened.metadata().map_err(failed)?.is_file() { Ok(opened.into_std()) } else { Err(special()) }
    }
}

pub(super) fn relative(file: &FilePath) -> Result<PathBuf, String> {
    let path = as_path(&file.0);
    if file.0.contains(&0) || !path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
        return Err(outside(file));
    }
    let path: PathBuf = path.components().filter(|it| *it != Component::CurDir).collect();
    Ok(if path.as_os_str().is_empty() { ".".into() } else { path })
}

pub(super) fn refusal(file: &FilePath, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => format!("{} is not in the session's folder. Look at the folder again.", shown(file)),
        ErrorKind::NotADirectory => format!("{} is not a folder, or is not in one.", shown(file)),
        // With no error number, it was not the system that refused.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(file),
        _ => format!("{} could not be read: {error}. Choose another, or use a terminal.", shown(file)),
    }
}

fn outside(file: &FilePath) -> String {
    format!("{} leads outside the session's folder. Only what is inside it can be opened.", shown(file))
}

fn shown(file: &FilePath) -> String {
    if file.0.is_empty() { "The folder".into() } else { clip(&file.to_string(), LINE_BYTES) }
}
