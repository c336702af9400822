//! Gathers facts, fetches catalogs and applies them.

pub mod facts;
pub mod plugins;
pub mod transaction;

pub use kukla_model::command;
