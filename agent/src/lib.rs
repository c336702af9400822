//! Gathers facts, fetches catalogs and applies them.

pub mod command;
pub mod facts;
pub mod plugins;
pub mod transaction;
