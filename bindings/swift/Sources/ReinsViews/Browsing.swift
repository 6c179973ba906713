import SwiftUI

#if os(iOS) || CHECK_IOS
    import SafariServices

    /// Opens a preview inside the app. In Safari it would stop, because the app that serves it would be in the background.
    struct Browsing: ViewModifier {
        @State private var page: LocalPage?

        func body(content: Content) -> some View {
            content.environment(\.openURL, OpenURLAction { open($0) }).sheet(item: $page) { Browser(url: $0.id) }
        }

        private func open(_ url: URL) -> OpenURLAction.Result {
            guard url.scheme == "http", url.host == "localhost" else { return .systemAction }
            page = LocalPage(id: url)
            return .handled
        }
    }

    private struct LocalPage: Identifiable {
        let id: URL
    }

    private struct Browser: UIViewControllerRepresentable {
        let url: URL

        func makeUIViewController(context: Context) -> SFSafariViewController { SFSafariViewController(url: url) }
        func updateUIViewController(_ controller: SFSafariViewController, context: Context) {}
    }
#else
    /// A Mac's own browser opens a preview.
    struct Browsing: ViewModifier {
        func body(content: Content) -> some View { content }
    }
#endif
