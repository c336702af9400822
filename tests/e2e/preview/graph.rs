//! `kukla graph`.

use super::{CODE, offline, shop};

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
    draw("--format=dot").says(r#"[label="Notify[<i>\"\\]"]"#);
    draw("--format=html").says("<svg").says("follows Notify[&lt;i&gt;").never_says("<i>");
}
