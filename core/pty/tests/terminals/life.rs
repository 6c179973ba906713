//! Opening, attaching, exiting and closing.

use reins_grid::{Exit, Input};
use reins_pty::{Launch, MAX_TERMINALS, OpenError, Program};
use sysinfo::{Pid, ProcessStatus, ProcessesToUpdate, System};

use crate::rig::{Device, Node, text};

/// A shell that ignores the hangup, with a job in a process group of its own and a child in a session of its own.
const STUBBORN: &str = r#"trap '' HUP; echo $$ >pids
    perl -MPOSIX -e 'setsid or die; open F, ">>pids"; print F "$$\n"; close F; open G, ">apart"; sleep 600' &
    until [ -e apart ]; do sleep 0.02; done
    set -m; sleep 600 & echo $! >>pids; echo ready; wait"#;

fn alive(pids: &str) -> usize {
    let pids: Vec<Pid> = pids.lines().map(|pid| pid.parse().unwrap()).collect();
    let mut system = System::new().unwrap();
    system.refresh_processes(ProcessesToUpdate::Some(&pids), true);
    pids.iter().filter(|&&pid| system.process(pid).is_some_and(|it| it.status() != ProcessStatus::Zombie)).count()
}

#[tokio::test]
async fn the_login_shell_starts_in_the_folder_with_only_the_given_environment() {
    let node = Node::new();
    std::fs::write(node.home.path().join(".profile"), "PROFILE=read").unwrap();
    let mut launch = Launch { program: Program::LoginShell, ..node.launch("") };
    launch.environment.extend([("SHELL".into(), "/bin/sh".into()), ("TERM".into(), "dumb".into())]);
    let mut device = Device::new(node.terminals.open(0, &launch).unwrap());
    device.send(text("echo \"$0 $PROFILE $TERM ${CARGO_MANIFEST_DIR-unset}\" >seen; exit 3\r")).await;
    device.sees_exit().await;
    assert_eq!(node.read("seen"), "-sh read xterm-256color unset\n");
    assert_eq!(device.screen().exit, Some(Exit::Code { code: 3 }));
}

#[tokio::test]
async fn a_terminal_outlives_its_viewers_and_is_shared_by_them() {
    let node = Node::new();
    let mut first = node.run("exec cat");
    first.send(text("before\r")).await;
    first.sees("before\nbefore").await;
    drop(first);
    let (mut second, mut third) = (node.run("echo another"), Device::new(node.terminals.attach(&0).unwrap()));
    second.send(text("after\r")).await;
    for device in [&mut second, &mut third] {
        device.sees("before\nbefore\nafter\nafter").await;
    }
    assert!(node.terminals.attach(&1).is_none());
}

#[tokio::test]
async fn a_viewer_that_fell_behind_gets_one_update_and_can_page_back() {
    let node = Node::new();
    let (mut slow, mut quick) = (node.run("read go; seq 20000"), Device::new(node.terminals.attach(&0).unwrap()));
    slow.pull().await;
    quick.send(text("\r")).await;
    quick.sees_exit().await;
    slow.pull().await;
    assert_eq!(slow.screen(), quick.screen());
    assert!(slow.screen().text().ends_with("19999\n20000") && slow.bytes < 1000, "{}", slow.bytes);

    let oldest = slow.mirror.extent().start;
    slow.send(slow.mirror.request(oldest..oldest + 24).unwrap()).await;
    slow.until(|it| it.mirror.request(oldest..oldest + 24).is_none()).await;
    assert_eq!(slow.mirror.line(oldest).unwrap().text(), (20001 - 23 - 2000).to_string());
}

#[tokio::test]
async fn a_program_runs_to_its_end_while_the_callers_runtime_is_blocked() {
    let node = Node::new();
    let _unread = node.run("seq 20000; echo finished >end");
    let began = std::time::Instant::now();
    while !node.terminals.running().is_empty() {
        assert!(began.elapsed() < crate::rig::PATIENCE);
        std::thread::park_timeout(std::time::Duration::from_millis(5));
    }
    assert_eq!(node.read("end"), "finished\n");
}

#[tokio::test]
async fn closing_ends_even_processes_that_ignore_the_hangup() {
    let node = Node::new();
    let mut device = node.run(STUBBORN);
    device.sees("ready").await;
    assert_eq!(alive(&node.read("pids")), 3);
    node.terminals.close(&0).await;
    assert_eq!(alive(&node.read("pids")), 0);
    device.sees_exit().await;
    assert_eq!(device.screen().exit, Some(Exit::Closed));
    assert!(device.viewer.next().await.is_none() && device.keyboard.send(text("x")).await.is_err());
    assert!(node.terminals.attach(&0).is_none());
}

#[tokio::test]
async fn dropping_the_registry_ends_them_too() {
    let node = Node::new();
    let mut device = node.run(STUBBORN);
    device.sees("ready").await;
    let pids = node.read("pids");
    assert_eq!(alive(&pids), 3);
    drop(node);
    assert_eq!(alive(&pids), 0);
}

#[tokio::test]
async fn a_devices_close_hangs_up_before_it_kills() {
    let node = Node::new();
    let mut device = node.run("trap 'echo saved >farewell; exit' HUP; echo ready; while :; do sleep 0.05; done");
    device.sees("ready").await;
    device.send(Input::Close).await;
    device.sees_exit().await;
    assert_eq!(node.read("farewell"), "saved\n");
}

#[tokio::test]
async fn an_exit_shows_though_a_child_keeps_the_line_and_opening_again_starts_afresh() {
    let node = Node::new();
    let mut device = node.run("trap '' HUP; sleep 600 & echo $! >pids; echo last words");
    device.sees_exit().await;
    assert_eq!((device.screen().text().as_str(), device.screen().exit), ("last words", Some(Exit::Code { code: 0 })));
    node.run("echo again").sees("again").await;
    node.terminals.close(&0).await;
    assert_eq!(alive(&node.read("pids")), 0);
}

#[tokio::test]
async fn past_the_limit_only_an_exited_terminal_makes_way() {
    let node = Node::new();
    let open = |key| node.terminals.open(key, &node.launch("read line"));
    let mut devices: Vec<_> = (0..MAX_TERMINALS).map(|key| Device::new(open(key).unwrap())).collect();
    assert!(matches!(open(99), Err(OpenError::TooMany)));
    devices[3].send(text("\r")).await;
    devices[3].sees_exit().await;
    open(99).unwrap();
    assert!(node.terminals.attach(&3).is_none());
    assert_eq!(node.terminals.running().len(), MAX_TERMINALS);
}

#[test]
fn a_missing_program_or_folder_is_named() {
    let node = Node::new();
    let program = Program::Command { program: "no-such-program".into(), arguments: Vec::new() };
    let dir = node.home.path().join("no-such-folder");
    for launch in [Launch { program, ..node.launch("") }, Launch { dir, ..node.launch("") }] {
        assert!(node.terminals.open(0, &launch).err().unwrap().to_string().contains("no-such-"));
    }
    assert!(node.terminals.running().is_empty());
}
