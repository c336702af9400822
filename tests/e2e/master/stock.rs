//! Under Debian's Puppet agent, and in place of Debian's Puppet Server.

use std::process::Command;

use nix::sys::signal::Signal;

use super::open_site;
use crate::support::{CONTAINED, Master, Run, Site, StockAgent, isolated, puppet_server, require, require_root};

const SITE: &str = "
    filebucket { 'main': path => false }
    file { \"${home}/tree\": source => 'puppet:///modules/m/tree', recurse => true, ignore => '*.bak' }
    file { \"${home}/own\": source => 'puppet:///private/own', backup => 'main' }
    file { \"${home}/facts\": content => \"${synced_ruby} ${synced_external} ${trusted['extensions']['pp_role']}\" }
    file { \"${home}/secret\": content => Sensitive('hunter2') }
    file { \"${home}/later\": content => Deferred('join', [['a', 'b'], '-']) }";

fn write_code(site: &Site) {
    for (name, text) in [
        ("manifests/site.pp", SITE),
        ("modules/m/files/tree/a b/é+%.txt", "deep"),
        ("modules/m/files/tree/left.bak", ""),
        ("modules/m/lib/facter/synced_ruby.rb", "Facter.add(:synced_ruby) { setcode { 'ruby' } }"),
        ("modules/m/facts.d/synced.sh", "#!/bin/sh\necho synced_external=shell\n"),
    ] {
        site.write(&format!("code/environments/production/{name}"), text);
    }
    site.write("fileserver.conf", "[private]\npath $ROOT/private/%h\n");
    site.write("private/web/own", "web's own");
}

#[test]
fn the_stock_agent_enrols_with_a_key_syncs_applies_and_is_revoked() {
    require("puppet");
    isolated(|| {
        let site = Site::new(&[]);
        write_code(&site);
        let master = Master::start(&site);
        let key = site.kukla(&["ca", "key"]).run().stdout;
        let agent = StockAgent::new("web.example.com", master.port);
        // Every request of Puppet 8 has this attribute, which says that its agent can renew.
        let renews = "1.3.6.1.4.1.34380.1.3.2: 'true'";
        let attributes =
            format!("custom_attributes:\n  {renews}\n  challengePassword: {key}extension_requests: {{pp_role: front}}");
        agent.home.write("csr_attributes.yaml", &attributes);
        agent.home.write("own", "a");

        agent.run().exits(2).never_says("Error").never_says("Warning").never_says("hunter2");
        let written = ["tree/a b/é+%.txt", "own", "facts", "secret", "later"].map(|name| agent.home.read(name));
        assert_eq!(written, ["deep", "web's own", "ruby shell front", "hunter2", "a-b"]);
        assert!(!agent.home.path("tree/left.bak").exists());
        let digest = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";
        assert_eq!(site.read(&format!("var/bucket/c/a/9/7/8/1/1/2/{digest}/contents")), "a");

        site.write("code/environments/production/manifests/site.pp", "\nfail('on purpose')");
        agent.run().exits(1).says("Error 500 on SERVER: Server Error: on purpose").says("line: 2");
        site.kukla(&["ca", "revoke", "web.example.com"]).run().exits(0);
        agent.run().exits(1).says("the certificate is revoked");
    });
}

#[test]
fn the_stock_agent_waits_for_its_certificate_and_is_refused_what_is_not_its_own() {
    require("puppet");
    isolated(|| {
        let code =
            "file { \"${home}/out\": source => 'puppet:///modules/m/link', links => follow } notify { 'hello': }";
        let site = open_site(&[("manifests/site.pp", code), ("modules/m/files/other", "")]);
        std::os::unix::fs::symlink(site.path("autosign.conf"), site.path("modules/m/files/link")).unwrap();
        let master = Master::start(&site);
        let agent = StockAgent::new("web", master.port);
        let settings = agent.home.read("puppet.conf");
        agent.home.write("puppet.conf", &format!("{settings}dns_alt_names = puppet\n"));
        let waiting = agent.run().exits(1).says("has not been signed yet");
        let listed = site.kukla(&["ca", "list", "--format=json"]).run().json();
        waiting.says(listed[0]["fingerprint"].as_str().unwrap());
        site.kukla(&["ca", "sign", "web", "--allow-alt-names"]).run().exits(0);
        agent.run().exits(6).says("Notice: hello").says("leads out of the mount");
        agent.home.write("puppet.conf", &format!("{settings}node_name_value = db\n"));
        agent.run().exits(1).says("Forbidden request: /puppet/v3/catalog/db");
    });
}

/// This is part of the next test because Puppet Server takes a minute to start.
fn our_agent_works_under_puppet_server(site: &Site, enrolled: &StockAgent) {
    let ours = |node: &StockAgent| node.home.kukla(&["agent", "--test"]).env("FACTER_home", node.home.root()).run();
    ours(enrolled).exits(0).never_says("Error").never_says("Warning");

    let node = StockAgent::new("web.example.org", 8140);
    node.home.write("csr_attributes.yaml", "extension_requests: {pp_role: front}");
    node.home.write("own", "a");
    ours(&node).exits(2).says("Filebucketed").never_says("Error").never_says("Warning").never_says("hunter2");
    let written = ["tree/a b/é+%.txt", "own", "facts", "secret", "later"].map(|name| node.home.read(name));
    assert_eq!(written, ["deep", "web's own", "ruby shell front", "hunter2", "a-b"]);
    assert_eq!(std::fs::read_dir(site.path("var/reports/web.example.org")).unwrap().count(), 1);
    node.run().exits(0).never_says("Error").never_says("Notice: /");
}

#[test]
fn a_fleet_moves_from_puppet_server_and_back_with_no_change() {
    require("puppet");
    require("puppetserver");
    require_root();
    isolated(|| {
        let site = open_site(&[("puppet.conf", &format!("{CONTAINED}certname = localhost\n"))]);
        write_code(&site);
        let puppet_ca = |arguments: &[&str]| {
            Command::new("puppetserver").arg("ca").args(arguments).arg("--config").arg(site.path("puppet.conf")).run()
        };
        puppet_ca(&["setup"]).exits(0);
        let mut server = puppet_server(&site);
        let agent = StockAgent::new("web.example.com", 8140);
        agent.run().exits(2).never_says("Error");
        our_agent_works_under_puppet_server(&site, &agent);
        for name in ["early", "late"] {
            puppet_ca(&["generate", "--certname", name]).exits(0);
        }
        puppet_ca(&["revoke", "--certname", "early"]).exits(0);
        server.signal(Signal::SIGTERM);
        server.wait();

        let master = Master::start_with(&site, &["--serverport=8140"]);
        agent.run().exits(0).never_says("Error").never_says("Warning").never_says("Notice: /");
        let identity =
            |name| site.read(&format!("ssl/private_keys/{name}.pem")) + &site.read(&format!("ssl/certs/{name}.pem"));
        master.holder(&identity("early")).catalog("early").is(403).says("revoked");
        puppet_ca(&["revoke", "--certname", "late"]).exits(0);
        master.enrol("new");
        let serial = site.kukla(&["ca", "list", "new", "--format=json"]).run().json()[0]["serial_number"].as_i64();
        drop(master);

        let _server = puppet_server(&site);
        // With the list that kukla signed, for the whole chain.
        std::fs::remove_file(agent.home.path("ssl/crl.pem")).unwrap();
        agent.run().exits(0).never_says("Error");
        puppet_ca(&["generate", "--certname", "last"]).exits(0);
        let listed = puppet_ca(&["list", "--all", "--format=json"]).exits(0).json();
        let field = |state: &str, key| listed[state].as_array().unwrap().iter().map(|it| it[key].clone()).collect();
        let mut revoked: Vec<_> = field("revoked", "name");
        revoked.sort_by_key(ToString::to_string);
        assert_eq!(revoked, ["early", "late"]);
        assert_eq!(
            field("signed", "serial_number").iter().map(|it| it.as_i64()).max().unwrap(),
            serial.map(|it| it + 1)
        );
    });
}
