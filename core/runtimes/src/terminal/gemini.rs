//! Gemini CLI's store: `tmp/PROJECT/chats/session-TIME-ID.jsonl`, a log of changes to a list of messages. Beside
//! `chats` is `logs.json`, which has what was typed into the terminal interface and nothing else.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use reins_model::{Runtime, Said, Time};
use serde_json::Value;

use super::files::{self, HEAD_BYTES, children, pieces, records};
use super::holder::Hold;
use super::processes::{Processes, Terminal};
use super::{Opening, said};
use crate::adapter::json::{items, text};
use crate::home::is_id;

const NOT_TYPED: [&str; 3] = ["<session_context>", "<hook_context>", "<state_snapshot>"];
const SWITCHES: [&str; 4] = ["/clear", "/new", "/resume", "/chat"];

pub(super) fn files(store: &Path) -> Vec<PathBuf> {
    children(&store.join("tmp")).flat_map(|project| chats(&project)).collect()
}

/// For each project, its folder and what was typed there.
#[derive(Default)]
pub(super) struct Projects(HashMap<PathBuf, (String, Vec<Typed>)>);

impl Projects {
    pub(super) fn opening(&mut self, file: &Path) -> Option<Opening> {
        let project = file.parent()?.parent()?;
        let (dir, typed) = self.0.entry(project.to_owned()).or_insert_with(|| (root(project), typed(project)));
        let (_, conversation) = beginning(file).filter(|_| !typed.is_empty())?;
        let (at, prompt) = prompts(file, HEAD_BYTES).next()?;
        // One that was typed into only later was carried on in a terminal, and not begun there.
        let began_it = |line: &Typed| (line.terminal == conversation && line.at <= at) || line.became(at, &prompt);
        typed.iter().any(began_it).then(|| Opening { conversation, dir: dir.clone(), prompt })
    }
}

/// A line that was typed into a terminal.
struct Typed {
    /// The conversation that the terminal began with, even if it has moved to another since.
    terminal: String,
    at: Time,
    text: String,
}

impl Typed {
    fn became(&self, at: Time, prompt: &str) -> bool {
        (0..60_000).contains(&(at - self.at)) && self.text == prompt
    }

    fn is_switch(&self) -> bool {
        self.text.split_whitespace().next().is_some_and(|word| SWITCHES.contains(&word))
    }
}

pub(super) fn history(store: &Path, id: &str, dir: &Path) -> Option<Vec<Said>> {
    let mut messages: Vec<(Value, Option<Said>)> = Vec::new();
    let entry = |record: &Value| (record["id"].clone(), message(record));
    for record in records(&file(store, id, dir)?, u64::MAX, &[""]) {
        let position = |id: &Value| messages.iter().rposition(|(known, _)| known == id);
        if record["$rewindTo"].is_string() {
            messages.truncate(position(&record["$rewindTo"]).unwrap_or_default());
        } else if record["id"].is_string() {
            match position(&record["id"]) {
                Some(index) => messages[index] = entry(&record),
                None => messages.push(entry(&record)),
            }
        } else if let Some(all) = record["$set"]["messages"].as_array() {
            messages = all.iter().map(entry).collect();
        } else {
            messages.retain(|(id, _)| !items(&record["$patch"]["removeIds"]).any(|removed| removed == id));
        }
    }
    Some(messages.into_iter().filter_map(|(_, said)| said).collect())
}

