//! Facts, commands and wire messages: the words that every other crate speaks. No I/O and no clock.

pub mod codec;
pub mod files;
pub mod limits;
pub mod wire;

mod activity;
mod command;
mod entry;
mod fact;
mod facts;
mod id;
mod inventory;
mod order;
mod proof;
mod report;
mod session;
mod setting;
mod telemetry;
mod time;
mod vault;
mod work;
mod workflow;

pub use activity::*;
pub use command::*;
pub use entry::*;
pub use fact::*;
pub use facts::*;
pub use id::*;
pub use inventory::*;
pub use order::*;
pub use proof::*;
pub use report::*;
pub use session::*;
pub use setting::*;
pub use telemetry::*;
pub use time::*;
pub use vault::*;
pub use work::*;
pub use workflow::*;
