//! Previews in a checkout that knows only a master's address and a reader's credential, or has an export.

use std::process::Command;

use serde_json::json;
use walkdir::WalkDir;

use super::{commit, copy};
use crate::support::{Applicant, Master, Outcome, Run, Site, require};

const HIERA: &str = "{version: 5, hierarchy: [{name: all, lookup_key: eyaml_lookup_key, path: all.yaml,
    options: {pkcs7_private_key: KEYS/private_key.pkcs7.pem}}]}";
const MANIFEST: &str = "class from_classifier ($port, $db_password) {}
    node /^web/ {
      $key = lookup('key')
      @@host { $trusted['certname']: ip => $facts['ip'], comment => String(Binary($key, '%s'), '%B') }
      @@notify { \"of ${trusted['certname']}\": message => Sensitive('walrus-sensitive') }
    }
    node lb {
      Host <<| |>>
      Notify <<| |>>
      $peers = puppetdb_query('inventory[certname] { facts.ip ~ \"^10\" order by certname }').map |$it| { $it['certname'] }
      $known = [$trusted['extensions']['pp_role'], $trusted['external'], $rack, $environment, $servername =~ String, $peers]
      file { '/etc/lb': content => \"${known} ${settings::strict_variables} version 1\" }
    }";
const CLASSIFIER: &str = "#!/bin/sh
    echo '{environment: live, parameters: {rack: r7}, classes: {from_classifier: {port: 80, db_password: walrus-enc}}}'";
const KNOWN: &str = "[front, {row => 3}, r7, live, true, [web1, web2]] true version";

/// A master that three nodes have used, and a checkout of its code with a change that is not committed.
struct Setting {
    server: Site,
    master: Master,
    checkout: Site,
    /// The `confdir` of the machine that has the checkout.
    home: Site,
}

impl Setting {
    fn new() -> Self {
        require("eyaml");
        require("git");
        let conf =
            "environmentpath = $confdir/environments\nautosign = true\nstoreconfigs = true\nstrict_variables = true
            node_terminus = exec\nexternal_nodes = $confdir/enc\ntrusted_external_command = $confdir/external";
        let external = "#!/bin/sh\necho '{\"row\": 3}'";
        let server = Site::new(&[("puppet.conf", conf), ("enc", CLASSIFIER), ("external", external)]);
        let eyaml = |words: &[&str]| Command::new("eyaml").args(words).current_dir(server.root()).run().exits(0).stdout;
        eyaml(&["createkeys"]);
        let data = format!("key: {}", eyaml(&["encrypt", "--output=string", "--string", "walrus-encrypted"]));
        let hiera = HIERA.replace("KEYS", "$ROOT/keys");
        let code = [("hiera.yaml", &*hiera), ("data/all.yaml", &data), ("manifests/site.pp", MANIFEST)];
        for (name, text) in code {
            server.write(&format!("environments/live/{name}"), text);
        }
        let master = Master::start(&server);
        for (name, ip) in [("web1", "10.0.0.1"), ("web2", "10.0.0.2"), ("lb", "192.0.2.1")] {
            let applicant =
                Applicant::new(name).with_extension([1, 13], "front").with_extension([1, 4], "walrus-shared");
            applicant.apply(&master).is(200);
            let facts = json!({"ip": ip, "cloud": {"api_token": "walrus-fact"}});
            master.holder(&applicant.identity(&master)).catalog_in("live", name, facts).is(200);
        }
        let (checkout, home) = (Site::new(&code), Site::new(&[]));
        commit(&checkout, "");
        checkout.write("manifests/site.pp", &MANIFEST.replace("version 1", "version 2"));
        home.write("ci.pem", &server.kukla(&["ca", "reader", "ci"]).run().exits(0).stdout);
        Self { server, master, checkout, home }
    }

    fn in_checkout(&self, line: &str) -> Command {
        let mut command = self.home.kukla(&Vec::from_iter(line.split(' ')));
        command.current_dir(self.checkout.root());
        command
    }

    fn with_master(&self, line: &str) -> Outcome {
        let mut command = self.in_checkout(line);
        command.arg(format!("--master=localhost:{}", self.master.port));
        command.arg("--credential").arg(self.home.path("ci.pem")).run()
    }
}

/// The Base64 is that of the encrypted value.
#[track_caller]
fn assert_no_secret(text: &str) {
    assert!(!text.contains("walrus") && !text.contains("d2FscnVz"), "{text}");
}

#[test]
fn a_checkout_is_previewed_with_a_master_s_knowledge_or_with_its_export() {
    let setting = Setting::new();
    let diff = setting.with_master("diff").exits(0).says("3 nodes: 1 would change, 2 would stay the same.");
    diff.says(&format!("{KNOWN} 2")).says("the master hides the secrets");
    let previews = [
        ("compile lb", "ip      => '10.0.0.2'"),
        ("compile lb --format=json", "version 2"),
        ("compile --all", "web2"),
        ("lookup key --node=web1", "Sensitive [value redacted]"),
        ("explain lb Class[From_classifier]", "80"),
        ("graph lb", "from_classifier"),
    ];
    let exported = setting.home.path("fleet");
    setting.with_master(&format!("node export {}", exported.display())).exits(0).says("Wrote 3 nodes");
    let with_export = |line| setting.in_checkout(line).arg("--facts").arg(&exported).run().exits(0);
    for (line, expected) in previews {
        for outcome in [setting.with_master(line).exits(0), with_export(line)] {
            assert_no_secret(&outcome.says(expected).stdout);
        }
    }
    let line = "diff --format=json";
    assert_eq!(with_export(line).json()["groups"], setting.with_master(line).json()["groups"]);
    setting.with_master("compile stranger").exits(1).says("has no facts of stranger");

    // On the master's machine, the same files come from the store.
    setting.server.kukla(&["node", "export", "own"]).run().exits(0);
    let files = WalkDir::new(&exported).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let names: Vec<_> = files.map(|it| it.path().strip_prefix(&exported).unwrap().display().to_string()).collect();
    assert_eq!(names.len(), 4);
    for name in names {
        let text = setting.home.read(&format!("fleet/{name}"));
        assert_no_secret(&text);
        assert_eq!(text, setting.server.read(&format!("own/{name}")));
    }
    setting.server.kukla(&["node", "retire", "web2"]).run().exits(0);
    setting.server.kukla(&["node", "export", "own"]).run().exits(0).says("Wrote 2 nodes");
    assert!(!setting.server.path("own/facts/web2.json").exists());
    setting.server.kukla(&["node", "export", "."]).run().exits(1).says("holds other files");
}

#[test]
fn a_reader_can_change_nothing_whatever_the_rules_allow() {
    let site = Site::new(&[]);
    copy(&site, "", "");
    let everyone =
        json!({"match-request": {"path": "/", "type": "path"}, "allow": "*", "sort-order": 1, "name": "all"});
    site.write("conf.d/auth.conf", &json!({"authorization": {"version": 1, "rules": [everyone]}}).to_string());
    let master = Master::start(&site);
    let credential = site.kukla(&["ca", "reader", "ci"]).run().exits(0).stdout;
    site.kukla(&["ca", "reader", "ci"]).run().exits(1).says("already has a certificate");
    site.kukla(&["ca", "list", "--all"]).run().says("kukla_reader");
    let reader = master.holder(&credential);
    reader.send("POST /kukla/v1/fleet/inputs/outline", "{}").is(200);
    for line in [
        "POST /puppet/v3/catalog/ci?environment=production",
        "POST /puppet/v4/catalog",
        "PUT /puppet/v3/facts/ci?environment=production",
        "PUT /puppet/v3/report/ci?environment=production",
        "PUT /puppet/v3/file_bucket_file/md5/99914b932bd37a50b983c5e7c90ae93b?environment=production",
        "GET /puppet/v3/file_content/modules/base/issue?environment=production",
        "PUT /kukla/v1/disabled/ci",
        "POST /kukla/v1/fleet/why",
        "POST /puppet-ca/v1/certificate_renewal",
        "DELETE /puppet-ca/v1/certificate_status/localhost",
        "DELETE /puppet-admin-api/v1/environment-cache",
    ] {
        reader.send(line, "{}").is(403);
    }

    // As a CI service or an editor may save it.
    site.write("ci.pem", &format!("\u{feff}{}", credential.replace('\n', "\r\n")));
    let address = format!("--master=localhost:{}", master.port);
    let ask = |file| site.kukla(&["compile", "db1.example.com", "--facts=facts", &address, "--credential", file]).run();
    ask("ci.pem").exits(0);
    ask("puppet.conf").exits(1).says("puppet.conf is not a credential");
    site.kukla(&["ca", "revoke", "ci"]).run().exits(0);
    ask("ci.pem").exits(1).says("the certificate is revoked");
}

#[test]
fn other_servers_refuse_a_reader_and_no_node_can_become_one() {
    require("openssl");
    let site = Site::new(&[]);
    let master = Master::start_with(&site, &["--autosign=true"]);
    site.write("ci.pem", &site.kukla(&["ca", "reader", "ci"]).run().exits(0).stdout);
    for (purpose, code) in [("any", 0), ("sslclient", 2), ("sslserver", 2)] {
        let words = ["verify", "-CAfile", "ssl/certs/ca.pem", "-purpose", purpose, "ci.pem"];
        Command::new("openssl").args(words).current_dir(site.root()).run().exits(code);
    }
    let applicant = Applicant::new("sly").with_extension([3, 13], "kukla_reader");
    applicant.apply(&master).is(200);
    applicant.certificate(&master).is(404);
    master.enrol("plain").send("POST /kukla/v1/fleet/inputs/outline", "{}").is(403);
}
