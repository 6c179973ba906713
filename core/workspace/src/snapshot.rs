//! Versions of files, in commits and on the disk, and the lines between two of them. Writes only to a folder of its own.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::fs::{Metadata, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::disk::{At, blocking};
use crate::git::{Git, as_path, fields, quoted};

/// A larger file is not read, and so has no count of lines.
pub(crate) const FILE_BYTES: u64 = 16 << 20;
/// What one capture reads in all, smallest files first.
const BUDGET: (usize, u64) = (5_000, 64 << 20);
pub(crate) const LINK: u32 = 0o120_000;
pub(crate) const SUBMODULE: u32 = 0o160_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    Absent,
    Object {
        mode: u32,
        id: String,
    },
    /// Too large, one too many, or not a file.
    Unread(Stamp),
}

/// Differs whenever the file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) bytes: u64,
    pub(crate) mode: u32,
    /// Unlike the time of modification, this is also moved by a rename, and cannot be set.
    pub(crate) changed: SystemTime,
}

/// Each path's version before and after.
pub(crate) type Pairs = BTreeMap<PathBuf, (Version, Version)>;

pub(crate) struct Difference {
    pub(crate) path: PathBuf,
    pub(crate) renamed_from: Option<PathBuf>,
    /// Added and removed. None if it is binary or was not read.
    pub(crate) lines: Option<(u32, u32)>,
}

pub(crate) struct Dirty {
    pub(crate) committed: Version,
    /// A commit of everything would delete it, even if it is still there as an ignored file.
    pub(crate) gone: bool,
}

/// A store of objects beside the repository's.
pub(crate) struct Scratch {
    /// Sees only this store, since git touches any object that it is asked to write and finds elsewhere.
    writer: Git,
    /// Sees both stores.
    pub(crate) reader: Git,
    objects: PathBuf,
    dir: Arc<TempDir>,
}

impl Scratch {
    /// `git` is at the top of the repository.
    pub(crate) async fn new(git: &Git) -> Result<Scratch, String> {
        let objects = git.place(&["--git-path", "objects"]).await?;
        let dir = tempfile::Builder::new().prefix("reins-").permissions(Permissions::from_mode(0o700)).tempdir();
        Ok(Scratch::over(git, objects, Arc::new(dir.at(&std::env::temp_dir())?)))
    }

    /// The same store, through a newer reading of the repository's settings.
    pub(crate) fn with(&self, git: &Git) -> Scratch {
        Scratch::over(git, self.objects.clone(), self.dir.clone())
    }

