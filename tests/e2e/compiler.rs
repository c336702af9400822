//! What the evaluator does that Puppet cannot judge: its errors, its limits, and what classic sites keep.

use serde_json::{Value, json};

use crate::support::{Outcome, Run, Site};

fn compile_with(files: &[(&str, &str)], node: &str, flags: &[&str]) -> Outcome {
    let site = Site::new(files);
    site.write("facts.json", r#"{"kernel": "Linux", "hostname": "other"}"#);
    site.kukla(&["compile", node, "--facts=facts.json"]).args(flags).run()
}

fn classic(code: &str) -> Outcome {
    compile_with(&[("manifests/site.pp", code)], "web1.example.com", &["--format=json"])
}

fn modern(code: &str, flags: &[&str]) -> Outcome {
    compile_with(&[("code/environments/production/manifests/site.pp", code)], "web1.example.com", flags)
}

/// One parameter of each resource of a type, by title.
fn parameter(outcome: Outcome, type_name: &str, name: &str) -> Value {
    let catalog = outcome.exits(0).json();
    let resources = catalog["resources"].as_array().unwrap().iter().filter(|resource| resource["type"] == type_name);
    Value::Object(resources.map(|r| (r["title"].as_str().unwrap().into(), r["parameters"][name].clone())).collect())
}

#[test]
fn a_classic_node_matches_by_shortened_certname_but_never_by_a_fact() {
    let code = "node other { notify { 'fact': } }\nnode web1 { notify { 'short': message => $title } }";
    assert_eq!(parameter(classic(code), "Notify", "message"), json!({ "short": "web1" }));
    modern(code, &[]).exits(1).says("no node definition matches");
}

#[test]
fn a_classic_unquoted_mode_is_octal_digits() {
    let code = "define conf ($mode = 0640) { file { $title: mode => $mode } }
        File { mode => 600 }
        file { '/a': mode => 644; '/b': mode => 0755; '/c': ; '/d': mode => $kernel ? { default => 2775 } }
        conf { '/e': }";
    let modes = json!({ "/a": "644", "/b": "0755", "/c": "600", "/d": "2775", "/e": "0640" });
    assert_eq!(parameter(classic(code), "File", "mode"), modes);
    classic("$a = 420\n$b = 0644\nfile { '/a': mode => $b }").exits(1).says("could be 0644 or 420").says("site.pp:3");
}

#[test]
fn a_classic_append_leaves_the_outer_variable_alone() {
    let code = "$list = [1]\n$text = 'a'
        class c { $list += [2] $text += 'b' $new += [3] notify { 'in': message => [$list, $text, $new] } }
        include c notify { 'out': message => $list }";
    assert_eq!(parameter(classic(code), "Notify", "message"), json!({ "in": [[1, 2], "ab", [3]], "out": [1] }));
    modern(code, &[]).exits(1).says("`+=` works only in a classic site");
}

#[test]
fn a_classic_name_may_be_relative_but_an_absolute_one_wins() {
    let code = "class ntp { notify { 'absolute': } }
        class app::ntp { notify { 'shadow': } }
        class app::params { $port = 80 }
        define app::site { notify { $title: } }
        class app::server inherits params { notify { 'port': message => $params::port } }
        class app { include ntp, server site { 'relative': require => Class['server'] } }
        include app";
    assert_eq!(
        parameter(classic(code), "Notify", "message"),
        json!({ "absolute": null, "port": 80, "relative": null })
    );
    assert_eq!(parameter(classic(code), "App::Site", "require"), json!({ "relative": "Class[App::Server]" }));
    modern(code, &[]).exits(1).says("class `server` was not found");
}

#[test]
fn an_error_shows_its_line_and_the_declarations_that_led_there() {
    let code =
        "define vhost { fail('no port') }\nclass web { vhost { 'shop': } }\nclass role { include web }\ninclude role";
    let outcome = modern(code, &[]).exits(1).says("error: no port").says("1 | define vhost { fail('no port') }");
    let steps: Vec<_> = outcome.stderr.lines().filter_map(|line| line.split_once("= in ")?.1.split_once(',')).collect();
    assert_eq!(steps.iter().map(|(name, _)| *name).collect::<Vec<_>>(), ["Vhost[shop]", "Class[Web]", "Class[Role]"]);
    assert!(steps.iter().zip([2, 3, 4]).all(|((_, place), line)| place.ends_with(&format!("site.pp:{line}"))));
}

#[test]
fn an_unknown_name_gets_the_nearest_one() {
    for (code, nearest) in [
        ("class apache {}\ninclude apach", "apache"),
        ("file { '/a': contnet => '' }", "content"),
        ("define d ($port = 1) {}\nd { 'a': prot => 2 }", "port"),
        ("$listen = 1\nnotice($lisen)", "listen"),
        ("class c { $listen = 1 }\ninclude c\nnotice($c::lisen)", "c::listen"),
        ("notise('a')", "notice"),
        ("pacakge { 'a': }", "package"),
        ("notice(1 =~ Integr)", "Integer"),
        ("package { 'nginx': }\nnotify { 'a': require => Package['ngnix'] }", "nginx"),
    ] {
        modern(code, &["--strict_variables"]).exits(1).says(&format!("did you mean `{nearest}`?"));
    }
}

#[test]
fn no_error_or_preview_prints_a_secret() {
    for (code, exit) in [
        ("fail($s)", 1),
        ("fail([{ a => $s }])", 1),
        ("notice($s ? { 1 => 2 })", 1),
        ("define d (Integer $p) {}\nd { 'a': p => $s }", 1),
        ("notify { $s: }", 1),
        ("notify { 'a': require => $s }", 1),
        ("notify { 'a': tag => $s }", 1),
        ("notice($s + 1)", 1),
        ("include $s", 1),
        ("notice($s)\nnotify { 'a': message => $s; 'b': message => [$s] }", 0),
    ] {
        let files = [("manifests/a.pp", "$s = Sensitive('hunter2')"), ("manifests/b.pp", code)];
        compile_with(&files, "web1", &["--manifest=$confdir/manifests"]).exits(exit).never_says("hunter2");
    }
}

#[test]
fn compatibility_picks_the_version_and_its_strictness() {
    let version =
        "notify { 'v': message => [$serverversion[0], $server_facts['serverversion'][0], $settings::strict] }";
    let message = |flag| parameter(modern(version, &["--format=json", flag]), "Notify", "message");
    assert_eq!(message("--compatibility=7"), json!({ "v": ["7", "7", "warning"] }));
    assert_eq!(message("--compatibility=8"), json!({ "v": ["8", "8", "error"] }));
    for code in ["notice($unknown)", "notice('1' + 1)"] {
        modern(code, &[]).exits(0).says("Warning");
        modern(code, &["--compatibility=8"]).exits(1);
    }
}

#[test]
fn config_version_names_the_catalog() {
    let files = [("code/environments/production/environment.conf", "config_version = /bin/echo $environment-7")];
    assert_eq!(compile_with(&files, "web1", &["--format=json"]).exits(0).json()["version"], "production-7");
}

#[test]
fn a_config_version_that_hangs_or_fails_fails_the_compile() {
    for (line, complaint) in [("/bin/sleep 600", "exceeded its timeout of 1 s"), ("/bin/false", "it returned 1")] {
        let setting = format!("config_version = {line}");
        let files = [("code/environments/production/environment.conf", setting.as_str())];
        compile_with(&files, "web1", &["--config_version_timeout=1"]).exits(1).says(complaint);
    }
}

#[test]
fn runaway_code_meets_a_limit() {
    let doubled = |step: &str| format!("$v = Integer[1, 99].reduce([1]) |$m, $n| {{ {step} }}\nnotice($v == $v)");
    for (code, limit) in [
        ("function f() { f() }\nf()".into(), "levels deep"),
        ("$t = '<%= inline_epp($t) %>'\nnotice(inline_epp($t))".into(), "levels deep"),
        ("define d { d { \"${title}x\": } }\nd { 'x': }".into(), "after 1000 rounds"),
        ("class a inherits b {}\nclass b inherits a {}\ninclude a".into(), "inherits from itself"),
        ("Integer[1, 999].reduce([]) |$m, $n| { [$m] }".into(), "nested more than 100 levels"),
        (doubled("[$m, $m]"), "grew past 10000000 items"),
        (doubled("[1, 2].map |$i| { $m }"), "grew past 10000000 items"),
        (doubled("$m << $m"), "grew past 10000000 items"),
        ("Integer[1, 99].reduce('ab') |$m, $n| { \"${m}${m}\" }".into(), "grew past 128 MiB"),
    ] {
        modern(&code, &[]).exits(1).says(limit);
    }
}

#[test]
fn the_profile_names_what_ran() {
    let code = "define site { notice(inline_epp('x')) }\nclass web ($port = 80) { site { ['a', 'b']: } }\ninclude web";
    modern(code, &["--profile"])
        .exits(0)
        .says("1x  web")
        .says("2x  site")
        .says("2x  inline_epp")
        .says("Ran in Ruby: 0");
}
