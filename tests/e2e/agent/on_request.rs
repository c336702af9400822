//! `kukla run`, and the periodic agent that waits for it.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{MASTER, Pair, RAN, WAITING, waiting, with_pair, with_pair_set};
use crate::support::{Background, Master, Outcome, Postgres, Run, Site, isolated, require, require_root, wait_until};

fn node(name: &str) -> (Site, Background) {
    let home = Site::new(&[("puppet.conf", &format!("certname = {name}\nserver = localhost\nkey_type = ec\n"))]);
    let agent = waiting(home.kukla(&["agent"]));
    (home, agent)
}

fn run(site: &Site, arguments: &[&str]) -> Outcome {
    site.kukla(&["run", "--detailed-exitcodes", "--wait=120"]).args(arguments).run()
}

/// `NAME: RESULT`, from `--format json`.
fn results(outcome: &Outcome) -> Vec<String> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    outcome.json().as_array().unwrap().iter().map(|row| text(&row["name"]) + ": " + &text(&row["result"])).collect()
}

fn waiting_node(pair: &Pair) -> Background {
    waiting(pair.on_node(&["agent"]))
}

#[test]
fn a_waiting_agent_runs_when_asked_and_each_ending_is_told() {
    with_pair(|pair| {
        pair.serve_motd("one");
        let _agent = waiting_node(pair);
        pair.serve_motd("two");
        assert_eq!(run(&pair.site, &["WEB1", "--noop"]).exits(0).rows(), ["web1 would change 1 0 1 0 0"]);
        assert_eq!(pair.node.read("motd"), "one");
        let changed = run(&pair.site, &["w*", "--master=localhost"]).exits(2).says("[1/1] web1: changed");
        assert_eq!(changed.rows(), ["web1 changed 1 1 0 0 0"]);
        assert_eq!(pair.node.read("motd"), "two");

        pair.serve("exec { '/bin/false': }");
        run(&pair.site, &["web1"]).exits(4).says("Exec[/bin/false]: ");
        pair.serve("fail('no good')");
        assert_eq!(results(&run(&pair.site, &["web1", "--format=json"]).exits(4).says("no good")), ["web1: failed"]);
        pair.on_node(&["agent", "--disable", "an upgrade"]).run().exits(0);
        run(&pair.site, &["web1"]).exits(4).says("refused").says("disabled (an upgrade)");
    });
}

