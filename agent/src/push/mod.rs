//! Applies catalogs over ssh, to hosts that have nothing installed.
//!
//! Each host costs one connection. `ssh` starts this binary there, `session` and `target` are the two ends of the
//! conversation that `protocol` describes, and `rollout` decides which hosts go when.

mod host;
mod pipe;
mod protocol;
mod rollout;
mod session;
mod ssh;
mod target;

pub use host::Host;
pub use kukla_model::runs::Tally;
pub use protocol::{Event, Purpose, Request};
pub use rollout::{Outcome, Rollout};
pub use session::Session;
pub use ssh::{Binary, Transport};
pub use target::serve;
