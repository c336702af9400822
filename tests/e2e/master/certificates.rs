//! Enrolment, registration keys, revocation and renewal.

use std::collections::HashSet;

use serde_json::json;

use super::open_site;
use crate::support::{Applicant, Master, Postgres, Run, Site, wait_until};

fn state(site: &Site, name: &str) -> String {
    site.kukla(&["ca", "list", name, "--format=json"]).run().json()[0]["state"].as_str().unwrap().to_owned()
}

#[test]
fn a_request_waits_until_it_is_signed_and_a_revocation_bites_on_an_open_connection() {
    let site = Site::new(&[("manifests/site.pp", "")]);
    site.kukla(&["ca", "list"]).run().exits(1).says("no CA yet");
    let master = Master::start_with(&site, &["--max_certificate_requests=1"]);
    let applicant = Applicant::new("web");
    applicant.apply(&master).is(200);
    applicant.apply(&master).is(200);
    applicant.certificate(&master).is(404);
    Applicant::new("web").apply(&master).is(400).says("already has a requested certificate");
    assert!(Applicant::new("db").apply(&master).is(503).headers.contains_key("retry-after"));
    site.kukla(&["ca", "list"]).run().exits(0).says("requested  web  (SHA256) ");
    site.kukla(&["ca", "sign", "db", "web"]).run().exits(1).says("no request of db").says("Signed web");

    let web = master.holder(&applicant.identity(&master));
    web.catalog("web").is(200);
    let renewed = web.ask("POST /puppet-ca/v1/certificate_renewal").is(200).body;
    assert_eq!(applicant.certificate(&master).body, renewed);
    let later = master.holder(&applicant.identity(&master));
    later.catalog("web").is(200);

    site.kukla(&["ca", "revoke", "web"]).run().exits(0);
    for holder in [&web, &later] {
        holder.catalog("web").is(403).says("the certificate is revoked");
        holder.ask("POST /puppet-ca/v1/certificate_renewal").is(403);
    }
    web.ask("GET /puppet-ca/v1/certificate_revocation_list/ca").is(200).says("BEGIN X509 CRL");
    assert_eq!(state(&site, "web"), "revoked");
    Applicant::new("web").apply(&master).is(400).says("already has a revoked certificate");
    site.kukla(&["ca", "clean", "web"]).run().exits(0);
    Applicant::new("web").apply(&master).is(200);
    web.catalog("web").is(403);
}

#[test]
fn autosign_follows_its_allowlist_or_script_and_never_grants_more_than_a_name() {
    let site = Site::new(&[("autosign.conf", "\u{feff}# all of them\r\n*.example.com\r\nsolo\r\npuppet")]);
    let master = Master::start(&site);
    let is_signed = |applicant: Applicant| {
        applicant.apply(&master).is(200);
        applicant.certificate(&master).status == 200
    };
    assert!(is_signed(Applicant::new("a.b.example.com")));
    assert!(is_signed(Applicant::new("solo").with_alt_name("solo")));
    assert!(!is_signed(Applicant::new("notexample.com")));
    assert!(!is_signed(Applicant::new("puppet")));
    assert!(!is_signed(Applicant::new("alt.example.com").with_alt_name("puppet")));
    assert!(!is_signed(Applicant::new("boss.example.com").with_extension([3, 39], "true")));
    site.kukla(&["ca", "list"]).run().says("DNS:puppet").says("pp_cli_auth=\"true\"");
    site.kukla(&["ca", "sign", "--all"]).run().exits(1).says("--allow-alt-names").says("--allow-authorization-ext");
    site.kukla(&["ca", "sign", "alt.example.com", "--allow-alt-names"]).run().exits(0);
    assert_eq!(state(&site, "boss.example.com"), "requested");

    site.write("autosign.conf", "#!/bin/sh\ngrep -q 'BEGIN CERTIFICATE REQUEST' && [ \"$1\" = chosen ]\n");
    assert!(is_signed(Applicant::new("chosen")));
    assert!(!is_signed(Applicant::new("c.example.com")));

    let mut authority = Applicant::new("sub");
    authority.params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.apply(&master).is(400).says("2.5.29.19 is not one of Puppet's");
    for name in ["Upper", "-rf", "*.example.com", "ca"] {
        Applicant::new(name).apply(&master).is(400);
    }
    Applicant::new("wild").with_alt_name("*.example.com").apply(&master).is(400);
    let put = "PUT /puppet-ca/v1/certificate_request/mine";
    master.stranger().send(put, Applicant::new("yours").request()).is(400).says("is for yours");
    master.stranger().send(put, "junk").is(400);
}

