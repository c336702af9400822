//! `compile`, `diff` and `graph` on `fixtures/shop`, and what they know about a node.

mod clones;
mod compile;
mod diff;
mod graph;
mod knowledge;
mod remote;
mod secrets;
mod skipping;

use std::path::Path;

use walkdir::WalkDir;

use crate::support::{Outcome, Run, Site};
pub use diff::commit;

const CODE: &str = "environments/production";

fn shop() -> Site {
    let site = Site::new(&[]);
    copy(&site, "", "");
    site
}

/// Copies a folder of the fixture into a site.
fn copy(site: &Site, from: &str, to: &str) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/shop").join(from);
    for entry in WalkDir::new(&fixture).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let name = Path::new(to).join(entry.path().strip_prefix(&fixture).unwrap());
        site.write(name.to_str().unwrap(), &std::fs::read_to_string(entry.path()).unwrap());
    }
}

/// Replaces text in a file of the production environment.
#[track_caller]
fn edit(site: &Site, name: &str, old: &str, new: &str) {
    let name = format!("{CODE}/{name}");
    let text = site.read(&name);
    assert!(text.contains(old), "no `{old}` in {name}");
    site.write(&name, &text.replace(old, new));
}

/// Runs a command with the fixture's facts and inventory.
fn offline(site: &Site, arguments: &[&str]) -> Outcome {
    site.kukla(arguments).args(["--facts=facts", "--inventory=inventory.yaml"]).run()
}
