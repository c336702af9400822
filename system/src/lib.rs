//! Commands, atomic writes, the host and the terminal: one way to do each.

pub mod command;
pub mod deadline;
pub mod disk;
pub mod host;
pub mod temporary;
pub mod terminal;

pub use host::load_settings;
