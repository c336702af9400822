//! Mounts, labels, accounts and tables, where `suites/apply` lacks the rights or the Puppet to compare with.

use std::process::Command;

use super::{apply, with_own_etc};
use crate::support::{Run, Site, real_modules, require, require_root};

fn shell(site: &Site, line: &str) -> String {
    Command::new("sh").args(["-ec", line]).current_dir(site.root()).run().exits(0).stdout
}

#[test]
fn the_real_mount_mounts_remounts_and_unmounts() {
    with_own_etc(|site| {
        site.write("a point/.keep", "");
        for (ensure, options, mounted) in [("mounted", "rw", "rw"), ("mounted", "ro", "ro"), ("absent", "ro", "")] {
            let code = format!(
                "mount {{ '$ROOT/a point': ensure => {ensure}, device => tmpfs, fstype => tmpfs, options => {options} }}"
            );
            apply(site, &code).run().exits(2);
            apply(site, &code).run().exits(0);
            assert_eq!(shell(site, "findmnt -no OPTIONS -M 'a point' | cut -c1-2").trim(), mounted);
        }
    });
}

/// The kernel need not have SELinux: without it, root sets a label like any attribute. `/etc` is an overlay here.
#[test]
fn labels_are_managed_only_on_the_file_systems_that_keep_them() {
    require_root();
    require("python3");
    with_own_etc(|site| {
        let on_each =
            |call: &str| shell(site, &format!("for f in file /etc/file; do python3 -c \"import os; {call}\"; done"));
        shell(
            site,
            "mount -t tmpfs tmpfs /sys/fs; mkdir /sys/fs/selinux; touch /sys/fs/selinux/enforce file /etc/file",
        );
        on_each("os.setxattr('$f', 'security.selinux', b'u:r:old_t:s0')");
        let code = "file { ['$ROOT/file', '/etc/file']: content => 'new', seltype => 'new_t' }";
        apply(site, code).run().exits(2);
        apply(site, code).run().exits(0);
        assert_eq!(on_each("print(os.getxattr('$f', 'security.selinux').decode())"), "u:r:new_t:s0\nu:r:old_t:s0\n");
    });
}

#[test]
fn members_need_no_libuser_on_a_system_that_has_dropped_it() {
    require_root();
    with_own_etc(|site| {
        site.write("modules/site/facts.d/os.json", r#"{"os": {"family": "RedHat", "release": {"major": "10"}}}"#);
        shell(site, "mkdir bin; for tool in groupadd groupmod usermod; do ln -s /usr/sbin/$tool bin/; done");
        shell(site, "groupadd crew; usermod -aG crew daemon");
        for (attributes, members) in
            [("members => bin", "daemon,bin"), ("members => sys, auth_membership => true", "sys")]
        {
            for code in [2, 0] {
                apply(site, &format!("group {{ 'crew': {attributes} }}"))
                    .env("PATH", site.path("bin"))
                    .run()
                    .exits(code);
            }
            assert_eq!(shell(site, "grep ^crew: /etc/group | cut -d: -f4").trim(), members);
        }
    });
}

#[test]
fn a_table_grows_in_place_and_another_resources_edit_is_kept() {
    let site =
        Site::new(&[("edit", "#!/bin/sh\nsed s/old/new/ $ROOT/hosts > $ROOT/copy; cat $ROOT/copy > $ROOT/hosts")]);
    let code = "Host { target => '$ROOT/hosts', ip => '192.0.2.1' }
        host { 'old': } -> exec { '$ROOT/edit': } -> host { 'b': }
        -> exec { '/usr/bin/stat -c %i $ROOT/hosts > $ROOT/inode': } -> host { 'c': }";
    apply(&site, code).run().exits(2);
    assert!(site.read("hosts").ends_with("\n192.0.2.1\tnew\n192.0.2.1\tb\n192.0.2.1\tc\n"));
    assert_eq!(shell(&site, "stat -c %i hosts"), site.read("inode"));
}

#[test]
fn without_ruby_a_module_that_is_no_known_release_fails_by_name() {
    let own = "Puppet::Type.newtype(:file_line) do\nnewparam(:name)\nnewparam(:path)\nnewparam(:line)\nend";
    let site = Site::new(&[("modules/stdlib/lib/puppet/type/file_line.rb", own), ("file", "")]);
    let line = r#"{"type": "File_line", "title": "x", "parameters": {"path": "$ROOT/file", "line": "new"}}"#;
    site.write("catalog.json", &format!(r#"{{"name": "a", "environment": "a", "resources": [{line}], "edges": []}}"#));
    let mut command = site.kukla(&["apply", "--detailed-exitcodes", "--modulepath=modules", "--catalog=catalog.json"]);
    let outcome = command.env("PATH", site.path("bin")).run();
    outcome.exits(4).says("the Ruby of stdlib is not that of a release");
    assert_eq!(site.read("file"), "");
}

#[test]
fn the_real_concat_stdlib_and_inifile_need_no_ruby() {
    let modules = real_modules();
    let site = Site::new(&[("modules/.keep", ""), ("lines", "")]);
    for name in ["concat", "stdlib", "inifile"] {
        std::os::unix::fs::symlink(modules.join(name), site.path("modules").join(name)).unwrap();
    }
    let code = "concat { '$ROOT/joined': } concat::fragment { 'a': target => '$ROOT/joined', content => 'a' }
        anchor { 'a': } -> file_line { 'b': path => '$ROOT/lines', line => 'b' }
        ini_subsetting { 'c': path => '$ROOT/ini', setting => 'c', subsetting => 'd' }";
    for exit in [2, 0] {
        apply(&site, code).env("PATH", site.path("bin")).run().exits(exit);
    }
    assert_eq!(["joined", "lines", "ini"].map(|name| site.read(name)), ["a", "b\n", "c = d\n"]);
}
