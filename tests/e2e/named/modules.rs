//! Modules that an agent fetches.

use std::fs;
use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Fleet, MODULE, test};
use crate::modules::ENV_VAR;

const FETCHED: &str = "Fetched the module";
const ARCHIVE: &str = "var/published/modules/say_so_1.0.zip";
const SAY_SO: &str = "#!/bin/sh\necho \"changed=true msg=said-$(cat \"$(dirname \"$0\")/data/word\")\"";

#[test]
fn an_agent_fetches_a_module_that_it_lacks_and_keeps_it_current() {
    let fleet = Fleet::new("ansible_module { 'env_var': args => { path => \"$out/env\", name => 'A', value => 'b' } }");
    let (node, module) = (fleet.node("web1", "none", ""), format!("{MODULE}/library/env_var.sh"));
    fleet.site.write(&module, ENV_VAR);
    test(&node, &[]).exits(2).says("Fetched the module `env_var` as env_var.sh");
    assert_eq!(fleet.read("env"), "A='b'\n");
    test(&node, &[]).exits(0).never_says(FETCHED);

    fleet.site.write(&module, "#!/bin/sh\necho changed=true msg=newer");
    node.write("own/env_var", "#!/bin/sh\necho changed=true msg=mine");
    test(&node, &["--library=$confdir/own"]).exits(2).says("mine").never_says(FETCHED);
    test(&node, &[]).exits(2).says("newer");

    fs::remove_file(fleet.site.path(&module)).unwrap();
    test(&node, &[]).exits(4).says("the module `env_var` was not found");
}

#[test]
fn an_agent_takes_the_highest_version_that_was_packed() {
    let fleet = Fleet::new("ansible_module { 'say_so': }");
    let node = fleet.node("web1", "none", "");
    fleet.site.write("say_so/say_so.sh", SAY_SO);
    let pack = |version| {
        fleet.site.write("say_so/data/word", version);
        fleet.run(&["module", "pack", "say_so", version])
    };
    pack("1.9").exits(0).says("modules/say_so_1.9.zip");
    test(&node, &[]).exits(2).says("said-1.9");
    pack("1.9").exits(0);
    test(&node, &[]).exits(2).never_says(FETCHED);
    pack("1.10").exits(0);
    test(&node, &[]).exits(2).says("as say_so_1.10.zip").says("said-1.10");

    pack("../1").exits(1).says("is not a version");
    fleet.run(&["module", "pack", "say_so/data", "1"]).exits(1).says("has no module called `data`");
}

#[test]
fn a_bad_checksum_or_an_entry_that_would_leave_its_folder_is_refused() {
    let fleet = Fleet::new("ansible_module { 'say_so': }");
    let node = fleet.node("web1", "none", "");
    let (checksum, options) = (format!("{ARCHIVE}.checksum"), SimpleFileOptions::default());
    type Archive = ZipWriter<Cursor<Vec<u8>>>;
    let plant = |add: &dyn Fn(&mut Archive)| {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file("say_so", options).unwrap();
        zip.write_all(b"#!/bin/sh\necho changed=true").unwrap();
        add(&mut zip);
        fleet.replace(ARCHIVE, &checksum, zip.finish().unwrap().into_inner());
    };
    for name in ["../../evil", "a/../../../evil", "..\\evil", node.path("var/modules/evil").to_str().unwrap()] {
        plant(&|zip| zip.start_file(name, options).unwrap());
        test(&node, &[]).exits(1).says("would leave its folder");
    }
    plant(&|zip| zip.add_symlink("link", "../..", options).unwrap());
    test(&node, &[]).exits(1).says("`link` is a link");

    plant(&|_| {});
    let good = fleet.site.read(&checksum);
    fleet.site.write(&checksum, &"0".repeat(64));
    test(&node, &[]).exits(1).says("say_so_1.0.zip: it does not match its checksum");
    fs::remove_file(fleet.site.path(&checksum)).unwrap();
    test(&node, &[]).exits(1).says("say_so_1.0.zip has no checksum");
    assert_eq!(fs::read_dir(node.path("var/modules")).unwrap().count(), 0);

    fleet.site.write(&checksum, &format!("\u{feff}{}\r\n", good.to_uppercase()));
    test(&node, &[]).exits(2).says(FETCHED);
}
