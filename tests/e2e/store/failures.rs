//! Nodes' states, and why they fail: `node list`, `why`, `node report` and the metrics.

use std::process::Command;

use serde_json::{Value, json};

use super::dashboard::Pages;
use super::{report, send, site};
use crate::support::{Applicant, Caller, Master, Outcome, Postgres, Run, Site, StockAgent, isolated, require};

const HIERA: &str = "{version: 5, hierarchy: [{name: all, path: all.yaml}]}";
const APP: &str = "class app($command, $db_password) {
  exec { 'migrate': command => \"${command} ${db_password}\", provider => shell }
  file { '$ROOT/command': content => $command }
  notify { 'after': require => Exec['migrate'] }
}
include app";
const BROKEN: &str = "\ninclude absent";

fn on_both_databases(check: impl Fn(&str)) {
    check("");
    let postgres = Postgres::start();
    check(&format!("database_url = {}\n", postgres.url));
}

fn app_site(settings: &str) -> Site {
    let site = site(settings, APP);
    site.write("hiera.yaml", HIERA);
    set_command(&site, "true");
    site
}

fn set_command(site: &Site, command: &str) {
    site.write("data/all.yaml", &format!("app::db_password: hunter2\napp::command: '{command}'"));
}

/// Asks the running master, which knows what is yet to be written.
fn ask(site: &Site, master: &Master, words: &[&str]) -> Outcome {
    site.kukla(words).arg(format!("--master=localhost:{}", master.port)).run().exits(0).never_says("hunter2")
}

