//! For those who write Puppet code: checks that need no facts, and a site to start from.

pub mod lsp;
pub mod starter;
pub mod test;
pub mod validate;
