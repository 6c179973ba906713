//! What is looked into between planning a run and starting it: who has its conversation, who would pay, what it inherits.

use std::ffi::OsString;
use std::time::Duration;

use reins_link::Home;
use reins_model::*;

use crate::clis::Clis;
use crate::settings::{Loaded, Plan, cautions};
use crate::tools::Kit;
use crate::{claim, placement};

/// How long `reins open` has to close its terminal interface.
const CLOSING: Duration = Duration::from_secs(15);

/// What a wake asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub handle: String,
    pub project: Option<String>,
    pub worktree: Option<Worktree>,
    pub helper: Option<Placing>,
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
    /// The person has allowed its agent to bill such a key.
    pub may_bill: bool,
    /// A helper's folder, if that is outside the projects and the person has yet to allow it.
    pub outside: Option<String>,
    /// What a freer helper's folder would have its runtime run, which the agent that spawned it could have put there.
    pub planted: Option<String>,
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
            worktree: wake.worktree.clone(),
            helper: wake.helper.clone(),
            conversation: wake.conversation.clone(),
            takes_over: wake.takes_over,
            changes: wake.inheritance.as_ref().is_some_and(|inheritance| inheritance.origin.handover),
        }
    }
}

/// What the settings make of a wake.
pub(crate) fn plan(loaded: &Loaded, wanted: &Wanted, clis: &Clis, kit: &Kit) -> Result<Prepared, String> {
    let base = wanted.helper.as_ref().map_or(&wanted.handle, |helper| &helper.base);
    let plan = loaded.plan(base, wanted.project.as_deref(), clis)?;
    let settings = loaded.settings.as_ref().ok_or("This machine has no settings.")?;
    let is_plain = wanted.helper.as_ref().is_some_and(|helper| helper.plain);
    let may_bill = !is_plain && settings.allow_project_keys.contains(&plan.handle);
    let mut prepared = Prepared { behaviors: kit.behaviors(&plan.behaviors)?, plan, may_bill, ..Prepared::default() };
    if let Some(placing) = &wanted.helper {
        let project = wanted.project.as_deref().ok_or("Its project is on another machine.")?;
        placement::place(&mut prepared, &wanted.handle, placing, project, settings)?;
    }
    prepared.plan.tools = kit.fingerprint(&prepared.plan.handle);
    Ok(prepared)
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
    if !prepared.may_bill {
        prepared.billed = reins_runtimes::billed_key(prepared.plan.runtime, dir);
    }
    if wanted.helper.as_ref().is_some_and(|helper| helper.freer) {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        // A runtime also reads the settings of the folders above its own. Those in the home folder are the person's.
        let folders = dir.ancestors().take_while(|folder| folder == dir || Some(*folder) != home.as_deref());
        prepared.planted = folders.flat_map(cautions).reduce(|all, next| format!("{all}\n{next}"));
    }
    if wanted.changes {
        prepared.changes = reins_workspace::uncommitted(dir, &path).await;
    }
    Ok(Prepared { stale: wanted.takes_over, ..prepared })
}
