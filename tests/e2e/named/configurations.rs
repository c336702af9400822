//! Configurations that a master serves.

use std::fs;

use super::{DOWNLOADED, Fleet, MODULE, test};
use crate::support::{Master, Run};

const MOTD: &str = "
    node 'base' { file { \"$out/motd\": source => 'puppet:///modules/site/motd' } }
    node default { file { \"$out/own\": content => 'own' } }";

fn fleet() -> Fleet {
    let fleet = Fleet::new(MOTD);
    fleet.site.write(&format!("{MODULE}/files/motd"), "one");
    fleet.publish("base", &[]).exits(0).says("Published base, checksum ");
    fleet
}

#[test]
fn a_configuration_is_compiled_once_and_downloaded_only_when_its_checksum_changes() {
    let fleet = fleet();
    let node = fleet.node("web1", "base", "configuration_names = base");
    fleet.serve("this does not { compile");
    fleet.site.write(&format!("{MODULE}/files/motd"), "two");
    test(&node, &["--noop"]).says(DOWNLOADED);
    assert!(!fleet.has("motd") && !node.path("var/documents/current.json").exists());
    test(&node, &[]).exits(2).never_says(DOWNLOADED);
    assert_eq!((&*fleet.read("motd"), fleet.has("own")), ("one", false));

    fleet.publish("base", &[]).exits(1);
    fleet.serve(MOTD);
    fleet.publish("base", &[]).exits(0).says("Published base");
    test(&node, &[]).exits(2).says(DOWNLOADED);
    assert_eq!(fleet.read("motd"), "two");

    fleet.publish("base", &[]).exits(0).says("Unchanged: base");
    fs::remove_file(fleet.site.path("var/published/configurations/base/document.json")).unwrap();
    fleet.site.write("out/motd", "drift");
    test(&node, &[]).exits(2).never_says(DOWNLOADED);
    assert_eq!(fleet.read("motd"), "two");

    fs::remove_dir_all(fleet.site.path("var/published")).unwrap();
    fleet.site.write("out/motd", "drift");
    node.kukla(&["agent", "--onetime"]).run().says("is not published").says("Using the current document");
    assert_eq!(fleet.read("motd"), "two");
}

#[test]
fn the_registration_key_says_which_names_a_node_may_pull() {
    let fleet = fleet();
    let node = fleet.node("db1", "db", "");
    let refusal = "db1 may not pull `base`";
    test(&node, &["--configuration_names=base"]).exits(1).says(refusal);
    test(&node, &["--configuration_names=db"]).exits(1).says("`db` is not published here");
    test(&node, &["--configuration_names=../db"]).exits(1).says("cannot name a configuration");
    assert!(!fleet.has("motd"));

    let holder = fleet.master.holder(&(node.read("ssl/private_keys/db1.pem") + &node.read("ssl/certs/db1.pem")));
    let file = fs::read_dir(fleet.site.path("var/published/configurations/base/files")).unwrap().next().unwrap();
    for part in ["checksum", "document.json", &format!("files/{}", file.unwrap().file_name().display())] {
        holder.ask(&format!("GET /kukla/v1/configurations/base/{part}")).is(403).says(refusal);
        fleet.master.stranger().ask(&format!("GET /kukla/v1/configurations/base/{part}")).is(403);
    }
    holder.ask("GET /kukla/v1/configurations/db/..%2Fbase%2Fdocument.json").is(400);
    holder.ask("GET /kukla/v1/configurations/db/%2Fdocument.json").is(400);
    fleet.publish("../base", &[]).exits(1).says("cannot name a configuration");
}

#[test]
fn configurations_modules_and_reports_each_have_their_own_server() {
    let fleet =
        Fleet::new("node 'web' { ansible_module { 'env_var': args => { path => \"$out/env\", name => 'A' } } }");
    let servers = ["--publishdir=$confdir/c", "--publishdir=$confdir/m", "--reports=log"];
    let [configurations, modules, reports] = servers.map(|flag| Master::start_with(&fleet.site, &[flag]));
    fleet.publish("web", &[servers[0]]).exits(0);
    fleet.site.write("env_var", crate::modules::ENV_VAR);
    fleet.run(&["module", "pack", "env_var", "1.0", servers[1]]).exits(0);
    let settings = format!(
        "configuration_server = localhost:{}\nmodule_server = localhost:{}\nreport_port = {}",
        configurations.port, modules.port, reports.port
    );
    let node = fleet.node("web1", "web", &settings);
    test(&node, &["--configuration_names=web"]).exits(2).says("Fetched the module `env_var`");
    assert_eq!(fleet.read("env"), "A=''\n");
    assert!(reports.process.log().contains("//web1/"));
    fleet.run(&["node", "list"]).exits(0).never_says("changed");
}

#[test]
fn an_administrator_changes_what_a_node_may_pull() {
    let fleet = fleet();
    let node = fleet.node("db1", "db", "configuration_names = base");
    test(&node, &[]).exits(1).says("kukla ca grant db1 --add base");
    fleet.run(&["ca", "grant", "db1", "--add", "base"]).exits(0).says("db1 may pull base, db");
    test(&node, &[]).exits(2);
    fleet.run(&["ca", "grant", "db1", "--remove", "base,db"]).exits(0).says("db1 may pull nothing");
    test(&node, &[]).exits(1).says("may not pull `base`");
    fleet.run(&["ca", "grant", "db2", "--add", "base"]).exits(1).says("no certificate of db2");
}

#[test]
fn the_master_shows_no_value_of_a_configuration_that_it_did_not_compile() {
    let fleet = Fleet::new("node 'base' { exec { 'login': command => '/bin/false narwhal42' } }");
    fleet.publish("base", &[]).exits(0);
    let node = fleet.node("web1", "base", "configuration_names = base");
    test(&node, &[]).exits(4).says("narwhal42");
    fleet.run(&["why", "web1"]).says("Exec[login]").never_says("narwhal42");

    let holder = fleet.master.holder(&(node.read("ssl/private_keys/web1.pem") + &node.read("ssl/certs/web1.pem")));
    holder.ask("PUT /kukla/v1/disabled/%2Fweb1").is(400).says("slash");
    holder.ask("POST /puppet/v3/catalog/.%2Fweb1?environment=production").is(400).says("slash");
    fleet.run(&["node", "query", "resources[_id] {}"]).exits(1).says("`_id` is not a field");
}
