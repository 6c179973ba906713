//! Where a helper may work, and how much of its base agent's reach it gets.

use std::path::{Path, PathBuf};

use reins_model::Placing;
use reins_model::limits::{LINE_BYTES, clip};
use reins_runtimes::Reach;

use crate::Prepared;
use crate::settings::Settings;

/// It ends the handle in a helper's plan. No secret is granted to a name like that.
pub(crate) const HELPER: &str = " (helper)";

/// `wanted`, as seen from the folder `from`, with its symlinks resolved. It must be inside the home folder.
pub(crate) fn helpers_folder(wanted: &str, from: &Path) -> Result<PathBuf, String> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let home = home.ok_or("Helpers work only inside the home folder, and this machine has none.")?;
    let (typed, name) = (Path::new(wanted), clip(wanted, LINE_BYTES));
    let path = typed.strip_prefix("~").map_or_else(|_| from.join(typed), |rest| home.join(rest));
    let real = path.canonicalize().ok().filter(|real| real.is_dir());
    let real = real.ok_or_else(|| format!("There is no folder {name} for a helper to work in."))?;
    if !real.starts_with(&home) {
        return Err(format!("Helpers work only inside the home folder, and {} is outside it.", real.display()));
    }
    Ok(real)
}

/// Makes the plan of a helper's base agent the helper's own. It is checked at each run, since a symlink can change.
pub(crate) fn place(
    prepared: &mut Prepared,
    handle: &str,
    placing: &Placing,
    project: &str,
    settings: &Settings,
) -> Result<(), String> {
    let plan = &mut prepared.plan;
    plan.dir = helpers_folder(placing.dir.as_deref().unwrap_or(project), Path::new(project))?;
    plan.handle = format!("{handle}{HELPER}");
    if placing.plain {
        plan.reach = Reach { budget: plan.reach.budget, pass_env: settings.pass_env.clone(), ..Reach::default() };
    }
    // A sandbox keeps its agent out of `.git` and the like, so a helper is not let in there unasked.
    let is_open = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    let is_known = settings.projects.iter().any(|project| plan.dir.strip_prefix(project).is_ok_and(is_open))
        || placing.allowed.as_ref().is_some_and(|allowed| plan.dir == *allowed);
    prepared.outside = (!is_known).then(|| plan.dir.to_string_lossy().into_owned());
    Ok(())
}
