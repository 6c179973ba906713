//! Spawning helpers, waiting for them, and ending them.

use super::stage::*;
use super::*;

#[test]
fn a_waiting_parent_is_woken_once_with_all_of_its_helpers_reports() {
    let mut table = Table::team(0);
    ["one", "two"].into_iter().for_each(|helper| table.spawns("fixer", helper));
    table.waits("fixer", all_helpers(), HOUR);
    table.finishes("fixer", Outcome::Complete);
    table.finishes("one", Outcome::Complete);
    assert!(table.woken().is_empty() && table.status_of("fixer") == Status::Waiting);
    table.finishes("two", Outcome::Stuck);
    let [(handle, posts)] = &table.work()[..] else { panic!("not one wake") };
    let expected = [
        "one replies",
        "@fixer, your helper `@one` is done: one sums up",
        "two replies",
        "@fixer, your helper `@two` is stuck: two sums up",
    ];
    assert_eq!((handle.as_str(), &posts[..]), ("fixer", &expected.map(String::from)[..]));
    table.finishes("fixer", Outcome::Complete);
    table.pass(2 * HOUR);
    assert!(table.woken().is_empty() && table.status_of("fixer") == Status::Complete);
}

#[test]
fn a_helper_reports_only_on_what_its_parent_asked_and_not_while_it_waits_itself() {
    let mut table = Table::team(0);
    table.spawns("fixer", "one");
    table.finishes("fixer", Outcome::Complete);
    table.waits("one", Wish::Time, MINUTE);
    table.finishes("one", Outcome::Complete);
    table.pass(MINUTE);
    assert_eq!(table.woken(), ["one"]);
    table.finishes("one", Outcome::Complete);
    assert_eq!(table.woken(), ["fixer"]);
    assert!(table.waits("fixer", all_helpers(), HOUR).contains("ended already"));
    table.finishes("fixer", Outcome::Complete);
    table.post("@one a word with you");
    table.woken();
    table.finishes("one", Outcome::Complete);
    assert!(table.woken().is_empty());
}

#[test]
fn a_helper_is_never_freer_than_its_parent() {
    let set = |mode: &str| SettingValues::from([("permission_mode".into(), mode.into())]);
    for (parent, like, own_mode, bases_mode, mode, plain) in [
        ("fixer", None, "auto", "auto", Mode::Auto, false),
        ("fixer", Some("codex"), "auto", "auto", Mode::Auto, true),
        ("scout", Some("claude"), "auto", "auto", Mode::Ask, true),
        ("fixer", Some("codex"), "plan", "auto", Mode::Ask, true),
        ("fixer", Some("claude"), "auto", "ask", Mode::Ask, true),
        ("fixer", Some("claude"), "auto", "bypassPermissions", Mode::Auto, true),
    ] {
        let mut table = Table::team(0);
        table.offer(|it| {
            it.agents.iter_mut().for_each(|it| it.settings = set(if it.built_in { bases_mode } else { own_mode }))
        });
        table.post("@scout go");
        table.woken();
        table.call(parent, spawn("one", |spawn| spawn.like = like.map(Into::into))).unwrap();
        let [Task::Start { wake, .. }] = &table.orders[..] else { panic!("no start") };
        assert_eq!((wake.choices.mode, wake.helper.as_ref().unwrap().plain), (Some(mode), plain), "{parent} {like:?}");
    }
}

#[test]
fn a_tree_has_sixteen_helpers_in_three_levels_and_spawns_count_against_the_hour() {
    let mut table = Table::team(0);
    [("fixer", "a"), ("a", "b"), ("b", "c")].into_iter().for_each(|(parent, helper)| table.spawns(parent, helper));
    assert_refused(table.call("c", spawn("d", |_| {})), "3 levels");
    assert!(table.call("fixer", spawn("Scout", |_| {})).unwrap().starts_with("@scout-2 "));
    assert_refused(table.call("fixer", spawn("no good", |_| {})), "A handle is");
    assert_refused(table.call("fixer", spawn("x", |spawn| spawn.like = Some("gemini".into()))), "no agent @gemini");
    (5..=16).for_each(|_| drop(table.call("b", spawn("more", |_| {})).unwrap()));
    assert_refused(table.call("fixer", spawn("last", |_| {})), "16 helpers");
    assert_refused(table.call("b", Call::Despawn { handle: "a".into() }), "not a helper of yours");
    table.call("fixer", Call::Despawn { handle: "@c".into() }).unwrap();
    table.call("fixer", spawn("last", |_| {})).unwrap();

    let mut table = Table::team(2);
    table.spawns("fixer", "one");
    assert_refused(table.call("fixer", spawn("two", |_| {})), "hourly limit");
}

#[test]
fn stop_ends_helpers_in_any_thread_with_every_wait_and_nudge() {
    let mut table = Table::team(0);
    table.call("fixer", spawn("far", |spawn| spawn.own_thread = true)).unwrap();
    table.woken();
    table.spawns("far", "farther");
    table.call("far", message("soon", Some(MINUTE), &[])).unwrap();
    for handle in ["far", "fixer"] {
        table.waits(handle, all_helpers(), HOUR);
        table.finishes(handle, Outcome::Complete);
    }
    assert!(can_stop(&table.facts, &table.of("fixer")));
    table.send(stop()).unwrap();
    assert_refused(table.call("farther", message("@far quick", None, &[])), "stopped");
    assert!(table.woken().is_empty());
    table.pass(100 * HOUR);
    assert!(table.woken().is_empty());
    assert_eq!(["fixer", "far", "farther"].map(|handle| table.status_of(handle)), [Status::StoppedByYou; 3]);
}

