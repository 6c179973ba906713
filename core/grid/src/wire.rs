//! What a device and a node say about one terminal, on a reliable stream that keeps order.

use serde::{Deserialize, Serialize};

use crate::line::weight;
use crate::{Key, Line, Modifiers, Run, Theme, is_default, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Input {
    Text {
        text: String,
    },
    Key {
        key: Key,
        #[serde(default, skip_serializing_if = "is_default")]
        modifiers: Modifiers,
    },
    Paste {
        text: String,
    },
    /// With several viewers, the latest wins.
    Resize {
        size: Size,
    },
    /// Decides what a program that asks for the terminal's colours is told.
    Theme {
        theme: Theme,
    },
    /// Positive is towards older lines.
    Wheel {
        lines: i16,
        row: u16,
        column: u16,
    },
    Click {
        row: u16,
        column: u16,
    },
    /// Asks for a [`Page`]. A newer request may replace one that has not been answered.
    Scrollback {
        first: u64,
        count: u16,
    },
    Close,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Output {
    Update(Update),
    Page(Page),
    /// A text or paste was dropped whole. `reason` is for the person.
    Refused {
        reason: String,
    },
    #[serde(other)]
    Unknown,
}

/// From the screen that a viewer last had towards the latest. What is absent has not changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// Starts from nothing. Set on a viewer's first update.
    #[serde(skip_serializing_if = "is_default")]
    pub reset: bool,
    /// Also blanks every line.
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<Size>,
    /// Before `lines` apply, all rows move up by this many, or down if it is negative.
    #[serde(skip_serializing_if = "is_default")]
    pub scroll: i16,
    #[serde(skip_serializing_if = "is_default")]
    pub lines: Vec<Patch>,
    #[serde(skip_serializing_if = "is_default")]
    pub cursor: Option<Cursor>,
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub history: Option<History>,
    #[serde(skip_serializing_if = "is_default")]
    pub takes_wheel: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<Exit>,
}

/// Replaces all of a row but its first `head` cells and its last `tail`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Patch {
    #[serde(rename = "r")]
    pub row: u16,
    #[serde(rename = "h", skip_serializing_if = "is_default")]
    pub head: u16,
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub tail: u16,
    #[serde(rename = "n", skip_serializing_if = "is_default")]
    pub runs: Vec<Run>,
}

/// Lines of scrollback, oldest first. There may be fewer than were asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    pub first: u64,
    pub lines: Vec<Vec<Run>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    #[serde(rename = "r")]
    pub row: u16,
    #[serde(rename = "c")]
    pub column: u16,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: bool,
}

/// The numbers of the lines in scrollback. A number never comes to mean another line: after a resize or a clear, the
/// lines get new ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub first: u64,
    pub count: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Exit {
    Code {
        code: i32,
    },
    Signal {
        signal: i32,
    },
    /// The terminal was closed while its program ran.
    Closed,
    #[serde(other)]
    Unknown,
}

impl Input {
    /// Why this must not be sent, in words for the person.
    pub fn refusal(&self) -> Option<String> {
        let (Self::Text { text } | Self::Paste { text }) = self else { return None };
        let limit = limits::INPUT_BYTES;
        (text.len() > limit).then(|| format!("A terminal takes at most {} KiB of text at once", limit >> 10))
    }
}

impl Page {
    /// Takes the lines that fit in one message.
    pub fn of(first: u64, lines: impl Iterator<Item = Line>) -> Self {
        let mut bytes = 0;
        let lines = lines.take(limits::PAGE_LINES.into()).map(|line| line.runs().to_vec()).take_while(|runs| {
            bytes += weight(runs);
            bytes <= limits::LINES_BYTES
        });
        Self { first, lines: lines.collect() }
    }
}

impl Size {
    /// The nearest size allowed. A wide character needs two columns.
    pub fn clamped(self) -> Self {
        Self { rows: self.rows.clamp(1, limits::ROWS), columns: self.columns.clamp(2, limits::COLUMNS) }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { rows: 24, columns: 80 }
    }
}

impl History {
    /// The number of the screen's top row.
    pub fn end(self) -> u64 {
        self.first.saturating_add(self.count.into())
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Code { code: 0 } | Self::Unknown => write!(out, "Exited"),
            Self::Code { code } => write!(out, "Exited with status {code}"),
            Self::Signal { signal } => write!(out, "Ended by signal {signal}"),
            Self::Closed => write!(out, "Closed"),
        }
    }
}
