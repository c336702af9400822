//! `nagios_host` and its kin: the `define` blocks of Nagios's files. A record's name is its kind and its own name.

use anyhow::{Context, Result};
use itertools::Itertools;
use kukla_model::Str;
use kukla_model::catalog::{Resource, capitalize_segments};
use kukla_model::schema::{self, Schema};
use kukla_model::settings::Dialect;

use super::{Entry, Fields, Format, Line, Record, Table, fields, first_word};
use crate::providers::attributes::resource;
use crate::providers::{Attributes, Type, named};

/// The name variable of the kinds that have no name in Nagios, and the comment that holds it.
const OWN_NAME: &str = "_naginator_name";
const NAME_MARK: &str = "## --PUPPET_NAME-- (called '_naginator_name' in the manifest)";
/// The field that keeps the lines that no attribute stands for.
const OTHERS: &str = "other directives";

struct Objects {
    target: Str,
    /// The `file` that gives the target its owner, group and mode.
    file: Option<Resource>,
}

pub fn types() -> Vec<Type> {
    let describe = |schema: &Schema| Type {
        name: capitalize_segments(&schema.name).to_string().leak(),
        summary: "Manages an object of Nagios.",
        attributes: schema.attributes().join(" ").leak(),
        providers: &["naginator"],
        prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
        instances: Some(|_, _| instances()),
    };
    schemas().map(describe).collect()
}

fn schemas() -> impl Iterator<Item = &'static Schema> {
    schema::builtin_names(Dialect::Three).filter_map(|name| schema_of(name.strip_prefix("nagios_")?))
}

fn schema_of(kind: &str) -> Option<&'static Schema> {
    schema::builtin(&format!("nagios_{kind}"), Dialect::Three)
}

fn directives(schema: &'static Schema) -> impl Iterator<Item = &'static str> {
    schema.properties.iter().map(Str::as_str).filter(|name| !matches!(*name, "ensure" | "target"))
}

fn default_target(schema: &Schema) -> Str {
    format!("/etc/nagios/{}.cfg", schema.name).into()
}

fn entry(attributes: Attributes) -> Result<Entry<Objects>> {
    let schema = schema::of(attributes.0).context("this is not a type of Nagios")?;
    let names: Vec<_> = directives(schema).collect();
    let mut desired = fields(attributes, &names, ",")?;
    // As in Puppet, a list is a choice, of which the first is written.
    for (name, value) in &mut desired {
        *value = attributes.text(name).unwrap_or_default();
    }
    let target = attributes.absolute_path("target")?.unwrap_or_else(|| default_target(schema));
    let access = attributes.copied(&["owner", "group", "mode"]);
    let file = (!access.is_empty()).then(|| resource("File", &target, access));
    let name = format!("{} {}", schema.name.trim_start_matches("nagios_"), attributes.name(schema.namevar()));
    let ensure = attributes.presence(&["target"])?.or((!desired.is_empty()).then_some("present"));
    Ok(Entry { format: Objects { target, file }, name: name.into(), ensure, desired })
}

/// As in Puppet, only the usual file of each kind is searched.
fn instances() -> Result<Vec<Resource>> {
    let mut found = Vec::new();
    for schema in schemas() {
        let table = Table::read::<Objects>(&default_target(schema))?;
        let names = table.records().filter_map(|record| record.name.split_once(' '));
        let own = names.filter(|(kind, _)| schema.name.strip_prefix("nagios_") == Some(kind));
        found.extend(own.map(|(_, name)| named(&schema.name, name)));
    }
    Ok(found)
}

/// `None` for a block that has no name, or is of a kind that Puppet does not know.
fn record(block: &[&str]) -> Option<Line> {
    let [head, body @ .., _] = block else { return None };
    let kind = head.trim_start().strip_prefix("define")?.split_once('{')?.0.trim();
    let schema = schema_of(kind)?;
    let (mut name, mut fields, mut others) = (None, Fields::default(), Vec::new());
    for line in body {
        let marked = line.replacen(NAME_MARK, OWN_NAME, 1);
        let Some((key, value)) = first_word(&marked) else { continue };
        let value = without_comment(value);
        match directives(schema).find(|known| *known == key) {
            Some(known) => fields.extend([(known, value.into())]),
            None if name.is_none() && (key == schema.namevar() || key == "name") => name = Some(value),
            None => others.push(*line),
        }
    }
    fields.extend((!others.is_empty()).then(|| (OTHERS, others.join("\n").into())));
    Some(Line::Record(Record { name: format!("{kind} {}", name?).into(), fields }))
}

fn without_comment(value: &str) -> String {
    let pieces = value.split("\\;").take_while_inclusive(|piece| !piece.contains(';'));
    pieces.map(|piece| piece.split(';').next().unwrap_or_default()).join(";").trim_end().into()
}

impl Format for Objects {
    const MOVES: bool = false;
    const NAME: &str = "naginator";

    /// A block that is no record, and any comment, stays as it is.
    fn parse(text: &str, _: &str) -> Vec<Line> {
        let (mut lines, mut block) = (Vec::new(), Vec::new());
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            if block.is_empty() && !line.trim_start().starts_with("define") {
                lines.push(Line::Text(line.into()));
                continue;
            }
            block.push(line);
            if line.trim_start().starts_with('}') {
                lines.push(record(&block).unwrap_or_else(|| Line::Text(block.join("\n") + "\n")));
                block.clear();
            }
        }
        lines.extend(block.into_iter().map(|line| Line::Text(line.into())));
        lines
    }

    fn render(object: &Record) -> Result<String> {
        let (kind, name) = object.name.split_once(' ').unwrap_or_default();
        let key = match schema_of(kind).context("this is not a kind of Nagios's")?.namevar() {
            _ if object.get("register") == "0" => "name",
            OWN_NAME => NAME_MARK,
            key => key,
        };
        let set = object.fields.iter().filter(|(key, value)| **key != OTHERS && !value.is_empty());
        let all = set.map(|(key, value)| (*key, value.as_str())).chain([(key, name)]).sorted();
        let lines = all.map(|(key, value)| format!("\t{key:30} {}", value.replace(';', "\\;")));
        let body = lines.chain(object.fields.get(OTHERS).map(Str::to_string)).join("\n");
        Ok(format!("define {kind} {{\n{body}\n}}\n"))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.target.clone())
    }

    fn identity(name: &str) -> &str {
        name.split_once(' ').map_or(name, |(_, own)| own)
    }

    fn companion(&self) -> Option<&Resource> {
        self.file.as_ref()
    }
}
