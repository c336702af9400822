//! When a native function stands in for stdlib's. What each one does is in the conformance cases, on the real stdlib.

use crate::support::{Outcome, Run, Site, require};

/// A stdlib whose one function only says that Ruby ran.
fn site(version: &str, function: &str) -> Site {
    let metadata = format!(r#"{{"name": "puppetlabs-stdlib", "version": "{version}"}}"#);
    let code =
        format!("Puppet::Functions.create_function(:'{function}') {{ def {}(*) = 'from Ruby' }}", last(function));
    Site::for_puppet_7(&[
        ("facts.json", r#"{"fqdn": "legacy.example.com", "networking": {"fqdn": "web1.example.com"}}"#),
        ("modules/stdlib/metadata.json", &metadata),
        (&format!("modules/stdlib/lib/puppet/functions/{}.rb", function.replace("::", "/")), &code),
    ])
}

fn last(function: &str) -> &str {
    function.rsplit("::").next().unwrap()
}

fn compile(site: &Site, manifest: &str) -> Outcome {
    site.write("manifests/site.pp", manifest);
    site.kukla(&["compile", "web1.example.com", "--facts=facts.json", "--format=json"]).run()
}

#[test]
fn a_function_that_the_site_lacks_does_not_exist() {
    compile(&site("9.6.0", "pick"), "has_key({}, 'a')").exits(1).says("`has_key` was not found");
}

#[test]
fn ensure_packages_follows_the_major_version() {
    let ensure_of = |version, function: &str, before| {
        let manifest = format!("{before}\n{function}('git')\nfail(\"<${{Package['git']['ensure']}}>\")");
        compile(&site(version, function), &manifest)
    };
    let present = "package { 'git': ensure => present }";
    ensure_of("7.1.0", "ensure_packages", "").says("<present>");
    ensure_of("8.5.0", "ensure_packages", "").says("<installed>");
    ensure_of("8.5.0", "ensure_packages", present).exits(1).says("first declared here");
    ensure_of("9.6.0", "stdlib::ensure_packages", "").says("<installed>");
    ensure_of("9.6.0", "stdlib::ensure_packages", present).says("<present>");
}

#[test]
fn unknown_versions_and_odd_arguments_go_to_ruby() {
    if !require("ruby") {
        return;
    }
    let manifest = |argument| format!("notify {{ 'm': message => dirname({argument}) }}");
    compile(&site("8.5.0", "dirname"), &manifest("'/a/b'")).says(r#""message":"/a""#);
    compile(&site("8.5.0", "dirname"), &manifest("1")).says("from Ruby");
    for version in ["4.25.1", "10.0.0", "unknown"] {
        compile(&site(version, "dirname"), &manifest("'/a/b'")).says("from Ruby");
    }
}
