//! What the end-to-end tests share.

mod harness;
mod master;
mod needs;
mod pages;
mod postgres;
mod process;
mod puppet;
mod site;

pub use harness::{Test, run_tests};
pub use master::{Applicant, Caller, Master, Reply};
pub use needs::{isolated, real_modules, require, require_root, require_that};
pub use pages::assert_page_is_current;
pub use postgres::Postgres;
pub use process::{Background, Outcome, Run, kukla, wait_until};
pub use puppet::{CONTAINED, StockAgent, puppet_server};
pub use site::Site;
