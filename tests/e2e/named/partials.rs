//! Several names on one node.

use super::{Fleet, MODULE, test};

/// `step { 'x': }` adds its title to the file `log`, on every run.
const STEP: &str = "define step { exec { $title: command => \"/bin/sh -c 'printf $title >> $out/log'\" } }";

fn published(manifest: &str) -> Fleet {
    let fleet = Fleet::new(&format!("{STEP}\n{manifest}"));
    fleet.site.write(&format!("{MODULE}/files/motd"), "one");
    fleet.publish("base", &[]).exits(0);
    fleet.publish("web", &[]).exits(0);
    fleet
}

#[test]
fn they_merge_in_the_order_of_their_names_and_equal_resources_unite() {
    let fleet = published(
        "class common { step { 'c': } }
        node 'base' { step { 'b': } include common }
        node 'web' { step { 'w': } include common }",
    );
    let node = fleet.node("web1", "base, web", "");
    test(&node, &["--configuration_names=base, web"]).exits(2);
    test(&node, &["--configuration_names=web, base, web"]).exits(2);
    assert_eq!(fleet.read("log"), ["bcw", "wcb"].concat());
}

#[test]
fn a_united_resource_keeps_the_relationships_of_each() {
    let fleet = published(
        "node 'base' { step { 'c': require => Step['b']; 'b': } }
        node 'web' { step { 'c': require => Step['w']; 'w': } }",
    );
    test(&fleet.node("web1", "base,web", "configuration_names = base, web"), &[]).exits(2);
    assert_eq!(fleet.read("log"), "bwc");
}

#[test]
fn a_conflict_is_an_error_before_anything_changes() {
    let first = "step { 'b': } file { \"$out/motd\": content => Sensitive('hunter2') }";
    let fleet =
        published(&format!("node 'base' {{ {first} }}\nnode 'web' {{ file {{ \"$out/motd\": content => 'x' }} }}"));
    let node = fleet.node("web1", "base,web", "configuration_names = base, web");
    let conflict = test(&node, &[]).exits(1).says("/motd] differs in `content` between `base` (");
    conflict.says("site.pp:3) and `web` (").says("site.pp:4)").never_says("hunter2");
    assert!(!node.path("var/documents/pending.json").exists());

    fleet.serve("node 'web' { file { 'motd': path => \"$out/motd\", content => 'x' } }");
    fleet.publish("web", &[]).exits(0);
    test(&node, &[]).exits(1).says("are both named");

    for (name, text) in [("base", "one"), ("web", "two")] {
        fleet.serve("file { \"$out/motd\": source => 'puppet:///modules/site/motd' }");
        fleet.site.write(&format!("{MODULE}/files/motd"), text);
        fleet.publish(name, &[]).exits(0);
    }
    test(&node, &[]).exits(1).says("modules/site/files/motd differs between `base` and `web`");
    assert!(!fleet.has("log") && !fleet.has("motd"));
}
