//! Turns the text of `wake.toml` into settings, or says where it is wrong.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use reins_model::{AGENT_SETTINGS, MACHINE_SETTINGS, PROJECT_SETTINGS, Runtime, Setting};
use toml_edit::{Document, Item, Key, Table, TomlError};

use super::values::{self, quoted};
use super::{Agent, Settings, keys};

/// A file that is right, with the place of everything in its text.
pub(super) struct Parsed<'a> {
    pub(super) settings: Settings,
    pub(super) document: Document<&'a str>,
}

#[derive(Debug)]
pub(super) struct Mistake {
    offset: usize,
    pub(super) reason: String,
}

impl Mistake {
    /// The mistake as a sentence that names its line in `file`.
    pub(super) fn located(&self, file: &[u8]) -> String {
        let line = 1 + file.iter().take(self.offset).filter(|byte| **byte == b'\n').count();
        format!("wake.toml, line {line}: {}", self.reason)
    }

    pub(super) fn at(span: Option<Range<usize>>, reason: impl Into<String>) -> Mistake {
        Mistake { offset: span.map_or(0, |span| span.start), reason: reason.into() }
    }
}

pub(super) fn parse<'a>(file: &'a [u8], home: Option<&Path>) -> Result<Parsed<'a>, Mistake> {
    let text =
        str::from_utf8(file).map_err(|error| Mistake { offset: error.valid_up_to(), reason: ENCODING.into() })?;
    let document = Document::parse(text).map_err(|error| syntax(text, &error))?;
    let settings = settings(document.as_table(), home)?;
    Ok(Parsed { settings, document })
}

const ENCODING: &str = "This is not UTF-8 text. Save the file as UTF-8, not as UTF-16 or another encoding.";

/// The parser's complaint, and any character leading up to it that looks right on the screen and is not.
fn syntax(text: &str, error: &TomlError) -> Mistake {
    if text.contains('\0') {
        return Mistake { offset: 0, reason: ENCODING.into() };
    }
    let Range { start, end } = error.span().unwrap_or_default();
    let line = text[..text.floor_char_boundary(start)].rfind('\n').unwrap_or_default();
    let lead = text[line..text.ceil_char_boundary(end.max(start + 1))].trim_start_matches('\u{feff}');
    let cause = lead.chars().find_map(|c| match c {
        '“' | '”' | '„' | '‘' | '’' => Some(format!(" {c} is a curly quote. Use straight ones.")),
        '\n' | '\r' | '\t' | ' ' => None,
        _ if c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}') => {
            Some(format!(" The line has an invisible character (U+{:04X}). Type it again.", u32::from(c)))
        }
        _ => None,
    });
    Mistake::at(error.span(), format!("This is not valid TOML: {}.{}", error.message(), cause.unwrap_or_default()))
}

fn settings(root: &Table, home: Option<&Path>) -> Result<Settings, Mistake> {
    only(root, &["projects", "agents"], MACHINE_SETTINGS, "this version of Reins")?;
    let mut settings = keys::machine(root, home)?;
    for table in entries(root, "projects")? {
        only(table, &["dir"], PROJECT_SETTINGS, "a project")?;
        let dir = string(table, "dir", |dir| values::folder(dir, home))?;
        let dir = dir.ok_or_else(|| Mistake::at(table.span(), "This project needs a dir."))?;
        let own = keys::project(table)?;
        if !own.values.is_empty() && settings.project_settings.insert(dir.clone(), own).is_some() {
            let reason = format!("{} has settings in an earlier entry too. Put them all in one.", quoted(&dir));
            return Err(Mistake::at(key_span(table, "dir"), reason));
        }
        settings.projects.push(dir);
    }
    let mut handles = HashSet::new();
    for table in entries(root, "agents")? {
        let agent = agent(table, home)?;
        if !handles.insert(agent.handle.clone()) {
            let reason = format!("@{} is listed twice. Remove one, or give it another handle.", agent.handle);
            return Err(Mistake::at(key_span(table, "handle"), reason));
        }
        settings.projects.extend(agent.dir.clone());
        settings.agents.push(agent);
    }
    let mut seen = HashSet::new();
    settings.projects.retain(|dir| seen.insert(dir.clone()));
    Ok(settings)
}

fn agent(table: &Table, home: Option<&Path>) -> Result<Agent, Mistake> {
    only(table, &["handle", "dir", "type", "command"], AGENT_SETTINGS, "an agent")?;
    let handle = string(table, "handle", values::handle)?;
    let handle = handle.ok_or_else(|| Mistake::at(table.span(), "This agent needs a handle."))?;
    let command = string(table, "command", |command| values::command(command, home))?;
    let runtime = match string(table, "type", values::runtime)? {
        Some(runtime) => runtime,
        None if command.is_some() => Runtime::Acp,
        None => Runtime::BUILT_IN.into_iter().find(|runtime| runtime.word() == handle).unwrap_or(Runtime::Claude),
    };
    if runtime == Runtime::Acp && command.is_none() {
        return Err(Mistake::at(key_span(table, "type"), "An agent of type acp needs a command that starts it."));
    }
    let (program, args) = command.unwrap_or_else(|| (runtime.word().to_owned(), Vec::new()));
    let dir = string(table, "dir", |dir| values::folder(dir, home))?;
    keys::agent(table, Agent { handle, runtime, dir, program, args, ..Agent::default() }, home)
}

