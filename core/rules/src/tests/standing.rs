//! Where a thread stands, on both sides of each threshold, and the nudge.

use super::stage::*;
use super::*;

impl Table {
    /// Checks that `what` comes to hold just at `time`, and that a timer was asked for then.
    #[track_caller]
    fn turns_at(&self, time: Time, what: impl Fn(&Standing) -> bool) {
        let [before, after] = [time + -1, time].map(|now| crate::standing(&self.facts, &self.of("fixer"), now));
        assert!(!what(&before) && what(&after), "{before:?} {after:?}");
        assert_eq!(before.changes_at, Some(time));
    }

    fn standing(&self) -> Standing {
        crate::standing(&self.facts, &self.of("fixer"), self.now)
    }
}

#[test]
fn a_run_is_quiet_at_15_minutes_and_its_post_needs_you_at_30_until_it_moves() {
    let mut table = Table::team(0);
    table.pass(HOUR);
    let moved = table.now;
    table.says("fixer", Report::Text { text: "hm".into() });
    table.says("fixer", Report::Note { text: "It is trying again.".into() });
    table.turns_at(moved + 15 * MINUTE, |it| it.quiet == Some(moved));
    table.turns_at(moved + 30 * MINUTE, |it| it.stalled);
    table.pass(HOUR);
    table.says("fixer", Report::Text { text: "ah".into() });
    assert!(table.standing().quiet.is_none() && !table.standing().stalled);
}

#[test]
fn a_machine_is_offline_at_two_minutes() {
    let mut table = Table::team(0);
    let gone = table.now;
    table.apply(presence(&table.facts, MACHINE, false, gone));
    table.turns_at(gone + 2 * MINUTE, |it| it.offline == Some(gone) && it.stalled);
}

#[test]
fn a_promise_is_late_on_time_nudged_once_and_left_out_after_48_hours() {
    let mut table = Table::team(0);
    let said = table.now;
    table.call("fixer", message("back soon", Some(45 * MINUTE), &[])).unwrap();
    table.ends("fixer", Ending::Unreported);
    table.turns_at(said + 45 * MINUTE, |it| it.late == Some(said + 45 * MINUTE));
    table.turns_at(said + 48 * HOUR + 1, |it| it.late.is_none());
    table.pass(said + 45 * MINUTE - table.now - 1);
    assert!(table.woken().is_empty());
    table.pass(1);
    assert!(table.work()[0].1[0].starts_with("@fixer, the time that you gave"));
    table.pass(10 * HOUR);
    assert!(table.woken().is_empty() && table.standing().late.is_some());
    table.finishes("fixer", Outcome::Complete);
    assert_eq!((table.standing().late, next_tick(&table.facts)), (None, None));
    assert_refused(table.call_as(&Table::team(0).of("fixer"), message("x", None, &[])), "ended");
}

#[test]
fn anything_newer_from_it_or_its_helpers_or_a_finished_job_keeps_a_promise() {
    let keep: [Deed; 4] = [
        |table| drop(table.tells("fixer", "nearly there")),
        |table| drop(table.tells("one", "half way")),
        |table| table.finishes("fixer", Outcome::Complete),
        |table| table.ends("fixer", Ending::AllowanceSpent { reason: String::new(), resets_at: None }),
    ];
    for keep in keep {
        let mut table = Table::team(0);
        table.spawns("fixer", "one");
        table.call("fixer", message("on it", Some(MINUTE), &[])).unwrap();
        keep(&mut table);
        table.pass(HOUR);
        assert!(table.woken().is_empty() && table.standing().late.is_none());
    }
}

#[test]
fn an_open_card_stops_the_quiet_and_late_clocks() {
    let mut table = Table::team(0);
    let said = table.now;
    table.call("fixer", message("on it", Some(5 * MINUTE), &[])).unwrap();
    let asked = table.now;
    table.ask(1);
    table.pass(3 * HOUR);
    assert!(table.woken().is_empty());
    assert_eq!(Standing { changes_at: None, ..table.standing() }, Standing::default());
    let answered = table.now;
    table.send(Command::AnswerCard { card: CardId(1), answer: Answer::Allow }).unwrap();
    table.turns_at(said + 5 * MINUTE + (answered - asked), |it| it.late.is_some());
    table.turns_at(answered + 15 * MINUTE, |it| it.quiet.is_some());
}

#[test]
fn it_waits_on_whom_it_named_until_they_post_or_48_hours_pass() {
    let mut table = Table::team(0);
    assert_refused(table.call("fixer", message("x", None, &["@nobody"])), "No agent here is called @nobody");
    assert_refused(table.call("fixer", message("x", Some(24 * HOUR + 1), &[])), "24 hours");
    let said = table.now;
    table.call("fixer", message("@scout which?", None, &["@Scout", "person"])).unwrap();
    assert_eq!(table.standing().waiting, None, "it has a run going");
    table.finishes("fixer", Outcome::Complete);
    assert_eq!(table.standing().waiting, Some((vec![Whom::Agent("scout".into()), Whom::Person], said)));
    assert_eq!(table.status_of("fixer"), Status::Waiting);
    table.turns_at(said + 48 * HOUR + 1, |it| it.waiting.is_none());
    table.woken();
    table.finishes("scout", Outcome::Complete);
    assert_eq!(table.status_of("fixer"), Status::WaitingOnYourAnswer);
    table.pass(48 * HOUR);
    assert!(table.woken().is_empty() && table.status_of("fixer") == Status::Complete);
}

#[test]
fn an_items_people_show_while_they_or_their_helpers_work_elsewhere() {
    let mut table = Table::team(0);
    let item =
        |owner: &str| Command::SetItem { thread: THREAD, owner: Some(owner.into()), doers: vec!["@fixer".into()] };
    assert_refused(table.send(item("nobody")), "@nobody");
    table.send(item("scout")).unwrap();
    ["@scout elsewhere", "@codex unrelated"].into_iter().for_each(|text| table.start(text));
    table.woken();
    table.spawns("scout", "one");
    table.finishes("scout", Outcome::Complete);
    let running = table.facts.all::<Session>().filter(|session| session.run.is_some());
    let shown = at_work_elsewhere(&table.facts, table.facts.get(THREAD).unwrap(), running);
    assert_eq!(shown.iter().map(|session| &session.handle).collect::<Vec<_>>(), ["one"]);
}

#[test]
fn streamed_text_changes_no_fact() {
    let mut table = Table::team(0);
    table.says("fixer", Report::Text { text: "one".into() });
    let more = Event::Session { session: table.of("fixer").id, report: Report::Text { text: "two".into() } };
    assert_eq!(hear(&table.facts, MACHINE, more, table.now).put, Facts::default());
}
