//! Commands, atomic writes, TLS, the host and the terminal: one way to do each.

pub mod batches;
pub mod command;
pub mod deadline;
pub mod disk;
pub mod host;
mod settings;
pub mod temporary;
pub mod terminal;
pub mod tls;

pub use settings::{change_setting, load_settings};
