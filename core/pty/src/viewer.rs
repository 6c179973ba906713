//! One attachment to a terminal: a half that is read and a half that is typed on, so that neither waits for the other.

use std::sync::Arc;

use reins_grid::{Input, Output, Screen, Update};
use tokio::sync::{mpsc, watch};

/// Dropping it leaves the terminal running.
pub struct Viewer {
    keyboard: Keyboard,
    latest: watch::Receiver<Arc<Screen>>,
    /// What the device has, once it has applied all that it was given.
    had: Option<Screen>,
    page: watch::Receiver<Output>,
    refusal: watch::Receiver<Output>,
}

#[derive(Clone)]
pub struct Keyboard {
    terminal: Handle,
    replies: Replies,
}

#[derive(Debug, thiserror::Error)]
#[error("The terminal is closed")]
pub struct Closed;

#[derive(Clone)]
pub(crate) struct Handle {
    pub(crate) requests: mpsc::Sender<Request>,
    pub(crate) closing: watch::Sender<bool>,
    pub(crate) screen: watch::Receiver<Arc<Screen>>,
}

pub(crate) struct Request {
    pub(crate) input: Input,
    pub(crate) replies: Replies,
}

/// Only the latest of each is kept, so a viewer that never reads grows no queue.
#[derive(Clone)]
pub(crate) struct Replies {
    pub(crate) page: watch::Sender<Output>,
    pub(crate) refusal: watch::Sender<Output>,
}

impl Viewer {
    pub(crate) fn new(terminal: Handle) -> Self {
        let replies =
            Replies { page: watch::Sender::new(Output::Unknown), refusal: watch::Sender::new(Output::Unknown) };
        Self {
            latest: terminal.screen.clone(),
            had: None,
            page: replies.page.subscribe(),
            refusal: replies.refusal.subscribe(),
            keyboard: Keyboard { terminal, replies },
        }
    }

    /// Pages and refusals for what is sent on it come from this viewer.
    pub fn keyboard(&self) -> Keyboard {
        self.keyboard.clone()
    }

    /// Call it when the link can take more, and deliver all that it returns, in order. It is safe to cancel.
    ///
    /// It ends when the terminal is closed. After a mere exit it goes on, for scrollback.
    pub async fn next(&mut self) -> Option<Output> {
        // A caller whose writes never wait would otherwise hold its runtime for as long as a flood lasts.
        tokio::task::yield_now().await;
        loop {
            let closed = self.latest.has_changed().is_err();
            for replies in [&mut self.refusal, &mut self.page] {
                if replies.has_changed().unwrap_or(false) {
                    return Some(replies.borrow_and_update().clone());
                }
            }
            if let Some(update) = self.update() {
                return Some(Output::Update(update));
            }
            if closed {
                return None;
            }
            tokio::select! {
                _ = self.latest.changed() => {}
                _ = self.page.changed() => self.page.mark_changed(),
                _ = self.refusal.changed() => self.refusal.mark_changed(),
            }
        }
    }

    fn update(&mut self) -> Option<Update> {
        let latest = Arc::clone(&self.latest.borrow_and_update());
        let reset = self.had.is_none();
        let had = self.had.get_or_insert_default();
        let update = Update { reset, ..had.update_to(&latest).or_else(|| reset.then(Update::default))? };
        had.apply(&update);
        Some(update)
    }
}

impl Keyboard {
    /// Never waits for the program or for a viewer. What the program has no room for is refused, through the viewer.
    pub async fn send(&self, input: Input) -> Result<(), Closed> {
        if input == Input::Close {
            self.terminal.close();
            return Ok(());
        }
        self.terminal.requests.send(Request { input, replies: self.replies.clone() }).await.map_err(|_| Closed)
    }
}

impl Handle {
    pub(crate) fn close(&self) {
        self.closing.send_replace(true);
    }

    /// Its program may have exited.
    pub(crate) fn is_open(&self) -> bool {
        !*self.closing.borrow() && !self.requests.is_closed()
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.screen.borrow().exit.is_some()
    }
}
