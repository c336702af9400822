//! Puppet 3's ways of saying who may do what.

mod access_list;
mod auth_conf;
#[cfg(test)]
mod tests;

pub use access_list::{AccessList, Client};
pub use auth_conf::AuthConf;
