//! `kukla graph`.

use serde_json::json;

use super::{CODE, offline, shop};
use crate::store::browser::Browser;
use crate::support::{Run, Site, isolated, require};

#[test]
fn classes_are_joined_by_declaration_containment_and_order() {
    let graph = offline(&shop(), &["graph", "web1.example.com", "--format=json"]).exits(0).json();
    let name = |end: &serde_json::Value| graph["vertices"][end.as_u64().unwrap() as usize].as_str().unwrap();
    let arrows = graph["arrows"].as_array().unwrap().iter();
    let mut arrows: Vec<_> = arrows
        .map(|it| format!("{} {} {}", name(&it["from"]), it["kind"].as_str().unwrap(), name(&it["to"])))
        .collect();
    arrows.sort();
    let expected = [
        "(node) declares base",
        "(node) declares web",
        "base precedes web::config",
        "web contains web::config",
        "web contains web::service",
        "web::config refreshes web::service",
    ];
    assert_eq!(arrows, expected);
}

#[test]
fn dot_has_the_selected_resources() {
    let expected = r#"digraph "db1.example.com in production" {
  rankdir=LR; node [shape=box];
  0 [label="Class[Db]"];
  1 [label="File[/etc/db.conf]"];
  2 [label="Service[db]"];
  0 -> 1 [color=gray, style=dashed];
  0 -> 2 [color=gray, style=dashed];
  1 -> 2 [color=orange, style=bold];
}
"#;
    assert_eq!(offline(&shop(), &["graph", "db1.example.com", "--resources", "--class=db"]).exits(0).stdout, expected);
}

#[test]
fn titles_stay_text_and_a_cycle_is_still_drawn() {
    let site = shop();
    site.write(&format!("{CODE}/manifests/odd.pp"), r#"notify { '<i>"\\': } -> notify { 'b': } -> Notify['<i>"\\']"#);
    let draw = |format| offline(&site, &["graph", "db1.example.com", "--resources", format]).exits(0);
    draw("--format=dot").says(r#"[label="Notify[<i>\"\\]"]"#).says("[color=red").says("dependency cycle");
    let page = draw("--format=html").says("<svg").says("follows Notify[&lt;i&gt;").stdout;
    assert!(page.contains("Dependency cycle") && !page.contains("<i>"));
}

const LARGE: &str = "
    class app::config { Integer[1, 500].each |$n| { file { \"/etc/app/${n}\": } } }
    class app::service { service { 'app': } }
    class app { contain app::config, app::service\n Class['app::config'] ~> Class['app::service'] }
    include app\n";

fn draw(manifest: &str, flags: &[&str]) -> (Site, String) {
    let site = Site::for_puppet_7(&[("manifests/site.pp", manifest), ("facts.json", "{}")]);
    let text = site.kukla(&["graph", "web", "--facts=facts.json"]).args(flags).run().exits(0).stdout;
    (site, text)
}

#[test]
fn only_a_cycle_of_resources_is_one() {
    let classes = "class a { notify { ['a1', 'a2']: } } class b { notify { 'b': } } include a, b\n";
    let cycles = |arrows: &str| {
        let graph: serde_json::Value = draw(&format!("{classes}{arrows}"), &["--format=json"]).1.parse().unwrap();
        graph["cycles"].as_array().unwrap().len()
    };
    assert_eq!(cycles("Notify['a1'] -> Notify['b'] -> Notify['a2']"), 0);
    assert_eq!(cycles("Class['a'] -> Notify['b'] -> Notify['a2']"), 1);
    assert_eq!(cycles("Notify['a1'] -> Notify['a1']\nClass['b'] -> Notify['b']"), 2);
}

#[test]
fn a_class_that_is_left_out_hands_its_arrows_to_its_contents() {
    let (_, dot) = draw(&LARGE.replace("500", "1"), &["--resources", "--type=file", "--type=service"]);
    assert!(dot.contains("0 -> 1 [color=orange"), "{dot}");
}

#[test]
fn a_large_page_is_folded_and_can_be_searched_and_focused() {
    require("chromedriver");
    isolated(|| {
        let (site, page) = draw(LARGE, &["--resources", "--format=html"]);
        site.write("page.html", &page);
        let browser = Browser::start();
        browser.open(&format!("file://{}", site.path("page.html").display()));
        assert_eq!(browser.texts("svg .handle"), json!(["−", "+500", "−"]));
        let colour = "getComputedStyle(document.querySelector('g path.refreshes')).stroke";
        assert_eq!(browser.evaluate(colour), "rgb(168, 93, 0)");
        browser.enter("input", "service[");
        assert_eq!(browser.texts(".wanted a text"), json!(["Service[app]"]));
        browser.click(".wanted a");
        let through = "refreshed by Class[App::Config], through Class[App::Service]";
        assert_eq!(browser.texts("body:has(path.inherited) tr:not([hidden]) .refreshes"), json!([through]));
    });
}