#[test]
fn a_query_selects_and_failures_stop_the_batches() {
    with_pair(|pair| {
        let _nodes = ["a", "b", "c"].map(node);
        pair.serve("node b { exec { '/bin/false': } } node default { }");
        let query = r#"--query=nodes { certname != "b" }"#;
        assert_eq!(results(&run(&pair.site, &[query, "--format=json"]).exits(0)), ["a: unchanged", "c: unchanged"]);
        let batches = run(&pair.site, &["*", "--batch-size=1", "--format=json"]).exits(4);
        assert_eq!(results(&batches), ["a: unchanged", "b: failed", "c: not tried"]);
        let absent = pair.site.kukla(&["run", "absent", "--wait=1", "--format=json"]).run().exits(1);
        assert_eq!(results(&absent), ["absent: not waiting"]);
        run(&pair.site, &["x*"]).exits(1).says("no node's name matches `x*`");
        run(&pair.site, &[r#"--query=nodes { certname = "x" }"#]).exits(1).says("finds no node");
    });
}

#[test]
fn a_master_can_ask_for_nothing_but_a_run() {
    with_pair(|pair| {
        pair.configure("noop = true");
        pair.serve_motd("one");
        let _agent = waiting_node(pair);
        for flag in ["--no-noop", "--tags=a", "--environment=other"] {
            run(&pair.site, &["web1", flag]).exits(1).says("a master cannot set");
        }
        assert_eq!(run(&pair.site, &["web1"]).exits(0).rows(), ["web1 would change 1 0 1 0 0"]);
        pair.on_node(&["run", "web1", "--master=localhost"]).run().exits(1).says("an administrator's certificate");
        pair.configure("wait_for_runs = false");
        run(&pair.site, &["web1"]).exits(4).says("`wait_for_runs` is off");
        assert!(!pair.node.path("motd").exists());
    });
}

#[test]
fn an_agent_returns_quietly_after_a_restart_and_a_run_outlasts_one() {
    with_pair(|pair| {
        let agent = waiting_node(pair);
        let mut master = pair.master.take().unwrap();
        master.signal(Signal::SIGTERM);
        assert_eq!(master.wait(), Some(0));
        assert!(!master.log().contains("were not answered"), "{}", master.log());
        pair.serve(r#"exec { "/bin/sh -c 'touch began; until [ -e go ]; do sleep 0.05; done'": cwd => $home }"#);
        pair.start_master();
        let mut command = pair.site.kukla(&["run", "web1", "--wait=120", "--master=localhost"]).start();
        wait_until("the command", || pair.node.path("began").exists().then_some(()));
        pair.master = None;
        pair.start_master();
        pair.node.write("go", "");
        assert_eq!(command.wait(), Some(0));
        assert!(command.log().contains("web1: changed"));
        assert!(!agent.log().contains("Warning") && !agent.log().contains("Error"), "{}", agent.log());
    });
}

#[test]
fn a_master_that_takes_no_waiting_agents_is_only_asked_for_its_status() {
    with_pair_set("max_waiting_agents = 0\nlog_level = info", |pair| {
        let mut agent = pair.on_node(&["agent", "--verbose", "--runinterval=1h"]).start();
        agent.wait_for(RAN);
        pair.site.kukla(&["run", "web1", "--wait=2"]).run().exits(1).says("not waiting");
        let log = pair.master.as_ref().unwrap().log();
        assert!((1..=2).contains(&log.matches("/status/v1/simple").count()) && !log.contains("/kukla/"), "{log}");
        assert!(![WAITING, "Warning", "Error"].iter().any(|word| agent.log().contains(word)), "{}", agent.log());
    });
}

#[test]
fn waiting_has_limits_of_its_own_and_needs_the_nodes_good_certificate() {
    let site = Site::new(&[("puppet.conf", "autosign = true\nkey_type = ec\nmax_waiting_agents = 4")]);
    let master = Master::start_with(&site, &["--max_connections=2"]);
    let identity = |name: &str| {
        let applicant = crate::support::Applicant::new(name);
        applicant.apply(&master).is(200);
        applicant.identity(&master)
    };
    let wait = |name: &str, identity: &str| {
        master.holder(identity).request(&format!("PUT /kukla/v1/waiting/{name}")).send().unwrap()
    };
    let mut answers = ["a", "b", "c", "d"].map(|name| BufReader::new(wait(name, &identity(name))).lines());
    for lines in &mut answers {
        assert!(lines.next().unwrap().unwrap().starts_with(r#"{"alive":"#));
    }
    let fifth = identity("e");
    assert_eq!([wait("e", &fifth).status(), wait("a", &fifth).status()], [429, 403]);
    master.holder(&fifth).send("POST /kukla/v1/runs", json!({})).is(403);
    master.holder(&fifth).ask("GET /metrics").says("kukla_waiting_agents 4");

    site.kukla(&["ca", "revoke", "a"]).run().exits(0);
    site.kukla(&["run", "a", "--wait=1"]).run().exits(1).says("not waiting");
    assert!(answers[0].by_ref().all(|line| !line.unwrap().contains("run")));
}

#[test]
fn behind_haproxy_any_master_wakes_any_node() {
    require("haproxy");
    require_root();
    isolated(|| {
        let postgres = Postgres::start();
        let settings = format!("{MASTER}compatibility = 7\ndatabase_url = {}\n", postgres.url);
        let sites = [(); 2].map(|()| Site::new(&[("puppet.conf", &settings), ("manifests/site.pp", "")]));
        let [doomed, survivor] = sites.each_ref().map(Master::start);
        let config = format!(
            "defaults\n mode tcp\n retries 3\n option redispatch 1\n timeout connect 60s\n timeout client 50s\n \
             timeout server 50s\nlisten puppet\n bind 127.0.0.1:8140\n maxconn 100\n \
             server a 127.0.0.1:{} check inter 100\n server b 127.0.0.1:{} backup\n",
            doomed.port, survivor.port
        );
        sites[0].write("haproxy.cfg", &config);
        let _haproxy = Command::new("haproxy").args(["-db", "-f"]).arg(sites[0].path("haproxy.cfg")).start();
        wait_until("HAProxy", || TcpStream::connect(("127.0.0.1", 8140)).ok());
        let _node = node("web1");
        let other = format!("--master=localhost:{}", survivor.port);
        assert_eq!(run(&sites[1], &["web1", &other]).exits(0).rows(), ["web1 unchanged 0 0 0 0 0"]);
        assert!(doomed.process.log().contains("waking agents") && !survivor.process.log().contains("waking agents"));
        drop(doomed);
        assert_eq!(run(&sites[1], &["web1"]).exits(0).rows(), ["web1 unchanged 0 0 0 0 0"]);
    });
}