/// A key that is passed over could be a limit that the person believes to be in force.
fn only(table: &Table, own: &[&str], settings: &[Setting], owner: &str) -> Result<(), Mistake> {
    let keys: Vec<&str> = own.iter().copied().chain(settings.iter().map(|setting| setting.key)).collect();
    let Some((key, _)) = table.iter().find(|(key, _)| !keys.contains(key)) else {
        return Ok(());
    };
    let advice = if MACHINE_SETTINGS.iter().any(|setting| setting.key == key) {
        "It applies to the whole machine, so move it above the first [[agents]] or [[projects]].".to_owned()
    } else if PROJECT_SETTINGS.iter().any(|setting| setting.key == key) {
        "It applies to one project, so move it under that project's [[projects]].".to_owned()
    } else {
        format!("Use one of: {}.", keys.join(", "))
    };
    Err(Mistake::at(key_span(table, key), format!("{} is not a setting of {owner}. {advice}", quoted(key))))
}

pub(super) fn string<T>(
    table: &Table,
    key: &str,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Mistake> {
    let value = |item: &Item| {
        let text = item.as_str().ok_or_else(|| shape(table, key, "text in quotes"))?;
        read(text).map_err(|reason| Mistake::at(item.span(), reason))
    };
    table.get(key).map(value).transpose()
}

fn entries<'a>(root: &'a Table, key: &str) -> Result<impl Iterator<Item = &'a Table>, Mistake> {
    let wrong = || shape(root, key, &format!("written as a line [[{key}]] above each entry"));
    Ok(root.get(key).map(|item| item.as_array_of_tables().ok_or_else(wrong)).transpose()?.into_iter().flatten())
}

pub(super) fn shape(table: &Table, key: &str, wanted: &str) -> Mistake {
    Mistake::at(key_span(table, key), format!("{key} must be {wanted}."))
}

