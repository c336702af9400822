//! The agent that keeps running: its signals and its locks.

use nix::sys::signal::Signal;

use super::with_pair;
use crate::support::{Run, wait_until};

#[test]
fn runs_repeat_and_follow_changed_settings() {
    with_pair(|pair| {
        pair.serve_motd("one");
        let mut agent = pair.on_node(&["agent", "--verbose", "--splay", "--splaylimit=1"]).start();
        agent.wait_for("The next run is in");
        pair.on_node(&["agent"]).run().exits(1).says("an agent is already running");
        pair.configure("runinterval = 1");
        agent.signal(Signal::SIGHUP);
        for text in ["two", "three"] {
            pair.serve_motd(text);
            wait_until(text, || (pair.node.read("motd") == text).then_some(()));
        }
    });
}

#[test]
fn a_signal_lets_the_resource_at_hand_finish() {
    with_pair(|pair| {
        pair.serve(
            r#"exec { "/bin/sh -c 'touch began; until [ -e go ]; do sleep 0.05; done; touch ended'": cwd => $home }
            -> file { "$home/later": ensure => file }"#,
        );
        let mut agent = pair.on_node(&["agent"]).start();
        wait_until("the command", || pair.node.path("began").exists().then_some(()));
        pair.test(&[]).exits(1).says("another run is in progress");
        pair.on_node(&["apply", "-e", ""]).run().exits(1).says("another run is in progress");
        agent.signal(Signal::SIGTERM);
        agent.wait_for("Stopping");
        pair.node.write("go", "");
        assert_eq!(agent.wait(), Some(0));
        let exists = ["ended", "later", "var/documents/current.json", "var/run/agent.pid"]
            .map(|name| pair.node.path(name).exists());
        assert_eq!(exists, [true, false, false, false]);
    });
}

#[test]
fn a_disabled_agent_says_why() {
    with_pair(|pair| {
        pair.on_node(&["agent", "--disable", "database upgrade"]).run().exits(0);
        pair.test(&[]).exits(1).says("disabled (database upgrade)");
        pair.on_node(&["agent", "--enable"]).run().exits(0);
        pair.node.write("var/state/agent_catalog_run.lock", "999999");
        pair.test(&[]).exits(0);
    });
}
