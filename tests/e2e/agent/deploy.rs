//! `kukla deploy`: the check, the canaries, the switch and the way back.

use std::process::Command;

use serde_json::{Value, json};

use super::{MASTER, waiting};
use crate::support::{
    Background, Master, Outcome, Postgres, Run, Site, StockAgent, isolated, require, require_root, wait_until,
};

const IN_PLACE: &str = "code/environments/production";
/// It has the run wait until the test lets it go on.
const HOLD: &str = r#"exec { "/bin/sh -c 'touch began; until [ -e go ]; do sleep 0.05; done'": cwd => '$ROOT' }"#;

/// The files that the nodes manage, and the versions of the code that manage them.
struct Fleet(Site);

impl Fleet {
    fn new() -> Self {
        let fleet = Self(Site::new(&[]));
        fleet.version("one", "", "");
        fleet
    }

    /// Writes a version, in which each node has a file that holds the version's name. Gives its folder.
    fn version(&self, name: &str, web: &str, db: &str) -> String {
        let manifest = format!(
            "file {{ \"$ROOT/${{trusted['certname']}}\": source => 'puppet:///modules/site/version' }}
             node /^web/ {{ {web} }}
             node /^db/ {{ {db} }}"
        );
        self.0.write(&format!("{name}/manifests/site.pp"), &manifest);
        self.0.write(&format!("{name}/modules/site/files/version"), name);
        let fact = format!("Facter.add(:plugin) {{ setcode {{ '{name}' }} }}");
        self.0.write(&format!("{name}/modules/site/lib/facter/plugin.rb"), &fact);
        self.0.path(name).to_str().unwrap().into()
    }

    /// A master's folder, with the first version in place.
    fn site(&self, settings: &str) -> Site {
        let site = Site::new(&[("puppet.conf", &format!("{settings}\n{MASTER}")), ("code/environments/.keep", "")]);
        Command::new("cp").arg("-r").args([self.0.path("one"), site.path(IN_PLACE)]).run().exits(0);
        site
    }

    fn versions<const N: usize>(&self, nodes: [&str; N]) -> [String; N] {
        nodes.map(|node| self.0.read(&format!("{node}.test")))
    }

    fn await_hold(&self) {
        wait_until("a canary's run", || self.0.path("began").exists().then_some(()));
    }

    fn release_hold(&self) {
        self.0.write("go", "");
    }
}

fn node(name: &str, settings: &str) -> (Site, Background) {
    let home = Site::new(&[(
        "puppet.conf",
        &format!("{settings}\ncertname = {name}.test\nserver = localhost\nkey_type = ec"),
    )]);
    let agent = waiting(home.kukla(&["agent"]));
    (home, agent)
}

fn start(site: &Site, port: u16) -> Master {
    Master::start_with(site, &[&format!("--serverport={port}")])
}

fn deploy(site: &Site, arguments: &[&str]) -> Outcome {
    site.kukla(&["deploy"]).args(arguments).run()
}

fn run_all(site: &Site, nodes: &[&str]) {
    site.kukla(&["run", "--wait=120"]).args(nodes).run().exits(0);
}

fn status(site: &Site, number: usize) -> Value {
    deploy(site, &["status", &number.to_string(), "--format=json"]).exits(0).json()
}

/// One master, and the nodes web1, web2 and db1.
fn with_fleet(test: impl FnOnce(&Fleet, &Site, &[Site])) {
    isolated(|| {
        let fleet = Fleet::new();
        let site = fleet.site("");
        let _master = start(&site, 8140);
        let (homes, _agents): (Vec<_>, Vec<_>) = ["web1", "web2", "db1"].map(|name| node(name, "")).into_iter().unzip();
        test(&fleet, &site, &homes);
    });
}

