//! A folder in place of the master.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::{DOWNLOADED, Fleet, MODULE, test};
use crate::support::{Outcome, Site};

const DOCUMENT: &str = "share/configurations/web/document.json";

impl Fleet {
    fn share(&self, name: &str) -> Outcome {
        self.publish(name, &["--share=share"]).exits(0)
    }

    /// An enrolled node that reads `web` from the share.
    fn reader(&self, name: &str, granted: &str, settings: &str) -> Site {
        let share = self.site.path("share");
        let usual = format!("configuration_names = web\nconfiguration_share = {}\nreport = false", share.display());
        let node = self.node(name, granted, &format!("{settings}\n{usual}"));
        test(&node, &["--configuration_names=none"]).exits(1).says("could not read");
        node
    }

    fn plant(&self, document: impl ToString) {
        self.replace(DOCUMENT, "share/configurations/web/checksum", document.to_string());
    }
}

/// The document, signed correctly by a node.
fn signed_by(node: &Site, name: &str, mut document: Value) -> Value {
    let key = PrivateKeyDer::from_pem_file(node.path(&format!("ssl/private_keys/{name}.pem"))).unwrap();
    let certificate = CertificateDer::from_pem_file(node.path(&format!("ssl/certs/{name}.pem"))).unwrap();
    let key = rustls::crypto::aws_lc_rs::sign::any_ecdsa_type(&key).unwrap();
    let signer = key.choose_scheme(&[rustls::SignatureScheme::ECDSA_NISTP256_SHA256]).unwrap();
    let message = format!("kukla named configuration, format 1\0{}", document["statement"]);
    document["signature"] = json!(BASE64_STANDARD.encode(signer.sign(message.as_bytes()).unwrap()));
    document["certificate"] = json!(BASE64_STANDARD.encode(certificate));
    document["scheme"] = json!(u16::from(signer.scheme()));
    document
}

#[test]
fn a_share_needs_no_master_for_files_plugins_or_modules() {
    let fleet = Fleet::new(
        "file { \"$out/tree\": source => 'puppet:///modules/site/tree', recurse => true }
        ansible_module { 'env_var': args => { path => \"$out/env\", name => 'A', value => 'b c' } }",
    );
    fleet.site.write(&format!("{MODULE}/files/tree/a b/c"), "deep");
    fleet.site.write(&format!("{MODULE}/facts.d/site.sh"), "#!/bin/sh\ntouch $ROOT/out/fact");
    fleet.site.write(&format!("{MODULE}/library/env_var"), crate::modules::ENV_VAR);
    let node = fleet.reader("web1", "web", "");
    fleet.share("web");
    let Fleet { site, master } = fleet;
    drop(master);
    test(&node, &[]).exits(2).says(DOWNLOADED).never_says("cannot talk");
    assert_eq!([site.read("out/tree/a b/c"), site.read("out/env"), site.read("out/fact")], ["deep", "A='b c'\n", ""]);
    test(&node, &[]).exits(0).never_says(DOWNLOADED);
}

#[test]
fn only_what_a_publisher_signed_under_that_name_is_accepted() {
    let fleet = Fleet::new("file { \"$out/motd\": source => 'puppet:///modules/site/motd' }");
    let node = fleet.reader("web1", "web", "");
    let share = |text| {
        fleet.site.write(&format!("{MODULE}/files/motd"), text);
        fleet.share("web");
        fleet.site.read(DOCUMENT)
    };
    let (old, good) = (share("old"), share("good"));
    fleet.share("db");
    let altered = good.replace("out/motd", "out/evil");
    let parsed: Value = serde_json::from_str(&altered).unwrap();
    for (document, reason) in [
        (altered, "its signature is not valid"),
        (parsed["statement"].to_string(), "it is not a signed document"),
        (good.replacen("\"format\":1", "\"format\":2", 1), "it has format 2"),
        (fleet.site.read("share/configurations/db/document.json"), "it was signed as `db`"),
        (signed_by(&node, "web1", parsed).to_string(), "its signer, CN=web1, may not publish"),
    ] {
        fleet.plant(document);
        test(&node, &[]).exits(1).says(reason);
    }
    let foreign = Fleet::new("");
    foreign.share("web");
    fleet.plant(foreign.site.read(DOCUMENT));
    test(&node, &[]).exits(1).says("is not good with this site's CA");
    fleet.site.write(DOCUMENT, &good);
    test(&node, &[]).exits(1).says("the configuration `web`: it does not match its checksum");

    fleet.plant(&good);
    for file in fs::read_dir(fleet.site.path("share/configurations/web/files")).unwrap() {
        fs::write(file.unwrap().path(), "evil").unwrap();
    }
    test(&node, &[]).exits(1).says("motd does not match its checksum");
    assert!(!fleet.has("motd") && !fleet.has("evil"));

    fleet.share("web").says("Unchanged");
    test(&node, &[]).exits(2);
    fleet.plant(old);
    test(&node, &[]).exits(1).says("this node already has one from");
    assert_eq!(fleet.read("motd"), "good");

    fleet.plant(&good);
    fleet.run(&["ca", "revoke", "localhost"]).exits(0);
    test(&node, &["--crl_refresh_interval=0"]).exits(1).says("is not good with this site's CA").says("evoked");
}

#[test]
fn secrets_are_encrypted_to_the_nodes_that_may_pull_them() {
    let fleet = Fleet::new("file { \"$out/key\": content => Sensitive('hunter2') }");
    let rsa = fleet.reader("web1", "web", "key_type = rsa\nkeylength = 2048");
    let (ec, other) = (fleet.reader("web2", "web", ""), fleet.reader("db1", "db", ""));
    fleet.share("web").says("can decrypt it: 2.");
    fleet.share("web").says("Unchanged");
    assert!(!fleet.site.read(DOCUMENT).contains("hunter2"));
    for node in [&rsa, &ec] {
        test(node, &[]).exits(2).never_says("hunter2");
        assert_eq!(fleet.read("key"), "hunter2");
        fs::remove_file(fleet.site.path("out/key")).unwrap();
    }
    test(&other, &[]).exits(1).says("its secrets are not encrypted to this node");

    let late = fleet.reader("web3", "web", "named_curve = secp384r1");
    fleet.run(&["ca", "revoke", "web2"]).exits(0);
    fleet.share("web").says("Published").says("can decrypt it: 2.");
    test(&ec, &[]).exits(1).says("its secrets are not encrypted to this node");
    test(&late, &[]).exits(2);

    for nested in ["[{ 'a' => Sensitive('hunter2') }]", "Deferred('unwrap', [Sensitive('hunter2')])"] {
        fleet.serve(&format!("notify {{ 'n': message => {nested} }}"));
        fleet.share("web").says("can decrypt");
        assert!(!fleet.site.read(DOCUMENT).contains("hunter2"));
    }
}
