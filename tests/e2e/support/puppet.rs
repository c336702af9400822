//! The real Puppet agent and Puppet Server. Both try to reach other machines, so use them only inside `isolated`.

use std::process::Command;

use serde_json::json;

use super::{Background, Outcome, Run, Site, wait_until};

/// Settings that keep Puppet inside a site's folder, and agree with kukla's defaults there.
pub const CONTAINED: &str = "[main]\nvardir = $ROOT/var\nssldir = $ROOT/ssl\ncadir = $ROOT/ca\ncodedir = $ROOT/code\n\
    rundir = $ROOT/var/run\nlogdir = $ROOT/var/log\npublicdir = $ROOT/var/public\nuser = root\ngroup = root\n\
    keylength = 2048\ncolor = false\nserver = localhost\n";

/// A node that runs `puppet agent`.
pub struct StockAgent {
    pub home: Site,
}

impl StockAgent {
    /// Its manifests can write in `$facts['home']`.
    pub fn new(name: &str, port: u16) -> Self {
        Self { home: Site::new(&[("puppet.conf", &format!("{CONTAINED}certname = {name}\nserverport = {port}\n"))]) }
    }

    pub fn run(&self) -> Outcome {
        self.run_with(&["--test"])
    }

    pub fn run_with(&self, flags: &[&str]) -> Outcome {
        let mut command = Command::new("puppet");
        command.arg("agent").args(flags).arg("--confdir").arg(self.home.root());
        command.env("FACTER_home", self.home.root()).env("RUBYOPT", "-W0").env("LANG", "C.UTF-8").run()
    }
}

/// Starts Debian's Puppet Server on a site whose `puppet.conf` starts with [`CONTAINED`], on port 8140.
pub fn puppet_server(site: &Site) -> Background {
    for name in ["auth.conf", "ca.conf", "web-routes.conf"] {
        let text = std::fs::read_to_string(format!("/etc/puppet/puppetserver/conf.d/{name}")).unwrap();
        site.write(&format!("puppetserver/conf.d/{name}"), &text);
    }
    let own = json!({
        "global": {"logging-config": "$ROOT/puppetserver/logback.xml"},
        "product": {"check-for-updates": false},
        "profiler": {"enabled": false},
        "metrics": {"server-id": "localhost"},
        "webserver": {"client-auth": "want", "ssl-host": "127.0.0.1", "ssl-port": 8140},
        "jruby-puppet": {
            "ruby-load-path": ["/usr/lib/puppetserver/ruby/vendor_ruby"],
            "gem-home": "$ROOT/gems",
            "gem-path": ["$ROOT/gems", "/usr/lib/puppetserver/vendored-jruby-gems"],
            "max-active-instances": 1,
            "compile-mode": "off",
            "server-conf-dir": "$ROOT",
            "server-code-dir": "$ROOT/code",
            "server-var-dir": "$ROOT/var",
            "server-run-dir": "$ROOT/var/run",
            "server-log-dir": "$ROOT/var/log",
        },
    });
    site.write("puppetserver/conf.d/server.conf", &own.to_string());
    site.write("puppetserver/logback.xml", r#"<configuration><root level="off"/></configuration>"#);
    let mut command = Command::new("java");
    command.args(["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djruby.lib=/usr/share/jruby/lib"]);
    command
        .args(["-jar", "/usr/share/puppetserver/puppetserver.jar", "--config"])
        .arg(site.path("puppetserver/conf.d"));
    let server = command.args(["--bootstrap-config", "/etc/puppet/puppetserver/services.d"]).start();
    let probe = reqwest::blocking::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    let status = || probe.get("https://127.0.0.1:8140/status/v1/simple").send().ok()?.error_for_status().ok();
    wait_until("Puppet Server", status);
    server
}
