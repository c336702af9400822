//! The master's state through moves, backups and the loss of its database.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::process::Command;

use nix::sys::signal::Signal;

use crate::store::{report, resources, send, site};
use crate::support::{Applicant, Caller, Master, Postgres, Run, Site, wait_until};

const MANIFEST: &str = "@@notify { $trusted['certname']: }\nNotify <<| |>>";
const DATABASE: &str = "var/kukla.sqlite3";
const REPORT: &str = "PUT /puppet/v3/report/web1?environment=production";

/// Two nodes that export, a report and a registration key. Returns the second node.
fn populate(site: &Site, master: &Master) -> Caller {
    let [first, second] = ["web1", "web2"].map(|name| master.enrol(name));
    first.catalog("web1").is(200);
    send(&first, &report("web1", "failed", "a message"));
    site.kukla(&["ca", "key", "--configurations=base"]).run().exits(0);
    second
}

#[track_caller]
fn assert_whole(site: &Site, second: &Caller, flags: &[&str]) {
    let master = Master::start_with(site, flags);
    assert_eq!(resources(&second.through(master.port).catalog("web2").is(200).json(), "Notify").len(), 2);
    site.kukla(&["node", "list"]).args(flags).run().exits(0).says("failed      web1");
    site.kukla(&["ca", "key", "--list"]).args(flags).run().exits(0).says("may pull: base");
}

fn serial(site: &Site, name: &str) -> i64 {
    site.kukla(&["ca", "list", name, "--format=json"]).run().json()[0]["serial_number"].as_i64().unwrap()
}

fn start_refused(site: &Site, flags: &[&str], reason: &str) {
    site.kukla(&["master", "--bindaddress=127.0.0.1", "--serverport=0"]).args(flags).run().exits(1).says(reason);
}

#[test]
fn a_change_of_database_carries_everything_over_or_is_refused() {
    let postgres = Postgres::start();
    let (site, url) = (site("", MANIFEST), format!("--database_url={}", postgres.url));
    let second = populate(&site, &Master::start(&site));
    site.kukla(&["ca", "list", &url]).run().exits(1).says("still in");
    assert_whole(&site, &second, &[&url]);
    assert!(site.path("var/kukla.sqlite3.moved").exists());

    start_refused(&site, &[], "state is in postgres://");
    start_refused(&site, &["--database_file=$vardir/kukla.sqlite3.moved"], "state is in postgres://");
    site.kukla(&["store", "backup", "backup", &url]).run().exits(0);
    site.kukla(&["store", "restore", "backup"]).run().exits(0);
    assert_whole(&site, &second, &[]);

    start_refused(&site, &[&url], "does not have it");
    site.kukla(&["store", "restore", "backup", &url]).run().exits(0);
    assert_whole(&site, &second, &[&url]);
}

