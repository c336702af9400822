//! `kukla agent` against `kukla master`. Every test has a network of its own, so the master is on its usual port.

mod deploy;
mod documents;
mod enrolment;
mod facts;
mod on_request;
mod outside_ca;
mod periodic;
mod ruby;
mod runs;

use std::process::Command;

use crate::support::{Background, Outcome, Run, Site, isolated};

const MASTER: &str = "certname = localhost\nbindaddress = 127.0.0.1\nkey_type = ec\nautosign = true\n";
const NODE: &str = "certname = web1\nserver = localhost\nkey_type = ec\n";
const MANIFEST: &str = "code/environments/production/manifests/site.pp";
const MODULE: &str = "code/environments/production/modules/site";
const WAITING: &str = "Waiting for requests to run";
const RAN: &str = "The next run is in";

/// A master, and one node. Manifests find the node's folder in the fact `$home`.
struct Pair {
    site: Site,
    node: Site,
    master: Option<Background>,
}

/// An agent that has had its first run, and waits.
fn waiting(mut agent: Command) -> Background {
    let mut agent = agent.args(["--verbose", "--runinterval=1h"]).start();
    agent.wait_for(RAN);
    agent.wait_for(WAITING);
    agent
}

fn with_pair(test: impl FnOnce(&mut Pair)) {
    with_pair_set("", test);
}

/// The settings come first in the master's `puppet.conf`, so they win.
fn with_pair_set(settings: &str, test: impl FnOnce(&mut Pair)) {
    isolated(|| {
        let site = Site::new(&[("puppet.conf", &format!("{settings}\n{MASTER}")), (MANIFEST, "")]);
        let mut pair = Pair { site, node: Site::new(&[("puppet.conf", NODE)]), master: None };
        pair.start_master();
        test(&mut pair);
    });
}

impl Pair {
    fn start_master(&mut self) {
        self.master.insert(self.site.kukla(&["master"]).start()).wait_for("listening on");
    }

    fn configure(&self, settings: &str) {
        self.node.write("puppet.conf", &format!("{settings}\n{NODE}"));
    }

    fn serve(&self, manifest: &str) {
        self.site.write(MANIFEST, manifest);
    }

    /// Serves a catalog that puts this text in the node's file `motd`.
    fn serve_motd(&self, text: &str) {
        self.serve(&format!("file {{ \"$home/motd\": content => '{text}' }}"));
    }

    fn add_to_module(&self, name: &str, text: &str) {
        self.site.write(&format!("{MODULE}/{name}"), text);
    }

    fn on_node(&self, arguments: &[&str]) -> Command {
        let mut command = self.node.kukla(arguments);
        command.env("FACTER_home", self.node.root());
        command
    }

    fn test(&self, flags: &[&str]) -> Outcome {
        self.on_node(&["agent", "--test"]).args(flags).run()
    }

    /// One run as the periodic agent makes it.
    fn cycle(&self) -> Outcome {
        self.on_node(&["agent", "--onetime", "--detailed-exitcodes"]).run()
    }
}
