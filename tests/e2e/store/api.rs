//! PuppetDB's query API.

use std::process::Command;

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::{report, resources, send, site};
use crate::support::{
    Applicant, Caller, Master, Postgres, Reply, Run, Site, StockAgent, isolated, require, require_root, wait_until,
};

const REQUESTS: &str = include_str!("requests.txt");
const FLASK: &str = "/opt/puppetboard/bin/flask";

const MANIFEST: &str = r#"
define entry($port, $labels = undef, $key = undef, $options = undef) {}
class role::web {
  package { 'nginx': ensure => installed }
  -> file { 'site': path => '/etc/nginx/site.conf', mode => '0644', content => "listen ${facts['port']};\n" }
  ~> service { 'nginx': ensure => running, enable => true, require => File['/etc/nginx/site.conf'] }
}
class role::db {
  package { ['postgresql', 'nginx']: before => Service['postgresql'] }
  service { 'postgresql': ensure => running, subscribe => File['/etc/motd'] }
}
class local {
  file { "${facts['home']}/made": content => 'made', mode => '0600' }
  if $facts['networking'] and !find_file("${facts['home']}/made") {
    exec { 'fails': command => '/bin/false' }
    -> notify { 'skipped': }
  }
  notify { 'said': message => "it's \"said\"" }
  file { "${facts['home']}/pending": ensure => file, noop => true }
}
if $facts['home'] {
  include local
} else {
  include "role::${facts['role']}"
  file { '/etc/motd': mode => '0444', owner => root }
  @@entry { $trusted['certname']:
    port    => $facts['port'],
    labels  => [$facts['os']['family']],
    key     => Sensitive('hunter2'),
    options => { 'depth' => 2, 'key' => Sensitive('hunter2') },
    require => File['/etc/motd'],
  }
  if $facts['role'] == 'db' { Entry <<| |>> }
}
"#;

/// Fields whose values each server makes up by itself. Only whether they are null is compared.
#[rustfmt::skip]
const OWN: [&str; 11] = [
    "hash", "report", "latest_report_hash", "href", "receive_time", "report_receive_time", "producer_timestamp",
    "facts_timestamp", "catalog_timestamp", "deactivated", "transaction_uuid",
];

fn fleet_site(settings: &str) -> Site {
    let site = site(settings, "");
    std::fs::remove_dir_all(site.path("manifests")).unwrap();
    for environment in ["production", "staging"] {
        site.write(&format!("code/environments/{environment}/manifests/site.pp"), MANIFEST);
    }
    site
}

/// Four nodes, of which one retires. Each runs twice, with other facts and resources the first time.
fn populate(site: &Site, master: &Master) {
    let disk = |number| (format!("sd{number}"), json!({"size": number * 1000, "model": format!("Model {number:020}")}));
    let disks: Value = (0..20).map(disk).collect();
    for (name, environment, role, family, port, extra) in [
        ("gone", "production", "web", "Debian", 1, json!({"list": ["a"]})),
        ("web1", "production", "web", "Debian", 80, json!({"list": ["a", "b"], "dotted.name": 1.5})),
        (
            "web2",
            "production",
            "web",
            "RedHat",
            8080,
            json!({"list": ["c"], "nothing": null, "h": {"c": [true], "e": {}}}),
        ),
        ("db1", "staging", "db", "Debian", 5432, json!({})),
    ] {
        let group = if role == "web" { "front" } else { "back" };
        let applicant = Applicant::new(name).with_extension([1, 13], group);
        applicant.apply(master).is(200);
        let node = master.holder(&applicant.identity(master));
        let mut facts = json!({"os": {"family": family}, "role": role, "port": 1, "group": group, "extra": extra});
        node.catalog_in(environment, name, facts.clone()).is(200);
        site_has_stored(site, master);
        (facts["port"], facts["disks"]) = (port.into(), disks.clone());
        (facts["long"], facts["text"]) = (json!(vec!["an item"; 100]), "café \"au\" lait\n".into());
        node.catalog_in(environment, name, facts).is(200);
        if role == "web" {
            send(&node, &report(name, "changed", "mode changed"));
            let mut last = report(name, if port == 80 { "failed" } else { "unchanged" }, "a message");
            (last["noop"], last["noop_pending"]) = ((port == 8080).into(), (port == 8080).into());
            send(&node, &last);
        }
    }
}

