import ReinsCore
import ReinsStore
import SwiftUI

/// A session's labels or a post's reactions, on as few lines as they fit.
struct Chips: View {
    let row: Row
    @Environment(\.horizontalSizeClass) private var width

    var body: some View {
        let chips = row.chips(isNarrow: width == .compact)
        if !chips.isEmpty {
            ViewThatFits(in: .horizontal) {
                lines(chips, of: chips.count)
                lines(chips, of: 4)
                lines(chips, of: 2)
                lines(chips, of: 1)
            }
            .padding(.vertical, 2)
        }
    }

    private func lines(_ chips: [Chip], of length: Int) -> some View {
        VStack(alignment: .leading, spacing: 4) {
            ForEach(Array(stride(from: 0, to: chips.count, by: length)), id: \.self) { start in
                HStack(spacing: 4) {
                    ForEach(start..<min(start + length, chips.count), id: \.self) { ChipView(chip: chips[$0]) }
                }
            }
        }
    }
}

private struct ChipView: View {
    let chip: Chip

    var body: some View {
        Text(chip.text)
            .font(.caption)
            .foregroundStyle(chip.filled ? Color.primary : Color.secondary)
            .lineLimit(1)
            .padding(.horizontal, 7)
            .padding(.vertical, 2)
            .background(chip.filled ? Color.primary.opacity(0.12) : Color.clear, in: shape)
            .overlay {
                if !chip.filled { shape.strokeBorder(Color.secondary.opacity(0.6)) }
            }
            .accessibilityLabel(chip.spoken)
    }

    private var shape: RoundedRectangle { RoundedRectangle(cornerRadius: 9) }
}

/// What goes beneath any row: its bar, its mark and its chart.
struct Beneath: View {
    let row: Row
    let performer: Performer
    @ScaledMetric private var iconWidth: CGFloat = 30

    var body: some View {
        if row.progress != nil || !row.mark.isEmpty || row.chart != nil {
            VStack(alignment: .leading, spacing: 4) { parts }
                .padding(.top, 4)
                .padding(.leading, row.icon == nil ? 0 : iconWidth)
        }
    }

    /// The row's own words say how far it has got, and include its mark.
    @ViewBuilder private var parts: some View {
        if let progress = row.progress {
            ProgressView(value: Double(progress), total: 100).tint(Color.secondary).accessibilityHidden(true)
        }
        if !row.mark.isEmpty {
            HStack(spacing: 8) {
                Text(row.mark).font(.footnote.weight(.medium)).foregroundStyle(Color.attention).accessibilityHidden(
                    true)
                if Metrics.isMac, let action = row.markAction {
                    ActionButtons(actions: [action], attention: true, performer: performer).fixedSize()
                }
            }
        }
        if let chart = row.chart { ChartView(chart: chart) }
    }
}

/// One line that stands for several agents' rows.
struct FoldLine: View {
    let fold: Fold
    let draft: Draft
    @ScaledMetric private var side: CGFloat = 24

    var body: some View {
        Button {
            draft.isFoldOpen.toggle()
        } label: {
            HStack(spacing: 8) {
                faces
                Text(fold.row.plain).foregroundStyle(fold.row.attention ? Color.attention : Color.primary)
                Quiet(fold.row.detail).lineLimit(1)
                Spacer(minLength: 0)
                Image(systemName: draft.isFoldOpen ? Symbol.folds : Symbol.unfolds).font(.caption)
            }
            .frame(minHeight: Metrics.target)
            .contentShape(Rectangle())
        }
        .buttonStyle(.plain)
        .opacity(fold.row.dimmed ? 0.55 : 1)
        .accessibilityLabel(fold.row.plain)
        .accessibilityValue(draft.isFoldOpen ? "Expanded" : "Collapsed")
    }

    private var faces: some View {
        HStack(spacing: 2) {
            ForEach(fold.faces.indices, id: \.self) { index in
                Text(fold.faces[index])
                    .font(.caption.weight(.semibold))
                    .frame(width: side, height: side)
                    .background(Color.primary.opacity(0.12), in: Circle())
            }
        }
    }
}
