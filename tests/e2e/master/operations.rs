//! Load, stopping, figures, and the first steps of a new user.

use std::io::Read;
use std::net::TcpStream;

use nix::sys::signal::Signal;

use super::open_site;
use crate::support::{Master, Run, Site, kukla, wait_until};

#[test]
fn a_full_queue_says_when_to_return_and_a_stop_finishes_what_has_begun() {
    let classifier = "#!/bin/sh\ntouch $ROOT/asked\nwhile [ -e $ROOT/hold ]; do sleep 0.05; done\necho '{}'\n";
    let site = open_site(&[("enc", classifier), ("hold", ""), ("manifests/site.pp", "")]);
    site.write("puppet.conf", "[server]\nnode_terminus = exec\nexternal_nodes = $ROOT/enc\nlog_format = json\n");
    let mut master = Master::start_with(&site, &["--compile_threads=1", "--compile_queue=0"]);
    let (web, db) = (master.enrol("web"), master.enrol("db"));
    let slow = std::thread::spawn(move || web.catalog("web"));
    wait_until("the classifier", || site.path("asked").exists().then_some(()));
    let refused = db.catalog("db").is(503);
    assert!((15..30).contains(&refused.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap()));
    let figures = db.ask("GET /metrics").is(200).says("kukla_compile_queue 1");
    figures.says(r#"kukla_requests_total{route="/puppet/v3/catalog/{name}",status="503"} 1"#);
    assert_eq!(master.stranger().ask("GET /status/v1/simple/server").is(200).body, "running");

    master.process.signal(Signal::SIGTERM);
    master.process.wait_for("stopping");
    std::fs::remove_file(site.path("hold")).unwrap();
    slow.join().unwrap().is(200);
    assert_eq!(master.process.wait(), Some(0));
    let log: Vec<serde_json::Value> = master.process.log().lines().map(|line| line.parse().unwrap()).collect();
    assert!(log.iter().any(|entry| entry["message"] == "compiled a catalog" && entry["node"] == "web"));
}

#[test]
fn a_silent_client_loses_its_connection() {
    let site = Site::new(&[]);
    let master = Master::start_with(&site, &["--client_timeout=1s"]);
    assert_eq!(TcpStream::connect(("127.0.0.1", master.port)).unwrap().read(&mut [0]).unwrap(), 0);
}

#[test]
fn init_writes_a_site_that_compiles_and_overwrites_nothing() {
    let folder = Site::new(&[("facts.json", "{}")]);
    let run = |arguments: &[&str]| kukla(arguments).current_dir(folder.root()).run();
    run(&["init", "my site"]).exits(0).says("kukla master --confdir 'my site'");
    let compile = |node| run(&["compile", node, "--confdir=my site", "--facts=facts.json", "--format=json"]).exits(0);
    compile("web7.example.com").says("Welcome to web7.example.com, web server 7.");
    compile("db").says("Welcome to db, server.");
    run(&["init", "my site"]).exits(1).says("exists already");
}
