//! Which Ruby facts a run gathers, and that no catalog comes from a stale one.

use super::{Pair, with_pair, with_pair_set};
use crate::support::{Run, require, wait_until};

const ENVIRONMENT: &str = "code/environments/production";
/// Each notes in the node's folder that it ran.
const FACTS: &str = r##"Facter.add(:rack) { setcode { File.read("#{Facter.value(:home)}/rack") } }
Facter.add('rack-row') { setcode { Facter.value(:rack) } }
Facter.add(:slow) { setcode { Facter::Core::Execution.execute("sh -c 'echo >> $FACTER_home/slow; wc -l < $FACTER_home/slow'") } }"##;

impl Pair {
    fn add_facts(&self) {
        self.add_to_module("lib/facter/site.rb", FACTS);
        self.node.write("rack", "first");
    }

    fn slow_runs(&self) -> usize {
        self.node.read("slow").len()
    }

    fn wait_for_stored(&self, name: &str, value: &str) {
        let query = format!("facts[value] {{ name = '{name}' }}");
        let stored = || self.site.kukla(&["node", "query", &query]).run().exits(0).json();
        wait_until(name, || (stored()[0]["value"] == value).then_some(()));
    }

    /// After a run that reads no Ruby fact, the fact changes and the code starts to read it.
    #[track_caller]
    fn sees_the_change(&self, round: usize, code: &str) {
        self.serve("");
        self.test(&[]).exits(0);
        let rack = format!("rack{round}");
        self.node.write("rack", &rack);
        self.serve(&format!("file {{ \"$home/seen\": content => {code} }}"));
        self.test(&[]).exits(2);
        assert_eq!(self.node.read("seen"), rack, "{code}");
    }
}

#[test]
fn a_fact_that_is_read_by_name_is_fresh_and_the_others_are_left() {
    with_pair(|pair| {
        pair.add_facts();
        pair.site.write(&format!("{ENVIRONMENT}/hiera.yaml"), "version: 5\nhierarchy: [{name: a, path: common.yaml}]");
        pair.site.write(&format!("{ENVIRONMENT}/data/common.yaml"), "a: '%{facts.rack}'\nb: '%{::rack}'");
        let function = "Puppet::Functions.create_function(:fact_in_ruby) {
            def fact_in_ruby(name); closure_scope['facts'][name]; end }";
        pair.add_to_module("lib/puppet/functions/fact_in_ruby.rb", function);
        let routes = [
            "$rack",
            "$::rack",
            "$facts['rack']",
            "$facts.dig('rack')",
            "$::facts.get('rack')",
            "getvar('facts.rack')",
            "lookup('a')",
            "lookup('b')",
            "inline_epp('<%= $facts[rack] %>')",
            "inline_template('<%= @rack %>')",
            "inline_template('<%= @rack_row %>')",
            "inline_template('<%= scope[\"::rack\"] %>')",
            "inline_template('<%= @facts[\"rack\"] %>')",
            "fact_in_ruby('rack')",
            "Deferred('getvar', ['facts.rack'])",
        ];
        for (round, code) in routes.into_iter().enumerate() {
            pair.sees_the_change(round, code);
            let before = pair.slow_runs();
            pair.node.write("rack", "newer");
            pair.test(&[]).exits(2);
            assert_eq!((pair.node.read("seen").as_str(), pair.slow_runs()), ("newer", before), "{code}");
        }
    });
}

#[test]
fn code_that_sees_all_the_facts_sees_them_fresh() {
    require("ruby");
    with_pair_set("storeconfigs = true", |pair| {
        pair.add_facts();
        let function = "Puppet::Parser::Functions.newfunction(:in_ruby, type: :rvalue) { |(code)| eval(code) }";
        pair.add_to_module("lib/puppet/parser/functions/in_ruby.rb", function);
        let routes = [
            "$facts.filter |$name, $_| { $name == 'rack' }.values[0]",
            "$facts['rack', 'kernel'][0]",
            "getvar('facts')['rack']",
            "inline_template('<%= @facts.to_a.to_h[\"rack\"] %>')",
            "inline_template('<%= scope.to_hash[\"rack\"] %>')",
            "inline_template('<%= eval(\"@rack\") %>')",
            "in_ruby('compiler.node.facts.values[\"rack\"]')",
            "in_ruby('compiler.node.parameters[\"rack\"]')",
            "in_ruby('lookupvar(\"facts\")[\"rack\"]')",
            "puppetdb_query('facts[value] { name = \"rack\" }')[0]['value']",
        ];
        for (round, code) in routes.into_iter().enumerate() {
            pair.sees_the_change(round, code);
        }
    });
}

#[test]
fn a_hierarchy_and_a_fact_that_was_absent_are_fresh_too() {
    with_pair(|pair| {
        pair.add_to_module("lib/facter/new.rb", "Facter.add(:late) { setcode \"cat #{Facter.value(:home)}/late\" }");
        pair.test(&[]).exits(0);
        pair.site.write(
            &format!("{ENVIRONMENT}/hiera.yaml"),
            "version: 5\nhierarchy: [{name: a, path: '%{facts.late}.yaml'}]",
        );
        pair.site.write(&format!("{ENVIRONMENT}/data/here.yaml"), "word: found");
        pair.node.write("late", "here");
        pair.serve("notice(lookup('word'))");
        pair.test(&[]).exits(0);
    });
}

#[test]
fn unread_facts_reach_the_master_once_in_a_while() {
    with_pair_set("storeconfigs = true", |pair| {
        pair.add_facts();
        pair.test(&[]).exits(0);
        pair.test(&[]).exits(0);
        assert_eq!(pair.slow_runs(), 1);

        let path = "var/state/unread_facts.json";
        let mut remembered: serde_json::Value = serde_json::from_str(&pair.node.read(path)).unwrap();
        remembered["gathered"] = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(3)).to_string().into();
        pair.node.write(path, &remembered.to_string());
        pair.serve("exec { 'before-the-refresh': command => \"/bin/cp $home/slow $home/slow.then\" }");
        pair.test(&[]).exits(2);
        assert_eq!((pair.node.read("slow.then").len(), pair.slow_runs()), (1, 2));
        pair.wait_for_stored("slow", "2");

        pair.test(&["--unread_facts_interval=0"]).exits(2);
        assert_eq!(pair.slow_runs(), 3);
        pair.add_to_module("lib/facter/new.rb", "Facter.add(:new) { setcode { 'at once' } }");
        pair.test(&[]).exits(2);
        pair.wait_for_stored("new", "at once");
    });
}

#[test]
fn a_master_with_a_classifier_gets_no_stale_fact() {
    with_pair_set("node_terminus = exec\nexternal_nodes = $confdir/classify", |pair| {
        pair.site.write("classify", "#!/bin/sh\necho 'classes: []'");
        pair.add_facts();
        pair.test(&[]).exits(0);
        pair.test(&[]).exits(0);
        assert_eq!(pair.slow_runs(), 2);
    });
}
