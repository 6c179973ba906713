//! Applies an edit to the text of `wake.toml`.
//!
//! Edits are spliced in where the parser found things, so every other byte stays: writing the document out again
//! would change its line endings, and drop or move comments.

use std::ops::Range;
use std::path::Path;

use reins_model::{
    AGENT_SETTINGS, MACHINE_SETTINGS, PROJECT_SETTINGS, Setting, SettingKind, SettingValues, SettingsEdit,
};
use toml_edit::{Item, Key, Table, Value};

use super::disk::FILE_BYTES;
use super::parse::{Parsed, parse};
use super::values::{self, quoted};

/// The text after `edit`, which is sure to load, or why there is none.
pub(super) fn apply(file: &Parsed, edit: &SettingsEdit, home: Option<&Path>) -> Result<String, String> {
    let mut draft = Draft::new(file, home);
    match edit {
        SettingsEdit::AddProject { dir } => draft.add_project(&values::existing_folder(dir, home)?),
        SettingsEdit::RemoveProject { dir } => draft.remove_project(&values::folder(dir, home)?)?,
        SettingsEdit::AddAgent { handle, dir, runtime, model, command } => {
            let dir = dir.as_deref().map(|dir| values::existing_folder(dir, home)).transpose()?;
            if let Some(dir) = &dir {
                draft.add_project(dir);
            }
            // An edit cannot name a permission_mode, so the agent keeps its own: dropping it could loosen it.
            let keys = [
                ("dir", dir.as_deref()),
                ("type", runtime.map(|runtime| runtime.word())),
                ("model", model.as_deref()),
                ("command", command.as_deref()),
            ];
            let handle = values::handle(handle)?;
            // Listing a built-in agent would let other agents wake it, which is more than putting it back.
            let is_bare = keys.iter().all(|(key, value)| value.is_none_or(|value| *key == "type" && value == handle));
            if !is_bare || file.settings.wakes(&handle) {
                draft.set_agent(&handle, &keys.map(|(key, value)| (key, value.map(Value::from))));
            }
            draft.set_wakes(&handle, true);
        }
        SettingsEdit::RemoveAgent { handle } => {
            let handle = values::handle(handle)?;
            match draft.agent(&handle) {
                Some(table) => draft.remove(table),
                None if values::is_built_in(&handle) => {}
                None => return Err(format!("wake.toml lists no agent @{handle}.")),
            }
            if values::is_built_in(&handle) {
                draft.set_wakes(&handle, false);
            }
        }
        SettingsEdit::Set { agent: None, values } => draft.set_machine(&typed(MACHINE_SETTINGS, "a machine", values)?),
        SettingsEdit::Set { agent: Some(handle), values } => {
            let (keys, handle) = (typed(AGENT_SETTINGS, "an agent", values)?, values::handle(handle)?);
            if draft.agent(&handle).is_none() && !(values::is_built_in(&handle) && file.settings.wakes(&handle)) {
                return Err(format!("wake.toml lists no agent @{handle}."));
            }
            draft.set_agent(&handle, &keys);
        }
        SettingsEdit::SetProject { dir, values } => {
            draft.set_project(&values::folder(dir, home)?, &typed(PROJECT_SETTINGS, "a project", values)?)?;
        }
        SettingsEdit::Vault { .. } => return Err("Secrets are not kept in wake.toml.".to_owned()),
        SettingsEdit::Unknown => return Err("This machine's Reins is too old for that change. Update it.".to_owned()),
    }
    let text = draft.finish();
    if text.len() > FILE_BYTES {
        return Err("That would take wake.toml over its limit of 1 MiB.".to_owned());
    }
    parse(text.as_bytes(), home).map_err(|mistake| mistake.reason)?;
    Ok(text)
}

/// A key and its new value. None is its default.
type Change<'a> = (&'a str, Option<Value>);

/// What a person typed for some of `owner`'s settings, as TOML.
fn typed(settings: &[Setting], owner: &str, values: &SettingValues) -> Result<Vec<Change<'static>>, String> {
    let change = |(key, text): (&String, &String)| {
        let Some(setting) = settings.iter().find(|setting| setting.key == key) else {
            let keys: Vec<&str> = settings.iter().map(|setting| setting.key).collect();
            return Err(format!("{} is not a setting of {owner}. Use one of: {}.", quoted(key), keys.join(", ")));
        };
        Ok((setting.key, value(setting, text.trim())?))
    };
    values.iter().map(change).collect()
}

