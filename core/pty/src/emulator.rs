//! A program's output goes in; its screen, its scrollback and the answers to its queries come out.
//!
//! The emulator is Alacritty's. `vt100` lacks line drawing, insert mode and reflow, and answers no queries.

use std::sync::mpsc;
use std::time::Instant;

use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::{Dimensions, Scroll};
use alacritty_terminal::index;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::{Config, Osc52, Term, TermMode};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb};
use reins_grid::{Cursor, History, Line, Page, Screen, Size, Theme, limits};

use crate::rows;

pub(crate) struct Emulator {
    pub(crate) theme: Theme,
    term: Term<Events>,
    parser: Processor,
    events: mpsc::Receiver<Event>,
    title: String,
    /// The main screen's, even while the alternate one shows.
    history: History,
    /// The lines of scrollback are no longer those that were numbered.
    reflowed: bool,
    string: OscLimit,
}

const KEPT: usize = limits::SCROLLBACK_LINES as usize;
/// Scrollback may grow this far past its limit between trims, which is how the lines that leave it are counted.
const SLACK: usize = 512;
/// Output is parsed in pieces too short to use up the slack with newlines.
const PIECE: usize = 256;

impl Emulator {
    pub(crate) fn new(size: Size, theme: Theme) -> Self {
        let (sender, events) = mpsc::channel();
        let config = Config { scrolling_history: KEPT + SLACK, osc52: Osc52::Disabled, ..Config::default() };
        Self {
            theme,
            term: Term::new(config, &Extent(size.clamped()), Events(sender)),
            parser: Processor::new(),
            events,
            title: String::new(),
            history: History::default(),
            reflowed: false,
            string: OscLimit::default(),
        }
    }

    /// Returns the answers to any queries.
    pub(crate) fn feed(&mut self, output: &[u8]) -> Vec<u8> {
        let output: Vec<u8> = output.iter().copied().filter(|&byte| self.string.admits(byte)).collect();
        for piece in output.chunks(PIECE) {
            self.parser.advance(&mut self.term, piece);
            self.trim_history();
            self.trim_marks();
        }
        self.answers()
    }

    /// When to give up on a program that began a synchronised update and has not ended it.
    pub(crate) fn sync_deadline(&self) -> Option<Instant> {
        self.parser.sync_timeout().sync_timeout()
    }

    pub(crate) fn end_sync(&mut self) -> Vec<u8> {
        self.parser.stop_sync(&mut self.term);
        self.trim_history();
        self.answers()
    }

    pub(crate) fn resize(&mut self, size: Size) {
        if size.clamped() != self.size() {
            self.term.resize(Extent(size.clamped()));
            self.reflowed = true;
            self.trim_history();
        }
    }

    pub(crate) fn size(&self) -> Size {
        Size { rows: self.term.screen_lines() as u16, columns: self.term.columns() as u16 }
    }

    pub(crate) fn mode(&self) -> TermMode {
        *self.term.mode()
    }

    pub(crate) fn screen(&self) -> Screen {
        let (size, point) = (self.size(), self.term.grid().cursor.point);
        let hidden = !self.mode().contains(TermMode::SHOW_CURSOR);
        let mut screen = Screen {
            size,
            lines: (0..size.rows.into()).map(|row| self.line(row)).collect(),
            cursor: Cursor { row: point.line.0 as u16, column: point.column.0 as u16, hidden },
            title: String::new(),
            history: self.shown_history(),
            takes_wheel: self.mode().intersects(TermMode::MOUSE_MODE | TermMode::ALT_SCREEN),
            exit: None,
        };
        screen.set_title(&self.title);
        screen
    }

    pub(crate) fn page(&self, first: u64, count: u16) -> Page {
        let history = self.shown_history();
        let numbers = first.max(history.first)..first.saturating_add(count.into()).min(history.end());
        Page::of(numbers.start, numbers.map(|number| self.line(-((history.end() - number) as i32))))
    }

    fn shown_history(&self) -> History {
        if self.mode().contains(TermMode::ALT_SCREEN) { History { count: 0, ..self.history } } else { self.history }
    }

    fn line(&self, row: i32) -> Line {
        rows::line(&self.term.grid()[index::Line(row)][..])
    }

    fn trim_history(&mut self) {
        if self.mode().contains(TermMode::ALT_SCREEN) {
            return;
        }
        let grid = self.term.grid_mut();
        let (count, before) = (grid.history_size(), usize::from(self.history.count));
        // The emulator does not report a clear, but one does return its view to the bottom: so the view is kept off it.
        let cleared = before > 0 && grid.display_offset() == 0;
        if std::mem::take(&mut self.reflowed) || cleared || count < before || count >= KEPT + SLACK {
            // Past every number that a page or a row has had.
            self.history.first = self.history.end() + u64::from(limits::ROWS);
        }
        if count > KEPT {
            self.history.first += (count - KEPT) as u64;
            grid.update_history(KEPT);
            grid.update_history(KEPT + SLACK);
        }
        self.history.count = count.min(KEPT) as u16;
        grid.scroll_display(Scroll::Top);
    }

    /// The emulator would pile combining marks on one cell without end.
    fn trim_marks(&mut self) {
        let point = self.term.grid().cursor.point;
        for column in point.column.0.saturating_sub(2)..=point.column.0 {
            let cell = &mut self.term.grid_mut()[point.line][index::Column(column)];
            if rows::marks(cell).len() > limits::CELL_BYTES {
                let old = std::mem::replace(cell, Cell { extra: None, ..*cell });
                rows::marks(&old)[..limits::CELL_BYTES].iter().for_each(|&mark| cell.push_zerowidth(mark));
            }
        }
    }

    fn answers(&mut self) -> Vec<u8> {
        let mut answers = String::new();
        while let Ok(event) = self.events.try_recv() {
            match event {
                Event::Title(title) => self.title = title,
                Event::ResetTitle => self.title.clear(),
                Event::PtyWrite(text) => answers += &text,
                Event::ColorRequest(index, answer) => {
                    let colour = match u8::try_from(index) {
                        Ok(index) => self.theme.indexed(index),
                        Err(_) if index == NamedColor::Background as usize => self.theme.background(),
                        Err(_) => self.theme.foreground(),
                    };
                    let [r, g, b] = colour.channels();
                    answers += &answer(Rgb { r, g, b });
                }
                Event::TextAreaSizeRequest(answer) => {
                    // Viewers' fonts differ, so the pixels are nominal.
                    let Size { rows: num_lines, columns: num_cols } = self.size();
                    answers += &answer(WindowSize { num_lines, num_cols, cell_width: 8, cell_height: 16 });
                }
                _ => {}
            }
        }
        answers.into_bytes()
    }
}

/// Cuts an operating system command short, because the parser would keep all of one that never ends.
#[derive(Default)]
struct OscLimit {
    escaped: bool,
    length: Option<usize>,
}

impl OscLimit {
    fn admits(&mut self, byte: u8) -> bool {
        self.length = match byte {
            0x07 | 0x18 | 0x1a | 0x1b => None,
            b']' if self.escaped => Some(0),
            _ => self.length.map(|length| length.saturating_add(1)),
        };
        self.escaped = byte == 0x1b;
        self.length.is_none_or(|length| length <= 2048)
    }
}

struct Events(mpsc::Sender<Event>);

impl EventListener for Events {
    fn send_event(&self, event: Event) {
        self.0.send(event).ok();
    }
}

struct Extent(Size);

impl Dimensions for Extent {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.rows.into()
    }

    fn columns(&self) -> usize {
        self.0.columns.into()
    }
}

#[cfg(test)]
mod tests;
