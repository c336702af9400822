//! Two masters behind HAProxy, with one PostgreSQL.

use std::collections::BTreeSet;
use std::net::TcpStream;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use nix::sys::signal::Signal;

use super::{acknowledged, report, resources, site};
use crate::support::{Applicant, Master, Postgres, Run, isolated, require, require_root, wait_until};

const BALANCER: u16 = 8140;
const CLIENTS: usize = 6;
/// The reports that are acknowledged before the kill, and again after it.
const REPORTS: usize = 40;

#[test]
fn killing_a_master_under_load_loses_nothing_that_was_acknowledged() {
    require("haproxy");
    require_root();
    isolated(|| {
        let postgres = Postgres::start();
        let manifest = "@@notify { $trusted['certname']: }\nNotify <<| |>>";
        let sites = [(); 2].map(|()| site(&format!("database_url = {}\n", postgres.url), manifest));
        let [doomed, survivor] = sites.each_ref().map(Master::start);
        let config = format!(
            "defaults\n mode tcp\n retries 3\n option redispatch 1\n timeout connect 60s\n timeout client 300s\n \
             timeout server 300s\nlisten puppet\n bind 127.0.0.1:{BALANCER}\n maxconn 100\n balance roundrobin\n \
             server a 127.0.0.1:{}\n server b 127.0.0.1:{}\n",
            doomed.port, survivor.port
        );
        sites[0].write("haproxy.cfg", &config);
        let _haproxy = Command::new("haproxy").args(["-db", "-f"]).arg(sites[0].path("haproxy.cfg")).start();
        wait_until("HAProxy", || TcpStream::connect(("127.0.0.1", BALANCER)).ok());
        let (count, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
        let load = |client: usize| {
            let name = format!("node{client}");
            let node = [&doomed, &survivor][client % 2].enrol(&name);
            node.catalog(&name).is(200);
            (name, node.through(BALANCER), survivor.stranger().through(BALANCER))
        };
        let clients: Vec<_> = (0..CLIENTS).map(load).collect();
        let (runs, certificates): (Vec<Vec<_>>, Vec<Vec<_>>) = std::thread::scope(|scope| {
            let threads = clients.iter().map(|(name, node, stranger)| {
                let (count, is_over) = (&count, &is_over);
                scope.spawn(move || {
                    let (mut runs, mut certificates) = (Vec::new(), Vec::new());
                    for run in (0..).map(|turn| format!("{name}-{turn}")).take_while(|_| !is_over.load(SeqCst)) {
                        let mut body = report(name, "changed", "a message");
                        body["job_id"] = run.as_str().into();
                        let upload = node.request(&format!("PUT /puppet/v3/report/{name}?environment=production"));
                        if acknowledged(upload.body(body.to_string())).is_some() {
                            runs.push(run.clone());
                            count.fetch_add(1, SeqCst);
                        }
                        let request = stranger.request(&format!("PUT /puppet-ca/v1/certificate_request/{run}"));
                        if acknowledged(request.body(Applicant::new(&run).request())).is_some() {
                            let pem = acknowledged(stranger.request(&format!("GET /puppet-ca/v1/certificate/{run}")));
                            certificates.push((run, pem.unwrap_or_default()));
                        }
                    }
                    (runs, certificates)
                })
            });
            let threads: Vec<_> = threads.collect();
            wait_until("the load", || (count.load(SeqCst) >= REPORTS).then_some(()));
            doomed.process.signal(Signal::SIGKILL);
            let enough = count.load(SeqCst) + REPORTS;
            wait_until("the survivor's work", || (count.load(SeqCst) >= enough).then_some(()));
            is_over.store(true, SeqCst);
            threads.into_iter().map(|thread| thread.join().unwrap()).unzip()
        });
        let query = "SELECT summary::json ->> 'job_id' FROM reports";
        let stored = Command::new("psql").args([&postgres.url, "-Atc", query]).run().exits(0).stdout;
        let stored: BTreeSet<_> = stored.lines().collect();
        for run in runs.iter().flatten() {
            assert!(stored.contains(run.as_str()), "{run} was lost");
        }
        let (stranger, certificates) = (survivor.stranger(), certificates.concat());
        assert!(certificates.len() >= REPORTS);
        for (name, pem) in &certificates {
            stranger.ask(&format!("GET /puppet-ca/v1/certificate/{name}")).is(200).says(pem);
        }
        let catalog = clients[0].1.through(survivor.port).catalog("node0").is(200).json();
        assert_eq!(resources(&catalog, "Notify").len(), CLIENTS);
    });
}

#[test]
fn a_database_on_another_machine_is_reached_only_with_verified_tls() {
    const ADDRESS: &str = "192.0.2.1";
    require_root();
    isolated(|| {
        Command::new("ip").args(["address", "add", ADDRESS, "dev", "lo"]).run().exits(0);
        let mut postgres = Postgres::start_on(ADDRESS);
        let site = site(&format!("database_url = {}\n", postgres.url), "");
        drop(Master::start(&site));
        let list = |options: &str| {
            site.kukla(&["node", "list", &format!("--database_url=postgres://kukla@{ADDRESS}/postgres{options}")])
        };
        list("").run().exits(1).says("could not connect with TLS");
        let certificate = postgres.offer_tls(ADDRESS);
        list("").run().exits(1).says("certificate");
        list("").env("SSL_CERT_FILE", certificate).run().exits(0);
        list("?sslmode=disable").run().exits(0);
    });
}
