import ReinsCore

extension Row {
    public func chips(isNarrow: Bool) -> [Chip] {
        isNarrow && !self.narrowChips.isEmpty ? self.narrowChips : chips
    }

    /// A session's menu is too long for a swipe.
    public var swipes: [Action] { kind == .session ? menu.filter { $0.icon == .archive } : menu }
}
