//! Requests in the form that Puppet 3.8's agent sends them.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::open_site;
use crate::support::{Applicant, Caller, Master, Reply, Run, Site};

const PSON: &str = "pson, yaml, b64_zlib_yaml, raw";
const MD5_OF_A: &str = "0cc175b9c0f1b6a831c399e269772661";

const YAML_FACTS: &str = "--- !ruby/object:Puppet::Node::Facts
  expiration: 2014-05-01 12:30:00.000000 +02:00
  name: web
  values: 
    rack: r4
    !ruby/sym _timestamp: 2014-05-01 12:00:00.000000 +02:00";

const YAML_REPORT: &str = r#"--- !ruby/object:Puppet::Transaction::Report
  metrics: 
    resources: !ruby/object:Puppet::Util::Metric
      name: resources
      label: Resources
      values: 
        - - total
          - Total
          - 1
    events: !ruby/object:Puppet::Util::Metric
      name: events
      label: Events
      values: 
        - - noop
          - Noop
          - 1
  logs: 
    - !ruby/object:Puppet::Util::Log
      level: !ruby/sym notice
      tags: 
        - notice
      message: !binary |-
        Y2Fm6Q==
      source: Puppet
      time: 2014-05-01 12:00:00.121488 -07:00
  resource_statuses: 
    File[/a]: !ruby/object:Puppet::Resource::Status
      resource: File[/a]
      file: 
      line: 
      time: 2014-05-01 12:00:00.251343 -07:00
      events: 
        - !ruby/object:Puppet::Transaction::Event
          audited: false
          property: ensure
          previous_value: !ruby/sym absent
          name: !ruby/sym file_created
          status: noop
          time: 2014-05-01 12:00:00.251343 Z
      skipped: 
  host: web
  time: 2014-05-01 12:00:00.076231 -07:00
  kind: apply
  report_format: 4
  puppet_version: "3.8.7"
  configuration_version: 1398970800
  environment: production
  status: unchanged"#;

fn start(site: &Site, dialect: &str) -> Master {
    Master::start_with(site, &["--compatibility", dialect])
}

fn ask(caller: &Caller, line: &str, accept: &str) -> Reply {
    Reply::to(caller.request(line).header("Accept", accept))
}

fn put(caller: &Caller, path: &str, content_type: &str, body: &str) -> Reply {
    let request = caller.request(&format!("PUT {path}")).header("Content-Type", content_type);
    Reply::to(request.header("Accept", "pson, yaml").body(body.to_owned()))
}

fn facts_form(format: &str, facts: &str) -> String {
    let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    format!("facts_format={format}&facts={}&fail_on_404=true", escaped(&escaped(facts)))
}

