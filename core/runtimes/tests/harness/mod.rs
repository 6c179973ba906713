//! Drives a runtime as a node does, and checks the contract on every output.

mod tools;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reins_model::{Activity, Answer, PlanState, Request, Runtime, Time, Usage, Verb};
use reins_runtimes::{Input, Launch, Output, Process, TurnEnd};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;
use tokio::sync::mpsc;
pub use tools::Tools;

pub const BINARY: &str = env!("CARGO_BIN_EXE_reins-test-supervisor");
/// Only so that a test that would hang fails instead.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A project folder and a node's tools.
pub struct Place {
    pub root: PathBuf,
    pub tools: Tools,
    _folder: TempDir,
}

impl Place {
    pub async fn new() -> Place {
        let folder = TempDir::new().expect("a temporary folder");
        let root = folder.path().canonicalize().expect("its path");
        std::fs::create_dir(root.join("shop")).expect("the project folder");
        Place { root, tools: Tools::serve().await, _folder: folder }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.root.join("shop").join(name)
    }

    pub fn touch(&self, name: &str) {
        std::fs::write(self.file(name), "").expect("a new file");
    }

    /// Runs `command` through `env`, with none of the test's variables but `set`.
    pub fn launch(&self, runtime: Runtime, set: &[(String, String)], command: &[&str]) -> Launch {
        let inherited = std::env::vars().map(|(name, _)| name).filter(|name| name != "PATH" && name != "REINS_RUN");
        let mut args: Vec<_> = inherited.flat_map(|name| ["-u".to_owned(), name]).collect();
        args.extend(set.iter().map(|(name, value)| format!("{name}={value}")));
        args.extend(command.iter().map(|word| word.to_string()));
        Launch {
            runtime,
            program: "/usr/bin/env".into(),
            args,
            dir: self.root.join("shop"),
            model: None,
            mode: "auto".into(),
            allowed_tools: Vec::new(),
            conversation: None,
            fork: None,
            reach: Default::default(),
            tools: self.tools.access.clone(),
            instructions: "Nobody is watching this run.".into(),
            path: "/usr/bin:/bin".into(),
            marker: format!("{}/{}", self.root.display(), uuid::Uuid::new_v4()),
            scratch: self.root.join("scratch"),
            supervisor: BINARY.into(),
        }
    }

    /// Every live process that works in the project, found without the code under test.
    pub fn processes(&self) -> Vec<Running> {
        processes_in(&self.root.join("shop"))
    }

    pub fn count(&self, command: &str) -> usize {
        self.processes().iter().filter(|process| process.command == command).count()
    }
}

#[derive(Debug, PartialEq)]
pub struct Running {
    pub pid: i32,
    pub parent: Option<i32>,
    pub command: String,
    pub environment: Vec<String>,
}

fn processes_in(dir: &Path) -> Vec<Running> {
    let always = UpdateKind::Always;
    let kind = ProcessRefreshKind::nothing().without_tasks().with_cwd(always).with_cmd(always).with_environ(always);
    let mut system = System::new().expect("the table of processes");
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind);
    let strings = |all: &[std::ffi::OsString]| all.iter().map(|one| one.display().to_string()).collect::<Vec<_>>();
    let here = system.processes().values().filter(|it| it.cwd() == Some(dir) && it.status() != ProcessStatus::Zombie);
    here.map(|process| Running {
        pid: process.pid().as_u32().cast_signed(),
        parent: process.parent().map(|pid| pid.as_u32().cast_signed()),
        command: strings(process.cmd()).join(" "),
        environment: strings(process.environ()),
    })
    .collect()
}

pub async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, wait).await.is_ok(), "never happened: {what}");
}

pub fn activity(verb: Verb, subject: &str) -> Activity {
    Activity { verb, subject: subject.to_owned() }
}

pub struct Run {
    pub process: Process,
    pub conversation: String,
    pub resumed: bool,
    pub steers: bool,
    /// The outputs since the last prompt that began a turn.
    pub seen: Vec<Output>,
    outputs: mpsc::Receiver<(u64, Output)>,
    last_prompt: u64,
    in_turn: bool,
    unread: HashSet<u64>,
    open: HashSet<u64>,
}

impl Run {
    pub fn spawn(launch: Launch) -> Run {
        let (out, outputs) = mpsc::channel(16);
        Run {
            process: reins_runtimes::start(launch, 7, out),
            conversation: String::new(),
            resumed: false,
            steers: false,
            seen: Vec::new(),
            outputs,
            last_prompt: 0,
            in_turn: false,
            unread: HashSet::new(),
            open: HashSet::new(),
        }
    }

    pub async fn ready(launch: Launch) -> Run {
        let mut run = Run::spawn(launch);
        let first = run.next().await;
        let Output::Ready { conversation, resumed, steers } = first else { panic!("not ready: {first:?}") };
        Run { conversation, resumed, steers, ..run }
    }

    pub fn prompt(&mut self, text: &str) -> u64 {
        if !std::mem::replace(&mut self.in_turn, true) {
            self.seen.clear();
        }
        self.last_prompt += 1;
        self.unread.insert(self.last_prompt);
        self.process.send(Input::Prompt { id: self.last_prompt, text: text.to_owned() });
        self.last_prompt
    }

