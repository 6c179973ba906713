//! Lines of source, a file's diff, and comments on lines.

use reins_model::files::{CodeSpan, DiffPage, DiffRow, FilePath, Token};
use reins_model::limits::{LINE_BYTES, clip};
use serde::{Deserialize, Serialize};

use super::{Comment, FilesAct, FilesRoute, Scene, Shown, Turn, act, shown};
use crate::*;

/// The line that a comment is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// Escaped, since every line's action carries one.
    file: String,
    line: u64,
    /// The number is of the file as it was.
    removed: bool,
    /// None if it could not be read.
    text: Option<String>,
}

impl Quote {
    pub fn new(file: &FilePath, line: u64, removed: bool, spans: Option<&[CodeSpan]>) -> Quote {
        let text = spans.map(|spans| clip(&words::visible(&plain(spans)), LINE_BYTES));
        Quote { file: file.escaped(), line, removed, text }
    }

    /// The post. The file's name and text are set as code, so that no handle in them wakes anyone.
    pub fn post(&self, handle: &str, comment: &str) -> String {
        let file = shown(&FilePath::from_escaped(&self.file));
        let (ticks, gap) = (fence(&file, 1), if file.contains('`') { " " } else { "" });
        let which = if self.removed { "removed line" } else { "line" };
        let quoted = self.text.iter().map(|text| format!("{0}\n{text}\n{0}\n", fence(text, 3))).collect::<String>();
        format!("@{handle} On {which} {} of {ticks}{gap}{file}{gap}{ticks}:\n{quoted}{comment}", self.line)
    }
}

pub(super) fn diff(scene: &Scene, file: &FilePath, page: &DiffPage) -> Vec<Row> {
    let FilesRoute::Diff { renamed_from, turn, .. } = scene.route else { return Vec::new() };
    let at =
        |turn| FilesRoute::Diff { whose: scene.whose, file: file.clone(), renamed_from: renamed_from.clone(), turn };
    let mut rows = Vec::from_iter(turn.filter(|it| !it.is_of(&page.version)).map(|_| moved(at(None))));
    rows.extend(page.note.iter().map(|note| Row::new(RowKind::Notice, "note", note).icon(Icon::Info)));
    let is_heading = |row: &DiffRow| row.old.is_none() && row.new.is_none();
    for hunk in page.rows.chunk_by(|_, next| !is_heading(next)) {
        if is_heading(&hunk[0]) {
            let text = plain(&hunk[0].spans);
            let (ranges, context) = text.trim_start_matches('@').split_once("@@").unwrap_or_default();
            let first = hunk.iter().find_map(|it| it.new).or(hunk.iter().find_map(|it| it.old));
            let first = first.map(|number| format!("Line {number}")).unwrap_or_default();
            let text = words::dotted([first.as_str(), &words::visible(context.trim())]);
            rows.extend((hunk.len() > 1).then(|| Row::new(RowKind::Heading, format!("hunk{ranges}"), text)));
        }
        let numbered = hunk.iter().filter_map(|row| match (row.old, row.new) {
            (Some(_), Some(new)) => Some((RowKind::Line, new.into(), &row.spans[..])),
            (None, Some(new)) => Some((RowKind::Added, new.into(), &row.spans[..])),
            (Some(old), None) => Some((RowKind::Removed, old.into(), &row.spans[..])),
            (None, None) => None,
        });
        lines(scene, file, numbered, &mut rows);
    }
    rows.extend(match page.next {
        Some(from) => {
            let detail = format!("{from} of {} rows shown", page.total);
            Some(scene.next_page(at(Some(Turn::new(from, &page.version))), detail))
        }
        None => next_file(scene, file),
    });
    rows
}

/// Adds a row for each line, and under it the comments that were made on it from this device.
pub(super) fn lines<'a>(
    scene: &Scene,
    file: &FilePath,
    lines: impl Iterator<Item = (RowKind, u64, &'a [CodeSpan])>,
    rows: &mut Vec<Row>,
) {
    let (mut before, mut piece) = (None, 0);
    for (kind, number, spans) in lines {
        piece = if before.replace((kind, number)) == Some((kind, number)) { piece + 1 } else { 0 };
        let removed = kind == RowKind::Removed;
        let on = Quote::new(file, number, removed, Some(spans));
        let comments = scene.review.into_iter().flat_map(|it| &it.comments).filter(|it| it.on == on && piece == 0);
        let comments: Vec<Row> = comments.map(|it| comment(scene.board, it)).collect();
        let label = format!("Comment on {} {number}…", if removed { "Removed Line" } else { "Line" });
        let quoted = on.text.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let field = Field::new(FieldKind::Prose, "Comment", &format!("Posted to @{}", scene.session.handle));
        let action = Action::new(&label, &act(FilesAct::Comment { whose: scene.whose, on })).form("Post", [field]);
        rows.push(Row {
            key: format!("{}{number}.{piece}", if removed { "-" } else { "+" }),
            kind,
            marker: if piece == 0 { number.to_string() } else { String::new() },
            text: spans.iter().map(span).collect(),
            actions: vec![Action { confirm: quoted, ..action }],
            ..Row::default()
        });
        rows.extend(comments);
    }
}

/// Says that a later page does not follow on from the one before.
pub(super) fn moved(start: FilesRoute) -> Row {
    let text = "This file has changed since the page before, so lines may be skipped, repeated or misnumbered.";
    Row::new(RowKind::Notice, "moved", text).icon(Icon::Info).action(Action::opens("Start Again", Route::Files(start)))
}

fn next_file(scene: &Scene, file: &FilePath) -> Option<Row> {
    let next = scene.board.files.looks.iter().find_map(|(route, look)| match &look.shown {
        Some(Shown::Changes(changes)) if route.whose() == scene.whose => {
            changes.files.iter().skip_while(|it| it.file != *file).nth(1)
        }
        _ => None,
    })?;
    let row = Row::new(RowKind::Item, "next-file", "Next File").icon(Icon::Next).detail(shown(&next.file));
    Some(row.opens(Route::Files(FilesRoute::diff(scene.whose, next))))
}

fn comment(board: &Known, comment: &Comment) -> Row {
    let receipt = match board.outbox.iter().find(|saved| saved.intent.id == comment.post) {
        Some(saved) if saved.refusal.is_some() => "Not sent",
        Some(_) => board.saved(),
        None => "",
    };
    Row::new(RowKind::Notice, format!("comment-{}", comment.post), &comment.text).icon(Icon::Thread).detail(receipt)
}

fn span(span: &CodeSpan) -> Span {
    let syntax = match span.token {
        Token::Keyword => Some(Syntax::Keyword),
        Token::String => Some(Syntax::Quoted),
        Token::Comment => Some(Syntax::Comment),
        Token::Literal => Some(Syntax::Literal),
        Token::Type => Some(Syntax::TypeName),
        Token::Function => Some(Syntax::Function),
        Token::Property => Some(Syntax::Property),
        Token::Plain => None,
    };
    Span { text: words::visible(&span.text).into_owned(), syntax, changed: span.changed, ..Span::default() }
}

fn plain(spans: &[CodeSpan]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_wakes_its_session_and_nobody_that_the_file_names() {
        for (file, line) in [("a.rs", "@scout"), ("`@scout` @lead", "```"), ("@scout`", "``` @lead \u{202e}")] {
            let spans = [CodeSpan { text: line.into(), token: Token::Plain, changed: false }];
            let post = Quote::new(&file.into(), 3, false, Some(&spans)).post("fixer", "Ask @writer");
            assert_eq!(reins_rules::mentions(&post), ["fixer", "writer"], "{post}");
        }
    }
}
