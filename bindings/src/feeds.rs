//! What Swift pulls changes from. Cancelling a Swift task never reaches Rust, so each feed has `close`.

use std::sync::{Arc, Mutex, PoisonError};

use reins_client::{Subscription, Terminal};
use reins_view::shell::{TerminalEvent, TerminalFrame};
use reins_view::{AlertChanges, Alerts, Update};

use crate::Failure;
use crate::runtime::run;

/// An open screen.
#[derive(uniffi::Object)]
pub struct Feed(Arc<Subscription>);

/// The notifications to raise and to withdraw.
#[derive(uniffi::Object)]
pub struct AlertFeed {
    feed: Feed,
    alerts: Mutex<Alerts>,
}

/// An open terminal.
#[derive(uniffi::Object)]
pub struct TerminalFeed(Arc<Terminal>);

#[uniffi::export]
impl Feed {
    /// Waits for the screen to change. The first update has all of it. Nothing, once it is closed.
    pub async fn next(&self) -> Result<Option<Update>, Failure> {
        let subscription = self.0.clone();
        run(async move { subscription.next().await }).await
    }

    /// Says whether the person can see the screen. A thread that they can see is marked as read.
    pub fn set_visible(&self, visible: bool) -> Result<(), Failure> {
        self.0.set_visible(visible);
        Ok(())
    }

    /// Stops a thread from dropping its oldest rows as new ones come, because the person is reading them.
    pub fn hold(&self) -> Result<(), Failure> {
        self.0.hold();
        Ok(())
    }

    pub fn close(&self) -> Result<(), Failure> {
        self.0.close();
        Ok(())
    }
}

#[uniffi::export]
impl AlertFeed {
    /// Nothing, once it is closed.
    pub async fn next(&self) -> Result<Option<AlertChanges>, Failure> {
        while let Some(update) = self.feed.next().await? {
            if let Some(changes) = self.alerts.lock().unwrap_or_else(PoisonError::into_inner).take(update) {
                return Ok(Some(changes));
            }
        }
        Ok(None)
    }

    pub fn close(&self) -> Result<(), Failure> {
        self.feed.close()
    }
}

#[uniffi::export]
impl TerminalFeed {
    /// Waits for it to look different. Nothing, once it is closed.
    pub async fn next(&self) -> Result<Option<TerminalFrame>, Failure> {
        let terminal = self.0.clone();
        run(async move { terminal.next().await }).await
    }

    pub fn send(&self, event: TerminalEvent) -> Result<(), Failure> {
        self.0.change(|console| console.hear(event));
        Ok(())
    }

    /// Leaves the terminal running on its machine.
    pub fn close(&self) -> Result<(), Failure> {
        self.0.close();
        Ok(())
    }
}

impl TerminalFeed {
    pub(crate) fn new(terminal: Terminal) -> TerminalFeed {
        TerminalFeed(Arc::new(terminal))
    }
}

impl Feed {
    pub(crate) fn new(subscription: Subscription) -> Feed {
        Feed(Arc::new(subscription))
    }
}

impl AlertFeed {
    pub(crate) fn new(feed: Feed) -> AlertFeed {
        AlertFeed { feed, alerts: Mutex::default() }
    }
}
