//! Lines ready for an app or a page to draw.

use crate::{Line, Rgb, Style, Theme};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrawnLine {
    pub number: u64,
    pub spans: Vec<Span>,
    /// The cursor's column, if it shows on this line.
    pub cursor: Option<u16>,
}

/// Text to fit into `width` columns from `column`. A line's spans leave no gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub text: String,
    pub column: u16,
    pub width: u16,
    /// Dim and inverse are already applied to both colours.
    pub foreground: Rgb,
    /// Nothing where the theme's background shows.
    pub background: Option<Rgb>,
    pub bold: bool,
    pub italic: bool,
    pub underline: bool,
    pub strike: bool,
    pub inverse: bool,
}

impl DrawnLine {
    pub(crate) fn new(number: u64, line: &Line, cursor: Option<u16>, theme: Theme) -> Self {
        let (mut spans, mut column) = (Vec::<Span>::new(), 0);
        for run in line.runs() {
            let mut open = false;
            for cell in run.cells() {
                // Any other character may come from a fallback font, whose widths would shift all that follows.
                let monospaced = cell.text.is_ascii();
                match spans.last_mut() {
                    Some(last) if open && monospaced => {
                        last.text.push_str(cell.text);
                        last.width += cell.width();
                    }
                    _ => spans.push(span(cell.text, column, cell.width(), run.style, theme)),
                }
                open = monospaced;
                column += cell.width();
            }
        }
        Self { number, spans, cursor }
    }
}

fn span(text: &str, column: u16, width: u16, style: Style, theme: Theme) -> Span {
    let mut foreground = theme.resolve(style.foreground).unwrap_or(theme.foreground());
    let mut background = theme.resolve(style.background);
    let behind = background.unwrap_or(theme.background());
    if style.has(Style::DIM) {
        let (front, back) = (foreground.channels(), behind.channels());
        foreground = Rgb::of([0, 1, 2].map(|it| ((2 * u16::from(front[it]) + u16::from(back[it])) / 3) as u8));
    }
    if style.has(Style::INVERSE) {
        (foreground, background) = (behind, Some(foreground));
    }
    Span {
        text: text.into(),
        column,
        width,
        foreground,
        background,
        bold: style.has(Style::BOLD),
        italic: style.has(Style::ITALIC),
        underline: style.has(Style::UNDERLINE),
        strike: style.has(Style::STRIKE),
        inverse: style.has(Style::INVERSE),
    }
}
