//! `kukla push -c`, and the ways to choose hosts.

use std::fs::File;

use serde_json::json;

use super::with_fleet;
use crate::support::{Master, Run, Site, wait_until};

#[test]
fn a_command_gives_its_own_output_and_exit_code_and_leaves_nothing() {
    with_fleet(|fleet| {
        fleet.host.write("bin/sudo", "#!/bin/sh\necho lecture; echo lecture >&2; shift 3; exec \"$@\"");
        let line = "cat; printf '%s' \"it's\n с \\$(x) !\"; echo warned >&2; exit 255";
        let rows = fleet.push(&["web1", "down", "--sudo", "-c", line, "--format=json"]).exits(4).json();
        let expected = json!({
            "name": "web1", "result": "failed", "error": "the command exited with 255",
            "exit_code": 255, "stdout": "it's\n с $(x) !", "stderr": "warned\n",
        });
        assert_eq!([&rows[0], &rows[1]["result"]], [&expected, &json!("unreachable")]);

        let shown = fleet.push(&["web1", "-c", r"printf 'one\n\033[2J\n'; echo two >&2"]).exits(0).stdout;
        assert_eq!(shown, "web1:\n  one\n  \\u{1b}[2J\n  stderr: two\n\nHost  Result\nweb1  succeeded\n");
        assert_eq!(["tmp", "cache", "var"].map(|folder| fleet.count(folder)), [0, 0, 0]);
    });
}

#[test]
fn a_command_may_be_silent_or_leave_a_daemon_but_not_print_for_ever() {
    with_fleet(|fleet| {
        fleet.push(&["web1", "--timeout=8", "-c", "sleep 9; sleep 1000 & echo started"]).exits(0).says("  started");
        for line in ["yes", "yes >&2"] {
            fleet.push(&["web1", "-c", line]).exits(4).says("printed more than 64 MiB");
        }
        let cut = fleet.push(&["a", "b", "--batch-size=1", "-c", "kill -9 $PPID"]).exits(4);
        assert_eq!(
            cut.rows(),
            ["a failed the connection ended while it ran", "b not tried an earlier batch had failures"]
        );
    });
}

#[test]
fn hosts_come_from_standard_input_and_from_a_query() {
    with_fleet(|fleet| {
        let names = |push: &mut std::process::Command| {
            let rows = push.args(["-c", "true", "--format=json"]).run().exits(0).json();
            rows.as_array().unwrap().iter().map(|row| row["name"].clone()).collect::<Vec<_>>()
        };
        fleet.site.write("hosts", "\u{feff}a\r\n\r\n b # new\r\nfirst");
        let input = File::open(fleet.site.path("hosts")).unwrap();
        assert_eq!(names(fleet.pushing(&["first", "-"]).stdin(input)), ["first", "a", "b"]);

        fleet.code("");
        let master = Master::start_with(&fleet.site, &["--autosign=true", "--key_type=ec"]);
        for (name, role) in [("web1", "web"), ("db1", "db"), ("web2", "web")] {
            master.enrol(name).catalog_in("production", name, json!({"role": role})).is(200);
        }
        let all = || fleet.site.kukla(&["node", "list", "--fact=role=*", "--format=json"]).run().json();
        wait_until("the facts", || (all().as_array()?.len() == 3).then_some(()));
        let query = r#"--query=inventory { facts.role = "web" }"#;
        assert_eq!(names(&mut fleet.pushing(&[query])), ["web1", "web2"]);
        let remote = format!("--master=localhost:{}", master.port);
        assert_eq!(names(&mut fleet.pushing(&[query, &remote, "--certname=localhost"])), ["web1", "web2"]);
    });
}

#[test]
fn what_a_command_cannot_honour_is_refused() {
    let site = Site::new(&[]);
    let push = |arguments: &[&str]| site.kukla(&["push", "web1", "-c", "true"]).env("PATH", "").args(arguments).run();
    push(&["--noop"]).exits(1).says("cannot be run with noop");
    push(&["-t", "service"]).exits(1).says("cannot be used with");
    push(&["-a", "a=b"]).exits(1).says("--args");
    push(&["--master=localhost"]).exits(1).says("only for --query");
}