/// A query has the master write its backlog.
fn site_has_stored(site: &Site, master: &Master) {
    ask(&master.administrator(site), "nodes[count()] {}").is(200);
}

/// Sends a line of `requests.txt`.
fn ask(caller: &Caller, line: &str) -> Reply {
    let whole = if line.starts_with('/') { line.to_owned() } else { format!("/ & query={line}") };
    let mut parts = whole.split(" & ");
    let path = parts.next().unwrap().trim_end_matches('/');
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(parts.map(|pair| pair.split_once('=').unwrap()));
    caller.ask(&format!("GET /pdb/query/v4{path}?{}", query.finish()))
}

/// The status, the total and the rows of each request's answer.
fn answers(caller: &Caller) -> Vec<(&'static str, Value)> {
    let failed = ask(caller, "reports[hash] { certname = 'agent' and status = 'failed' }").is(200).json();
    let answer = |line: &'static str| {
        let reply = ask(caller, &line.replace("$REPORT", failed[0]["hash"].as_str().unwrap()));
        let mut rows = if reply.status == 200 { reply.json() } else { Value::Null };
        if !line.contains("ast_only") {
            normalise(&mut rows, !line.contains("order by") && !line.contains("order_by"));
        }
        let total = reply.headers.get("x-records").map(|total| total.to_str().unwrap().to_owned());
        (line, json!([reply.status, total, rows]))
    };
    REQUESTS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(answer).collect()
}

fn normalise(value: &mut Value, is_set: bool) {
    match value {
        Value::Array(items) => {
            for item in items.iter_mut() {
                normalise(item, false);
            }
            if is_set {
                items.sort_by_cached_key(Value::to_string);
            }
        }
        Value::Object(row) => {
            // PuppetDB's open edition has null here.
            row.shift_remove("latest_report_corrective_change");
            let is_of_facts = row.contains_key("facts");
            for (name, value) in row.iter_mut() {
                if !value.is_null() && (OWN.contains(&name.as_str()) || name == "timestamp" && is_of_facts) {
                    *value = "its own".into();
                }
                normalise(value, name == "data" || name == "tags");
            }
            row.sort_keys();
        }
        Value::Number(number) if number.is_f64() => *value = json!(number.as_f64().map(|it| format!("{it}"))),
        Value::Number(number) => *value = number.to_string().into(),
        _ => {}
    }
}

#[track_caller]
fn assert_alike(ours: &[(&str, Value)], theirs: &[(&str, Value)]) {
    let mut differences = Vec::new();
    for ((line, ours), (_, theirs)) in ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs) {
        let [ours, theirs] = [ours, theirs].map(|answer| answer.to_string().chars().collect::<Vec<_>>());
        let start = ours.iter().zip(&theirs).take_while(|(left, right)| left == right).count().saturating_sub(120);
        let [ours, theirs] = [ours, theirs].map(|text| text.iter().skip(start).take(400).collect::<String>());
        differences.push(format!("{line}\n  found    {ours}\n  expected {theirs}\n"));
    }
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), ours.len(), differences.concat());
}

#[test]
fn the_answers_are_those_of_puppetdb_on_either_database() {
    require(super::puppetdb::JAR);
    require("puppet");
    require_root();
    isolated(|| {
        let postgres = Postgres::start_on("127.0.0.1");
        let site = fleet_site("reports = store, puppetdb\n");
        site.write("puppetdb.conf", "[main]\nserver_urls = https://localhost:8081\n");
        let master = Master::start(&site);
        let _puppetdb = super::puppetdb::start_puppetdb(&site, &postgres);
        populate(&site, &master);
        let agent = StockAgent::new("agent", master.port);
        agent.run().exits(6);
        agent.run().exits(2);
        site.kukla(&["node", "retire", "gone"]).run().exits(0);
        let ours = master.administrator(&site);
        let theirs = ours.through(8081);
        wait_until("PuppetDB's queue", || ask(&theirs, "/nodes/gone").json()["deactivated"].is_string().then_some(()));
        let expected = answers(&theirs);
        assert_alike(&answers(&ours), &expected);

        // A restore makes the index anew.
        site.kukla(&["store", "backup", "backup"]).run().exits(0);
        drop(master);
        Command::new("psql").args([&postgres.url, "-c", "CREATE DATABASE kukla"]).run().exits(0);
        let url = format!("--database_url={}", postgres.url.replace("/postgres", "/kukla"));
        site.kukla(&["store", "restore", "backup", &url]).run().exits(0);
        assert_alike(&answers(&ours.through(Master::start_with(&site, &[&url]).port)), &expected);
    });
}

