//! `kukla master`, `ca`, `init` and `demo`.

mod catalogs;
mod certificates;
mod operations;
mod own_agent;
mod puppet3;
mod stock;
mod takeover;

use crate::support::Site;

/// A site that signs every request.
fn open_site(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&[("autosign.conf", "*")]);
    files.iter().for_each(|(name, text)| site.write(name, text));
    site
}
