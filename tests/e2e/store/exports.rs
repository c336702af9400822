//! Exported resources and facts, through the life of a node and of the master.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{resources, site};
use crate::support::{Master, Run, StockAgent, isolated, require, wait_until};

#[test]
fn two_stock_agents_exchange_exports_until_one_is_retired() {
    require("puppet");
    isolated(|| {
        let manifest = r#"
            define peer($secret) { file { "${facts['home']}/peers/${title}": content => $secret } }
            file { "${facts['home']}/peers": ensure => directory, recurse => true, purge => true }
            @@peer { $trusted['certname']: secret => Sensitive("key of ${trusted['certname']}") }
            Peer <<| |>>"#;
        let site = site("", manifest);
        let master = Master::start(&site);
        let [first, second] = ["first", "second"].map(|name| StockAgent::new(name, master.port));
        first.run().exits(2);
        second.run().exits(2).never_says("key of");
        assert_eq!(
            [second.home.read("peers/first"), second.home.read("peers/second")],
            ["key of first", "key of second"]
        );
        site.kukla(&["node", "list"]).run().exits(0).says("changed     first").says("changed     second");
        site.kukla(&["ca", "clean", "first"]).run().exits(0);
        second.run().exits(2).says("peers/first]/ensure: removed");
    });
}

#[test]
fn what_was_acknowledged_survives_a_kill() {
    let site = site("", "@@notify { $trusted['certname']: message => $facts['colour'] }\nNotify <<| |>>");
    let mut master = Master::start(&site);
    let [first, second] = ["first", "second"].map(|name| master.enrol(name));
    first.catalog_in("production", "first", json!({"colour": "red"})).is(200);
    let facts = json!({"name": "second", "values": {"colour": "blue"}});
    second.send("PUT /puppet/v3/facts/second?environment=production", facts).is(200);
    master.process.signal(Signal::SIGKILL);
    master.process.wait();
    let master = Master::start(&site);
    let with_stored_facts = second.through(master.port).ask("GET /puppet/v3/catalog/second?environment=production");
    let notices = resources(&with_stored_facts.is(200).json(), "Notify");
    assert_eq!(notices.iter().map(|it| &it["parameters"]["message"]).collect::<Vec<_>>(), ["blue", "red"]);
}

#[test]
fn a_preview_stores_only_what_it_is_asked_to_and_a_stop_writes_it() {
    let site = site("", "@@notify { $trusted['certname']: }");
    let mut master = Master::start(&site);
    for (name, persists) in [("kept", true), ("previewed", false)] {
        let persistence = json!({"facts": persists, "catalog": persists});
        let request = json!({"certname": name, "facts": {"values": {}}, "persistence": persistence});
        master.administrator(&site).send("POST /puppet/v4/catalog", request).is(200);
    }
    master.process.signal(Signal::SIGTERM);
    assert_eq!(master.process.wait(), Some(0));
    for query in ["nodes[certname] {}", "inventory[certname] {}", "resources[certname] { exported = true }"] {
        assert_eq!(site.kukla(&["node", "query", query]).run().exits(0).json(), json!([{"certname": "kept"}]));
    }
    site.kukla(&["node", "retire", "previewed"]).run().exits(1).says("there is no node previewed");
}

#[test]
fn an_export_that_could_not_be_read_back_fails_its_own_node() {
    let site = site(
        "",
        "if $trusted['certname'] == 'deep' { @@notify { 'a': message => 85.reduce([]) |$all, $_| { [$all] } } }\nNotify <<| title == 'a' |>>",
    );
    let master = Master::start(&site);
    master.enrol("deep").catalog("deep").is(500).says("Notify[a] has a value more than 80 levels deep");
    master.enrol("other").catalog("other").is(200);
}

#[test]
fn the_deepest_fact_that_is_taken_fits_in_another_nodes_query_and_export() {
    let manifest = "if $trusted['certname'] == 'asker' {
        @@notify { 'all': message => [puppetdb_query('inventory {}'), puppetdb_query('facts {}')] }
    }";
    let site = site("", manifest);
    let master = Master::start(&site);
    let node = master.enrol("deep");
    let facts = |levels| json!({"maze": (0..levels).fold(json!("core"), |inner, _| json!({"in": inner}))});
    node.catalog_in("production", "deep", facts(64)).is(200);
    node.catalog_in("production", "deep", facts(65)).is(400).says("`maze` is nested more than 64 levels");
    let upload = json!({"name": "deep", "values": facts(120)});
    node.send("PUT /puppet/v3/facts/deep?environment=production", upload).is(400);
    master.enrol("asker").catalog("asker").is(200);
    let exports = || site.kukla(&["node", "query", "resources[parameters] { exported = true }"]).run().exits(0).stdout;
    wait_until("the export", || exports().contains("core").then_some(()));
}

#[test]
fn cleaning_through_either_route_retires_a_node_but_never_the_master() {
    let site = site("", "@@notify { $trusted['certname']: }\nNotify <<| |>>");
    let master = Master::start(&site);
    let [.., last] = ["first", "second", "last"].map(|name| {
        let node = master.enrol(name);
        node.catalog(name).is(200);
        node
    });
    let admin = master.administrator(&site);
    admin.ask("DELETE /puppet-ca/v1/certificate_status/first").is(204);
    admin.send("PUT /puppet-ca/v1/clean", json!({"certnames": ["second"]})).is(200);
    assert_eq!(resources(&last.catalog("last").is(200).json(), "Notify").len(), 1);

    admin.ask("DELETE /puppet-ca/v1/certificate_status/localhost").is(409);
    admin.send("PUT /puppet-ca/v1/clean", json!({"certnames": ["last", "localhost"]})).is(409);
    site.kukla(&["ca", "clean", "last", "localhost"]).run().exits(1).says("--force");
    last.catalog("last").is(200);
    site.kukla(&["ca", "clean", "localhost", "--force"]).run().exits(0);
    admin.ask("GET /puppet-ca/v1/certificate_status/last").is(403);
}

#[test]
fn after_a_takeover_nothing_is_collected_until_every_node_has_run_or_is_retired() {
    let manifest = "@@notify { $trusted['certname']: }\nNotify <<| |>>";
    let [old, new] = [(); 2].map(|()| site("", manifest));
    let master = Master::start(&old);
    let [first, second, _] = ["first", "second", "gone"].map(|name| master.enrol(name));
    old.kukla(&["ca", "export"]).arg(new.path("ca")).run().exits(0);
    let master = Master::start(&new);
    let [first, second] = [first, second].map(|node| node.through(master.port));
    first.catalog("first").is(500).says("yet to hear from gone, second");
    second.catalog("second").is(500).says("yet to hear from gone since");
    new.kukla(&["node", "query", "nodes {}"]).run().exits(1).says("partial");
    new.kukla(&["node", "retire", "gone"]).run().exits(0);
    assert_eq!(resources(&first.catalog("first").is(200).json(), "Notify").len(), 2);
}
