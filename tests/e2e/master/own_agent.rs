//! Our master and our agent together.

use std::process::Command;

use super::open_site;
use crate::support::{CONTAINED, Master, Run, Site, isolated, kukla, real_modules, require};

#[test]
fn the_demo_enrols_changes_and_settles_and_leaves_nothing_behind() {
    let folder = Site::new(&[]);
    let demo =
        kukla(&["demo"]).env("TMPDIR", folder.root()).env("HOME", folder.root()).current_dir(folder.root()).run();
    demo.exits(0).says("Welcome to web1.example.com, web server 1.").says("kukla master --confdir site");
    assert_eq!(std::fs::read_dir(folder.root()).unwrap().count(), 0);
}

#[test]
fn the_real_ntp_module_writes_the_file_that_puppet_writes() {
    require("puppet");
    let modules = real_modules();
    isolated(|| {
        let data = "ntp::package_manage: false\nntp::service_manage: false\nntp::config: $ROOT/ntp.conf\n\
            ntp::servers: [a.example.com, b.example.com]\nntp::preferred_servers: [b.example.com]\n";
        let site = open_site(&[
            ("puppet.conf", CONTAINED),
            ("code/environments/production/manifests/site.pp", "node default { include ntp }"),
            ("code/environments/production/hiera.yaml", "version: 5\nhierarchy: [{name: all, path: common.yaml}]"),
            ("code/environments/production/data/common.yaml", data),
        ]);
        std::fs::create_dir(site.path("code/modules")).unwrap();
        for name in ["ntp", "stdlib"] {
            std::os::unix::fs::symlink(modules.join(name), site.path("code/modules").join(name)).unwrap();
        }
        let mut puppet = Command::new("puppet");
        puppet
            .args(["apply", "--detailed-exitcodes", "-e", "include ntp", "--confdir"])
            .arg(site.root())
            .run()
            .exits(2);
        let expected = site.read("ntp.conf");
        assert!(expected.contains("server b.example.com iburst prefer"), "{expected}");
        std::fs::remove_file(site.path("ntp.conf")).unwrap();

        let master = Master::start(&site);
        let settings = format!(
            "[agent]\ncertname = web\ncloud_metadata = false\nserver = localhost\nserverport = {}\n",
            master.port
        );
        let node = Site::new(&[("puppet.conf", &settings)]);
        node.kukla(&["agent", "--test"]).run().exits(2);
        assert_eq!(site.read("ntp.conf"), expected);
        node.kukla(&["agent", "--test"]).run().exits(0);
    });
}
