//! Serving agents' calls of their tools: here, by a card, or by the board.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use reins_link::now;
use reins_model::*;
use reins_runtimes::Output;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{Later, Runner};
use crate::tools::{self, Tool};
use crate::watcher;

/// How long an agent waits for a board that is linked.
const PATIENCE: Duration = Duration::from_secs(20);
/// With none, only until the call is in the spool on disk.
const UNLINKED: Duration = Duration::from_millis(600);
/// The calls that were given up on, and whose refusal would still be noted.
const REMEMBERED: usize = 256;
/// Above any number that an adapter gives a request.
const FIRST_QUESTION: u64 = 1 << 62;
const NO_TURN: &str = "There is no turn under way.";
const SAVED: &str = "The host cannot be reached now. The call is saved, and takes effect once when the host is back, so do \
                     not repeat it. If it is refused then, the thread says so.";

type Reply = oneshot::Sender<Result<String, String>>;

#[derive(Default)]
pub(super) struct Calls {
    /// Those that the board has yet to answer.
    forwarded: BTreeMap<u64, (SessionId, Reply)>,
    /// The questions on cards, by their requests.
    asked: BTreeMap<u64, oneshot::Sender<Answer>>,
    questions: u64,
}

impl Runner {
    pub(super) fn call(&mut self, tools::Call { process, tool, reply }: tools::Call) {
        let Some((run, plan)) = self.node.turn_of(process) else { return drop(reply.send(Err(NO_TURN.to_owned()))) };
        let (dir, runtime, path) = (plan.dir.clone(), plan.runtime, self.path.clone());
        match tool {
            Tool::FinishTurn { outcome, summary } => {
                self.node.finish_turn(process, outcome, summary);
                _ = reply.send(Ok("Recorded. Now write your reply, and end the turn.".to_owned()));
            }
            Tool::Ask { text, options } => {
                self.ask_person(process, runtime, Request::Question { text, options }, reply)
            }
            Tool::ShowFile { path, note } => self.forward_after(process, run, reply, async move {
                let read = tokio::task::spawn_blocking(move || shown(&dir, &path, note));
                read.await.map_err(|error| error.to_string())?
            }),
            Tool::WaitFor { trigger, ms } => self.forward_after(process, run, reply, async move {
                let sight = watcher::look(&dir, &trigger, &path).await?;
                if matches!(trigger, Trigger::Checks { .. }) && sight.state != SightState::NotYet {
                    return Err(format!("There is nothing to wait for. {}", sight.text));
                }
                let (dir, seen) = (dir.to_string_lossy().into_owned(), Some(sight.value));
                Ok(Call::Wait { on: Some(Wish::Event { trigger, dir, seen }), ms })
            }),
            Tool::Board(mut call) => {
                if let Call::Spawn { spawn: Spawn { dir: Some(wanted), .. } } = &mut call {
                    match crate::placement::helpers_folder(wanted, &dir) {
                        Ok(folder) => *wanted = folder.to_string_lossy().into_owned(),
                        Err(why) => return drop(reply.send(Err(why))),
                    }
                }
                self.forward(process, call, reply);
            }
        }
    }

    pub(super) fn result(&mut self, call: u64, result: Result<String, Refusal>) {
        if let Some((session, reply)) = self.calls.forwarded.remove(&call)
            && let Err(Err(why)) = reply.send(result.map_err(|refusal| refusal.0))
        {
            self.node.note(session, format!("A call that it made while the host was away was refused. {why}"), now());
        }
    }

    /// Returns the answer if it is not to one of the node's own questions.
    pub(super) fn answered(&mut self, request: u64, answer: Answer) -> Option<Answer> {
        if request < FIRST_QUESTION {
            return Some(answer);
        }
        self.calls.asked.remove(&request).and_then(|asked| asked.send(answer).ok());
        None
    }

    fn forward(&mut self, process: u64, call: Call, reply: Reply) {
        let (reads, patience) = (call.only_reads(), if self.linked { PATIENCE } else { UNLINKED });
        let unanswered = if reads { Err("The host cannot be reached now.".to_owned()) } else { Ok(SAVED.to_owned()) };
        if reads && !self.linked {
            return drop(reply.send(unanswered));
        }
        let Some((session, id)) = self.node.call(process, call, now()) else {
            return drop(reply.send(Err(NO_TURN.to_owned())));
        };
        if self.calls.forwarded.len() >= REMEMBERED {
            self.calls.forwarded.retain(|_, (_, reply)| !reply.is_closed());
        }
        let (answer, answered) = oneshot::channel();
        self.calls.forwarded.insert(id, (session, answer));
        tokio::spawn(async move {
            reply.send(timeout(patience, answered).await.ok().and_then(Result::ok).unwrap_or(unanswered))
        });
    }

    fn forward_after(
        &mut self,
        process: u64,
        run: RunId,
        reply: Reply,
        call: impl Future<Output = Result<Call, String>> + Send + 'static,
    ) {
        self.looking.spawn(async move {
            let call = call.await;
            Box::new(move |runner: &mut Runner| match call {
                Ok(call) if runner.node.turn_of(process).is_some_and(|(going, _)| going == run) => {
                    runner.forward(process, call, reply)
                }
                Ok(_) => drop(reply.send(Err(NO_TURN.to_owned()))),
                Err(why) => drop(reply.send(Err(why))),
            }) as Later
        });
    }

    /// The card goes when the runtime would give the call up, so that no answer is given to nobody.
    fn ask_person(&mut self, process: u64, runtime: Runtime, what: Request, mut reply: Reply) {
        self.calls.questions += 1;
        let (request, (answer, answered)) = (FIRST_QUESTION + self.calls.questions, oneshot::channel());
        self.calls.asked.insert(request, answer);
        self.node.output(process, Output::Asked { request, what }, now());
        self.looking.spawn(async move {
            let answer = tokio::select! {
                answer = timeout(reins_runtimes::tool_patience(runtime), answered) => answer.ok().and_then(Result::ok),
                () = reply.closed() => None,
            };
            Box::new(move |runner: &mut Runner| {
                if runner.calls.asked.remove(&request).is_some() {
                    runner.node.output(process, Output::Withdrew { request }, now());
                }
                _ = reply.send(Ok(match answer {
                    Some(Answer::Text { text }) => format!("The person answered: {text}"),
                    Some(_) => "The person chose not to answer.".to_owned(),
                    None => "Nobody answered. Put the question in your reply, and finish with needs_answer.".to_owned(),
                }));
            }) as Later
        });
    }
}

/// A file in the session's folder, to put in its thread.
fn shown(dir: &Path, wanted: &str, note: String) -> Result<Call, String> {
    let unreadable =
        |error: std::io::Error| format!("{} cannot be read: {error}.", limits::clip(wanted, limits::LINE_BYTES));
    let (dir, file) = (dir.canonicalize().map_err(unreadable)?, dir.join(wanted).canonicalize().map_err(unreadable)?);
    let inside = file.strip_prefix(&dir).ok().filter(|_| file.is_file());
    let path = inside.ok_or("Only a file inside your own folder can be shown.")?.to_string_lossy().into_owned();
    let (mut bytes, most) = (Vec::new(), limits::OUTPUT_BYTES);
    std::fs::File::open(&file).and_then(|it| it.take(most as u64 + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.contains(&0) {
        return Err("That is not a text file.".to_owned());
    }
    Ok(Call::ShowFile { path, note, text: limits::clip(&String::from_utf8_lossy(&bytes), most) })
}