#[test]
fn code_that_a_node_cannot_compile_is_only_deployed_by_force() {
    with_fleet(|fleet, site, _| {
        let broken = fleet.version("two", "", "include absent");
        let refused = deploy(site, &[&broken]).exits(1).says("1 node would stop compiling: db1");
        refused.says("<side>/manifests/site.pp").says("nothing was deployed");
        deploy(site, &[&fleet.version("fine", "", ""), "--noop"]).exits(0).says("3 nodes would change");
        deploy(site, &["status"]).exits(0).says("Nothing was deployed");
        run_all(site, &["*"]);
        assert_eq!(fleet.versions(["web1", "web2", "db1"]), ["one"; 3]);

        deploy(site, &[&broken, "--force"]).exits(0).says("Deployment 1 of production is live").says("Forced");
        run_all(site, &["web*"]);
        assert_eq!(fleet.versions(["web1", "web2", "db1"]), ["two", "two", "one"]);
        deploy(site, &[&broken]).exits(0).says("nothing to deploy");
    });
}

#[test]
fn files_and_plugins_follow_each_switch_and_each_rollback() {
    with_fleet(|fleet, site, _| {
        let has = |version: &str| {
            run_all(site, &["web1.test"]);
            assert_eq!(fleet.versions(["web1"]), [version]);
            let query = "facts[value] { certname = 'web1.test' and name = 'plugin' }";
            let plugin = || site.kukla(&["node", "query", query]).run().json();
            wait_until("the plugin's fact", || (plugin() == json!([{"value": version}])).then_some(()));
        };
        deploy(site, &[&fleet.version("two", "", "")]).exits(0);
        std::fs::remove_dir_all(fleet.0.path("two")).unwrap();
        has("two");
        deploy(site, &[&fleet.version("three", "file { '$ROOT/extra': content => '' }", "")]).exits(0);
        has("three");
        site.kukla(&["why", "web1.test"]).run().says("deployment 2");

        deploy(site, &["rollback"]).exits(0).says("gets deployment 1").says("cannot undo").says("/extra]");
        has("two");
        deploy(site, &["rollback", "--to=0"]).exits(0).says("gets the files in place");
        has("one");
        site.write(&format!("{IN_PLACE}/modules/site/files/version"), "edited");
        run_all(site, &["web1.test"]);
        assert_eq!(fleet.versions(["web1"]), ["edited"]);
        deploy(site, &["rollback"]).exits(1);
    });
}

#[test]
fn a_backup_holds_the_deployed_code() {
    isolated(|| {
        let fleet = Fleet::new();
        let (site, restored) = (fleet.site(""), fleet.site(""));
        let master = start(&site, 8140);
        let _node = node("web1", "");
        deploy(&site, &[&fleet.version("two", "", "")]).exits(0);
        site.kukla(&["store", "backup"]).arg(restored.path("backup")).run().exits(0);
        drop(master);
        restored.kukla(&["store", "restore", "backup"]).run().exits(0);
        let _master = start(&restored, 8140);
        run_all(&restored, &["*"]);
        assert_eq!(fleet.versions(["web1"]), ["two"]);
    });
}

#[test]
fn an_abort_puts_the_canaries_back() {
    with_fleet(|fleet, site, _| {
        deploy(site, &["abort"]).exits(1);
        let held = fleet.version("two", HOLD, "");
        deploy(site, &[&held, "--canary=1", "--detach"]).exits(0);
        fleet.await_hold();
        deploy(site, &[&fleet.version("three", "", "")]).exits(1).says("in progress");
        let mut abort = site.kukla(&["deploy", "abort"]).start();
        abort.wait_for("deployment 1 is aborted");
        fleet.release_hold();
        assert_eq!(abort.wait(), Some(0));
        assert!(
            abort.log().contains("was aborted by") && abort.log().contains("Back on the old code: "),
            "{}",
            abort.log()
        );
        run_all(site, &["*"]);
        assert_eq!(fleet.versions(["web1", "web2", "db1"]), ["one"; 3]);
    });
}

#[test]
fn a_silent_canary_halts_it_and_an_old_failure_does_not() {
    isolated(|| {
        let fleet = Fleet::new();
        let failing = "exec { '/bin/false': }";
        fleet.version("one", failing, "");
        let site = fleet.site("");
        let _master = start(&site, 8140);
        let _web = node("web1", "");
        deploy(&site, &[&fleet.version("two", failing, ""), "--canary=1"]).exits(0).says("is live");

        drop(node("db1", ""));
        let unheard = fleet.version("three", failing, "notify { 'new': }");
        let halted = deploy(&site, &[&unheard, "--canary=1", "--canary_timeout=3s"]).exits(1);
        halted.says("was halted").says("db1.test   did not report");
        assert_eq!(status(&site, 1)["state"], "live");
    });
}

