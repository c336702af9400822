//! Catalogs, classification and files, through the API.

use std::io::Write;

use serde_json::{Value, json};

use super::open_site;
use crate::support::{Applicant, Master, Reply, Run};

const PRODUCTION: &str = "code/environments/production/manifests/site.pp";

fn message(catalog: &Value) -> &Value {
    let mut resources = catalog["resources"].as_array().unwrap().iter();
    &resources.find(|resource| resource["type"] == "Notify").unwrap()["parameters"]["message"]
}

#[test]
fn a_node_gets_its_own_catalog_and_nothing_of_anothers() {
    let code = "notify { 'n': message => [$trusted, $facts['text'], $server_facts['environment'], /x/] }";
    let names = "oid_mapping: {1.3.6.1.4.1.34380.1.2.7: {shortname: rack, longname: Rack}}";
    let site = open_site(&[("manifests/site.pp", code), ("custom_trusted_oid_mapping.yaml", names)]);
    let master = Master::start(&site);
    let applicant = Applicant::new("web.example.com").with_extension([1, 13], "frontend").with_extension([2, 7], "r4");
    applicant.apply(&master).is(200);
    let web = master.holder(&applicant.identity(&master));

    let facts = json!({"text": "a+b 100% é&=", "trusted": {"certname": "db"}, "clientcert": "db"});
    let reply = web.catalog_in("production", "web.example.com", facts).is(200);
    assert_eq!(reply.headers["content-type"], "application/vnd.puppet.rich+json");
    assert_eq!(reply.headers["x-puppet-version"], "7.23.0");
    let trusted = json!({
        "authenticated": "remote", "certname": "web.example.com", "hostname": "web", "domain": "example.com",
        "extensions": {"pp_role": "frontend", "rack": "r4"}, "external": {},
    });
    let regex = json!({"__ptype": "Regexp", "__pvalue": "x"});
    assert_eq!(*message(&reply.json()), json!([trusted, "a+b 100% é&=", "production", regex]));
    let plain = web.ask("GET /puppet/v3/catalog/web.example.com?environment=production").is(200);
    assert_eq!(message(&plain.json())[3], "/x/");

    web.catalog("db").is(403).says("Forbidden request: /puppet/v3/catalog/db (method :post)");
    master.stranger().catalog("web.example.com").is(403).says("no client certificate");
    web.ask("GET /puppet/v3/node/db?environment=production").is(403);
    web.send("PUT /puppet/v3/report/db?environment=production", json!({"host": "db"})).is(403);
    web.send("PUT /puppet/v3/report/web.example.com?environment=production", json!({"host": "db"})).is(400);
    web.send("PUT /puppet/v3/facts/web.example.com?environment=production", json!({"name": "db", "values": {}}))
        .is(400);
    web.send("POST /puppet/v4/catalog", json!({"certname": "db"})).is(403);
    web.ask("GET /puppet-ca/v1/certificate_statuses/any").is(403);
    web.ask("GET /puppet/v3/catalog/web.example.com").is(400).says("environment parameter");
}

#[test]
fn an_edit_is_served_at_once_and_a_broken_environment_fails_alone() {
    let broken = "code/environments/broken/manifests/site.pp";
    let site = open_site(&[(PRODUCTION, "notify { 'n': message => 1 }"), (broken, "notify { 'n' message")]);
    let master = Master::start(&site);
    let web = master.enrol("web");
    let error = web.catalog_in("broken", "web", json!({})).is(500).says("Server Error: ").says("site.pp, line: 1");
    assert_eq!(error.json()["issue_kind"], "RUNTIME_ERROR");
    assert_eq!(message(&web.catalog("web").is(200).json()), 1);
    site.write(PRODUCTION, "notify { 'n': message => 2 }");
    assert_eq!(message(&web.catalog("web").is(200).json()), 2);

    let deployed = site.path("code/environments/new");
    web.ask("GET /puppet/v3/file_metadatas/plugins?environment=new").is(404).says("Could not find environment 'new'");
    site.write("staging/manifests/site.pp", "notify { 'n': message => 3 }");
    std::fs::rename(site.path("staging"), deployed).unwrap();
    assert_eq!(message(&web.catalog_in("new", "web", json!({})).is(200).json()), 3);
    let listed = web.ask("GET /puppet/v3/environments").is(200).json();
    assert_eq!(listed["environments"].as_object().unwrap().keys().collect::<Vec<_>>(), ["broken", "new", "production"]);
}

