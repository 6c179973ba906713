//! A device attached to a terminal.

use std::path::Path;
use std::time::Duration;

use reins_grid::{Input, Key, Mirror, Modifiers, Output, Screen};
use reins_model::codec::{decode, encode};
use reins_pty::{Keyboard, Launch, Program, Terminals, Viewer};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Node {
    pub(crate) terminals: Terminals<usize>,
    pub(crate) home: TempDir,
}

pub(crate) struct Device {
    pub(crate) viewer: Viewer,
    pub(crate) keyboard: Keyboard,
    pub(crate) mirror: Mirror,
    pub(crate) refusals: Vec<String>,
    pub(crate) bytes: usize,
}

impl Node {
    pub(crate) fn new() -> Self {
        Self { terminals: Terminals::default(), home: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn launch(&self, script: &str) -> Launch {
        Launch {
            program: Program::Command { program: "/bin/sh".into(), arguments: vec!["-c".into(), script.into()] },
            dir: self.home.path().into(),
            environment: environment(self.home.path()).map(|(name, value)| (name.into(), value.into())).into(),
            ..Launch::default()
        }
    }

    pub(crate) fn run(&self, script: &str) -> Device {
        Device::new(self.terminals.open(0, &self.launch(script)).unwrap())
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap()
    }
}

impl Device {
    pub(crate) fn new(viewer: Viewer) -> Self {
        Self { keyboard: viewer.keyboard(), viewer, mirror: Mirror::default(), refusals: Vec::new(), bytes: 0 }
    }

    pub(crate) fn screen(&self) -> &Screen {
        self.mirror.screen()
    }

    pub(crate) async fn send(&self, input: impl Into<Input>) {
        self.keyboard.send(decode(&encode(&input.into())).unwrap()).await.unwrap();
    }

    pub(crate) async fn pull(&mut self) {
        let Some(output) = self.viewer.next().await else { panic!("closed at:\n{}", self.screen().text()) };
        let bytes = encode(&output);
        self.bytes += bytes.len();
        self.mirror.apply(&decode(&bytes).unwrap());
        if let Output::Refused { reason } = output {
            self.refusals.push(reason);
        }
    }

    pub(crate) async fn until(&mut self, is_met: impl Fn(&Self) -> bool) {
        let met = tokio::time::timeout(PATIENCE, async {
            while !is_met(self) {
                self.pull().await;
            }
        });
        assert!(met.await.is_ok(), "still at:\n{}", self.screen().text());
    }

    pub(crate) async fn sees(&mut self, text: &str) {
        self.until(|device| device.screen().text().contains(text)).await;
    }

    pub(crate) async fn sees_exit(&mut self) {
        self.until(|device| device.screen().exit.is_some()).await;
    }
}

pub(crate) fn environment(home: &Path) -> [(&'static str, String); 3] {
    let locale = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
    [("HOME", home.display().to_string()), ("PATH", "/usr/bin:/bin".into()), ("LANG", locale.into())]
}

pub(crate) fn text(text: &str) -> Input {
    Input::Text { text: text.into() }
}

pub(crate) fn paste(text: &str) -> Input {
    Input::Paste { text: text.into() }
}

pub(crate) fn ctrl(char: char) -> Input {
    Key::Char { char }.with(Modifiers::CTRL)
}

/// For what no viewer is told of.
pub(crate) async fn eventually(is_met: impl Fn() -> bool) {
    let poll = async {
        while !is_met() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap();
}
