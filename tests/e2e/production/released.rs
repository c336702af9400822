//! What release 0.1.0 stored still opens. `fixtures/released` is a master and a node as that release left them.

use std::process::Command;

use serde_json::json;

use crate::store::resources;
use crate::support::{Applicant, Master, Postgres, Run, Site};

fn copy_of(name: &str) -> Site {
    overlaid(Site::new(&[]), name)
}

fn overlaid(site: Site, name: &str) -> Site {
    let fixture = format!("{}/fixtures/released/{name}/.", env!("CARGO_MANIFEST_DIR"));
    Command::new("cp").args(["-R", &fixture]).arg(site.root()).run().exits(0);
    site
}

#[test]
fn a_released_store_is_read_backed_up_and_served_whole() {
    let (site, restored, node) = (copy_of("master"), copy_of("master"), copy_of("node"));
    site.kukla(&["node", "list"]).run().exits(0).says("silent      web1     production (last run changed)");
    site.kukla(&["store", "backup"]).arg(restored.path("backup")).run().exits(0);
    std::fs::remove_dir_all(restored.path("var")).unwrap();
    restored.kukla(&["store", "restore", "backup"]).run().exits(0);
    for site in [site, restored] {
        let master = Master::start(&site);
        let web1 = master.holder(&(node.read("ssl/private_keys/web1.pem") + &node.read("ssl/certs/web1.pem")));
        web1.ask("GET /kukla/v1/configurations/base/checksum").is(200);
        site.kukla(&["ca", "list", "revoked"]).run().exits(0).says("revoked  ");
        let colours = site.kukla(&["node", "query", "facts[value] { name = 'colour' }"]).run().exits(0).json();
        assert_eq!(colours, json!([{"value": "red"}]));

        let applicant = Applicant::new("lb").with_password(site.read("registration_key").trim());
        applicant.apply(&master).is(200);
        let catalog = master.holder(&applicant.identity(&master)).catalog("lb").is(200).json();
        assert_eq!(resources(&catalog, "Notify")[0]["title"], "backend web1");
    }
}

#[test]
fn database_3_is_whole() {
    assert_queries_hold_before_and_after_migration_and_from_the_backup("database-3");
}

#[test]
fn database_4_is_whole() {
    assert_queries_hold_before_and_after_migration_and_from_the_backup("database-4");
}

fn assert_queries_hold_before_and_after_migration_and_from_the_backup(fixture: &str) {
    let check = |site: &Site, flags: &[&str]| {
        for (query, rows) in [
            ("inventory[facts.os.family] {}", json!([{"facts.os.family": "Debian"}])),
            ("resources[title] { exported = true }", json!([{"title": "backend web1"}])),
            ("nodes[latest_report_status] { certname = 'web1' }", json!([{"latest_report_status": "failed"}])),
            ("reports[count()] {}", json!([{"count": 5}])),
            ("events[message] { status = 'failure' }", json!([{"message": "could not set [hidden]"}])),
        ] {
            assert_eq!(site.kukla(&["node", "query", query]).args(flags).run().exits(0).json(), rows, "{query}");
        }
        site.kukla(&["node", "query", "reports {}"]).args(flags).run().exits(0).never_says("hunter2");
    };
    let site = overlaid(copy_of("master"), fixture);
    check(&site, &[]);
    drop(Master::start(&site));
    check(&site, &[]);
    let postgres = Postgres::start();
    let url = format!("--database_url={}", postgres.url);
    site.kukla(&["store", "restore", "backup", &url]).run().exits(0);
    check(&site, &[&url]);
}

#[test]
fn released_documents_and_named_configurations_are_applied() {
    let (site, node) = (copy_of("master"), copy_of("node"));
    node.kukla(&["document", "show", "previous"]).run().exits(0).says("its own catalog");
    node.kukla(&["document", "test"]).run().says("the named configuration");
    std::fs::remove_dir_all(node.path("var")).unwrap();
    let master = Master::start(&site);
    let flags = ["agent", "--test", "--configuration_names=base", &format!("--serverport={}", master.port)];
    node.kukla(&flags).run().exits(2).says("Downloaded the configuration").says("the named configuration");
}
