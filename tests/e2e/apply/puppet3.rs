//! A catalog of dialect 3 means what it does to Puppet 3's agent.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Run, Site};

fn apply(site: &Site, code: &str) -> Command {
    let mut command = super::apply(site, code);
    command.arg("--compatibility=3");
    command
}

/// Applies the code, and sees that a second run has nothing to do.
fn converge(site: &Site, code: &str) {
    apply(site, code).run().exits(2);
    apply(site, code).run().exits(0);
}

fn mode(site: &Site, name: &str) -> u32 {
    site.path(name).metadata().unwrap().permissions().mode() & 0o7777
}

fn without_header(site: &Site, name: &str) -> String {
    site.read(name).split_once('\n').unwrap().1.into()
}

#[test]
fn a_file_has_its_sources_mode_and_is_backed_up_unless_told_otherwise() {
    let site = Site::new(&[("modules/m/files/tree/script", "#!/bin/sh"), ("old", "old")]);
    let code = "file { '$ROOT/tree': source => 'puppet:///modules/m/tree', recurse => inf }
        file { '$ROOT/plain': source => ['puppet:///modules/m/tree/script'], source_permissions => ignore }
        file { '$ROOT/digits': ensure => present, mode => 640 }
        file { '$ROOT/bits': ensure => present, mode => 384 + 32 }
        file { '$ROOT/old': content => 'new' }
        exec { 'once': command => ['/bin/touch $ROOT/ran'], creates => '$ROOT/ran', timeout => 30, returns => [0, 2] }
        group { 'kukla-unmade': }";
    converge(&site, code);
    assert_eq!(["tree/script", "plain", "digits", "bits"].map(|name| mode(&site, name)), [0o755, 0o644, 0o640, 0o640]);
    assert!(site.path("ran").exists());
    assert!(fs::read_dir(site.path("var/clientbucket")).unwrap().next().is_some());
}

#[test]
fn a_missing_dependency_refuses_the_catalog_and_a_type_without_a_provider_fails_alone() {
    let site = Site::new(&[]);
    apply(&site, "file { '$ROOT/a': content => a, require => Package[none] }").run().exits(1).says("Package[none]");
    assert!(!site.path("a").exists());
    let code = "maillist { 'all': ensure => present } file { '$ROOT/a': content => a }";
    apply(&site, code).run().exits(6).says("Maillist[all]");
}

#[test]
fn aliases_principals_and_host_keys_are_kept_in_their_files() {
    let site = Site::new(&[
        ("aliases", "# mine\nroot: a, b\nlong: c,\n  d\ngone: e\n"),
        ("known", "web ssh-dss OLD\ndb ssh-rsa KEY\n"),
    ]);
    let code = "Mailalias { target => '$ROOT/aliases' } Sshkey { target => '$ROOT/known' }
        mailalias { root: recipient => [a, b]; gone: ensure => absent; bugs: recipient => ['|file it', 'x@y.org'] }
        sshkey { web: type => rsa, key => 'NEW'; db: ensure => absent }
        k5login { '$ROOT/k5': principals => ['a@X', 'b@X'], mode => 600 }";
    converge(&site, code);
    assert_eq!(without_header(&site, "aliases"), "# mine\nroot: a, b\nlong: c,\n  d\nbugs: \"|file it\",x@y.org\n");
    assert_eq!(without_header(&site, "known"), "web ssh-rsa NEW\n");
    assert_eq!((site.read("k5"), mode(&site, "k5")), ("a@X\nb@X\n".into(), 0o600));
}

#[test]
fn the_objects_of_nagios_share_a_file_with_others() {
    let others = "define host{\n host_name old ; gone\n}\ndefine host {\n host_name web\n _RACK 4\n address old\n}\n";
    let site = Site::new(&[("objects", others)]);
    let code = "nagios_host { [web, db]: alias => same, address => 'a;b', target => '$ROOT/objects', mode => 640 }
        nagios_host { old: ensure => absent, target => '$ROOT/objects' }
        nagios_service { 'web ping': host_name => web, target => '$ROOT/objects' }
        nagios_service { generic: register => 0, target => '$ROOT/objects' }";
    converge(&site, code);
    let words = without_header(&site, "objects").split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = "define host { address a\\;b alias same host_name web _RACK 4 } \
        define host { address a\\;b alias same host_name db } \
        define service { ## --PUPPET_NAME-- (called '_naginator_name' in the manifest) web ping host_name web } \
        define service { name generic register 0 }";
    assert_eq!((words.as_str(), mode(&site, "objects")), (expected, 0o640));
}
