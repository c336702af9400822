//! What the evaluator does that Puppet cannot judge: its errors, its limits, and where it differs on purpose.

use serde_json::{Value, json};

use crate::support::{Outcome, Run, Site};

fn compile_with(files: &[(&str, &str)], node: &str, flags: &[&str]) -> Outcome {
    let site = Site::new(files);
    site.write("facts.json", r#"{"kernel": "Linux", "hostname": "other", "domain": "example.com"}"#);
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

/// A site in the classic layout that says that it is written for Puppet 7.
fn classic_7(code: &str) -> Outcome {
    compile_with(&[("manifests/site.pp", code)], "web1.example.com", &["--format=json", "--compatibility=7"])
}

#[test]
fn a_node_never_matches_by_a_fact() {
    let by_fact = "node other { notify { 'fact': } }\nnode default { }";
    classic(by_fact).exits(1).says("only by its facts, as `other.example.com`").says("site.pp:1");
    let by_name = format!("{by_fact}\nnode web1 {{ notify {{ 'short': message => $title }} }}");
    assert_eq!(parameter(classic(&by_name), "Notify", "message"), json!({ "short": "web1" }));
    let exact = ["--format=json", "--strict_hostname_checking=true"];
    let outcome = compile_with(&[("manifests/site.pp", &by_name)], "web1.example.com", &exact);
    assert_eq!(parameter(outcome, "Notify", "message"), json!({}));
}

#[test]
fn a_classic_site_in_dialect_7_fails_wherever_it_leans_on_puppet_3() {
    let classes = "class app::params { $port = 80 }\ndefine app::site { }\ninclude app::params, app\n";
    for (code, reason) in [
        ("node web1 { }\nnode default { }".to_owned(), "matches `web1.example.com` only as `web1`"),
        ("file { '/a': mode => 644 }".into(), "mode must be a string"),
        (format!("{classes}class app {{ include params }}"), "`params` means `app::params` only in Puppet 3"),
        (format!("{classes}class app {{ notice($params::port) }}"), "`params` means `app::params`"),
        (format!("{classes}class app {{ notice(defined(Class['params'])) }}"), "`params` means `app::params`"),
        (format!("{classes}class app {{ notice(defined('site')) }}"), "`site` means `app::site`"),
        ("$a = [1] class c { $a += [2] }".into(), "there is no operator `+=`"),
    ] {
        classic(&code).exits(0);
        classic_7(&code).exits(1).says(reason).says("compatibility = 3");
    }
}

#[test]
fn a_directory_environment_gives_an_unmatched_node_the_default() {
    let code = "node web1 { notify { 'short': } }\nnode default { notify { 'default': } }";
    assert_eq!(parameter(modern(code, &["--format=json"]), "Notify", "message"), json!({ "default": null }));
}

#[test]
fn a_node_in_a_file_that_the_main_manifests_autoload_is_refused() {
    let files =
        [("manifests/site.pp", "include web"), ("modules/web/manifests/init.pp", "class web { }\nnode default { }")];
    compile_with(&files, "web1.example.com", &[]).exits(1).says("defines a node").says("init.pp:2");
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
fn a_null_among_the_facts_is_an_empty_string() {
    let code = "notify { 'x': message => [$facts['top'], $deep['list'][0], $deep['kept']] }";
    let site = Site::new(&[("code/environments/production/manifests/site.pp", code)]);
    site.write("facts.json", r#"{"top": null, "deep": {"list": [null], "kept": false}}"#);
    let outcome = site.kukla(&["compile", "web1", "--facts=facts.json", "--format=json"]).run();
    assert_eq!(parameter(outcome, "Notify", "message"), json!({"x": ["", "", false]}));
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

#[test]
fn only_a_pure_command_is_kept_and_only_while_it_is_the_same() {
    let program =
        |word: &str| format!("#!/bin/sh\necho \"$1\" >> $ROOT/runs\nprintf '{word} %s' \"$1\"\ntest \"$1\" != bad");
    let code = "[1, 1, 2].each |$i, $n| { notify { \"n${i}\": message => generate('$ROOT/tool', $n) } }";
    let site = Site::for_puppet_7(&[("manifests/site.pp", code), ("tool", &program("old"))]);
    let pure = format!("--pure_commands=/bin/other, {}", site.path("tool").display());
    let runs_for = |flag: &str, exit: i32, text: &str| {
        site.write("runs", "");
        site.kukla(&["compile", "web", "--format=json", flag]).run().exits(exit).says(text);
        site.read("runs")
    };
    assert_eq!(runs_for("--profile", 0, "name it in `pure_commands`"), "1\n1\n2\n");
    assert_eq!(runs_for(&pure, 0, "old 2"), "1\n2\n");
    assert_eq!(runs_for(&pure, 0, "old 2"), "");
    site.write("tool", &program("new"));
    assert_eq!(runs_for(&pure, 0, "new 2"), "1\n2\n");
    site.write("manifests/site.pp", "generate('$ROOT/tool', 'bad')");
    for _ in 0..2 {
        assert_eq!(runs_for(&pure, 1, "failed with exit code 1"), "bad\n");
    }
}
