//! Reads and replaces small files that other programs also touch.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::iter::successors;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Replaces the file that `path` leads to, whole or not at all. It keeps its mode; a new one is the owner's alone.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = links(path).last().unwrap_or_else(|| path.to_owned());
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(bytes)?;
    if let Ok(old) = fs::metadata(&target) {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&target)?;
    File::open(folder)?.sync_all()
}

/// The contents of a plain file of at most 1 MiB.
pub(crate) fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would otherwise wait for a writer.
    read_plain(File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?))
}

/// As [`read_small`], for a file that is open.
pub(crate) fn read_plain(file: File) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    Ok(bytes)
}

/// `path`, then each place that it links to in turn. The last need not exist.
pub(super) fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    successors(Some(path.to_owned()), |link| Some(link.parent()?.join(fs::read_link(link).ok()?))).take(MOST_LINKS)
}

pub(super) const FILE_BYTES: usize = 1 << 20;
const MOST_LINKS: usize = 32;
