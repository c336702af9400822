//! `kukla facts`, against the real Facter. All of it runs with loopback alone, so no metadata service is reached.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, Site, isolated, real_modules, require, require_root};

/// Parts of the names of facts that change from one moment to the next.
const VOLATILE: [&str; 8] = ["available", "used", "capacity", "free", "uptime", "load_averages", "flags", "speed"];
/// Ours alone, or found by Facter only through a Ruby library.
const NOT_SHARED: [&str; 5] = ["client", "kukla_version", "puppetversion", "facterversion", "augeas"];

const INTERFACES: &str = "mount -t sysfs sysfs /sys
    ip link add eth0 mtu 1400 type veth peer name eth1 && ip link set eth0 up
    ip addr add 192.0.2.5/24 dev eth0 && ip addr add 192.0.2.6/28 dev eth0 label eth0:1
    ip addr add fd00::5/48 dev eth0 && ip addr add 2001:db8::5/64 dev eth0
    ip route add default via 192.0.2.1";

fn leaves(path: String, value: &Value, found: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, value)| leaves(format!("{path}.{key}"), value, found)),
        Value::Array(items) => (0..).zip(items).for_each(|(at, item)| leaves(format!("{path}.{at}"), item, found)),
        _ if value.is_null() || value == "" => {}
        _ if VOLATILE.iter().any(|part| path.contains(part)) => drop(found.insert(path, "some value".into())),
        _ => drop(found.insert(path, value.clone())),
    }
}

#[track_caller]
fn assert_same(ours: &Value, theirs: &Value) {
    let [ours, theirs] = [ours, theirs].map(|facts| {
        let mut found = BTreeMap::new();
        leaves(String::new(), facts, &mut found);
        found.retain(|path, _| !NOT_SHARED.iter().any(|start| path[1..].starts_with(start)));
        found
    });
    let paths = ours.keys().chain(theirs.keys()).filter(|&path| ours.get(path) != theirs.get(path));
    let differences: BTreeMap<_, _> = paths.map(|path| (path, (ours.get(path), theirs.get(path)))).collect();
    assert!(differences.is_empty() && theirs.len() > 100, "(kukla, Facter): {differences:#?}");
}

