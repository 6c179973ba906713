import ReinsCore
import ReinsStore
import ReinsTesting
import Testing

@MainActor
struct TelemetryTests {
    @Test func machinesListsARunAsItEndsAndLeadsToChartsAndReadings() async throws {
        try await inLab { lab in
            let phone = try await lab.phone(pairedWith: lab.mac())
            let machines = try await phone.open(phone.open(.home).row { $0.plain == "Machines" }.open)
            try await machines.row { $0.plain == "No run has ended here yet." }
            _ = try await phone.chat("[[used 1500 500]] [[finish complete Done]]")
            try await machines.row { $0.detail.hasPrefix("Complete") }

            let telemetry = try await phone.open(machines.row { $0.plain == "Telemetry" }.open)
            let chart = try await telemetry.row { $0.plain == "Tokens" }.chart
            #expect(chart?.legend == ["@fixer"])
            #expect(chart?.columns.flatMap(\.parts) == [ChartPart(bottom: 0, top: 1, shade: 0)])
            try await telemetry.row { $0.plain == "CPU" && $0.chart?.isStrip == true && !$0.dimmed }

            phone.store.isInFront = false
            telemetry.model.reportVisibility()
            try await telemetry.row { $0.plain == "CPU" && $0.dimmed }
        }
    }
}