/// `NAME STATE [ALSO]` for each node that is listed.
fn listed(site: &Site, master: &Master, filters: &[&str]) -> String {
    let nodes = ask(site, master, &[&["node", "list", "--format=json"], filters].concat()).json();
    let describe = |node: &Value| {
        let words = [&node["name"], &node["state"]].into_iter().chain(node["also"].as_array().unwrap());
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    nodes.as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn own_agent(name: &str, master: &Master) -> Site {
    let settings = format!("certname = {name}\nserver = localhost\nserverport = {}\nkey_type = ec", master.port);
    Site::new(&[("puppet.conf", &settings)])
}

#[test]
fn both_agents_are_failed_on_a_cached_catalog_and_why_tells_the_cause() {
    require("puppet");
    isolated(|| {
        on_both_databases(|settings| {
            let site = app_site(settings);
            let mut master = Master::start(&site);
            let (stock, ours) = (StockAgent::new("stock", master.port), own_agent("ours", &master));
            let run_both = || {
                site.write("command", "");
                stock.run_with(&["--onetime", "--no-daemonize"]);
                site.write("command", "");
                ours.kukla(&["agent", "--onetime"]).run();
            };
            run_both();
            assert_eq!(listed(&site, &master, &[]), "ours changed, stock changed");

            site.write("manifests/site.pp", BROKEN);
            run_both();
            assert_eq!(listed(&site, &master, &[]), "ours failed cached, stock failed cached");
            let why = ask(&site, &master, &["why", "stock"]).says("Compile failed").says("site.pp:2").says("absent");
            why.says("Failing in the same way: 1 other node\n  ours");
            let runs = ask(&site, &master, &["node", "runs", "stock", "--format=json"]).json();
            assert_eq!(runs.as_array().unwrap().len(), 2, "the compile and its report are one run");

            site.write("manifests/site.pp", APP);
            set_command(&site, "echo no such table; false");
            run_both();
            let pages = Pages::of(&mut master, &site);
            for (name, agent, other) in [("stock", "Puppet 7", "ours"), ("ours", "kukla ", "stock")] {
                let why = ask(&site, &master, &["why", name]).says("Exec[migrate]  ").says("| no such table");
                let why = why.says(&format!("1 other node\n  {other}"));
                let why = why.says("1 resource skipped").says("Class[App]  manifests/site.pp:6");
                why.says("Hiera data at data/all.yaml:2")
                    .says("command: 'true [hidden]' -> 'echo no such table; false");
                ask(&site, &master, &["node", "report", name])
                    .says(agent)
                    .says("failed returns: notrun -> ")
                    .says(" -> {sha256}");
                let run = pages.last_run(name);
                let page = pages.get(&run).says(agent).says("no such table").says("config retrieval").says("1 failed");
                assert!(!page.body.contains("hunter2"));
                pages.get(&format!("/nodes/{name}/why")).says("data/all.yaml:2");
            }
        });
    });
}

#[test]
fn our_agent_says_when_it_is_held_cached_or_disabled() {
    isolated(|| {
        let site = site("", "notify { 'first': }");
        // The rule for its reports is all that it needs.
        let rule = r#"{name: own, sort-order: 1, allow-unauthenticated: true,
            match-request: {type: regex, path: "^/puppet(-ca)?/"}}"#;
        site.write("conf.d/auth.conf", &format!("authorization: {{version: 1, rules: [{rule}]}}"));
        let master = Master::start(&site);
        let node = own_agent("web1", &master);
        let after = |words: &[&str]| {
            node.kukla(words).run();
            listed(&site, &master, &[])
        };
        after(&["agent", "--onetime"]);
        assert_eq!(after(&["agent", "--onetime", "--use_cached_catalog"]), "web1 cached");
        assert_eq!(after(&["agent", "--disable", "new disk"]), "web1 disabled cached");
        site.kukla(&["node", "list"]).run().says("new disk");
        assert_eq!(after(&["agent", "--enable"]), "web1 cached");
        node.write("var/state/agent_disabled.lock", "{}");
        assert_eq!(after(&["agent", "--onetime"]), "web1 disabled cached");
        std::fs::remove_file(node.path("var/state/agent_disabled.lock")).unwrap();
        after(&["document", "restore", "current"]);
        assert_eq!(after(&["agent", "--onetime"]), "web1 held");

        for words in [&["node", "list"][..], &["why", "web1"], &["node", "report", "web1"]] {
            let remote = format!("--master=localhost:{}", master.port);
            node.kukla(words).arg(remote).run().exits(1).says("needs an administrator's certificate");
        }
    });
}

fn run(node: &Caller, name: &str, facts: Value, status: &str, message: &str) {
    node.catalog_in("production", name, facts).is(200);
    send(node, &report(name, status, message));
}

#[test]
fn a_failed_compile_needs_no_report_and_outlasts_silence() {
    on_both_databases(|settings| {
        let site = site(settings, "if $facts['release'] == 12 { fail(\"${trusted['certname']} is too new\") }");
        let master = Master::start(&site);
        let nodes = ["db1", "web1", "web2"].map(|name| (name, master.enrol(name)));
        for (name, node) in &nodes {
            run(node, name, json!({"release": 11, "uptime_seconds": 1, "api_token": "hunter2"}), "unchanged", "");
        }
        for (name, node) in &nodes[1..] {
            node.catalog_in("production", name, json!({"release": 12, "uptime_seconds": 2})).is(500);
        }
        assert_eq!(listed(&site, &master, &[]), "web1 failed, web2 failed, db1 unchanged");
        let why = ask(&site, &master, &["why", "web1"]).says("web1 is too new").says("fact release: 11 -> 12");
        why.never_says("uptime").says("the catalog that it has is the same").says("1 other node\n  web2");
        site.kukla(&["node", "report", "web2"]).run().exits(0).says("web2 is too new");
        let later = site.kukla(&["node", "list", "--silent_after=0"]).run();
        later.says("failed      web1  production (silent)  Compile failed: web1 is too new").says("silent      db1");

        nodes[1].1.catalog("web1").is(200);
        assert_eq!(listed(&site, &master, &["--state=failed"]), "web2 failed");
        ask(&site, &master, &["why", "web1"]).says("No failure is on record");
        site.kukla(&["why", "absent"]).run().exits(1).says("there is no node absent");
    });
}

#[test]
fn nodes_are_found_by_name_state_fact_class_resource_or_query() {
    on_both_databases(|settings| {
        let manifest = "class role::db {} class role::web {} include \"role::${facts['role']}\"
            package { \"lib${facts['role']}\": }";
        let site = site(settings, manifest);
        let master = Master::start(&site);
        for (name, role, family, cores, status) in [
            ("db1", "db", "Red Hat", 8, "failed"),
            ("web1", "web", "Debian", 2, "changed"),
            ("web2", "web", "Red Hat", 8, "changed"),
        ] {
            run(&master.enrol(name), name, json!({"role": role, "os": {"family": family}, "cores": cores}), status, "");
        }
        for (filters, expected) in [
            (&["w*2", "db?"][..], "db1 web2"),
            (&["--state=changed,silent"], "web1 web2"),
            (&["--environment=test"], ""),
            (&["--fact", "os.family=Red Hat", "--fact=cores=8", "--class=role::web"], "web2"),
            (&["--fact=os.family!=Red*"], "web1"),
            (&["class:role::d*"], "db1"),
            (&["--resource=package[libw*]", "env:prod*"], "web1 web2"),
            (&["--query=inventory[certname] { facts.cores < 4 }"], "web1"),
        ] {
            let found = listed(&site, &master, filters).replace(" changed", "").replace(" failed", "");
            assert_eq!(found.replace(',', ""), expected, "{filters:?}");
        }
        site.kukla(&["node", "list", "--state=green"]).run().exits(1).says("unreported");
        site.kukla(&["node", "list", "--query=facts[name] {}"]).run().exits(1).says("`certname`");
    });
}

#[test]
fn no_encoding_of_an_encrypted_value_is_shown_but_all_else_is() {
    require("eyaml");
    isolated(|| {
        let manifest = "$encoded = String(Binary(lookup('key'), '%s'), '%B')
            notify { 'open': message => 'Plain TEXT 12345' }
            notify { 'closed': message => \"key=${encoded}\" }
            file { '$ROOT/out': content => \"one\n${lookup('key')}\n\" }
            exec { 'tell': command => \"echo ${lookup('key')} | rev | tr a-z A-Z; cat $ROOT/out; exit ${lookup('code')}\",
              provider => shell, logoutput => true }";
        let site = site("", manifest);
        let hiera = "{version: 5, hierarchy: [{name: all, lookup_key: eyaml_lookup_key, path: all.yaml,
            options: {pkcs7_private_key: $ROOT/keys/private_key.pkcs7.pem}}]}";
        site.write("hiera.yaml", hiera);
        let eyaml = |words: &[&str]| Command::new("eyaml").args(words).current_dir(site.root()).run().exits(0).stdout;
        eyaml(&["createkeys"]);
        let mut master = Master::start(&site);
        let node = own_agent("web1", &master);
        for (code, secret) in ["walrusold", "walrusnew"].iter().enumerate() {
            let cipher = eyaml(&["encrypt", "--output=string", "--string", secret]);
            site.write("data/all.yaml", &format!("code: {code}\nkey: {cipher}"));
            node.kukla(&["agent", "--test"]).run().says(secret);
        }
        let pages = Pages::of(&mut master, &site);
        let run = pages.last_run("web1");
        pages.get(&run).says("Plain TEXT 12345");
        pages.get("/nodes/web1/catalog").says("Plain TEXT 12345");
        for _ in ["while the code compiles", "and once it does not"] {
            let paths = ["/", "/failures", "/runs", "/nodes/web1", "/nodes/web1/why", "/nodes/web1/catalog", &run];
            let mut texts = paths.map(|path| pages.get(path).body).to_vec();
            for words in [&["why", "web1"][..], &["node", "report", "web1"], &["node", "list"]] {
                texts.push(site.kukla(words).arg("--format=json").run().exits(0).stdout);
            }
            for (text, trace) in texts.iter().flat_map(|text| ["walrus", "d2FscnVz", "SURLAW"].map(|it| (text, it))) {
                assert!(!text.contains(trace), "{trace} is in {text}");
            }
            site.write("manifests/site.pp", BROKEN);
        }
    });
}

#[test]
fn the_metrics_have_all_that_the_manuals_alerts_need() {
    on_both_databases(|settings| {
        let site = site(&format!("{settings}ca_ttl = 10d\n"), "");
        let master = Master::start(&site);
        let node = master.enrol("web1");
        run(&node, "web1", json!({}), "failed", "");
        Applicant::new("new1").with_alt_name("puppet").apply(&master).is(200);
        let metrics = node.ask("GET /metrics").says("kukla_nodes{state=\"failed\"} 1\n").says("{state=\"silent\"} 0\n");
        let metrics = metrics.says("kukla_certificate_requests 1\n").says("_days{certificate=\"node\"} 10.0\n");
        let rules = include_str!("../../../docs/fleet.md").split("```yaml\n").last().unwrap().replace("```", "");
        for name in rules.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| it.starts_with("kukla_")) {
            assert!(metrics.body.lines().any(|line| line.starts_with(name)), "there is no {name}");
        }
        require("promtool");
        site.write("rules.yaml", &rules);
        let mut promtool = Command::new("promtool");
        promtool.args(["check", "rules"]).arg(site.path("rules.yaml")).run().exits(0).says("8 rules found");
    });
}
