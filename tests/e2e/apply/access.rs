//! A file that is written stays whole, and is open to nobody who could not read it before.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::apply;
use crate::support::{Run, Site, isolated, real_modules, require, require_root};

const NOBODY: u32 = 65534;
const WRITERS: [&str; 5] = [
    "file { '$ROOT/etc/file': content => 'new', backup => '.old' }",
    "file_line { 'x': path => '$ROOT/etc/file', line => 'new' }",
    "ini_setting { 'x': path => '$ROOT/etc/file', setting => 'new', value => '1' }",
    "host { 'new': ip => '192.0.2.1', target => '$ROOT/etc/file' }",
    "concat_file { '$ROOT/etc/file': } concat_fragment { 'x': target => '$ROOT/etc/file', content => 'new' }",
];

/// A site whose file `etc/file` has the mode 0640, and whose manifests know the types of `WRITERS`.
fn site(modules: &Path) -> Site {
    let site = Site::new(&[("etc/file", "# old\n"), ("modules/types/lib/puppet/.keep", "")]);
    let folders = "stdlib/lib/puppet/type stdlib/lib/puppet/provider concat/lib/puppet/type inifile/lib/puppet/*";
    let copy = format!("cp -RL {folders} {}", site.path("modules/types/lib/puppet").display());
    Command::new("sh").args(["-c", &copy]).current_dir(modules).run().exits(0);
    fs::set_permissions(site.root(), fs::Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(site.path("etc/file"), fs::Permissions::from_mode(0o640)).unwrap();
    site
}

/// Gives a file or folder an ACL with these rights for its group and for the user nobody.
fn set_acl(site: &Site, name: &str, kind: &str, group: u16, nobody: u16) {
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights) in [(0x01_u16, 6_u16), (0x02, nobody), (0x04, group), (0x10, 4), (0x20, 0)] {
        acl.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &NOBODY.to_le_bytes()].concat());
    }
    let hex: String = acl.iter().map(|byte| format!("{byte:02x}")).collect();
    let script =
        "import os, sys; os.setxattr(sys.argv[1], 'system.posix_acl_' + sys.argv[2], bytes.fromhex(sys.argv[3]))";
    Command::new("python3").args(["-c", script]).arg(site.path(name)).args([kind, &hex]).run().exits(0);
}

fn can_read(site: &Site, name: &str, user: u32, group: u32) -> bool {
    Command::new("cat").arg(site.path(name)).uid(user).gid(group).run().code == Some(0)
}

fn mount(site: &Site, line: &str) {
    Command::new("mount").args(line.split(' ')).current_dir(site.root()).run().exits(0);
}

#[test]
fn a_file_gets_no_acl_from_its_folder_and_keeps_its_own() {
    require_root();
    require("python3");
    let modules = real_modules();
    for code in WRITERS {
        let plain = site(&modules);
        set_acl(&plain, "etc", "default", 4, 4);
        apply(&plain, code).run().exits(2);
        assert!(!can_read(&plain, "etc/file", NOBODY, NOBODY), "{code}");
        assert!(!can_read(&plain, "etc/file.old", NOBODY, NOBODY), "{code}");

        // Without this ACL the mode would let the group read.
        let listed = site(&modules);
        set_acl(&listed, "etc/file", "access", 0, 4);
        apply(&listed, code).run().exits(2);
        assert!(can_read(&listed, "etc/file", NOBODY, NOBODY), "{code}");
        assert!(!can_read(&listed, "etc/file", 1, 0) && !can_read(&listed, "etc/file.old", 1, 0), "{code}");
    }
}

#[test]
fn a_mount_point_is_written_in_place_unless_its_disk_is_full() {
    let modules = real_modules();
    isolated(|| {
        let site = site(&modules);
        site.write("small/.keep", "");
        mount(&site, "-t tmpfs -o size=8k tmpfs small");
        let old = "#\n".repeat(2047);
        site.write("small/file", &old);
        site.write("small/ballast", "x");
        mount(&site, "--bind small/file etc/file");
        let larger = "file { '$ROOT/etc/file': content => sprintf('%5000s', 'new'), mode => '0600' }";
        for code in [WRITERS[1], WRITERS[2], WRITERS[3], larger] {
            apply(&site, code).run().says("No space left on device");
            assert_eq!(site.read("small/file"), old, "{code}");
        }
        fs::remove_file(site.path("small/ballast")).unwrap();
        apply(&site, larger).run().exits(2);
        assert_eq!(site.read("small/file").trim(), "new");
        assert_eq!(site.path("small/file").metadata().unwrap().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(site.path("etc")).unwrap().count(), 1);

        // A container's root is often read-only.
        mount(&site, "--bind -o ro etc etc");
        mount(&site, "--bind small/file etc/file");
        apply(&site, "file { '$ROOT/etc/file': content => 'short', validate_cmd => '/bin/grep short %' }")
            .run()
            .exits(2);
        assert_eq!(site.read("small/file"), "short");
        Command::new("umount").args(["etc/file", "etc", "etc/file", "small"]).current_dir(site.root()).run().exits(0);
    });
}

#[test]
fn an_edit_reaches_every_hard_link_and_a_table_is_backed_up() {
    let modules = real_modules();
    let site = site(&modules);
    fs::set_permissions(site.path("etc"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::hard_link(site.path("etc/file"), site.path("twin")).unwrap();
    apply(&site, WRITERS[3]).arg("--verbose").run().exits(2).says("Filebucketed");
    assert!(site.read("twin").contains("192.0.2.1"));
    Command::new("grep").args(["-rqx", "# old"]).arg(site.path("var/clientbucket")).run().exits(0);
}

#[test]
fn names_that_are_not_utf8_are_told_apart() {
    const NAMES: [&[u8]; 4] = [b"a\xfe", b"a\xff", "a\u{fffd}".as_bytes(), b"a\\xFF"];
    let site = Site::new(&[]);
    let paths = |folder| NAMES.map(|name| site.path(folder).join(OsStr::from_bytes(name)));
    for folder in ["purged", "tidied", "closed"] {
        fs::create_dir(site.path(folder)).unwrap();
        for path in paths(folder) {
            fs::write(path, "").unwrap();
        }
    }
    let code = "file { '$ROOT/purged': ensure => directory, recurse => true, purge => true }
        tidy { '$ROOT/tidied': recurse => true }
        file { '$ROOT/closed': recurse => true, mode => '0600' }
        file { '$ROOT/linked': target => '$ROOT/closed', recurse => true }";
    apply(&site, code).run().exits(2);
    assert!(!paths("purged").iter().chain(&paths("tidied")).any(|path| path.exists()));
    assert_eq!(paths("closed").map(|path| path.metadata().unwrap().mode() & 0o777), [0o600; 4]);
    assert_eq!(paths("linked").map(|path| path.read_link().unwrap()), paths("closed"));
}
