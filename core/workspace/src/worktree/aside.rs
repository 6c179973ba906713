//! Setting aside what git does not hold, and putting it back.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use glob::{MatchOptions, Pattern};

use super::record::{Record, Slot};
use crate::disk::{At, present};
use crate::snapshot::Stamp;

/// Deletes only what is known to be replaceable, so a file that nobody foresaw is kept.
pub(super) struct Sieve {
    pub(super) top: PathBuf,
    /// From the top.
    pub(super) replaceable: HashSet<PathBuf>,
    /// A file that was written after this is not known to be replaceable after all.
    pub(super) inspected: Option<SystemTime>,
    pub(super) prefix: PathBuf,
    pub(super) build_output: Vec<String>,
}

impl Sieve {
    /// Leaves `top` holding what is to be set aside, or deletes it if that is nothing.
    pub(super) fn sift(&self) -> Result<(), String> {
        let trimmed = self.build_output.iter().map(|it| it.trim_start_matches("./").trim_matches('/'));
        let patterns: Vec<_> = trimmed.filter_map(|it| Pattern::new(it).ok()).collect();
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let listed = |path: &Path| {
            path.strip_prefix(&self.prefix)
                .is_ok_and(|path| patterns.iter().any(|it| it.matches_path_with(path, options)))
        };
        let (mut next, mut seen) = (vec![(PathBuf::new(), false)], Vec::new());
        while let Some((dir, built)) = next.pop() {
            let real = self.top.join(&dir);
            // Go's module cache, for one, is read-only.
            if real.metadata().is_ok_and(|it| it.permissions().mode() & 0o700 != 0o700) {
                let _ = fs::set_permissions(&real, Permissions::from_mode(0o700));
            }
            let nested = present(&real.join(".git")) && !self.replaceable.contains(&dir.join(".git"));
            let Some(entries) = fs::read_dir(&real).ok().filter(|_| !nested) else { continue };
            let built = built || self.is_cache(&dir);
            for entry in entries.collect::<io::Result<Vec<_>>>().at(&real)? {
                let path = dir.join(entry.file_name());
                let built = built || entry.file_name() == "node_modules" || listed(&path);
                if entry.file_type().at(&real)?.is_dir() {
                    next.push((path, built));
                } else if built
                    || self.replaceable.contains(&path)
                        && entry.metadata().is_ok_and(|it| Some(Stamp::from(&it).changed) <= self.inspected)
                {
                    // What cannot be deleted, such as a container's files, is set aside.
                    let _ = fs::remove_file(entry.path());
                }
            }
            seen.push(real);
        }
        for dir in seen.iter().rev() {
            let _ = fs::remove_dir(dir);
        }
        Ok(())
    }

    fn is_cache(&self, dir: &Path) -> bool {
        !self.prefix.starts_with(dir) && self.top.join(dir).join("CACHEDIR.TAG").is_file()
    }
}

/// Overwrites nothing. Returns what the person should know.
pub(super) fn put_back(slot: &Slot, record: &Record) -> Result<Option<String>, String> {
    let aside = slot.aside(record);
    if !present(&aside) {
        return Ok(None);
    }
    merge(&aside, &slot.folder(record)).at(&aside)?;
    if !present(&aside) {
        return Ok(Some("The files that were set aside are back.".into()));
    }
    let shelved = slot.shelve(record, &aside)?;
    Ok(Some(format!("Some files that were set aside have no free place in it, and are in {}.", shelved.display())))
}

fn merge(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        match to.symlink_metadata() {
            Err(_) => fs::rename(from, to)?,
            Ok(there) if there.is_dir() && entry.file_type()?.is_dir() => {
                // An empty folder is a submodule's, and git will not clone into one that has files.
                if fs::read_dir(&to)?.next().is_some() || present(&from.join(".git")) {
                    merge(&from, &to)?;
                }
            }
            Ok(_) if same(&from, &to) => fs::remove_file(from)?,
            Ok(_) => {}
        }
    }
    let _ = fs::remove_dir(from);
    Ok(())
}

/// Whether both are files with the same bytes, or links with the same text.
pub(super) fn same(a: &Path, b: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        let (first, second) = (a.symlink_metadata()?, b.symlink_metadata()?);
        if !first.is_file() || !second.is_file() {
            return Ok(a.read_link()? == b.read_link()?);
        }
        let (mut a, mut b) = (BufReader::new(File::open(a)?), BufReader::new(File::open(b)?));
        loop {
            let (left, right) = (a.fill_buf()?, b.fill_buf()?);
            let count = left.len().min(right.len());
            if count == 0 || left[..count] != right[..count] {
                return Ok(left.is_empty() && right.is_empty());
            }
            a.consume(count);
            b.consume(count);
        }
    };
    compare().unwrap_or(false)
}
