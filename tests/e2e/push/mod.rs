//! `kukla push` against a real sshd, on the loopback of a network that each test has to itself.

mod commands;
mod tasks;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::modules::ENV_VAR;
use crate::support::{Applicant, Background, Master, Outcome, Run, Site, isolated, require, require_root, wait_until};

const SSHD: &str = "/usr/sbin/sshd";
const SSHD_CONFIG: &str = "ListenAddress 127.0.0.1\nHostKey $ROOT/key\nAuthorizedKeysFile $ROOT/key.pub\nPidFile none
StrictModes no\nUsePAM no\nSetEnv XDG_CACHE_HOME=$ROOT/cache TMPDIR=$ROOT/tmp PATH=$ROOT/bin:/usr/bin:/bin\n";
/// Every name leads to the one sshd, but `down` leads to a closed port and `stranger` has an unknown key.
const SSH_CONFIG: &str = "Host down\nPort 1\nHost stranger\nHostKeyAlias other\nHost *\nHostName 127.0.0.1
HostKeyAlias known\nIdentityFile $ROOT/key\nIdentityAgent none\nUserKnownHostsFile $ROOT/known_hosts
StrictHostKeyChecking yes\nBatchMode yes\nKexAlgorithms curve25519-sha256\n";

/// A site to push from, and a host that keeps its settings and state in a folder. `$HOST` in code is that folder.
struct Fleet {
    site: Site,
    host: Site,
    _sshd: Background,
}

fn with_fleet(test: impl FnOnce(&Fleet)) {
    require_root();
    require(SSHD);
    require("ssh");
    isolated(|| test(&Fleet::start()));
}

impl Fleet {
    fn start() -> Self {
        let host = Site::new(&[("sshd_config", SSHD_CONFIG), ("ssh_config", SSH_CONFIG)]);
        fs::create_dir(host.path("tmp")).unwrap();
        Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(host.path("key")).run().exits(0);
        host.write("known_hosts", &format!("known {}", host.read("key.pub")));
        // sshd insists on a folder in /run, which only this test's mounts get.
        let script = r#"mount -t tmpfs none /run && mkdir -m 755 /run/sshd && exec "$0" -D -e -f "$1""#;
        let mut _sshd = Command::new("sh").args(["-c", script, SSHD]).arg(host.path("sshd_config")).start();
        _sshd.wait_for("Server listening");
        Self {
            site: Site::for_puppet_7(&[("puppet.conf", "modulepath = $ROOT/modules\nvendormoduledir =")]),
            host,
            _sshd,
        }
    }

    fn code(&self, code: &str) {
        self.site.write("manifests/site.pp", &code.replace("$HOST", self.host.root().to_str().unwrap()));
    }

    fn push(&self, arguments: &[&str]) -> Outcome {
        self.pushing(arguments).run()
    }

    fn pushing(&self, arguments: &[&str]) -> Command {
        let mut command = self.site.kukla(&["push", "--detailed-exitcodes", "--remote-setting"]);
        command.arg(format!("confdir={}", self.host.root().display())).arg("-F").arg(self.host.path("ssh_config"));
        command.args(arguments);
        command
    }

    fn count(&self, folder: &str) -> usize {
        fs::read_dir(self.host.path(folder)).map_or(0, Iterator::count)
    }

    fn mode(&self, path: &str) -> u32 {
        self.host.path(path).metadata().unwrap().permissions().mode() & 0o777
    }
}

#[test]
fn the_classifier_outranks_the_environment_flag() {
    with_fleet(|fleet| {
        fleet.site.write("enc", "#!/bin/sh\necho 'environment: chosen'");
        fleet.site.write("code/environments/asked/manifests/site.pp", "notify { 'in asked!': }");
        fleet.site.write("code/environments/chosen/manifests/site.pp", "notify { 'in chosen!': }");
        let outcome =
            fleet.push(&["web1", "--environment=asked", "--node_terminus=exec", "--external_nodes=$confdir/enc"]);
        outcome.exits(2).says("in chosen!").says("so asked is not used");
    });
}