#[test]
fn a_parent_can_stop_a_helper_and_wake_it_again_but_not_once_it_is_despawned() {
    let mut table = Table::team(0);
    table.spawns("fixer", "one");
    table.call("fixer", Call::StopHelper { handle: "one".into() }).unwrap();
    assert!(table.woken().is_empty() && table.status_of("one") == Status::StoppedByAgent);
    table.tells("fixer", "@one again");
    assert_eq!(table.woken(), ["one"]);
    table.post("/despawn @one");
    assert!(table.tells("fixer", "@one again").contains("despawned"));
    table.post("everyone");
    assert_eq!(table.woken(), ["fixer"]);
    assert_refused(table.send(post("/despawn fixer")), "was not spawned");
}

#[test]
fn a_parent_that_waits_is_told_when_the_person_stops_its_helper() {
    let mut table = Table::team(0);
    table.spawns("fixer", "one");
    table.waits("fixer", all_helpers(), HOUR);
    table.finishes("fixer", Outcome::Complete);
    table.send(Command::Stop { thread: THREAD, session: Some(table.of("one").id), runs: Vec::new() }).unwrap();
    assert_eq!(table.work(), [("fixer".into(), vec!["@fixer, your helper `@one` was stopped by the person.".into()])]);
}

#[test]
fn the_person_spawns_with_a_command() {
    let mut table = Table::team(0);
    table.post("/spawn Tester like=codex dir=“~/my code” model=small check x=1");
    let [Task::Start { wake, .. }] = &table.orders[..] else { panic!("no start") };
    let placing = wake.helper.clone().unwrap();
    assert_eq!(
        (wake.handle.as_str(), placing.base.as_str(), placing.dir.as_deref()),
        ("tester", "codex", Some("~/my code"))
    );
    assert_eq!((texts(&wake.posts).pop(), wake.choices.model.as_deref()), (Some("check x=1"), Some("small")));
    assert_refused(table.send(post("/spawn tester")), "Write /spawn HANDLE");
}

#[test]
fn a_lead_hears_from_a_helper_that_waits_on_its_own_helper_only_when_that_work_is_over() {
    let mut table = Table::team(0);
    table.spawns("fixer", "middle");
    table.waits("fixer", all_helpers(), HOUR);
    table.finishes("fixer", Outcome::Complete);
    table.spawns("middle", "low");
    table.call("middle", message("waiting", None, &["low"])).unwrap();
    table.finishes("middle", Outcome::Complete);
    table.finishes("low", Outcome::Complete);
    assert_eq!(table.woken(), ["middle"]);
    table.call("middle", message("which way?", None, &["fixer"])).unwrap();
    table.finishes("middle", Outcome::NeedsAnswer);
    assert_eq!(table.woken(), ["fixer"], "they wait on each other");
}

#[test]
fn a_helper_in_its_own_thread_starts_no_second_session_of_its_lead() {
    let mut table = Table::team(0);
    table.call("fixer", spawn("far", |spawn| spawn.own_thread = true)).unwrap();
    table.woken();
    assert!(table.tells("far", "@fixer which?").contains(&format!("works in thread {THREAD}")));
    assert!(table.woken().is_empty());
}

#[test]
fn a_post_that_crosses_a_despawn_starts_nothing() {
    let mut table = Table::team(0);
    table.spawns("fixer", "one");
    let (before, session) = (table.now, table.of("one").id);
    table.send_as(MAC, before + 1, post("@one more")).unwrap();
    table.orders.clear();
    table.send_as(PHONE, before, Command::Despawn { thread: THREAD, session }).unwrap();
    assert!(table.woken().is_empty() && table.of("one").run.is_none());
}

#[test]
fn a_helper_that_is_stopped_before_its_next_task_is_not_reported_as_having_done_it() {
    let mut table = Table::team(0);
    table.spawns("fixer", "one");
    table.offer(|inventory| inventory.limits.per_hour = 1);
    for _ in 0..2 {
        table.finishes("one", Outcome::Complete);
        table.tells("fixer", "@one more");
        table.woken();
    }
    assert_eq!(table.status_of("one"), Status::HourlyLimit);
    table.send(Command::Stop { thread: THREAD, session: Some(table.of("one").id), runs: Vec::new() }).unwrap();
    assert!(table.woken().is_empty() && table.status_of("one") == Status::StoppedByYou);
}

#[test]
fn a_whole_trees_spawns_count_against_its_lead_and_a_freer_helpers_own_are_marked_too() {
    let mut table = Table::team(3);
    table.post("@scout go");
    table.woken();
    table.call("scout", spawn("one", |spawn| spawn.like = Some("claude".into()))).unwrap();
    table.woken();
    table.call("one", spawn("two", |_| {})).unwrap();
    assert!(matches!(&table.orders[..], [Task::Start { wake, .. }] if wake.helper.as_ref().unwrap().freer));
    assert_refused(table.call("one", spawn("three", |_| {})), "hourly limit");
}
