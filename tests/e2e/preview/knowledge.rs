//! Where facts, extensions, exports and query results come from, and what is said when nothing has them.

use serde_json::json;

use super::{CODE, copy, edit, offline, shop};
use crate::support::{Applicant, Master, Run, Site, wait_until};

fn with_code(code: &str) -> Site {
    let site = shop();
    site.write(&format!("{CODE}/manifests/extra.pp"), code);
    site
}

#[test]
fn flags_override_facts_and_keep_text_as_text() {
    let site = with_code("notify { 'n': message => [$facts['networking'], $facts['cores']] }");
    let flags = ["--fact=networking.ip=12", "--fact=networking.mtu=9000", "--fact=cores=[1]", "--type=notify"];
    let shown = offline(&site, &[&["compile", "web1.example.com"][..], &flags].concat());
    shown.exits(0).says("[{'ip' => '12', 'mtu' => 9000}, [1]]");
    offline(&site, &["compile", "web1.example.com", "--fact=networking.ip.a=1"]).exits(1).says("is not a hash");
    offline(&site, &["compile", "web9.example.com"]).exits(1).says("has no web9.example.com.json");
    site.kukla(&["compile", "web9.example.com", "--fact=networking.ip=1"]).run().says("facts are from this machine");
}

#[test]
fn a_collector_needs_the_store_or_a_file() {
    let site = shop();
    let alone = site.kukla(&["compile", "lb1.example.com", "--facts=facts"]).run();
    alone.exits(1).says("there is no store to ask").says("--inventory").says("lb/manifests/init.pp:3");
    offline(&site, &["compile", "lb1.example.com"]).exits(0).says("Host[web1.example.com]").never_says("Host[db1");
    site.write("inventory.yaml", "export: {}");
    offline(&site, &["compile", "lb1.example.com"]).exits(1).says("inventory.yaml").says("unknown field `export`");
}

#[test]
fn a_query_needs_its_own_answer() {
    let site = with_code("notify { 'n': message => puppetdb_query('nodes[certname] {}') }");
    offline(&site, &["compile", "db1.example.com"]).exits(1).says("this queries the fleet");
    site.write("inventory.yaml", "queries: [{query: 'nodes[certname] {}', answer: [{certname: far}]}]");
    offline(&site, &["compile", "db1.example.com"]).exits(0).says("[{'certname' => 'far'}]");
}

#[test]
fn unknown_extensions_are_pointed_out_only_where_code_reads_them() {
    let warning = "manifests/extra.pp:1 reads certificate extensions";
    offline(&shop(), &["compile", "db1.example.com"]).never_says("certificate extensions");
    let site = with_code("notify { \"in ${trusted['extensions']['pp_zone']}\": }");
    offline(&site, &["compile", "db1.example.com"]).exits(0).says(warning);
    offline(&site, &["lookup", "base::time_server", "--node=db1.example.com"]).exits(0).says(warning);
    offline(&site, &["compile", "--all"]).says(warning).says("4 nodes");
    let diff = || offline(&site, &["diff", ".", ".", "--exit-code", "--node=db*"]);
    assert!(diff().exits(1).says("1 could not be compared").stdout.contains(warning));
    site.write("facts/db1.example.com.yaml", "trusted: {extensions: {pp_zone: west}}");
    diff().exits(0).never_says(warning);
    offline(&site, &["compile", "db1.example.com"]).says("Notify[in west]");
    site.write("inventory.yaml", "extensions: {db1.example.com: {pp_zone: east}}");
    offline(&site, &["compile", "db1.example.com"]).says("Notify[in east]").never_says(warning);
}

#[test]
fn the_server_s_facts_are_given_or_this_machine_s() {
    let site = with_code("notify { \"from ${servername.length > 0} ${server_facts['servername']}.\": }");
    offline(&site, &["compile", "db1.example.com"]).exits(0).says("Notify[from true ").never_says("true .]");
    site.write("inventory.yaml", "server_facts: {servername: puppet.example.com}");
    offline(&site, &["compile", "db1.example.com"]).says("Notify[from true puppet.example.com.]");
}

