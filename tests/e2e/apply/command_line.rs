//! Flags, exit codes, and what a run tells its operator.

use super::apply;
use crate::support::{Run, Site};

#[test]
fn a_failed_resource_changes_the_exit_code_only_when_details_are_asked_for() {
    let site = Site::new(&[]);
    let code = "notify { 'hello': } exec { '/bin/false': }";
    site.kukla(&["apply", "-e", code]).run().exits(0).says("Notice: hello").says("returned 1 instead of one of [0]");
    site.kukla(&["apply", "--test", "--summarize", "-e", code]).run().exits(6).says("Failed: 1");
    site.kukla(&["apply", "missing.pp"]).run().exits(1).says("there is no manifest missing.pp");
}

#[test]
fn a_compiled_catalog_can_be_applied() {
    let site = Site::new(&[("manifests/site.pp", "file { '$ROOT/out': content => 'compiled' }")]);
    site.write("catalog.json", &site.kukla(&["compile", "web1", "--format=json"]).run().exits(0).stdout);
    site.kukla(&["apply", "--catalog", "catalog.json"]).run().exits(0);
    assert_eq!(site.read("out"), "compiled");
}

#[test]
fn the_classifier_outranks_the_environment_flag() {
    let site = Site::new(&[
        ("enc", "#!/bin/sh\necho 'environment: chosen'"),
        ("code/environments/asked/environment.conf", ""),
        ("code/environments/chosen/environment.conf", ""),
    ]);
    let apply = || site.kukla(&["apply", "--environment=asked", "-e", "notice(\"in ${environment}!\")"]);
    apply().run().exits(0).says("in asked!");
    let classified = apply().args(["--node_terminus=exec", "--external_nodes=$confdir/enc"]).run();
    classified.exits(0).says("in chosen!").says("so asked is not used");
}

#[test]
fn an_external_classifier_adds_its_classes() {
    let site = Site::new(&[("enc", "#!/bin/sh\necho 'classes: [web]'")]);
    let classifier = format!("--external_nodes={}", site.path("enc").display());
    apply(&site, "class web { notify { 'classified': } }").args(["--node_terminus=exec", &classifier]).run().exits(2);
}

#[test]
fn a_cycle_is_a_path_with_files_and_lines() {
    let site = Site::new(&[]);
    let code = "notify { 'a': require => Notify['b'] }\nnotify { 'b': require => Notify['a'] }\nnotify { 'free': }";
    let [a, b] =
        [("a", 1), ("b", 2)].map(|(name, line)| format!("Notify[{name}] ({}:{line})", site.path("site.pp").display()));
    apply(&site, code).run().exits(1).says(&format!("{a}\n  => {b}\n  => {a}")).never_says("free");
}

#[test]
fn one_invalid_resource_refuses_the_catalog_before_any_change() {
    let site = Site::new(&[]);
    for (invalid, complaint) in [
        ("file { '$ROOT/b': mode => 'rwx' }", "`rwx` is not a file mode"),
        ("file { '$ROOT/b': backup => 'nowhere' }", "there is no filebucket `nowhere`"),
        ("notify { 'b': schedule => 'sometimes' }", "there is no schedule `sometimes`"),
        ("package { '--purge': provider => apt }", "starts with `-`"),
    ] {
        apply(&site, &format!("file {{ '$ROOT/a': ensure => file }}\n{invalid}"))
            .run()
            .exits(1)
            .says(complaint)
            .says("site.pp:2");
        assert!(!site.path("a").exists());
    }
}

#[test]
fn diffs_are_shown_on_request_and_secrets_never() {
    let site = Site::new(&[("plain", "old\n"), ("secret", "hunter1\n")]);
    let code = "file { '$ROOT/plain': content => \"new\\n\" }
        file { '$ROOT/secret': content => Sensitive('hunter2'), validate_cmd => '/bin/cat % && false' }
        exec { '/bin/echo $TOKEN; false': environment => [Sensitive('TOKEN=hunter3')] }";
    apply(&site, code).arg("--noop").run().exits(0).never_says("+new");
    apply(&site, code).args(["--show_diff", "--debug"]).run().exits(6).says("-old\n+new").never_says("hunter");
}

#[test]
fn resource_prints_code_and_can_change_first() {
    let site = Site::new(&[("hosts", "192.0.2.1 db\n")]);
    let (path, target) = (site.path("made"), format!("target={}", site.path("hosts").display()));
    let file = |more: &[&str]| site.kukla(&["resource", "file", path.to_str().unwrap()]).args(more).run().exits(0);
    file(&[]).says("  ensure   => 'absent',\n  provider => 'posix',\n}");
    file(&["ensure=directory", "mode=0750"]).says("ensure   => 'directory'").says("mode     => '0750'");
    site.kukla(&["resource", "host", "db", &target, "--to_yaml"])
        .run()
        .exits(0)
        .says("  db:\n    ensure: present\n    ip: 192.0.2.1");
    site.kukla(&["resource", "user"])
        .env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")
        .run()
        .exits(0)
        .says("user { 'root':");
    site.kukla(&["resource", "exec"]).run().exits(1).says("cannot be listed");
}

#[test]
fn logdest_takes_the_log_and_the_error_that_ends_a_run() {
    let site = Site::new(&[]);
    let [text, json] = ["logs/run.log", "run.jsonl"].map(|name| format!("--logdest={}", site.path(name).display()));
    apply(&site, "notify { 'first': }").args([&text, &json]).run().exits(2).never_says("first");
    apply(&site, "notify { 'second': }").args([&text, "--logdest=console"]).run().exits(2).says("Notice: second");
    apply(&site, "fail('third')").arg(&text).run().exits(1).says("third");
    let log = site.read("logs/run.log");
    assert!(["(notice): first\n", "(notice): second\n", "third"].iter().all(|part| log.contains(part)), "{log}");
    assert!(site.read("run.jsonl").contains(r#"{"level":"notice","message":"first","#));
    apply(&site, "").arg("--logdest=run.log").run().exits(1).says("console, syslog or an absolute path");
}

#[test]
fn a_mount_of_fileserver_conf_is_served_without_a_master() {
    let site = Site::new(&[("fileserver.conf", "[extra]\npath $ROOT/extra"), ("extra/motd", "hello")]);
    apply(&site, "file { '$ROOT/copy': source => 'puppet:///extra/motd' }").run().exits(2);
    assert_eq!(site.read("copy"), "hello");
}
