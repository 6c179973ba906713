//! What each kind of value may be, whether it comes from the file or from an edit. Errors are sentences.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use reins_model::limits::{LINE_BYTES, clip};
use reins_model::{PERMISSION_MODES, Runtime, is_handle_char};

use super::SettingsError;

/// The path by which the existing folder `dir` is known as a project.
pub fn project_path(dir: &str) -> Result<String, SettingsError> {
    existing_folder(dir, env::home_dir().as_deref()).map_err(SettingsError::Refused)
}

pub(super) fn existing_folder(dir: &str, home: Option<&Path>) -> Result<String, String> {
    match fs::canonicalize(absolute(dir, home)?) {
        Ok(path) if path.is_dir() => text(path),
        Ok(_) => Err(format!("{} is a file, and a project is a folder.", quoted(dir))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(format!("There is no folder {} on this machine.", quoted(dir)))
        }
        Err(error) => Err(format!("The folder {} cannot be reached: {error}.", quoted(dir))),
    }
}

/// As [`existing_folder`], but one that has gone keeps the path as written.
pub(super) fn folder(dir: &str, home: Option<&Path>) -> Result<String, String> {
    let path = absolute(dir, home)?;
    text(fs::canonicalize(&path).unwrap_or(path))
}

pub(crate) fn handle(written: &str) -> Result<String, String> {
    let handle = written.trim();
    let handle = handle.strip_prefix('@').unwrap_or(handle);
    let edges = handle.trim_matches(['-', '_']) == handle;
    if edges && (1..=HANDLE_BYTES).contains(&handle.len()) && handle.chars().all(is_handle_char) {
        return Ok(handle.to_ascii_lowercase());
    }
    Err(format!(
        "{} cannot be a handle. Use up to {HANDLE_BYTES} of a-z, 0-9, - and _, with a letter or digit at each end.",
        quoted(written)
    ))
}

pub(super) fn is_built_in(handle: &str) -> bool {
    Runtime::BUILT_IN.iter().any(|runtime| runtime.word() == handle)
}

pub(super) fn built_in(written: &str) -> Result<String, String> {
    let other = || format!("{} is not a built-in agent. never_wake takes claude, codex and gemini.", quoted(written));
    Some(handle(written)?).filter(|handle| is_built_in(handle)).ok_or_else(other)
}

/// A file or folder in a project, in one spelling: `./target/` is `target`.
pub(super) fn inside(written: &str) -> Result<String, String> {
    let path: PathBuf = Path::new(written.trim()).components().filter(|part| *part != Component::CurDir).collect();
    let leaves = path.starts_with("~") || path.components().any(|part| !matches!(part, Component::Normal(_)));
    if leaves || path.as_os_str().is_empty() || written.trim().contains(char::is_control) {
        return Err(format!("{} is not a path inside the project, such as \".env\" or \"web/dist\".", quoted(written)));
    }
    text(path)
}

/// No error repeats it: it may hold a secret.
pub(super) fn script(written: &str) -> Result<String, String> {
    if written.contains('\u{a0}') {
        return Err(NO_BREAK.to_owned());
    }
    if written.contains('\0') {
        return Err("The command has a NUL character, which no shell can be given.".to_owned());
    }
    Ok(written.trim().replace("\r\n", "\n"))
}

pub(super) fn mode(written: &str) -> Result<String, String> {
    let mode = PERMISSION_MODES.iter().copied().find(|mode| mode.eq_ignore_ascii_case(written.trim()));
    let unknown =
        || format!("{} is not a permission mode. Use one of: {}.", quoted(written), PERMISSION_MODES.join(", "));
    mode.map(str::to_owned).ok_or_else(unknown)
}

pub(super) fn runtime(written: &str) -> Result<Runtime, String> {
    let mut runtimes = Runtime::BUILT_IN.into_iter().chain([Runtime::Acp]);
    let runtime = runtimes.find(|runtime| runtime.word().eq_ignore_ascii_case(written.trim()));
    runtime.ok_or_else(|| format!("{} is not a type of agent. Use claude, codex, gemini or acp.", quoted(written)))
}

pub(super) fn mcp(written: &str) -> Result<String, String> {
    let known = Some(written.trim().to_ascii_lowercase()).filter(|word| word == "board" || word == "all");
    known.ok_or_else(|| format!("mcp must be board or all, not {}.", quoted(written)))
}

/// No error repeats it: someone may have written the value too.
pub(super) fn variable(written: &str) -> Result<String, String> {
    let name = written.trim().trim_start_matches('$');
    let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    valid.then(|| name.to_owned()).ok_or_else(|| "The name of a variable has only letters, digits and _.".to_owned())
}

/// The name of a model or a tool, which goes on a CLI's command line.
pub(super) fn name(written: &str, of: &str) -> Result<String, String> {
    let name = written.trim();
    if name.is_empty() || name.len() > LINE_BYTES || name.starts_with('-') || name.contains(char::is_control) {
        return Err(format!("{} cannot be the name of a {of}.", quoted(written)));
    }
    Ok(name.to_owned())
}

/// A program and its arguments. No error repeats the arguments, which may hold a secret.
pub(super) fn command(written: &str, home: Option<&Path>) -> Result<(String, Vec<String>), String> {
    if written.contains('\u{a0}') {
        return Err(NO_BREAK.to_owned());
    }
    let words = shell_words::split(written).map_err(|_| "The command has a quote that is never closed.")?;
    let mut words = words.into_iter().map(|word| if word.starts_with("~/") { expand(&word, home) } else { Ok(word) });
    let program = words.next().transpose()?.filter(|program| !program.is_empty()).ok_or("The command is empty.")?;
    if !program.starts_with('/') && program.contains('=') {
        return Err("The command starts by setting a variable, but no shell runs it. Put `env` in front.".to_owned());
    }
    if !program.starts_with('/') && program.contains('/') {
        return Err(format!("The program {} needs its full path, starting with / or ~/.", quoted(&program)));
    }
    Ok((program, words.collect::<Result<_, _>>()?))
}

/// Someone else's text as part of a message: short, on one line, and with what is invisible spelled out.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", clip(text, LINE_BYTES))
}

const HANDLE_BYTES: usize = 64;
const NO_BREAK: &str = "The command has a no-break space (U+00A0), which does not part words. Type it again.";

fn absolute(dir: &str, home: Option<&Path>) -> Result<PathBuf, String> {
    let path = PathBuf::from(if dir == "~" || dir.starts_with("~/") { expand(dir, home)? } else { dir.to_owned() });
    if !path.is_absolute() {
        return Err(format!("The folder {} needs its full path, starting with / or ~/.", quoted(dir)));
    }
    Ok(path.components().collect())
}

fn expand(path: &str, home: Option<&Path>) -> Result<String, String> {
    let home = home.ok_or_else(|| format!("No home folder is set, so write {} in full.", quoted(path)))?;
    text(home.join(path[1..].trim_start_matches('/')))
}

fn text(path: PathBuf) -> Result<String, String> {
    path.into_os_string().into_string().map_err(|path| format!("The path {path:?} is not UTF-8. Rename the folder."))
}
