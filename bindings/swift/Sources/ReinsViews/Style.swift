import ReinsCore
import SwiftUI

extension Color {
    /// The one colour outside source code, kept for what needs the person.
    static var attention: Color { .orange }
    static var well: Color { Color.primary.opacity(0.07) }
}

enum Metrics {
    /// The least height of something to tap or click.
    #if os(iOS) || CHECK_IOS
        static let target: CGFloat = 44
        static let isMac = false
    #else
        static let target: CGFloat = 28
        static let isMac = true
    #endif
}

/// A grey button; a primary one is filled, in colour if it answers something that needs the person.
struct Pill: ButtonStyle {
    var weight = Weight.plain
    var attention = false

    func makeBody(configuration: Configuration) -> some View {
        configuration.label
            .font(.subheadline.weight(.medium))
            .textCase(nil)
            .padding(.horizontal, 12)
            .padding(.vertical, Metrics.target / 6)
            .foregroundStyle(colours.ink)
            .background(colours.fill, in: RoundedRectangle(cornerRadius: 9))
            .opacity(configuration.isPressed ? 0.6 : 1)
            .frame(minHeight: Metrics.target)
            .contentShape(Rectangle())
    }

    private var colours: (ink: Color, fill: Color) {
        switch weight {
        case .primary: attention ? (Color.black, Color.attention) : (Color.white, Color(white: 0.3))
        case .plain, .destructive: (Color.primary, Color.well)
        }
    }
}

/// A Mac's sheet may open at its content's least size, and a list or a form has none.
struct SheetSized: ViewModifier {
    let height: CGFloat

    func body(content: Content) -> some View {
        #if os(iOS) || CHECK_IOS
            content.frame(idealWidth: 460, idealHeight: height)
        #else
            content.frame(minWidth: 460, idealWidth: 460, minHeight: height, idealHeight: height)
        #endif
    }
}

struct RowIcon: View {
    let row: Row
    @ScaledMetric private var width: CGFloat = 22

    var body: some View {
        if let icon = row.icon {
            Image(systemName: icon.symbol)
                .foregroundStyle(row.attention ? Color.attention : Color.secondary)
                .frame(width: width)
                .help(row.status)
        }
    }
}

struct Dot: View {
    let colour: Color
    @ScaledMetric private var side: CGFloat = 7

    var body: some View {
        Circle().fill(colour).frame(width: side, height: side)
    }
}

/// A second line, or nothing.
struct Quiet: View {
    private let text: String

    init(_ text: String) {
        self.text = text
    }

    var body: some View {
        if !text.isEmpty { Text(text).font(.footnote).monospacedDigit().foregroundStyle(.secondary) }
    }
}

/// Fixed-width text. It wraps, so that no part of a command can hide past the edge of the card that allows it.
struct Exact: View {
    let text: String

    var body: some View {
        Text(text)
            .font(.footnote.monospaced())
            .textSelection(.enabled)
            .fixedSize(horizontal: false, vertical: true)
            .frame(maxWidth: .infinity, alignment: .leading)
    }
}

struct Boxed: ViewModifier {
    let attention: Bool

    func body(content: Content) -> some View {
        content.background(Color.well, in: RoundedRectangle(cornerRadius: 12)).overlay {
            if attention { RoundedRectangle(cornerRadius: 12).strokeBorder(Color.attention, lineWidth: 1.5) }
        }
    }
}

/// Keeps lines short enough to read in a wide window.
struct Readable: ViewModifier {
    func body(content: Content) -> some View {
        content.padding(.horizontal).frame(maxWidth: 780).frame(maxWidth: .infinity)
    }
}

/// VoiceOver reads the core's words for the row, as one element.
struct Spoken: ViewModifier {
    let row: Row

    func body(content: Content) -> some View {
        content.accessibilityElement(children: .ignore).accessibilityLabel(row.spoken)
    }
}
