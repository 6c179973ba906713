//! Waits and workflows.

use super::stage::*;
use super::*;

fn waiting(on: Wish, per_hour: u32) -> Table {
    let mut table = Table::team(per_hour);
    table.waits("fixer", on, 10 * MINUTE);
    table.finishes("fixer", Outcome::Complete);
    assert_eq!(table.status(), Status::Waiting);
    table
}

fn sight(value: &str, state: SightState) -> Sight {
    Sight { value: value.into(), state, text: format!("It is {value}.") }
}

#[test]
fn a_wait_ends_once_by_its_event_its_deadline_or_carry_on() {
    let ends: [(Deed, &str); 3] = [
        (|table| _ = table.send(Command::Emit { name: "built".into() }).unwrap(), "built was emitted"),
        (|table| table.pass(10 * MINUTE), "deadline passed while you were waiting for the event built"),
        (|table| _ = table.send(Command::CarryOn { thread: THREAD, session: table.session().id }).unwrap(), "Carry on"),
    ];
    for (end, words) in ends {
        let mut table = waiting(event("built"), 0);
        table.send(Command::Emit { name: "other".into() }).unwrap();
        table.send_as(MAC, Time(0), Command::Emit { name: "built".into() }).unwrap();
        assert!(table.woken().is_empty());
        end(&mut table);
        assert!(table.work()[0].1[0].contains(words));
        table.finishes("fixer", Outcome::Complete);
        table.send(Command::Emit { name: "built".into() }).unwrap();
        table.pass(HOUR);
        assert!(table.woken().is_empty() && table.status() == Status::Complete);
    }
}

#[test]
fn an_event_that_came_earlier_in_the_turn_is_not_waited_for() {
    let mut table = Table::team(0);
    table.event(Event::Emitted { id: 1, name: "built".into(), ago_ms: 0 });
    assert!(table.waits("fixer", event("built"), HOUR).contains("no wait"));
    assert_refused(table.call("fixer", Call::Wait { on: Some(event("two words")), ms: HOUR }), "event's name");
}

#[test]
fn a_node_ends_only_its_own_agents_waits_and_only_with_news() {
    let trigger = Trigger::Branch { name: "main".into() };
    let mut table = waiting(Wish::Event { trigger, dir: "/shop".into(), seen: Some("a".into()) }, 0);
    let [Watch { id: watch, .. }] = watches(&table.facts, MACHINE)[..] else { panic!("no watch") };
    let saw = |value| Event::Saw { watch, sight: sight(value, SightState::Happened) };
    table.apply(hear(&table.facts, MachineId(9), saw("b"), table.now));
    table.event(saw("a"));
    assert!(table.woken().is_empty());
    table.event(saw("b"));
    assert!(table.woken() == ["fixer"] && watches(&table.facts, MACHINE).is_empty());

    let mut table = waiting(event("built"), 0);
    table.apply(hear(&table.facts, MachineId(9), Event::Emitted { id: 1, name: "built".into(), ago_ms: 0 }, table.now));
    assert!(table.woken().is_empty());
}

#[test]
fn a_wait_outlasts_a_post_which_is_told_of_it_but_not_a_stop_or_a_spent_allowance() {
    let mut table = waiting(Wish::Time, 0);
    table.post("how is it going?");
    assert!(table.begin(Steering::Live).briefing.unwrap().contains("still waiting"));
    table.finishes("fixer", Outcome::Complete);
    assert_eq!(table.status(), Status::Waiting);
    table.send(stop()).unwrap();
    table.pass(HOUR);
    assert!(table.woken().is_empty() && table.status() == Status::StoppedByYou);

    let mut table = Table::team(0);
    table.waits("fixer", Wish::Time, MINUTE);
    table.ends("fixer", Ending::AllowanceSpent { reason: String::new(), resets_at: None });
    table.pass(HOUR);
    assert!(table.woken().is_empty());
}

