//! Whatever was there before, one run brings about the desired state, and the next has nothing to do.

use proptest::prelude::*;

use super::apply;
use crate::support::{Run, Site};

const STATES: [&str; 7] = [
    "ensure => absent",
    "ensure => file, content => 'one', mode => '0600'",
    "ensure => file, content => 'two', mode => 'u+x'",
    "ensure => directory, mode => '0640'",
    "ensure => directory, source => '$ROOT/tree', recurse => true, purge => true",
    "ensure => link, target => '$ROOT/tree'",
    "source => '$ROOT/tree/sub/leaf'",
];

fn manifest(states: &[usize]) -> String {
    let resource = |(number, &state): (usize, &usize)| {
        let ensure = if state % 2 == 0 { "present" } else { "absent" };
        format!(
            "file {{ '$ROOT/{number}': force => true, {} }}
             host {{ 'h{number}': ensure => {ensure}, ip => '192.0.2.{state}', target => '$ROOT/hosts' }}\n",
            STATES[state]
        )
    };
    states.iter().enumerate().map(resource).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 50, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_second_run_changes_nothing(steps in prop::collection::vec((0..STATES.len(), 0..STATES.len()), 30)) {
        let site = Site::new(&[("tree/sub/leaf", "leaf")]);
        let (before, after): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        apply(&site, &manifest(&before)).run().never_says("Error");
        apply(&site, &manifest(&after)).run().never_says("Error");
        apply(&site, &manifest(&after)).run().exits(0);
        prop_assert_eq!(site.read("tree/sub/leaf"), "leaf");
    }
}
