import Charts
import ReinsCore
import SwiftUI

/// A column's place is its index, and the core gives heights as fractions, so the scales are fixed.
struct ChartView: View {
    let chart: ReinsCore.Chart

    var body: some View {
        plot
            .frame(height: chart.isStrip ? 60 : 150)
            .padding(.top, 6)
            .accessibilityHidden(true)
            .overlay { if !chart.isStrip { places } }
            .accessibilityHidden(chart.isStrip)
        if !chart.legend.isEmpty {
            ViewThatFits(in: .horizontal) {
                HStack(spacing: 12) { legend }
                VStack(alignment: .leading, spacing: 2) { legend }
            }
            .accessibilityHidden(true)
        }
    }

    private var plot: some View {
        Charts.Chart(bars, id: \.self) { bar in
            RectangleMark(
                xStart: .value("From", Double(bar.column) + 0.15), xEnd: .value("To", Double(bar.column) + 0.85),
                yStart: .value("Bottom", bar.part.bottom), yEnd: .value("Top", bar.part.top)
            )
            .foregroundStyle(shade(Int(bar.part.shade)))
        }
        .chartXScale(domain: 0...Double(max(chart.columns.count, 1)))
        .chartYScale(domain: 0.0...1.0)
        .chartXAxis {
            AxisMarks(values: labelled.map { Double($0) + 0.5 }) { value in
                AxisValueLabel(label(of: chart.columns[labelled[value.index]]), anchor: .top)
            }
        }
        .chartYAxis {
            AxisMarks(values: chart.levels.indices.map { Double($0) / Double(max(chart.levels.count - 1, 1)) }) {
                value in
                AxisGridLine()
                AxisValueLabel(chart.levels[value.index])
            }
        }
    }

    /// A column with no figure has no mark, and VoiceOver must still say so.
    private var places: some View {
        HStack(spacing: 0) {
            ForEach(chart.columns.indices, id: \.self) { index in
                Color.clear
                    .contentShape(Rectangle())
                    .help(chart.columns[index].spoken)
                    .accessibilityElement(children: .ignore)
                    .accessibilityLabel(chart.columns[index].spoken)
            }
        }
        .padding(.trailing, 32)
    }

    private var legend: some View {
        ForEach(chart.legend.indices, id: \.self) { index in
            HStack(spacing: 4) {
                Dot(colour: shade(index))
                Quiet(chart.legend[index])
            }
        }
    }

    private var bars: [Bar] {
        chart.columns.enumerated().flatMap { index, column in column.parts.map { Bar(column: index, part: $0) } }
    }

    private var labelled: [Int] { chart.columns.indices.filter { !label(of: chart.columns[$0]).isEmpty } }

    private func label(of column: ChartColumn) -> String {
        [column.absent, column.label].filter { !$0.isEmpty }.joined(separator: "\n")
    }

    private func shade(_ index: Int) -> Color {
        Color.primary.opacity([0.85, 0.58, 0.36, 0.18][min(index, 3)])
    }
}

private struct Bar: Hashable {
    let column: Int
    let part: ChartPart
}