#[test]
fn facts_equal_those_of_facter() {
    require("puppet");
    require_root();
    let modules = real_modules();
    isolated(|| {
        Command::new("sh").args(["-ec", INTERFACES]).run().exits(0);
        let site = Site::new(&[
            ("puppet.conf", "vardir = $ROOT/var\nenvironmentpath = $ROOT/environments"),
            ("environments/production/environment.conf", ""),
            ("var/facts.d/a.txt", "Role=web=1\nshared=a\nempty=\n"),
            ("var/facts.d/b.yaml", "shared: b\nnested: {list: [1, yes, 0644]}\ntimezone: Mars"),
            ("var/facts.d/c.json", r#"{"dotted.name": 1.5}"#),
            ("var/facts.d/d", "#!/bin/sh\necho script=ran"),
            ("var/facts.d/e.sh", "#!/bin/sh\necho '{\"from_json\": {\"a\": true}}'"),
            ("var/facts.d/not-executable.sh", "echo never=ran"),
        ]);
        std::os::unix::fs::symlink(modules.join("stdlib/lib"), site.path("var/lib")).unwrap();
        let mut puppet = Command::new("puppet");
        puppet.args(["facts", "show", "--show-legacy", "--vendormoduledir=", "--confdir"]).arg(site.root());
        let [ours, theirs] = [&mut site.kukla(&["facts", "--show-legacy"]), &mut puppet]
            .map(|command| command.env("FACTER_Script", "overridden").run().exits(0).json());
        assert_same(&ours, &theirs);
    });
}

#[test]
fn facts_can_be_asked_for_by_name() {
    isolated(|| {
        let site =
            Site::new(&[("var/facts.d/a.json", r#"{"app": {"ports": [80, 443]}}"#), ("var/facts.d/b.json", "{")]);
        let facts = |arguments: &[&str]| site.kukla(&["facts"]).args(arguments).run();
        assert_eq!(facts(&["kernel"]).exits(0).says("Could not read external facts").stdout, "Linux\n");
        assert_eq!(facts(&["app.ports.1", "none"]).json(), json!({"app.ports.1": 443, "none": null}));
        facts(&["--strict", "none"]).exits(1).says("there is no fact `none`");
        facts(&[]).exits(0).never_says("osfamily");
    });
}

/// A `PATH` on which there is no `ruby`, but the tools that the facts here run.
fn path_without_ruby(site: &Site) -> PathBuf {
    let folder = site.path("bin");
    std::fs::create_dir_all(&folder).unwrap();
    for tool in ["sh", "echo", "printf", "sleep", "touch", "false", "getent"] {
        std::os::unix::fs::symlink(format!("/usr/bin/{tool}"), folder.join(tool)).unwrap();
    }
    folder
}

#[test]
fn the_interpreter_and_a_plain_ruby_resolve_facts_as_facter_does() {
    require("facter");
    isolated(|| {
        let api = include_str!("facts/api.rb");
        let site = Site::new(&[("var/lib/facter/api.rb", api), ("broken/facter.rb", "abort 'the library was loaded'")]);
        let ours = |variable: &str, value: PathBuf| site.kukla(&["facts"]).env(variable, value).run().exits(0).json();
        let own = |mut facts: Value| {
            facts.as_object_mut().unwrap().retain(|name, _| name.starts_with("t_") || name.starts_with("kernel"));
            facts
        };
        let folder = site.path("var/lib/facter");
        let theirs = own(Command::new("facter").arg("--json").arg("--custom-dir").arg(folder).run().json());
        assert!(theirs.as_object().unwrap().len() > 25, "{theirs}");
        assert_eq!(own(ours("PATH", path_without_ruby(&site))), theirs);
        site.write("var/lib/facter/api.rb", &format!("ObjectSpace.count_objects\n{api}"));
        assert_eq!(own(ours("RUBYLIB", site.path("broken"))), theirs);
    });
}

#[test]
fn apply_runs_a_fact_once_and_only_when_the_code_reads_it() {
    let fact = |name: &str, value: &str| {
        format!(
            "Facter.add(:{name}) {{ setcode {{ Facter::Core::Execution.exec('echo {name} >> $ROOT/ran'); {value} }} }}\n"
        )
    };
    let site = Site::new(&[
        (
            "modules/a/lib/facter/a.rb",
            &[fact("one", "1"), fact("two", "Facter.value(:one) + 1"), fact("idle", "0")].concat(),
        ),
        ("modules/a/lib/facter/b.rb", "Facter.add(:hard) { setcode { ObjectSpace.count_objects.size } }"),
        ("puppet.conf", "compatibility = 7"),
    ]);
    let path = path_without_ruby(&site);
    let apply = |code: &str| site.kukla(&["apply", "--modulepath=modules", "-e", code]).env("PATH", &path).run();
    apply("notice(\"sum ${facts['two'] + $one + $two}\")").exits(0).says("sum 5");
    assert_eq!(site.read("ran"), "two\none\n");
    apply("notice($facts['hard'])").exits(1).says("b.rb").says("no `ruby`");
}

#[test]
fn facts_are_gathered_side_by_side() {
    let meeting = |own: &str, other: &str| {
        format!(
            "#!/bin/sh\ntouch $ROOT/{own}.here\nuntil [ -e $ROOT/{other}.here ]; do sleep 0.01; done\necho {own}=met"
        )
    };
    isolated(|| {
        let site = Site::new(&[
            ("var/facts.d/a", &meeting("a", "b")),
            ("var/facts.d/b", &meeting("b", "a")),
            ("c", &meeting("c", "d")),
            ("d", &meeting("d", "c")),
            ("var/lib/facter/first.rb", "Facter.add(:first) { setcode '$ROOT/c' }"),
            ("var/lib/facter/second.rb", "Facter.add(:second) { setcode '$ROOT/d' }"),
        ]);
        let facts = site.kukla(&["facts", "--runtimeout=120"]).run().exits(0).json();
        assert_eq!(["a", "b", "first", "second"].map(|name| facts[name].clone()), ["met", "met", "c=met", "d=met"]);
    });
}
