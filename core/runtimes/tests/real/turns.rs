//! Text, steps, Reins's tools, steering and interrupts.

use reins_model::{Runtime, Verb};
use reins_runtimes::{Input, Launch, Output, TurnEnd};
use serde_json::json;

use crate::harness::{Run, activity, eventually};
use crate::lab::Lab;

crate::conform!(claude: Claude, codex: Codex, gemini: Gemini, acp: Acp => [
    text_arrives_while_the_model_is_still_writing,
    steps_are_in_plain_words_with_their_diff_or_output,
    a_prompt_during_a_command_is_read_in_the_same_turn,
    a_prompt_during_the_final_answer_is_read_in_the_same_turn,
    an_interrupt_ends_the_command_and_drops_what_was_unread,
    an_interrupt_right_behind_the_prompt_still_ends_the_turn,
    a_script_file_plays_in_every_turn_without_directives,
]);

// Only its special treatment tells which of Gemini CLI's tools are Reins's, and how to choose its model.
crate::conform!(claude_known: Claude, codex_known: Codex, gemini_known: Gemini => [
    own_tools_need_no_card_are_no_steps_and_keep_the_token_out_of_reach,
    the_chosen_model_is_the_one_asked,
]);

async fn text_arrives_while_the_model_is_still_writing(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    assert_eq!((run.resumed, run.steers), (false, !lab.speaks_acp()));
    let prompt = run.prompt(&format!("[[say Héllo ]] {} [[stream 2 0]]", lab.hold()));
    run.see(Output::Text("Héllo ".into())).await;
    assert_eq!(run.seen[0], Output::Read { prompt });
    lab.touch("go");
    assert_eq!(run.ending().await, TurnEnd::Finished);
    assert_eq!((run.said(), run.notes()), (vec!["Héllo 1 2 ".to_owned()], vec![]));
    assert!(lab.last_request().contains("Nobody is watching this run."));
    run.stop().await;
}

async fn steps_are_in_plain_words_with_their_diff_or_output(lab: Lab) {
    lab.write("src/checkout.ts", "one\n");
    let mut run = Run::ready(lab.launch()).await;
    let script = "[[say Looking.]] [[read src/checkout.ts]] [[edit src/checkout.ts one => two]] \
                  [[write new.txt three]] [[sh echo \"it's off\"; exit 3]] [[say Done.]]";
    assert_eq!(run.turn(script).await, TurnEnd::Finished);
    let steps = run.steps();
    let expected = [
        activity(Verb::Read, "checkout.ts"),
        activity(Verb::Edit, "checkout.ts"),
        activity(Verb::Edit, "new.txt"),
        activity(Verb::Run, "echo \"it's off\"; exit 3"),
    ];
    assert_eq!(steps.iter().map(|step| step.0.clone()).collect::<Vec<_>>(), expected);
    // Gemini CLI keeps a command's exit status from its client, and as a plain ACP agent its files are not read.
    assert_eq!(steps.iter().map(|step| step.1).collect::<Vec<_>>(), [false, false, false, lab.runtime != Runtime::Acp]);
    assert!(steps[1].2.ends_with("-one\n+two\n") && steps[2].2.ends_with("+three\n"), "{steps:?}");
    assert!(steps[3].2.contains("it's off"), "{steps:?}");
    assert_eq!([lab.read("src/checkout.ts"), lab.read("new.txt")], ["two\n", "three\n"]);
    assert_eq!(run.said(), ["Looking.", "Done."]);
    run.stop().await;
}

async fn own_tools_need_no_card_are_no_steps_and_keep_the_token_out_of_reach(lab: Lab) {
    for (earlier_calls, mode) in ["ask", "auto"].into_iter().enumerate() {
        let mut run = Run::ready(lab.in_mode(mode)).await;
        assert_eq!(run.unasked("[[say First.]] [[finish complete All done]] [[result]]").await, TurnEnd::Finished);
        assert_eq!(lab.tools.calls()[earlier_calls..], [json!({"outcome": "complete", "summary": "All done"})]);
        assert!(run.said()[1].contains("Recorded."), "{:?}", run.said());
        assert_eq!((run.steps(), run.notes()), (vec![], vec![]));
        let processes = format!("{:?}", lab.processes());
        assert!(processes.contains("REINS_RUN=") && !processes.contains(&lab.tools.access.token));
        run.stop().await;
        let mut search = std::process::Command::new("grep");
        let found = search.arg("-rlF").arg(&lab.tools.access.token).arg(&lab.root).output().expect("grep");
        assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout)), (Some(1), "".into()));
    }
}

