//! `kukla diff`.

use std::process::Command;

use serde_json::json;

use super::{CODE, copy, edit, offline, shop};
use crate::support::{Outcome, Run, Site, isolated, require};

/// The shop, with an environment `before` that tests leave alone.
fn two_environments() -> Site {
    let site = shop();
    copy(&site, CODE, "environments/before");
    site
}

fn diff(site: &Site, flags: &[&str]) -> Outcome {
    offline(site, &[&["diff", "before", "production"], flags].concat())
}

fn git(site: &Site, folder: &str, words: &str) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]);
    git.args(words.split(' ')).current_dir(site.path(folder)).run().exits(0).stdout
}

pub fn commit(site: &Site, folder: &str) {
    for words in ["init -q", "add -A", "commit -qm change"] {
        git(site, folder, words);
    }
}

#[test]
fn nodes_with_the_same_change_are_one_group() {
    let site = two_environments();
    diff(&site, &["--exit-code"]).exits(0).says("4 nodes: 4 would stay the same.");
    edit(&site, "data/role/web.yaml", "4", "8");
    let expected = "From before to production
4 nodes: 2 would change, 2 would stay the same.

2 nodes would change: web1.example.com, web2.example.com
! Service[shop] would restart
~ File[/etc/shop.conf]
    content:
      @@ -1,2 +1,2 @@
      listen 10.0.0.1
-     workers 4
+     workers 8
";
    assert_eq!(diff(&site, &[]).exits(0).stdout, expected);
    diff(&site, &["--exit-code"]).exits(1);
    diff(&site, &["--exit-code", "--node=db*"]).exits(0).says("1 node: 1 would stay the same.");
    diff(&site, &["--everything"]).says("~ Class[Web]\n-   workers => 4\n+   workers => 8\n");
}

#[test]
fn failures_come_first_and_are_never_taken_for_no_change() {
    let site = two_environments();
    edit(&site, "data/common.yaml", "time1", "time2");
    edit(&site, "data/role/web.yaml", "4", "many");
    site.write("facts/torn.json", "{");
    site.write("environments/before/data/role/db.yaml", "{}");
    let report = diff(&site, &["--format=json"]).exits(0).json();
    let groups = report["groups"].as_array().unwrap().iter().map(|group| json!([group["outcome"], group["nodes"]]));
    let expected = json!([
        ["broken", ["web1.example.com", "web2.example.com"]],
        ["unknown", ["torn"]],
        ["mended", ["db1.example.com"]],
        ["changed", ["lb1.example.com"]],
    ]);
    assert_eq!(json!(groups.collect::<Vec<_>>()), expected);
    assert_eq!(report["groups"][3]["refreshed"], json!(["Service[chrony]"]));
}

#[test]
fn served_files_exports_and_order_are_compared() {
    let site = two_environments();
    edit(&site, "modules/base/files/issue", "Staff", "Owners");
    edit(&site, "modules/web/manifests/init.pp", "'backend'", "'front'");
    edit(&site, "manifests/site.pp", "base, db", "db, base");
    diff(&site, &[])
        .says("~ File[/etc/issue]\n    (file base/issue):\n      @@ -1 +1 @@\n-     Staff only.\n+     Owners only.\n")
        .says("2 nodes would change: web1.example.com, web2.example.com")
        .says("~ @@Host[<certname>]\n-   tag => 'backend'\n+   tag => 'front'")
        .says("the order of resources differs, first at Service[db]")
        .never_says("would restart");
}

#[test]
fn refreshes_pass_through_commands_but_not_to_new_or_stopped_services() {
    let site = two_environments();
    let code = "file { '/a': mode => '0600' } ~> exec { '/bin/build': refreshonly => true } ~> Service['chrony']
        service { 'new': subscribe => File['/a'] }
        service { 'off': ensure => stopped, subscribe => File['/a'] }
        service { 'later': require => File['/a'] }";
    site.write("environments/before/manifests/x.pp", "service { ['off', 'later']: }\nuser { 'gone': }");
    site.write(&format!("{CODE}/manifests/x.pp"), code);
    let outcome = diff(&site, &["--format=json", "--node=lb*"]);
    assert_eq!(outcome.json()["groups"][0]["refreshed"], json!(["Exec[/bin/build]", "Service[chrony]"]));
    diff(&site, &[]).says("+ File[/a]\n+   mode => '0600'").says("- User[gone]");
}

