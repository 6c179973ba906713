//! Starting a session's terminal, and carrying it on a stream.

use reins_grid::{Exit, Expiry, FromViewer, Output, Size, Theme, Update, WINDOW_BYTES};
use reins_link::{Home, LinkError, Stream, now};
use reins_model::codec;
use reins_model::shell::{TerminalKey, TerminalStart, sign_in_arguments};
use reins_pty::{Launch, Program, Viewer};
use reins_runtimes::MARKER;

use super::Shell;
use crate::clis::Clis;
use crate::whereabouts;

const LATE: &str = "What you typed was held up on the way, and has been dropped.";

impl Shell {
    pub(super) async fn terminal(
        &self,
        key: TerminalKey,
        start: Option<TerminalStart>,
        mut stream: Stream,
    ) -> Result<(), LinkError> {
        // One that runs is reached even if its folder has since been removed.
        let viewer = match start.filter(|_| !self.terminals.running().contains(&key)) {
            Some(start) => match self.start(key, start).await {
                Ok(viewer) => Some(viewer),
                Err(reason) => {
                    stream.refuse(&*reason).await;
                    return Ok(());
                }
            },
            None => self.terminals.attach(&key),
        };
        stream.accept().await?;
        let last = match viewer {
            Some(viewer) => carry(viewer, &mut stream).await?,
            None => Some(Output::Update(Update { exit: Some(Exit::Closed), ..Update::default() })),
        };
        if let Some(last) = last {
            stream.writer.send(&last).await?;
        }
        stream.writer.finish();
        Ok(())
    }

    async fn start(&self, key: TerminalKey, start: TerminalStart) -> Result<Viewer, String> {
        let home = self.home.clone();
        let launch = tokio::task::spawn_blocking(move || launch(&home, key, &start)).await;
        self.terminals.open(key, &launch.map_err(|error| error.to_string())??).map_err(|error| error.to_string())
    }
}

fn launch(home: &Home, key: TerminalKey, start: &TerminalStart) -> Result<Launch, String> {
    let (folder, path) = whereabouts::folder(home, &start.place)?;
    let program = match key.sign_in {
        None => Program::LoginShell,
        Some(runtime) => {
            let arguments = sign_in_arguments(runtime).ok_or("Reins does not know how that agent signs in.")?;
            let missing = || format!("{} is not installed on that machine.", runtime.name());
            let program = Clis::on_path(&path).find(runtime.word()).ok_or_else(missing)?;
            Program::Command { program: program.into(), arguments: arguments.iter().map(Into::into).collect() }
        }
    };
    // With a run's marker, Stop would end the person's shell, and `reins` would refuse to work in it.
    let inherited = std::env::vars_os().filter(|(name, _)| name != MARKER && name != "PATH");
    Ok(Launch {
        program,
        dir: folder.dir().to_owned(),
        environment: inherited.chain([("PATH".into(), path)]).collect(),
        size: Size { rows: start.rows, columns: start.columns }.clamped(),
        theme: if start.dark { Theme::Dark } else { Theme::Light },
    })
}

/// Returns what is left to say. After late input the stream ends, so that nothing typed behind it runs without it.
async fn carry(mut viewer: Viewer, stream: &mut Stream) -> Result<Option<Output>, LinkError> {
    let (keyboard, accepted) = (viewer.keyboard(), now());
    let (mut expiry, mut unconfirmed) = (Expiry::default(), 0usize);
    loop {
        tokio::select! {
            heard = stream.reader.next() => match heard? {
                Some(FromViewer::Input { input, at }) if expiry.is_late(&input, at, now() - accepted) => {
                    return Ok(Some(Output::Refused { reason: LATE.into() }));
                }
                // If it has closed, the viewer is about to say so.
                Some(FromViewer::Input { input, .. }) => _ = keyboard.send(input).await,
                Some(FromViewer::Seen { bytes }) => unconfirmed = unconfirmed.saturating_sub(bytes),
                Some(FromViewer::Unknown) => {}
                None => return Ok(None),
            },
            output = viewer.next(), if unconfirmed < WINDOW_BYTES => {
                let Some(output) = output else { return Ok(None) };
                unconfirmed += codec::encode(&output).len();
                stream.writer.send(&output).await?;
            }
        }
    }
}