#[test]
fn unlimited_code_stays_until_it_is_flushed() {
    let site = open_site(&[(PRODUCTION, "notify { 'n': message => 1 }")]);
    let master = Master::start_with(&site, &["--environment_timeout=unlimited"]);
    let web = master.enrol("web");
    web.catalog("web").is(200);
    site.write(PRODUCTION, "notify { 'n': message => 2 }");
    let flush = "DELETE /puppet-admin-api/v1/environment-cache?environment=production";
    web.ask(flush).is(403);
    assert_eq!(message(&web.catalog("web").json()), 1);
    master.administrator(&site).ask(flush).is(204);
    assert_eq!(message(&web.catalog("web").json()), 2);
}

#[test]
fn the_classifier_gives_classes_parameters_and_the_environment() {
    let classifier = "#!/bin/sh\n[ \"$2\" = web ] || { echo hidden >&2; exit 3; }\n\
        echo \"{environment: $1, classes: {role: {size: 2}}, parameters: {rack: r4}}\"\n";
    let role = "class role($size) { notice('here') notify { 'n': message => [$size, $::rack, $environment] } }";
    let site = open_site(&[
        ("puppet.conf", "[server]\nnode_terminus = exec\nexternal_nodes = $ROOT/enc staging\n"),
        ("enc", classifier),
        ("facts.json", "{}"),
        (PRODUCTION, ""),
        ("code/environments/staging/modules/role/manifests/init.pp", role),
    ]);
    let master = Master::start(&site);
    let web = master.enrol("web");
    let expected = json!([2, "r4", "staging"]);
    assert_eq!(*message(&web.catalog_in("gone", "web", json!({"rack": "lie"})).is(200).json()), expected);
    assert_eq!(
        *message(&site.kukla(&["compile", "web", "--facts=facts.json", "--format=json"]).run().json()),
        expected
    );
    let redirect = web.catalog_in("production&check_environment=true", "web", json!({})).is(200).json();
    assert_eq!((&redirect["environment"], &redirect["resources"]), (&json!("staging"), &json!([])));
    assert_eq!(web.ask("GET /puppet/v3/node/web?environment=production").is(200).json()["environment"], "staging");
    let refused = master.enrol("db").catalog("db").is(500).says("classifier returned 3");
    assert!(!refused.body.contains("hidden"));

    let order = json!({
        "certname": "web", "environment": "production", "facts": {"values": {}}, "options": {"capture_logs": true},
        "persistence": {"facts": false, "catalog": false},
    });
    let answer = master.administrator(&site).send("POST /puppet/v4/catalog", order).is(200).json();
    assert_eq!(*message(&answer["catalog"]), expected);
    assert!(answer["logs"][0]["message"].as_str().unwrap().contains("here"));
}

