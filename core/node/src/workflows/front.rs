//! Reads a workflow's front matter, or says on which line it is wrong.

use std::collections::BTreeMap;

use reins_model::{Time, Trigger, WhenDone, WorkflowInfo};
use saphyr_parser::{Event, Parser};

use super::schedule::{self, Schedule};
use crate::settings::{handle, quoted};

pub(super) struct Mistake {
    line: usize,
    reason: String,
}

pub(super) struct Parts<'a> {
    front: &'a str,
    /// The line of the first `---`.
    opens: usize,
    pub(super) prompt_at: usize,
}

impl Mistake {
    pub(super) fn located(&self, name: &str) -> String {
        format!("{name}.md, line {}: {}", self.line, self.reason)
    }
}

pub(super) fn text(file: &[u8]) -> Result<&str, Mistake> {
    let wrong = |offset| {
        let line = 1 + file.iter().take(offset).filter(|byte| **byte == b'\n').count();
        at(line, "This has a NUL, or is not UTF-8 text. Save the file as UTF-8, not as UTF-16 or another encoding.")
    };
    let text = str::from_utf8(file).map_err(|error| wrong(error.valid_up_to()))?;
    text.find('\0').map_or(Ok(text), |offset| Err(wrong(offset)))
}

pub(super) fn split(text: &str) -> Result<Parts<'_>, Mistake> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').zip(1..).map(|(line, number)| {
        end += line.len();
        (line.trim_start_matches('\u{feff}').trim_end(), number, end - line.len()..end)
    });
    let mut lines = lines.skip_while(|(line, ..)| line.is_empty());
    let (opens, first) = match lines.next() {
        Some(("---", number, place)) => (number, place),
        Some((line, number, _)) if line.contains('\r') => {
            return Err(at(number, "Its lines end in CR alone. Save the file with LF or CRLF line endings."));
        }
        other => {
            let reason = "A workflow starts with a line of three hyphens (---), then its settings, then --- again.";
            return Err(at(other.map_or(1, |(_, number, _)| number), reason));
        }
    };
    let unclosed = || at(opens, "The settings that start here need a line of three hyphens (---) after them.");
    let (.., last) = lines.find(|(line, ..)| *line == "---").ok_or_else(unclosed)?;
    let prompt = text[last.end..].split_inclusive('\n');
    let blank: usize = prompt.take_while(|line| line.trim().is_empty()).map(str::len).sum();
    Ok(Parts { front: &text[first.end..last.start], opens, prompt_at: last.end + blank })
}

/// All but the name and the digest.
pub(super) fn parse(text: &str, now: Time) -> Result<WorkflowInfo, Mistake> {
    let Parts { front, opens, prompt_at } = split(text)?;
    if front.len() > FRONT_BYTES {
        return Err(at(opens, "The settings that start here are over their limit of 8 KiB."));
    }
    let keys = Keys::read(front, opens)?;
    if let (Some(_), Some((line, _))) = (keys.0.get("schedule"), keys.0.get("on")) {
        return Err(at(*line, "A workflow has either schedule or on, not both."));
    }
    let zone = keys.get("timezone", |zone| match keys.0.contains_key("schedule") {
        true => schedule::zone(zone).map(|_| zone.to_owned()),
        false => Err("timezone applies only to a schedule.".to_owned()),
    })?;
    let scheduled = keys.get("schedule", |line| {
        let text = Schedule::text(line, zone.as_deref());
        let next = Schedule::parse(&text)?.next(now).ok_or("That schedule names a date that never comes.")?;
        Ok((Trigger::Schedule { text }, Some(next)))
    })?;
    let needs = |what: &str| at(opens, format!("This workflow needs {what}."));
    let (trigger, next) = (scheduled.or(keys.get("on", |on| Ok((Trigger::event(on)?, None)))?))
        .ok_or_else(|| needs("a line such as `schedule: 0 9 * * 1-5` or `on: branch main`"))?;
    let info = WorkflowInfo {
        agent: keys.get("agent", handle)?.ok_or_else(|| needs("a line such as `agent: claude`"))?,
        trigger: Some(trigger),
        when_done: keys.get("when-done", when_done)?.unwrap_or_default(),
        worktree: keys.get("worktree", switch)?.unwrap_or(false),
        next,
        ..WorkflowInfo::default()
    };
    if prompt_at == text.len() {
        return Err(at(opens + front.lines().count() + 1, "The prompt is missing. Write it below this line."));
    }
    Ok(info)
}