#[test]
fn a_push_brings_its_binary_plugins_files_and_modules_once() {
    with_fleet(|fleet| {
        fleet.site.write("modules/app/facts.d/colour.sh", "#!/bin/sh\necho colour=green");
        fleet.site.write("modules/app/files/tree/it's $(odd)", "odd");
        fleet.site.write("modules/app/files/web1", "mine");
        fleet.site.write("modules/app/files/other", "not for web1");
        symlink("nowhere", fleet.site.path("modules/app/files/tree/link")).unwrap();
        fleet.site.write("library/env_var", ENV_VAR);
        fleet.code(
            "node web1 {
              file { '$HOST/tree': source => 'puppet:///modules/app/tree', recurse => true }
              file { '$HOST/own': source => ['none', $clientcert, 'other'].map |$it| { \"puppet:///modules/app/${it}\" } }
              ansible_module { 'env_var': args => { path => '$HOST/env', name => 'COLOUR', value => $facts['colour'] } }
            }",
        );
        let first = fleet.push(&["web1"]).exits(2).says("web1: Uploading kukla");
        first.says("test Ansible_module[env_var]: differs").says("set Ansible_module[env_var]: done");
        assert_eq!(
            ["tree/it's $(odd)", "own", "env"].map(|name| fleet.host.read(name)),
            ["odd", "mine", "COLOUR='green'\n"]
        );
        assert_eq!(fleet.host.path("tree/link").read_link().unwrap().to_str(), Some("nowhere"));
        let sent: Vec<_> = walkdir::WalkDir::new(fleet.host.path("var/bundles")).into_iter().flatten().collect();
        assert!(sent.iter().any(|it| it.file_name() == "web1") && !sent.iter().any(|it| it.file_name() == "other"));
        assert_eq!(["var/bundles", "cache/kukla", "own"].map(|path| fleet.mode(path)), [0o700, 0o700, 0o644]);
        assert_eq!((fleet.count("tmp"), fleet.count("cache/kukla")), (0, 1));

        let second = fleet.push(&["web1", "-v"]).exits(0).never_says("Uploading").never_says("Files to send");
        assert_eq!(second.says("test Ansible_module[env_var]: in sync").rows(), ["web1 unchanged 5 0 0 0 0"]);

        fleet.site.write("modules/app/files/web1", "newer");
        fleet.push(&["web1", "-v"]).exits(2).says("Files to send: 1");
        fs::remove_file(fleet.host.path("env")).unwrap();
        fleet.host.kukla(&["agent", "--test", "--refresh_mode=push"]).run().exits(2);
        assert_eq!(fleet.host.read("env"), "COLOUR='green'\n");
        fleet.host.kukla(&["document", "restore"]).run();
        assert_eq!(fleet.host.read("own"), "mine");
    });
}

#[test]
fn noop_and_ad_hoc_modules_leave_no_document_and_no_files() {
    with_fleet(|fleet| {
        fleet.site.write("modules/app/files/motd", "hello");
        fleet.site.write("library/env_var", ENV_VAR);
        fleet.code("file { '$HOST/motd': source => 'puppet:///modules/app/motd' }");
        assert_eq!(fleet.push(&["web1", "--noop"]).exits(0).rows(), ["web1 would change 1 0 1 0 0"]);
        assert!(!fleet.host.path("motd").exists());

        let arguments = format!("path={} name=A value='$(b); `c`'", fleet.host.path("env").display());
        fleet.host.write("bin/sudo", "#!/bin/sh\necho \"$1 $2 $3\" >$ROOT/sudo; shift 3; exec \"$@\"");
        fleet.push(&["web1", "--sudo", "-m", "env_var", "-a", &arguments]).exits(2).says(r#""msg":"A is present""#);
        assert_eq!([fleet.host.read("env"), fleet.host.read("sudo")], ["A='$(b); `c`'\n", "-n -H --\n"]);
        assert_eq!(["var/documents", "tmp", "var/bundles"].map(|folder| fleet.count(folder)), [0, 0, 1]);

        let kept = fleet.push(&["web1", "-m", "env_var", "-a", &arguments, "--keep-remote-files", "--format=json"]);
        let row = &kept.exits(0).says("are kept in").json()[0];
        assert!(
            row["result"] == "unchanged" && row["messages"].to_string().contains("/Ansible_module[env_var]"),
            "{row}"
        );
        assert_eq!(["tmp", "var/bundles"].map(|folder| fleet.count(folder)), [1, 2]);
    });
}

#[test]
fn only_failures_stop_the_batches() {
    with_fleet(|fleet| {
        fleet.code("node bad { fail('no good') } node worse { exec { '/bin/false': } } node default { }");
        fleet.site.write("hosts", "\u{feff}down\r\nstranger # new\r\n\r\ngood=root@web1:22\r\nbad\r\nworse\r\nlast");
        let outcome = fleet.push(&["--hosts-file", "hosts", "--batch-size=1", "--max-failures=1"]).exits(4);
        let expected = [
            "down unreachable ssh: connect to host 127.0.0.1 port 1: Connection refused",
            "stranger unreachable Host key verification failed.",
            "good unchanged 0 0 0 0 0",
            "bad failed no good",
            "worse failed 1 0 0 1 0",
            "last not tried an earlier batch had failures",
        ];
        let rows = outcome.rows();
        assert!(rows.len() == 6 && rows.iter().zip(expected).all(|(row, start)| row.starts_with(start)), "{rows:#?}");
    });
}

#[test]
fn hosts_go_in_parallel_and_one_that_cannot_run_the_binary_is_named() {
    with_fleet(|fleet| {
        // This binary fails only once two copies of it have started.
        let script = "#!/bin/sh\ncd $ROOT/tmp; touch $$; until [ $(ls | wc -l) = 2 ]; do sleep 0.1; done\n\
                      echo GLIBC_9 not found >&2; exit 1";
        fleet.host.write("foreign", script);
        let outcome = fleet.push(&["a", "b", "--binary", fleet.host.path("foreign").to_str().unwrap()]).exits(4);
        let named =
            |row: &&String| row.contains("cannot run the binary does not run") && row.ends_with("GLIBC_9 not found");
        assert_eq!(outcome.rows().iter().filter(named).count(), 2, "{}", outcome.stdout);
    });
}

#[test]
fn a_node_that_pulls_needs_force() {
    with_fleet(|fleet| {
        fleet.code("file { '$HOST/pushed': content => Sensitive('hunter2') }");
        fleet.host.write("puppet.conf", "[agent]\ncertname = enrolled");
        fleet.host.write("ssl/certs/enrolled.pem", "");
        fleet.push(&["web1"]).exits(4).says("this node pulls");
        assert!(!fleet.host.path("pushed").exists());
        fleet.push(&["web1", "--force", "--debug", "--show_diff"]).exits(2).never_says("hunter2");
        assert_eq!(fleet.host.read("pushed"), "hunter2");
        fleet.host.write("puppet.conf", "[agent]\ncertname = enrolled\nrefresh_mode = push");
        fleet.push(&["web1"]).exits(0);
    });
}

#[test]
fn a_name_that_is_no_host_is_refused_before_any_connection() {
    let site = Site::new(&[("hosts", "\n-oProxyCommand=touch x")]);
    site.kukla(&["push", "a;b"]).run().exits(1).says("is not a host");
    site.kukla(&["push", "--hosts-file", "hosts"]).run().exits(1).says("hosts:2");
    site.kukla(&["push"]).run().exits(1).says("there are no hosts");
}

#[test]
fn a_silent_host_is_given_up() {
    const SSH: &str = "#!/bin/sh\ncase \"$*\" in
        *greeting*) echo kukla:ready 2;;
        *upload*) echo kukla:send;;
        esac\nexec sleep 600";
    let site = Site::new(&[("bin/ssh", SSH), ("manifests/site.pp", "")]);
    let mut push = site.kukla(&["push", "--timeout=1", "--batch-size=2", "login", "upload", "greeting"]);
    let outcome = push.env("PATH", format!("{}:/usr/bin:/bin", site.path("bin").display())).run().exits(1);
    assert_eq!(outcome.rows().iter().filter(|row| row.contains("has not answered for 1 s")).count(), 3);
}

