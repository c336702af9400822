use super::{AccessList, Client};
use crate::config::Config;
use crate::config::tests::{allows, load, node};
use crate::x509::{AltName, Subject};

fn with_rules(text: &str) -> Config {
    load(&[("auth.conf", text)], &[]).unwrap()
}

fn admits(lines: &str, name: Option<&str>, address: &str) -> bool {
    let mut list = AccessList::default();
    for (word, value) in lines.split("; ").filter_map(|line| line.split_once(' ')) {
        list.add(word, value).unwrap();
    }
    list.admits(Client { name, address: address.parse().unwrap() }, &[]).unwrap()
}

#[test]
fn the_most_exact_entry_decides_wherever_it_stands() {
    for (lines, expected) in [
        ("", false),
        ("allow *; deny web.a.org", true),
        ("allow *.org; deny *.a.org", false),
        ("deny *.org; allow *.a.org", true),
        ("allow *.a.org; deny *.a.org", false),
        ("deny *.a.org; allow db, WEB.a.org", true),
        ("allow *.b.org, *.eb.a.org, a.org", false),
        ("allow /^web\\./", true),
        ("allow *.a.org; deny /web/", false),
        ("allow 10.1.2.3", false),
        ("deny *.a.org; allow_ip 10.1.*", true),
        ("deny web.a.org; allow_ip 10.0.0.0/8", false),
        ("deny web.a.org; allow_ip 10.1.2.3", true),
        ("allow_ip 10.0.0.0/8; deny_ip 10.1.2.0/24", false),
        ("allow_ip 10.2.*, fe80::/10", false),
    ] {
        assert_eq!(admits(lines, Some("web.a.org"), "::ffff:10.1.2.3"), expected, "{lines}");
    }
    assert!(admits("allow_ip 10.*", None, "10.1.2.3"));
    assert!(!admits("allow /./", None, "10.1.2.3") && !admits("allow_ip 10.*; deny db", None, "10.1.2.3"));
}

#[test]
fn a_sites_rules_come_before_the_defaults_and_replace_those_of_their_path() {
    let config = with_rules(
        "path ~ ^/file_(metadata|content)/hosts/([^/]+)/\nallow $2.a.org # its own\n\n\
         path /file_metadata/lists\nmethod search\n\n\
         path /certificate_status\nmethod find, search\nauth no\nallow_ip 10.1.0.0/16\n\n\
         path /certificate_request\nmethod find\nallow *\n\n\
         path /file_bucket_file\nmethod find\n",
    );
    let web = Subject { alt_names: vec![AltName::parse("db.a.org")], ..node("web.a.org") };
    for (request, expected) in [
        ("GET /puppet/v3/file_content/hosts/web/key", [false, true]),
        ("GET /puppet/v3/file_content/hosts/db/key", [false, false]),
        ("GET /puppet/v3/file_metadatas/hosts/db/key", [false, false]),
        ("GET /puppet/v3/file_metadata/lists", [false, true]),
        ("POST /puppet/v3/file_metadatas/lists", [false, false]),
        ("GET /puppet-ca/v1/certificate_statuses/any", [true, true]),
        ("PUT /puppet-ca/v1/certificate_status/web", [false, false]),
        ("PUT /puppet-ca/v1/certificate_request/new", [false, false]),
        ("GET /puppet/v3/file_bucket_file/md5/a", [false, false]),
        ("HEAD /puppet/v3/file_bucket_file/md5/a", [false, true]),
        ("POST /puppet/v3/catalog/web.a.org", [false, true]),
        ("POST /puppet/v3/catalog/db.a.org", [false, false]),
        ("GET /puppet/v3/environments", [false, true]),
        ("POST /puppet-ca/v1/certificate_renewal", [false, true]),
        ("POST /puppet/v4/catalog", [false, false]),
    ] {
        assert_eq!([None, Some(&web)].map(|caller| allows(&config, caller, request)), expected, "{request}");
    }
}

#[test]
fn a_url_with_no_environment_must_be_allowed_in_all() {
    let config = with_rules("path /catalog\nenvironment secret\nallow db\npath /facts\nenvironment test\nallow *");
    for (request, expected) in [
        ("POST /puppet/v3/catalog/web?environment=production", true),
        ("POST /puppet/v3/catalog/web?environment=&environment=secret&environment=production", false),
        ("POST /puppet/v3/catalog/web", false),
        ("GET /puppet/v3/facts/db?environment=test", true),
        ("GET /puppet/v3/facts/db", false),
    ] {
        assert_eq!(allows(&config, Some(&node("web")), request), expected, "{request}");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (text, complaint) in [
        ("allow *", "line 1: `allow` comes before any `path`"),
        ("path catalog", "line 1: expected `path /prefix`"),
        ("path /\nmethod get", "line 2: `method` must be"),
        ("path /\nauth maybe", "not `maybe`"),
        ("path /\npermit *", "`permit` is not supported"),
        ("path /\nallow 10.0.0.0/8", "write `allow_ip`"),
        ("path /\nallow_ip 10.0.0.0/33", "is not an address"),
        ("path ~ /(.*)\nallow *.$1", "mixes a pattern"),
    ] {
        let error = format!("{:#}", load(&[("auth.conf", text)], &[]).err().unwrap());
        assert!(error.contains(complaint), "{error}");
    }
    assert!(with_rules("path /\nallow *\ndeny db").warnings[0].contains("auth.conf:1: `deny` has no effect"));
    let later = with_rules("path /puppet/v3/catalog\nallow *");
    assert!(later.auth_conf.is_none() && later.warnings[0].contains("has no effect"));
}
