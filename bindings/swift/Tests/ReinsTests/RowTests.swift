import ReinsCore
import ReinsStore
import ReinsTesting
import Testing

@MainActor
struct RowTests {
    @Test func aPhoneShowsTheNarrowChipsUnlessThereAreNone() {
        var row = Row.made("a", kind: .session)
        row.chips = ["bug", "ui", "urgent"].map { Chip(text: $0, filled: true, spoken: $0) }
        #expect(row.chips(isNarrow: true) == row.chips)
        row.narrowChips = [row.chips[0]]
        #expect(row.chips(isNarrow: true) == row.narrowChips)
        #expect(row.chips(isNarrow: false) == row.chips)
    }

    @Test func aSessionsSwipeIsItsArchive() {
        var row = Row.made("a", kind: .session)
        row.menu = [("Stop", nil), ("Archive", Icon.archive)].map {
            Action(label: $0, weight: .plain, icon: $1, confirm: nil, fields: [], submit: $0, intent: $0)
        }
        #expect(row.swipes.map(\.label) == ["Archive"])
        row.kind = .item
        #expect(row.swipes == row.menu)
    }

    @Test func typingClosesTheFold() async throws {
        try await inLab { lab in
            let draft = try await lab.phone(pairedWith: lab.mac()).chat("[[say Hello]]").model.draft
            draft.isFoldOpen = true
            draft.text = "And"
            #expect(!draft.isFoldOpen)
        }
    }
}
