//! A catalog as a person reads it.

use serde_json::json;

use super::{CODE, edit, offline, shop};

#[test]
fn it_shows_the_definition_the_classes_and_the_resources() {
    let expected = r"web1.example.com in production: 5 resources
node /^web\d+\./ at manifests/site.pp:3 applies, because it matches web1.example.com.

main
  (node)
    base  (3 resources)
    web
      web::config  (1 resource)
      web::service  (1 resource)
";
    offline(&shop(), &["compile", "web1.example.com"])
        .exits(0)
        .says(expected)
        .says("facts are from facts/web1.example.com.yaml")
        .says("File[/etc/shop.conf]  modules/web/manifests/config.pp:2\n  content =>\n    | listen 10.0.0.1\n")
        .says("@@Host[web1.example.com]");
}

#[test]
fn it_says_why_each_kind_of_definition_matched() {
    let site = shop();
    offline(&site, &["compile", "db1.example.com"]).says("node 'db1.example.com' at manifests/site.pp:7 applies");
    offline(&site, &["compile", "lb1.example.com"]).says("because no name and no pattern matches");
}

#[test]
fn filters_select_by_type_class_and_tag() {
    let site = shop();
    let titles = |filters: &[&str]| {
        let resources = offline(&site, &[&["compile", "web1.example.com", "--format=json"], filters].concat()).json();
        resources.as_array().unwrap().iter().map(|resource| resource["title"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(titles(&["--type=service"]), ["chrony", "shop"]);
    assert_eq!(titles(&["--type=File", "--class=web"]), ["/etc/shop.conf"]);
    assert_eq!(titles(&["--type=file", "--tag=base"]), ["/etc/issue", "/etc/chrony.conf"]);
    offline(&site, &["compile", "web1.example.com", "--tag=none"]).exits(0).says("No resource passes");
}

#[test]
fn a_secret_is_hidden_wherever_it_was_copied() {
    let site = shop();
    let code = "$key = Sensitive('open-sesame')
        file { '/a': content => $key }
        exec { '/bin/login open-sesame': environment => [\"KEY=${key.unwrap}\", $key] }
        file { '/b': content => 'quiet-text', show_diff => false }
        notify { 'c': message => {'db' => {'api_token' => 'tok-1234'}, 'later' => Deferred('f', [$key])} }";
    site.write(&format!("{CODE}/manifests/secrets.pp"), code);
    let outcome = offline(&site, &["compile", "db1.example.com"]).exits(0).says("| identified by [hidden]");
    outcome.never_says("correct-horse").never_says("sesame").never_says("quiet-text").never_says("tok-1234");
    offline(&site, &["explain", "db1.example.com", "File[/etc/db.conf]"]).exits(0).never_says("correct-horse");
    offline(&site, &["graph", "db1.example.com", "--resources"]).exits(0).never_says("sesame");
    offline(&site, &["compile", "db1.example.com", "--format=json"]).says("correct-horse");
}

#[test]
fn all_lists_each_node_and_fails_if_one_does() {
    let site = shop();
    offline(&site, &["compile", "--all"]).exits(0).says("ok      web2.example.com in production: 5 resources");
    edit(&site, "data/role/web.yaml", "4", "many");
    let outcome = offline(&site, &["compile", "--all", "--format=json"]).exits(1).says("2 of 4 nodes did not compile");
    let nodes = outcome.json();
    assert_eq!(nodes[0], json!({"node": "db1.example.com", "environment": "production", "resources": 5}));
    assert!(nodes[3]["error"].as_str().unwrap().contains("workers"));
}
