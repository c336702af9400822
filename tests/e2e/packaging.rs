//! The Debian and RPM packages.

use std::process::Command;

use crate::support::{Run, Site, require};

#[test]
fn the_deb_holds_its_manual_and_units_and_runs_the_demo() {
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

#[test]
fn the_rpm_holds_its_manual_units_and_scripts() {
    require("rpmbuild");
    // As above, compressing is slow.
    let site = Site::new(&[(".rpmmacros", "%_binary_payload w.ufdio\n")]);
    let mut build = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build-rpm"));
    build.env("HOME", site.root()).arg(env!("CARGO_BIN_EXE_kukla")).arg(site.root()).run().exits(0);
    let package = site.path(&format!("kukla-{}-1.{}.rpm", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH));
    let query = |flag| Command::new("rpm").env("HOME", site.root()).args(["-qp", flag]).arg(&package).run().exits(0);

    let files = query("--list").says("/usr/bin/kukla\n").says("/usr/share/man/man1/kukla-ca-sign.1.gz");
    files.says("/usr/lib/systemd/system/kukla-master.service");
    query("--configfiles").says("/etc/default/kukla-master");
    query("--requires").says("libc.so.6(GLIBC_");
    query("--scripts").says("useradd --system").says("systemctl disable");
}
