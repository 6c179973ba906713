//! Decides which settings are in force: the file's, or the last good copy's.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use reins_model::SettingsEdit;

use super::disk::{read_small, replace_file};
use super::parse::{Parsed, parse};
use super::{Loaded, Settings, SettingsError, Watch, edit};

/// A `wake.toml`. Several processes may each have one for the same file.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    pub(super) path: PathBuf,
    pub(super) data: PathBuf,
    /// What `~` stands for.
    pub(super) home: Option<PathBuf>,
}

impl SettingsFile {
    /// `data` is the folder for the last good copy and the edit lock.
    pub fn new(path: PathBuf, data: PathBuf) -> SettingsFile {
        SettingsFile { path: std::path::absolute(&path).unwrap_or(path), data, home: std::env::home_dir() }
    }

    pub fn of(home: &reins_link::Home) -> SettingsFile {
        SettingsFile::new(home.settings.clone(), home.data.join("node"))
    }

    pub fn load(&self) -> Loaded {
        let problem = match self.read() {
            Ok(Found::Text(file)) => match self.parse(&file) {
                Ok(parsed) => {
                    self.remember(&file);
                    return Loaded { settings: Some(parsed.settings), problem: None };
                }
                Err(problem) => problem,
            },
            Ok(Found::Nothing) => return Loaded { settings: Some(Settings::default()), problem: None },
            Ok(Found::Gap { state, .. }) => {
                format!("wake.toml is {state}. To go back to the defaults, save it with only a comment in it.")
            }
            Err(problem) => problem,
        };
        let settings = self.last_good().map(|(_, settings)| settings);
        let meanwhile = match settings {
            Some(_) => "The last good settings stay in force.",
            None => "No run can start until this is fixed.",
        };
        Loaded { settings, problem: Some(format!("{problem} {meanwhile}")) }
    }

    /// Makes the change and syncs it to disk, waiting for any other edit to finish first.
    pub fn edit(&self, change: &SettingsEdit) -> Result<(), SettingsError> {
        let lock = self.data.join("wake.lock");
        let _held = locked(&lock).map_err(|error| SettingsError::Io { path: lock, error })?;
        let (file, on_disk) = match self.read().map_err(SettingsError::BadFile)? {
            Found::Text(file) => (file, true),
            Found::Nothing => (Vec::new(), false),
            Found::Gap { last_good, .. } => (last_good, false),
        };
        let parsed = self.parse(&file).map_err(SettingsError::BadFile)?;
        let text = edit::apply(&parsed, change, self.home.as_deref()).map_err(SettingsError::Refused)?;
        if !on_disk || text.as_bytes() != file {
            replace_file(&self.path, text.as_bytes())
                .map_err(|error| SettingsError::Io { path: self.path.clone(), error })?;
        }
        self.remember(text.as_bytes());
        Ok(())
    }

    /// Calls `changed`, on another thread, soon after each change to the file, until the [`Watch`] is dropped.
    /// Watch first and load second, so that no change falls between.
    pub fn watch(&self, changed: impl Fn() + Send + 'static) -> io::Result<Watch> {
        Watch::start(self.path.clone(), changed)
    }

    /// Editors empty the file or move it aside while they save, and a run that started then would get the defaults.
    /// So an empty file never replaces settings, and a missing one does so only where the defaults allow no more.
    fn read(&self) -> Result<Found, String> {
        let (state, kept) = match read_small(&self.path) {
            Ok(file) if !file.trim_ascii().is_empty() => return Ok(Found::Text(file)),
            Ok(_) => ("empty", self.last_good().filter(|(_, settings)| *settings != Settings::default())),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ("missing", self.last_good().filter(|(_, it)| sets_a_mode(it) || !it.never_wake.is_empty()))
            }
            Err(error) => return Err(format!("wake.toml cannot be read: {error}.")),
        };
        Ok(kept.map_or(Found::Nothing, |(last_good, _)| Found::Gap { state, last_good }))
    }

    fn parse<'a>(&self, file: &'a [u8]) -> Result<Parsed<'a>, String> {
        parse(file, self.home.as_deref()).map_err(|mistake| mistake.located(file))
    }

    fn last_good(&self) -> Option<(Vec<u8>, Settings)> {
        let file = read_small(&self.data.join(LAST_GOOD)).ok()?;
        let settings = self.parse(&file).ok()?.settings;
        Some((file, settings))
    }

    fn remember(&self, file: &[u8]) {
        let copy = self.data.join(LAST_GOOD);
        if read_small(&copy).is_ok_and(|kept| kept == file) {
            return;
        }
        if let Err(error) = replace_file(&copy, file) {
            tracing::warn!(%error, "could not keep a copy of the settings");
            // An older copy may allow more than the person now does.
            fs::remove_file(&copy).ok();
        }
    }
}

const LAST_GOOD: &str = "wake.last-good.toml";

enum Found {
    Text(Vec<u8>),
    /// No settings, so the defaults apply.
    Nothing,
    /// No settings, perhaps only for the length of a save.
    Gap {
        state: &'static str,
        last_good: Vec<u8>,
    },
}

