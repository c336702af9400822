//! A small fleet, and questions about it that the store and the real PuppetDB must answer alike.

use serde_json::{Value, json};

use super::{report, resources, send, site};
use crate::support::{Applicant, Caller, Master, Postgres, Run, Site};

pub const MANIFEST: &str = r#"
class base {}
define service_entry($port, $labels = undef, $password = undef, $options = undef) {}
include base
if $facts['ask'] {
  notify { 'answer': message => puppetdb_query($facts['ask']) }
} else {
  case $facts['collect'] {
    undef: {
      @@service_entry { $trusted['certname']:
        port     => $facts['port'],
        labels   => [$facts['os']['family']],
        password => Sensitive('hunter2'),
        options  => { 'key' => Sensitive('hunter2') },
        tag      => $facts['group'],
      }
      file { 'motd': path => '/etc/motd', mode => '0644' }
    }
    'all': { Service_entry <<| |>> }
    'tag in another case': { Service_entry <<| tag == 'FRONT' |>> }
    'title in another case': { Service_entry <<| title == 'WEB1' or title == 'db1' |>> }
    'number': { Service_entry <<| port == 80 |>> }
    'number as text': { Service_entry <<| port == '80' |>> }
    'not': { Service_entry <<| port != 80 and tag != 'back' |>> }
    'not an absent one': { Service_entry <<| noop != true |>> }
    'item of an array': { Service_entry <<| labels == 'Debian' |>> }
    'secret': { Service_entry <<| password == 'hunter2' |>> }
  }
}
"#;

const COLLECTIONS: [(&str, &str); 9] = [
    ("all", "db1 web1 web2"),
    ("tag in another case", "web1 web2"),
    ("title in another case", "db1"),
    ("number", "web1"),
    ("number as text", ""),
    ("not", "web2"),
    ("not an absent one", "db1 web1 web2"),
    ("item of an array", ""),
    ("secret", ""),
];

/// Each query has a line of its own, and its answer the next. An answer of bare words is the certnames, sorted.
const QUERIES: &str = include_str!("queries.txt");

/// Three nodes run, and two report.
pub fn populate(master: &Master) {
    for (name, family, port, group, extra) in [
        ("web1", "Debian", 80, "front", json!({"list": ["a", "b"], "dotted.name": 1.5})),
        ("web2", "RedHat", 8080, "front", json!({"list": ["c"], "nothing": null, "h": {"bb": 1, "c": [true]}})),
        ("db1", "Debian", 5432, "back", json!({})),
    ] {
        let applicant = Applicant::new(name).with_extension([1, 13], group);
        applicant.apply(master).is(200);
        let node = master.holder(&applicant.identity(master));
        let facts = json!({"os": {"family": family}, "port": port, "group": group, "extra": extra});
        node.catalog_in("production", name, facts).is(200);
        if group == "front" {
            send(&node, &report(name, if port == 80 { "failed" } else { "changed" }, "a message"));
        }
    }
}

/// Has `kukla node query` ask, once the master has written its backlog.
pub fn check_queries(site: &Site) {
    let ask = |query: &str| site.kukla(&["node", "query", query]).run();
    let whole = "nodes[certname] { facts_timestamp is not null and catalog_timestamp is not null }";
    crate::support::wait_until("three nodes", || (ask(whole).exits(0).json()[2].is_object()).then_some(()));
    let lines: Vec<_> = QUERIES.lines().filter(|line| !line.is_empty()).collect();
    let wrong = lines.as_chunks().0.iter().filter_map(|[query, expected]| {
        let outcome = ask(query).never_says("hunter2");
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or(outcome.stderr.into());
        let is_right = match (serde_json::from_str::<Value>(expected), answer.as_array()) {
            (Ok(expected), _) => answer == expected,
            (_, Some(rows)) => sorted(rows, "certname") == *expected,
            _ => false,
        };
        (!is_right).then(|| format!("{query}\n  expected {expected}\n  found {answer}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

pub fn check_compiles(asker: &Caller) {
    let compile = |facts| asker.catalog_in("production", "asker", facts).is(200).json();
    for (search, titles) in COLLECTIONS {
        let found = resources(&compile(json!({"collect": search})), "Service_entry");
        assert_eq!(sorted(&found, "title"), titles, "{search}");
    }
    let query = json!(["from", "facts", ["extract", "certname", ["and", ["=", "name", "port"], ["=", "value", 80]]]]);
    assert_eq!(
        resources(&compile(json!({"ask": query})), "Notify")[0]["parameters"]["message"],
        json!([{"certname": "web1"}])
    );
    asker.catalog_in("production", "asker", json!({"ask": "nodes {"})).is(500).says("the query failed").says("site.pp");
}

fn sorted(rows: &[Value], key: &str) -> String {
    let mut texts: Vec<_> = rows.iter().map(|row| row[key].as_str().unwrap()).collect();
    texts.sort_unstable();
    texts.join(" ")
}

pub fn check(settings: &str) {
    let site = site(settings, MANIFEST);
    let master = Master::start(&site);
    populate(&master);
    check_queries(&site);
    check_compiles(&master.enrol("asker"));
    assert!(!master.process.log().contains("hunter2"));
}

#[test]
fn sqlite_answers_as_puppetdb_does() {
    check("");
}

#[test]
fn postgresql_answers_as_puppetdb_does() {
    let postgres = Postgres::start();
    check(&format!("database_url = {}\n", postgres.url));
}