    fn over(git: &Git, objects: PathBuf, dir: Arc<TempDir>) -> Scratch {
        let config = [
            ("core.looseCompression", "0"),
            ("core.fsync", "none"),
            ("core.safecrlf", "false"),
            ("core.splitIndex", "false"),
            ("core.sparseCheckout", "false"),
            ("core.ignoreCase", "false"),
        ];
        let writer = config.iter().fold(git.clone(), |git, (key, value)| git.config(key, value));
        let writer = writer.env("GIT_OBJECT_DIRECTORY", dir.path()).env("GIT_INDEX_FILE", dir.path().join("none"));
        let reader = writer.clone().env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&objects));
        Scratch { writer, reader, objects, dir }
    }

    /// What is on the disk at each path.
    pub(crate) async fn capture(&self, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Version>, String> {
        let mut result = self.try_capture(paths.clone()).await;
        // A busy agent can delete a file between our look and git's.
        for _ in 0..2 {
            if result.is_err() {
                result = self.try_capture(paths.clone()).await;
            }
        }
        result
    }

    async fn try_capture(&self, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Version>, String> {
        let links = tempfile::tempdir_in(self.dir.path()).at(self.dir.path())?;
        let (top, texts) = (self.writer.dir.clone(), links.path().to_owned());
        let (mut versions, read, input) = blocking(move || {
            let mut found: Vec<_> = paths.into_iter().map(|path| (Stamp::of(&top, &path), path)).collect();
            found.sort_by_key(|(stamp, _)| stamp.map(|it| it.bytes));
            let (mut versions, mut read, mut input, mut bytes) = (BTreeMap::new(), Vec::new(), String::new(), 0);
            for (stamp, path) in found {
                bytes += stamp.map_or(0, |it| it.bytes);
                let fits = |stamp: &Stamp| stamp.bytes <= FILE_BYTES && read.len() < BUDGET.0 && bytes <= BUDGET.1;
                let source = match stamp.filter(fits).and_then(|it| it.git_mode()) {
                    Some(LINK) => link_text(&top.join(&path), texts.join(read.len().to_string())).map(|it| (LINK, it)),
                    Some(mode) if readable(&top.join(&path)) => Some((mode, path.clone())),
                    _ => None,
                };
                if let Some((mode, source)) = source {
                    input += &(quoted(&source) + "\n");
                    read.push((path, mode));
                } else {
                    versions.insert(path, stamp.map_or(Version::Absent, Version::Unread));
                }
            }
            Ok((versions, read, input))
        })
        .await?;
        if !read.is_empty() {
            let ids = self.writer.feed(&["hash-object", "-w", "--stdin-paths"], input.as_bytes()).await?;
            for ((path, mode), id) in read.into_iter().zip(String::from_utf8_lossy(&ids).lines()) {
                versions.insert(path, Version::Object { mode, id: id.into() });
            }
        }
        Ok(versions)
    }

    /// The pairs that differ, in order of path, with renames found.
    pub(crate) async fn compare(&self, pairs: &Pairs) -> Result<Vec<Difference>, String> {
        let (mut differences, mut sides) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (path, (before, after)) in pairs.iter().filter(|(_, (before, after))| before != after) {
            if [before, after]
                .iter()
                .any(|it| matches!(it, Version::Unread(_) | Version::Object { mode: SUBMODULE, .. }))
            {
                differences.push(Difference { path: path.clone(), renamed_from: None, lines: None });
                continue;
            }
            for (side, version) in sides.iter_mut().zip([before, after]) {
                if let Version::Object { mode, id } = version {
                    side.extend(entry(*mode, id, path));
                }
            }
        }
        if sides.iter().any(|side| !side.is_empty()) {
            let (before, after) = tokio::try_join!(self.tree(&sides[0]), self.tree(&sides[1]))?;
            let diff = ["diff-tree", "-r", "-z", "-M", "--numstat", "--no-ext-diff", "--no-textconv", &before, &after];
            let git = self.reader.clone().config("core.bigFileThreshold", &FILE_BYTES.to_string());
            let output = git.run(&diff).await?;
            let mut fields = fields(&output);
            differences.extend(std::iter::from_fn(|| numstat(&mut fields)));
        }
        differences.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(differences)
    }

    /// The lines that differ, as git's attributes for `path` have it. Modes are left out.
    pub(crate) async fn patch(&self, path: &Path, before: &Version, after: &Version) -> Result<Vec<u8>, String> {
        let [before, after] = [before, after].map(|side| match side {
            Version::Object { id, .. } => entry(0o100_644, id, path),
            _ => Vec::new(),
        });
        let (before, after) = tokio::try_join!(self.tree(&before), self.tree(&after))?;
        let git = self.reader.clone().config("diff.suppressBlankEmpty", "false");
        git.run(&["diff-tree", "-r", "-U3", "--no-ext-diff", "--no-textconv", &before, &after]).await
    }

    /// Keeps `bytes` as git would keep a file at `path`, and gives their id.
    pub(crate) async fn store(&self, path: &Path, bytes: &[u8]) -> Result<String, String> {
        let args = ["hash-object", "-w", "--stdin", "--path"].map(OsStr::new);
        let id = self.writer.feed(&[&args[..], &[path.as_os_str()]].concat(), bytes).await?;
        Ok(String::from_utf8_lossy(&id).trim_end().into())
    }

    /// A tree of these entries alone, so that the cost follows the change and not the repository.
    async fn tree(&self, entries: &[u8]) -> Result<String, String> {
        let dir = tempfile::tempdir_in(self.dir.path()).at(self.dir.path())?;
        let git = self.writer.clone().env("GIT_INDEX_FILE", dir.path().join("index"));
        if !entries.is_empty() {
            git.feed(&["update-index", "-z", "--index-info"], entries).await?;
        }
        git.text(&["write-tree", "--missing-ok"]).await
    }
}

impl Stamp {
    /// None if git would say that there is nothing at `path`, as when a link has replaced one of its folders.
    pub(crate) fn of(top: &Path, path: &Path) -> Option<Stamp> {
        let linked = path.ancestors().skip(1).any(|it| !it.as_os_str().is_empty() && top.join(it).is_symlink());
        let found = top.join(path).symlink_metadata().ok().filter(|_| !linked)?;
        (!found.is_dir() || top.join(path).join(".git").exists()).then(|| Stamp::from(&found))
    }

    pub(crate) fn git_mode(&self) -> Option<u32> {
        match self.mode & 0o170_000 {
            0o100_000 => Some(if self.mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 }),
            LINK => Some(LINK),
            _ => None,
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let changed = self.changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        write!(out, "{:x}-{:x}", self.bytes, changed.as_nanos())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Version::Absent => write!(out, "none"),
            Version::Object { mode, id } => write!(out, "{mode:o}-{id}"),
            Version::Unread(stamp) => stamp.fmt(out),
        }
    }
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Stamp {
        let since = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0));
        Stamp { bytes: file.len(), mode: file.mode(), changed: SystemTime::UNIX_EPOCH + since }
    }
}