#[test]
fn a_host_that_runs_a_long_command_is_not_silent() {
    with_fleet(|fleet| {
        fleet.code("");
        fleet.push(&["web1"]).exits(0);
        fleet.code("exec { '/bin/sleep 9': }");
        fleet.push(&["web1", "--timeout=8"]).exits(2);
    });
}

#[test]
fn on_a_master_a_node_keeps_its_extensions_and_what_it_collects() {
    with_fleet(|fleet| {
        fleet.site.write("puppet.conf", &format!("storeconfigs = true\n{}", fleet.site.read("puppet.conf")));
        fleet.code(
            "node db { @@file { '$HOST/collected': content => 'db' } }
             node web { file { '$HOST/role': content => $trusted['extensions']['pp_role'] } File <<| |>> }",
        );
        let master = Master::start_with(&fleet.site, &["--autosign=true"]);
        Applicant::new("web").with_extension([1, 13], "front").apply(&master).is(200);
        let db = Applicant::new("db");
        db.apply(&master).is(200);
        master.holder(&db.identity(&master)).catalog_in("production", "db", serde_json::json!({})).is(200);
        let compile = || fleet.site.kukla(&["compile", "web"]).run();
        wait_until("the export", || compile().stdout.contains("/collected").then_some(()));
        fleet.push(&["web"]).exits(2);
        assert_eq!([fleet.host.read("role"), fleet.host.read("collected")], ["front", "db"]);
    });
}
