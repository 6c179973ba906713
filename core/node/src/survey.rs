//! Keeps a node's picture of its settings, CLIs and workflows current, and does the work that reads or edits them.
//!
//! It is one task, so that an older inventory can never follow a newer one.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use reins_link::Home;
use reins_model::*;
use reins_runtimes::terminal::Cli;
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc};
use tokio::task::spawn_blocking;

use crate::clis::Clis;
use crate::settings::SettingsFile;
use crate::tools::{Kit, Lookout};
use crate::workflows::Vigil;
use crate::{Prepared, Wanted, claim, prepare};

/// An installer or a checkout writes many files.
const INSTALL: Duration = Duration::from_millis(300);

pub(crate) enum Request {
    /// With no run, it is for an import.
    Plan {
        session: SessionId,
        run: Option<RunId>,
        wanted: Wanted,
    },
    /// Find the CLIs that could carry on a terminal's session in a project.
    Clis {
        question: u64,
        project: String,
    },
    AllowProjectKeys {
        handle: String,
    },
    Configure {
        errand: IntentId,
        edit: SettingsEdit,
    },
    /// Look again. Whoever rang is answered once the board has what is found.
    Look {
        rang: Option<TcpStream>,
    },
}

pub(crate) enum Finding {
    /// With the `PATH` for runs.
    Offer(Inventory, OsString),
    Planned {
        session: SessionId,
        run: Option<RunId>,
        wanted: Wanted,
        plan: Box<Result<Prepared, String>>,
        path: OsString,
    },
    Clis {
        question: u64,
        project: String,
        clis: Vec<Cli>,
    },
    Configured {
        errand: IntentId,
        failure: Option<String>,
    },
    Looked(TcpStream),
}

pub(crate) struct Survey {
    pub(crate) requests: mpsc::UnboundedSender<Request>,
    pub(crate) findings: mpsc::UnboundedReceiver<Vec<Finding>>,
}

impl Survey {
    /// It runs until it is dropped. Its first finding is an offer.
    pub(crate) fn start(home: Home) -> io::Result<Survey> {
        let (settings, data) = (SettingsFile::of(&home), home.data.join("node"));
        let ((requests, mut asked), (found, findings)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let look = || {
            let requests = requests.clone();
            move || _ = requests.send(Request::Look { rang: None })
        };
        let (watch, look_again) = (settings.watch(look())?, look());
        look_again();
        tokio::spawn(async move {
            let (_watch, installed) = (watch, Arc::new(Notify::new()));
            let watch_folders = |clis: &Clis| {
                let installed = installed.clone();
                clis.watch(move || installed.notify_one())
            };
            let lookout = Arc::new(Lookout::new(Kit::of(&home), installed.clone()));
            let mut clis = Clis::remembered(&data);
            let mut _folders = None;
            let mut shell = std::pin::pin!(Clis::ask_login_shell(&data));
            // Until the login shell has answered: the plans that failed, perhaps for want of its PATH.
            let mut doubted = Some(Vec::new());
            let mut settled = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
            let mut settling = false;
            let mut vigil = Vigil::new();
            loop {
                let requests = tokio::select! {
                    () = found.closed() => return,
                    Some(request) = asked.recv() => vec![request],
                    told = &mut shell, if doubted.is_some() => {
                        (_folders, clis) = (watch_folders(&told), told);
                        look_again();
                        doubted.take().unwrap_or_default()
                    }
                    () = vigil.outdated() => {
                        installed.notify_one();
                        continue;
                    }
                    () = installed.notified(), if !settling => {
                        settled.set(tokio::time::sleep(INSTALL));
                        settling = true;
                        continue;
                    }
                    () = &mut settled, if settling => {
                        settling = false;
                        vec![Request::Look { rang: None }]
                    }
                };
                for request in requests {
                    let (home, clis, sure) = (home.clone(), clis.clone(), doubted.is_none());
                    let lookout = lookout.clone();
                    match spawn_blocking(move || serve(request, &home, &clis, &lookout, sure)).await {
                        Ok(Ok(findings)) => {
                            let projects = match findings.first() {
                                Some(Finding::Offer(inventory, _)) => Some(inventory.projects.clone()),
                                _ => None,
                            };
                            _ = found.send(findings);
                            if let Some(projects) = projects {
                                vigil.keep(&projects).await;
                            }
                        }
                        Ok(Err(request)) => doubted.get_or_insert_default().push(*request),
                        Err(_) => return,
                    }
                }
            }
        });
        Ok(Survey { requests, findings })
    }
}

/// Hands back a plan that fails while it is not `sure` of the `PATH`.
fn serve(
    request: Request,
    home: &Home,
    clis: &Clis,
    lookout: &Lookout,
    sure: bool,
) -> Result<Vec<Finding>, Box<Request>> {
    let settings = SettingsFile::of(home);
    let failure = match &request {
        Request::Configure { edit: SettingsEdit::Vault { edit }, .. } => lookout.kit.edit(edit).err(),
        Request::Configure { edit, .. } => settings.edit(edit).err().map(|error| error.to_string()),
        Request::AllowProjectKeys { handle } => {
            let allowed = settings.load().settings.unwrap_or_default().allow_project_keys.join("\n");
            let values = SettingValues::from([("allow_project_keys".into(), format!("{allowed}\n{handle}"))]);
            settings.edit(&SettingsEdit::Set { agent: None, values }).err().map(|error| error.to_string())
        }
        _ => None,
    };
    let loaded = settings.load();
    let last = match request {
        Request::Plan { session, run, ref wanted } => {
            let plan = Box::new(prepare::plan(&loaded, wanted, clis, &lookout.kit));
            let works = plan.is_ok();
            let planned = Finding::Planned { session, run, wanted: wanted.clone(), plan, path: clis.path() };
            match (works, sure) {
                // A run waits for no inventory.
                (true, _) => return Ok(vec![planned]),
                (false, true) => Some(planned),
                (false, false) => return Err(Box::new(request)),
            }
        }
        Request::Clis { question, project } => {
            let agents = loaded.inventory(clis).agents;
            let plans = agents.iter().filter_map(|agent| loaded.plan(&agent.handle, Some(&project), clis).ok());
            let mut found: Vec<Cli> =
                plans.filter(|plan| plan.dir == *project).map(|plan| plan.cli(clis.path())).collect();
            found.sort_by_key(|cli| cli.runtime);
            found.dedup_by_key(|cli| cli.runtime);
            Some(Finding::Clis { question, project, clis: found })
        }
        Request::AllowProjectKeys { .. } => {
            failure.inspect(|failure| tracing::warn!("{failure}"));
            None
        }
        Request::Configure { errand, .. } => Some(Finding::Configured { errand, failure }),
        Request::Look { rang } => rang.map(Finding::Looked),
    };
    let mut inventory = loaded.inventory(clis);
    inventory.in_terminal = claim::claims(home).into_iter().map(|claimed| claimed.conversation).collect();
    inventory.toolkit = lookout.toolkit();
    lookout.kit.check_behaviors(&loaded, &mut inventory);
    Ok([Finding::Offer(inventory, clis.path())].into_iter().chain(last).collect())
}
