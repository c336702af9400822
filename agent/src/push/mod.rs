//! Applies catalogs and runs programs over ssh, on hosts that have nothing installed.
//!
//! Each host costs one connection. `ssh` starts this binary there, `session` and `target` are the two ends of the
//! conversation that `protocol` describes, and `rollout` decides which hosts go when. A command or a task needs
//! no binary: `shell` runs it.

mod execution;
mod host;
mod pipe;
mod protocol;
mod rollout;
mod session;
mod shell;
mod ssh;
mod target;

pub use execution::{Answer, Execution};
pub use host::Host;
pub use kukla_model::runs::Tally;
pub use protocol::{Event, Purpose, Request};
pub use rollout::{HostResult, Rollout};
pub use session::Session;
pub use shell::{Call, Upload, execute};
pub use ssh::{Binary, Transport};
pub use target::serve;
