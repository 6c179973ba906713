//! The bytes that xterm sends for a key, a paste or the mouse, in the modes that the program has set.

use alacritty_terminal::term::TermMode;
use reins_grid::{Key, Modifiers};

pub(crate) const PASTE_START: &str = "\x1b[200~";
pub(crate) const PASTE_END: &str = "\x1b[201~";

pub(crate) fn key(key: Key, modifiers: Modifiers, mode: TermMode) -> Vec<u8> {
    let Modifiers { shift, alt, ctrl } = modifiers;
    let held = 1 + u8::from(shift) + 2 * u8::from(alt) + 4 * u8::from(ctrl);
    let plain = |char: char| if alt { format!("\x1b{char}") } else { char.into() };
    let letter = |letter: char, application: bool| match (held, application) {
        (1, true) => format!("\x1bO{letter}"),
        (1, false) => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{held}{letter}"),
    };
    let cursor = |name| letter(name, mode.contains(TermMode::APP_CURSOR));
    let tilde = |code: u8| if held == 1 { format!("\x1b[{code}~") } else { format!("\x1b[{code};{held}~") };
    let text = match key {
        Key::Char { char } => plain(if ctrl { control(char) } else { char }),
        Key::Enter => plain('\r'),
        Key::Tab if shift => "\x1b[Z".into(),
        Key::Tab => plain('\t'),
        Key::Backspace => plain(if ctrl { '\x08' } else { '\x7f' }),
        Key::Escape => plain('\x1b'),
        Key::Up => cursor('A'),
        Key::Down => cursor('B'),
        Key::Right => cursor('C'),
        Key::Left => cursor('D'),
        Key::Home => cursor('H'),
        Key::End => cursor('F'),
        Key::Insert => tilde(2),
        Key::Delete => tilde(3),
        Key::PageUp => tilde(5),
        Key::PageDown => tilde(6),
        Key::Function { number: number @ 1..=4 } => letter(char::from(b'O' + number), true),
        Key::Function { number: number @ 5..=12 } => tilde([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)]),
        Key::Function { .. } | Key::Unknown => String::new(),
    };
    text.into_bytes()
}

/// With no Esc left in it, no end marker can form from what remains. Nor can it hold a key such as Ctrl-C.
pub(crate) fn paste(text: &str) -> Vec<u8> {
    let mut text = text.replace(PASTE_END, "").replace("\r\n", "\r").replace('\n', "\r");
    text.retain(|c| !c.is_control() || c == '\r' || c == '\t');
    text.into_bytes()
}

/// A full-screen program that has not asked for the mouse gets arrows.
pub(crate) fn wheel(lines: i16, row: u16, column: u16, mode: TermMode) -> Vec<u8> {
    let step = if mode.intersects(TermMode::MOUSE_MODE) {
        button(if lines > 0 { 64 } else { 65 }, true, row, column, mode)
    } else if mode.contains(TermMode::ALT_SCREEN | TermMode::ALTERNATE_SCROLL) {
        key(if lines > 0 { Key::Up } else { Key::Down }, Modifiers::NONE, mode)
    } else {
        Vec::new()
    };
    step.repeat(lines.unsigned_abs().min(reins_grid::limits::ROWS).into())
}

pub(crate) fn click(row: u16, column: u16, mode: TermMode) -> Vec<u8> {
    if !mode.intersects(TermMode::MOUSE_MODE) {
        return Vec::new();
    }
    [true, false].map(|down| button(0, down, row, column, mode)).concat()
}

fn button(number: u8, down: bool, row: u16, column: u16, mode: TermMode) -> Vec<u8> {
    let (x, y) = (u32::from(column) + 1, u32::from(row) + 1);
    if mode.contains(TermMode::SGR_MOUSE) {
        return format!("\x1b[<{number};{x};{y}{}", if down { 'M' } else { 'm' }).into_bytes();
    }
    // The older form has one byte for each, and in its UTF-8 variant only ASCII stays one byte.
    let most = if mode.contains(TermMode::UTF8_MOUSE) { 127 } else { 255 };
    if x.max(y) + 32 > most {
        return Vec::new();
    }
    vec![0x1b, b'[', b'M', 32 + if down { number } else { 3 }, x as u8 + 32, y as u8 + 32]
}

fn control(char: char) -> char {
    match char {
        '@'..='_' | 'a'..='z' => char::from(char as u8 & 0x1f),
        ' ' | '2' => '\0',
        '3'..='7' => char::from(char as u8 - b'3' + 0x1b),
        '/' | '-' => '\x1f',
        '?' | '8' => '\x7f',
        _ => char,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sent_as_xterm_sends_them() {
        let (normal, application) = (TermMode::default(), TermMode::APP_CURSOR);
        for (name, modifiers, mode, sent) in [
            ("ArrowUp", Modifiers::NONE, normal, "\x1b[A"),
            ("ArrowUp", Modifiers::NONE, application, "\x1bOA"),
            ("ArrowLeft", Modifiers::CTRL, application, "\x1b[1;5D"),
            ("Delete", Modifiers::SHIFT, normal, "\x1b[3;2~"),
            ("Tab", Modifiers::SHIFT, normal, "\x1b[Z"),
            ("F1", Modifiers::NONE, normal, "\x1bOP"),
            ("F12", Modifiers::ALT, normal, "\x1b[24;3~"),
            ("C", Modifiers::CTRL, normal, "\x03"),
            (" ", Modifiers::CTRL, normal, "\0"),
            ("é", Modifiers::ALT, normal, "\x1bé"),
        ] {
            assert_eq!(key(Key::from_browser(name).unwrap(), modifiers, mode), sent.as_bytes(), "{name}");
        }
    }

    #[test]
    fn the_mouse_reaches_only_a_program_that_wants_it() {
        let normal = TermMode::default();
        assert!(wheel(1, 0, 0, normal).is_empty() && click(0, 0, normal).is_empty());
        assert_eq!(wheel(-2, 0, 0, normal | TermMode::ALT_SCREEN), b"\x1b[B\x1b[B");
        assert_eq!(wheel(1, 4, 9, TermMode::MOUSE_DRAG | TermMode::SGR_MOUSE), b"\x1b[<64;10;5M");
        assert_eq!(click(0, 1, TermMode::MOUSE_REPORT_CLICK), b"\x1b[M \"!\x1b[M#\"!");
        assert!(click(u16::MAX, 0, TermMode::MOUSE_REPORT_CLICK).is_empty());
    }
}