#[test]
fn a_file_that_leaves_a_purged_folder_restarts_its_subscribers() {
    let site = two_environments();
    let folders = "file { '/sites': purge => true, recurse => true } ~> service { 'httpd': }
        file { '/kept': recurse => true } ~> service { 'other': }";
    site.write("environments/before/manifests/x.pp", &format!("{folders} file {{ ['/sites/a', '/kept/a']: }}"));
    site.write(&format!("{CODE}/manifests/x.pp"), folders);
    assert_eq!(diff(&site, &["--format=json"]).json()["groups"][0]["refreshed"], json!(["Service[httpd]"]));
}

#[test]
fn no_format_shows_a_secret_or_runs_a_title() {
    let site = two_environments();
    edit(&site, "data/role/db.yaml", "correct-horse", "battery-staple");
    site.write("environments/before/manifests/x.pp", "file { '/k': content => 'was-plain' }");
    let code = "file { '/k': content => Sensitive('now-secret') }\nnotify { \"```<script>\\e[2J\": }";
    site.write(&format!("{CODE}/manifests/x.pp"), code);
    for format in ["text", "markdown", "html", "json"] {
        let outcome = diff(&site, &["--everything", "--format", format]).exits(0).says("Service[db]").says("[hidden]");
        outcome
            .never_says("horse")
            .never_says("staple")
            .never_says("was-plain")
            .never_says("now-secret")
            .never_says("\x1b");
    }
    diff(&site, &["--format=html"]).says("&lt;script&gt;").never_says("<script");
    diff(&site, &["--format=markdown"]).says("\n````diff\n").says("### 1 node would change");
}

#[test]
fn decrypted_data_is_hidden_in_templates_and_errors() {
    require("eyaml");
    let site = two_environments();
    let eyaml = |words: &[&str]| Command::new("eyaml").args(words).current_dir(site.root()).run().exits(0).stdout;
    eyaml(&["createkeys"]);
    let level = "{name: All, lookup_key: eyaml_lookup_key, path: secret.yaml}";
    edit(&site, "hiera.yaml", "hierarchy:", &format!("hierarchy:\n  - {level}"));
    let secret = eyaml(&["encrypt", "--output=string", "--string=moonlight"]);
    site.write(&format!("{CODE}/data/secret.yaml"), &format!("base::time_server: {secret}"));
    edit(&site, "modules/lb/manifests/init.pp", "Host", "fail($base::time_server)\nHost");
    diff(&site, &[]).says("+     server [hidden]").says("1 node would stop compiling").never_says("moonlight");
}

#[test]
fn a_control_repository_is_compared_with_its_history() {
    require("git");
    let site = shop();
    site.write(&format!("{CODE}/.gitignore"), "/modules/db/\n");
    site.write(&format!("{CODE}/environment.conf"), "config_version = /bin/false\n");
    site.write(&format!("{CODE}/manifests/x.pp"), "notify { 'where': message => find_file('base/issue') }");
    commit(&site, CODE);
    let diff = |sides: &[&str]| {
        let mut command = site.kukla(&["diff", "--facts=../../facts", "--inventory=../../inventory.yaml"]);
        command.args(sides).current_dir(site.path(CODE)).run()
    };
    diff(&["--exit-code"]).exits(0).says("4 would stay the same");
    edit(&site, "data/role/web.yaml", "4", "8");
    diff(&[]).says("From HEAD to the working folder").says("+     workers 8").never_says("Puppetfile");
    assert_eq!(git(&site, CODE, "status --porcelain"), " M data/role/web.yaml\n");
    site.write(&format!("{CODE}/Puppetfile"), "mod 'db', '2.0.0'\n");
    commit(&site, CODE);
    diff(&["HEAD", "HEAD~1"]).says("-     workers 8").says("the Puppetfile differs");
    git(&site, CODE, "branch -M production");
    diff(&["production"]).exits(1).says("`env:production` or `git:production`");
    diff(&["git:production", "--exit-code"]).exits(0);
    diff(&["nowhere"]).exits(1).says("is not a folder, an environment or a git revision");
    assert!(site.path(&format!("{CODE}/modules/db/manifests/init.pp")).exists());
}

