//! What the previews, a master and an agent say of encrypted values, and of passwords in the clear.

use std::process::Command;

use serde_json::json;

use super::CODE;
use crate::support::{Applicant, Master, Outcome, Run, Site, require};

const HIERA: &str = "{version: 5, hierarchy: [{name: all, lookup_key: eyaml_lookup_key, path: all.yaml,
    options: {pkcs7_private_key: $ROOT/keys/private_key.pkcs7.pem}}]}";
const OLD: &str = "walrus\"old";
const NEW: &str = "walrus\"new";
/// The start of both: as it is, in Base64, and backwards.
const TRACES: [&str; 3] = ["walrus", "d2FscnVz", "surlaw"];
const ENCODING: &str = "$key = lookup('key')
    $encoded = String(Binary($key, '%s'), '%B')
    notice($key)
    file { '$ROOT/out': content => \"${encoded} ${key.split('').reverse_each.map |$it| { $it }.join}\" }
    exec { shellquote('/bin/true', $key): }
    if $facts['fails'] { fail(\"refused ${encoded}\") }";

/// The same code in `before` and `production`, with another secret in each.
fn site(code: &str) -> Site {
    require("eyaml");
    let site = Site::new(&[("facts/n.json", "{}"), ("puppet.conf", "environmentpath = $confdir/environments")]);
    let eyaml = |words: &[&str]| Command::new("eyaml").args(words).current_dir(site.root()).run().exits(0).stdout;
    eyaml(&["createkeys"]);
    for (folder, secret) in [("environments/before", OLD), (CODE, NEW)] {
        let cipher = eyaml(&["encrypt", "--output=string", "--string", secret]);
        site.write(&format!("{folder}/hiera.yaml"), HIERA);
        site.write(&format!("{folder}/data/all.yaml"), &format!("key: {cipher}"));
        site.write(&format!("{folder}/manifests/site.pp"), code);
    }
    site
}

#[track_caller]
fn discreet(outcome: Outcome) -> Outcome {
    TRACES.iter().fold(outcome, |outcome, trace| outcome.never_says(trace))
}

#[track_caller]
fn preview(site: &Site, line: &str) -> Outcome {
    discreet(site.kukla(&Vec::from_iter(line.split(' '))).arg("--facts=facts").run())
}

fn lose_key(site: &Site) {
    std::fs::remove_dir_all(site.path("keys")).unwrap();
}

#[test]
fn no_encoding_shows_a_secret_and_no_key_is_needed() {
    let site = site(ENCODING);
    let real = site.kukla(&["compile", "n", "--facts=facts", "--format=json"]).run().exits(0);
    assert!(real.stdout.contains("d2FscnVz") && !real.stderr.contains("walrus"), "{}", real.stderr);
    site.write("catalogs/n.json", &real.stdout);
    preview(&site, "diff --against-catalogs=catalogs --exit-code").exits(0);
    preview(&site, "diff --against-catalogs=catalogs before --exit-code").exits(1).says("content => [hidden]");
    preview(&site, "compile n --format=json --fact=fails=true").exits(1).says("refused");
    for has_key in [true, false] {
        if !has_key {
            lose_key(&site);
        }
        preview(&site, "diff before production --exit-code").exits(1).says("1 node would change").says("content");
        preview(&site, "diff production production --exit-code").exits(0);
        preview(&site, "compile n").exits(0).says("stand-ins").says("Exec[/bin/true [hidden]]");
        preview(&site, "compile n --fact=fails=true").exits(1).says("refused");
        let explain = format!("explain n File[{}]", site.path("out").display());
        for line in ["compile --all", "graph n --resources", "lookup key --node=n", &explain] {
            preview(&site, line).exits(0);
        }
    }
    preview(&site, "diff --against-catalogs=catalogs").says("could not be compared");
}

#[test]
fn a_stand_in_that_misleads_the_code_is_pointed_out() {
    let code = "if lookup('key') =~ /^w/ { file { '/a': mode => '0600', content => lookup('key').upcase.downcase } }";
    let site = site(code);
    preview(&site, "compile n").exits(0).says("a stand-in changes what the code does");
    preview(&site, "diff before production").says("~ File[/a]").says("stand-ins give another result");
    site.write(&format!("{CODE}/manifests/typed.pp"), "assert_type(Pattern[/^w/], lookup('key'))");
    preview(&site, "compile n").exits(0).says("most values are hidden").says("'0600'");
    lose_key(&site);
    preview(&site, "compile n").exits(1).says("replaced by stand-ins");
    preview(&site, "diff before before --exit-code").exits(1).says("site.pp:1 tests an encrypted value");
}

#[test]
fn a_master_tells_no_secret_to_its_log_an_agent_or_a_preview() {
    let site = site(&format!("{ENCODING}\nif $facts['picky'] and $key =~ /^w/ {{ fail($encoded) }}"));
    let master = Master::start_with(&site, &["--autosign=true"]);
    let applicant = Applicant::new("n");
    applicant.apply(&master).is(200);
    let ask = |facts| master.holder(&applicant.identity(&master)).catalog_in("production", "n", facts);
    assert!(ask(json!({})).is(200).body.contains("d2FscnVz"));
    let errors = [json!({"fails": true}), json!({"picky": true})].map(|facts| ask(facts).is(500).body);
    assert!(errors[0].contains("refused") && errors[1].contains("line: 7"), "{errors:?}");
    preview(&site, &format!("compile n --master=localhost:{} --certname=localhost", master.port))
        .exits(0)
        .says("[hidden]");
    for text in errors.into_iter().chain([master.process.log()]) {
        assert!(!TRACES.iter().any(|trace| text.contains(trace)), "{text}");
    }
}

#[test]
fn a_document_that_holds_decrypted_values_shows_them_only_when_asked() {
    let site = site(ENCODING);
    let master = Master::start_with(&site, &["--autosign=true"]);
    let settings = format!("certname = n\nserver = localhost\nserverport = {}\nkey_type = ec", master.port);
    let node = Site::new(&[("puppet.conf", &settings)]);
    node.kukla(&["agent", "--test"]).run().exits(2);
    discreet(node.kukla(&["document", "show"]).run()).exits(0).says("/out");
    node.kukla(&["document", "show", "--show-secrets"]).run().says("d2FscnVz");
}

#[test]
fn a_password_in_the_clear_is_in_no_error_or_notice() {
    let code =
        "class app(String $pin, Integer[0, 9] $password) { notice(\"as ${pin}\", lookup('db_token')) } include app";
    let site = Site::for_puppet_7(&[("manifests/site.pp", code), ("hiera.yaml", "version: 5"), ("facts/n.json", "{}")]);
    let with = |data: &str, line: &str| {
        site.write("data/common.yaml", &format!("{{db_token: walrus, {data}}}"));
        preview(&site, line).never_says("73914")
    };
    with("app::pin: 73914, app::password: 1", "compile n").exits(1).says("expects String, got Integer");
    with("app::pin: x, app::password: 73914", "compile n --format=json").exits(1).says("expects Integer[0, 9]");
    with("app::pin: x, app::password: 1", "compile n").exits(0).says("as x [hidden]");
    with("", "lookup db_token --node=n").exits(0).says("redacted");
}