#[test]
fn a_registration_key_signs_within_its_terms_and_is_never_stored() {
    let site = Site::new(&[]);
    let make = |flags: &[&str]| site.kukla(&["ca", "key"]).args(flags).run().exits(0).stdout.trim().to_owned();
    let key = make(&["--pattern=web*", "--uses=2", "--configurations=base,web"]);
    let master = Master::start(&site);
    let with = |name, key: &str| Applicant::new(name).with_password(key);
    with("db1", &key).apply(&master).is(403).says("is for names like web*");
    with("web1", &key).with_alt_name("puppet").apply(&master).is(403).says("alternative names");
    with("web1", &key[..60]).apply(&master).is(403).says("not a whole registration key");
    with("web1", &make(&["--ttl=0"])).apply(&master).is(403).says("expired");
    Applicant::new("web1").apply(&master).is(200);
    with("web1", &key).apply(&master).is(200);
    with("web1", &key).apply(&master).is(400).says("already has a signed certificate");
    site.kukla(&["ca", "key", "--list"]).run().says("uses left: 1").says("may pull: base,web");
    with("web2", &key).apply(&master).is(200);
    with("web3", &key).apply(&master).is(403).says("used up");
    assert_eq!([state(&site, "web1"), state(&site, "web2")], ["signed", "signed"]);
    assert_eq!(site.kukla(&["ca", "list"]).run().stdout, "");
    let listed = site.kukla(&["ca", "list", "web2", "--format=json"]).run().json();
    assert_eq!(listed[0]["configurations"], json!(["base", "web"]));

    let withdrawn = make(&[]);
    let listed = site.kukla(&["ca", "key", "--list"]).run().stdout;
    site.kukla(&["ca", "key", "--delete", listed.split(' ').nth(1).unwrap()]).run().exits(0);
    with("web3", &withdrawn).apply(&master).is(403).says("not known");

    let secret = key.split('-').nth(1).unwrap();
    let stored = ["var/kukla.sqlite3", "var/kukla.sqlite3-wal"].map(|name| std::fs::read(site.path(name)).unwrap());
    assert!(!String::from_utf8_lossy(&stored.concat()).contains(secret) && !master.process.log().contains(secret));
}

#[test]
fn puppets_ca_api_signs_revokes_and_cleans() {
    let site = Site::new(&[]);
    let master = Master::start(&site);
    let admin = master.administrator(&site);
    let status = |name: &str| admin.ask(&format!("GET /puppet-ca/v1/certificate_status/{name}"));
    let change = |state| admin.send("PUT /puppet-ca/v1/certificate_status/web", json!({"desired_state": state}));
    change("signed").is(404);
    Applicant::new("web").apply(&master).is(200);
    assert_eq!(admin.ask("GET /puppet-ca/v1/certificate_statuses/any?state=requested").json()[0]["name"], "web");
    change("revoked").is(409);
    change("signed").is(204);
    assert_eq!(status("web").json()["dns_alt_names"], json!(["DNS:web"]));
    change("revoked").is(204);
    assert_eq!(status("web").json()["state"], "revoked");
    admin.send("PUT /puppet-ca/v1/clean", json!({"certnames": ["web", "db"]})).is(200).says("[\"db\"]");
    status("web").is(404);
    assert!(admin.ask("GET /puppet-ca/v1/expirations").json()["crls"]["Puppet CA: localhost"].is_string());
    let list = admin.request("GET /puppet-ca/v1/certificate_revocation_list/ca");
    assert_eq!(list.header("If-Modified-Since", "Fri, 01 Jan 2100 00:00:00 GMT").send().unwrap().status(), 304);
}

#[test]
fn the_master_renews_its_own_certificates_while_it_runs() {
    let site = Site::new(&[]);
    let master = Master::start_with(&site, &["--ca_ttl=4s"]);
    for name in ["ssl/certs/localhost.pem", "ssl/private_keys/localhost.listener"] {
        let first = site.read(name);
        wait_until("a renewal", || (site.read(name) != first).then_some(()));
    }
    wait_until("a handshake", || master.stranger().request("GET /status/v1/simple").send().ok());
}

#[test]
fn masters_on_one_postgresql_share_their_ca_and_never_repeat_a_serial() {
    let postgres = Postgres::start();
    let settings = format!("[server]\ndatabase_url = {}\n", postgres.url);
    let sites = [(); 2].map(|()| open_site(&[("puppet.conf", &settings), ("manifests/site.pp", "")]));
    let masters = std::thread::scope(|scope| {
        sites.each_ref().map(|site| scope.spawn(|| Master::start(site))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(sites[0].read("ssl/certs/ca.pem"), sites[1].read("ssl/certs/ca.pem"));
    std::thread::scope(|scope| {
        for (thread, master) in masters.iter().cycle().take(4).enumerate() {
            scope.spawn(move || (0..5).for_each(|number| drop(master.enrol(&format!("n{thread}-{number}")))));
        }
    });
    let listed = sites[0].kukla(&["ca", "list", "--all", "--format=json"]).run().json();
    let serials: HashSet<_> = listed.as_array().unwrap().iter().map(|it| it["serial_number"].as_i64()).collect();
    assert_eq!(serials.len(), 21);

    let key = sites[0].kukla(&["ca", "key"]).run().exits(0).stdout;
    let applicant = Applicant::new("web").with_password(key.trim());
    applicant.apply(&masters[1]).is(200);
    let web = masters[0].holder(&applicant.identity(&masters[0]));
    web.catalog("web").is(200);
    sites[1].kukla(&["ca", "revoke", "web"]).run().exits(0);
    web.catalog("web").is(403).says("revoked");

    sites[0].kukla(&["ca", "export"]).run().exits(0);
    sites[0].write("ca/serial", "0400");
    sites[0].kukla(&["ca", "list"]).run().exits(0).says("took over");
    drop(postgres);
    masters[0].stranger().ask("GET /status/v1/simple").is(503);
}
