import ReinsCore

extension Row {
    public static func made(_ key: String, _ words: String = "", kind: RowKind = .paragraph) -> Row {
        let span = Span(text: words, bold: false, italic: false, struck: false, code: false, link: nil)
        return Row(
            key: key, kind: kind, icon: nil, text: [span], status: "", detail: "", aside: "", code: "", marker: "",
            depth: 0, table: [], chart: nil, progress: nil, chips: [], narrowChips: [], mark: "", markAction: nil,
            attention: false, unread: false, dimmed: false, spoken: words, reference: "", open: nil, actions: [],
            menu: [])
    }
}
