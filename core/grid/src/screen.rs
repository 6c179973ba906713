//! A screen at one moment, and the update that takes one to another.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::line::{is_printable, weight};
use crate::{Cell, Cursor, Exit, History, Line, Patch, Run, Size, Update, limits};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screen {
    pub size: Size,
    /// One for each row.
    pub lines: Vec<Line>,
    pub cursor: Cursor,
    pub title: String,
    pub history: History,
    /// The program does its own scrolling, so a swipe is sent as a wheel.
    pub takes_wheel: bool,
    pub exit: Option<Exit>,
}

impl Screen {
    pub fn blank(size: Size) -> Self {
        let size = size.clamped();
        Self {
            size,
            lines: vec![Line::default(); size.rows.into()],
            cursor: Cursor::default(),
            title: String::new(),
            history: History::default(),
            takes_wheel: false,
            exit: None,
        }
    }

    /// The last `https` address on it. One that fills a row goes on in the next, as a sign-in's does.
    pub fn link(&self) -> Option<String> {
        let joined = |line: &Line| {
            let text = line.text();
            if text.chars().count() < self.size.columns.into() { text + " " } else { text }
        };
        let text: String = self.lines.iter().map(joined).collect();
        let word = text.split(|c: char| !c.is_ascii_graphic() || "\"'<>".contains(c));
        let found = word.filter_map(|word| word.find("https://").map(|at| &word[at..])).next_back()?;
        Some(found.trim_end_matches(['.', ',', ')']).to_owned()).filter(|link| link.len() > "https://".len())
    }

    /// For a screen reader. Blank rows at the bottom are left off.
    pub fn text(&self) -> String {
        let mut text = self.lines.iter().map(Line::text).collect::<Vec<_>>().join("\n");
        text.truncate(text.trim_end_matches('\n').len());
        text
    }

    pub fn set_title(&mut self, title: &str) {
        self.title = title.chars().filter(|&c| is_printable(c)).take(limits::TITLE_CHARS).collect();
    }

    /// Whatever is out of range is clamped or passed over.
    pub fn apply(&mut self, update: &Update) {
        if update.reset {
            *self = Self::default();
        }
        if let Some(size) = update.size {
            self.size = size.clamped();
            self.lines = vec![Line::default(); self.size.rows.into()];
        }
        if update.scroll != 0 {
            let mut old = std::mem::take(&mut self.lines);
            let moved = |row| source(row, update.scroll).and_then(|from| old.get_mut(from)).map(std::mem::take);
            self.lines = (0..self.size.rows.into()).map(moved).map(Option::unwrap_or_default).collect();
        }
        for patch in update.lines.iter().take(limits::ROWS.into()) {
            if let Some(line) = self.lines.get_mut(usize::from(patch.row)) {
                *line = patched(line, patch, self.size.columns);
            }
        }
        let cursor = update.cursor.unwrap_or(self.cursor);
        self.cursor = Cursor {
            row: cursor.row.min(self.size.rows.saturating_sub(1)),
            column: cursor.column.min(self.size.columns.saturating_sub(1)),
            ..cursor
        };
        if let Some(title) = &update.title {
            self.set_title(title);
        }
        self.history = update.history.unwrap_or(self.history);
        self.history.count = self.history.count.min(limits::SCROLLBACK_LINES);
        self.takes_wheel = update.takes_wheel.unwrap_or(self.takes_wheel);
        self.exit = update.exit.or(self.exit);
    }

    /// One message's worth of the way to `new`, or nothing if this is there already.
    pub fn update_to(&self, new: &Self) -> Option<Update> {
        let old = if self.size == new.size { self.lines.as_slice() } else { &[] };
        let scroll = best_scroll(old, &new.lines);
        let (mut lines, mut bytes, blank) = (Vec::new(), 0, Line::default());
        for (row, line) in (0..).zip(&new.lines) {
            let before = source(row.into(), scroll).and_then(|from| old.get(from)).unwrap_or(&blank);
            if before != line {
                let patch = patch(row, before, line);
                bytes += weight(&patch.runs);
                if bytes > limits::LINES_BYTES {
                    break;
                }
                lines.push(patch);
            }
        }
        let update = Update {
            reset: false,
            size: changed(&self.size, &new.size),
            scroll,
            lines,
            cursor: changed(&self.cursor, &new.cursor),
            title: changed(&self.title, &new.title),
            history: changed(&self.history, &new.history),
            takes_wheel: changed(&self.takes_wheel, &new.takes_wheel),
            // A device may stop reading at the exit, so it goes with the last of the lines.
            exit: changed(&self.exit, &new.exit).flatten().filter(|_| bytes <= limits::LINES_BYTES),
        };
        (update != Update::default()).then_some(update)
    }
}

impl Default for Screen {
    fn default() -> Self {
        Self::blank(Size::default())
    }
}

fn changed<T: Clone + PartialEq>(old: &T, new: &T) -> Option<T> {
    (old != new).then(|| new.clone())
}

/// The row that a scroll brings to `row`.
fn source(row: usize, scroll: i16) -> Option<usize> {
    row.checked_add_signed(scroll.into())
}

/// Found by comparing lines, because a viewer may have skipped any number of the program's own scrolls.
fn best_scroll(old: &[Line], new: &[Line]) -> i16 {
    if old.iter().zip(new).filter(|(old, new)| old != new).count() < 2 {
        return 0;
    }
    let hash = |line: &Line| {
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        hasher.finish()
    };
    let old: Vec<u64> = old.iter().map(hash).collect();
    let new: Vec<(u64, usize)> = new.iter().map(|line| (hash(line), weight(line.runs()))).collect();
    let saved = |scroll| -> usize {
        let kept =
            |&(row, (hash, _)): &(usize, &(u64, usize))| source(row, scroll).and_then(|it| old.get(it)) == Some(hash);
        new.iter().enumerate().filter(kept).map(|(_, (_, weight))| weight).sum()
    };
    let reach = i16::try_from(old.len()).unwrap_or(0);
    (-reach..=reach).max_by_key(|&scroll| (saved(scroll), -scroll.abs())).unwrap_or(0)
}

fn patch(row: u16, old: &Line, new: &Line) -> Patch {
    let (old, new): (Vec<Cell>, Vec<Cell>) = (old.cells().collect(), new.cells().collect());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let middle = Line::of(new[head..new.len() - tail].iter().copied(), limits::COLUMNS);
    Patch { row, head: head as u16, tail: tail as u16, runs: middle.runs().to_vec() }
}

fn patched(old: &Line, patch: &Patch, columns: u16) -> Line {
    let head = old.cells().take(patch.head.into());
    let tail = old.cells().skip(old.cells().count().saturating_sub(patch.tail.into()));
    Line::of(head.chain(patch.runs.iter().flat_map(Run::cells)).chain(tail), columns)
}