async fn a_prompt_during_a_command_is_read_in_the_same_turn(lab: Lab) {
    lab.write("wait.sh", "touch began; until [ -e go ]; do sleep 0.05; done; echo whole");
    let mut run = Run::ready(lab.launch()).await;
    run.prompt("[[sh sh wait.sh]] [[say Unsteered.]]");
    eventually("the command", || lab.file("began").exists()).await;
    let prompt = run.prompt("[[say Steered.]]");
    lab.touch("go");
    assert_eq!(run.ending().await, TurnEnd::Finished);
    assert!(run.seen.contains(&Output::Read { prompt }));
    assert!(run.steps()[0].2.contains("whole"), "{:?}", run.steps());
    assert_eq!(run.said().last().expect("a reply"), "Steered.");
    run.stop().await;
}

async fn a_prompt_during_the_final_answer_is_read_in_the_same_turn(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    run.prompt(&format!("[[say First.]] {}", lab.hold()));
    run.see(Output::Text("First.".into())).await;
    run.prompt("[[say Second.]]");
    lab.touch("go");
    assert_eq!(run.ending().await, TurnEnd::Finished);
    assert_eq!(run.said(), ["First.", "Second."]);
    assert_eq!(lab.last_request().matches("[[say Second.]]").count(), 1);
    run.stop().await;
}

async fn an_interrupt_ends_the_command_and_drops_what_was_unread(lab: Lab) {
    lab.write("long.sh", "exec sleep 600");
    let mut run = Run::ready(lab.launch()).await;
    run.prompt("[[sh sh long.sh]] [[say Too far.]]");
    run.until(|output| matches!(output, Output::StepBegan { .. }).then_some(())).await;
    eventually("the command", || lab.count("sleep 600") == 1).await;
    let prompt = run.prompt("[[say Unread.]]");
    run.process.send(Input::Interrupt);
    assert_eq!(run.ending().await, TurnEnd::Interrupted);
    assert!(run.said().is_empty() && run.steps()[0].1, "{:?}", run.seen);
    let was_read = run.seen.contains(&Output::Read { prompt });
    eventually("the end of the command", || lab.count("sleep 600") == 0).await;

    assert_eq!(run.turn("[[say Again.]]").await, TurnEnd::Finished);
    assert_eq!(run.said(), ["Again."]);
    assert_eq!(lab.last_request().contains("Unread."), was_read);
    run.stop().await;
}

async fn an_interrupt_right_behind_the_prompt_still_ends_the_turn(lab: Lab) {
    let mut run = Run::ready(lab.launch()).await;
    for _ in 0..3 {
        run.prompt(&lab.hold());
        run.process.send(Input::Interrupt);
        assert_eq!(run.ending().await, TurnEnd::Interrupted);
    }
    assert_eq!(run.turn("[[say Again.]]").await, TurnEnd::Finished);
    assert_eq!(run.said(), ["Again."]);
    run.stop().await;
}

async fn a_script_file_plays_in_every_turn_without_directives(lab: Lab) {
    std::fs::write(lab.root.join("script"), "[[sh echo ran >> count]] [[clock 2 0]]").expect("a script");
    let mut run = Run::ready(lab.launch()).await;
    let recap = "[Reins] Your conversation could not be resumed. [[fail login]] [Reins] That was the thread so far.";
    for prompt in [recap, "Again", "Once more"] {
        assert_eq!(run.turn(prompt).await, TurnEnd::Finished);
        let times: Vec<_> = run.said()[0].split_whitespace().map(str::parse::<u64>).collect();
        assert!(matches!(times[..], [Ok(_), Ok(_)]), "{:?}", run.said());
    }
    assert_eq!(lab.read("count"), "ran\nran\nran\n");
    run.stop().await;
}

async fn the_chosen_model_is_the_one_asked(lab: Lab) {
    let mut run = Run::ready(Launch { model: Some("made-up-7".into()), ..lab.launch() }).await;
    assert_eq!(run.turn("[[say Yes.]]").await, TurnEnd::Finished);
    assert!(lab.last_request().contains(r#""model":"made-up-7""#));
    run.stop().await;
}
