//! The Debian package.

use std::process::Command;

use crate::support::{Run, Site, require};

#[test]
fn the_package_holds_its_manual_and_units_and_runs_the_demo() {
    require("dpkg-deb");
    require("objdump");
    let site = Site::new(&[]);
    let mut build = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build-deb"));
    // Compressing an unoptimised binary takes a minute.
    build.env("DPKG_DEB_COMPRESSOR_TYPE", "none").arg(env!("CARGO_BIN_EXE_kukla")).arg(site.path("kukla.deb"));
    build.run().exits(0);
    Command::new("dpkg-deb").args(["--extract", "kukla.deb", "root"]).current_dir(site.root()).run().exits(0);

    assert!(site.path("root/usr/share/man/man1/kukla-ca-sign.1.gz").is_file());
    assert!(site.read("root/usr/share/bash-completion/completions/kukla").contains("--syntax-only"));
    assert!(site.read("root/lib/systemd/system/kukla-master.service").contains("User=puppet"));
    let mut demo = Command::new(site.path("root/usr/bin/kukla"));
    demo.arg("demo").current_dir(site.root()).run().exits(0).says("A second run finds nothing to change");
}
