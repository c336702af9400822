//! Nothing is served from half a deployment.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use super::open_site;
use crate::support::{Caller, Master, Reply, Run, Site, require, wait_until};

const ROOT: &str = "code/environments/production";
const MOTD: &str = "GET /puppet/v3/file_content/modules/a/motd?environment=production";
const LISTING: &str = "GET /puppet/v3/file_metadatas/modules/a?environment=production&recurse=true";
const PLUGINS: &str = "GET /puppet/v3/file_metadatas/plugins?environment=production&recurse=true";

fn release(site: &Site, name: &str) {
    let manifest = format!("notify {{ 'n': message => \"{name} ${{lookup('data', undef, undef, 'none')}}\" }}");
    site.write(&format!("{ROOT}/manifests/site.pp"), &manifest);
    site.write(&format!("{ROOT}/hiera.yaml"), "{version: 5, hierarchy: [{name: all, path: common.yaml}]}");
    site.write(&format!("{ROOT}/data/common.yaml"), &format!("data: {name}"));
    site.write(&format!("{ROOT}/modules/a/files/motd"), name);
    site.write(&format!("{ROOT}/modules/a/lib/facter/a.rb"), name);
}

fn git(site: &Site, line: &str) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
        .args(line.split(' '))
        .current_dir(site.path(ROOT));
    git
}

/// A repository at the release `new`, whose parent is `old`.
fn repository() -> Site {
    let site = open_site(&[("code/environments/other/manifests/site.pp", "")]);
    for name in ["old", "new"] {
        release(&site, name);
        for line in ["init", "add --all", "commit --message=release"] {
            git(&site, line).run().exits(0);
        }
    }
    site
}

fn once_settled(node: &Caller) -> Reply {
    wait_until("a catalog", || Some(node.catalog("web")).filter(|reply| reply.status != 503)).is(200)
}

#[test]
fn a_checkout_in_progress_is_waited_for_and_then_refused() {
    let site = repository();
    site.write("slow", "#!/bin/sh\ntouch $ROOT/begun\nwhile [ -e $ROOT/hold ]; do sleep 0.05; done\ncat");
    site.write(&format!("{ROOT}/.git/info/attributes"), "*.yaml filter=slow");
    site.write("hold", "");
    let hasty = Master::start_with(&site, &["--deployment_timeout=0"]);
    let patient = Master::start_with(&site, &["--deployment_timeout=1h", "--environment_timeout=unlimited"]);
    let node = hasty.enrol("web");
    once_settled(&node).says("new new");

    let mut checkout =
        git(&site, &format!("-c filter.slow.smudge={} checkout HEAD~", site.path("slow").display())).start();
    wait_until("the checkout", || site.path("begun").exists().then_some(()));
    for reply in [node.catalog("web"), node.ask(MOTD), node.ask(LISTING), node.ask(PLUGINS)] {
        assert!(reply.is(503).says("is being deployed").headers.contains_key("retry-after"));
    }
    wait_until("another environment", || {
        (node.catalog_in("other", "web", serde_json::json!({})).status == 200).then_some(())
    });
    let waiter = node.through(patient.port);
    thread::scope(|scope| {
        let catalog = scope.spawn(|| waiter.catalog("web"));
        let motd = scope.spawn(|| waiter.ask(MOTD));
        wait_until("the request", || waiter.ask("GET /metrics").body.contains("compile_queue 1").then_some(()));
        fs::remove_file(site.path("hold")).unwrap();
        catalog.join().unwrap().is(200).says("old old");
        assert_eq!(motd.join().unwrap().is(200).body, "old");
    });
    assert_eq!(checkout.wait(), Some(0));
}

#[test]
fn rsync_and_r10k_are_known_by_what_they_leave_while_they_work() {
    let site = repository();
    let master = Master::start_with(&site, &["--deployment_timeout=0"]);
    let node = master.enrol("web");
    let partial = format!("{ROOT}/modules/a/files/.large.tar.x7Kq2Z");
    site.write(&partial, "");
    fs::set_permissions(site.path(&partial), Permissions::from_mode(0o600)).unwrap();
    node.catalog("web").is(503).says("rsync is writing");
    fs::remove_file(site.path(&partial)).unwrap();
    once_settled(&node).says("new new");

    let record = format!("{ROOT}/.r10k-deploy.json");
    site.write(&format!("{ROOT}/Puppetfile"), "");
    site.write(&record, "{}");
    fs::File::open(site.path(&record)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    git(&site, "checkout HEAD~").run().exits(0);
    wait_until("a refusal", || node.catalog("web").is(503).body.contains("r10k has not finished").then_some(()));
    site.write(&record, "{}");
    once_settled(&node).says("old old");
}

#[test]
fn a_forgotten_lock_and_a_file_that_each_compile_rewrites_hold_nothing_up() {
    let site = repository();
    let lock = fs::File::create(site.path(&format!("{ROOT}/.git/index.lock"))).unwrap();
    lock.set_modified(std::time::UNIX_EPOCH).unwrap();
    site.write("renew", "#!/bin/sh\necho token > $ROOT/token");
    let manifest = "$done = generate('$ROOT/renew') notify { file('$ROOT/token'): } $again = generate('$ROOT/renew')";
    site.write(&format!("{ROOT}/manifests/site.pp"), manifest);
    Master::start(&site).enrol("web").catalog("web").is(200).says("token");
}

#[test]
fn a_checkout_of_data_that_only_ruby_reads_is_noticed() {
    require("ruby");
    let site = repository();
    let read = format!("File.read('$ROOT/{ROOT}/own.json') rescue 'none'");
    let function = format!("Puppet::Functions.create_function(:own) {{ def own; {read}; end }}");
    site.write(&format!("{ROOT}/lib/puppet/functions/own.rb"), &function);
    site.write(&format!("{ROOT}/manifests/site.pp"), "notify { own(): }");
    site.write(&format!("{ROOT}/own.json"), "before");
    let master = Master::start_with(&site, &["--deployment_timeout=0"]);
    let node = master.enrol("web");
    once_settled(&node).says("before");
    site.write(&format!("{ROOT}/.git/index.lock"), "");
    fs::remove_file(site.path(&format!("{ROOT}/own.json"))).unwrap();
    node.catalog("web").is(503);
}

#[test]
fn production_is_not_served_empty_while_it_is_replaced() {
    let site = repository();
    let master = Master::start_with(&site, &["--deployment_timeout=0"]);
    let node = master.enrol("web");
    once_settled(&node);
    fs::remove_dir_all(site.path(ROOT)).unwrap();
    node.catalog("web").is(503).says("its folder has gone");
    release(&site, "next");
    once_settled(&node).says("next next");
}

#[test]
fn data_beside_the_code_belongs_to_the_deployment() {
    let partial = "hieradata/production/.common.yaml.x7Kq2Z";
    let site = open_site(&[
        ("manifests/site.pp", "notify { hiera('data', 'none'): }"),
        ("hiera.yaml", ":yaml:\n  :datadir: $ROOT/hieradata/%{::environment}"),
        (partial, ""),
    ]);
    fs::set_permissions(site.path(partial), Permissions::from_mode(0o600)).unwrap();
    let master = Master::start_with(&site, &["--deployment_timeout=0"]);
    let node = master.enrol("web");
    node.catalog("web").is(503).says("rsync is writing");
    site.write(partial, "data: arrived");
    fs::rename(site.path(partial), site.path("hieradata/production/common.yaml")).unwrap();
    once_settled(&node).says("arrived");
}