fn value(setting: &Setting, text: &str) -> Result<Option<Value>, String> {
    let key = setting.key;
    let wrong = |wanted: &str| format!("{key} must be {wanted}, not {}.", quoted(text));
    Ok(Some(match setting.kind {
        _ if text.is_empty() => return Ok(None),
        SettingKind::Text | SettingKind::Script | SettingKind::Choice(_) => text.into(),
        SettingKind::List => text.lines().map(str::trim).filter(|item| !item.is_empty()).collect(),
        SettingKind::Switch => match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" => true.into(),
            "false" | "off" | "no" => false.into(),
            _ => return Err(wrong("true or false")),
        },
        SettingKind::Number => match text.parse::<i64>() {
            Ok(whole) => whole.into(),
            Err(_) => text.parse::<f64>().map_err(|_| wrong("a number, with a point for decimals"))?.into(),
        },
    }))
}

/// Starts a new file, and keeps one from being left empty, which is how a save in progress looks.
const HEADER: &str = "# What Reins may run on this machine.\n";

struct Draft<'a> {
    file: &'a Parsed<'a>,
    text: &'a str,
    home: Option<&'a Path>,
    newline: &'static str,
    /// Ranges of `text` that do not overlap, and what replaces each.
    splices: Vec<(Range<usize>, String)>,
    /// New entries, for the end of the file.
    entries: Vec<String>,
}

impl<'a> Draft<'a> {
    fn new(file: &'a Parsed<'a>, home: Option<&'a Path>) -> Self {
        let text = file.document.raw();
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Draft { file, text, home, newline, splices: Vec::new(), entries: Vec::new() }
    }

    /// A machine's own keys must come before any table, so a new one goes in front of the first line that is no comment.
    fn set_machine(&mut self, keys: &[Change]) {
        let is_comment = |line: &&str| line.trim_start_matches('\u{feff}').starts_with('#') && line.ends_with('\n');
        let comments: usize = self.text.split_inclusive('\n').take_while(is_comment).map(str::len).sum();
        let top = comments.max(self.text.len() - self.text.trim_start_matches('\u{feff}').len());
        let (root, mut added) = (self.file.document.as_table(), String::new());
        for (key, value) in keys {
            match (root.key(key).zip(root.get(key)), value) {
                (None, None) => {}
                (None, Some(value)) => added += &format!("{key} = {value}{}", self.newline),
                (Some((_, old)), Some(value)) => self.splices.push((span(old), value.to_string())),
                (Some((key, old)), None) => {
                    let (start, end) = (Key::span(key).unwrap_or_default().start, span(old).end);
                    let rest = self.text[end..].split_inclusive('\n').next().unwrap_or_default();
                    self.splices.push((start..end + rest.find('#').unwrap_or(rest.len()), String::new()));
                }
            }
        }
        // First, so that it stays in front of a cut that starts at the same place.
        self.splices.insert(0, (top..top, added));
    }

    fn set_wakes(&mut self, handle: &str, wakes: bool) {
        if self.file.settings.wakes(handle) != wakes {
            let others = self.file.settings.never_wake.iter().map(String::as_str).filter(|never| *never != handle);
            let never: Vec<&str> = others.chain((!wakes).then_some(handle)).collect();
            self.set_machine(&[("never_wake", (!never.is_empty()).then(|| never.into_iter().collect()))]);
        }
    }

    fn add_project(&mut self, dir: &str) {
        if self.projects(dir).is_empty() {
            self.entries.push(format!("[[projects]]{}", self.assignment("dir", dir)));
        }
    }

    fn remove_project(&mut self, dir: &str) -> Result<(), String> {
        if let Some(agent) = self.file.settings.agents.iter().find(|agent| agent.dir.as_deref() == Some(dir)) {
            let (handle, dir) = (&agent.handle, quoted(dir));
            return Err(format!("@{handle} works in {dir}. First remove that agent, or give it another folder."));
        }
        let tables = self.projects(dir);
        if tables.is_empty() {
            return Err(no_project(dir));
        }
        tables.into_iter().for_each(|table| self.remove(table));
        Ok(())
    }

    fn set_project(&mut self, dir: &str, keys: &[Change]) -> Result<(), String> {
        if self.file.settings.projects.iter().all(|project| project != dir) {
            return Err(no_project(dir));
        }
        // Of several entries for one folder, only one may have settings.
        let table = self.projects(dir).into_iter().max_by_key(|table| table.len());
        self.set_entry(table, format!("[[projects]]{}", self.assignment("dir", dir)), keys);
        Ok(())
    }

