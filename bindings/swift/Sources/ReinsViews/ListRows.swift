import ReinsCore
import ReinsStore
import SwiftUI

struct HeadingLine: View {
    let row: Row

    var body: some View {
        HStack(spacing: 6) {
            if row.attention { Dot(colour: .attention) }
            Text(row.plain).font(.subheadline.weight(.semibold)).foregroundStyle(.secondary).textCase(nil)
            Spacer(minLength: 0)
        }
        .modifier(Spoken(row: row))
        .accessibilityAddTraits(.isHeader)
    }
}

/// An icon, a line or two, and a time or a count.
struct Summary: View {
    let row: Row
    var isQuiet = false

    var body: some View {
        HStack(alignment: .firstTextBaseline, spacing: 8) {
            RowIcon(row: row)
            VStack(alignment: .leading, spacing: 2) {
                Styled(row.text).text.foregroundStyle(isQuiet ? Color.secondary : Color.primary)
                Quiet(row.detail)
                Chips(row: row)
            }
            Spacer(minLength: 0)
            Quiet(row.status)
            if row.chart == nil { Quiet(row.aside) } else { Text(row.aside).font(.headline).monospacedDigit() }
        }
        .font(isQuiet ? Font.subheadline : Font.body)
        .modifier(Spoken(row: row))
    }
}

struct SessionSummary: View {
    let row: Row

    var body: some View {
        HStack(alignment: .firstTextBaseline, spacing: 8) {
            RowIcon(row: row)
            VStack(alignment: .leading, spacing: 2) {
                HStack(spacing: 6) {
                    if row.unread { Dot(colour: .primary) }
                    Text(row.plain).bold(row.unread).lineLimit(2)
                }
                Chips(row: row)
                Quiet(row.detail).lineLimit(2)
                ViewThatFits(in: .horizontal) {
                    HStack(spacing: 8) { standing }
                    VStack(alignment: .leading, spacing: 2) { standing }
                }
            }
            Spacer(minLength: 0)
        }
        .padding(.vertical, 2)
        .modifier(Spoken(row: row))
    }

    @ViewBuilder private var standing: some View {
        Text(row.status).font(.footnote.weight(.medium))
        Quiet(row.aside)
    }
}

/// Stands in for a list with nothing in it. With no words, it is only its buttons.
struct Placeholder: View {
    let row: Row
    let buttons: ActionButtons

    var body: some View {
        VStack(spacing: 10) {
            if let icon = row.icon {
                Image(systemName: icon.symbol).font(.largeTitle).foregroundStyle(.secondary).accessibilityHidden(true)
            }
            if !row.plain.isEmpty { Text(row.plain).font(.headline).monospacedDigit() }
            Quiet(row.detail).multilineTextAlignment(.center)
            if !row.code.isEmpty { Exact(text: row.code) }
            buttons
        }
        .frame(maxWidth: .infinity)
        .padding(.vertical, row.icon == nil ? 4 : 24)
    }
}

/// Always dark on light, which is what scanners expect.
struct QRCode: View {
    let row: Row

    var body: some View {
        Modules(lines: row.code.split(separator: "\n").map { line in line.map { $0 == "#" } })
            .fill(Color.black, style: FillStyle(antialiased: false))
            .background(Color.white)
            .frame(width: 280, height: 280)
            .frame(maxWidth: .infinity)
            .modifier(Spoken(row: row))
            .accessibilityAddTraits(.isImage)
    }
}

private struct Modules: Shape {
    let lines: [[Bool]]

    func path(in rect: CGRect) -> Path {
        let side = min(rect.width, rect.height) / CGFloat(max(lines.count, 1))
        var path = Path()
        for (y, line) in lines.enumerated() {
            for (x, isDark) in line.enumerated() where isDark {
                let corner = CGPoint(x: rect.minX + CGFloat(x) * side, y: rect.minY + CGFloat(y) * side)
                path.addRect(CGRect(origin: corner, size: CGSize(width: side, height: side)))
            }
        }
        return path
    }
}
