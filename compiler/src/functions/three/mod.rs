//! The functions of Puppet 3.
//!
//! A number in its manifests is a string, and an argument that is undef arrives as `''`. A function that returns
//! nothing is a statement, and the others can only be used for their value.

mod declaring;
mod extlookup;
mod hiera;
mod logging;
mod text;

use super::Builtin;

/// These have not changed since.
const UNCHANGED: [&str; 6] = ["create_resources", "inline_template", "realize", "scanf", "tag", "template"];

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    let own = [declaring::ALL, extlookup::ALL, hiera::ALL, logging::ALL, text::ALL].into_iter().flatten();
    own.chain(super::modern().filter(|builtin| UNCHANGED.contains(&builtin.name)))
}

/// Puppet 3 looks for a function's file in the modules before its own folder. Only the log functions have no file.
pub fn is_replaceable(name: &str) -> bool {
    name == "fail" || logging::ALL.iter().all(|builtin| builtin.name != name)
}
