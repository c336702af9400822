//! A master in the place of Puppet's, and the commands beside it.

use std::process::Command;

use super::open_site;
use crate::support::{Master, Run, Site, isolated, require, require_root};

fn assert_commands_find_the_store(site: &Site, master: &Master, database: &str) {
    master
        .enrol("web1")
        .send("PUT /puppet/v3/facts/web1?environment=production", r#"{"name": "web1", "values": {}}"#)
        .is(200);
    site.kukla(&["node", "list"]).run().exits(0).says("web1");
    site.kukla(&["config", "print", "database_file", "--section=server"]).run().exits(0).says(database);
    site.kukla(&["store", "backup", "backup"]).run().exits(0);
    site.kukla(&["store", "restore", "backup"]).run().exits(0).says(database);
}

#[test]
fn commands_follow_the_master_to_puppet_servers_vardir() {
    let folders = "jruby-puppet { server-conf-dir: $ROOT, server-var-dir: $ROOT/server }";
    let site = open_site(&[("puppetserver/conf.d/puppetserver.conf", folders)]);
    assert_commands_find_the_store(&site, &Master::start(&site), "server/kukla.sqlite3");
}

#[test]
fn commands_follow_a_master_that_was_given_the_folder_of_its_database() {
    let site = open_site(&[("puppet.conf", "database_file = $ROOT/unit/kukla.sqlite3")]);
    let master = Master::start_with(&site, &["--vardir=unit"]);
    assert_commands_find_the_store(&site, &master, "unit/kukla.sqlite3");
    site.kukla(&["config", "print", "publishdir", "--section=server"]).run().exits(0).says("unit/published");
}

#[test]
fn a_master_that_is_not_root_starts_on_debians_folders_and_root_finds_its_store() {
    require_root();
    require("setpriv");
    isolated(|| {
        // These mounts end with the test's namespace.
        let prepare = r#"mount -t tmpfs -o mode=755 tmpfs /var/lib
            mount -t tmpfs -o mode=755 tmpfs /var/cache
            install -d -o nobody /var/lib/puppet /var/cache/puppet
            install "$0" /var/lib/program"#;
        Command::new("sh").args(["-ec", prepare, env!("CARGO_BIN_EXE_kukla")]).run().exits(0);
        let flags = ["--confdir=/var/lib/puppet", "--vardir=/var/cache/puppet"];
        let mut master = Command::new("setpriv");
        master.args([
            "--reuid=nobody",
            "--regid=nogroup",
            "--clear-groups",
            "/var/lib/program",
            "master",
            "--key_type=ec",
        ]);
        let mut master = master.args(flags).current_dir("/").start();
        master.wait_for("listening on");
        let mut print = Command::new("/var/lib/program");
        print.args(["config", "print", "database_file"]).args(flags).run().says("/var/lib/puppet/kukla.sqlite3");
    });
}
