//! Stop, crashes, resuming and the service's failures.

use std::time::SystemTime;

use reins_model::{Runtime, Time};
use reins_runtimes::{Launch, Output, TurnEnd};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{BINARY, Run, eventually};
use crate::lab::Lab;

crate::conform!(claude: Claude, codex: Codex, gemini: Gemini, acp: Acp => [
    stop_leaves_no_survivor_with_or_without_a_subreaper,
    what_a_turn_left_running_is_reported,
    a_killed_runtime_is_a_crash_and_resumes_with_its_history_and_new_instructions,
    a_conversation_that_is_gone_starts_afresh,
    the_services_failures_are_told_apart_and_leave_the_runtime_usable,
]);

const SCATTER: &str = "trap '' TERM HUP
sleep 600 &
setsid sleep 600 &
(setsid nohup sh -c 'sleep 600 &' >/dev/null 2>&1 &)
sleep 600
";

async fn stop_leaves_no_survivor_with_or_without_a_subreaper(lab: Lab) {
    lab.write("scatter.sh", SCATTER);
    let link = lab.root.join("no-subreaper");
    std::os::unix::fs::symlink(BINARY, &link).expect("a link");
    for launch in [lab.launch(), Launch { supervisor: link, ..lab.launch() }] {
        let mut run = Run::ready(launch).await;
        run.prompt("[[background sh scatter.sh]] [[sh sh scatter.sh]]");
        eventually("eight sleepers", || lab.count("sleep 600") == 8).await;
        run.stop().await;
        assert_eq!(lab.processes(), []);
        assert!(run.seen.contains(&Output::TurnEnded(TurnEnd::Interrupted)));
    }
}

async fn what_a_turn_left_running_is_reported(lab: Lab) {
    lab.write("serve.sh", "exec sleep 600");
    let mut run = Run::ready(lab.launch()).await;
    assert_eq!(run.turn("[[background sh serve.sh]] [[say Serving.]]").await, TurnEnd::Finished);
    run.see(Output::Leftovers(vec!["sleep 600".into()])).await;
    run.stop().await;
    assert_eq!(lab.processes(), []);
}

async fn a_killed_runtime_is_a_crash_and_resumes_with_its_history_and_new_instructions(lab: Lab) {
    lab.write("long.sh", "exec sleep 600");
    let mut first = Run::ready(lab.launch()).await;
    first.turn("The word is quince. [[say Noted.]]").await;
    first.prompt("[[sh sh long.sh]]");
    eventually("the command", || lab.count("sleep 600") == 1).await;
    let processes = lab.processes();
    let supervisor = processes.iter().find(|it| it.command.contains("__supervise")).expect("a supervisor").pid;
    let runtime = processes.iter().find(|it| it.parent == Some(supervisor)).expect("the runtime").pid;
    kill_process(Pid::from_raw(runtime).expect("an id"), Signal::KILL).expect("a live process");
    let end = first.ending().await;
    assert!(matches!(&end, TurnEnd::Failed(reason) if reason.contains("killed by signal 9")), "{end:?}");
    first.exited().await;
    assert_eq!(lab.processes(), []);

    let mut run = Run::ready(Launch { instructions: "Mind the gap.".into(), ..lab.resuming(&first) }).await;
    assert!(run.resumed && run.conversation == first.conversation);
    assert_eq!(run.turn("[[finish complete Back]] [[recall]]").await, TurnEnd::Finished);
    assert!(run.said().len() == 1 && run.said()[0].contains("quince"), "{:?}", run.seen);
    // A plain agent's call of Reins's tool is a step unless its title names the server. No old step is replayed.
    assert_eq!(run.steps().len(), usize::from(lab.runtime == Runtime::Acp), "{:?}", run.seen);
    assert!(lab.last_request().contains("Mind the gap.") && lab.tools.calls().len() == 1);
    run.stop().await;
}

async fn a_conversation_that_is_gone_starts_afresh(lab: Lab) {
    for gone in [uuid::Uuid::new_v4().to_string(), "--not-an-id".to_owned()] {
        let mut run = Run::ready(Launch { conversation: Some(gone.clone()), ..lab.launch() }).await;
        assert!(!run.resumed && run.conversation != gone);
        assert_eq!(run.turn("[[say Anew.]]").await, TurnEnd::Finished);
        run.stop().await;
    }
}

async fn the_services_failures_are_told_apart_and_leave_the_runtime_usable(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    let login = match lab.runtime {
        Runtime::Claude => "needs you to log in. Run `claude auth login`",
        Runtime::Codex => "needs you to log in. Run `codex login`",
        Runtime::Gemini => "needs you to log in. Run `gemini`",
        _ => "needs you to log in",
    };
    for (kind, words) in [("login", login), ("overloaded", "is overloaded"), ("throttled", "slow down")] {
        let end = run.turn(&format!("[[fail {kind}]]")).await;
        assert!(matches!(&end, TurnEnd::Failed(reason) if reason.contains(words)), "{kind}: {end:?}");
        assert!(run.said().is_empty(), "{:?}", run.said());
    }
    let end = run.turn("[[fail server]]").await;
    assert!(matches!(&end, TurnEnd::Failed(reason) if !reason.starts_with(lab.runtime.name())), "{end:?}");
    assert!(run.notes().iter().any(|note| note.contains("trying again")), "{:?}", run.seen);
    assert!(run.seen.contains(&Output::Retrying), "{:?}", run.seen);
    let in_an_hour = Time(Time::from(SystemTime::now()).0 + 3_599_000);
    for kind in ["credit", "allowance", "allowance", "credit"] {
        let end = run.turn(&format!("[[fail {kind}]]")).await;
        assert!(matches!(&end, TurnEnd::AllowanceSpent(reason) if !reason.is_empty()), "{kind}: {end:?}");
        let latest = Time(Time::from(SystemTime::now()).0 + 3_601_000);
        let is_right = run.resets_at().map(|time| (in_an_hour..=latest).contains(&time));
        assert_eq!(is_right, (kind == "allowance").then_some(true), "{kind}: {:?}", run.seen);
    }
    assert_eq!(run.turn("[[say Back.]]").await, TurnEnd::Finished);
    run.stop().await;
}