#[test]
fn a_backup_of_a_running_master_makes_another_machine_whole_and_repeats_no_serial() {
    let [old, new, other] = [(); 3].map(|()| site("", MANIFEST));
    let master = Master::start(&old);
    let second = populate(&old, &master);
    old.write("var/published/configurations/base/checksum", "published");
    old.kukla(&["store", "backup", DATABASE]).run().exits(1).says("would be overwritten");
    old.kukla(&["store", "backup"]).arg(new.path("backup")).run().exits(0);
    assert_eq!(new.path("backup").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let [by_name, by_serial, seen] = ["by-name", "by-serial", "seen"].map(|name| master.enrol(name));

    let bytes = fs::read(new.path("backup")).unwrap();
    fs::write(new.path("cut"), &bytes[..bytes.len() - 3]).unwrap();
    new.kukla(&["store", "restore", "cut"]).run().exits(1).says("cut short");
    other.kukla(&["ca", "key"]).run().exits(0);
    other.kukla(&["store", "restore"]).arg(new.path("backup")).run().exits(1).says("another CA");
    new.kukla(&["store", "restore", "backup"]).run().exits(0);
    assert_whole(&new, &second, &[]);
    assert_eq!(new.read("var/published/configurations/base/checksum"), "published");

    let master = Master::start(&new);
    master.enrol("fresh");
    assert!(serial(&new, "fresh").min(serial(&new, "localhost")) > serial(&old, "seen"));
    new.kukla(&["ca", "revoke", "by-name"]).run().exits(1).says("as soon as it is shown");
    by_name.through(master.port).catalog("by-name").is(403);
    new.kukla(&["ca", "revoke", &format!("--serial={:X}", serial(&old, "by-serial"))]).run().exits(0);
    by_serial.through(master.port).catalog("by-serial").is(403);
    let seen = seen.through(master.port);
    seen.catalog("seen").is(200);
    Applicant::new("seen").apply(&master).is(400);
    new.kukla(&["ca", "revoke", "seen"]).run().exits(0);

    new.kukla(&["store", "restore", "backup"]).run().exits(0);
    seen.catalog("seen").is(403);
    assert_eq!(resources(&second.through(master.port).catalog("web2").is(200).json(), "Notify").len(), 2);
}

#[test]
fn an_old_copy_of_the_database_learns_what_the_ca_did_since() {
    let site = site("", "");
    let master = Master::start(&site);
    let revoked = master.enrol("revoked");
    Command::new("cp").args(["-a", "var", "copy"]).current_dir(site.root()).run().exits(0);
    let later = master.enrol("later");
    site.kukla(&["ca", "revoke", "revoked"]).run().exits(0);
    drop(master);
    fs::remove_dir_all(site.path("var")).unwrap();
    fs::rename(site.path("copy"), site.path("var")).unwrap();
    let master = Master::start(&site);
    revoked.through(master.port).catalog("revoked").is(403);
    site.kukla(&["ca", "revoke", "later"]).run().exits(0);
    later.through(master.port).catalog("later").is(403);
}

#[test]
fn a_file_that_is_deleted_replaced_or_damaged_acknowledges_nothing_more() {
    let harms: [fn(&Site); 4] = [
        |site| fs::remove_file(site.path(DATABASE)).unwrap(),
        |site| fs::remove_file(site.path("var/kukla.sqlite3-wal")).unwrap(),
        |site| {
            fs::copy(site.path(DATABASE), site.path("copy")).unwrap();
            fs::rename(site.path("copy"), site.path(DATABASE)).unwrap();
        },
        |site| {
            let file = fs::File::options().write(true).open(site.path(DATABASE)).unwrap();
            file.write_all_at(&vec![0xff; file.metadata().unwrap().len() as usize], 0).unwrap();
        },
    ];
    let site = site("", "");
    let node = Master::start(&site).enrol("web1");
    site.kukla(&["store", "backup", "backup"]).run().exits(0);
    for harm in harms {
        let master = Master::start(&site);
        let node = node.through(master.port);
        send(&node, &report("web1", "changed", "before"));
        harm(&site);
        node.send(REPORT, report("web1", "changed", "after")).is(503);
        Applicant::new("web2").apply(&master).is(503);
        master.stranger().ask("GET /status/v1/simple").is(503);
        drop(master);
        site.kukla(&["store", "restore", "backup"]).run().exits(0);
    }
    site.kukla(&["ca", "list", "web1"]).run().exits(0);
    fs::remove_file(site.path(DATABASE)).unwrap();
    start_refused(&site, &[], "gone or empty");
    site.kukla(&["node", "list"]).run().exits(1).says("gone or empty");
    site.kukla(&["store", "backup", "backup"]).run().exits(1).says("is empty");
}

#[test]
fn a_frozen_postgresql_gives_503_until_it_thaws() {
    let postgres = Postgres::start();
    let site = site(&format!("database_url = {}?connect_timeout=3\n", postgres.url), "");
    let master = Master::start(&site);
    let node = master.enrol("web1");
    postgres.signal_all(Signal::SIGSTOP);
    let statuses = std::thread::scope(|scope| {
        let catalog = scope.spawn(|| node.catalog("web1").status);
        [master.stranger().ask("GET /status/v1/simple").status, catalog.join().unwrap()]
    });
    postgres.signal_all(Signal::SIGCONT);
    assert_eq!(statuses, [503, 503]);
    wait_until("the database", || (node.catalog("web1").status == 200).then_some(()));
}
