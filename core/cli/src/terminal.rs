//! Reading and printing. Text from people and agents never reaches a terminal with its escape sequences.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Result, bail};
use reins_client::Receipt;
use reins_model::limits::POST_BYTES;
use reins_view::{Clock, Row, RowKind, words};
use serde_json::{Value, json};

/// How much of an id is shown. Any unique start of one names it.
const SHORT_ID: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Terminal {
    pub(crate) json: bool,
}

impl Terminal {
    /// Prints one or the other, as a line.
    pub(crate) fn print(self, json: Value, text: impl AsRef<str>) -> io::Result<()> {
        let printed = if self.json { json_line(&json) } else { line(text.as_ref()) };
        io::stdout().write_all(printed.as_bytes())
    }

    /// Prints what only a person wants.
    pub(crate) fn say(self, text: impl AsRef<str>) -> io::Result<()> {
        if self.json { Ok(()) } else { self.print(Value::Null, text) }
    }

    pub(crate) fn receipt(self, receipt: Receipt, done: &str) -> io::Result<()> {
        self.print(json!({"receipt": receipt_word(receipt)}), receipt_text(receipt, done))
    }

    /// Draws a pairing code for a camera, if a person is looking.
    pub(crate) fn qr(self, code: &str) -> io::Result<()> {
        let Some(modules) = reins_view::qr_modules(code).filter(|_| self.has_person()) else { return Ok(()) };
        // A serial line gives its width as zero.
        let columns = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| usize::from(size.ws_col));
        if (1..modules.len()).contains(&columns) {
            let needed = modules.len();
            return self.say(format!("For a QR code, widen this terminal to {needed} columns and run `reins pair`."));
        }
        let mut drawn = String::new();
        for pair in modules.chunks(2) {
            // Black on white, whatever the terminal's own colours.
            drawn += "\x1b[38;5;16;48;5;231m";
            let halves = (0..modules.len()).map(|x| (pair[0][x], pair.get(1).is_some_and(|lower| lower[x])));
            drawn
                .extend(halves.map(|(upper, lower)| [' ', '▄', '▀', '█'][usize::from(upper) * 2 + usize::from(lower)]));
            drawn += "\x1b[0m\n";
        }
        io::stdout().write_all(drawn.as_bytes())
    }

    pub(crate) fn has_person(self) -> bool {
        !self.json && io::stdout().is_terminal()
    }
}

pub(crate) fn line(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{}\n", words::visible(text)) }
}

/// JSON must escape only the first 32 control characters, and a terminal obeys others too.
pub(crate) fn json_line(value: &Value) -> String {
    let mut line = value.to_string();
    if line.contains(words::hides) {
        let escaped = |c: char| if words::hides(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        line = line.chars().map(escaped).collect();
    }
    line + "\n"
}

pub(crate) fn receipt_word(receipt: Receipt) -> &'static str {
    match receipt {
        Receipt::Saved => "saved",
        Receipt::OnHost => "on_host",
    }
}

pub(crate) fn receipt_text(receipt: Receipt, done: &str) -> &str {
    match receipt {
        Receipt::Saved => {
            "Saved · Not sent yet. It goes with the next command that gets through, such as `reins status`."
        }
        Receipt::OnHost => done,
    }
}

pub(crate) fn short(id: impl ToString) -> String {
    id.to_string().chars().take(SHORT_ID).collect()
}

pub(crate) fn clock() -> Clock {
    Clock::new(reins_link::now(), jiff::tz::TimeZone::system())
}

/// An argument, or for `-`, standard input.
pub(crate) fn typed(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(POST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > POST_BYTES {
        bail!("That is longer than the limit of 1 MiB. Put it in a file and name the file.");
    }
    let Ok(text) = String::from_utf8(bytes) else { bail!("Standard input is not UTF-8 text. Save it as UTF-8.") };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// A row as lines of text. Its id comes first, where a command can name it.
pub(crate) fn row(row: &Row) -> String {
    let id = if row.reference.is_empty() { String::new() } else { format!("{}  ", short(&row.reference)) };
    let (indent, mark) = match row.kind {
        RowKind::Session => ("", if row.unread { "● " } else { "  " }),
        RowKind::Item => ("", "  "),
        RowKind::Card => ("    ", "? "),
        _ => ("", ""),
    };
    let first = words::dotted([row.plain().as_str(), &row.status, &row.mark, &row.aside]);
    let first = row.chips.iter().fold(first, |line, chip| format!("{line} [{}]", chip.text));
    let under = " ".repeat(indent.len() + mark.chars().count() + id.len());
    let rest = row.detail.lines().chain(row.code.lines()).map(|line| format!("\n{under}{line}"));
    format!("{indent}{mark}{id}{}{}", first.replace('\n', &format!("\n{under}")), rest.collect::<String>())
}
