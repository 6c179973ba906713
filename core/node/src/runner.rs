//! A running node: its processes, its tools, its disk and its link, all served by one task.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use reins_link::{Home, now, until};
use reins_model::wire::{FromNode, Question, Reply, ToNode};
use reins_model::*;
use reins_runtimes::{Launch, Output, Process, ToolAccess, TurnEnd};
use reins_store::{Batch, Store};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::settings::Plan;
use crate::survey::{Finding, Request, Survey};
use crate::tools::{Bench, Call, Grant, INSTRUCTIONS, Kit, Tool, ToolServer};
use crate::{Awake, Effect, Node, NodeError, Prepared, doorbell, prepare};

/// Past this many, whoever rings is not waited for.
const CALLERS: usize = 64;

pub struct Config {
    pub home: Home,
    pub board: BoardId,
    pub machine: MachineId,
    /// A program that hands its arguments to [`reins_runtimes::dispatch`].
    pub program: PathBuf,
}

/// A node's end of a link to its board.
pub type Channel = (mpsc::Sender<Vec<FromNode>>, mpsc::Receiver<Vec<ToNode>>);

pub enum Control {
    Link(Channel),
    /// End every process, and return. The board will resume their runs when this node is back.
    Quit,
}

pub struct Runner {
    config: Config,
    node: Node,
    disk: Arc<Mutex<Store>>,
    writing: JoinSet<Result<(), String>>,
    survey: Survey,
    /// Slow work, each piece of which ends with something to tell the node.
    looking: JoinSet<Looked>,
    path: OsString,
    doorbell: TcpListener,
    /// Those who wait for the board to have the latest inventory, and how many more have rung.
    callers: (Vec<TcpStream>, usize),
    tools: ToolServer,
    calls: mpsc::Receiver<Call>,
    processes: BTreeMap<u64, (Process, Grant)>,
    outputs: (mpsc::Sender<Tagged>, mpsc::Receiver<Tagged>),
    awake: Awake,
}

/// An output, with its process's tag.
type Tagged = (u64, Output);

enum Looked {
    Prepared(SessionId, RunId, Box<Result<Prepared, Ending>>),
    History(SessionId, Result<Vec<Said>, String>),
    Reply(u64, Reply),
}

impl Runner {
    /// The caller holds the home's lock. Whatever an earlier life left running is gone when this returns.
    pub async fn open(config: Config) -> Result<Runner, NodeError> {
        let folder = config.home.data.join("node");
        reins_link::private_folder(&folder)?;
        let path = folder.join(format!("{}.db", config.board));
        // A boot that cannot be told from the last is taken to be a new one.
        let boot = sysinfo::System::boot_time().unwrap_or_else(|_| u64::from_le_bytes(reins_link::random()));
        let (node, disk) = (Node::open(Store::open(&path)?, boot, now())?, Store::open(&path)?);
        reins_runtimes::sweep(&format!("{}:", config.machine)).await;
        _ = std::fs::remove_dir_all(folder.join("runs"));
        let (called, calls) = mpsc::channel(16);
        let mut runner = Runner {
            node,
            disk: Arc::new(Mutex::new(disk)),
            writing: JoinSet::new(),
            survey: Survey::start(config.home.clone())?,
            looking: JoinSet::new(),
            path: OsString::new(),
            doorbell: doorbell::install(&config.home).await?,
            callers: (Vec::new(), 0),
            tools: ToolServer::start(called).await?,
            calls,
            processes: BTreeMap::new(),
            outputs: mpsc::channel(64),
            awake: Awake::always(),
            config,
        };
        let first = runner.survey.findings.recv().await;
        first.into_iter().flatten().for_each(|finding| runner.find(finding));
        Ok(runner)
    }

    pub async fn run(mut self, control: mpsc::Receiver<Control>) -> Result<(), NodeError> {
        let served = self.serve(control).await;
        self.processes.values().for_each(|(process, _)| process.stop());
        while !self.processes.is_empty()
            && let Some((tag, output)) = self.outputs.1.recv().await
        {
            if matches!(output, Output::Exited { .. }) {
                self.processes.remove(&tag);
            }
        }
        while self.writing.join_next().await.is_some() {}
        self.write(self.node.last_batch());
        self.writing.join_next().await;
        served
    }