/// Gemini CLI records no holder. A terminal has the conversation that its arguments name, or else the first one begun
/// after it started, until the person switches to another inside it.
pub(super) fn hold(store: &Path, id: &str, dir: &Path) -> Option<Hold> {
    let mut terminals = Processes::default().terminals(Runtime::Gemini);
    terminals.retain(|terminal| terminal.dir == dir);
    let earliest = terminals.iter().map(Terminal::started_at).min()?;
    let project = project(store, dir)?;
    let recent = files::newest_first(chats(&project)).into_iter().take_while(|(changed, _)| *changed >= earliest);
    let begun: Vec<_> = recent.filter_map(|(_, file)| beginning(&file)).collect();
    let typed = typed(&project);
    let mut holds = terminals.iter().filter_map(|terminal| {
        let started = terminal.started_at();
        let mut lines = typed.iter().filter(|line| line.at >= started);
        let named = terminal.args.iter().map(|arg| arg.trim_start_matches("--resume=")).find(|arg| is_id(arg));
        if named.is_none() && terminal.args.iter().any(|arg| arg == "-r" || arg.starts_with("--resume")) {
            // It resumed the latest, or one by number, and these lines may be another terminal's.
            return lines.any(|line| line.terminal == id).then_some(Hold::Unknown);
        }
        let first = named.or_else(|| Some(&begun.iter().filter(|(at, _)| *at >= started).min()?.1))?;
        let lines: Vec<_> = lines.filter(|line| line.terminal == first).collect();
        let last_prompt = lines.iter().rposition(|line| !line.text.starts_with('/'));
        let (settled, since) = lines.split_at(last_prompt.map_or(0, |index| index + 1));
        let has_it = match settled.iter().rposition(|line| line.is_switch()) {
            None => first == id,
            Some(switch) => prompts(&file(store, id, dir)?, u64::MAX)
                .any(|(at, prompt)| settled[switch..].iter().any(|line| line.became(at, &prompt))),
        };
        let may_have_left = since.iter().any(|line| line.is_switch());
        has_it.then(|| if may_have_left { Hold::Unknown } else { Hold::Terminal(terminal.processes.clone()) })
    });
    let first = holds.next()?;
    Some(if holds.next().is_none() { first } else { Hold::Unknown })
}

/// Loading a conversation can leave an empty file with the same id.
pub(crate) fn file(store: &Path, id: &str, dir: &Path) -> Option<PathBuf> {
    let ending = format!("-{}.jsonl", id.get(..8)?);
    let named = chats(&project(store, dir)?).filter(|file| files::name(file).ends_with(&ending));
    let copies = named.filter(|file| beginning(file).is_some_and(|(_, found)| found == id));
    copies.max_by_key(|file| file.metadata().map(|about| about.len()).unwrap_or_default())
}

fn chats(project: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(&project.join("chats")).filter(|file| files::name(file).ends_with(".jsonl"))
}

fn project(store: &Path, dir: &Path) -> Option<PathBuf> {
    let real = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    children(&store.join("tmp")).find(|project| real == Path::new(&root(project)))
}

fn root(project: &Path) -> String {
    let text = files::open(&project.join(".project_root")).and_then(|file| std::io::read_to_string(file).ok());
    text.unwrap_or_default().trim_end_matches('\n').to_owned()
}

fn beginning(file: &Path) -> Option<(Time, String)> {
    let header = records(file, HEAD_BYTES, &[""]).next()?;
    Some((time(&header["startTime"]), header["sessionId"].as_str()?.to_owned()))
}

fn prompts(file: &Path, bytes: u64) -> impl Iterator<Item = (Time, String)> + use<> {
    let records = records(file, bytes, &["\"user\""]);
    records.filter_map(|it| Some((time(&it["timestamp"]), message(&it).filter(|said| !said.by_agent)?.text)))
}

/// Oldest first.
fn typed(project: &Path) -> Vec<Typed> {
    let log = files::whole(&project.join("logs.json"));
    let lines = items(&log).filter_map(|line| {
        let (terminal, at) = (text(&line["sessionId"]).to_owned(), time(&line["timestamp"]));
        Some(Typed { terminal, at, text: said(false, text(&line["message"]))?.text })
    });
    lines.collect()
}

fn time(value: &Value) -> Time {
    Time(text(value).parse().map_or(0, jiff::Timestamp::as_millisecond))
}

fn message(record: &Value) -> Option<Said> {
    // The other has the files that the prompt mentions pasted in.
    let content = Some(&record["displayContent"]).filter(|it| !it.is_null()).unwrap_or(&record["content"]);
    let is_typed = |piece: &&str| !NOT_TYPED.iter().any(|start| piece.starts_with(start));
    match text(&record["type"]) {
        "user" => said(false, &pieces(content).filter(is_typed).collect::<Vec<_>>().join("\n")),
        "gemini" => said(true, &pieces(content).collect::<String>()),
        _ => None,
    }
}
