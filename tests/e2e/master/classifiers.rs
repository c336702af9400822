//! What Foreman and its like need of a master: files of facts, lists of classes, and their report processors.

use std::path::Path;

use serde_json::{Value, json};

use super::open_site;
use crate::store::{report, send};
use crate::support::{Master, Reply, Run, require};

const SHOW: (&str, &str) =
    ("code/environments/production/manifests/site.pp", "notify { 'a': message => [$seen, $trusted['external']] }");

fn message(reply: Reply) -> Value {
    reply.is(200).json()["resources"].as_array().unwrap().last().unwrap()["parameters"]["message"].clone()
}

#[test]
fn the_classifier_finds_the_facts_of_this_very_request() {
    let classifier = "#!/bin/sh\necho \"parameters: {seen: $(grep -o 'r[0-9]' $ROOT/var/yaml/facts/$1.yaml)}\"";
    let settings = "[server]\nnode_terminus = exec\nexternal_nodes = $ROOT/enc\n";
    let site = open_site(&[("puppet.conf", settings), ("enc", classifier), SHOW]);
    let master = Master::start(&site);
    let web = master.enrol("web");
    for rack in ["r1", "r2"] {
        assert_eq!(message(web.catalog_in("production", "web", json!({"rack": rack, "up": "yes"})))[0], rack);
    }
    let yaml = "--- !ruby/object:Puppet::Node::Facts\nname: web\nvalues:\n  rack: r2\n  up: 'yes'\ntimestamp: '";
    assert!(site.read("var/yaml/facts/web.yaml").starts_with(yaml));
    web.send("PUT /puppet/v3/facts/web?environment=production", json!({"name": "web", "values": {"rack": "r3"}}))
        .is(200);
    let stored: Value = serde_json::from_str(&site.read("var/server_data/facts/web.json")).unwrap();
    assert_eq!(stored["values"], json!({"rack": "r3"}));
}

#[test]
fn routes_choose_the_files_and_the_classifier() {
    let routes = "master: {facts: {terminus: puppetdb, cache: yaml}, node: {terminus: exec, cache: write_only_yaml}}";
    let classifier = "#!/bin/sh\necho 'parameters: {seen: 1}'";
    let site =
        open_site(&[("puppet.conf", "external_nodes = $ROOT/enc"), ("routes.yaml", routes), ("enc", classifier), SHOW]);
    let master = Master::start(&site);
    assert_eq!(message(master.enrol("web").catalog("web"))[0], 1);
    assert!(site.read("var/yaml/node/web.yaml").contains("\nenvironment: production\n"));
    assert!(site.path("var/yaml/facts/web.yaml").exists() && !site.path("var/server_data").exists());
    site.write("routes.yaml", "server: {facts: {terminus: satellite}}");
    site.kukla(&["master"]).run().exits(1).says("routes.yaml: the terminus `satellite` for `facts` is not supported");

    let plain = open_site(&[SHOW]);
    Master::start(&plain).enrol("web").catalog("web").is(200);
    assert!(!plain.path("var/yaml").exists() && !plain.path("var/server_data").exists());
}

#[test]
fn external_trusted_facts_come_from_a_program_or_a_folder() {
    let program = "#!/bin/sh\n[ $1 = web ] || { echo hidden >&2; exit 1; }\necho \"{\\\"name\\\": \\\"$1\\\"}\"";
    let site = open_site(&[("asked/cmdb.sh", program), ("asked/README", ""), ("facts.json", "{}"), SHOW]);
    let master = Master::start_with(&site, &["--trusted_external_command=$confdir/asked"]);
    assert_eq!(message(master.enrol("web").catalog("web"))[1], json!({"cmdb": {"name": "web"}}));
    assert!(!master.enrol("db").catalog("db").is(500).says("cmdb.sh returned 1").body.contains("hidden"));
    let compile = ["compile", "web", "--facts=facts.json", "--trusted_external_command=$confdir/asked/cmdb.sh"];
    let catalog = site.kukla(&compile).arg("--format=json").run().exits(0).json();
    assert_eq!(catalog["resources"].as_array().unwrap().last().unwrap()["parameters"]["message"][1]["name"], "web");
}

/// The answers are Puppet Server's, but for an error's wording and a selector whose closing brace it leaves out.
#[test]
fn classes_and_modules_are_listed_as_puppet_server_lists_them() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/classes");
    let folder = fixture.to_str().unwrap();
    let site =
        open_site(&[("puppet.conf", &format!("environmentpath = {folder}\nbasemodulepath =\nvendormoduledir ="))]);
    let master = Master::start(&site);
    let (administrator, route) = (master.administrator(&site), "GET /puppet/v3/environment_classes");
    let line = format!("{route}?environment=production");
    let response = administrator.request(&line).send().unwrap();
    let tag = response.headers()["etag"].clone();
    let mut listed: Value = serde_json::from_str(&response.text().unwrap().replace(folder, "")).unwrap();
    assert!(listed["files"][2]["error"].take().as_str().unwrap().contains("bare/manifests/init.pp, line: 1"));
    let expected = std::fs::read_to_string(fixture.join("answer.json")).unwrap();
    assert_eq!(listed, serde_json::from_str::<Value>(&expected).unwrap());
    Reply::to(administrator.request(&line).header("If-None-Match", tag)).is(304);
    administrator.ask(route).is(400);
    administrator.ask(&format!("{route}?environment=absent")).is(404);
    master.enrol("web").ask(&line).is(403);

    let modules = json!([{"name": "bare", "version": null}, {"name": "example/web", "version": "1.2.0"}]);
    let expected = json!({"name": "production", "modules": modules});
    assert_eq!(administrator.ask("GET /puppet/v3/environment_modules?environment=production").json(), expected);
    assert_eq!(administrator.ask("GET /puppet/v3/environment_modules").json(), json!([expected]));
}

#[test]
fn puppet_servers_library_and_variables_serve_a_report_processor() {
    require("ruby");
    let processor = r"require 'puppet'
        require 'note/text'
        Puppet::Reports.register_report(:note) do
          def process
            known = [Puppet::Node::Facts.indirection.find(host).values['rack'], Puppet.lookup(:trusted_information).certname]
            reported = [job_id.inspect, logs.first.tagged?('all'), summary[/Total: 1.50/]]
            File.write(ENV['NOTE'], [TEXT, *known, *reported].join(' '))
          end
        end";
    let site = open_site(&[
        ("puppet.conf", "reports = note"),
        (
            "conf.d/server.conf",
            r#"jruby-puppet { ruby-load-path: ["$ROOT/lib"], environment-vars { NOTE: "$ROOT/note" } }"#,
        ),
        ("lib/puppet/reports/note.rb", processor),
        ("lib/note/text.rb", "TEXT = 'from'"),
        SHOW,
    ]);
    let master = Master::start(&site);
    let web = master.enrol("web");
    web.catalog_in("production", "web", json!({"rack": "r1"})).is(200);
    send(&web, &report("web", "changed", ""));
    assert_eq!(site.read("note"), "from r1 web nil false Total: 1.50");
}
