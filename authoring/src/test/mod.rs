//! Runs a module's rspec-puppet suites on the real RSpec, with our compiler in Puppet's place.
//!
//! One Ruby process loads the specs and the files of `authoring/ruby`, which stand in for rspec-puppet and its
//! helpers. It may fork. Each of its processes connects to a socket, gets a thread here, and posts jobs: to compile,
//! or to look into a catalog. During a compile it is also the worker that runs modules' Ruby.

mod agent;
mod catalogs;
mod environments;
mod functions;
mod library;
mod run;
mod scenario;
mod server;
mod suite;
mod watch;
mod wording;

pub use run::{Options, Runner};
pub use suite::Suite;
pub use watch::watch;