#[test]
fn only_administrators_and_holders_of_the_token_may_ask() {
    let site = fleet_site("dashboard_values = true\n");
    let mut master = Master::start(&site);
    populate(&site, &master);
    for caller in [master.stranger(), master.enrol("other")] {
        for path in ["/pdb/query/v4/nodes", "/pdb/meta/v1/version", "/metrics/v2/list"] {
            caller.ask(&format!("GET {path}")).is(403);
        }
    }
    let administrator = master.administrator(&site);
    administrator.ask("GET /pdb/meta/v1/version").is(200).says("7.12.1");
    administrator.send("POST /pdb/cmd/v1", json!({})).is(404);
    let body =
        json!({"query": ["=", "name", "port"], "order_by": [{"field": "value"}], "limit": 1, "include_total": true});
    let reply = administrator.send("POST /pdb/query/v4/facts", body).is(200);
    assert_eq!((&reply.json()[0]["certname"], reply.headers["x-records"].to_str().unwrap()), (&json!("gone"), "4"));

    // PuppetDB 7.12 fails on this route, so the comparison cannot have it.
    let run = ask(&administrator, "/nodes/web1").json()["latest_report_hash"].take();
    let events = ask(&administrator, &format!("/reports/{}/events", run.as_str().unwrap())).is(200).json();
    assert_eq!(events, ask(&administrator, "events { status = 'failure' }").json());

    let address = master.process.wait_for("the dashboard is at ");
    let url = format!("{}/pdb/query/v4/nodes/web1", address.split(';').next().unwrap());
    let request = || Client::builder().no_proxy().build().unwrap().get(&url);
    Reply::to(request()).is(401);
    Reply::to(request().bearer_auth(site.read("var/dashboard.token").trim())).is(200).says("failed");
}

#[test]
fn a_person_can_neither_read_nor_guess_a_secret_that_code_gets() {
    let manifest = r#"
        if $facts['ask'] {
          notify { 'answer': message => puppetdb_query($facts['ask']) }
        } else {
          exec { "/bin/login ${facts['word']}": environment => "WORD=${facts['word']}" }
          if $facts['hide'] { user { 'app': password => $facts['word'] } }
        }"#;
    let site = site("", manifest);
    let master = Master::start(&site);
    let (web1, administrator) = (master.enrol("web1"), master.administrator(&site));
    // The resource that quotes the secret is stored before anything says that it is one.
    web1.catalog_in("production", "web1", json!({"word": "hunter2"})).is(200);
    ask(&administrator, "resources { type = 'Exec' }").says("hunter2");
    let facts = json!({"word": "hunter2", "hide": true, "db": {"password": "swordfish"}, "api_token": "swordfish"});
    web1.catalog_in("production", "web1", facts).is(200);
    for (query, secret) in [
        ("resources {}", "hunter2"),
        ("catalogs {}", "hunter2"),
        ("edges {}", "hunter2"),
        ("facts {}", "swordfish"),
        ("factsets {}", "swordfish"),
        ("fact_contents {}", "swordfish"),
        ("inventory[facts.db.password, facts.db] {}", "swordfish"),
    ] {
        assert!(!ask(&administrator, query).is(200).says("[hidden]").body.contains(secret), "{query}");
        site.kukla(&["node", "query", query]).run().exits(0).never_says(secret);
    }
    let guesses = [
        "resources[certname] { parameters.password = 'hunter2' }",
        "resources[certname] { title ~ 'hunter' }",
        "inventory[certname] { facts.db.password ~ '^sword' }",
    ];
    let asker = master.enrol("asker");
    for guess in guesses {
        assert_eq!(ask(&administrator, guess).json(), json!([]), "{guess}");
        let catalog = asker.catalog_in("production", "asker", json!({"ask": guess})).is(200).json();
        assert_eq!(resources(&catalog, "Notify")[0]["parameters"]["message"], json!([{"certname": "web1"}]));
    }
}

