//! `kukla publish`, and agents that pull configurations by name and modules that they lack.

mod configurations;
mod modules;
mod partials;
mod share;

use std::fs;

use kukla_model::checksum::Kind;

use crate::support::{Master, Outcome, Run, Site};

const MANIFEST: &str = "code/environments/production/manifests/site.pp";
const MODULE: &str = "code/environments/production/modules/site";
const DOWNLOADED: &str = "Downloaded the configuration";

/// A master. Its nodes all work in its folder `out`, which manifests know as `$out`.
struct Fleet {
    site: Site,
    master: Master,
}

impl Fleet {
    fn new(manifest: &str) -> Self {
        let settings = "certname = localhost\nkey_type = ec\n";
        let site = Site::new(&[("puppet.conf", settings), ("facts.json", "{}"), ("out/.keep", "")]);
        let fleet = Self { master: Master::start(&site), site };
        fleet.serve(manifest);
        fleet
    }

    fn serve(&self, manifest: &str) {
        self.site.write(MANIFEST, &format!("$out = '$ROOT/out'\n{manifest}"));
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        self.site.kukla(arguments).run()
    }

    fn publish(&self, name: &str, flags: &[&str]) -> Outcome {
        self.site.kukla(&["publish", name, "--facts=facts.json"]).args(flags).run()
    }

    /// A node with a registration key for these configurations. Its own settings come first, so they win.
    fn node(&self, name: &str, granted: &str, settings: &str) -> Site {
        let made = self.run(&["ca", "key", "--pattern", name, "--configurations", granted]).exits(0);
        let (key, port) = (made.stdout.trim(), self.master.port);
        let usual = format!("certname = {name}\nserver = localhost\nserverport = {port}\nkey_type = ec");
        Site::new(&[("puppet.conf", &format!("{settings}\n{usual}\nregistration_key = {key}\n"))])
    }

    fn has(&self, file: &str) -> bool {
        self.site.path(&format!("out/{file}")).exists()
    }

    fn read(&self, file: &str) -> String {
        self.site.read(&format!("out/{file}"))
    }

    /// Replaces a file, and writes the checksum that goes with it.
    fn replace(&self, file: &str, checksum: &str, content: impl AsRef<[u8]>) {
        self.site.write(checksum, &Kind::Sha256.of_content(content.as_ref()).unwrap());
        fs::write(self.site.path(file), content).unwrap();
    }
}

fn test(node: &Site, flags: &[&str]) -> Outcome {
    node.kukla(&["agent", "--test"]).args(flags).run()
}
