//! Bringing the ignored files that a project's `copy` names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::record::{Record, Slot};
use super::{Worktree, some_of};
use crate::disk::{At, present};
use crate::git::{ACTING, Git, as_path, fields};

pub(super) fn check(patterns: &[String]) -> Result<(), String> {
    let inside = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
    match patterns.iter().find(|it| it.is_empty() || !Path::new(it).components().all(inside)) {
        Some(bad) => {
            Err(format!("`copy` can name only files inside the project. Take \"{bad}\" out of it in wake.toml."))
        }
        None => Ok(()),
    }
}

/// The project's ignored files that `copy` names, from the project's folder.
pub(super) async fn named(worktree: &Worktree, path: &OsStr) -> Result<Vec<PathBuf>, String> {
    if worktree.copy.is_empty() {
        return Ok(Vec::new());
    }
    let mut args: Vec<_> =
        ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"].map(String::from).into();
    for pattern in worktree.copy.iter().map(|it| it.trim_end_matches('/')) {
        args.extend([format!(":(glob){pattern}"), format!(":(glob){pattern}/**")]);
    }
    let listed = Git::reading(&worktree.project, path).await?.patience(ACTING).run(&args).await?;
    // A nested repository is listed as a folder.
    Ok(fields(&listed).filter(|it| !it.ends_with(b"/")).map(as_path).collect())
}

/// Overwrites nothing. Returns what the person should know.
pub(super) async fn bring(
    worktree: &Worktree,
    slot: &Slot,
    record: &Record,
    path: &OsStr,
) -> Result<Vec<String>, String> {
    let (files, patterns) = (named(worktree, path).await?, worktree.copy.clone());
    let (project, folder, prefix) = (worktree.project.clone(), slot.folder(record), record.prefix.clone());
    slot.work(move |slot| {
        let (project, draft) = (project.canonicalize().at(&project)?, slot.dir.join("copy"));
        let mut refused = Vec::new();
        for file in &files {
            let (from, to) = (project.join(file), folder.join(&prefix).join(file));
            let linked = to.ancestors().skip(1).take_while(|it| *it != folder).any(Path::is_symlink);
            if linked || !from.canonicalize().is_ok_and(|real| real.starts_with(&project)) {
                refused.push(file.clone());
            } else if !present(&to) {
                copy(&from, &to, &draft, &project, &folder.join(&prefix)).at(&from)?;
            }
        }
        let plain = patterns.iter().filter(|it| !it.contains(['*', '?', '['])).map(|it| it.trim_start_matches("./"));
        let (mut notes, mut missing) = (Vec::new(), Vec::new());
        for name in plain.filter(|name| !files.iter().any(|it| it.starts_with(name))) {
            let out = project.join(name).canonicalize().is_ok_and(|real| !real.starts_with(&project));
            if out { refused.push(name.into()) } else { missing.push(name) }
        }
        if !refused.is_empty() {
            notes.push(format!("Not copied, since a link leads out of the project: {}.", some_of(&refused)));
        }
        if !missing.is_empty() {
            notes.push(format!("Not copied, since the project has no such ignored file: {}.", some_of(&missing)));
        }
        Ok(notes)
    })
    .await
}

/// By way of `draft`, so that half a file is never taken for the whole.
fn copy(from: &Path, to: &Path, draft: &Path, project: &Path, checkout: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if let Ok(target) = from.read_link() {
        // An absolute link would let the session write to the project's own file.
        let target = match from.canonicalize()?.strip_prefix(project) {
            Ok(inner) if target.is_absolute() => checkout.join(inner),
            _ => target,
        };
        return std::os::unix::fs::symlink(target, to);
    }
    let _ = fs::remove_file(draft);
    fs::copy(from, draft)?;
    fs::rename(draft, to)
}
