//! The emulator's cells as a device's lines.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;
use reins_grid::{Colour, Line, Style};

pub(crate) fn line(row: &[Cell]) -> Line {
    let is_blank = |cell: &Cell| cell.c == ' ' && style(cell) == Style::default() && marks(cell).is_empty();
    let used = row.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
    let (mut line, mut text, mut column) = (Line::default(), String::new(), 0);
    while let Some(cell) = row[..used].get(column) {
        // Deleting or inserting can part a wide character from its second column.
        let paired = row.get(column + 1).is_some_and(|next| next.flags.contains(Flags::WIDE_CHAR_SPACER));
        let is_wide = cell.flags.contains(Flags::WIDE_CHAR);
        text.clear();
        if cell.c == '\t' || cell.flags.contains(Flags::HIDDEN) || (is_wide && !paired) {
            text.push(' ');
        } else {
            text.push(cell.c);
            text.extend(marks(cell));
        }
        let cell = reins_grid::Cell { text: &text, wide: is_wide && paired && text != " ", style: style(cell) };
        column += usize::from(cell.width());
        line.push(cell);
    }
    line
}

pub(crate) fn marks(cell: &Cell) -> &[char] {
    cell.zerowidth().unwrap_or_default()
}

fn style(cell: &Cell) -> Style {
    const ATTRIBUTES: [(Flags, u8); 6] = [
        (Flags::BOLD, Style::BOLD),
        (Flags::DIM, Style::DIM),
        (Flags::ITALIC, Style::ITALIC),
        (Flags::ALL_UNDERLINES, Style::UNDERLINE),
        (Flags::INVERSE, Style::INVERSE),
        (Flags::STRIKEOUT, Style::STRIKE),
    ];
    let mut attributes = 0;
    if !cell.flags.is_empty() {
        attributes = ATTRIBUTES.iter().filter(|(flag, _)| cell.flags.intersects(*flag)).map(|(_, bit)| bit).sum();
    }
    Style { foreground: colour(cell.fg), background: colour(cell.bg), attributes }
}

fn colour(colour: Color) -> Colour {
    match colour {
        Color::Named(name) => u8::try_from(name as usize).map_or(Colour::Default, Colour::Indexed),
        Color::Indexed(index) => Colour::Indexed(index),
        Color::Spec(rgb) => Colour::Rgb(rgb.r, rgb.g, rgb.b),
    }
}
