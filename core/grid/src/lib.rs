//! A terminal's messages, and a device's copy of its screen.
//!
//! A device sends [`Input`], gives each [`Output`] to its [`Mirror`] in order, and draws what that says.

mod ansi;
mod draw;
mod keys;
mod line;
mod mirror;
mod pace;
mod screen;
mod stdin;
#[cfg(test)]
mod tests;
mod theme;
mod wire;

pub use ansi::Painter;
pub use draw::{DrawnLine, Span};
pub use keys::{BAR, BarAction, BarKey, Key, Latch, Modifiers};
pub use line::{Cell, Colour, Line, Run, Style};
pub use mirror::Mirror;
pub use pace::{CONFIRM_BYTES, Expiry, FromViewer, WINDOW_BYTES};
pub use screen::Screen;
pub use stdin::StdinDecoder;
pub use theme::{Rgb, Theme};
pub use wire::{Cursor, Exit, History, Input, Output, Page, Patch, Size, Update};

pub mod limits {
    pub const ROWS: u16 = 200;
    pub const COLUMNS: u16 = 400;
    /// One character and its combining marks.
    pub const CELL_BYTES: usize = 32;
    pub const TITLE_CHARS: usize = 200;
    pub const SCROLLBACK_LINES: u16 = 2000;
    pub const PAGE_LINES: u16 = 200;
    /// One text or paste. A longer one is refused.
    pub const INPUT_BYTES: usize = 256 << 10;
    /// The lines in one update or page. Those that don't fit go in the next.
    pub const LINES_BYTES: usize = 256 << 10;
    /// No encoded message is longer.
    pub const MESSAGE_BYTES: usize = 260 << 10;
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
