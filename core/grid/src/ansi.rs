//! Draws a screen on a real terminal. Every sequence is made here, from numbers: a [`Line`] holds no control character,
//! and the title is not passed on.

use crate::{Colour, Line, Screen, Size, Style};

/// Remembers what the terminal shows, so as to redraw only the rows that changed.
#[derive(Debug, Default)]
pub struct Painter {
    shown: Vec<Line>,
    window: Option<Size>,
}

impl Painter {
    /// Write this first: the alternate screen, no wrapping, and bracketed paste.
    pub const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h";
    /// Write this last.
    pub const LEAVE: &str = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";

    /// `window` is the real terminal's size. A larger screen is cut to it, keeping the cursor's row.
    pub fn paint(&mut self, screen: &Screen, window: Size) -> Vec<u8> {
        let window = window.clamped();
        let mut out = String::from("\x1b[?25l");
        if self.window.replace(window) != Some(window) {
            self.shown = vec![Line::default(); window.rows.into()];
            out += "\x1b[0m\x1b[2J";
        }
        let cursor = screen.cursor;
        let top = cursor.row.saturating_sub(window.rows - 1);
        for (row, shown) in self.shown.iter_mut().enumerate() {
            let cells = screen.lines.get(usize::from(top) + row).into_iter().flat_map(Line::cells);
            let line = Line::of(cells, window.columns);
            if *shown != line {
                paint_row(&mut out, row, &line);
                *shown = line;
            }
        }
        out += &format!("\x1b[{};{}H", cursor.row - top + 1, cursor.column.min(window.columns - 1) + 1);
        if !cursor.hidden {
            out += "\x1b[?25h";
        }
        out.into_bytes()
    }
}

fn paint_row(out: &mut String, row: usize, line: &Line) {
    *out += &format!("\x1b[{}H\x1b[2K", row + 1);
    let (mut column, mut style, mut sure) = (0, Style::default(), true);
    for cell in line.cells() {
        if !sure {
            *out += &format!("\x1b[{}G", column + 1);
        }
        if cell.style != style {
            style = cell.style;
            select(out, style);
        }
        *out += cell.text;
        column += cell.width();
        // Terminals disagree on the widths of other characters.
        sure = cell.text.is_ascii();
    }
    *out += "\x1b[0m";
}

fn select(out: &mut String, style: Style) {
    *out += "\x1b[0";
    let attributes = [Style::BOLD, Style::DIM, Style::ITALIC, Style::UNDERLINE, Style::INVERSE, Style::STRIKE];
    for (attribute, code) in attributes.into_iter().zip([";1", ";2", ";3", ";4", ";7", ";9"]) {
        if style.has(attribute) {
            *out += code;
        }
    }
    for (colour, base) in [(style.foreground, 30), (style.background, 40)] {
        *out += &match colour {
            Colour::Default => continue,
            Colour::Indexed(index @ 0..8) => format!(";{}", base + index),
            Colour::Indexed(index @ 8..16) => format!(";{}", base + 52 + index),
            Colour::Indexed(index) => format!(";{};5;{index}", base + 8),
            Colour::Rgb(red, green, blue) => format!(";{};2;{red};{green};{blue}", base + 8),
        };
    }
    out.push('m');
}
