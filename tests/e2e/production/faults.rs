//! Kills, deployments, floods, a full disk and a lost database, each at a small scale. `suites/bench/load` has the large.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::store::{acknowledged, report, resources, send, site};
use crate::support::{Applicant, Caller, Master, Postgres, Run, Site, isolated, wait_until};

fn upload(node: &Caller, message: &str) -> Option<String> {
    let request = node.request("PUT /puppet/v3/report/web1?environment=production");
    let mut body = report("web1", "changed", message);
    body["job_id"] = message[..4].into();
    acknowledged(request.body(body.to_string()))
}

#[test]
fn a_killed_master_forgets_no_certificate_and_repeats_no_serial() {
    let site = site("key_type = ec\n", "");
    let mut signed = Vec::new();
    for round in 1..=5 {
        let (master, count) = (Master::start(&site), AtomicUsize::new(0));
        let enrol_until_the_end = |client: usize| {
            let stranger = master.stranger();
            let enrol = |name: String| {
                let request = stranger.request(&format!("PUT /puppet-ca/v1/certificate_request/{name}"));
                acknowledged(request.body(Applicant::new(&name).request()))?;
                count.fetch_add(1, SeqCst);
                Some(name)
            };
            (0..).map_while(|turn| enrol(format!("n{round}-{client}-{turn}"))).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let clients: Vec<_> = (0..4).map(|client| scope.spawn(move || enrol_until_the_end(client))).collect();
            wait_until("some certificates", || (count.load(SeqCst) >= 3 * round).then_some(()));
            master.process.signal(Signal::SIGKILL);
            signed.extend(clients.into_iter().flat_map(|client| client.join().unwrap()));
        });
    }
    let master = Master::start(&site);
    let all = master.administrator(&site).ask("GET /puppet-ca/v1/certificate_statuses/any?state=signed").is(200).json();
    let column = |key| all.as_array().unwrap().iter().map(|it| it[key].to_string()).collect::<BTreeSet<_>>();
    let names = column("name");
    for name in &signed {
        assert!(names.contains(&format!("{name:?}")), "{name} was lost");
    }
    assert_eq!(column("serial_number").len(), names.len());
}

#[test]
fn a_killed_run_leaves_whole_files_and_the_next_one_finishes() {
    const FILES: usize = 60;
    const LINES: usize = 2000;
    let site = Site::new(&[("out/.keep", "")]);
    let run = |edition: usize| {
        let content = format!("Array(Integer[1, {LINES}]).map |$_| {{ '{edition}' }}.join(\"\\n\")");
        let files = format!("{FILES}.each |$n| {{ file {{ \"$ROOT/out/$n\": content => $text, backup => false }} }}");
        site.write("site.pp", &format!("$text = {content}\n{files}"));
        site.kukla(&["apply", "--enforce", "--refresh_mode=push", "site.pp"])
    };
    let editions = || {
        let texts: Vec<_> = (0..FILES).map(|number| site.read(&format!("out/{number}"))).collect();
        assert!(texts.iter().all(|text| text.lines().count() == LINES && text.lines().all(|it| it == &text[..1])));
        texts.iter().map(|text| text[..1].to_owned()).collect::<BTreeSet<_>>()
    };
    run(0).run().exits(0);
    for edition in 1..9 {
        let mut victim = run(edition).start();
        match edition % 2 {
            0 => drop(victim.wait_for(&format!("/out/{}]", edition * 5))),
            _ => thread::sleep(Duration::from_millis(40 * edition as u64)),
        }
        drop(victim);
        editions();
        site.kukla(&["document", "status"]).run().exits(0).never_says("checksum");
    }
    run(9).run().exits(0);
    assert_eq!(editions(), BTreeSet::from(["9".to_owned()]));
}

