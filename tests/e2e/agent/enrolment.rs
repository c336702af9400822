//! Getting a certificate, and keeping it usable.

use std::os::unix::fs::PermissionsExt;

use super::{with_pair, with_pair_set};
use crate::support::Run;

#[test]
fn a_node_waits_until_its_request_is_signed() {
    with_pair_set("autosign = false", |pair| {
        pair.node.write(
            "csr_attributes.yaml",
            "extension_requests:\n  pp_role: web\n  pp_preshared_key: walrus\ncustom_attributes:\n  1.2.840.113549.1.9.7: x_y",
        );
        pair.serve("notify { \"role ${trusted['extensions']['pp_role']}\": }");
        let first = pair.test(&[]).exits(1).says("kukla ca sign web1");
        let fingerprint = first.stderr.split_once("SHA256 ").unwrap().1.split_once(')').unwrap().0;
        let mut agent = pair.on_node(&["agent", "--test", "--waitforcert=1"]).start();
        agent.wait_for(fingerprint);
        pair.site.kukla(&["ca", "list"]).run().says(fingerprint).says("pp_preshared_key").never_says("walrus");
        pair.site.kukla(&["ca", "sign", "web1"]).run().exits(0);
        agent.wait_for("role web");
        assert_eq!(agent.wait(), Some(2));
        let key = pair.node.path("ssl/private_keys/web1.pem").metadata().unwrap();
        assert_eq!(key.permissions().mode() & 0o777, 0o600);
    });
}

#[test]
fn a_registration_key_enrols_once_and_only_with_its_own_ca() {
    with_pair_set("autosign = false", |pair| {
        let key = pair.site.kukla(&["ca", "key"]).run().exits(0).stdout.trim().to_owned();
        let foreign = format!("{}{}", &key[..key.len() - 64], "0".repeat(64));
        pair.test(&["--registration_key", &foreign]).exits(1).says("not the one that the registration key names");
        assert!(!pair.node.path("ssl/certs/ca.pem").exists());
        pair.test(&["--registration_key", &key[..50]]).exits(1).says("not a whole registration key");
        pair.test(&["--registration_key", &key, "--debug"]).exits(0).never_says(&key[7..39]);
        pair.test(&["--registration_key", &key, "--certname=web2", "--waitforcert=1"]).exits(1).says("403");
    });
}

#[test]
fn the_wrong_ca_or_the_wrong_name_is_not_trusted() {
    with_pair(|pair| {
        pair.test(&["--ca_fingerprint=AA:BB"]).exits(1).says("not the one that `ca_fingerprint` names");
        pair.test(&[]).exits(0);
        pair.test(&["--server=127.0.0.1"]).exits(1).says("not valid for name");
    });
}

#[test]
fn a_certificate_for_a_lost_key_is_not_taken() {
    with_pair(|pair| {
        pair.test(&[]).exits(0);
        std::fs::remove_dir_all(pair.node.path("ssl")).unwrap();
        pair.test(&[]).exits(1).says("kukla ca clean web1");
    });
}

#[test]
fn certificates_and_revocation_lists_are_refreshed() {
    with_pair(|pair| {
        pair.test(&[]).exits(0);
        let files = || ["ssl/certs/web1.pem", "ssl/crl.pem"].map(|name| pair.node.read(name));
        let [certificate, lists] = files();
        pair.test(&["--certname=web2"]).exits(0);
        pair.site.kukla(&["ca", "revoke", "web2"]).run().exits(0);
        pair.test(&["--certname=web2"]).exits(1).says("403");
        assert_eq!(files(), [certificate.clone(), lists.clone()]);
        pair.test(&["--crl_refresh_interval=0", "--hostcert_renewal_interval=10y"]).exits(0).says("Renewed");
        assert!(files()[0] != certificate && files()[1] != lists);
    });
}

#[test]
fn only_a_key_for_its_exact_name_enrols_a_rebuilt_node() {
    with_pair_set("autosign = false", |pair| {
        let key = |pattern| pair.site.kukla(&["ca", "key", "--uses=9", "--pattern", pattern]).run().exits(0).stdout;
        let (exact, wide) = (key("web1"), key("web*"));
        let enrol = |ssldir: &str, key: &str| pair.test(&["--registration_key", key.trim(), "--ssldir", ssldir]);
        enrol("$confdir/first", &wide).exits(0);
        enrol("$confdir/second", &wide).exits(1).says("kukla ca clean web1");
        enrol("$confdir/second", &exact).exits(0);
        enrol("$confdir/first", &exact).exits(1).says("403");
        pair.site.kukla(&["ca", "revoke", "web1"]).run().exits(0);
        enrol("$confdir/third", &exact).exits(1).says("kukla ca clean web1");
    });
}

#[test]
fn a_provisioning_script_enrols_without_a_run() {
    with_pair_set("autosign = false", |pair| {
        pair.on_node(&["config", "set", "certname", "db1", "--section", "agent"]).run().exits(0);
        pair.on_node(&["ssl", "bootstrap", "--waitforcert", "0"]).run().exits(1).says("kukla ca sign db1");
        let mut bootstrap = pair.on_node(&["ssl", "bootstrap", "--waitforcert=1"]).start();
        bootstrap.wait_for("Asking again");
        pair.site.kukla(&["ca", "sign", "db1"]).run().exits(0);
        assert_eq!(bootstrap.wait(), Some(0));
        assert!(pair.node.path("ssl/certs/db1.pem").exists() && !pair.node.path("var/documents").exists());
    });
}
