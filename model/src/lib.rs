//! What crosses a wire or a disk: values, catalogs, facts, reports, schemas and settings.

pub mod allowance;
pub mod catalog;
pub mod checksum;
pub mod facts;
pub mod file_mode;
pub mod hocon;
pub mod json;
pub mod legacy_facts;
pub mod mounts;
pub mod names;
pub mod oids;
pub mod publication;
pub mod regex;
pub mod registration;
pub mod report;
pub mod runs;
pub mod schema;
pub mod settings;
pub mod text_file;
pub mod value;
pub mod versioncmp;
pub mod yaml;

pub use value::{Hash, Value};

/// Text that is cheap to clone: short text is inline, long text is shared.
pub type Str = ecow::EcoString;

/// A map in insertion order. Its hasher is seeded per process, because agents choose some of the keys.
pub type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

/// A set in insertion order.
pub type Set<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
