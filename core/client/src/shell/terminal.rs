//! Keeping a [`Console`] attached to its node's terminal, for as long as it is open.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reins_grid::{CONFIRM_BYTES, FromViewer, Output, Theme};
use reins_link::{LinkError, Stream, now};
use reins_model::shell::{ShellOpening, TerminalStart};
use reins_model::wire::Lane;
use reins_model::{Machine, Session, codec};
use reins_view::shell::{ShellRoute, TerminalFrame};
use reins_view::{Problem, World};
use tokio::sync::watch;

use super::Console;
use crate::Client;
use crate::telemetry::Errand;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// An open terminal. Dropping it leaves the node's running.
pub struct Terminal {
    shared: Arc<Shared>,
    attached: Errand,
}

struct Shared {
    client: Client,
    route: ShellRoute,
    console: Mutex<Console>,
    /// Whether it is closed. Sent whenever the console changes.
    changed: watch::Sender<bool>,
}

impl Client {
    pub fn terminal(&self, route: ShellRoute) -> Terminal {
        let (console, changed) = (Mutex::default(), watch::Sender::new(false));
        let shared = Arc::new(Shared { client: self.clone(), route, console, changed });
        Terminal { attached: Errand(self.0.runtime.spawn(shared.clone().keep()).abort_handle()), shared }
    }
}

impl Terminal {
    pub fn change(&self, change: impl FnOnce(&mut Console)) {
        self.shared.change(change);
    }

    /// Waits for it to look different. None once it is closed. Cancel-safe.
    pub async fn next(&self) -> Option<TerminalFrame> {
        self.shared.when(Console::frame).await
    }

    /// Waits until `look` finds something. None once it is closed. Cancel-safe.
    pub async fn when<T>(&self, mut look: impl FnMut(&Console) -> Option<T>) -> Option<T> {
        self.shared.when(|console| look(console)).await
    }

    pub fn close(&self) {
        self.attached.0.abort();
        self.shared.changed.send_replace(true);
    }
}

impl Shared {
    async fn keep(self: Arc<Self>) {
        let keep = async {
            while self.when(|console| console.wanted()).await.is_some() {
                let Err(problem) = self.attach().await else { continue };
                self.change(|console| console.lose(problem.message));
                tokio::time::sleep(RETRY_PAUSE).await;
                self.client.when(|world| self.obstacle(world).is_none().then_some(())).await;
            }
        };
        tokio::select! {
            () = keep => {}
            () = self.client.wait(|state| state.closed.then_some(())) => self.changed.send_modify(|closed| *closed = true),
        }
    }

    /// Succeeds if the person asks for a new terminal.
    async fn attach(&self) -> Result<(), Problem> {
        let (client, route) = (&self.client, self.route);
        client.heard_from(route).await;
        let (key, session) = (client.terminal_key(route)?, client.session_of(route)?);
        let Some((size, theme, starts)) = self.console().wanted() else { return Ok(()) };
        let place = client.read(|world| reins_rules::folder_of(&world.board(route.session().0)?.facts, &session));
        let place = place.ok_or_else(|| Problem::new("That session's project has been removed."))?;
        let start = starts.then_some(TerminalStart {
            place,
            rows: size.rows,
            columns: size.columns,
            dark: theme == Theme::Dark,
        });
        let stream = client.shell_stream(route, Lane::Interactive, ShellOpening::Terminal { key, start }).await?;
        // Dropping the stream resets it, so keys that are still in it are never sent.
        tokio::select! {
            carried = self.carry(stream) => carried.map_err(|_| {
                client.read(|world| self.obstacle(world)).unwrap_or_else(|| Problem::new("The link was lost."))
            }),
            problem = client.when(|world| self.obstacle(world)) => Err(problem),
        }
    }

    async fn carry(&self, Stream { mut writer, mut reader }: Stream) -> Result<(), LinkError> {
        let (accepted, (seen, mut unconfirmed)) = (now(), watch::channel(0));
        let read = async {
            loop {
                let frame = reader.read().await?.ok_or(reins_net::Closed::Finished)?;
                let output: Output = codec::decode(&frame)?;
                self.change(|console| console.take(&output));
                seen.send_modify(|bytes| *bytes += frame.len());
            }
        };
        let write = async {
            // Until the first screen comes, a console that is starting has nothing attached to give up.
            _ = unconfirmed.changed().await;
            loop {
                let due = |console: &mut Console| {
                    Some(console.outgoing()).filter(|it| it.as_ref().is_none_or(|it| !it.is_empty()))
                };
                let messages = tokio::select! {
                    inputs = self.when(due) => match inputs.flatten() {
                        Some(inputs) => inputs.into_iter().map(|input| FromViewer::Input { input, at: now() - accepted }).collect(),
                        None => return,
                    },
                    () = async { _ = unconfirmed.wait_for(|bytes| *bytes >= CONFIRM_BYTES).await } => {
                        vec![FromViewer::Seen { bytes: seen.send_replace(0) }]
                    }
                };
                for message in messages {
                    // The node may have had a last word, so it is for the reader to end this.
                    if writer.send(&message).await.is_err() {
                        return std::future::pending().await;
                    }
                }
            }
        };
        tokio::select! {
            read = read => Result::<Infallible, LinkError>::map(read, drop),
            () = write => Ok(()),
        }
    }

    /// Why the node cannot be reached.
    fn obstacle(&self, world: &World) -> Option<Problem> {
        let (board, session) = self.route.session();
        let Some(board) = world.board(board) else { return Some(Problem::new("That board has been removed.")) };
        if !board.is_live() {
            return Some(Problem::new("Trying again."));
        }
        let machine = board.facts.get::<Machine>(board.facts.get::<Session>(session)?.machine)?;
        machine.offline_since.map(|_| Problem::new(format!("{} is offline.", machine.name)))
    }

    async fn when<T>(&self, mut look: impl FnMut(&mut Console) -> Option<T>) -> Option<T> {
        let mut changed = self.changed.subscribe();
        while !*changed.borrow_and_update() {
            if let Some(found) = look(&mut self.console()) {
                return Some(found);
            }
            changed.changed().await.ok()?;
        }
        None
    }

    fn change(&self, change: impl FnOnce(&mut Console)) {
        change(&mut self.console());
        self.changed.send_modify(|_| {});
    }

    fn console(&self) -> MutexGuard<'_, Console> {
        self.console.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
