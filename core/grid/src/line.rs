//! A line of cells, held as styled runs. Names are short on the wire because every run repeats them.

use serde::{Deserialize, Serialize};

use crate::{is_default, limits};

/// Holds nothing but printable text, and never more than the widest screen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line {
    runs: Vec<Run>,
    width: u16,
}

/// Cells of one style and one width. Each character is a cell, so a device needs no Unicode tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    #[serde(rename = "t")]
    pub text: String,
    /// Each cell takes two columns.
    #[serde(rename = "w", skip_serializing_if = "is_default")]
    pub wide: bool,
    /// The whole text is one cell: a character and its combining marks.
    #[serde(rename = "j", skip_serializing_if = "is_default")]
    pub joined: bool,
    #[serde(rename = "s", skip_serializing_if = "is_default")]
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub wide: bool,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    #[serde(rename = "f", skip_serializing_if = "is_default")]
    pub foreground: Colour,
    #[serde(rename = "b", skip_serializing_if = "is_default")]
    pub background: Colour,
    #[serde(rename = "a", skip_serializing_if = "is_default")]
    pub attributes: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub enum Colour {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl Style {
    pub const BOLD: u8 = 1;
    pub const DIM: u8 = 2;
    pub const ITALIC: u8 = 4;
    pub const UNDERLINE: u8 = 8;
    pub const INVERSE: u8 = 16;
    pub const STRIKE: u8 = 32;

    pub fn has(self, attribute: u8) -> bool {
        self.attributes & attribute != 0
    }
}

impl Line {
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// In columns.
    pub fn width(&self) -> u16 {
        self.width
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.runs.iter().flat_map(Run::cells)
    }

    /// Without the spaces at its end.
    pub fn text(&self) -> String {
        let mut text: String = self.runs.iter().map(|run| run.text.as_str()).collect();
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// Takes the cells that fit in `columns`.
    pub fn of<'a>(cells: impl IntoIterator<Item = Cell<'a>>, columns: u16) -> Self {
        let mut line = Self::default();
        for cell in cells {
            if line.width + cell.width() > columns.min(limits::COLUMNS) {
                break;
            }
            line.push(cell);
        }
        line
    }

    pub fn push(&mut self, cell: Cell) {
        if self.width + cell.width() > limits::COLUMNS {
            return;
        }
        self.width += cell.width();
        let mut chars = cell.text.chars();
        let base = chars.next().filter(|&c| is_printable(c)).unwrap_or(char::REPLACEMENT_CHARACTER);
        let mut marks = chars.filter(|&c| is_printable(c)).peekable();
        let joined = marks.peek().is_some();
        match self.runs.last_mut() {
            Some(last) if !joined && !last.joined && (last.wide, last.style) == (cell.wide, cell.style) => {
                last.text.push(base);
            }
            _ => {
                let mut text = String::from(base);
                for mark in marks {
                    if text.len() + mark.len_utf8() > limits::CELL_BYTES {
                        break;
                    }
                    text.push(mark);
                }
                self.runs.push(Run { text, wide: cell.wide, joined, style: cell.style });
            }
        }
    }
}

impl Run {
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let texts = self.text.split_inclusive(|_| !self.joined);
        texts.map(|text| Cell { text, wide: self.wide, style: self.style })
    }
}

impl Cell<'_> {
    pub fn width(&self) -> u16 {
        1 + u16::from(self.wide)
    }
}

impl From<u32> for Colour {
    fn from(number: u32) -> Self {
        match number.to_be_bytes() {
            [0, 0, 1, index] => Self::Indexed(index),
            [1, red, green, blue] => Self::Rgb(red, green, blue),
            _ => Self::Default,
        }
    }
}

impl From<Colour> for u32 {
    fn from(colour: Colour) -> Self {
        u32::from_be_bytes(match colour {
            Colour::Default => [0; 4],
            Colour::Indexed(index) => [0, 0, 1, index],
            Colour::Rgb(red, green, blue) => [1, red, green, blue],
        })
    }
}

/// Controls would command the CLI's terminal. Separators and direction overrides would move cells from their columns.
pub(crate) fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// No less than a line's runs take once encoded, with all that surrounds them.
pub(crate) fn weight(runs: &[Run]) -> usize {
    24 + runs.iter().map(|run| run.text.len() + 36).sum::<usize>()
}
