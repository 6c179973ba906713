//! Serving a session's files and changes.

mod deeds;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reins_link::{Home, LinkError, Stream, Writer};
use reins_model::files::{FilePath, FilesOpening, LIVE_BYTES, Outline, Revision};
use reins_model::{MachineId, Workplace};
use reins_workspace::Folder;

use crate::watcher::Sentry;
use crate::whereabouts;

/// A save takes several steps. This lets them finish, and bounds how often a busy file is read.
const SAVE: Duration = Duration::from_millis(50);

pub(super) struct Files {
    home: Home,
    sentry: Mutex<Sentry>,
    deeds: deeds::Deeds,
}

impl Files {
    pub(super) fn new(home: Home, _: MachineId) -> Files {
        Files { home, sentry: Mutex::default(), deeds: deeds::Deeds::default() }
    }

    pub(super) async fn serve(&self, opening: FilesOpening, mut stream: Stream) -> Result<(), LinkError> {
        if opening == FilesOpening::Unknown {
            stream.refuse(super::TOO_OLD).await;
            return Ok(());
        }
        stream.accept().await?;
        let Stream { mut writer, mut reader } = stream;
        match opening {
            FilesOpening::Ask { place, query } => {
                answer(&mut writer, async { self.folder(&place).await?.answer(&query).await }).await?;
            }
            FilesOpening::Download { place, file, offset } => self.download(&place, &file, offset, &mut writer).await?,
            FilesOpening::Follow { place, file } => self.follow(&place, &file, &mut writer).await?,
            FilesOpening::Publish { place, id } => {
                let folder = self.folder(&place).await;
                let Some(deed) = reader.next().await? else { return Ok(()) };
                let begun = folder.and_then(|folder| self.deeds.begin(id, folder, deed));
                answer(&mut writer, async { begun?.await }).await?;
            }
            FilesOpening::Outcome { id } => answer(&mut writer, self.deeds.outcome(id)).await?,
            FilesOpening::Unknown => {}
        }
        writer.finish();
        Ok(())
    }

    async fn folder(&self, place: &Workplace) -> Result<Folder, String> {
        let (home, place) = (self.home.clone(), place.clone());
        let found = tokio::task::spawn_blocking(move || whereabouts::folder(&home, &place)).await;
        Ok(found.map_err(|error| error.to_string())??.0)
    }

    /// The device knows the size, so it can tell when a file that shrank or could not be read has ended early.
    async fn download(
        &self,
        place: &Workplace,
        file: &FilePath,
        offset: u64,
        writer: &mut Writer,
    ) -> Result<(), LinkError> {
        let opened = async { self.folder(place).await?.open(file, offset).await }.await;
        writer.send(&opened.as_ref().map(|it| Outline { bytes: it.bytes, version: it.version.clone() })).await?;
        let Ok(mut download) = opened else { return Ok(()) };
        while let Ok(Some(chunk)) = download.chunk().await {
            writer.write(&chunk).await?;
        }
        Ok(())
    }

    async fn follow(&self, place: &Workplace, file: &FilePath, writer: &mut Writer) -> Result<(), LinkError> {
        let post = self.sentry.lock().unwrap_or_else(PoisonError::into_inner).post();
        let (mut sent, mut last) = (String::new(), None);
        loop {
            let found = async {
                let folder = self.folder(place).await?;
                post.follow(folder.places(file).await?).await;
                Ok::<_, String>(folder)
            };
            let read = match found.await {
                Ok(folder) => folder.start(file, LIVE_BYTES).await,
                Err(reason) => return writer.send(&Err::<Revision, _>(reason)).await,
            };
            let state = Some(read.as_ref().map(|(_, cut)| *cut).map_err(String::clone));
            if state != last || read.as_ref().is_ok_and(|(text, _)| *text != sent) {
                writer.send(&read.as_ref().map(|(text, cut)| Revision::between(&sent, text, *cut))).await?;
                (sent, last) = (read.map_or(sent, |(text, _)| text), state);
            }
            tokio::select! {
                () = post.changed() => tokio::time::sleep(SAVE).await,
                () = writer.unwanted() => return Ok(()),
            }
        }
    }
}

/// Gives the work up if the device stops listening.
async fn answer<T: serde::Serialize>(
    writer: &mut Writer,
    work: impl Future<Output = Result<T, String>>,
) -> Result<(), LinkError> {
    tokio::select! {
        done = work => writer.send(&done).await,
        () = writer.unwanted() => Ok(()),
    }
}