fn key_span(table: &Table, key: &str) -> Option<Range<usize>> {
    table.key(key).and_then(Key::span)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = r#"# Mine
permission_mode = "ask"
live_runs = false
model = "opus"
allowed_tools = ["mcp__reins", "Bash(npm test *)"]

[[projects]]
dir = "/nowhere/blog"

[[agents]]
handle = "fixer"
dir = "/nowhere/home/shop"
type = "codex"
model = "small"
command = "/nowhere/home/bin/codex --profile 'my work'"
permission_mode = "acceptEdits"
"#;

    fn read(file: impl AsRef<[u8]>) -> Result<Settings, String> {
        let parsed = parse(file.as_ref(), Some(Path::new("/nowhere/home")));
        parsed.map(|parsed| parsed.settings).map_err(|mistake| mistake.located(file.as_ref()))
    }

    #[track_caller]
    fn assert_refused(file: impl AsRef<[u8]>, line: usize, cause: &str) {
        let problem = read(file).unwrap_err();
        assert!(problem.starts_with(&format!("wake.toml, line {line}: ")) && problem.contains(cause), "{problem}");
    }

    #[test]
    fn every_key_is_read_and_an_agents_folder_is_a_project() {
        let fixer = Agent {
            handle: "fixer".into(),
            runtime: Runtime::Codex,
            dir: Some("/nowhere/home/shop".into()),
            model: Some("small".into()),
            program: "/nowhere/home/bin/codex".into(),
            args: vec!["--profile".into(), "my work".into()],
            permission_mode: Some("acceptEdits".into()),
            values: [("model".into(), "small".into()), ("permission_mode".into(), "acceptEdits".into())].into(),
            ..Agent::default()
        };
        let tools = "mcp__reins\nBash(npm test *)";
        let values = [("permission_mode", "ask"), ("live_runs", "false"), ("model", "opus"), ("allowed_tools", tools)];
        let expected = Settings {
            permission_mode: "ask".into(),
            live_runs: false,
            model: Some("opus".into()),
            allowed_tools: vec!["mcp__reins".into(), "Bash(npm test *)".into()],
            projects: vec!["/nowhere/blog".into(), "/nowhere/home/shop".into()],
            agents: vec![fixer],
            values: values.map(|(key, value)| (key.into(), value.into())).into(),
            ..Settings::default()
        };
        assert_eq!(read(SAMPLE), Ok(expected));
    }

    #[test]
    fn a_file_as_people_save_it_reads_as_a_clean_one() {
        for file in [
            format!("\u{feff}{SAMPLE}"),
            SAMPLE.replace('\n', "\r\n"),
            SAMPLE.trim_end().to_owned(),
            SAMPLE.replace("/nowhere/home", "~"),
            SAMPLE.replace("/shop", "//shop/"),
            SAMPLE.replace("fixer", "@Fixer "),
            SAMPLE.replace("\"ask", "\"Ask").replace("\"codex", "\"Codex"),
            format!("{SAMPLE}[[projects]]\ndir = '~/shop'"),
        ] {
            assert_eq!(read(&file).unwrap(), read(SAMPLE).unwrap(), "{file}");
        }
    }

    #[test]
    fn what_an_editor_did_to_the_text_is_named() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        assert_refused(utf16(&format!("\u{feff}{SAMPLE}")), 1, "Save the file as UTF-8");
        assert_refused(utf16(SAMPLE), 1, "Save the file as UTF-8");
        assert_refused(b"\n# caf\xe9\n", 2, "Save the file as UTF-8");
        assert_refused(SAMPLE.replace("\"opus\"", "“opus”"), 4, "curly quote");
        assert_refused(SAMPLE.replace("\"opus\"", "\"opus”"), 4, "curly quote");
        assert_refused(SAMPLE.replace("live_runs =", "live_runs\u{a0}="), 3, "U+00A0");
        assert_refused(format!("\u{feff}{}", SAMPLE.replace("false", "no").replace('\n', "\r\n")), 3, "not valid TOML");
    }

    #[test]
    fn the_type_follows_from_the_command_or_the_handle() {
        let runs = |keys: &str| {
            let agent = read(format!("[[agents]]\n{keys}")).unwrap().agents.remove(0);
            (agent.runtime, agent.program)
        };
        assert_eq!(runs("handle = 'fixer'"), (Runtime::Claude, "claude".into()));
        assert_eq!(runs("handle = 'Gemini'"), (Runtime::Gemini, "gemini".into()));
        assert_eq!(runs("handle = 'acp'"), (Runtime::Claude, "claude".into()));
        assert_eq!(runs("handle = 'codex'\ncommand = 'goose acp'"), (Runtime::Acp, "goose".into()));
    }

    #[test]
    fn each_mistake_names_its_line_and_cause() {
        for (from, to, line, cause) in [
            ("\"ask\"", "\"aks\"", 2, "\"aks\" is not a permission mode"),
            ("\"acceptEdits\"", "\"yolo\"", 16, "not a permission mode"),
            ("live_runs = false", "max_minute = 30", 3, "\"max_minute\" is not a setting"),
            ("live_runs = false", "max_minutes = -1", 3, "a number from 0"),
            ("live_runs = false", "max_budget_usd = nan", 3, "a number from 0"),
            ("live_runs = false", "max_concurrent = 1.5", 3, "a whole number"),
            ("live_runs = false", "pass_env = ['A=b']", 3, "name of a variable"),
            ("live_runs = false", "model = 'x'", 4, "duplicate key"),
            ("false", "\"false\"", 3, "true or false"),
            ("\"opus\"", "4", 4, "model must be text"),
            ("\"opus\"", "\"--help\"", 4, "name of a model"),
            ("\"mcp__reins\"", "1", 5, "a list of names"),
            ("live_runs = false", "never_wake = ['codx']", 3, "not a built-in agent"),
            ("live_runs = false", "setup = 'make'", 3, "move it under"),
            ("[[projects]]", "[projects]", 7, "[[projects]]"),
            ("[[agents]]", "[[agent]]", 10, "\"agent\" is not a setting"),
            ("dir = \"/nowhere/blog\"", "", 7, "needs a dir"),
            ("dir = \"/nowhere/blog\"", "permission_mode = 'ask'", 8, "move it above"),
            ("/nowhere/blog", "blog", 8, "full path"),
            ("handle = \"fixer\"", "", 10, "needs a handle"),
            ("fixer", "the fixer", 11, "cannot be a handle"),
            ("fixer", "fixer-", 11, "cannot be a handle"),
            ("\"codex\"", "\"copilot\"", 13, "not a type"),
            ("model = \"small\"", "max_minutes = 5", 14, "not a setting of an agent"),
            ("model = \"small\"", "mcp = 'some'", 14, "board or all"),
            (" --profile", "\u{a0}--profile", 15, "no-break space"),
            ("work'", "work", 15, "never closed"),
            ("/nowhere/home/bin", ".", 15, "full path"),
            ("/nowhere/home/bin/codex", "KEY=x codex", 15, "Put `env` in front"),
        ] {
            assert_refused(SAMPLE.replace(from, to), line, cause);
        }
        assert_refused(format!("{SAMPLE}[[agents]]\nhandle = '@FIXER'"), 18, "@fixer is listed twice");
        assert_refused("[[agents]]\nhandle = 'a'\ntype = 'acp'", 3, "needs a command");
        assert_refused(format!("model = {}", "[".repeat(100_000)), 1, "not valid TOML");
    }
}