    async fn serve(&mut self, mut control: mpsc::Receiver<Control>) -> Result<(), NodeError> {
        let (mut events, mut orders) = (None::<mpsc::Sender<_>>, mpsc::channel(1).1);
        loop {
            if let Some(batch) = self.node.tick(now()) {
                self.write(batch);
            }
            self.node.effects().into_iter().for_each(|effect| self.act(effect));
            self.awake.set(self.node.is_running());
            if events.is_none() || self.node.is_committed() {
                self.callers.0.clear();
            }
            let room = async { events.as_ref()?.clone().reserve_owned().await.ok() };
            tokio::select! {
                biased;
                next = control.recv() => match next {
                    Some(Control::Link(channel)) => {
                        (events, orders) = (Some(channel.0), channel.1);
                        self.node.linked(now());
                    }
                    Some(Control::Quit) | None => return Ok(()),
                },
                messages = orders.recv(), if events.is_some() => match messages {
                    Some(messages) => messages.into_iter().try_for_each(|message| self.node.hear(message, now()))?,
                    None => events = None,
                },
                Some(permit) = room, if self.node.has_anything_to_tell() => drop(permit.send(self.node.tell()?)),
                Some(result) = self.writing.join_next() => {
                    self.node.wrote(result.unwrap_or_else(|error| Err(error.to_string())), now());
                }
                Some(findings) = self.survey.findings.recv() => findings.into_iter().for_each(|it| self.find(it)),
                Some(Ok(looked)) = self.looking.join_next() => match looked {
                    Looked::Prepared(session, run, prepared) => self.node.planned(session, run, *prepared, now()),
                    Looked::History(session, history) => self.node.imported(session, history, now()),
                    Looked::Reply(id, reply) => self.node.reply(id, reply),
                },
                Some(call) = self.calls.recv() => {
                    // What its runtime said before the call must be heard before it.
                    self.hear_waiting();
                    self.call(call);
                }
                Ok((rang, _)) = self.doorbell.accept(), if self.callers.0.len() + self.callers.1 < CALLERS => {
                    self.callers.1 += 1;
                    self.ask(Request::Look { rang: Some(rang) });
                }
                Some((tag, output)) = self.outputs.1.recv(), if !self.node.is_full() => {
                    self.hear(tag, output);
                    self.hear_waiting();
                }
                () = until(self.node.deadline()) => {}
            }
        }
    }

    fn act(&mut self, effect: Effect) {
        match effect {
            Effect::Plan { session, run, wanted } => self.ask(Request::Plan { session, run: Some(run), wanted }),
            Effect::Import { session, wanted } => self.ask(Request::Plan { session, run: None, wanted }),
            Effect::Answer { id, question: Question::TerminalSessions { project } } => {
                self.ask(Request::Clis { question: id, project })
            }
            Effect::Answer { id, question: Question::Unknown | Question::Workflow { .. } } => {
                self.node.reply(
                    id,
                    Reply::Refused { reason: "That machine's Reins is too old for this. Update it.".into() },
                );
            }
            Effect::AllowProjectKeys { handle } => self.ask(Request::AllowProjectKeys { handle }),
            Effect::Configure { errand, edit } => self.ask(Request::Configure { errand, edit }),
            Effect::Launch { tag, session, plan, conversation, fork } => {
                self.launch(tag, session, *plan, conversation, fork)
            }
            Effect::Send { tag, input } => _ = self.processes.get(&tag).map(|(process, _)| process.send(input)),
            Effect::Kill { tag } => _ = self.processes.get(&tag).map(|(process, grant)| (process.stop(), grant.stop())),
        }
    }

    fn ask(&self, request: Request) {
        _ = self.survey.requests.send(request);
    }