fn sets_a_mode(settings: &Settings) -> bool {
    let of_agents = settings.agents.iter().filter_map(|agent| agent.permission_mode.as_ref());
    of_agents.chain([&settings.permission_mode]).any(|mode| mode != "auto")
}

fn locked(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use super::super::scratch::{Scratch, add_agent};
    use super::*;

    #[track_caller]
    fn assert_still_asks(scratch: &Scratch, cause: &str) {
        let Loaded { settings, problem } = scratch.file().load();
        assert_eq!(settings.unwrap().permission_mode, "ask");
        let problem = problem.unwrap();
        assert!(problem.contains(cause) && problem.ends_with("stay in force."), "{problem}");
    }

    #[test]
    fn a_new_machine_has_the_defaults_with_no_file_or_an_empty_one() {
        let scratch = Scratch::new();
        let defaults = Loaded { settings: Some(Settings::default()), problem: None };
        assert_eq!(scratch.file().load(), defaults);
        assert_eq!(scratch.load(""), defaults);
    }

    #[test]
    fn a_bad_file_leaves_the_last_good_settings_in_force_across_restarts() {
        let scratch = Scratch::new();
        scratch.load("permission_mode = 'plan'");
        scratch.load("permission_mode = 'ask'");
        scratch.load("\npermission_mode = 'atuo'");
        assert_still_asks(&scratch, "line 2");
        assert_eq!(scratch.load("# defaults"), Loaded { settings: Some(Settings::default()), problem: None });
    }

    #[test]
    fn a_file_that_was_never_good_gives_no_settings() {
        let loaded = Scratch::new().load("permission_mode = ask");
        assert_eq!(loaded.settings, None);
        assert!(loaded.problem.unwrap().ends_with("No run can start until this is fixed."));
    }

    #[test]
    fn a_save_caught_halfway_never_loosens_the_mode() {
        let scratch = Scratch::new();
        scratch.load("permission_mode = 'ask'");
        scratch.load("");
        assert_still_asks(&scratch, "is empty");
        fs::remove_file(scratch.path()).unwrap();
        assert_still_asks(&scratch, "is missing");

        scratch.file().edit(&add_agent("fixer", None)).unwrap();
        assert!(scratch.text().starts_with("permission_mode = 'ask'\n"), "{}", scratch.text());
    }

    #[test]
    fn deleting_the_file_restores_the_defaults_unless_an_agent_had_to_ask() {
        for (mode, agents) in [("auto", 0), ("ask", 1)] {
            let scratch = Scratch::new();
            scratch.load(&format!("[[agents]]\nhandle = 'claude'\npermission_mode = '{mode}'"));
            fs::remove_file(scratch.path()).unwrap();
            assert_eq!(scratch.file().load().settings.unwrap().agents.len(), agents);
        }
    }

    #[test]
    fn a_huge_file_or_a_pipe_is_refused_unread() {
        let scratch = Scratch::new();
        assert_eq!(scratch.load(&format!("permission_mode = 'ask' #{}", "x".repeat((1 << 20) - 25))).problem, None);
        File::options().write(true).open(scratch.path()).unwrap().set_len(1 << 36).unwrap();
        assert_still_asks(&scratch, "1 MiB");

        fs::remove_file(scratch.path()).unwrap();
        assert!(std::process::Command::new("/usr/bin/mkfifo").arg(scratch.path()).status().unwrap().success());
        assert_still_asks(&scratch, "not a plain file");
    }

    #[test]
    fn an_edit_leaves_a_bad_file_alone() {
        let scratch = Scratch::new();
        scratch.load("model = 'opus'");
        scratch.load("model = opus");
        let error = scratch.file().edit(&add_agent("fixer", None)).unwrap_err();
        assert!(matches!(&error, SettingsError::BadFile(problem) if problem.contains("line 1")), "{error}");
        assert_eq!(scratch.text(), "model = opus");
    }

    #[test]
    fn an_edit_replaces_the_target_of_a_link_and_keeps_its_mode() {
        let scratch = Scratch::new();
        let target = Path::new(&scratch.folder("dotfiles")).join("reins.toml");
        fs::write(&target, "# mine\n").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("../dotfiles/reins.toml", scratch.path()).unwrap();
        let reader = File::open(&target).unwrap();

        scratch.file().edit(&add_agent("fixer", None)).unwrap();
        assert!(scratch.path().is_symlink());
        assert!(fs::read_to_string(&target).unwrap().contains("fixer"));
        assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o640);
        assert_eq!(io::read_to_string(reader).unwrap(), "# mine\n", "the file was written in place");
    }

    #[test]
    fn edits_made_at_once_are_all_kept() {
        let scratch = Scratch::new();
        std::thread::scope(|threads| {
            for n in 0..12 {
                let file = scratch.file();
                threads.spawn(move || file.edit(&add_agent(&format!("agent{n}"), None)).unwrap());
            }
        });
        assert_eq!(scratch.file().load().settings.unwrap().agents.len(), 12);
    }
}
