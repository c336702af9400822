//! `kukla validate`.

mod clones;
mod gate;

use std::path::Path;
use std::process::Command;

use crate::support::{Run, Site, kukla, real_modules};

const FAULTY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/faulty");

fn faulty(arguments: &[&str]) -> Command {
    let mut command = kukla(&["validate", "--confdir", FAULTY]);
    command.args(arguments).current_dir(Path::new(FAULTY).join("environments/production"));
    command
}

/// Each finding as `file:line severity: rule`, sorted.
pub fn findings(command: &mut Command) -> Vec<String> {
    let report = command.arg("--format=json").run().json();
    let line = |it: &serde_json::Value| format!("{}:{} {}: {}", it["file"], it["line"], it["severity"], it["rule"]);
    let mut lines: Vec<_> = report["findings"].as_array().unwrap().iter().map(|it| line(it).replace('"', "")).collect();
    lines.sort();
    lines
}

/// The findings that the comments below a folder announce.
pub fn marks(root: &Path, folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(marks(root, &path));
            continue;
        }
        for (line, number) in std::fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let announced = line.split("# ").skip(1).flat_map(|rest| rest.trim_end_matches(" %>").split(", "));
            let announced = announced.filter(|mark| !mark.starts_with("frozen_string_literal"));
            found.extend(
                announced.map(|mark| format!("{}:{number} {mark}", path.strip_prefix(root).unwrap().display())),
            );
        }
    }
    found.sort();
    found
}

#[test]
fn the_fixture_has_exactly_the_faults_that_it_marks() {
    let root = Path::new(FAULTY).join("environments/production");
    assert_eq!(findings(&mut faulty(&[])), marks(&root, &root));
}

#[test]
fn findings_say_what_to_do_and_show_no_data() {
    let outcome = faulty(&[]).run().exits(1).never_says("hunter2").never_says("8080");
    let outcome = outcome.says("move it to apache/manifests/init.pp, or rename it to `apache::apache`");
    let outcome = outcome.says("did you mean `web::vhost`?").says("did you mean `web::port`?").says("write `'0644'`");
    outcome.says("write `$web::root`").says("write `@port`").says("`web/index.erb` differs only by case");
}

#[test]
fn code_hosts_get_their_formats() {
    let file = "site/web/manifests/Cache.pp";
    let sarif = faulty(&["--format=sarif", file]).run().exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&"file-case".into(), &"error".into()));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], file);
    let annotation = format!("::error file={file},line=1,col=1,title=file-case::`web::cache` will not be found");
    faulty(&["--format=github", file]).run().exits(1).says(&annotation).says("Cache.pp%0Athe loader");
}

#[test]
fn the_map_lists_names_beside_files() {
    faulty(&["--map", "modules/apache"]).run().exits(0).says("class    apache  modules/apache/manifests/apache.pp:1");
    let map = faulty(&["--map", "--format=json", "site/web/types"]).run().exits(0).json();
    assert_eq!(map["names"][0]["name"], "Web::Level");
}

#[test]
fn a_clone_is_not_blamed_for_its_absent_dependencies() {
    let site = Site::new(&[
        ("puppet-ntp/metadata.json", r#"{"name": "us-ntp", "dependencies": [{"name": "us/stdlib"}]}"#),
        ("puppet-ntp/types/port.pp", "type Ntp::Port = Variant[Stdlib::Port, Boolean]"),
        ("puppet-ntp/manifests/peer.pp", "define ntp::peer (Ntp::Port $port, $key) { }"),
        (
            "puppet-ntp/manifests/init.pp",
            "class ntp {
               include stdlib::stages
               file_line { 'a': line => join(any2array(1)) }
               Ntp::Peer { key => 1 }
               ntp::peer { 'a': port => 123 }
               include firewall
               include ntp::typo
             }",
        ),
    ]);
    let expected = [
        "puppet-ntp/manifests/init.pp:6 warning: unknown-class",
        "puppet-ntp/manifests/init.pp:7 error: unknown-class",
        "puppet-ntp/metadata.json:1 warning: module-metadata",
    ];
    assert_eq!(findings(&mut site.kukla(&["validate", "puppet-ntp"])), expected);
}