#[test]
fn an_agent_enrols_and_gets_its_catalog_for_facts_in_any_format() {
    let site = open_site(&[("manifests/site.pp", r#"notify { 'n': message => "rack ${rack}" }"#)]);
    let master = start(&site, "3");
    let (stranger, applicant) = (master.stranger(), Applicant::new("web"));
    ask(&stranger, "GET /production/certificate/ca?fail_on_404=true", "s").is(200).says("BEGIN CERTIFICATE");
    ask(&stranger, "GET /production/certificate/web?", "s").is(404);
    put(&stranger, "/production/certificate_request/web", "text/plain", &applicant.request()).is(200);
    assert_eq!(ask(&stranger, "GET /production/certificate/web?", "s").is(200).headers["content-type"], "text/plain");
    let web = master.holder(&applicant.identity(&master));
    ask(&web, "GET /production/certificate_revocation_list/ca?", "s").is(200).says("BEGIN X509 CRL");
    let node = ask(&web, "GET /production/node/web?fail_on_404=true", PSON).is(200).json();
    assert_eq!([&node["document_type"], &node["data"]["environment"]], ["Node", "production"]);

    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    packed.write_all(YAML_FACTS.as_bytes()).unwrap();
    let packed = BASE64_STANDARD.encode(packed.finish().unwrap()) + "\n";
    let pson = r#"{"name":"web","values":{"rack":"r4"},"timestamp":"Thu May 01 12:00:00 +0200 2014"}"#;
    for (format, facts) in [("pson", pson), ("yaml", YAML_FACTS), ("b64_zlib_yaml", &packed)] {
        let form = facts_form(format, facts);
        let posted = Reply::to(web.request("POST /production/catalog/web").header("Accept", PSON).body(form.clone()));
        for reply in [posted, ask(&web, &format!("GET /production/catalog/web?{form}"), PSON)] {
            let reply = reply.is(200).says(r#""message":"rack r4""#);
            assert_eq!(reply.headers["content-type"], "text/pson");
            assert_eq!([&reply.json()["document_type"], &reply.json()["data"]["name"]], ["Catalog", "web"]);
        }
    }
    let others = facts_form("yaml", &YAML_FACTS.replace("name: web", "name: db"));
    ask(&web, &format!("GET /production/catalog/web?{others}"), PSON).is(400).says("not of web");
    ask(&web, &format!("GET /production/catalog/web?{}", facts_form("marshal", "x")), PSON).is(415).says("marshal");
    ask(&web, "GET /production/catalog/web", "yaml").is(406);
    assert_eq!(ask(&web, "GET /production/status/any", PSON).is(200).json()["is_alive"], true);
    ask(&web, "GET /v2.0/environments", "*/*").is(200).says("search_paths");
    site.write("manifests/site.pp", "fail('no luck')");
    let failure = ask(&web, "GET /production/catalog/web", PSON).is(400).says("no luck");
    assert!(failure.headers["content-type"].to_str().unwrap().starts_with("text/plain"));
}

#[test]
fn rich_data_is_refused_by_name_but_bytes_go_as_they_are() {
    let site = open_site(&[("manifests/site.pp", "")]);
    let master = start(&site, "7");
    let web = master.enrol("web");
    for (value, kind) in [
        ("Sensitive('hunter2')", "Sensitive"),
        ("[{a => Sensitive('hunter2')}]", "Sensitive"),
        ("Deferred('join', [['hunter2']])", "Deferred"),
        ("/hunter2/", "Regexp"),
    ] {
        site.write("manifests/site.pp", &format!("notify {{ 'n': message => {value} }}"));
        let reply = ask(&web, "GET /production/catalog/web", PSON).is(400);
        assert!(!reply.says(&format!("`message` of Notify[n] holds a {kind} value")).body.contains("hunter2"));
    }
    site.write("manifests/site.pp", "file { '/a': content => Binary('/wAi') }");
    let bytes = web.request("GET /production/catalog/web").send().unwrap().bytes().unwrap();
    let expected = b"\"content\":\"\xff\\u0000\\\"\"";
    assert!(bytes.windows(expected.len()).any(|part| part == expected), "{bytes:?}");
}

#[test]
fn files_have_md5_checksums_and_their_own_modes() {
    let site = open_site(&[("manifests/site.pp", ""), ("modules/m/lib/a b.rb", "a"), ("modules/m/lib/CVS/x", "")]);
    std::fs::set_permissions(site.path("modules/m/lib/a b.rb"), PermissionsExt::from_mode(0o751)).unwrap();
    let master = start(&site, "3");
    let web = master.enrol("web");
    web.ask("GET /puppet/v3/file_metadatas/plugins?environment=production&recurse=true&ignore=CVS").is(200);
    for ignore in ["CVS", "---+%0A++-+%22.svn%22%0A++-+CVS"] {
        let line = format!("GET /production/file_metadatas/plugins?recurse=true&ignore={ignore}");
        let listing = ask(&web, &line, PSON).is(200).json();
        assert_eq!((listing.as_array().unwrap().len(), &listing[1]["document_type"]), (2, &json!("FileMetadata")));
        assert_eq!(listing[1]["data"]["checksum"]["value"], format!("{{md5}}{MD5_OF_A}"));
    }
    let found = ask(&web, "GET /production/file_metadata/plugins/a%20b.rb?links=manage", PSON).is(200).json();
    assert_eq!(found["data"]["mode"], 0o751);
    assert_eq!(ask(&web, "GET /production/file_content/plugins/a%20b.rb", "raw").is(200).body, "a");
    ask(&web, "GET /production/file_metadatas/pluginfacts?recurse=true", PSON).is(200).says("directory");

    let backup = format!("/production/file_bucket_file/md5/{MD5_OF_A}//etc/a");
    ask(&web, &format!("HEAD {backup}"), "s, pson").is(404);
    put(&web, &backup, "text/plain", "a").is(200);
    ask(&web, &format!("HEAD {backup}"), "s, pson").is(200);
    let kept = ask(&web, &format!("GET /production/file_bucket_file/md5/{MD5_OF_A}"), "s, pson").is(200);
    assert_eq!((kept.body.as_str(), kept.headers["content-type"].to_str().unwrap()), ("a", "text/plain"));
}

#[test]
fn reports_in_yaml_and_pson_reach_the_store() {
    let site = open_site(&[("manifests/site.pp", "")]);
    let master = start(&site, "3");
    let web = master.enrol("web");
    assert_eq!(put(&web, "/production/report/web", "text/yaml", YAML_REPORT).is(200).json(), json!(["store"]));
    site.kukla(&["node", "list"]).run().exits(0).says("pending");
    let report = json!({
        "host": "web", "time": "2014-05-01T12:00:00.784333871+00:00", "report_format": 4, "kind": "apply",
        "status": "failed", "environment": null, "logs": [], "metrics": {}, "resource_statuses": {},
    });
    put(&web, "/production/report/web", "text/pson", &report.to_string()).is(200);
    site.kukla(&["node", "list"]).run().exits(0).says("failed");
    put(&web, "/production/report/web", "text/yaml", &YAML_REPORT.replace("host: web", "host: db")).is(400);
    put(&web, "/production/report/db", "text/yaml", &YAML_REPORT.replace("host: web", "host: db")).is(403);
    put(&web, "/production/report/web", "text/yaml", "--- [").is(400).says("YAML");
}

#[test]
fn puppet_servers_rules_judge_the_old_urls_too() {
    let rules = r#"authorization { version: 1, rules: [
        { name: ca, sort-order: 1, match-request { type: path, path: "/puppet-ca/v1/" }, allow-unauthenticated: true }
        { name: test, sort-order: 2, allow: "*",
          match-request { type: path, path: "/puppet/v3/node/", query-params { environment: test } } }
    ] }"#;
    let site = open_site(&[("manifests/site.pp", ""), ("puppetserver/conf.d/auth.conf", rules)]);
    let master = start(&site, "3");
    let web = master.enrol("web");
    ask(&web, "GET /production/catalog/web", PSON).is(403);
    for query in ["", "?environment=test", "?%65nvironment=test"] {
        ask(&web, &format!("GET /production/node/web{query}"), PSON).is(403);
    }
    assert_eq!(ask(&web, "GET /production/certificate_status/web", "pson").is(200).json()["state"], "signed");
    put(&web, "/production/certificate_status/web", "text/pson", r#"{"desired_state":"revoked"}"#).is(200);
    ask(&web, "GET /production/certificate_statuses/any", "pson").is(200).says("revoked");
    drop(master);
    site.write("auth.conf", "path /\nauth any");
    site.kukla(&["master", "--compatibility=3"]).run().exits(1).says("keep one of them");
}

#[test]
fn the_sites_own_access_files_hold_for_both_forms_of_url() {
    let mounts = "[keys]\npath $ROOT/data\nallow *.org\ndeny db.org\n[scripts]\npath $ROOT/data\nallow_ip 127.*\n\
        [far]\npath $ROOT/data\nallow_ip 10.0.0.0/8\n[closed]\npath $ROOT/data\n[modules]\nallow web.org\n";
    let rules = "path ~ ^/file_(metadata|content)/scripts/([^/]+)$\nallow $2.org\n";
    let site = open_site(&[("manifests/site.pp", ""), ("fileserver.conf", mounts), ("auth.conf", rules)]);
    for name in ["data/web", "modules/m/files/a"] {
        site.write(name, "text");
    }
    let master = start(&site, "3");
    let (web, db) = (master.enrol("web.org"), master.enrol("db.org"));
    let statuses = |caller: &Caller, key: &str| {
        let new = caller.ask(&format!("GET /puppet/v3/file_content/{key}?environment=production"));
        [new.status, ask(caller, &format!("GET /production/file_metadatas/{key}"), PSON).status]
    };
    for (key, of_web, of_db) in [
        ("keys/web", 200, 403),
        ("scripts/web", 200, 403),
        ("scripts//%77eb", 200, 403),
        ("modules/m/a", 200, 403),
        ("far/web", 403, 403),
        ("closed/web", 403, 403),
    ] {
        assert_eq!([statuses(&web, key), statuses(&db, key)], [[of_web; 2], [of_db; 2]], "{key}");
    }
    site.write("auth.conf", "path /file\nallow db.org\n");
    assert_eq!([statuses(&web, "scripts/web"), statuses(&db, "scripts/web")], [[403; 2], [200; 2]]);
    drop(master);
    site.write("fileserver.conf", "[keys]\npath /srv\nallow 10.0.0.0/8");
    site.kukla(&["master"]).run().exits(1).says("fileserver.conf:3").says("allow_ip");
}
