//! Keeps the reference of types in `docs/resources.md` equal to the code.

use std::path::Path;

use kukla_agent::providers::{TYPES, Type};
use kukla_model::schema;
use kukla_model::settings::Dialect;

use crate::support::assert_page_is_current;

const HEADING: &str = "\n## Native types\n";

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn section(native: &Type) -> String {
    let name = native.name.to_lowercase();
    let own: Vec<&str> = native.attributes.split_whitespace().collect();
    let known = schema::builtin(&name, Dialect::Seven)
        .into_iter()
        .flat_map(|schema| schema.attributes())
        .map(|name| name.as_str());
    let others = known.filter(|name| !own.contains(name) && !["name", "provider"].contains(name));
    let lists = [
        ("Attributes", listed(own.iter().copied())),
        ("Providers", listed(native.providers.iter().copied())),
        ("Only through Ruby", listed(others)),
    ];
    let lines = lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("\n- {label}: {list}"));
    format!("\n### {name}\n\n{}\n{}", native.summary, lines.collect::<String>()).trim_end().to_owned() + "\n"
}

#[test]
fn the_types_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/resources.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mut sections: Vec<String> = TYPES.iter().map(|native| section(native)).collect();
    sections.sort();
    let introduction = page.split(HEADING).next().unwrap();
    assert_page_is_current("resources.md", &format!("{introduction}{HEADING}{}", sections.concat()));
}

#[test]
fn every_native_attribute_is_one_that_the_compiler_accepts() {
    for native in TYPES {
        let schema = schema::builtin(&native.name.to_lowercase(), Dialect::Seven);
        for attribute in native.attributes.split_whitespace() {
            assert!(schema.is_none_or(|schema| schema.accepts(attribute)), "{attribute} of {}", native.name);
        }
    }
}
