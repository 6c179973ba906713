//! The list of changed files, with Commit and Push.

use reins_model::files::{ChangeKind, Changes, FileChange};

use super::{FilesAct, FilesRoute, Progress, Publishing, Scene, act, shown};
use crate::*;

/// "3 files · +12 −4".
pub fn summary(changes: &Changes) -> String {
    format!("{} · +{} −{}", words::count(changes.total as usize, "file"), changes.added, changes.removed)
}

pub fn counts(change: &FileChange) -> String {
    change.lines.map(|(added, removed)| format!("+{added} −{removed}")).unwrap_or_default()
}

/// What became of the file, unless it was merely edited.
pub fn change_words(change: &FileChange) -> String {
    let kind = match (change.kind, &change.renamed_from) {
        (_, Some(old)) => format!("Renamed from {}", shown(old)),
        (ChangeKind::Added, _) => "New".into(),
        (ChangeKind::Deleted, _) => "Deleted".into(),
        _ => String::new(),
    };
    let lines = if change.lines.is_none() { "Not compared by line" } else { "" };
    words::dotted([kind.as_str(), lines, if change.uncommitted { "" } else { "Committed" }])
}

pub(super) fn rows(scene: &Scene, changes: &Changes) -> Vec<Row> {
    let mut rows = Vec::from_iter(commit(scene, changes).into_iter().chain(push(scene, changes)));
    if changes.total == 0 {
        let empty = Row::new(RowKind::Empty, "none", "No changes").icon(Icon::Changes);
        rows.push(empty.detail("What is edited in this session’s folder appears here."));
        return rows;
    }
    rows.push(Row::new(RowKind::Heading, "files", summary(changes)));
    rows.extend(changes.files.iter().map(|change| file(scene, change)));
    let next = |from| {
        scene.next_page(
            FilesRoute::Changes { whose: scene.whose, from },
            format!("From file {} of {}", from + 1, changes.total),
        )
    };
    rows.extend(changes.next.map(next));
    rows
}

pub(super) fn progress(progress: &Progress) -> Row {
    let (doing, thing) = if progress.is_push { ("Pushing…", "push") } else { ("Committing…", "commit") };
    let row = |icon, text: &str| Row::new(RowKind::Notice, "progress", text).icon(icon);
    match &progress.state {
        Publishing::UnderWay => row(Icon::Working, doing),
        Publishing::Unheard => row(Icon::Offline, &format!("The link was lost during the {thing}."))
            .detail("It may have been done. It is not sent again, and its outcome will show here."),
        Publishing::Ended(Ok(said)) => row(Icon::Done, said),
        Publishing::Ended(Err(reason)) => {
            let row = row(Icon::Failed, &format!("There was a problem with the {thing}."));
            Row { attention: true, ..row.detail(reins_model::limits::clip(reason, reins_model::limits::LINE_BYTES)) }
        }
    }
}

fn file(scene: &Scene, change: &FileChange) -> Row {
    let (icon, seen) = match is_as_seen(scene, change) {
        Some(true) => (Icon::Done, "Seen"),
        Some(false) => (Icon::Edit, "Changed since you looked"),
        None => (Icon::File, ""),
    };
    let dir = shown(&change.file.parent().unwrap_or_default());
    let row = Row::new(RowKind::Item, format!("file/{}", change.file.escaped()), shown(&change.file.name()));
    let row = row.icon(icon).detail(words::dotted([dir.as_str(), &change_words(change), seen]));
    Row { aside: counts(change), ..row.opens(Route::Files(FilesRoute::diff(scene.whose, change))) }
}

/// None if its diff has not been opened.
fn is_as_seen(scene: &Scene, change: &FileChange) -> Option<bool> {
    Some(*scene.review?.seen.get(&change.file)? == change.version)
}

fn commit(scene: &Scene, changes: &Changes) -> Option<Row> {
    let files = words::count(changes.uncommitted as usize, "file");
    let branch = words::visible(changes.branch.as_deref().unwrap_or("a detached head"));
    let moved = changes.files.iter().filter(|it| it.uncommitted && is_as_seen(scene, it) == Some(false)).count();
    let mut question = format!("Commit {files} on {branch}?");
    if moved > 0 {
        question += &format!(" {} changed after you looked.", words::count(moved, "file"));
    }
    if scene.session.run.is_some() {
        question += &format!(" @{} is still at work.", scene.session.handle);
    }
    let commit = act(FilesAct::Commit { whose: scene.whose, digest: changes.digest.clone() });
    let message = Field::new(FieldKind::Prose, "Message", "What changed, and why");
    let action = Action::new("Commit…", &commit).primary().confirm(question).form("Commit", [message]);
    let row = Row::new(RowKind::Item, "commit", format!("{files} to commit")).detail(format!("On {branch}"));
    (changes.uncommitted > 0).then(|| offering(scene, row, action))
}

fn push(scene: &Scene, changes: &Changes) -> Option<Row> {
    let commits = words::count(changes.unpushed.filter(|count| *count > 0)? as usize, "commit");
    let branch = words::visible(changes.branch.as_deref()?);
    let action = Action::new("Push", &act(FilesAct::Push { whose: scene.whose }));
    let row = Row::new(RowKind::Item, "push", format!("{commits} to push")).detail(format!("On {branch}"));
    Some(offering(scene, row, action.confirm(format!("Push {commits} on {branch}?"))))
}

fn offering(scene: &Scene, row: Row, action: Action) -> Row {
    let latest = scene.review.and_then(|it| it.progress.as_ref());
    let is_idle = latest.is_none_or(|it| matches!(it.state, Publishing::Ended(_)));
    if scene.is_fresh && is_idle { row.action(action) } else { row }
}
