//! What decides the exit code of `kukla validate` on a site.

use std::process::Command;

use super::findings;
use crate::support::{Run, Site};

const BROKEN: &str = "{ notify { 'a': bad => 1 } }";

/// A control repository in the folder `repo`, whose every third-party class has an error.
fn site(profile: &str) -> Site {
    let site = Site::new(&[
        ("repo/environment.conf", "modulepath = site:modules"),
        ("repo/Puppetfile", "mod 'them-apache', '1.0.0'"),
        ("repo/hiera.yaml", "version: 5\nhierarchy: [{ name: A, path: a.yaml }]"),
        ("repo/manifests/site.pp", "include profile"),
        ("repo/site/profile/metadata.json", r#"{"name": "us-profile"}"#),
        ("repo/site/profile/manifests/init.pp", &format!("class profile {{ {profile} }}")),
        ("repo/modules/ntp/metadata.json", r#"{"name": "them-ntp"}"#),
        ("repo/modules/ntp/manifests/init.pp", "class ntp { contain ntp::config }"),
        ("repo/modules/ntp/manifests/config.pp", &format!("class ntp::config {BROKEN}")),
        ("repo/modules/apache/manifests/init.pp", &format!("class apache {BROKEN}")),
        ("repo/modules/apache/manifests/mod/ssl.pp", &format!("class apache::mod::ssl {BROKEN}")),
    ]);
    site.write("repo/modules/apache/lib/puppet/functions/apache/f.rb", "def (");
    site
}

fn validate(site: &Site) -> Command {
    let mut command = site.kukla(&["validate"]);
    command.current_dir(site.path("repo"));
    command
}

fn faulty_files(site: &Site) -> Vec<String> {
    findings(&mut validate(site)).iter().filter_map(|line| Some(line.split_once(':')?.0.into())).collect()
}

#[test]
fn unreached_third_party_code_does_not_fail_a_site() {
    let site = site("package { 'ntp': }");
    validate(&site).run().exits(0).says("does not reach has 4 errors, 0 warnings").says(": 0 errors");
    validate(&site).arg("--all").run().exits(1).says(": 4 errors");
    validate(&site).arg("modules/ntp").run().exits(1).says(": 1 error");
}

#[test]
fn third_party_code_is_reached_by_names_in_code_and_data() {
    for (code, file) in [
        ("include ntp", "modules/ntp/manifests/config.pp"),
        ("$class = 'ntp' include $class", "modules/ntp/manifests/config.pp"),
        ("include \"apache::mod::${facts['a']}\"", "modules/apache/manifests/mod/ssl.pp"),
        ("apache::f()", "modules/apache/lib/puppet/functions/apache/f.rb"),
    ] {
        assert_eq!(faulty_files(&site(code)), [file], "{code}");
    }
    let site = site("lookup('classes').include");
    site.write("repo/data/a.yaml", "classes: [apache]");
    assert_eq!(faulty_files(&site), ["modules/apache/manifests/init.pp"]);
}

#[test]
fn a_condition_in_third_party_code_makes_a_warning() {
    let site = site("if $facts['a'] { include ntp }");
    validate(&site).run().exits(1).says(": 1 error, 0 warnings");
    site.write("repo/modules/ntp/manifests/init.pp", "class ntp ($on = true) { if $on { contain ntp::config } }");
    validate(&site).run().exits(0).says(": 0 errors, 1 warning");
}

#[test]
fn own_code_comes_first_and_causes_before_effects() {
    let site = site("include ntp, profile::ghost");
    site.write("repo/site/profile/manifests/z.pp", "class profile::y { }");
    let report = validate(&site).arg("--format=json").run().exits(1).json();
    let order = report["findings"].as_array().unwrap().iter().map(|it| format!("{} {}", it["code"], it["rule"]));
    let expected = ["own misplaced-definition", "own unknown-class", "reached unknown-parameter"];
    assert_eq!(order.map(|line| line.replace('"', "")).collect::<Vec<_>>(), expected);
}

#[test]
fn a_comment_silences_a_rule_for_one_line() {
    let site = site(
        "
        include profile::a # kukla:ignore unknown-type, unknown-class since it is private
        include profile::b
        # kukla:ignore unknown-class
        include profile::c
        include profile::d # kukla:ignore unknown-clas
        ",
    );
    let expected = ["3 error: unknown-class", "6 error: unknown-class", "6 warning: silencer"];
    assert_eq!(findings(&mut validate(&site)), expected.map(|it| format!("site/profile/manifests/init.pp:{it}")));
}

#[test]
fn a_file_silences_rules_for_paths() {
    let site = site("include ntp, apache, profile::ghost");
    let list = "\u{feff}# Reported upstream\r\nmodules/ntp/\r\nmodules/*/manifests/*.pp syntax\r\nsite unknown-class # soon\r\n";
    site.write("repo/.kuklaignore", list);
    assert_eq!(faulty_files(&site), ["modules/apache/manifests/init.pp"]);
    site.write("repo/.kuklaignore", "site unknown-clas");
    validate(&site).run().exits(1).says(".kuklaignore:1").says("did you mean `unknown-class`?");
}

#[test]
fn puppet_8_is_not_warned_of_puppet_3() {
    let site = site("$a = '' if $a { notice(1) }");
    validate(&site).run().exits(0).says(": 0 errors, 1 warning");
    validate(&site).arg("--compatibility=8").run().exits(0).says(": 0 errors, 0 warnings");
}