#[test]
fn each_catalog_comes_from_one_deployment_and_never_an_older_one() {
    let site = site("", "");
    fs::remove_dir_all(site.path("manifests")).unwrap();
    fs::create_dir_all(site.path("code/environments")).unwrap();
    let deploy = |release: usize| {
        site.write(
            &format!("r{release}/manifests/site.pp"),
            &format!("notify {{ 'a': message => {release} }} include b"),
        );
        let class = format!("class b {{ notify {{ 'b': message => {release} }} }}");
        site.write(&format!("r{release}/modules/b/manifests/init.pp"), &class);
        symlink(site.path(&format!("r{release}")), site.path("next")).unwrap();
        fs::rename(site.path("next"), site.path("code/environments/production")).unwrap();
    };
    deploy(0);
    let master = Master::start(&site);
    let (deployed, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let seen = [0; 4].map(AtomicUsize::new);
    thread::scope(|scope| {
        let clients = seen.iter().enumerate().map(|(number, seen)| {
            let (name, deployed, is_over) = (format!("web{number}"), &deployed, &is_over);
            let node = master.enrol(&name);
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    let least = deployed.load(SeqCst);
                    let notifies = resources(&node.catalog(&name).is(200).json(), "Notify");
                    let [a, b] = [0, 1].map(|it| notifies[it]["parameters"]["message"].as_u64().unwrap() as usize);
                    assert!(a == b && a >= least, "{a} with {b} after release {least}");
                    seen.store(a, SeqCst);
                }
            })
        });
        let clients: Vec<_> = clients.collect();
        for release in 1..=20 {
            deploy(release);
            deployed.store(release, SeqCst);
            let has_failed = || clients.iter().any(|client| client.is_finished());
            wait_until("the release", || {
                (has_failed() || seen.iter().all(|it| it.load(SeqCst) == release)).then_some(())
            });
        }
        is_over.store(true, SeqCst);
    });
}

#[test]
fn nodes_are_served_beside_stalled_clients_and_a_flood_of_requests() {
    let site = site("client_timeout = 1h\n", "notify { 'served': }");
    let master = Master::start(&site);
    let node = master.enrol("web1");
    let stall = |_| {
        let mut stream = TcpStream::connect(("127.0.0.1", master.port)).unwrap();
        stream.write_all(&[0x16, 3, 1]).unwrap();
        stream
    };
    let _stalled: Vec<_> = (0..300).map(stall).collect();
    thread::scope(|scope| {
        for client in 0..8 {
            let master = &master;
            scope.spawn(move || {
                (0..10).for_each(|turn| drop(Applicant::new(&format!("n{client}-{turn}")).apply(master).is(200)))
            });
        }
        for _ in 0..20 {
            node.catalog("web1").is(200).says("served");
        }
    });
}

#[test]
fn a_full_disk_refuses_reports_and_needs_no_restart_afterwards() {
    isolated(|| {
        let site = site("", "notify { 'served': }");
        let mount = |arguments: &[&str]| Command::new("mount").args(arguments).arg(site.path("var")).run().exits(0);
        fs::create_dir(site.path("var")).unwrap();
        mount(&["-t", "tmpfs", "-o", "size=16m", "none"]);
        let master = Master::start(&site);
        let node = master.enrol("web1");
        node.catalog("web1").is(200);
        assert!(fs::write(site.path("var/filler"), vec![0; 16 << 20]).is_err());
        let padding: String =
            (0..20_000_u64).map(|it| format!("{:x}", it.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
        let accepted = (0..100).take_while(|turn| upload(&node, &format!("{turn:04}{padding}")).is_some()).count();
        assert!(accepted < 100 && master.process.log().contains("full"), "{}", master.process.log());
        node.catalog_in("production", "web1", json!({"changed": padding})).is(200).says("served");

        fs::remove_file(site.path("var/filler")).unwrap();
        send(&node, &report("web1", "failed", "after the fault"));
        site.kukla(&["node", "list"]).run().exits(0).says("failed");
        drop(master);
        Command::new("umount").arg("-l").arg(site.path("var")).run().exits(0);
    });
}

#[test]
fn a_lost_database_fails_what_needs_it_and_is_found_again() {
    let mut postgres = Postgres::start();
    let site =
        site(&format!("database_url = {}\n", postgres.url), "@@notify { $trusted['certname']: }\nNotify <<| |>>");
    let master = Master::start(&site);
    let [first, second] = ["web1", "web2"].map(|name| master.enrol(name));
    second.catalog("web2").is(200);
    upload(&first, "kept").unwrap();

    postgres.crash();
    assert_eq!(upload(&first, "lost"), None);
    assert!(first.catalog("web1").status >= 500, "a catalog without its collected resources would be wrong");

    postgres.recover();
    wait_until("the database", || upload(&first, "back"));
    assert_eq!(resources(&first.catalog("web1").is(200).json(), "Notify").len(), 2);
    let query = "SELECT summary::json ->> 'job_id' FROM reports ORDER BY 1";
    assert_eq!(Command::new("psql").args([&postgres.url, "-Atc", query]).run().exits(0).stdout, "back\nkept\n");
}
