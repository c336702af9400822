//! The examples of the built-in functions, and the reference that is made from them.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use kukla_compiler::functions::{self, Builtin};
use kukla_model::settings::Dialect;
use rayon::prelude::*;
use serde_json::Value;

use crate::support::{Run, Site, real_modules, require};

#[test]
fn each_example_gives_its_result() {
    check_examples(builtins(Dialect::Seven), &["--compatibility=7"]);
    check_examples(builtins(Dialect::Three), &["--compatibility=3"]);
}

#[test]
fn each_example_of_stdlib_gives_the_result_of_its_ruby() {
    require("ruby");
    let modules = format!("--modulepath={}", real_modules().display());
    check_examples(functions::stdlib(), &["--compatibility=7", &modules, "--ruby_mode=compare"]);
}

fn check_examples(builtins: impl Iterator<Item = &'static Builtin>, flags: &[&str]) {
    let builtins: Vec<_> = builtins.collect();
    let faults: Vec<_> =
        builtins.par_iter().filter_map(|builtin| Some((builtin.name, fault(builtin, flags)?))).collect();
    assert!(faults.is_empty(), "with {flags:?}: {faults:#?}");
}

fn builtins(dialect: Dialect) -> impl Iterator<Item = &'static Builtin> {
    functions::builtins(dialect).values().copied()
}

fn fault(builtin: &Builtin, flags: &[&str]) -> Option<String> {
    let (code, result) = builtin.example?;
    let (setup, last) = if result.is_empty() { (code, "") } else { code.rsplit_once('\n').unwrap_or(("", code)) };
    let manifest = format!("{setup}\nnotify {{ 'example': message => [[{last}], [{result}]] }}");
    let site = Site::for_puppet_7(&[
        ("manifests/site.pp", &manifest),
        ("facts.json", r#"{"fqdn": "web1.example.com", "networking": {"fqdn": "web1.example.com"}}"#),
    ]);
    let outcome = site.kukla(&["compile", "web1.example.com", "--facts=facts.json", "--format=json"]).args(flags).run();
    let Ok(catalog) = serde_json::from_str::<Value>(&outcome.stdout) else { return Some(outcome.stderr) };
    let notice = catalog["resources"].as_array().unwrap().iter().find(|resource| resource["title"] == "example");
    let message = &notice.unwrap()["parameters"]["message"];
    // As text, since the order of a hash's keys matters.
    let (got, want) = (message[0].to_string(), message[1].to_string());
    (got != want).then(|| format!("want {want}, got {got}"))
}

#[test]
fn the_functions_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/functions.md");
    let page = fs::read_to_string(&path).unwrap();
    let introduction = page.split("\n## ").next().unwrap();
    let current = introduction.to_owned()
        + &section("Puppet's functions", builtins(Dialect::Seven))
        + &section("Functions of stdlib", functions::stdlib())
        + &section("Functions of Puppet 3", builtins(Dialect::Three));
    crate::support::assert_page_is_current("functions.md", &current);
}

fn section(title: &str, builtins: impl Iterator<Item = &'static Builtin>) -> String {
    let mut builtins: Vec<_> = builtins.collect();
    builtins.sort_by_key(|builtin| builtin.name);
    let mut text = format!("\n## {title}\n");
    for builtin @ Builtin { name, summary, example, .. } in builtins {
        writeln!(text, "\n### {name}\n\n{summary}\n").unwrap();
        for signature in builtin.signatures() {
            writeln!(text, "- `{name}{signature}`").unwrap();
        }
        if let Some((code, result)) = example {
            let result = if result.is_empty() { String::new() } else { format!("# => {result}\n") };
            writeln!(text, "\n```puppet\n{code}\n{result}```").unwrap();
        }
    }
    text
}
