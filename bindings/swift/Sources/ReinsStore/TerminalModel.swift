import Observation
import ReinsCore

/// A screen's terminal, kept up to date while `run()` is awaited.
@MainActor @Observable
public final class TerminalModel {
    public private(set) var frame: TerminalFrame?
    public private(set) var lines: [[TerminalSpan]] = []
    public private(set) var trouble: Trouble?
    @ObservationIgnored private var feed: TerminalFeed?
    @ObservationIgnored private var room: TerminalEvent?
    private let store: Store
    private let link: ScreenLink

    public init(_ store: Store, _ link: ScreenLink) {
        self.store = store
        self.link = link
    }

    /// What is in view, for a screen reader and for copying.
    public var text: String {
        lines.map { $0.map(\.text).joined() }.joined(separator: "\n")
    }

    /// Applies the core's frames until the task is cancelled, which leaves the terminal running on its machine.
    public func run() async {
        do {
            let feed = try store.device.terminal(path: link.path)
            self.feed = feed
            if let room { send(room) }
            while let frame = try await feed.pull(), self.feed === feed { apply(frame) }
        } catch {
            trouble = Trouble(error)
        }
    }

    public func fit(rows: Int, columns: Int, dark: Bool) {
        let fit = TerminalEvent.fit(rows: UInt16(clamping: rows), columns: UInt16(clamping: columns), dark: dark)
        if fit != room { send(fit) }
        room = fit
    }

    public func send(_ event: TerminalEvent) {
        try? feed?.send(event: event)
    }

    public func copy() {
        store.desk.copy(text)
    }

    private func apply(_ frame: TerminalFrame) {
        let height = Int(frame.height)
        var lines = Array(self.lines.prefix(height))
        lines += Array(repeating: [], count: height - lines.count)
        for line in frame.changed { lines[Int(line.row)] = line.spans }
        self.lines = lines
        self.frame = frame
    }
}

extension TerminalFeed {
    /// The next frame, or nil once the task is cancelled. Cancelling alone would never reach Rust.
    fileprivate func pull() async throws -> TerminalFrame? {
        try await withTaskCancellationHandler {
            try await next()
        } onCancel: {
            try? close()
        }
    }
}
