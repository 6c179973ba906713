//! A node that works for a board on another machine.

use std::fs::File;

use reins_link::Home;
use reins_model::wire::Contact;
use reins_model::{MachineId, Role};
use reins_net::Key;
use reins_node::streams::Streams;
use reins_node::{Control, Runner, doorbell, stay_linked};
use tokio::sync::{mpsc, watch};

use crate::{HostError, lock, open_node, public};

const JOINED: &str = "joined";

pub struct Joined {
    home: Home,
    key: Key,
    board: Contact,
    runner: Runner,
    /// The board answered a moment ago.
    just_paired: bool,
    _lock: File,
}

impl Joined {
    /// With no `code`, it goes back to the board that this home last joined. So it does with a code of that board's
    /// that is spent, so that a service's command line need never change.
    pub async fn open(home: &Home, code: Option<&str>) -> Result<Joined, HostError> {
        let (lock, key) = (lock(home)?, home.key("node")?);
        let last: Option<Contact> = home.left(JOINED);
        let (board, just_paired) = match code {
            Some(code) => match reins_link::pair(&key, code, &reins_link::machine_name(), Role::Machine).await {
                Ok(board) => (board, true),
                Err(error) => {
                    let named = reins_net::PairingCode::parse(code).ok().map(|code| code.key.0);
                    (last.filter(|last| Some(last.key.0) == named).ok_or(error)?, false)
                }
            },
            None => (last.ok_or(HostError::NeverJoined)?, false),
        };
        home.leave(JOINED, &board)?;
        let runner = open_node(home, board.key, &key).await?;
        Ok(Joined { home: home.clone(), key, board, runner, just_paired, _lock: lock })
    }

    /// Whether `home` has ever joined a board.
    pub fn has_joined(home: &Home) -> bool {
        home.left::<Contact>(JOINED).is_some()
    }

    pub fn board(&self) -> &Contact {
        &self.board
    }

    /// Works until `until` ends or the board forgets this machine. `until` begins once the board knows what this
    /// machine offers, or has been slow to answer.
    pub async fn run(self, until: impl Future<Output = ()>) -> Result<(), HostError> {
        let Joined { home, key, board, runner, just_paired, _lock } = self;
        let ((control, controlled), (linked, mut was_linked)) = (mpsc::channel(1), watch::channel(false));
        let mut node = std::pin::pin!(runner.run(controlled));
        let mut known = board.clone();
        let met = |contact: &Contact| {
            if std::mem::replace(&mut known, contact.clone()) != *contact
                && let Err(error) = home.leave(JOINED, contact)
            {
                tracing::warn!(%error, "could not note the board's new address");
            }
            linked.send_replace(true);
        };
        let ready = async {
            let patience = std::time::Duration::from_secs(if just_paired { 10 } else { 2 });
            _ = tokio::time::timeout(patience, was_linked.wait_for(|linked| *linked)).await;
            doorbell::ring(&home).await;
            until.await;
        };
        let streams = Streams::new(&home, MachineId(public(&key).id()));
        let refusal = tokio::select! {
            refusal = stay_linked(&key, board, &control, &streams, met) => Some(refusal),
            () = ready => None,
            ended = &mut node => return Ok(ended?),
        };
        let (_, ended) = tokio::join!(control.send(Control::Quit), node);
        refusal.map_or(Ok(ended?), |refusal| Err(refusal.into()))
    }
}
