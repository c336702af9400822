//! Which dialect a site gets, and Puppet 3's layout.

use nix::sys::signal::Signal;

use crate::support::{Master, Outcome, Run, Site};

const SITE: &str = "manifests/site.pp";
const VERSION: &str = "notify { \"Puppet ${serverversion}\": }\n";
const NEWER: &str = "[1].each |$n| { notify { \"n${n}\": } }\n";

fn compile(site: &Site, flags: &[&str]) -> Outcome {
    site.write("facts.json", "{}");
    site.kukla(&["compile", "web1", "--facts=facts.json", "--format=json"]).args(flags).run()
}

#[test]
fn the_layout_and_the_main_manifests_choose_the_dialect() {
    let site = Site::new(&[(SITE, &format!("{VERSION}import 'nodes'")), ("manifests/nodes.pp", "")]);
    compile(&site, &[])
        .exits(0)
        .says("Puppet 3.8.7")
        .says("the dialect is Puppet 3, as the site has the classic layout");
    compile(&site, &["--compatibility=8"]).exits(0).says("Puppet 8.10.0").says("as `compatibility` says so");
    compile(&site, &["--manifest", SITE]).exits(0).says("Puppet 7.23.0").says("the command line");

    site.write("manifests/nodes.pp", NEWER);
    compile(&site, &[]).exits(0).says("Puppet 7.23.0").says("nodes.pp:1 has syntax that Puppet 3 lacks");
    compile(&site, &["--compatibility=3"]).exits(1).says("set `compatibility = 7`");

    site.write("manifests/nodes.pp", "$a = [1 2]");
    compile(&site, &[]).exits(1).says("the dialect is Puppet 3").says("is a comma missing");

    site.write("code/environments/production/manifests/site.pp", VERSION);
    compile(&site, &[]).exits(0).says("Puppet 7.23.0").says("this is a directory environment");
    compile(&site, &["--compatibility=3"]).exits(0).says("Puppet 3.8.7");
}

#[test]
fn newer_syntax_in_a_module_is_an_error_that_names_the_setting() {
    let site = Site::new(&[(SITE, "include a"), ("modules/a/manifests/init.pp", "class a (String $b = 'c') { }")]);
    compile(&site, &[]).exits(1).says("init.pp:1").says("set `compatibility = 7`");
    site.kukla(&["validate"]).run().exits(1).says("the dialect is Puppet 3").says("set `compatibility = 7`");
}

#[test]
fn a_master_does_not_change_its_mind() {
    let site = Site::new(&[("puppet.conf", "autosign = true\nkey_type = ec"), (SITE, VERSION)]);
    let restart = |mut master: Master, flags| {
        master.process.signal(Signal::SIGTERM);
        master.process.wait();
        Master::start_with(&site, flags)
    };
    let master = Master::start(&site);
    assert!(master.process.log().contains("the dialect is Puppet 3"));
    let node = master.enrol("web1");
    assert_eq!(node.catalog("web1").is(200).says("Puppet 3.8.7").headers["x-puppet-version"], "3.8.7");

    site.write(SITE, &format!("{VERSION}{NEWER}"));
    node.catalog("web1").is(500).says("was compiled as Puppet 3").says("`compatibility = 7`");
    node.catalog_in("other", "web1", serde_json::json!({})).is(500).says("was compiled as Puppet 3");
    site.write(SITE, VERSION);
    node.catalog("web1").is(200).says("Puppet 3.8.7");

    site.write(SITE, &format!("{VERSION}{NEWER}"));
    let master = restart(master, &[]);
    assert!(master.process.log().contains("no catalog can be compiled"));
    node.through(master.port).catalog("web1").is(500).says("was compiled as Puppet 3");
    let master = restart(master, &["--compatibility=7"]);
    node.through(master.port).catalog("web1").is(200).says("Puppet 7.23.0");
}

#[test]
fn an_environment_may_be_a_section_of_puppet_conf() {
    let conf = "[master]\nmanifestdir = $confdir/$environment\nmodulepath = $confdir/$environment/modules\n\
        [testing]\nmanifest = $confdir/other.pp\ntemplatedir = $confdir/t\nconfig_version = /bin/echo $environment-7";
    let site = Site::new(&[
        ("puppet.conf", conf),
        ("production/site.pp", "include my-app"),
        ("production/modules/my-app/manifests/init.pp", "class my-app { notify { 'from production': } }"),
        ("other.pp", "notify { 'a': message => template('a.erb') }"),
        ("t/a.erb", "from testing"),
    ]);
    compile(&site, &[]).exits(0).says("from production");
    let catalog = compile(&site, &["--environment=testing"]).exits(0).says("from testing").json();
    assert_eq!(catalog["version"], "testing-7");
    let flags = ["--environment=testing", "--environmentpath=."];
    compile(&site, &flags).exits(1).says("has a section [testing]");
}

#[test]
fn the_future_parser_is_refused_by_name() {
    let site = Site::new(&[("puppet.conf", "parser = future"), (SITE, VERSION)]);
    compile(&site, &[]).exits(1).says("puppet.conf:1: the setting `parser`");
    compile(&site, &["--compatibility=7"]).exits(0);
    let site = Site::new(&[("code/environments/production/environment.conf", "parser = future")]);
    compile(&site, &["--compatibility=3"]).exits(1).says("the setting `parser`").says("environment.conf:1");
}

#[test]
fn a_starter_site_that_states_no_dialect_is_still_puppet_7() {
    let site = Site::new(&[]);
    site.kukla(&["init", "."]).run().exits(0);
    let stated = compile(&site, &[]).exits(0).says("as `compatibility` says so").json();
    site.write("puppet.conf", "[server]\nstoreconfigs = true\n");
    let inferred = compile(&site, &[]).exits(0).says("the dialect is Puppet 7").json();
    assert_eq!(inferred["resources"], stated["resources"]);
}
