//! How `reins emit` tells the node in its home of an event.
//!
//! Each name has one file, which a later event replaces. So little can pile up while no node runs.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use reins_link::Home;
use reins_model::{Time, codec, event_name};
use serde::{Deserialize, Serialize};

use crate::settings::{read_small, replace_file};

/// The different events that can wait for a node.
pub const MOST_WAITING: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Emitted {
    pub id: u64,
    pub name: String,
    pub at: Time,
}

/// Returns once the event is on disk. An error of kind `InvalidInput` says what is wrong with the name.
pub fn leave(home: &Home, name: &str) -> io::Result<()> {
    let name = event_name(name).map_err(|reason| io::Error::new(ErrorKind::InvalidInput, reason))?;
    let folder = folder(home);
    reins_link::private_folder(&folder)?;
    let _held = locked(&folder)?;
    // A Mac's disk would take `Built` and `built` for one file.
    let file = folder.join(HEXLOWER.encode(name.as_bytes()));
    if !file.exists() && files(&folder).count() >= MOST_WAITING {
        let reason = format!("{MOST_WAITING} other events are waiting for this machine's node, which is the limit.");
        return Err(io::Error::other(reason));
    }
    let event = Emitted { id: u64::from_le_bytes(reins_link::random()), name, at: reins_link::now() };
    replace_file(&file, &codec::encode(&event))?;
    // The folder itself may be new.
    folder.ancestors().skip(1).take(2).try_for_each(|above| File::open(above)?.sync_all())
}

/// Oldest first.
pub fn waiting(home: &Home) -> Vec<Emitted> {
    let mut events: Vec<Emitted> = files(&folder(home)).filter_map(|file| read(&file)).collect();
    events.sort_by_key(|event| (event.at, event.id));
    events
}

/// A later event of the same name stays.
pub fn clear(home: &Home, id: u64) {
    let folder = folder(home);
    let Ok(_held) = locked(&folder) else { return };
    let file = files(&folder).find(|file| read(file).is_some_and(|event| event.id == id));
    if let Some(Err(error)) = file.map(fs::remove_file) {
        tracing::warn!(%error, "could not clear an event that the board has");
    }
}

fn folder(home: &Home) -> PathBuf {
    home.data.join("node/emitted")
}

fn locked(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock()?;
    Ok(folder)
}

/// Leaves out those that are still being written.
fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path())
}

fn read(file: &Path) -> Option<Emitted> {
    codec::decode(&read_small(file).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn home() -> (tempfile::TempDir, Home) {
        let temp = tempfile::tempdir().unwrap();
        let home = Home::at(temp.path().join("new"));
        (temp, home)
    }

    #[test]
    fn clearing_an_event_spares_a_later_one_of_the_same_name() {
        let (_temp, home) = home();
        assert_eq!(waiting(&home), []);
        leave(&home, "ci/built").unwrap();
        let first = waiting(&home).remove(0);
        leave(&home, "ci/built").unwrap();
        clear(&home, first.id);
        let left = waiting(&home);
        assert!(left.len() == 1 && left[0].name == "ci/built" && left[0].id != first.id, "{left:?}");
        clear(&home, left[0].id);
        assert_eq!(waiting(&home), []);
    }

    #[test]
    fn events_wait_oldest_first_up_to_a_limit() {
        let (_temp, home) = home();
        (0..MOST_WAITING).for_each(|n| leave(&home, &format!("event-{n}")).unwrap());
        assert!(leave(&home, "another").unwrap_err().to_string().contains("limit"));
        leave(&home, "event-0").unwrap();
        let left = waiting(&home);
        assert!(left.len() == MOST_WAITING && left.is_sorted_by_key(|event| event.at));
    }

    #[test]
    fn a_bad_name_leaves_nothing() {
        let (_temp, home) = home();
        for name in ["", "two words", "a\nb", &"x".repeat(101)] {
            assert_eq!(leave(&home, name).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
        assert_eq!(waiting(&home), []);
    }
}
