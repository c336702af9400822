//! What the end-to-end tests share.

mod needs;
mod process;
mod site;

pub use needs::{isolated, real_modules, require, require_root};
pub use process::{Background, Outcome, Run, kukla, wait_until};
pub use site::Site;