#[test]
fn a_revision_is_deployed_from_afar_by_an_administrator_alone() {
    require("git");
    with_fleet(|fleet, site, homes| {
        let repository = fleet.version("two", "", "");
        crate::preview::commit(&fleet.0, "two");
        fleet.0.write("two/modules/site/files/version", "not committed");
        let from = |home: &Site, arguments: &[&str]| {
            home.kukla(&["deploy", "--master=localhost"]).args(arguments).current_dir(&repository).run()
        };
        for arguments in [&["HEAD"][..], &["status"], &["abort"], &["rollback"]] {
            from(&homes[0], arguments).exits(1).says("an administrator's certificate");
        }
        let deployed = from(site, &["HEAD", "--canary=1", "--format=json"]).exits(0).json();
        assert_eq!(deployed["diff"]["nodes"], 3);
        assert_eq!(deployed["deployment"]["begun"]["by"], "localhost");
        let commit = Command::new("git").args(["rev-parse", "HEAD"]).current_dir(&repository).run().stdout;
        assert!(commit.starts_with(deployed["deployment"]["code"]["commit"].as_str().unwrap()));
        run_all(site, &["*"]);
        assert_eq!(fleet.versions(["web1", "web2", "db1"]), ["two"; 3]);
    });
}

#[test]
fn two_masters_halt_a_bad_change_and_promote_a_good_one_although_one_is_killed() {
    require("puppet");
    require_root();
    isolated(|| {
        let (fleet, postgres) = (Fleet::new(), Postgres::start());
        let sites = [(); 2].map(|()| fleet.site(&format!("database_url = {}", postgres.url)));
        let (first, second) = (start(&sites[0], 8140), start(&sites[1], 8150));
        let ours = ["*1.test", "*2.test"];
        let _nodes =
            ["web1", "web2", "db1", "db2"].map(|name| node(name, "server_list = localhost:8140,localhost:8150"));
        let stock = StockAgent::new("web3.test", second.port);
        stock.run().exits(2);

        let bad = fleet.version("bad", "", &format!("{HOLD} -> exec {{ '/bin/false': }}"));
        let command = sites[0].kukla(&["deploy", &bad, "--canary=1"]).start();
        fleet.await_hold();
        drop((command, first));
        stock.run().exits(0);
        fleet.release_hold();
        deploy(&sites[1], &["status", "--wait"]).exits(1).says("a canary has a new failure").says("Exec[/bin/false]");
        let halted = status(&sites[1], 1);
        let canaries: Vec<_> = halted["canaries"].as_array().unwrap().iter().map(|it| &it["node"]).collect();
        assert_eq!(canaries.len(), 2);
        run_all(&sites[1], &ours);
        assert_eq!(fleet.versions(["web1", "web2", "web3", "db1", "db2"]), ["one"; 5]);
        let query = "reports[certname] { configuration_version = 'deployment-1' }";
        let reached = sites[1].kukla(&["node", "query", query]).run().exits(0).json();
        let reached = reached.as_array().unwrap();
        assert!(!reached.is_empty() && reached.iter().all(|row| canaries.contains(&&row["certname"])), "{reached:?}");

        for mark in ["began", "go"] {
            std::fs::remove_file(fleet.0.path(mark)).unwrap();
        }
        let first = start(&sites[0], 8140);
        let mut command = sites[1].kukla(&["deploy", &fleet.version("good", "", HOLD), "--canary=1"]).start();
        fleet.await_hold();
        drop(second);
        fleet.release_hold();
        assert_eq!(command.wait(), Some(0));
        run_all(&sites[0], &ours);
        stock.run_with(&["--test", &format!("--serverport={}", first.port)]).exits(2).says("'deployment-2'");
        assert_eq!(fleet.versions(["web1", "web2", "web3", "db1", "db2"]), ["good"; 5]);
    });
}
