//! One node or environment never harms another.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::open_site;
use crate::support::{Caller, Master, Reply, Site, require, wait_until};

/// Leaves its process's number in `hung/`, and never ends.
const HANG: &str = "#!/bin/sh\ntouch $ROOT/hung/$$\nwhile [ -e $ROOT ]; do sleep 0.2; done";

fn environment(site: &Site, name: &str, manifest: &str, ruby: &str) {
    let function = format!("Puppet::Functions.create_function(:run) {{ def run; {ruby}; end }}");
    site.write(&format!("code/environments/{name}/lib/puppet/functions/run.rb"), &function);
    site.write(&format!("code/environments/{name}/manifests/site.pp"), manifest);
}

fn is_running(process: &str) -> bool {
    let status = fs::read_to_string(Path::new("/proc").join(process).join("status"));
    status.is_ok_and(|status| !status.contains("zombie"))
}

fn hung(site: &Site) -> Vec<String> {
    fs::read_dir(site.path("hung")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn wait_for_metric(node: &Caller, line: &str) {
    wait_until(line, || node.ask("GET /metrics").body.contains(&format!("kukla_{line}\n")).then_some(()));
}

#[test]
fn requests_that_hang_hold_up_nobody_else() {
    require("ruby");
    let wait = "#!/bin/sh\ntouch $ROOT/hung/$$\nwhile [ -e $ROOT/hold ]; do sleep 0.1; done";
    let classifier = "#!/bin/sh\n[ $1 = unlucky ] && $ROOT/wait\necho '{}'";
    let site = open_site(&[("wait", wait), ("enc", classifier), ("hold", "")]);
    fs::create_dir(site.path("hung")).unwrap();
    site.write(
        "puppet.conf",
        "node_terminus = exec\nexternal_nodes = $ROOT/enc\ncompile_threads = 1\nruby_timeout = 0",
    );
    environment(&site, "production", "if $facts['slow'] { generate('$ROOT/wait') }", "");
    environment(&site, "test", "run()", "`$ROOT/wait`");
    let master = Master::start(&site);
    let hangs = [("unlucky", "production"), ("slow", "production"), ("tester", "test")];
    let nodes = hangs.map(|(name, _)| master.enrol(name));
    thread::scope(|scope| {
        for (node, (name, environment)) in nodes.iter().zip(hangs).cycle().take(6) {
            scope.spawn(move || node.catalog_in(environment, name, json!({"slow": true})).is(200));
        }
        wait_for_metric(&nodes[0], "compile_queue 6");
        wait_until("one request of each node", || (hung(&site).len() == 3).then_some(()));
        master.enrol("web").catalog("web").is(200);
        nodes[2].catalog("tester").is(200);
        assert_eq!(hung(&site).len(), 3);
        fs::remove_file(site.path("hold")).unwrap();
    });
}

#[test]
fn a_compile_ends_with_all_that_it_started_when_its_client_leaves() {
    require("ruby");
    let site = open_site(&[("hang", HANG), ("puppet.conf", "ruby_timeout = 0")]);
    environment(&site, "ruby", "run()", "`$ROOT/hang`");
    environment(&site, "command", "generate('$ROOT/hang')", "");
    let master = Master::start(&site);
    let node = master.enrol("web");
    for name in ["ruby", "command"] {
        fs::create_dir(site.path("hung")).unwrap();
        let mut patience = Duration::from_millis(250);
        while hung(&site).is_empty() {
            patience *= 2;
            let request = node.request(&format!("GET /puppet/v3/catalog/web?environment={name}"));
            assert!(request.timeout(patience).send().unwrap_err().is_timeout());
        }
        wait_for_metric(&node, "compile_queue 0");
        wait_until("the command's end", || hung(&site).iter().all(|it| !is_running(it)).then_some(()));
        fs::remove_dir_all(site.path("hung")).unwrap();
    }
}

#[test]
fn whatever_needs_too_much_memory_fails_alone() {
    require("ruby");
    let site = open_site(&[("puppet.conf", "max_request_memory = 16")]);
    let megabyte = r#"$mb = Integer[1, 20].reduce('x') |$s, $_i| { "${s}${s}" }"#;
    environment(&site, "production", "", "");
    environment(&site, "strings", &format!(r#"{megabyte} $all = Integer[1, 99].map |$i| {{ "${{mb}}${{i}}" }}"#), "");
    let resources = r#"Integer[1, 99].each |$i| { notify { "n${i}": message => $mb } }"#;
    environment(&site, "catalog", &format!("{megabyte} {resources}"), "");
    environment(&site, "function", &format!("{megabyte} $all = $mb.split('')"), "");
    environment(&site, "ruby", "run()", "@kept = 'x' * (200 << 20); sleep");
    let master = Master::start(&site);
    let node = master.enrol("web");
    for name in ["strings", "catalog", "function", "ruby"] {
        node.catalog_in(name, "web", json!({})).is(500).says("more than 16 MB of memory");
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(encoder, r#"{{"name": "web", "values": {{"a": [{}[]]}}}}"#, "[],".repeat(1 << 20)).unwrap();
    let upload = node.request("PUT /puppet/v3/facts/web?environment=production").header("Content-Encoding", "gzip");
    Reply::to(upload.body(encoder.finish().unwrap())).is(413).says("more than 16 MB of memory");
    node.catalog("web").is(200);
    wait_for_metric(&node, "request_memory_bytes 0");
}

#[test]
fn a_node_that_holds_much_memory_is_told_to_come_back_and_others_are_served() {
    let site = open_site(&[("wait", "#!/bin/sh\ntouch $ROOT/begun\nwhile [ -e $ROOT/hold ]; do sleep 0.1; done")]);
    site.write("hold", "");
    let manifest = r#"if $facts['greedy'] {
      $mb = Integer[1, 20].reduce('x') |$s, $_i| { "${s}${s}" }
      $all = Integer[1, 20].map |$i| { "${mb}${i}" }
      generate('$ROOT/wait')
      notify { "${all.length}": }
    }"#;
    environment(&site, "production", manifest, "");
    let master = Master::start_with(&site, &["--max_total_memory=64"]);
    let node = master.enrol("greedy");
    let ask = || node.catalog_in("production", "greedy", json!({"greedy": true}));
    thread::scope(|scope| {
        scope.spawn(|| ask().is(200));
        wait_until("the first compile", || site.path("begun").exists().then_some(()));
        ask().is(503).says("max_total_memory");
        master.enrol("web").catalog("web").is(200);
        fs::remove_file(site.path("hold")).unwrap();
    });
}

#[test]
fn workers_end_with_their_environment_and_only_a_few_are_kept() {
    require("ruby");
    let site = open_site(&[("puppet.conf", "max_idle_ruby_workers = 2")]);
    for name in ["a", "b", "c"] {
        environment(&site, name, "notify { 'worker': message => run() }", "Process.pid.to_s");
    }
    let master = Master::start(&site);
    let node = master.enrol("web");
    let workers = ["a", "b", "c"].map(|name| {
        let catalog = node.catalog_in(name, "web", json!({})).is(200).json();
        let notify = catalog["resources"].as_array().unwrap().last().unwrap();
        notify["parameters"]["message"].as_str().unwrap().to_owned()
    });
    let running = || workers.each_ref().map(|worker| is_running(worker));
    assert_eq!(running(), [false, true, true]);
    fs::remove_dir_all(site.path("code/environments/b")).unwrap();
    wait_until("the end of a deleted environment", || (running() == [false, false, true]).then_some(()));
    site.write("code/environments/c/manifests/site.pp", "");
    wait_until("the end of a changed environment", || (running() == [false; 3]).then_some(()));
}
