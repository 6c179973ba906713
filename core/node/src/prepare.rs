//! What is looked into between planning a run and starting it: who has its conversation, who would pay, what it inherits.

use std::ffi::OsString;
use std::time::Duration;

use reins_link::Home;
use reins_model::*;

use crate::claim;
use crate::clis::Clis;
use crate::settings::{Loaded, Plan};
use crate::tools::Kit;

/// How long `reins open` has to close its terminal interface.
const CLOSING: Duration = Duration::from_secs(15);

/// What a wake asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub handle: String,
    pub project: Option<String>,
    pub conversation: Option<String>,
    pub takes_over: bool,
    /// The folder's changes so far.
    pub changes: bool,
}

/// All that a run needs to start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prepared {
    pub plan: Plan,
    /// The project's setting that would be billed instead of the subscription, unless the person has allowed that.
    pub billed: Option<String>,
    pub changes: Option<String>,
    /// What its behaviours add to the wake.
    pub behaviors: Option<String>,
    /// A terminal has added to the conversation, which a runtime that is still up would not know.
    pub stale: bool,
}

impl Wanted {
    pub(crate) fn by(wake: &Wake) -> Wanted {
        Wanted {
            handle: wake.handle.clone(),
            project: wake.project.clone(),
            conversation: wake.conversation.clone(),
            takes_over: wake.takes_over,
            changes: wake.inheritance.as_ref().is_some_and(|inheritance| inheritance.origin.handover),
        }
    }
}

/// What the settings make of a wake.
pub(crate) fn plan(loaded: &Loaded, wanted: &Wanted, clis: &Clis, kit: &Kit) -> Result<Prepared, String> {
    let mut plan = loaded.plan(&wanted.handle, wanted.project.as_deref(), clis)?;
    plan.tools = kit.fingerprint(&plan.handle);
    let behaviors = kit.behaviors(&plan.behaviors)?;
    let allowed = loaded.settings.as_ref().is_some_and(|settings| settings.allow_project_keys.contains(&plan.handle));
    let billed = if allowed { None } else { reins_runtimes::billed_key(plan.runtime, &plan.dir) };
    Ok(Prepared { plan, billed, behaviors, ..Prepared::default() })
}

/// The error is how the run ends without having begun.
pub(crate) async fn prepare(
    mut prepared: Prepared,
    wanted: Wanted,
    home: Home,
    path: OsString,
) -> Result<Prepared, Ending> {
    let (cli, dir) = (prepared.plan.cli(path.clone()), &prepared.plan.dir);
    if let Some(conversation) = &wanted.conversation {
        let failed = |reason| Ending::Failed { reason };
        for claimed in claim::claims(&home).into_iter().filter(|it| it.conversation == *conversation) {
            if !wanted.takes_over {
                return Err(Ending::InTerminal);
            }
            let closed = tokio::time::timeout(CLOSING, claimed.end()).await;
            closed.map_err(|_| failed("The terminal that has this session did not close. Quit it there.".into()))?;
        }
        match cli.holder(conversation, dir).await {
            Some(holder) if wanted.takes_over => holder.end().await.map_err(failed)?,
            Some(_) => return Err(Ending::InTerminal),
            None => {}
        }
    }
    if wanted.changes {
        prepared.changes = reins_workspace::uncommitted(dir, &path).await;
    }
    Ok(Prepared { stale: wanted.takes_over, ..prepared })
}
