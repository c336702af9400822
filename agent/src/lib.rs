//! Gathers facts, fetches catalogs and applies them.

pub mod command;
pub mod transaction;
