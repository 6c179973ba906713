//! A chart of stacked columns, with every figure and label worked out.

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
pub struct Chart {
    /// Of equal width, oldest first.
    pub columns: Vec<ChartColumn>,
    /// The labels of the grid lines, which are evenly spaced from the bottom to the top.
    pub levels: Vec<String>,
    /// What each shade stands for, darkest first. At most [`Chart::SHADES`].
    pub legend: Vec<String>,
    /// It is a low strip, which a screen reader passes over: its row says the latest reading.
    pub is_strip: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
pub struct ChartColumn {
    /// Beneath it. Most have none, so that the rest fit on a phone.
    pub label: String,
    /// What a screen reader says, and what shows on hover.
    pub spoken: String,
    pub parts: Vec<ChartPart>,
    /// Drawn at its foot in place of a figure that is not known.
    pub absent: String,
}

/// Its bounds are fractions of the chart's height.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
pub struct ChartPart {
    pub bottom: f64,
    pub top: f64,
    pub shade: u8,
}

impl Chart {
    /// Colour is kept for what needs the person, and more greys than this cannot be told apart.
    pub const SHADES: usize = 4;
}