#[test]
fn an_existing_auth_conf_is_honoured_under_every_spelling_of_a_path() {
    let rules = r#"authorization { version: 1, rules: [
        { name: vault, sort-order: 1, allow: db
          match-request { type: path, path: /puppet/v3/file_content/modules/m/vault } }
        { name: rest, sort-order: 2, allow-unauthenticated: true, match-request { type: path, path: "/" } }
    ] }"#;
    let site = open_site(&[("puppetserver/conf.d/auth.conf", rules), ("modules/m/files/vault", "gold")]);
    let master = Master::start(&site);
    let (web, db) = (master.enrol("web"), master.enrol("db"));
    for path in ["modules/m/vault", "modules//m/vault", "modules/m/%76ault", "modules%2Fm%2F.%2Fvault"] {
        let line = format!("GET /puppet/v3/file_content/{path}?environment=production");
        web.ask(&line).is(403).says("denied by the rule 'vault'");
        assert_eq!(db.ask(&line).is(200).body, "gold");
    }
    db.ask("GET /puppet/v3/file_content/modules/m/..%2F..%2F..%2Fautosign.conf?environment=production").is(400);
    site.write("puppetserver/conf.d/auth.conf", &rules.replace("allow: db", "allow { rbac { permission: x } }"));
    site.kukla(&["master"]).run().exits(1).says("in the rule `vault`: `rbac` is not supported");
}

#[test]
fn the_filebucket_keeps_only_what_matches_its_checksum() {
    let site = open_site(&[]);
    let master = Master::start(&site);
    let web = master.enrol("web");
    let key = "/puppet/v3/file_bucket_file/md5/0cc175b9c0f1b6a831c399e269772661";
    web.send(&format!("PUT {key}//etc/a?environment=production"), "b").is(400);
    web.ask(&format!("HEAD {key}")).is(404);
    web.send(&format!("PUT {key}//etc/a?environment=production"), "a").is(200);
    web.ask(&format!("HEAD {key}//etc/a")).is(200);
    web.ask(&format!("HEAD {key}//etc/other")).is(404);
    assert_eq!(web.ask(&format!("GET {key}")).is(200).body, "a");
    assert_eq!(site.read("var/bucket/0/c/c/1/7/5/b/9/0cc175b9c0f1b6a831c399e269772661/paths"), "/etc/a\n");
}

#[test]
fn oversized_and_malformed_bodies_fail_their_own_request() {
    let site = open_site(&[("manifests/site.pp", "")]);
    let master = Master::start_with(&site, &["--max_request_size=1"]);
    let web = master.enrol("web");
    let line = "PUT /puppet/v3/facts/web?environment=production";
    let compressed = |text: String| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        Reply::to(web.request(line).header("Content-Encoding", "gzip").body(encoder.finish().unwrap()))
    };
    compressed(json!({"name": "web", "values": {}}).to_string()).is(200);
    compressed(" ".repeat(2 << 20)).is(413);
    web.send(line, format!(r#"{{"name": "web", "values": {}"#, "[".repeat(100_000))).is(400).says("recursion limit");
    assert!(!web.send(line, r#""hunter2""#).is(400).body.contains("hunter2"));
    web.catalog("web").is(200);
}

#[test]
fn a_listing_of_plugins_follows_every_change() {
    for timeout in ["0", "unlimited"] {
        let site = open_site(&[("manifests/site.pp", ""), ("modules/a/lib/facter/old.rb", "one"), ("modules/b/x", "")]);
        let master = Master::start_with(&site, &["--environment_timeout", timeout]);
        let node = master.enrol("web1");
        let list = |more: &str| {
            let path = "/puppet/v3/file_metadatas/plugins?environment=production&recurse=true&source_permissions=use";
            node.ask(&format!("GET {path}{more}")).is(200).body
        };
        let old = site.path("modules/a/lib/facter/old.rb");
        let changes: [&dyn Fn(); 5] = [
            &|| site.write("modules/a/lib/facter/old.rb", "two"),
            &|| site.write("modules/a/lib/facter/old.rb", "#!two"),
            &|| site.write("modules/a/lib/facter/deep/new.rb", ""),
            &|| site.write("modules/b/lib/first.rb", ""),
            &|| std::fs::remove_file(&old).unwrap(),
        ];
        for change in changes {
            let before = list("");
            assert_eq!(list(""), before);
            change();
            assert_ne!(list(""), before);
        }
        assert!(list("").contains("first.rb") && !list("&ignore=first.rb").contains("first.rb"));
    }
}