#[test]
fn a_classic_site_in_git_stays_classic() {
    require("git");
    let site = Site::new(&[("manifests/site.pp", "node web { file { '/a': mode => 644 } }"), ("web.a.yaml", "a: 1")]);
    commit(&site, "");
    site.write("manifests/site.pp", "node web { file { '/a': mode => 600 } }");
    let diff = |flags: &[&str]| site.kukla(&["diff", "--facts=web.a.yaml"]).args(flags).run();
    diff(&[]).exits(0).says("1 node would change: web.a").says("600'");
    let fixed = format!("--manifest={}", site.path("manifests/site.pp").display());
    diff(&[&fixed, "--exit-code"]).exits(1).never_says("would stay the same");
}

#[test]
fn recorded_catalogs_are_compared_in_full() {
    let site = shop();
    for node in ["web1", "web2", "db1", "lb1"].map(|host| format!("{host}.example.com")) {
        let catalog = offline(&site, &["compile", &node, "--format=json"]).exits(0).stdout;
        site.write(&format!("catalogs/{node}.json"), &format!("Notice: Compiled catalog\n{catalog}"));
    }
    let against = || offline(&site, &["diff", "--against-catalogs=catalogs", "--exit-code"]);
    against().exits(0).says("4 would stay the same");
    edit(&site, "modules/web/manifests/service.pp", "  service", "  tag('extra')\n  service");
    std::fs::rename(site.path("catalogs/db1.example.com.json"), site.path("catalogs/far.json")).unwrap();
    against().exits(1).says("+   (tags) => extra").says("no catalog for this node").says("for want of facts");
}

#[test]
fn a_catalog_that_puppet_compiled_is_the_same() {
    require("puppet");
    isolated(|| {
        let site = shop();
        let facts =
            "--- !ruby/object:Puppet::Node::Facts\nname: db1.example.com\nvalues: {clientcert: db1.example.com}";
        site.write("yaml/facts/db1.example.com.yaml", facts);
        let mut puppet = Command::new("puppet");
        puppet.args(["catalog", "compile", "db1.example.com", "--facts_terminus=yaml", "--render-as=json"]);
        puppet.args(["--no-storeconfigs", "--environmentpath=$confdir/environments", "--confdir"]).arg(site.root());
        for folder in ["vardir", "ssldir", "yamldir", "clientyamldir", "logdir", "rundir", "publicdir", "codedir"] {
            puppet.arg(format!("--{folder}")).arg(site.path("yaml"));
        }
        site.write("catalogs/db1.example.com.json", &puppet.run().exits(0).stdout);
        let against =
            || site.kukla(&["diff", "--against-catalogs=catalogs", "--facts=yaml/facts", "--exit-code"]).run();
        against().exits(0).says("1 would stay the same");
        // An agent's cache holds the catalog as Puppet reads it and writes it again.
        let cache = "Puppet.initialize_settings; text = File.read(ARGV[0])[/^\\{.*/m]
            puts Puppet::Resource::Catalog.convert_from(:json, text).render(:json)";
        let mut ruby = Command::new("ruby");
        let cached = ruby.args(["-rpuppet", "-e", cache]).arg(site.path("catalogs/db1.example.com.json")).run();
        site.write("catalogs/db1.example.com.json", &cached.exits(0).says("Class[Main]").stdout);
        against().exits(0).says("1 would stay the same");
        edit(&site, "data/common.yaml", "time1", "time2");
        against().exits(1).says("+     server time2.example.com").never_says("correct-horse");
    });
}

#[test]
fn restarts_are_summed_up_and_every_group_is_named() {
    let code = "file { '/etc/app': content => \"${node_number} VERSION\" } ~> service { 'app': }";
    let site = Site::new(&[]);
    for side in ["old", "new"] {
        site.write(&format!("{side}/manifests/site.pp"), &code.replace("VERSION", side));
    }
    for number in 0..25 {
        site.write(&format!("facts/web{number}.json"), &json!({"node_number": number * 1000 + 7}).to_string());
    }
    let diff = |format| site.kukla(&["diff", "./old", "./new", "--facts=facts", "--format", format]).run().exits(0);
    for format in ["text", "markdown", "html"] {
        diff(format).says("! Service[app] would restart on 25 nodes");
    }
    let page = diff("html").stdout;
    let summaries: Vec<_> = page.split("<summary>").filter_map(|rest| Some(rest.split_once("</summary>")?.0)).collect();
    assert_eq!(summaries.iter().filter(|it| it.contains(">web") && it.contains("File[/etc/app]")).count(), 25);
}
