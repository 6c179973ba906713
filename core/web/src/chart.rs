//! A chart as inline SVG. Its lengths are percentages, so it fits any width and its words keep their size.

use maud::{Markup, html};
use reins_view::Chart;

/// How much of its place a column fills.
const FILL: f64 = 0.7;

pub(crate) fn chart(chart: &Chart) -> Markup {
    let width = 1.0 / chart.columns.len().max(1) as f64;
    let across = |index: usize, within: f64| percent((index as f64 + within) * width);
    html! {
        div.chart.strip[chart.is_strip] data-key="chart" aria-hidden=[chart.is_strip.then_some("true")] {
            svg {
                g aria-hidden="true" {
                    @for (index, label) in chart.levels.iter().enumerate() {
                        @let y = percent(1.0 - index as f64 / (chart.levels.len().max(2) - 1) as f64);
                        line x1="0" x2="100%" y1=(y) y2=(y) {}
                        text.level x="100%" y=(y) dx="6" dy="4" { (label) }
                    }
                }
                @for (index, column) in chart.columns.iter().enumerate() {
                    g.column role=[(!column.spoken.is_empty()).then_some("img")] {
                        @if !column.spoken.is_empty() {
                            title { (column.spoken) }
                            rect.place x=(across(index, 0.0)) y="0" width=(percent(width)) height="100%" {}
                        }
                        @for part in &column.parts {
                            rect data-shade=(part.shade) x=(across(index, (1.0 - FILL) / 2.0))
                                y=(percent(1.0 - part.top)) width=(percent(width * FILL))
                                height=(percent(part.top - part.bottom)) {}
                        }
                        @if !column.absent.is_empty() {
                            text x=(across(index, 0.5)) y="100%" dy="-5" { (column.absent) }
                        }
                        @if !column.label.is_empty() {
                            text x=(across(index, 0.5)) y="100%" dy="15" { (column.label) }
                        }
                    }
                }
            }
            @if !chart.legend.is_empty() {
                p.legend {
                    @for (shade, name) in chart.legend.iter().enumerate() { span data-shade=(shade) { (name) } }
                }
            }
        }
    }
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}
