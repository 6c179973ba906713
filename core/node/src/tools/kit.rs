//! A machine's vault and extensions together: what devices are told of them, and what they add to a run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use notify::RecommendedWatcher;
use reins_link::Home;
use reins_model::limits::{LINE_BYTES, clip};
use reins_model::{Inventory, Runtime, Toolkit, VaultEdit, derive_id, secret_name};
use tokio::sync::Notify;

use super::bench;
use crate::extensions::{Bounds, Extensions};
use crate::settings::{Loaded, Settings, SettingsFile};
use crate::vault::Vault;

/// It holds only paths, and reads the disk for each use. Errors are sentences.
#[derive(Clone, Debug)]
pub struct Kit {
    pub vault: Vault,
    pub(super) extensions: Extensions,
    home: Home,
}

/// Describes a node's kit, and watches for that to change.
pub(crate) struct Lookout {
    pub(crate) kit: Kit,
    changed: Arc<Notify>,
    watch: Mutex<Option<RecommendedWatcher>>,
}

impl Kit {
    pub fn of(home: &Home) -> Kit {
        let extensions = Extensions { folder: home.settings.with_file_name("extensions") };
        Kit { vault: Vault::new(home.data.join("vault")), extensions, home: home.clone() }
    }

    pub fn describe(&self) -> Toolkit {
        let secrets = self.vault.list();
        Toolkit {
            problem: secrets.clone().err(),
            secrets: secrets.unwrap_or_default(),
            extensions: self.extensions.describe(),
        }
    }

    pub fn edit(&self, edit: &VaultEdit) -> Result<(), String> {
        let plain = |handle: &str| handle.trim().trim_start_matches('@').to_ascii_lowercase();
        match edit {
            VaultEdit::GrantAgent { secret, handle } => {
                let handle = plain(handle);
                let is_listed = self.settings().agents.iter().any(|agent| agent.handle == handle);
                if !is_listed && Runtime::BUILT_IN.iter().all(|runtime| runtime.word() != handle) {
                    return Err(format!("This machine has no agent @{}.", clip(&handle, LINE_BYTES)));
                }
                self.vault.change(secret, |secret| Ok(_ = secret.agents.insert(handle)))
            }
            VaultEdit::GrantExtension { secret, extension, digest } => {
                let name = self.check_grant(&secret_name(secret)?, extension, digest)?;
                self.vault.change(secret, |secret| Ok(_ = secret.extensions.insert(name, digest.clone())))
            }
            // A misspelt name must not pass for a revocation.
            VaultEdit::RevokeAgent { secret, handle } => self.vault.change(secret, |secret| {
                secret.agents.take(&plain(handle)).map(drop).ok_or_else(|| not_granted(&format!("@{}", plain(handle))))
            }),
            VaultEdit::RevokeExtension { secret, extension } => self.vault.change(secret, |secret| {
                secret.extensions.remove(&extension.to_lowercase()).map(drop).ok_or_else(|| not_granted(extension))
            }),
            VaultEdit::Remove { secret } => self.vault.remove(secret),
            VaultEdit::Unknown => Err("This machine's Reins is too old for that change. Update it.".into()),
        }
    }

    /// Gives each agent whose behaviours cannot be found that as its problem.
    pub fn check_behaviors(&self, loaded: &Loaded, inventory: &mut Inventory) {
        for agent in loaded.settings.iter().flat_map(|settings| &settings.agents) {
            let info = inventory.agents.iter_mut().find(|info| info.handle == agent.handle && info.problem.is_none());
            info.into_iter().for_each(|info| info.problem = self.behaviors(&agent.behaviors).err());
        }
    }

    /// What the behaviours named add to each wake.
    pub(crate) fn behaviors(&self, names: &[String]) -> Result<Option<String>, String> {
        self.extensions.behaviors(names)
    }

    /// Changes when the tools that `handle` gets do. A runtime asks for its tools only as it starts.
    pub(crate) fn fingerprint(&self, handle: &str) -> u64 {
        let tools = serde_json::to_vec(&bench::described(self, handle)).unwrap_or_default();
        derive_id(0, &tools)
    }

    /// Where a command may be aimed by an agent that works in `dir`.
    pub(super) fn bounds(&self, dir: &Path) -> Bounds {
        let Settings { work_dir, agents, .. } = self.settings();
        let folders = agents.into_iter().filter_map(|agent| agent.dir).chain(work_dir).map(PathBuf::from);
        Bounds::new(dir, folders, &[&self.home.settings, &self.home.data, &self.extensions.folder])
            .without_links_in(&self.extensions.folder)
    }

    fn settings(&self) -> Settings {
        SettingsFile::of(&self.home).load().settings.unwrap_or_default()
    }

    /// Returns the extension's own name.
    fn check_grant(&self, secret: &str, extension: &str, digest: &str) -> Result<String, String> {
        let found = self.extensions.all().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(extension));
        let unknown = || format!("This machine has no extension {:?}.", clip(extension, LINE_BYTES));
        let info = found.ok_or_else(unknown)?.1?.describe();
        let name = info.name;
        match info.problem {
            Some(problem) => Err(problem),
            None if info.secrets.iter().all(|declared| declared != secret) => {
                Err(format!("No command of {name} declares {secret}, so it would never get it."))
            }
            None if info.digest.as_deref() != Some(digest) => Err(format!(
                "The files of {name} changed after you granted it {secret}. Look at them, and grant again."
            )),
            None => Ok(name),
        }
    }
}

impl Lookout {
    pub(crate) fn new(kit: Kit, changed: Arc<Notify>) -> Lookout {
        Lookout { kit, changed, watch: Mutex::default() }
    }

    /// A change to an extension's files after this notifies `changed`.
    pub(crate) fn toolkit(&self) -> Toolkit {
        let (mut watch, changed) = (self.watch.lock().unwrap_or_else(PoisonError::into_inner), self.changed.clone());
        *watch = self.kit.extensions.watch(move || changed.notify_one());
        self.kit.describe()
    }
}

fn not_granted(whom: &str) -> String {
    format!("{} does not have that secret.", clip(whom, LINE_BYTES))
}
