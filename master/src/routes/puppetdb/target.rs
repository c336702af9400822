//! What a path below `/pdb/query/v4` asks for, such as `/nodes/web1/resources/File`.

use anyhow::Result;
use kukla_model::{Str, Value};
use percent_encoding::percent_decode_str;

use super::form;
use crate::refuse;

pub struct Target {
    /// `None` where the query names it.
    pub entity: Option<Str>,
    /// Further clauses of the query.
    pub clauses: Vec<Value>,
    /// What the path names, and must exist.
    pub parents: Vec<Parent>,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Rows,
    /// One, with no array around it.
    Row,
    Names,
    /// What one row has in this field.
    Data(&'static str),
}

pub struct Parent {
    pub noun: &'static str,
    pub name: Str,
    /// The field that has the name.
    key: &'static str,
}

/// Its noun, the field that has its name, the field by which its children know it, and those children.
const PARENTS: [(&str, &str, &str, &[&str]); 6] = [
    ("node", "certname", "certname", &["facts", "resources"]),
    ("catalog", "certname", "certname", &["edges", "resources"]),
    ("factset", "certname", "certname", &["facts"]),
    ("report", "hash", "report", &["events"]),
    ("environment", "name", "environment", &["facts", "resources", "reports", "events"]),
    ("producer", "name", "producer", &["factsets", "catalogs", "reports"]),
];

impl Target {
    pub fn read(path: &str) -> Result<Self> {
        let steps = path.trim_matches('/').split('/').map(|step| percent_decode_str(step).decode_utf8_lossy());
        let steps: Vec<_> = steps.collect();
        let mut target = Self { entity: None, clauses: Vec::new(), parents: Vec::new(), shape: Shape::Rows };
        if steps != [""] {
            target.follow(&steps.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        }
        Ok(target)
    }

    /// Only these lists of PuppetDB's have what retired nodes left behind.
    pub fn includes_retired(&self) -> bool {
        let is_of_runs = self.entity.as_ref().is_some_and(|name| name == "reports" || name.contains("event"));
        is_of_runs || self.shape == Shape::Row
    }

    fn follow(&mut self, steps: &[&str]) -> Result<()> {
        let [entity, rest @ ..] = steps else { return Ok(()) };
        self.entity = Some((*entity).into());
        let parent = PARENTS.iter().find(|(noun, ..)| entity.strip_suffix('s') == Some(noun));
        match (*entity, rest, parent) {
            ("fact-names", [], _) => self.shape = Shape::Names,
            (_, [], _) => {}
            // A title or a value may have slashes.
            ("facts" | "resources", [first, second @ ..], _) => {
                let [outer, inner] = if *entity == "facts" { ["name", "value"] } else { ["type", "title"] };
                self.clauses.push(form("=", [outer, *first]));
                self.clauses.extend((!second.is_empty()).then(|| form("=", [inner, &second.join("/")])));
            }
            (_, [name, below @ ..], Some(&(noun, key, link, children))) => {
                self.parents.push(Parent { noun, name: (*name).into(), key });
                let is_itself = form("=", [key, *name]);
                match (noun, below) {
                    (_, []) => {
                        self.shape = Shape::Row;
                        self.clauses.push(is_itself);
                    }
                    // PuppetDB gives the whole set here.
                    ("factset", ["facts"]) => self.clauses.push(is_itself),
                    ("report", [field @ ("logs" | "metrics")]) => {
                        self.shape = Shape::Data(if *field == "logs" { "logs" } else { "metrics" });
                        self.clauses.extend([form("extract", [*field]), is_itself]);
                    }
                    (_, [child, ..]) if children.contains(child) => {
                        self.clauses.push(form("=", [link, *name]));
                        self.follow(below)?;
                    }
                    _ => refuse!(NOT_FOUND, "There is no such route"),
                }
            }
            _ => refuse!(NOT_FOUND, "There is no such route"),
        }
        Ok(())
    }
}

impl Parent {
    pub fn query(&self) -> Value {
        let clause = form("extract", [self.key.into(), form("=", [self.key, &self.name])]);
        form("from", [format!("{}s", self.noun).into(), clause])
    }
}
