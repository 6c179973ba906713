//! A chart, with every figure and label worked out.

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
pub struct Chart {
    pub unit: String,
}
