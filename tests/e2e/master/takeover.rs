//! Taking over a cadir and writing one back, and masters that are not the CA.

use std::fs;

use kukla_master::x509::RevocationList;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType, IsCa, Issuer,
    KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd,
};

use super::open_site;
use crate::support::{Applicant, Master, Run, Site};

fn serial(site: &Site, name: &str) -> i64 {
    site.kukla(&["ca", "list", name, "--format=json"]).run().json()[0]["serial_number"].as_i64().unwrap()
}

#[test]
fn the_files_follow_every_change_without_an_export() {
    let site = open_site(&[]);
    site.kukla(&["ca", "key"]).run().exits(0);
    site.kukla(&["ca", "export"]).run().exits(0);
    let master = Master::start(&site);
    for name in ["revoked", "cleaned"] {
        master.enrol(name);
    }
    site.kukla(&["ca", "revoke", "revoked"]).run().exits(0);
    site.kukla(&["ca", "clean", "cleaned"]).run().exits(0);
    master.enrol("kept");
    Applicant::new("waiting").with_alt_name("other").apply(&master).is(200);
    drop(master);

    let last = serial(&site, "kept");
    assert!(i64::from_str_radix(&site.read("ca/serial"), 16).unwrap() > last);
    assert!(site.read("ca/inventory.txt").contains(&format!("0x{last:04X} ")));
    assert_eq!(RevocationList::all_in(&site.read("ca/ca_crl.pem")).unwrap()[0].revoked.len(), 2);
    let files = ["signed/kept", "signed/revoked", "signed/cleaned", "requests/waiting"];
    assert_eq!(files.map(|name| site.path(&format!("ca/{name}.pem")).exists()), [true, true, false, true]);
}

#[test]
fn an_exported_ca_forgets_no_revocation_and_repeats_no_serial() {
    let old = open_site(&[("manifests/site.pp", "")]);
    let master = Master::start(&old);
    let [kept, revoked, cleaned] = ["kept", "revoked", "cleaned"].map(|name| {
        let applicant = Applicant::new(name);
        applicant.apply(&master).is(200);
        applicant.identity(&master)
    });
    Applicant::new("waiting").with_alt_name("other").apply(&master).is(200);
    old.kukla(&["ca", "revoke", "revoked"]).run().exits(0);
    old.kukla(&["ca", "clean", "cleaned"]).run().exits(0);
    let listed = |site: &Site| site.kukla(&["ca", "list", "--all"]).run().exits(0).stdout;

    let new = open_site(&[("manifests/site.pp", "")]);
    old.kukla(&["ca", "export"]).arg(new.path("ca")).run().exits(0);
    let next = i64::from_str_radix(&new.read("ca/serial"), 16).unwrap();
    assert!(serial(&old, "revoked") < next && next < i32::MAX.into());
    assert_eq!(listed(&new), listed(&old));
    let master = Master::start(&new);
    master.holder(&kept).catalog("kept").is(200);
    master.holder(&revoked).catalog("revoked").is(403);
    master.holder(&cleaned).catalog("cleaned").is(403);
    master.enrol("cleaned").catalog("cleaned").is(200);
    assert!(serial(&new, "cleaned") >= next);

    // The files alone lack the registration keys and the store.
    drop(master);
    fs::remove_dir_all(new.path("var")).unwrap();
    new.kukla(&["master"]).run().exits(1).says("its CA was moved into a database");

    let other = Site::new(&[]);
    other.kukla(&["ca", "key"]).run().exits(0);
    other.kukla(&["ca", "export"]).arg(new.path("ca")).run().exits(1).says("holds another CA");
    let foreign = ["ssl/certs/ca.pem", "ssl/certs/localhost.pem"];
    for name in &foreign {
        other.write(name, &old.read(name));
    }
    other.kukla(&["master", "--certname=localhost"]).run().exits(1).says("issued by another CA");
    assert_eq!(foreign.map(|name| other.read(name)), foreign.map(|name| old.read(name)));
}