#[test]
fn what_is_hidden_follows_a_changing_secret() {
    let manifest = "notify { 'n': message => 'hunter2 swordfish' }
        user { 'app': password => $facts['word'], comment => $facts['comment'] }";
    let site = site("", manifest);
    let master = Master::start(&site);
    let (web1, administrator) = (master.enrol("web1"), master.administrator(&site));
    for (word, comment, shown) in [
        ("hunter2", "a", "[hidden] swordfish"),
        ("hunter2", "b", "[hidden] swordfish"),
        ("swordfish", "b", "hunter2 [hidden]"),
    ] {
        web1.catalog_in("production", "web1", json!({"word": word, "comment": comment})).is(200);
        assert!(!ask(&administrator, "resources {}").says(shown).body.contains(word));
    }
}

#[test]
fn every_page_of_puppetboard_works() {
    require(FLASK);
    isolated(|| {
        let site = fleet_site("");
        let master = Master::start(&site);
        populate(&site, &master);
        let settings = format!(
            "PUPPETDB_PORT = {}\nPUPPETDB_SSL_VERIFY = '$ROOT/ssl/certs/ca.pem'\nSECRET_KEY = 'for this test'
PUPPETDB_KEY = '$ROOT/ssl/private_keys/localhost.pem'\nPUPPETDB_CERT = '$ROOT/ssl/certs/localhost.pem'
ENABLE_CATALOG = ENABLE_CLASS = True\nWTF_CSRF_ENABLED = False\nPUPPETDB_TIMEOUT = 300\n",
            master.port
        );
        site.write("puppetboard.py.conf", &settings);
        let mut command = Command::new(FLASK);
        command
            .args(["--app", "puppetboard.app", "run"])
            .env_clear()
            .env("PUPPETBOARD_SETTINGS", site.path("puppetboard.py.conf"));
        let mut board = command.start();
        board.wait_for("Running on");
        let run = ask(&master.administrator(&site), "/nodes/web1").json()["latest_report_hash"].take();
        let run = format!("/report/web1/{}", run.as_str().unwrap());
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        for (path, text) in [
            ("/", "web1"),
            ("/*/", "db1"),
            ("/nodes?status=failed", "web1"),
            ("/staging/nodes?status=unreported", "db1"),
            ("/node/web1", "web1"),
            ("/node/web1/facts/json", "Model"),
            ("/failures", "web1"),
            ("/reports/json?search[value]=web&columns[1][search][value]=failed|noop", "web2"),
            (&run, "a message"),
            ("/daily_reports_chart.json", r#""failed":1"#),
            ("/facts", "disks"),
            ("/fact/os/children/json", "os.family"),
            ("/fact/os.family/RedHat/json", "web2"),
            ("/fact/port/80/json", "web1"),
            ("/inventory/json", "web2"),
            ("/catalogs/json", "web2"),
            ("/catalog/web1", "Service[nginx]"),
            ("/catalogs/compare/web1...db1", "postgresql"),
            ("/classes/json", "recordsTotal"),
            ("/class_resource/Role::Web/json", "recordsTotal"),
            ("/*/radiator", "Failed"),
            ("/metrics", "num-nodes"),
            ("/metric/puppetlabs.puppetdb.population:name=num-resources", "Value"),
        ] {
            Reply::to(client.get(format!("http://127.0.0.1:5000{path}"))).is(200).says(text);
        }
        let form =
            client.post("http://127.0.0.1:5000/query").header("Content-Type", "application/x-www-form-urlencoded");
        Reply::to(form.body("endpoints=pql&query=resources{type='Service'}")).is(200).says("postgresql");
    });
}
