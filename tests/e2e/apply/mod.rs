//! `kukla apply` and `kukla resource`. `suites/apply` compares their effects with Puppet's; these test the rest.

mod access;
mod command_line;
mod convergence;
mod interruptions;
mod packages;
mod puppet3;
mod reference;
mod safety;
mod services;

use std::process::Command;

use crate::support::Site;

/// `kukla apply` on this code, in which `$ROOT` is the site's folder. The site's `bin` comes first on the path.
fn apply(site: &Site, code: &str) -> Command {
    site.write("site.pp", code);
    let mut command = site.kukla(&["apply", "--detailed-exitcodes", "--modulepath=modules", "site.pp"]);
    command.env("PATH", format!("{}:/usr/bin:/bin:/usr/sbin:/sbin", site.path("bin").display()));
    command
}