#[test]
fn a_master_that_is_not_the_ca_serves_with_its_certificate_and_makes_no_ca() {
    let authority = open_site(&[]);
    let signer = Master::start(&authority);
    let applicant = Applicant::new("web");
    applicant.apply(&signer).is(200);
    let site = Site::new(&[("manifests/site.pp", "")]);
    for name in ["ssl/certs/ca.pem", "ssl/crl.pem", "ssl/certs/localhost.pem", "ssl/private_keys/localhost.pem"] {
        site.write(name, &authority.read(name));
    }
    site.kukla(&["master"]).run().exits(1).says("a new CA would lock out every node");

    site.write("puppetserver/services.d/ca.cfg", "a.b/certificate-authority-disabled-service\n");
    let master = Master::start(&site);
    let web = master.holder(&applicant.identity(&signer));
    web.catalog("web").is(200);
    web.ask("GET /puppet-ca/v1/certificate/ca").is(404);
    site.kukla(&["ca", "list"]).run().exits(1).says("the CA is off");
    assert!(!site.path("ca").exists());

    authority.kukla(&["ca", "revoke", "web"]).run().exits(0);
    site.write("ssl/crl.pem", &signer.stranger().ask("GET /puppet-ca/v1/certificate_revocation_list/ca").body);
    web.catalog("web").is(403).says("revoked");

    let foreign = open_site(&[]);
    let stranger = Applicant::new("web");
    let foreign = Master::start(&foreign);
    stranger.apply(&foreign).is(200);
    assert!(master.holder(&stranger.identity(&foreign)).request("GET /status/v1/simple").send().is_err());
}

fn authority(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

/// A list that expired long ago.
fn stale_list(issuer: &Issuer<'_, KeyPair>, number: u64, revoked: u64) -> String {
    let this_update = date_time_ymd(2001, 1, 1);
    let serial_number = revoked.into();
    let entry =
        RevokedCertParams { serial_number, revocation_time: this_update, reason_code: None, invalidity_date: None };
    let params = CertificateRevocationListParams {
        this_update,
        next_update: date_time_ymd(2002, 1, 1),
        crl_number: number.into(),
        issuing_distribution_point: None,
        revoked_certs: vec![entry],
        key_identifier_method: KeyIdMethod::Sha256,
    };
    params.signed_by(issuer).unwrap().pem().unwrap()
}

#[test]
fn an_intermediate_ca_with_a_stale_list_and_a_lagging_serial_is_made_whole() {
    let key = || KeyPair::generate().unwrap();
    let root = CertifiedIssuer::self_signed(authority("Root"), key()).unwrap();
    let ours = CertifiedIssuer::signed_by(authority("Ours"), key(), &root).unwrap();
    let site = open_site(&[
        ("ca/ca_crt.pem", &(ours.pem() + &root.pem())),
        ("ca/ca_key.pem", &ours.key().serialize_pem()),
        ("ca/ca_crl.pem", &(stale_list(&ours, 7, 0x90) + &stale_list(&root, 1, 1))),
        ("ca/serial", "0005\r\n"),
        ("ca/inventory.txt", "# Serial\n0x0080 2001-01-01T00:00:00UTC 2999-01-01T00:00:00UTC /CN=replaced\n"),
    ]);
    let master = Master::start(&site);
    assert!(master.process.log().contains("the revocation list of `Root` expires"));
    assert!(serial(&site, "localhost") > 0x90);
    site.kukla(&["ca", "revoke", "replaced"]).run().exits(0);

    let admin = master.administrator(&site);
    let update = |list| admin.send("PUT /puppet-ca/v1/certificate_revocation_list", list);
    update(stale_list(&Issuer::new(authority("Root"), key()), 9, 1)).is(400).says("not signed by an authority");
    update(stale_list(&root, 3, 1)).is(200);
    update(stale_list(&root, 2, 1)).is(200);
    let lists = RevocationList::all_in(&admin.ask("GET /puppet-ca/v1/certificate_revocation_list/ca").body).unwrap();
    let serials: Vec<_> = lists[0].revoked.iter().map(|(serial, _)| serial.as_str()).collect();
    assert_eq!((serials, lists[1].number), (vec!["90", "80"], 3));
    assert!(lists[0].number > 7 && lists[0].next_update > Some("2100-01-01T00:00:00Z".parse().unwrap()));
}
