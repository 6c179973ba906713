import Foundation
import ReinsCore
import ReinsStore
import ReinsTesting
import Testing

@MainActor
struct BoardTests {
    @Test func severalRunsFoldIntoOneLineWhichTypingCloses() async throws {
        try await inLab { lab in
            let thread = try await lab.phone(pairedWith: lab.mac()).chat("[[say Begun]] [[await never]]")
            try await thread.row { $0.kind == .paragraph }
            #expect(thread.model.head?.fold == nil)
            try await thread.post("/spawn scout [[await never]]")
            try await thread.post("/spawn tester [[await never]]")
            try await until("three are working") { thread.model.head?.fold?.row.plain == "3 agents working" }
            #expect(thread.model.head?.fold?.faces == ["Fi", "Sc", "Te"])

            thread.model.draft.isFoldOpen = true
            let scout = try await thread.row { $0.kind == .run && $0.plain == "Scout: Working" }
            await thread.model.performer.begin(try #require(scout.actions.first { $0.label == "Stop" }))
            try await until("two are left") { thread.model.head?.fold?.faces == ["Fi", "Te"] }
            #expect(thread.model.draft.isFoldOpen)

            thread.model.draft.text = "/despawn t"
            #expect(!thread.model.draft.isFoldOpen)
            #expect(thread.model.draft.suggestions.map(\.label) == ["@tester"])
        }
    }

    @Test func labelsStayOnASessionThatIsArchivedAndBroughtBack() async throws {
        try await inLab { lab in
            let phone = try await lab.phone(pairedWith: lab.mac())
            _ = try await phone.chat(#"[[mcp set_labels {"labels": "tax"}]] [[finish complete Done]]"#)
            let sessions = try await phone.open(.sessions)
            try await sessions.row { $0.status == "Complete" }
            try await sessions.tap("Labels…", filling: ["Labels": "tax, urgent, q3"])
            let labelled = try await sessions.row { $0.chips.count == 3 }
            #expect(Set(labelled.chips.filter(\.filled).map(\.text)) == ["urgent", "q3"])
            #expect(labelled.narrowChips.count == 3 && labelled.narrowChips.last?.text == "+1")

            try await sessions.tap("Archive")
            let archived = try await phone.open(sessions.row { $0.plain == "Archived sessions" }.open)
            #expect(try await archived.row { $0.status == "Archived" }.chips == labelled.chips)
            #expect(!sessions.rows.contains { $0.kind == .session })

            try await archived.tap("Bring Back")
            try await archived.row { $0.plain == "Nothing is archived" }
            #expect(try await sessions.row { $0.status == "Complete" }.chips == labelled.chips)
        }
    }

    @Test func aRequestToArchiveIsApprovedBesideItsMark() async throws {
        try await inLab { lab in
            let phone = try await lab.phone(pairedWith: lab.mac())
            let thread = try await phone.chat("[[mcp archive_session {}]] [[finish complete Done]]")
            let needsYou = try await phone.open(.needsYou)
            let marked = try await needsYou.row { $0.mark == "Archiving needs approval" }
            #expect(marked.status == "Complete")
            try await thread.row { $0.kind == .card && $0.actions.map(\.label) == ["Approve", "Keep Session"] }

            await needsYou.model.performer.begin(try #require(marked.markAction))
            try await needsYou.row { $0.plain == "Nothing needs you" }
            try await thread.row { $0.plain == "Fixer: Archived" }
        }
    }

    @Test func aReactionIsAddedAndTakenBack() async throws {
        try await inLab { lab in
            let thread = try await lab.phone(pairedWith: lab.mac()).chat("[[finish complete Done]]")
            try await thread.row { $0.kind == .ending }
            try await thread.tap("React…", filling: ["Reaction": "🎉"])
            let post = try await thread.row { $0.kind == .post && $0.chips.count == 2 }
            #expect(post.chips.map(\.text) == ["👀 Fixer", "🎉 You"] && post.chips.map(\.filled) == [false, true])
            try await thread.tap("React…", filling: ["Reaction": "🎉"])
            try await thread.row { $0.kind == .post && $0.chips.count == 1 }
        }
    }

    @Test func anItemShowsItsDoerAtWorkInAnotherThread() async throws {
        try await inLab { lab in
            let phone = try await lab.phone(pairedWith: lab.mac())
            let item = try await phone.chat("[[finish complete Planned]]")
            try await item.row { $0.kind == .ending }
            let work = try await phone.chat("Build it [[await never]]")
            try await item.tap("Owner and Doers…", filling: ["Doers": "@fixer"])
            let line = try await item.row { $0.kind == .run }
            #expect(line.detail.contains("in another thread: Build it") && line.open == work.model.link)
        }
    }

    @Test func anAgentsScreenSendsADirectMessageAndListsWhatItHasNotHad() async throws {
        try await inLab { lab in
            let phone = try await lab.phone(pairedWith: lab.mac())
            let agent = try await phone.open(phone.open(.home).row { $0.plain == "@fixer" }.open)
            try await agent.row { $0.plain == "It has had every post that was meant for it." }
            try await submit(agent.model.form, ["Message": "[[say Busy]] [[await never]]"], to: agent.model.performer)

            let thread = try await phone.open(phone.store.navigator.trail.last)
            try await thread.row { $0.kind == .paragraph && $0.plain == "Busy" }
            try await thread.post("And the docs")
            #expect(try await agent.row { $0.plain == "And the docs" }.open == thread.model.link)
        }
    }

    @Test func aWorkflowIsReadApprovedAndRun() async throws {
        try await inLab { lab in
            let mac = try await lab.mac()
            let phone = try await lab.phone(pairedWith: mac)
            let folder = mac.shop.appendingPathComponent(".reins/workflows")
            let text = "---\nschedule: 0 9 29 2 *\nagent: fixer\n---\n[[finish complete Swept]]\n"
            try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
            try Data(text.utf8).write(to: folder.appendingPathComponent("sweep.md"), options: .atomic)

            let project = try await phone.open(phone.open(.home).row { $0.plain == "shop" }.open)
            let listed = try await project.row { $0.plain == "sweep" && $0.status == "Needs approval" }
            #expect(listed.actions == [] && listed.menu == [])
            let workflow = try await phone.open(listed.open)
            try await workflow.row { $0.code == text }
            try await workflow.tap("Approve")
            try await workflow.tap("Run Now")
            try await project.row { $0.status == "Complete" && $0.detail == "Fixer: Swept" }
        }
    }
}
