//! What release 0.1.0 stored still opens. `fixtures/released` is a master and a node as that release left them.

use std::process::Command;

use serde_json::json;

use crate::store::resources;
use crate::support::{Applicant, Master, Run, Site};

fn copy_of(name: &str) -> Site {
    let site = Site::new(&[]);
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
fn released_documents_and_named_configurations_are_applied() {
    let (site, node) = (copy_of("master"), copy_of("node"));
    node.kukla(&["document", "show", "previous"]).run().exits(0).says("its own catalog");
    node.kukla(&["document", "test"]).run().says("the named configuration");
    std::fs::remove_dir_all(node.path("var")).unwrap();
    let master = Master::start(&site);
    let flags = ["agent", "--test", "--configuration_names=base", &format!("--serverport={}", master.port)];
    node.kukla(&flags).run().exits(2).says("Downloaded the configuration").says("the named configuration");
}