#[test]
fn folders_that_the_loader_passes_over_are_named() {
    let site = Site::new(&[
        ("a/ntp/metadata.json", r#"{"name": "us-time", "version": "1.0.0"}"#),
        ("a/web/metadata.json", r#"{"name": "web", "dependencies": [{"name": "ntp", "version_requirement": "2.x"}]}"#),
        ("a/bad/metadata.json", "{"),
        ("a/my-app/manifests/init.pp", "class my_app { }"),
        ("b/ntp/manifests/init.pp", "class ntp { include ntp::old }"),
    ]);
    let path = format!("--modulepath={}:{}", site.path("a").display(), site.path("b").display());
    let outcome = site.kukla(&["validate", &path]).run().exits(1).says("2 errors, 3 warnings");
    let outcome = outcome.says("is hidden by a/ntp").says("rename the folder to `my_app`").says("invalid metadata");
    outcome.says("is called `time` here").says("at version 1.0.0, which is not '2.x'");
}

#[test]
fn a_classic_site_is_not_blamed_for_its_habits() {
    let site = Site::new(&[
        ("manifests/site.pp", "import 'nodes'\n$list = [1]\nnode base { }"),
        ("manifests/nodes.pp", "node web1 inherits base { include role::ntp }"),
        ("manifests/old.pp", "node 'old.example.com' { }"),
        ("modules/ntp/manifests/init.pp", "import 'extra.pp'\nclass ntp { include config }"),
        ("modules/ntp/manifests/extra.pp", "class ntp::config {\n$list += [extlookup('a')]\n}"),
        ("modules/role/manifests/ntp.pp", "class role::ntp { include ntp }"),
    ]);
    let outcome = site.kukla(&["validate"]).run().exits(0).says("0 errors, 1 warning");
    outcome.says("are never used");
}

#[test]
fn a_complete_site_knows_what_is_absent() {
    let site = Site::new(&[
        ("puppet.conf", "compatibility = 7"),
        ("manifests/site.pp", "include ghost\nclass { 'db': }\nclass { 'web': }"),
        ("hiera.yaml", "version: 5\nhierarchy: [{ name: Nodes, path: '%{trusted.certname}.yaml' }]"),
        ("data/web1.yaml", "web::port: 80"),
        ("modules/db/manifests/init.pp", "class db ($port) { }"),
        ("modules/web/manifests/init.pp", "class web ($port) { }"),
    ]);
    let expected = ["manifests/site.pp:1 error: unknown-class", "manifests/site.pp:2 error: missing-parameter"];
    assert_eq!(findings(&mut site.kukla(&["validate"])), expected);
}

fn broken_site() -> Site {
    Site::new(&[
        ("code/environments/production/manifests/site.pp", "$1 = 1\n$::a = { b => 1, b => 2 }\n"),
        ("code/environments/production/modules/a/manifests/init.pp", "class b { }\n"),
        ("code/environments/production/modules/a/templates/t.epp", "text\n<%= $a\n"),
        ("code/environments/production/modules/a/files/not code.pp", "{"),
    ])
}

#[test]
fn every_fault_of_a_site_is_reported_in_one_run() {
    let outcome = broken_site().kukla(&["validate"]).run().exits(1).says("checked 3 files: 4 errors, 1 warning");
    outcome.says("site.pp:1:1").says("site.pp:2:1").says("t.epp:2:1").says("`b` does not belong in this file");
}

#[test]
fn syntax_only_judges_each_file_by_itself() {
    let module = "code/environments/production/modules/a";
    let report = broken_site().kukla(&["validate", "--syntax-only", "--format", "json", module]).run().exits(1).json();
    assert_eq!(report["files"], 2);
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(finding["file"], format!("{module}/templates/t.epp"));
    assert_eq!(finding["line"], 2);
}

#[test]
fn a_missing_file_is_an_error() {
    Site::new(&[]).kukla(&["validate", "absent.pp"]).run().exits(1).says("there is no file absent.pp");
}

#[test]
fn the_real_modules_are_accepted() {
    let modules = real_modules();
    Site::new(&[]).kukla(&["validate", "--syntax-only", modules.to_str().unwrap()]).run().exits(0).says(" 0 errors");
}

#[test]
fn the_manual_lists_every_rule() {
    let page = include_str!("../../../docs/validate.md");
    for rule in kukla_authoring::validate::RULES {
        assert!(page.contains(&format!("| `{}` | {} |", rule.id, rule.summary.trim_end_matches('.'))), "{}", rule.id);
    }
}
