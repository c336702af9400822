//! Certificates and revocation lists that OpenSSL issued in its plainest way.

use std::process::Command;

use crate::support::{Run, Site, isolated, require};

/// A root and an intermediate CA, version 1 certificates, and version 1 lists that are signed with SHA-1.
const ISSUE: &str = r#"#!/bin/sh -e
mkdir -p ssl/certs ssl/private_keys
issue() {
  name=$1 ca=$2; shift 2
  openssl req -new -newkey rsa:2048 -nodes -keyout ssl/private_keys/$name.pem -subj /CN=$name -out request.pem
  openssl x509 -req -in request.pem -CA ssl/certs/$ca.pem -CAkey ssl/private_keys/$ca.pem -out ssl/certs/$name.pem "$@"
}
openssl req -x509 -newkey rsa:2048 -nodes -keyout ssl/private_keys/root.pem -subj /CN=root -out ssl/certs/root.pem
echo basicConstraints=critical,CA:true > ca.ext
issue middle root -extfile ca.ext
for name in localhost web1 web2; do issue $name middle; done
issue stranger web1
issue old middle -sha1
cat ssl/certs/middle.pem ssl/certs/root.pem > ssl/certs/ca.pem
openssl x509 -in ssl/certs/web1.pem -text | grep 'Version: 1'
"#;

const LIST: &str = r#"#!/bin/sh -e
printf '[ca]\ndefault_ca = it\n[it]\ndatabase = index\n' > ca.conf
ca() { name=$1; shift; openssl ca -config ca.conf -cert ssl/certs/$name.pem -keyfile ssl/private_keys/$name.pem -md sha1 "$@"; }
for name in middle root; do
  : > index
  if [ $name = "$1" ]; then ca $name -revoke ssl/certs/$2.pem; fi
  ca $name -gencrl -crldays 9
done > ssl/crl.pem
"#;

const SETTINGS: &str = "[main]\nserver = localhost\ncrl_refresh_interval = 1y\nhostcert_renewal_interval = 1s
[server]\ncertname = localhost\nca = false\nbindaddress = 127.0.0.1\n";

fn site(manifest: &str) -> Site {
    let manifest = ("code/environments/production/manifests/site.pp", manifest);
    let site = Site::new(&[("puppet.conf", SETTINGS), ("issue", ISSUE), ("list", LIST), manifest]);
    script(&site, "./issue");
    script(&site, "./list");
    site
}

fn script(site: &Site, line: &str) {
    Command::new("sh").args(["-c", line]).current_dir(site.root()).run().exits(0);
}

#[test]
fn version_1_certificates_and_lists_are_taken_and_checked() {
    require("openssl");
    isolated(|| {
        let site = site("notify { \"I am ${trusted['certname']}\": }");
        let mut master = site.kukla(&["master"]).start();
        master.wait_for("listening on");
        let test = |name: &str, flag: &str| site.kukla(&["agent", "--test", "--certname", name, flag]).run();
        test("web1", "--no-noop").exits(2).says("I am web1");
        test("web1", "--server=127.0.0.1").exits(1).says("NotValidForName");
        test("stranger", "--no-noop").exits(1).never_says("I am");
        test("old", "--no-noop").exits(1).never_says("I am");
        master.wait_for("signed with SHA-1");

        script(&site, "./list middle web2");
        test("web2", "--no-noop").exits(1).says("403");
        test("web1", "--no-noop").exits(2);
        script(&site, "./list middle localhost");
        test("web1", "--no-noop").exits(1).says("Revoked");
        script(&site, "./list root middle");
        test("web1", "--no-noop").exits(1).says("Revoked");
        test("web1", "--certificate_revocation=leaf").never_says("Revoked");
    });
}

#[test]
fn an_https_source_is_shown_the_certificate_and_no_proxy_knows_ports() {
    require("openssl");
    isolated(|| {
        let site = site("");
        site.write("motd", "hello");
        site.write("copy.pp", "file { '$ROOT/copy': source => 'https://localhost:4433/motd' }");
        site.write("serve", SERVE);
        let mut server = Command::new(site.path("serve")).current_dir(site.root()).start();
        server.wait_for("ready");
        let apply = |name: &str, direct: &str| {
            let mut apply = site.kukla(&["apply", "copy.pp", "--detailed-exitcodes", "--certname", name]);
            apply.env("http_proxy", "http://127.0.0.1:9").env("no_proxy", direct).run()
        };
        apply("unknown", "localhost:4433").exits(4);
        apply("web1", "localhost:4434").exits(4);
        apply("web1", "localhost:4433").exits(2);
        assert_eq!(site.read("copy"), "hello");
    });
}

const SERVE: &str = r#"#!/usr/bin/env python3
import http.server, ssl, sys
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ssl/certs/ca.pem")
tls.load_cert_chain("ssl/certs/localhost.pem", "ssl/private_keys/localhost.pem")
tls.verify_mode, tls.verify_flags, tls.maximum_version = ssl.CERT_REQUIRED, 0, ssl.TLSVersion.TLSv1_2
server = http.server.HTTPServer(("127.0.0.1", 4433), http.server.SimpleHTTPRequestHandler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print("ready", file=sys.stderr, flush=True)
server.serve_forever()
"#;