#[test]
fn a_wait_that_the_hourly_limit_refuses_is_put_off_until_there_is_room() {
    let mut table = waiting(Wish::Time, 1);
    table.pass(59 * MINUTE);
    assert!(table.woken().is_empty() && table.status() == Status::Waiting);
    assert_eq!(table.facts.get::<Wait>(table.session().id).unwrap().on, Awaited::Pace);
    table.pass(MINUTE);
    assert_eq!(table.woken(), ["fixer"]);
}

const NIGHTLY: &str = "nightly";

impl Table {
    fn with_workflow(when_done: WhenDone) -> Table {
        let mut table = Table::new();
        table.file("v1", when_done);
        table
    }

    fn file(&mut self, digest: &str, when_done: WhenDone) {
        let trigger = Some(Trigger::Schedule { text: "@daily".into() });
        let info = WorkflowInfo {
            name: NIGHTLY.into(),
            digest: digest.into(),
            agent: "claude".into(),
            trigger,
            when_done,
            ..Default::default()
        };
        self.offer(|inventory| inventory.projects[0].workflows = vec![info]);
    }

    fn workflow(&self) -> Workflow {
        self.facts.all::<Workflow>().next().unwrap().clone()
    }

    fn approve(&mut self, digest: &str) -> Result<PostId, Refusal> {
        let approved =
            self.send(Command::ApproveWorkflow { workflow: self.workflow().id, digest: Some(digest.into()) });
        self.comes_due("when it was approved");
        approved
    }

    fn comes_due(&mut self, time: &str) {
        self.event(Event::Saw { watch: WatchId(self.workflow().id.0), sight: sight(time, SightState::Happened) });
    }

    /// The node answers each request for the prompt with this file. Returns who is then woken.
    fn reads(&mut self, digest: &str) -> Vec<String> {
        for task in self.take() {
            let Task::ReadWorkflow { workflow, .. } = task else { continue };
            let file = Ok(WorkflowText { digest: digest.into(), text: "---@fixer tidy".into(), prompt_at: 3 });
            self.event(Event::Workflow { workflow, file });
        }
        self.woken()
    }
}

#[test]
fn only_the_approved_file_of_a_workflow_runs_and_its_runs_do_not_pile_up() {
    let mut table = Table::with_workflow(WhenDone::Keep);
    table.comes_due("1");
    assert!(table.orders.is_empty() && watches(&table.facts, MACHINE).is_empty());
    assert_refused(table.send(Command::RunWorkflow { workflow: table.workflow().id }), "not approved");
    assert_refused(table.approve("v0"), "has changed");
    table.approve("v1").unwrap();
    assert!(table.orders.is_empty(), "it ran for a time before its approval");
    table.comes_due("2");
    assert!(table.reads("v2").is_empty() && table.workflow().missed.unwrap().contains("not the one that you approved"));
    ["3", "4"].into_iter().for_each(|time| table.comes_due(time));
    assert_eq!(table.reads("v1"), ["claude"]);
    table.comes_due("5");
    assert!(table.reads("v1").is_empty() && table.workflow().missed.unwrap().contains("still going"));
    table.finishes("claude", Outcome::Complete);
    table.file("v2", WhenDone::Keep);
    table.comes_due("6");
    assert!(table.orders.is_empty());
}

#[test]
fn a_workflows_run_is_archived_as_its_file_says() {
    for (when_done, asks, outcome, archived) in [
        (WhenDone::Keep, true, Outcome::Complete, false),
        (WhenDone::ArchiveAllowed, false, Outcome::Complete, false),
        (WhenDone::ArchiveAllowed, true, Outcome::NothingToDo, true),
        (WhenDone::Archive, false, Outcome::Complete, true),
        (WhenDone::Archive, true, Outcome::Stuck, false),
    ] {
        let mut table = Table::with_workflow(when_done);
        table.approve("v1").unwrap();
        table.comes_due("1");
        table.reads("v1");
        if asks {
            table.call("claude", Call::Archive { helper: None }).unwrap();
        }
        table.finishes("claude", outcome);
        assert_eq!(table.of("claude").archived, archived, "{when_done:?} {asks} {outcome:?}");
    }
}