    fn set_agent(&mut self, handle: &str, keys: &[Change]) {
        self.set_entry(self.agent(handle), format!("[[agents]]{}", self.assignment("handle", handle)), keys);
    }

    /// With no `table`, adds an entry that starts with `opening`.
    fn set_entry(&mut self, table: Option<&Table>, opening: String, keys: &[Change]) {
        let mut added = String::new();
        for (key, value) in keys {
            match (table.and_then(|table| Some((table.key(key)?, table.get(key)?))), value) {
                (None, None) => {}
                (None, Some(value)) => added += &self.assignment(key, value.clone()),
                (Some((_, old)), Some(value)) if value.as_str().is_some_and(|value| self.means(key, old, value)) => {}
                (Some((_, old)), Some(value)) => self.splices.push((span(old), value.to_string())),
                (Some((key, old)), None) => self.cut(Key::span(key).unwrap_or_default().start..span(old).end),
            }
        }
        match table {
            Some(table) => {
                let end = self.line_end(extent(table).end);
                self.splices.push((end..end, added));
            }
            None => self.entries.push(opening + &added),
        }
    }

    /// Whether `old` already says `value`, perhaps in the person's own spelling.
    fn means(&self, key: &str, old: &Item, value: &str) -> bool {
        let folder = |old| key == "dir" && values::folder(old, self.home).is_ok_and(|old| old == value);
        old.as_str().is_some_and(|old| old == value || folder(old))
    }

    fn projects(&self, dir: &str) -> Vec<&'a Table> {
        self.tables("projects")
            .filter(|table| table.get("dir").is_some_and(|old| self.means("dir", old, dir)))
            .collect()
    }

    fn agent(&self, handle: &str) -> Option<&'a Table> {
        self.tables("agents").nth(self.file.settings.agents.iter().position(|agent| agent.handle == handle)?)
    }

    fn tables(&self, key: &str) -> impl Iterator<Item = &'a Table> + use<'a> {
        self.file.document.as_table().get(key).and_then(Item::as_array_of_tables).into_iter().flatten()
    }

    /// A line to go after another, so its line break comes first.
    fn assignment(&self, key: &str, value: impl Into<Value>) -> String {
        format!("{}{key} = {}", self.newline, value.into())
    }

    /// Takes out an entry, and the blank line that set it apart.
    fn remove(&mut self, table: &Table) {
        let Range { start, end } = extent(table);
        let start = self.text[..start].trim_end_matches([' ', '\t']).len();
        let blank = self.text[..start].strip_suffix(self.newline).filter(|above| above.ends_with('\n'));
        let end = self.text[end..].find('\n').map_or(self.text.len(), |at| end + at + 1);
        self.splices.push((blank.map_or(start, str::len)..end, String::new()));
    }

    /// Takes out a key's line with the break before it, leaving any comment that was beside it.
    fn cut(&mut self, key: Range<usize>) {
        let rest = &self.text[key.end..self.line_end(key.end)];
        let range = match rest.find('#') {
            Some(comment) => key.start..key.end + comment,
            None => {
                let above = self.text[..key.start].rfind('\n').unwrap_or_default();
                self.text[..above].trim_end_matches('\r').len()..key.end + rest.len()
            }
        };
        self.splices.push((range, String::new()));
    }

    fn line_end(&self, from: usize) -> usize {
        self.text[from..].find(['\r', '\n']).map_or(self.text.len(), |at| from + at)
    }

    fn finish(mut self) -> String {
        let mut text = self.text.to_owned();
        self.splices.sort_by_key(|(range, _)| range.start);
        for (range, new) in self.splices.into_iter().rev() {
            text.replace_range(range, &new);
        }
        if text.trim().is_empty() {
            text = HEADER.replace('\n', self.newline);
        }
        for entry in self.entries {
            if !text.ends_with('\n') {
                text += self.newline;
            }
            text.extend([self.newline, &entry, self.newline]);
        }
        text
    }
}

fn no_project(dir: &str) -> String {
    format!("{} is not one of this machine's projects.", quoted(dir))
}

fn span(item: &Item) -> Range<usize> {
    item.span().unwrap_or_default()
}

/// From an entry's header to the end of its last value.
fn extent(table: &Table) -> Range<usize> {
    let header = table.span().unwrap_or_default();
    header.start..table.iter().map(|(_, item)| span(item).end).max().unwrap_or(header.end)
}

#[cfg(test)]
mod tests;