const KEYS: [&str; 6] = ["schedule", "on", "agent", "when-done", "worktree", "timezone"];
const FRONT_BYTES: usize = 8 << 10;

/// Each key's line and value.
struct Keys(BTreeMap<&'static str, (usize, String)>);

impl Keys {
    fn read(front: &str, opens: usize) -> Result<Keys, Mistake> {
        let lines: Vec<String> = front.lines().zip(opens + 1..).map(as_meant).collect::<Result<_, _>>()?;
        let (yaml, mut keys, mut key, mut inside) = (lines.join("\n"), BTreeMap::new(), None, false);
        for event in Parser::new_from_str(&yaml) {
            let (event, span) = event.map_err(|error| {
                let line = opens + error.marker().line().min(lines.len());
                at(line, format!("This is not valid YAML: {}.", error.info()))
            })?;
            let line = opens + span.start.line();
            match (event, key.take()) {
                (Event::StreamStart | Event::StreamEnd | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (Event::MappingStart(..), None) if !inside => inside = true,
                (Event::MappingEnd, None) => inside = false,
                (Event::Scalar(written, ..), None) if inside => key = Some((known(&written, line)?, line)),
                (Event::Scalar(value, ..), Some((key, line))) => {
                    if keys.insert(key, (line, value.trim().to_owned())).is_some() {
                        return Err(at(line, format!("{key} is given twice.")));
                    }
                }
                (_, Some((key, line))) => return Err(at(line, format!("{key} takes one value, on the same line."))),
                (_, None) => return Err(at(line, "Each setting is a key, a colon, a space and a value.")),
            }
        }
        Ok(Keys(keys))
    }

    fn get<T>(&self, key: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, Mistake> {
        let read = |(line, value): &(usize, String)| match value.is_empty() {
            true => Err(at(*line, format!("{key} has no value."))),
            false => read(value).map_err(|reason| at(*line, reason)),
        };
        self.0.get(key).map(read).transpose()
    }
}

/// A line as YAML needs it. People type `*/5 * * * *`, `@daily`, `@fixer` and `checks #12` with no quotes.
fn as_meant((line, number): (&str, usize)) -> Result<String, Mistake> {
    let line = line.replace('\u{a0}', " ");
    let Some((key, value)) = line.split_once(':').filter(|(key, _)| known(key.trim(), number).is_ok()) else {
        return Ok(line);
    };
    let value = value.trim().replacen("checks #", "checks ", 1);
    if let Some(quote) = value.chars().next().filter(|c| ['“', '”', '„', '‘', '’'].contains(c)) {
        return Err(at(number, format!("{quote} is a curly quote. Use straight ones, or none.")));
    }
    Ok(match value.starts_with(['*', '@']) {
        true => format!("{key}: '{}'", value.split(" #").next().unwrap_or_default().replace('\'', "''")),
        false => format!("{key}: {value}"),
    })
}

fn known(written: &str, line: usize) -> Result<&'static str, Mistake> {
    let unknown = || format!("{} is not a setting of a workflow. Use one of: {}.", quoted(written), KEYS.join(", "));
    KEYS.into_iter().find(|key| *key == plain(written)).ok_or_else(|| at(line, unknown()))
}

fn when_done(written: &str) -> Result<WhenDone, String> {
    match plain(written).as_str() {
        "keep" => Ok(WhenDone::Keep),
        "archive-allowed" => Ok(WhenDone::ArchiveAllowed),
        "archive" => Ok(WhenDone::Archive),
        _ => Err(format!("when-done must be keep, archive-allowed or archive, not {}.", quoted(written))),
    }
}

fn switch(written: &str) -> Result<bool, String> {
    match plain(written).as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(format!("worktree must be true or false, not {}.", quoted(written))),
    }
}

fn plain(word: &str) -> String {
    word.to_ascii_lowercase().replace('_', "-")
}

fn at(line: usize, reason: impl Into<String>) -> Mistake {
    Mistake { line, reason: reason.into() }
}
