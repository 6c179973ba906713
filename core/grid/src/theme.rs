//! The colours of a light and a dark terminal.

use serde::{Deserialize, Serialize};

use crate::Colour;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Theme {
    Light,
    #[default]
    #[serde(other)]
    Dark,
}

/// `0xRRGGBB`. It prints as CSS writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rgb(pub u32);

const LIGHT: [u32; 16] = [
    0x1f2126, 0xb8262c, 0x1c7430, 0x855f00, 0x1d56c4, 0x9430a8, 0x0b6f7c, 0xc4c7ce, //
    0x666b75, 0xd1343a, 0x238439, 0x966c00, 0x2f6be0, 0xab42c0, 0x0e7f8e, 0xf4f5f7,
];
const DARK: [u32; 16] = [
    0x26292f, 0xf0686c, 0x62c474, 0xe0b84e, 0x6ba1f7, 0xcd86e0, 0x52c1cf, 0xc9ccd3, //
    0x858b97, 0xff8f92, 0x8ade99, 0xf5d47a, 0x94bdff, 0xe2a9f0, 0x83dce7, 0xffffff,
];

impl Theme {
    pub fn foreground(self) -> Rgb {
        Rgb(if self == Self::Light { 0x1f2126 } else { 0xe2e4e9 })
    }

    pub fn background(self) -> Rgb {
        Rgb(if self == Self::Light { 0xffffff } else { 0x15171b })
    }

    /// Past the theme's own 16 come xterm's colour cube and its greys.
    pub fn indexed(self, index: u8) -> Rgb {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match index {
            0..16 => Rgb(if self == Self::Light { LIGHT } else { DARK }[usize::from(index)]),
            16..232 => Rgb::of([(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level)),
            232.. => Rgb::of([8 + 10 * (index - 232); 3]),
        }
    }

    pub(crate) fn resolve(self, colour: Colour) -> Option<Rgb> {
        match colour {
            Colour::Default => None,
            Colour::Indexed(index) => Some(self.indexed(index)),
            Colour::Rgb(red, green, blue) => Some(Rgb::of([red, green, blue])),
        }
    }
}

impl Rgb {
    pub fn channels(self) -> [u8; 3] {
        let [_, channels @ ..] = self.0.to_be_bytes();
        channels
    }

    pub(crate) fn of([red, green, blue]: [u8; 3]) -> Self {
        Self(u32::from_be_bytes([0, red, green, blue]))
    }
}

impl std::fmt::Display for Rgb {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "#{:06x}", self.0)
    }
}
