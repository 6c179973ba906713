import Foundation
import ReinsCore
import ReinsStore
import ReinsTesting
import Testing

@MainActor
struct FilesTests {
    @Test func changesAreReviewedCommentedOnCommittedAndPushed() async throws {
        try await inLab { lab in
            let mac = try await lab.mac()
            try mac.write("cart.ts", "const total = count;\n")
            try await mac.shell(
                """
                mkdir -p ../bin && ln -s "$(command -v git)" ../bin/git && git init -qb main &&
                git config user.name Tester && git config user.email tester@example.com &&
                git add . && git commit -qm First && git init -q --bare ../remote && git remote add origin ../remote
                """)
            try mac.write("cart.ts", "const total = quantity;\n")
            let phone = try await lab.phone(pairedWith: mac)
            let thread = try await phone.chat("[[finish complete Done]]")
            try await thread.row { $0.kind == .ending }
            try await thread.tap("Changes")
            let changes = try await phone.open(phone.store.navigator.trail.last)
            let diff = try await phone.open(changes.row { $0.plain == "cart.ts" && $0.aside == "+1 −1" }.open)
            let added = try await diff.row { $0.kind == .added }
            #expect(added.text.filter(\.changed).map(\.text) == ["quantity"])
            #expect(added.text.first?.syntax == .keyword)
            #expect(added.spoken == "Added line 1, const total = quantity;")
            try await diff.tap("Comment on Line 1…", filling: ["Comment": "Why?"])
            try await thread.row { $0.kind == .post && $0.plain.hasSuffix("const total = quantity;\n```\nWhy?") }

            try mac.write("new.txt", "new\n")
            try await changes.tap("Refresh")
            try await changes.row { $0.plain == "2 files to commit" }
            try await changes.tap("Commit…", filling: ["Message": "Rename"])
            try await changes.row { $0.plain == "2 commits to push" }
            try await changes.tap("Push", filling: [:])
            try await changes.row { $0.plain == "Pushed main to origin." }
            try await mac.shell("test \"$(git -C ../remote log -1 --format=%s main)\" = Rename")
        }
    }

    @Test func aFolderLeadsToPicturesSourceAndALivePage() async throws {
        try await inLab { lab in
            let mac = try await lab.mac()
            try mac.write("plan.md", "# Plan\n")
            try mac.write("dot.gif", "GIF89a")
            let phone = try await lab.phone(pairedWith: mac)
            try await phone.chat("[[finish complete Done]]").tap("Files")
            let folder = try await phone.open(phone.store.navigator.trail.last)
            let picture = try await phone.open(folder.row { $0.plain == "dot.gif" }.open)
            try await picture.row { $0.kind == .picture && $0.picture == Data("GIF89a".utf8) }

            let page = try await phone.open(folder.row { $0.plain == "plan.md" }.open)
            try await page.row { $0.kind == .title && $0.plain == "Plan" }
            try mac.write("plan.md", "# Plan\n\nFirst\nthis\n")
            try await page.row { $0.kind == .paragraph && $0.plain == "First this" }
            try await page.tap("Source")
            try await phone.open(phone.store.navigator.trail.last).row { $0.kind == .line && $0.marker == "4" }
        }
    }
}

extension Mac {
    fileprivate func write(_ name: String, _ text: String) throws {
        try text.write(to: shop.appendingPathComponent(name), atomically: true, encoding: .utf8)
    }

    fileprivate func shell(_ script: String) async throws {
        let process = Process()
        process.executableURL = URL(fileURLWithPath: "/bin/sh")
        process.arguments = ["-c", script]
        process.currentDirectoryURL = shop
        process.environment = ["HOME": folder.path, "PATH": "/usr/bin:/bin"]
        let status: Int32 = try await withCheckedThrowingContinuation { ended in
            process.terminationHandler = { ended.resume(returning: $0.terminationStatus) }
            do { try process.run() } catch { ended.resume(throwing: error) }
        }
        #expect(status == 0, "\(script)")
    }
}
