//! A folder's entries, a file of any kind, and a Markdown file as a page.

use reins_model::files::{Content, FileKind, FilePage, FilePath, Listing};

use super::{FilesRoute, PICTURE_BYTES, Scene, Turn, code, shown};
use crate::*;

const PAGE_BLOCKS: usize = 2000;

/// A live page's rows, made once for each change of its file.
#[derive(Debug)]
pub struct Document {
    rows: Vec<Row>,
}

impl Document {
    pub fn new(text: &str, cut: bool) -> Document {
        let mut rows = markdown::document("page", &words::visible(text.trim_start_matches('\u{feff}')), PAGE_BLOCKS);
        if cut || rows.len() > PAGE_BLOCKS {
            rows.truncate(PAGE_BLOCKS);
            let text = "This is the start of a long file. Its source has the rest.";
            rows.push(Row::new(RowKind::Notice, "cut", text).icon(Icon::Info));
        } else if rows.is_empty() {
            rows.push(Row::new(RowKind::Empty, "none", "Nothing is written here yet"));
        }
        Document { rows }
    }
}

pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => words::count(bytes as usize, "byte"),
        power => {
            let (power, units) = (power.min(3), ["KiB", "MiB", "GiB"]);
            let figure = format!("{:.1}", bytes as f64 / f64::from(1 << (10 * power)));
            format!("{} {}", figure.trim_end_matches(".0"), units[power as usize - 1])
        }
    }
}

pub(super) fn live(scene: &Scene, document: &Document) -> Vec<Row> {
    let state = if scene.is_fresh { "Redrawn as it changes" } else { "Not being redrawn now" };
    [Row::new(RowKind::Heading, "live", state)].into_iter().chain(document.rows.iter().cloned()).collect()
}

pub(super) fn folder(scene: &Scene, dir: &FilePath, listing: &Listing) -> Vec<Row> {
    let rows = listing.entries.iter().map(|entry| {
        let (row, path) =
            (Row::new(RowKind::Item, format!("/{}", entry.name.escaped()), shown(&entry.name)), dir.join(&entry.name));
        match entry.kind {
            FileKind::Folder => row.icon(Icon::Folder).opens(Route::Files(FilesRoute::folder(scene.whose, path))),
            FileKind::File => Row {
                aside: size(entry.bytes),
                ..row.icon(Icon::File).opens(Route::Files(FilesRoute::open(scene.whose, path)))
            },
            FileKind::Link => {
                row.icon(Icon::Offline).detail("A link that leads out of the session’s folder, or nowhere")
            }
            FileKind::Special => row.icon(Icon::Offline).detail("A pipe, a socket or a device"),
        }
    });
    let mut rows: Vec<Row> = rows.collect();
    match listing.entries.last() {
        None => rows.push(Row::new(RowKind::Empty, "none", "Nothing is here").icon(Icon::Folder)),
        Some(last) if listing.more => {
            let after = Some((last.name.clone(), last.kind == FileKind::Folder));
            rows.push(scene.next_page(
                FilesRoute::Folder { whose: scene.whose, dir: dir.clone(), after },
                format!("{} in all", listing.total),
            ));
        }
        Some(_) => {}
    }
    rows
}

pub(super) fn file(scene: &Scene, file: &FilePath, page: &FilePage, picture: Option<&[u8]>) -> Vec<Row> {
    let unshown = |what: String| {
        let row = Row::new(RowKind::Empty, "unshown", what).icon(Icon::File);
        vec![row.detail("`reins cat` can download it.")]
    };
    let (lines, next) = match (&page.content, picture) {
        (Content::Text { rows, next }, _) => (rows, next),
        (Content::Picture(_), Some(bytes)) => {
            return vec![Row {
                picture: Some(bytes.into()),
                ..Row::new(RowKind::Picture, "picture", shown(&file.name()))
            }];
        }
        (Content::Picture(_), None) => {
            return unshown(format!("A picture of {}, over the limit of {}", size(page.bytes), size(PICTURE_BYTES)));
        }
        (Content::Binary, _) => return unshown(format!("A binary file of {}", size(page.bytes))),
    };
    let is_moved = matches!(scene.route, FilesRoute::File { turn: Some(turn), .. } if !turn.is_of(&page.version));
    let mut rows = Vec::from_iter(is_moved.then(|| code::moved(FilesRoute::source(scene.whose, file.clone()))));
    code::lines(scene, file, lines.iter().map(|it| (RowKind::Line, it.number, &it.spans[..])), &mut rows);
    if page.bytes == 0 {
        rows.push(Row::new(RowKind::Empty, "none", "This file is empty"));
    }
    rows.extend(next.map(|from| {
        let detail = format!("From line {} · {} of {} shown", from.lines + 1, size(from.offset), size(page.bytes));
        scene.next_page(
            FilesRoute::File { whose: scene.whose, file: file.clone(), turn: Some(Turn::new(from, &page.version)) },
            detail,
        )
    }));
    rows
}