    pub async fn turn(&mut self, text: &str) -> TurnEnd {
        self.prompt(text);
        self.ending().await
    }

    /// A turn in which nothing may be asked.
    pub async fn unasked(&mut self, text: &str) -> TurnEnd {
        self.prompt(text);
        self.until(|output| match output {
            Output::Asked { what, .. } => panic!("asked {what:?}"),
            Output::TurnEnded(end) => Some(end),
            _ => None,
        })
        .await
    }

    pub async fn ending(&mut self) -> TurnEnd {
        self.until(|output| if let Output::TurnEnded(end) = output { Some(end) } else { None }).await
    }

    pub async fn asked(&mut self) -> (u64, Request) {
        loop {
            match self.next().await {
                Output::Asked { request, what } => return (request, what),
                Output::TurnEnded(_) => panic!("nothing was asked in {:#?}", self.seen),
                _ => {}
            }
        }
    }

    pub fn answer(&mut self, request: u64, answer: Answer) {
        self.open.remove(&request);
        self.process.send(Input::Answer { request, answer });
    }

    pub async fn exited(&mut self) -> String {
        let reason =
            self.until(|output| if let Output::Exited { reason } = output { Some(reason) } else { None }).await;
        assert_eq!(self.outputs.recv().await, None, "Exited is last");
        reason
    }

    pub async fn stop(&mut self) {
        self.process.stop();
        assert_eq!(self.exited().await, "Stopped.");
    }

    pub async fn see(&mut self, wanted: Output) {
        if !self.seen.contains(&wanted) {
            self.until(|output| (output == wanted).then_some(())).await;
        }
    }

    pub async fn until<T>(&mut self, pick: impl Fn(Output) -> Option<T>) -> T {
        loop {
            if let Some(picked) = pick(self.next().await) {
                return picked;
            }
        }
    }

    /// The messages in `seen`.
    pub fn said(&self) -> Vec<String> {
        let messages = self.seen.split_inclusive(|output| *output == Output::TextEnded).map(|outputs| {
            let pieces = outputs.iter().filter_map(|it| if let Output::Text(text) = it { Some(&**text) } else { None });
            pieces.collect::<String>()
        });
        messages.filter(|message| !message.is_empty()).collect()
    }

    /// The finished steps in `seen`: what each did, whether it failed, and its output.
    pub fn steps(&self) -> Vec<(Activity, bool, String)> {
        let ending = |wanted: u64| {
            self.seen.iter().find_map(|output| match output {
                Output::StepEnded { step, failed, output } if *step == wanted => Some((*failed, output.clone())),
                _ => None,
            })
        };
        let steps = self.seen.iter().filter_map(|output| match output {
            Output::StepBegan { step, activity } => ending(*step).map(|(failed, it)| (activity.clone(), failed, it)),
            _ => None,
        });
        steps.collect()
    }

    /// The last of `seen` that `pick` takes.
    pub fn last<T>(&self, pick: impl Fn(Output) -> Option<T>) -> Option<T> {
        self.seen.iter().rev().cloned().find_map(pick)
    }

    pub fn plan(&self) -> Vec<(String, PlanState)> {
        let plan = self.last(|output| if let Output::Plan(plan) = output { Some(plan) } else { None });
        plan.into_iter().flatten().map(|item| (item.text, item.state)).collect()
    }

    pub fn used(&self) -> Option<Usage> {
        self.last(|output| if let Output::Used(used) = output { Some(used) } else { None })
    }

    pub fn resets_at(&self) -> Option<Time> {
        self.last(|output| if let Output::ResetsAt(time) = output { Some(time) } else { None })
    }

    pub fn notes(&self) -> Vec<&str> {
        self.seen.iter().filter_map(|it| if let Output::Note(note) = it { Some(&**note) } else { None }).collect()
    }

    async fn next(&mut self) -> Output {
        let Ok(Some((7, output))) = tokio::time::timeout(PATIENCE, self.outputs.recv()).await else {
            panic!("no more outputs after {:#?}", self.seen)
        };
        let fits = match &output {
            Output::Ready { .. } => self.conversation.is_empty(),
            Output::TurnBegan => !std::mem::replace(&mut self.in_turn, true),
            Output::Read { prompt } => self.in_turn && self.unread.remove(prompt),
            Output::Text(_) | Output::TextEnded => self.in_turn,
            Output::Retrying | Output::Plan(_) | Output::Used(_) | Output::Point(_) | Output::ResetsAt(_) => {
                self.in_turn
            }
            Output::Confined { step, .. } => self.open.contains(step),
            Output::StepBegan { step: id, .. } | Output::Asked { request: id, .. } => self.open.insert(*id),
            Output::StepEnded { step: id, .. } | Output::Withdrew { request: id } => self.open.remove(id),
            Output::TurnEnded(end) => {
                let all_read = std::mem::take(&mut self.unread).is_empty();
                std::mem::take(&mut self.in_turn) && self.open.is_empty() && (all_read || *end != TurnEnd::Finished)
            }
            Output::Note(_) | Output::Leftovers(_) | Output::Exited { .. } => true,
        };
        assert!(fits, "{output:?} breaks the contract after {:#?}", self.seen);
        self.seen.push(output.clone());
        output
    }
}