#[test]
fn every_preview_finds_a_control_repository_and_fails_without_a_site() {
    let (site, empty) = (shop(), Site::new(&[]));
    let facts = format!("--facts={}", site.path("facts/db1.example.com.yaml").display());
    let lines: [(&[&str], &str); 4] = [
        (&["compile", "--all"], "5 resources"),
        (&["compile", "db1.example.com", "--format=json"], "chrony"),
        (&["explain", "db1.example.com", "File[/etc/issue]"], "is in the catalog"),
        (&["graph", "db1.example.com"], "base"),
    ];
    for (line, expected) in lines {
        empty.kukla(line).arg(&facts).current_dir(site.path(CODE)).run().exits(0).says(expected);
        empty.kukla(line).arg(&facts).run().exits(1).says("there is no site");
    }
}

#[test]
fn the_classifier_chooses_classes_and_the_environment() {
    let site = shop();
    copy(&site, CODE, "environments/test");
    site.write("enc", "#!/bin/sh\necho '{environment: test, classes: {web::service: }}'");
    let enc = ["compile", "db1.example.com", "--node_terminus=exec", "--external_nodes=$confdir/enc"];
    offline(&site, &enc).exits(0).says("db1.example.com in test").says("The classifier adds web::service.");
    offline(&site, &[&enc[..], &["--environment=production"]].concat()).says("db1.example.com in production");
}

#[test]
fn the_store_and_a_running_master_know_what_the_master_knows() {
    let site = with_code("notify { \"role ${trusted['extensions']['pp_role']}\": }");
    let master = Master::start_with(&site, &["--autosign=true"]);
    let applicant = Applicant::new("web1.example.com").with_extension([1, 13], "front");
    applicant.apply(&master).is(200);
    let facts = json!({"networking": {"ip": "10.9.9.9"}});
    master.holder(&applicant.identity(&master)).catalog_in("production", "web1.example.com", facts).is(200);
    let run = |arguments: &[&str]| site.kukla(arguments).run();
    wait_until("stored facts", || (run(&["compile", "--all"]).code == Some(0)).then_some(()));

    let stored = run(&["compile", "web1.example.com"]).exits(0).says("facts are from the master's store");
    stored.says("listen 10.9.9.9").says("Notify[role front]").never_says("are not known");
    run(&["compile", "lb1.example.com", "--facts=facts"]).exits(0).says("'10.9.9.9'");
    copy(&site, CODE, "before");
    site.write("before/manifests/extra.pp", &site.read(&format!("{CODE}/manifests/extra.pp")));
    edit(&site, "data/role/web.yaml", "4", "8");
    run(&["diff", "before", "production"]).exits(0).says("1 node would change: web1.example.com").says("workers 8");

    let address = format!("--master=localhost:{}", master.port);
    let ask = |arguments: &[&str]| site.kukla(&["compile", &address, "--certname=localhost"]).args(arguments).run();
    ask(&["web1.example.com"]).exits(0).says("listen 10.9.9.9").says("Notify[role front]");
    ask(&["web2.example.com", "--facts=facts"]).exits(0).says("listen 10.0.0.2");
    ask(&["web2.example.com"]).exits(1).says("none are stored for web2.example.com");
    run(&["compile", "lb1.example.com", "--facts=facts"]).exits(0).never_says("web2");

    site.write("node.pem", &node_identity(&master));
    ask(&["web1.example.com", "--hostcert=$confdir/node.pem", "--hostprivkey=$confdir/node.pem"])
        .exits(1)
        .says("needs an administrator's certificate");
}

/// The key and the certificate of an ordinary node.
fn node_identity(master: &Master) -> String {
    let applicant = Applicant::new("db1.example.com");
    applicant.apply(master).is(200);
    applicant.identity(master)
}
