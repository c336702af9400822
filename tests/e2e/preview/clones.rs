//! Previews of a file, a snippet or a class in a module's clone, on the facts of a named system.

use std::process::Command;

use crate::support::{Run, Site, require};

const METADATA: &str = r#"{"name": "us-web", "operatingsystem_support": [
  {"operatingsystem": "Rocky", "operatingsystemrelease": ["9"]},
  {"operatingsystem": "Debian", "operatingsystemrelease": ["12", "99"]}]}"#;

const MAIN: &str = "class web (String $package, Variant[Integer, String, Hash] $port = 80) {
  package { $package: }
  log::line { 'web': text => \"${port} on ${facts['os']['name']} ${facts['os']['release']['major']}\" }
}";

fn clone() -> Site {
    let facts = |name: &str, family: &str, major: &str| {
        format!(r#"{{"os": {{"name": "{name}", "family": "{family}", "release": {{"major": "{major}"}}}}}}"#)
    };
    Site::new(&[
        ("puppet-web/metadata.json", METADATA),
        ("puppet-web/manifests/init.pp", MAIN),
        ("puppet-web/examples/init.pp", "class { 'web': port => 81 }"),
        ("puppet-web/hiera.yaml", "version: 5\nhierarchy: [{ name: A, path: '%{facts.os.family}.yaml' }]"),
        ("puppet-web/data/RedHat.yaml", "web::package: httpd"),
        ("puppet-web/data/Debian.yaml", "web::package: apache2"),
        ("them-log/manifests/line.pp", "define log::line ($text) { notify { $text: } }"),
        ("db/4.9/rocky-9-x86_64.facts", &facts("Older", "RedHat", "9")),
        ("db/4.10/rocky-9-aarch64.facts", &facts("Arm", "RedHat", "9")),
        ("db/4.10/rocky-9-x86_64.facts", &facts("Rocky", "RedHat", "9")),
        ("db/4.10/debian-12-x86_64.facts", &facts("Debian", "Debian", "12")),
    ])
}

fn kukla(site: &Site, arguments: &[&str]) -> Command {
    let mut command = site.kukla(arguments);
    command.current_dir(site.path("puppet-web"));
    command.env("FACTERDB_SEARCH_PATHS", site.path("db")).env("FACTERDB_SKIP_DEFAULTDB", "1");
    command
}

#[test]
fn a_file_a_snippet_and_a_class_are_compiled_on_a_system() {
    let site = clone();
    for (target, expected) in [
        (&["examples/init.pp"][..], "Notify[81 on Rocky 9]"),
        (&["-e", "include web"], "Notify[80 on Rocky 9]"),
        (&[], "Package[httpd]"),
        (&["web", "--param", "port=82"], "Notify[82 on Rocky 9]"),
        (&["::web", "--param", "port=${x}\" }"], "Notify[${x}\" } on Rocky 9]"),
        (&["--param", r#"port={"a": [true, "b"]}"#], "Notify[{a => [true, b]} on Rocky 9]"),
    ] {
        kukla(&site, &["compile", "--os", "rocky-9"]).args(target).run().exits(0).says(expected);
    }
    let mut from_outside = kukla(&site, &["compile", "puppet-web/examples/init.pp", "--os=rocky-9-aarch64"]);
    from_outside.current_dir(site.root()).run().exits(0).says("81 on Arm 9");
}

#[test]
fn a_fixture_that_would_be_linked_is_a_module() {
    let site = clone();
    site.write("puppet-web/.fixtures.yml", "fixtures:\n  symlinks:\n    helper: '#{source_dir}/spec/fixtures/other'");
    site.write("puppet-web/spec/fixtures/other/templates/note.epp", "from the fixture");
    kukla(&site, &["compile", "-e", "notify { epp('helper/note'): }"]).run().exits(0).says("Notify[from the fixture]");
}

#[test]
fn each_offline_command_knows_a_clone() {
    let site = clone();
    let run = |arguments: &[&str]| kukla(&site, arguments).arg("--os=debian-12").run().exits(0);
    run(&["lookup", "web::package"]).says("apache2");
    run(&["explain", "examples/init.pp", "Package[apache2]"]).says("examples/init.pp:1");
    run(&["explain", "Class[Web]"]).says("data/Debian.yaml");
    run(&["graph", "-e", "include web"]).says("label=\"web\"");
    let all = kukla(&site, &["compile", "--all"]).run().exits(0);
    all.says("rocky-9").says("debian-12").says("lacks these systems of metadata.json: debian-99");
}

#[test]
fn a_diff_compares_two_versions_of_a_module_on_its_systems() {
    require("git");
    let site = clone();
    for arguments in
        [&["init", "-q"][..], &["add", "."], &["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm."]]
    {
        Command::new("git").args(arguments).current_dir(site.path("puppet-web")).run().exits(0);
    }
    site.write("puppet-web/data/RedHat.yaml", "web::package: nginx");
    kukla(&site, &["diff", "--exit-code"]).run().exits(1).says("rocky-9").says("Package[nginx]").never_says("apache2");
}

#[test]
fn legacy_facts_are_those_of_the_dialect() {
    let site = clone();
    let code = ["compile", "--os=rocky-9", "-e", "notify { \"<${facts['osfamily']}>\": }"];
    kukla(&site, &code).run().exits(0).says("Notify[<RedHat>]");
    kukla(&site, &code).arg("--compatibility=8").run().exits(0).says("Notify[<>]");
}

#[test]
fn what_cannot_be_previewed_is_an_error() {
    let site = clone();
    for (arguments, expected) in [
        (&["--os=rocky-7"][..], "it has rocky-9, rocky-9-aarch64"),
        (&["examples/absent.pp"], "there is no manifest examples/absent.pp"),
        (&["manifests/init.pp"], "only defines `web`"),
        (&["node1"], "which has no nodes"),
        (&["examples/init.pp", "--param=port=1"], "`--param` is for a class"),
        (&["--param=prot=1", "--os=rocky-9"], "did you mean `port`?"),
    ] {
        kukla(&site, &["compile"]).args(arguments).run().exits(1).says(expected);
    }
    let mut without = kukla(&site, &["compile", "--os=rocky-9"]);
    without.env_remove("FACTERDB_SEARCH_PATHS").run().exits(1).says("FacterDB, which is not installed");
}

#[test]
fn a_class_of_a_site_gets_its_data_but_not_its_nodes() {
    let site = Site::new(&[
        ("repo/environment.conf", "modulepath = site"),
        ("repo/manifests/site.pp", "fail('the main manifest ran')"),
        ("repo/hiera.yaml", "version: 5\nhierarchy: [{ name: A, path: '%{trusted.certname}.yaml' }]"),
        ("repo/data/web1.yaml", "profile::motd::text: hello"),
        ("repo/site/profile/manifests/motd.pp", "class profile::motd ($text) { notify { $text: } }"),
        ("facts/web1.yaml", "kernel: Linux"),
    ]);
    for folder in ["repo", "repo/site/profile"] {
        let mut command = site.kukla(&["compile", "profile::motd", "--node=web1", "--facts"]);
        command.arg(site.path("facts")).current_dir(site.path(folder)).run().exits(0).says("Notify[hello]");
    }
}
