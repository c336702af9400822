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
mod system;

use std::process::Command;

use crate::support::{Run, Site, isolated};

/// `kukla apply` on this code, in which `$ROOT` is the site's folder. The site's `bin` comes first on the path.
fn apply(site: &Site, code: &str) -> Command {
    site.write("site.pp", code);
    let mut command = site.kukla(&["apply", "--detailed-exitcodes", "--modulepath=modules", "site.pp"]);
    command.env("PATH", format!("{}:/usr/bin:/bin:/usr/sbin:/sbin", site.path("bin").display()));
    command
}

/// Runs the test in its own namespaces, where changes to `/etc` go to its site.
fn with_own_etc(test: impl FnOnce(&Site)) {
    isolated(|| {
        let site = Site::new(&[]);
        Command::new("mount").args(["-t", "tmpfs", "tmpfs"]).arg(site.root()).run().exits(0);
        site.write("upper/.keep", "");
        site.write("work/.keep", "");
        let layers = format!("lowerdir=/etc,upperdir={0}/upper,workdir={0}/work", site.root().display());
        Command::new("mount").args(["-t", "overlay", "-o", &layers, "overlay", "/etc"]).run().exits(0);
        test(&site);
        Command::new("umount").arg("--lazy").arg("/etc").arg(site.root()).run().exits(0);
    });
}
