//! Gathers facts, fetches catalogs and applies them.

mod accounts;
pub mod checksum;
pub mod disk;
pub mod facts;
pub mod files;
pub mod inspect;
pub mod plugins;
pub mod providers;
pub mod transaction;

pub use kukla_model::command;