    fn launch(&mut self, tag: u64, session: SessionId, plan: Plan, conversation: Option<String>, fork: Option<Fork>) {
        let Plan { runtime, program, args, dir, model, mode, allowed_tools, reach, handle, .. } = plan;
        let grant = self.tools.grant(tag);
        let launch = Launch {
            runtime,
            program,
            args,
            dir,
            model,
            mode,
            allowed_tools,
            conversation,
            fork,
            reach,
            tools: ToolAccess { url: self.tools.url(), token: grant.token().to_owned() },
            instructions: INSTRUCTIONS.to_owned(),
            path: self.path.clone(),
            marker: format!("{}:{session}", self.config.machine),
            scratch: self.config.home.data.join("node/runs").join(session.to_string()),
            supervisor: self.config.program.clone(),
        };
        let grant = grant.with(Bench::new(Kit::of(&self.config.home), handle, &launch, tag, self.outputs.0.clone()));
        self.processes.insert(tag, (reins_runtimes::start(launch, tag, self.outputs.0.clone()), grant));
    }

    fn find(&mut self, finding: Finding) {
        match finding {
            Finding::Offer(inventory, path) => {
                self.path = path;
                self.node.offer(inventory, now());
            }
            Finding::Planned { session, run, wanted, plan, path } => {
                self.path.clone_from(&path);
                let home = self.config.home.clone();
                self.looking.spawn(async move {
                    match (run, *plan) {
                        (Some(run), Ok(prepared)) => Looked::Prepared(
                            session,
                            run,
                            Box::new(prepare::prepare(prepared, wanted, home, path).await),
                        ),
                        (Some(run), Err(reason)) => {
                            Looked::Prepared(session, run, Box::new(Err(Ending::Failed { reason })))
                        }
                        (None, Ok(Prepared { plan, .. })) => {
                            let conversation = wanted.conversation.unwrap_or_default();
                            Looked::History(session, plan.cli(path).history(&conversation, &plan.dir).await)
                        }
                        (None, Err(reason)) => Looked::History(session, Err(reason)),
                    }
                });
            }
            Finding::Clis { question, project, clis } => {
                self.looking.spawn(async move {
                    let mut found = Vec::new();
                    for cli in clis {
                        found.extend(cli.sessions().await.into_iter().filter(|session| session.dir == project));
                    }
                    found.sort_by_key(|session| std::cmp::Reverse(session.at));
                    Looked::Reply(question, Reply::TerminalSessions { found })
                });
            }
            Finding::Configured { errand, failure } => self.node.configured(errand, failure, now()),
            Finding::Looked(rang) => {
                self.callers.0.push(rang);
                self.callers.1 -= 1;
            }
        }
    }

    fn hear(&mut self, tag: u64, output: Output) {
        if matches!(output, Output::TurnEnded(TurnEnd::Interrupted)) {
            self.processes.get(&tag).inspect(|(_, grant)| grant.interrupt());
        }
        if matches!(output, Output::Exited { .. })
            && let Some(commands_gone) = self.processes.remove(&tag).and_then(|(_, grant)| grant.end())
        {
            // The exit confirms a Stop, so it is heard again once the extensions' commands are gone too.
            let outputs = self.outputs.0.clone();
            return drop(tokio::spawn(async move { (commands_gone.await, outputs.send((tag, output)).await) }));
        }
        self.node.output(tag, output, now());
    }

    fn hear_waiting(&mut self) {
        for _ in 0..self.outputs.1.len() {
            if let Ok((tag, output)) = self.outputs.1.try_recv() {
                self.hear(tag, output);
            }
        }
    }

    fn call(&mut self, Call { process, tool, reply }: Call) {
        let Tool::FinishTurn { outcome, summary } = tool;
        _ = reply.send(match self.node.finish_turn(process, outcome, summary) {
            true => Ok("Recorded. Now write your reply, and end the turn.".to_owned()),
            false => Err("There is no turn under way.".to_owned()),
        });
    }

    fn write(&mut self, batch: Batch) {
        let disk = self.disk.clone();
        self.writing.spawn_blocking(move || {
            let committed = disk.lock().unwrap_or_else(PoisonError::into_inner).commit(&batch);
            committed.map_err(|error| error.to_string()).inspect_err(|error| tracing::error!("{error}"))
        });
    }
}
