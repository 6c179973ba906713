//! Keys by name, and the bar of those that a phone lacks.

use serde::{Deserialize, Serialize};

use crate::{Input, is_default};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Key {
    /// Shift has already been applied to it.
    Char {
        char: char,
    },
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    /// F1 to F12.
    Function {
        number: u8,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Modifiers {
    #[serde(skip_serializing_if = "is_default")]
    pub shift: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub alt: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub ctrl: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarKey {
    pub label: &'static str,
    pub spoken: &'static str,
    pub action: BarAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarAction {
    Press(Key, Modifiers),
    HoldCtrl,
    HoldAlt,
}

/// The bar's Ctrl and Alt, which stay down for one key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latch(Modifiers);

/// The most used come first, since a phone shows only a few without scrolling.
pub const BAR: &[BarKey] = &[
    plain("Esc", "Escape", Key::Escape),
    plain("Tab", "Tab", Key::Tab),
    BarKey { label: "Ctrl", spoken: "Control", action: BarAction::HoldCtrl },
    BarKey { label: "^C", spoken: "Control C", action: BarAction::Press(Key::Char { char: 'c' }, Modifiers::CTRL) },
    plain("↑", "Up arrow", Key::Up),
    plain("↓", "Down arrow", Key::Down),
    plain("←", "Left arrow", Key::Left),
    plain("→", "Right arrow", Key::Right),
    BarKey { label: "Alt", spoken: "Alt", action: BarAction::HoldAlt },
    BarKey { label: "⇧Tab", spoken: "Shift Tab", action: BarAction::Press(Key::Tab, Modifiers::SHIFT) },
    plain("|", "Vertical bar", Key::Char { char: '|' }),
    plain("~", "Tilde", Key::Char { char: '~' }),
    plain("/", "Slash", Key::Char { char: '/' }),
    plain("-", "Hyphen", Key::Char { char: '-' }),
    plain("Home", "Home", Key::Home),
    plain("End", "End", Key::End),
    plain("PgUp", "Page up", Key::PageUp),
    plain("PgDn", "Page down", Key::PageDown),
    plain("Del", "Forward delete", Key::Delete),
];

impl Key {
    /// From a browser's `KeyboardEvent.key`. Nothing for a key that types nothing, such as `Shift` or `Dead`.
    pub fn from_browser(name: &str) -> Option<Self> {
        if let Ok(char) = name.parse() {
            return Some(Self::Char { char });
        }
        Some(match name {
            "Enter" => Self::Enter,
            "Tab" => Self::Tab,
            "Backspace" => Self::Backspace,
            "Escape" => Self::Escape,
            "ArrowUp" => Self::Up,
            "ArrowDown" => Self::Down,
            "ArrowLeft" => Self::Left,
            "ArrowRight" => Self::Right,
            "Home" => Self::Home,
            "End" => Self::End,
            "PageUp" => Self::PageUp,
            "PageDown" => Self::PageDown,
            "Insert" => Self::Insert,
            "Delete" => Self::Delete,
            _ => Self::Function { number: name.strip_prefix('F')?.parse().ok().filter(|it| (1..=12).contains(it))? },
        })
    }

    pub fn with(self, modifiers: Modifiers) -> Input {
        Input::Key { key: self, modifiers }
    }
}

impl From<Key> for Input {
    fn from(key: Key) -> Self {
        key.with(Modifiers::NONE)
    }
}

impl Modifiers {
    pub const NONE: Self = Self { shift: false, alt: false, ctrl: false };
    pub const SHIFT: Self = Self { shift: true, ..Self::NONE };
    pub const ALT: Self = Self { alt: true, ..Self::NONE };
    pub const CTRL: Self = Self { ctrl: true, ..Self::NONE };
}

impl Latch {
    /// What to send for a tap on the bar.
    pub fn tap(&mut self, action: BarAction) -> Option<Input> {
        match action {
            BarAction::Press(key, modifiers) => return Some(self.modify(key.with(modifiers))),
            BarAction::HoldCtrl => self.0.ctrl ^= true,
            BarAction::HoldAlt => self.0.alt ^= true,
        }
        None
    }

    /// What to send for something typed on the keyboard.
    pub fn modify(&mut self, input: Input) -> Input {
        let (key, own) = match &input {
            Input::Key { key, modifiers } => (*key, *modifiers),
            Input::Text { text } if self.0 != Modifiers::NONE => match text.parse() {
                Ok(char) => (Key::Char { char }, Modifiers::NONE),
                Err(_) => return input,
            },
            _ => return input,
        };
        let held = std::mem::take(&mut self.0);
        key.with(Modifiers { shift: own.shift, alt: own.alt || held.alt, ctrl: own.ctrl || held.ctrl })
    }

    pub fn is_down(&self, action: BarAction) -> bool {
        (action == BarAction::HoldCtrl && self.0.ctrl) || (action == BarAction::HoldAlt && self.0.alt)
    }
}

const fn plain(label: &'static str, spoken: &'static str, key: Key) -> BarKey {
    BarKey { label, spoken, action: BarAction::Press(key, Modifiers::NONE) }
}
