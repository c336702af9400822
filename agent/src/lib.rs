//! Gathers facts, fetches catalogs and applies them.

mod accounts;
pub mod bundle;
pub mod checksum;
pub mod client;
pub mod disk;
pub mod documents;
pub mod facts;
pub mod files;
pub mod inspect;
pub mod modules;
pub mod named;
pub mod plugins;
pub mod providers;
pub mod push;
mod random;
pub mod repository;
pub mod run;
pub mod script;
pub mod transaction;
