//! Exported resources and facts, through the life of a node and of the master.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{resources, site};
use crate::support::{Master, Run, StockAgent, isolated, require};

#[test]
fn two_stock_agents_exchange_exports_until_one_is_retired() {
    if !require("puppet") {
        return;
    }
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
        "if $trusted['certname'] == 'deep' { @@notify { 'a': message => 50.reduce([]) |$all, $_| { [$all] } } }\nNotify <<| title == 'a' |>>",
    );
    let master = Master::start(&site);
    master.enrol("deep").catalog("deep").is(500).says("Notify[a] has a value more than 40 levels deep");
    master.enrol("other").catalog("other").is(200);
}
