//! Finds a site's code, loads each file once, and notices when one changes.
//!
//! A [`Site`] hands out [`Environment`]s. An environment loads files as compiles ask for them and never forgets
//! one; when any of them changes on disk, the site replaces the environment whole.

mod autoload;
mod bodies;
mod cache;
mod checkout;
mod counterpart;
mod definitions;
mod deployed;
mod deployment;
mod disk;
mod drafts;
mod environment;
mod glob;
mod imports;
mod inference;
mod layout;
mod listing;
mod loaded;
mod metadata;
mod misses;
mod module_clone;
mod nodes;
pub mod placement;
mod plugins;
mod prefetch;
mod remembered;
mod ruby_manifest;
mod site;
#[cfg(test)]
mod tests;
mod version;
mod watch;
mod workers;

pub use cache::{MemoKey, MemoTable};
pub use counterpart::Counterpart;
pub use definitions::Main;
pub use deployed::Deployed;
pub use disk::{decode, read_source};
pub use drafts::decides_layout;
pub use environment::Environment;
pub use glob::normalize;
pub use layout::{Entry, Module};
pub use layout::{is_environment_name, is_module_name};
pub use loaded::{Loaded, candidates};
pub use metadata::{Metadata, Requirement};
pub use misses::Kind;
pub use module_clone::{ModuleClone, is_module, is_site};
pub use nodes::NodeMatch;
pub use plugins::{FunctionSource, RubyApi};
pub use site::Site;
