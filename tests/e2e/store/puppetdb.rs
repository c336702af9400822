//! A site that has a PuppetDB.

use std::process::Command;

use serde_json::json;

use super::{fleet, resources, site};
use crate::support::{Background, Master, Postgres, Run, Site, isolated, require, require_root, wait_until};

pub const JAR: &str = "/usr/share/puppetdb/puppetdb.jar";

/// Debian's, with the master's certificate.
pub fn start_puppetdb(site: &Site, postgres: &Postgres) -> Background {
    Command::new("psql").args([&postgres.url, "-c", "CREATE EXTENSION pg_trgm"]).run().exits(0);
    let config = json!({
        "global": {"vardir": "$ROOT/puppetdb", "logging-config": "$ROOT/puppetdb/logback.xml"},
        "puppetdb": {"disable-update-checking": "true"},
        "command-processing": {"threads": 1},
        "database": {"subname": "//127.0.0.1:5432/postgres", "username": "kukla", "password": "unused"},
        "jetty": {
            "ssl-host": "127.0.0.1", "ssl-port": 8081, "ssl-key": "$ROOT/ssl/private_keys/localhost.pem",
            "ssl-cert": "$ROOT/ssl/certs/localhost.pem", "ssl-ca-cert": "$ROOT/ssl/certs/ca.pem",
        },
        "authorization": {"version": 1, "rules": []},
    });
    site.write("puppetdb/config.json", &config.to_string());
    let log = r#"<configuration><root level="info"><appender-ref ref="out"/></root></configuration>"#;
    let appender = r#"<appender name="out" class="ch.qos.logback.core.ConsoleAppender">
        <encoder><pattern>%m%n</pattern></encoder></appender><root"#;
    site.write("puppetdb/logback.xml", &log.replacen("<root", appender, 1));
    let mut command = Command::new("java");
    command.args(["-Xmx512m", "-Duser.timezone=UTC", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", JAR]);
    command.args(["clojure.main", "-m", "puppetlabs.puppetdb.core", "services"]);
    command
        .args(["--bootstrap-config", "/etc/puppetdb/bootstrap.cfg", "--config"])
        .arg(site.path("puppetdb/config.json"));
    let mut server = command.start();
    server.wait_for("PuppetDB finished starting");
    server
}

#[test]
fn an_existing_puppetdb_keeps_getting_and_answering_everything() {
    require(JAR);
    require_root();
    isolated(|| {
        let postgres = Postgres::start_on("127.0.0.1");
        let site = site("reports = puppetdb\n", fleet::MANIFEST);
        site.write("puppetdb.conf", "[main]\r\nserver_urls = https://localhost:8080, https://localhost:8081\r\n");
        let master = Master::start(&site);
        let _puppetdb = start_puppetdb(&site, &postgres);
        fleet::populate(&master);
        fleet::check_queries(&site);
        let ask = |query| site.kukla(&["node", "query", query]).run().exits(0).json();
        assert_eq!(ask("events[message] { certname = 'web1' }"), json!([{"message": "a message"}]));
        assert_eq!(
            ask("edges[source_title] { certname = 'db1' and target_type = 'File' }"),
            json!([{"source_title": "main"}])
        );
        check_previews(&site);
        let asker = master.enrol("asker");
        fleet::check_compiles(&asker);
        site.kukla(&["node", "retire", "web1"]).run().exits(0);
        let collect = || asker.catalog_in("production", "asker", json!({"collect": "all"})).is(200).json();
        wait_until("the withdrawal", || (resources(&collect(), "Service_entry").len() == 2).then_some(()));

        // A master with an empty store copies PuppetDB, and then answers as it did.
        let collected = resources(&collect(), "Service_entry");
        drop(master);
        site.kukla(&["ca", "export"]).run().exits(0);
        std::fs::remove_dir_all(site.path("var")).unwrap();
        Master::start(&site).process.wait_for("caught up with PuppetDB");
        std::fs::remove_file(site.path("puppetdb.conf")).unwrap();
        let master = Master::start(&site);
        let catalog = asker.through(master.port).catalog_in("production", "asker", json!({"collect": "all"}));
        let titles = |all: &[serde_json::Value]| all.iter().map(|it| it["title"].clone()).collect::<Vec<_>>();
        assert_eq!(titles(&resources(&catalog.is(200).json(), "Service_entry")), titles(&collected));
        assert_eq!(ask("inventory[certname] { certname = 'db1' }"), json!([{"certname": "db1"}]));
    });
}

/// With another `vardir` there is no store, as on a Puppet Server.
fn check_previews(site: &Site) {
    let preview = |words: &[&str]| site.kukla(words).arg("--vardir=$confdir/elsewhere").run();
    let diff = || preview(&["diff", "--against-puppetdb", "--exit-code"]);
    diff().exits(0).says("3 nodes: 3 would stay the same").says("no facts for 1 signed certificate: localhost");
    let collector = preview(&["compile", "db1", "--fact=collect=tag in another case"]).exits(0);
    collector.says("facts are from PuppetDB").says("Service_entry[web2]");
    preview(&["node", "export", "fleet"]).exits(0).says("Wrote 3 nodes");
    assert!(site.read("fleet/inventory.json").contains(r#""pp_role": "back""#));
    site.write("manifests/site.pp", &fleet::MANIFEST.replace("0644", "0600").replace("labels   =>", "# "));
    diff().exits(1).says("mode => '0600'").says("~ @@Service_entry[db1]");
    site.write("manifests/site.pp", fleet::MANIFEST);
}

#[test]
fn a_puppetdb_that_is_away_fails_the_catalog_and_never_empties_a_collection() {
    isolated(|| {
        for (is_soft, reason) in [(false, "could not send `replace_facts`"), (true, "could not collect")] {
            let site = site("", "Notify <<| |>>");
            site.write(
                "puppetdb.conf",
                &format!("[main]\nserver_urls = https://localhost:8081\nsoft_write_failure = {is_soft}"),
            );
            Master::start(&site).enrol("web1").catalog("web1").is(500).says(reason).says("https://localhost:8081");
        }
    });
}

#[test]
fn a_faulty_puppetdb_conf_stops_the_master() {
    let site = site("", "");
    site.write("puppetdb.conf", "[main]\nserver_urls = http://localhost:8080\n");
    site.kukla(&["master", "--bindaddress=127.0.0.1", "--serverport=0"])
        .run()
        .exits(1)
        .says("puppetdb.conf")
        .says("https://");
}
