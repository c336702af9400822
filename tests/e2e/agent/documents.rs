//! The node's stored configurations, and `kukla document`.

use std::os::unix::fs::PermissionsExt;

use super::{Pair, with_pair};
use crate::support::{Outcome, Run};

impl Pair {
    fn document(&self, arguments: &[&str]) -> Outcome {
        self.on_node(&["document"]).args(arguments).run()
    }

    /// What pending, current, backup and previous put in `motd`.
    fn motds(&self) -> [String; 4] {
        ["pending", "current", "backup", "previous"].map(|name| {
            let text =
                std::fs::read_to_string(self.node.path(&format!("var/documents/{name}.json"))).unwrap_or_default();
            text.split_once("\"content\":\"").map_or("", |(_, rest)| rest.split('"').next().unwrap()).into()
        })
    }
}

#[test]
fn a_document_becomes_current_only_when_it_succeeds() {
    with_pair(|pair| {
        pair.serve_motd("one");
        pair.test(&["--noop"]).exits(0);
        assert_eq!(pair.motds(), ["", "", "", ""]);
        pair.cycle().exits(2);
        pair.cycle().exits(0);
        assert_eq!(pair.motds(), ["", "one", "one", ""]);
        assert_eq!(
            pair.node.path("var/documents/current.json").metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );

        pair.serve("file { \"$home/later/motd\": content => 'two' }");
        pair.cycle().exits(4);
        assert_eq!(pair.motds(), ["two", "one", "one", ""]);
        pair.master = None;
        pair.node.write("later/other", "");
        pair.test(&[]).exits(1).says("Could not retrieve a catalog");
        pair.cycle().exits(2).says("Using the pending document");
        assert_eq!(pair.motds(), ["", "two", "two", "one"]);
    });
}

#[test]
fn a_damaged_current_is_recovered_from_its_backup() {
    with_pair(|pair| {
        pair.serve_motd("one");
        pair.cycle().exits(2);
        pair.serve("fail('broken code')");
        pair.node.write(
            "var/documents/current.json",
            &pair.node.read("var/documents/current.json").replace("\"one", "\"bad"),
        );
        pair.node.write("motd", "drift");
        pair.document(&["status"]).exits(0).says("does not match its checksum");
        pair.cycle().exits(2).says("broken code").says("Using the backup document");
        assert_eq!((pair.node.read("motd"), pair.motds()), ("one".into(), ["", "one", "one", ""].map(String::from)));
    });
}

#[test]
fn a_restored_document_is_held_until_released() {
    with_pair(|pair| {
        pair.document(&["restore"]).exits(1).says("there is no previous document");
        for text in ["one", "two"] {
            pair.serve_motd(text);
            pair.cycle().exits(2);
        }
        pair.document(&["restore"]).exits(0);
        pair.test(&[]).exits(0).says("Using the held document");
        pair.on_node(&["apply", "--enforce", "-e", ""]).run().exits(1).says("kukla document release");
        assert_eq!(pair.node.read("motd"), "one");
        pair.document(&["release"]).exits(0);
        pair.cycle().exits(2);
        pair.document(&["remove", "current", "previous"]).exits(0);
        assert_eq!((pair.node.read("motd"), pair.motds()), ("two".into(), Default::default()));
    });
}

#[test]
fn testing_and_showing_change_and_reveal_nothing() {
    with_pair(|pair| {
        pair.serve("file { \"$home/motd\": content => Sensitive('hunter2'), noop => false }");
        pair.cycle().exits(2);
        pair.document(&["test"]).exits(0);
        pair.node.write("motd", "drift");
        pair.document(&["test"]).exits(2).never_says("hunter2");
        pair.document(&["show"]).exits(0).says("/motd").never_says("hunter2");
        assert_eq!(pair.node.read("motd"), "drift");
    });
}

#[test]
fn only_autocorrect_undoes_drift() {
    with_pair(|pair| {
        for (mode, is_reported) in [("apply_and_monitor", true), ("apply_only", false)] {
            pair.configure(&format!("configuration_mode = {mode}"));
            pair.serve_motd(mode);
            pair.cycle().exits(2);
            pair.node.write("motd", "drift");
            pair.cycle().exits(0);
            assert_eq!(pair.node.read("motd"), "drift");
            assert_eq!(pair.node.read("var/state/last_run_report.yaml").contains("noop_pending: true"), is_reported);
        }
        pair.configure("");
        pair.cycle().exits(2).says("(corrective)");
    });
}

#[test]
fn a_push_node_enforces_its_document_with_no_master() {
    with_pair(|pair| {
        pair.master = None;
        pair.configure("refresh_mode = push");
        pair.node.write("modules/site/files/motd", "local");
        let apply = ["apply", "-e", "file { \"$home/motd\": source => 'puppet:///modules/site/motd' }"];
        pair.on_node(&apply).run().exits(0);
        pair.cycle().exits(1).says("this node has no document");
        pair.on_node(&apply).arg("--enforce").run().exits(0);
        pair.node.write("motd", "drift");
        pair.cycle().exits(2).never_says("Error");
        assert_eq!(pair.node.read("motd"), "local");
    });
}

#[test]
fn while_a_resource_fails_only_it_and_its_dependents_are_tried_again() {
    with_pair(|pair| {
        for mode in ["apply_and_monitor", "apply_only"] {
            pair.configure(&format!("configuration_mode = {mode}"));
            pair.serve(&format!(
                r#"file {{ "$home/motd": content => '{mode}' }}
                file {{ "$home/purged": ensure => directory, recurse => true, purge => true }}
                file {{ "$home/{mode}/conf": content => '' }} ~> exec {{ "/bin/touch $home/{mode}/log": refreshonly => true }}"#
            ));
            pair.cycle().exits(6);
            pair.node.write("motd", "drift");
            pair.node.write("purged/stray", "");
            pair.cycle().exits(4);
            let is_reported = pair.node.read("var/state/last_run_report.yaml").contains("noop_pending: true");
            assert_eq!(is_reported, mode == "apply_and_monitor");
            pair.node.write(&format!("{mode}/other"), "");
            pair.cycle().exits(2);
            pair.cycle().exits(0);
            assert_eq!(
                ["motd", "purged/stray", &format!("{mode}/log")].map(|it| pair.node.read(it)),
                ["drift", "", ""]
            );
        }
    });
}
