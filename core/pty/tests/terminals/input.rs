//! What is typed reaches the program.

use reins_grid::{Exit, Input, Key, Size, limits};

use crate::rig::{Node, ctrl, eventually, paste, text};

const SIGINT: Option<Exit> = Some(Exit::Signal { signal: 2 });

#[tokio::test]
async fn a_keystrokes_echo_is_tens_of_bytes() {
    let node = Node::new();
    let mut device = node.run("seq 100; printf 'ready> '; exec cat");
    device.until(|it| it.screen().text().ends_with("ready>") && it.screen().cursor.column == 7).await;
    device.bytes = 0;
    device.send(text("x")).await;
    device.sees("ready> x").await;
    assert!(device.bytes < 64, "{}", device.bytes);
}

#[tokio::test]
async fn keys_and_pastes_follow_the_programs_modes() {
    let node = Node::new();
    let mut device = node.run(
        r"stty raw -echo; echo plain; head -c 6 >plain; printf '\033[?1h\033[?2004hmodal'; head -c 24 >modal; echo done",
    );
    device.sees("plain").await;
    device.send(Key::Up).await;
    device.send(paste("a\r\nb")).await;
    device.sees("modal").await;
    device.send(Key::Up).await;
    device.send(paste("a\x1b[201~b\x1b[20\x1b[201~1~\x03\nc")).await;
    device.sees("done").await;
    assert_eq!(node.read("plain"), "\x1b[Aa\rb");
    assert_eq!(node.read("modal"), "\x1bOA\x1b[200~ab[201~\rc\x1b[201~");
}

#[tokio::test]
async fn the_largest_paste_arrives_whole_and_a_larger_is_refused() {
    let node = Node::new();
    let mut device = node.run(&format!("stty raw -echo; echo ready; head -c {} >got", limits::INPUT_BYTES));
    device.sees("ready").await;
    device.send(paste(&"x".repeat(limits::INPUT_BYTES + 1))).await;
    device.until(|it| !it.refusals.is_empty()).await;
    assert!(device.refusals[0].contains("256 KiB"));
    let largest: String = (0..limits::INPUT_BYTES / 8).map(|it| format!("{it:06}é")).collect();
    device.send(paste(&largest)).await;
    device.sees_exit().await;
    assert!(node.read("got") == largest);
}

#[tokio::test]
async fn a_program_gets_answers_with_no_viewer_attached() {
    let node = Node::new();
    drop(node.run(r"stty raw -echo; printf '\033[3;4H\033[6n\033[c'; head -c 11 >answers"));
    eventually(|| node.terminals.running().is_empty()).await;
    assert_eq!(node.read("answers"), "\x1b[3;4R\x1b[?6c");
}

#[tokio::test]
async fn a_synchronised_update_that_never_ends_is_shown_anyway() {
    Node::new().run(r"printf '\033[?2026hhalf drawn'; exec cat").sees("half drawn").await;
}

#[tokio::test]
async fn a_resize_is_clamped_and_reaches_the_program() {
    let node = Node::new();
    let mut device = node.run("trap 'stty size' WINCH; stty size; while :; do sleep 0.05; done");
    device.sees("24 80").await;
    device.send(Input::Resize { size: Size { rows: 30, columns: 9999 } }).await;
    device.sees("30 400").await;
    assert_eq!(device.screen().size, Size { rows: 30, columns: 400 });
}

#[tokio::test]
async fn ctrl_c_ends_a_flood_that_nobody_is_reading() {
    let node = Node::new();
    let mut device = node.run("exec yes");
    device.until(|it| it.screen().history.first > 0).await;
    device.send(ctrl('c')).await;
    eventually(|| node.terminals.running().is_empty()).await;
    device.pull().await;
    assert_eq!(device.screen().exit, SIGINT);
}

#[tokio::test]
async fn ctrl_c_overtakes_pastes_that_the_program_is_not_reading() {
    for settings in ["icanon", "-icanon"] {
        let node = Node::new();
        let mut device = node.run(&format!("stty -echo {settings}; echo ready; exec sleep 600"));
        device.sees("ready").await;
        for _ in 0..8 {
            device.send(paste(&"pasted.\n".repeat(limits::INPUT_BYTES / 8))).await;
        }
        device.until(|it| it.refusals.iter().any(|it| it.contains("not reading"))).await;
        device.send(ctrl('c')).await;
        device.sees_exit().await;
        assert_eq!(device.screen().exit, SIGINT);
    }
}

#[tokio::test]
async fn in_raw_mode_ctrl_c_cuts_a_paste_short_but_still_ends_it() {
    let node = Node::new();
    let mut device =
        node.run(r"stty raw -echo; printf '\033[?2004hready'; until [ -e go ]; do sleep 0.02; done; exec cat >got");
    device.sees("ready").await;
    device.send(paste(&"界".repeat(limits::INPUT_BYTES / 3))).await;
    device.send(ctrl('c')).await;
    // Input is handled in order, so the new size shows that the key has been.
    device.send(Input::Resize { size: Size { rows: 9, columns: 9 } }).await;
    device.until(|it| it.screen().size.rows == 9).await;
    std::fs::write(node.home.path().join("go"), "").unwrap();
    eventually(|| std::fs::read(node.home.path().join("got")).is_ok_and(|got| got.ends_with(b"\x03"))).await;
    let got = node.read("got");
    assert!(got.starts_with("\x1b[200~界") && got.ends_with("界\x1b[201~\x03"));
    assert!(got.len() < limits::INPUT_BYTES / 2, "{}", got.len());
}