/// Each path `under` one in `git`'s folder that is untracked or not as committed, from the top.
/// `submodules` is the value of `--ignore-submodules`: looking inside one would run its filters.
pub(crate) async fn dirty(git: &Git, submodules: &str, under: &Path) -> Result<BTreeMap<PathBuf, Dirty>, String> {
    let ignore = format!("--ignore-submodules={submodules}");
    let args = ["status", "--porcelain=v2", "-z", "--no-renames", "-uall", &ignore, "--"].map(OsStr::new);
    let output = git.run(&[&args[..], &[under.as_os_str()]].concat()).await?;
    let mut paths = BTreeMap::new();
    for line in fields(&output) {
        let (count, committed) = match line[0] {
            b'1' => (9, Some((3, 6))),
            b'u' => (11, Some((4, 8))),
            b'?' => (2, None),
            _ => continue,
        };
        let words: Vec<_> = line.splitn(count, |&byte| byte == b' ').collect();
        if let Some(path) = words.get(count - 1) {
            let committed = committed.map_or(Version::Absent, |(mode, id)| version(words[mode], words[id]));
            let gone = line[0] == b'1' && words[5] == b"000000";
            paths.entry(as_path(path.strip_suffix(b"/").unwrap_or(path))).or_insert(Dirty { committed, gone }).gone =
                gone;
        }
    }
    Ok(paths)
}

/// What differs between two commits, of which None is the empty one.
pub(crate) async fn between(git: &Git, from: Option<&str>, to: Option<&str>) -> Result<Pairs, String> {
    if from == to {
        return Ok(Pairs::new());
    }
    let empty = if from.and(to).is_none() {
        git.text(&["hash-object", "-t", "tree", "/dev/null"]).await?
    } else {
        String::new()
    };
    let (from, to) = (from.unwrap_or(&empty), to.unwrap_or(&empty));
    Ok(raw(&git.run(&["diff-tree", "-r", "-z", "--raw", "--no-renames", from, to, "--", "."]).await?))
}

/// Reads `--raw -z`. A path that comes twice keeps its first version and its last.
pub(crate) fn raw(output: &[u8]) -> Pairs {
    let (mut pairs, mut fields) = (Pairs::new(), fields(output));
    while let (Some(line), Some(path)) = (fields.next(), fields.next()) {
        if let [old_mode, new_mode, old, new, _] = line[1..].split(|&byte| byte == b' ').collect::<Vec<_>>()[..] {
            pairs.entry(as_path(path)).or_insert((version(old_mode, old), Version::Absent)).1 = version(new_mode, new);
        }
    }
    pairs
}

pub(crate) fn version(mode: &[u8], id: &[u8]) -> Version {
    match u32::from_str_radix(&String::from_utf8_lossy(mode), 8) {
        Ok(mode @ 1..) => Version::Object { mode, id: String::from_utf8_lossy(id).into() },
        _ => Version::Absent,
    }
}

fn entry(mode: u32, id: &str, path: &Path) -> Vec<u8> {
    [format!("{mode:o} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}

fn numstat<'a>(fields: &mut impl Iterator<Item = &'a [u8]>) -> Option<Difference> {
    let mut words = fields.next()?.splitn(3, |&byte| byte == b'\t');
    let mut number = || std::str::from_utf8(words.next()?).ok()?.parse::<u32>().ok();
    let lines = number().zip(number());
    Some(match words.next()? {
        b"" => Difference { renamed_from: Some(as_path(fields.next()?)), path: as_path(fields.next()?), lines },
        path => Difference { renamed_from: None, path: as_path(path), lines },
    })
}

fn readable(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::READ_OK).is_ok()
}

/// Git would follow the link, so it is given a file that holds the link's text.
fn link_text(link: &Path, file: PathBuf) -> Option<PathBuf> {
    std::fs::write(&file, link.read_link().ok()?.as_os_str().as_bytes()).ok().map(|()| file)
}
