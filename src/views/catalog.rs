//! A catalog as text: why the node got its code, the tree of classes, and the resources, with secrets hidden.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use kukla_agent::transaction::Id;
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_compiler::values::literal;
use kukla_model::Value;
use kukla_model::catalog::{Catalog, Edge, Resource};
use kukla_preview::redaction::Redactor;
use kukla_preview::structure::{Selection, Structure, is_scaffolding};
use kukla_preview::text::{count, place, relative};

/// Deeper classes are listed at this depth, so that the text grows no faster than the catalog.
const MAX_INDENT: usize = 40;
const MAX_WIDTH: usize = 80;

pub struct Listing<'a> {
    pub catalog: &'a Catalog,
    pub exports: &'a [Resource],
    pub classification: Vec<String>,
    /// Each class is shown under the source of its edge.
    pub nesting: &'a [Edge],
    /// Paths are shown relative to this.
    pub root: &'a Path,
    pub redactor: Redactor,
}

/// Which node definition matched and why, and what the classifier added.
pub fn classification(environment: &Environment, node: &Node) -> Result<Vec<String>> {
    let mut lines = vec![match environment.match_node(node)? {
        None => "The site has no node definitions.".to_owned(),
        Some(found) => {
            let (name, why) = match (&found.regex, found.subject.as_str()) {
                (Some((regex, _)), subject) => (format!("/{}/", regex.source()), format!("it matches {subject}")),
                (None, subject) if subject.eq_ignore_ascii_case(&node.name) => {
                    (format!("'{subject}'"), "that is the certname".into())
                }
                (None, "default") => ("default".into(), "no name and no pattern matches".into()),
                (None, subject) => (format!("'{subject}'"), "the certname begins with that name".into()),
            };
            let parent = found.node.parent.iter().map(|parent| format!(" It inherits from '{parent}'.")).join("");
            format!(
                "node {name} at {} applies, because {why}.{parent}",
                place(&found.node.location, environment.root())
            )
        }
    }];
    if !node.classes.is_empty() {
        lines.push(format!("The classifier adds {}.", node.classes.keys().join(", ")));
    }
    Ok(lines)
}

impl Listing<'_> {
    /// A selection leaves out the tree and the exports.
    pub fn text(&self, selection: &Selection) -> String {
        let (catalog, structure) = (self.catalog, Structure::new(self.catalog));
        let resources = count(structure.index.primitives(), "resource");
        let mut lines = vec![format!("{} in {}: {resources}", catalog.name, catalog.environment)];
        lines.extend(self.classification.iter().cloned());
        if selection.is_everything() {
            lines.push(String::new());
            lines.extend(self.tree(&structure));
        }
        let has_substance =
            |id, it: &Resource| !(is_scaffolding(it) || structure.is_class(id) && it.parameters.is_empty());
        let is_shown =
            |id, it| if selection.is_everything() { has_substance(id, it) } else { selection.has(&structure, id) };
        let shown = structure.resources().filter(|&(id, resource)| is_shown(id, resource)).collect_vec();
        lines.extend(shown.iter().map(|(_, resource)| self.resource("", resource)));
        if selection.is_everything() {
            lines.extend(self.exports.iter().map(|export| self.resource("@@", export)));
        } else if shown.is_empty() {
            lines.push("\nNo resource passes the filters.".into());
        }
        lines.join("\n")
    }

    fn tree(&self, structure: &Structure) -> Vec<String> {
        let size = self.catalog.resources.len();
        let is_listed = |id| structure.is_class(id) && structure.index[id].title != "Settings";
        let (mut children, mut is_placed, mut sizes) = (vec![Vec::new(); size], vec![false; size], vec![0; size]);
        for (parent, child) in structure.resolve(self.nesting) {
            children[parent].extend(is_listed(child).then_some(child));
        }
        let primitives = (0..size).filter(|&id| !structure.is_container(id));
        for class in primitives.filter_map(|id| structure.class_of(id)) {
            sizes[class] += 1;
        }
        let mut pending: Vec<(Id, usize)> = (0..size).rev().filter(|&id| is_listed(id)).map(|id| (id, 0)).collect();
        let mut lines = Vec::new();
        while let Some((id, depth)) = pending.pop() {
            if !std::mem::replace(&mut is_placed[id], true) {
                let class = &structure.index[id];
                let name = if class.type_name == "Node" { "(node)".into() } else { class.title.to_lowercase() };
                let size = if sizes[id] == 0 { String::new() } else { format!("  ({})", count(sizes[id], "resource")) };
                lines.push(format!("{}{name}{size}", "  ".repeat(depth.min(MAX_INDENT))));
                pending.extend(children[id].iter().rev().map(|&child| (child, depth + 1)));
            }
        }
        lines
    }

    fn resource(&self, mark: &str, resource: &Resource) -> String {
        let mut text = format!("\n{mark}{}", self.redactor.text(&resource.reference()));
        if let (Some(file), Some(line)) = (&resource.file, resource.line) {
            text += &format!("  {}:{line}", relative(file, self.root));
        }
        let width = resource.parameters.keys().map(|name| name.len()).max().unwrap_or(0);
        for name in resource.parameters.keys() {
            text += &format!("\n  {name:width$} =>");
            match self.redactor.parameter(resource, name) {
                Ok(Value::String(lines)) if lines.trim_end().contains('\n') => {
                    text.extend(lines.lines().map(|line| format!("\n    | {line}")));
                }
                Ok(value) => text += &format!(" {}", spread(&value)),
                Err(stand_in) => text += &format!(" {stand_in}"),
            }
        }
        text
    }
}

/// A value as Puppet code, with a line for each item of a long array or hash.
fn spread(value: &Value) -> String {
    let whole = literal(value);
    match value {
        _ if whole.len() <= MAX_WIDTH => whole,
        Value::Array(items) => {
            format!("[{}\n  ]", items.iter().map(|item| format!("\n    {},", literal(item))).join(""))
        }
        Value::Hash(entries) => {
            let mut lines = entries.iter().map(|(key, value)| format!("\n    {} => {},", literal(key), literal(value)));
            format!("{{{}\n  }}", lines.join(""))
        }
        _ => whole,
    }
}
