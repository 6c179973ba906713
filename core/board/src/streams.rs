//! Passing a device's live stream to a node. Nothing on it is read or stored here.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reins_link::Stream;
use reins_model::wire::{DEVICE_STREAMS, Lane, MACHINE_STREAMS};
use reins_model::{DeviceId, MachineId};
use reins_net::Connection;
use tokio::sync::watch;

// Streams that nobody reads must leave room on a connection for sync and orders.
const _: () = assert!(DEVICE_STREAMS <= MACHINE_STREAMS && MACHINE_STREAMS <= reins_net::STALLED_STREAMS);

/// Serves a stream to the host's own node, until the future ends or is dropped.
pub type OwnStreams = Arc<dyn Fn(Stream) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Way {
    Own(OwnStreams),
    Joined(Connection),
}

#[derive(Default)]
pub(crate) struct Switchboard(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each receiver's sender is in a [`Plugged`].
    nodes: BTreeMap<MachineId, (Way, watch::Receiver<()>)>,
    open: BTreeMap<(DeviceId, MachineId), usize>,
}

/// A node's streams end when this is dropped.
pub(crate) struct Plugged {
    switchboard: Arc<Switchboard>,
    machine: MachineId,
    alive: watch::Sender<()>,
}

struct Counted<'a>(&'a Switchboard, (DeviceId, MachineId));

impl Switchboard {
    pub(crate) fn plug(self: &Arc<Self>, machine: MachineId, way: Way) -> Plugged {
        let (alive, receiver) = watch::channel(());
        self.lock().nodes.insert(machine, (way, receiver));
        Plugged { switchboard: self.clone(), machine, alive }
    }

    /// Returns when the stream has ended.
    pub(crate) async fn connect(&self, device: DeviceId, machine: MachineId, lane: Lane, mut stream: Stream) {
        stream.set_lane(lane);
        let (way, mut alive, _counted) = match self.admit(device, machine) {
            Ok(admitted) => admitted,
            Err(reason) => return stream.refuse(reason.as_str()).await,
        };
        let carried = async {
            match way {
                Way::Own(serve) => serve(stream).await,
                Way::Joined(connection) => match Stream::onward(&connection, lane).await {
                    Ok(onward) => stream.splice(onward).await,
                    Err(_) => stream.refuse(crate::forward::OFFLINE).await,
                },
            }
        };
        tokio::select! {
            () = carried => {}
            _ = alive.changed() => {}
        }
    }

    fn admit(&self, device: DeviceId, machine: MachineId) -> Result<(Way, watch::Receiver<()>, Counted<'_>), String> {
        let mut state = self.lock();
        let (way, alive) = state.nodes.get(&machine).cloned().ok_or(crate::forward::OFFLINE)?;
        let held = |by: &dyn Fn(&(DeviceId, MachineId)) -> bool| -> usize {
            state.open.iter().filter(|(ends, _)| by(ends)).map(|(_, count)| count).sum()
        };
        if held(&|ends| ends.0 == device) >= DEVICE_STREAMS {
            return Err(format!("This device has reached the limit of {DEVICE_STREAMS} live streams. Close one."));
        }
        if held(&|ends| ends.1 == machine) >= MACHINE_STREAMS {
            return Err(format!("That machine has reached the limit of {MACHINE_STREAMS} live streams. Close one."));
        }
        *state.open.entry((device, machine)).or_default() += 1;
        Ok((way, alive, Counted(self, (device, machine))))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Plugged {
    fn drop(&mut self) {
        // The machine's next link may have taken its place already.
        let this = self.alive.subscribe();
        let is_this =
            |machine: &MachineId, alive: &watch::Receiver<()>| *machine == self.machine && alive.same_channel(&this);
        self.switchboard.lock().nodes.retain(|machine, (_, alive)| !is_this(machine, alive));
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        let open = &mut self.0.lock().open;
        open.entry(self.1).and_modify(|count| *count -= 1);
        open.retain(|_, count| *count > 0);
    }
}
