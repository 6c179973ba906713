//! A project's workflow files.

mod front;
mod schedule;
#[cfg(test)]
mod tests;
mod vigil;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;
use reins_model::{Time, WorkflowInfo, WorkflowText};
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};

pub(crate) use schedule::Schedule;
pub(crate) use vigil::Vigil;

use crate::settings::{quoted, read_plain};

/// Where a project keeps them.
pub const FOLDER: &str = ".reins/workflows";
/// The files of one project that are read.
pub const MOST_FILES: usize = 64;

/// Each workflow in `project`, by name. One that cannot run has a `problem` and no `trigger`.
pub fn list(project: &Path, now: Time) -> Vec<WorkflowInfo> {
    let broken = |name, problem| WorkflowInfo { name, problem: Some(problem), ..WorkflowInfo::default() };
    let (names, folder) = match folder(project).and_then(|folder| Ok((names(&folder)?, folder))) {
        Ok(found) => found,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Vec::new(),
        Err(error) => return vec![broken(FOLDER.to_owned(), format!("{FOLDER} cannot be read: {error}."))],
    };
    let describe = |(place, name): (usize, String)| {
        if place == MOST_FILES {
            let problem = format!("A project can have {MOST_FILES} workflows. This one and any after it are not read.");
            return broken(name, problem);
        }
        let file = match contents(&folder, &name) {
            Ok(file) => file,
            Err(problem) => return broken(name, problem),
        };
        let info = match front::text(&file).and_then(|text| front::parse(text, now)) {
            Ok(info) => WorkflowInfo { name, ..info },
            Err(mistake) => broken(name.clone(), mistake.located(&name)),
        };
        WorkflowInfo { digest: digest_of(&file), ..info }
    };
    names.into_iter().enumerate().map(describe).collect()
}

/// The file as it is now, even if its front matter has a mistake. Trust it only as far as its digest is approved.
pub fn read(project: &Path, name: &str) -> Result<WorkflowText, String> {
    let folder = folder(project).map_err(|error| unreadable(name, &error))?;
    let file = contents(&folder, name)?;
    let text = front::text(&file).map_err(|mistake| mistake.located(name))?;
    let prompt_at = front::split(text).map_or(text.len(), |parts| parts.prompt_at);
    Ok(WorkflowText { digest: digest_of(&file), text: text.to_owned(), prompt_at })
}

const NAME_BYTES: usize = 100;

fn folder(project: &Path) -> io::Result<OwnedFd> {
    let project = rustix::fs::open(project, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    FOLDER.split('/').try_fold(project, |folder, name| open(&folder, name, OFlags::DIRECTORY))
}

/// Follows no link, since an agent can write here and what is read goes to devices. Waits for no pipe's writer.
fn open(folder: &OwnedFd, name: &str, flags: OFlags) -> io::Result<OwnedFd> {
    let flags = flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::openat(folder, name, flags, Mode::empty()).map_err(|error| {
        match rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(|it| FileType::from_raw_mode(it.st_mode))
        {
            Ok(FileType::Symlink) => io::Error::other(format!("{name} is a symbolic link, which is not followed")),
            _ => error.into(),
        }
    })
}

/// The first few, and one more if there are too many. Editors and Macs leave hidden files that end in `.md`.
fn names(folder: &OwnedFd) -> io::Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in Dir::read_from(folder)? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        names.extend(file.strip_suffix(".md").filter(|_| !file.starts_with('.')).map(str::to_owned));
        if names.len() > MOST_FILES + 1 {
            names.pop_last();
        }
    }
    Ok(names)
}

fn contents(folder: &OwnedFd, name: &str) -> Result<Vec<u8>, String> {
    let is_odd = |c: char| c == '/' || c == char::REPLACEMENT_CHARACTER || c.is_control();
    if !(1..=NAME_BYTES).contains(&name.len()) || name.starts_with('.') || name.contains(is_odd) {
        return Err(format!(
            "{} cannot be a workflow's name. Use up to {NAME_BYTES} bytes of plain text.",
            quoted(name)
        ));
    }
    let file = open(folder, &format!("{name}.md"), OFlags::empty());
    file.and_then(|file| read_plain(File::from(file))).map_err(|error| unreadable(name, &error))
}

fn unreadable(name: &str, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => format!("This project has no workflow {}.", quoted(name)),
        _ => format!("The workflow {} cannot be read: {error}.", quoted(name)),
    }
}

fn digest_of(file: &[u8]) -> String {
    HEXLOWER.encode(digest(&SHA256, file).as_ref())
}
