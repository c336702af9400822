//! `kukla master`, `ca`, `init` and `demo`.

mod catalogs;
mod certificates;
mod classifiers;
mod deployments;
mod isolation;
mod moving;
mod operations;
mod own_agent;
mod puppet3;
mod ruby_clients;
mod stock;
mod takeover;

use crate::support::Site;

/// A site that signs every request.
fn open_site(files: &[(&str, &str)]) -> Site {
    Site::for_puppet_7(&[&[("autosign.conf", "*")], files].concat())
}
