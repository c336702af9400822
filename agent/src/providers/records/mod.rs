//! Types whose resources are the lines of a table, such as `/etc/hosts`. Each is a [`Format`] in its own file.
//!
//! As in Puppet, a write puts every record of the table into its standard form, and keeps all other lines.

pub mod authorized_key;
pub mod cron;
pub mod host;
pub mod known_host;
pub mod mail_alias;
pub mod mount;
pub mod nagios;
mod table;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_model::catalog::Resource;
use kukla_model::{Map, Set, Str, Value};
use kukla_system::command::Credentials;

use super::{Attributes, presence};
use crate::disk::{self, Permissions};
use crate::transaction::{AutomaticEdge, Generated, Identity, Index, Property, Provider, System};
use table::{Edit, Table};

pub trait Format: 'static {
    /// The provider's name.
    const NAME: &str = "parsed";
    /// The mode of a table that did not exist.
    const MODE: u32 = 0o600;
    const DEFAULT_TARGET: Option<&str> = None;
    /// Whether a target is a file, which is then copied to the filebucket before a run first changes it.
    const IS_FILE: bool = true;
    /// Whether a record is also looked for in the targets of other resources.
    const MOVES: bool = true;
    /// The fields that a manifest writes as lists, and what separates their items here.
    const LISTS: &[(&str, char)] = &[];

    fn parse(text: &str, target: &str) -> Vec<Line>;

    fn render(record: &Record) -> Result<String>;

    /// Where the resource's table is, if that can be known yet.
    fn target(&self) -> Result<Str>;

    fn load(target: &str) -> Result<String> {
        let bytes = disk::read_file(Path::new(target))?.unwrap_or_default();
        String::from_utf8(bytes).with_context(|| format!("{target} is not UTF-8"))
    }

    fn store(&self, target: &str, text: &str) -> Result<()> {
        disk::rewrite_file(
            Path::new(target),
            text.as_bytes(),
            Permissions { mode: Some(Self::MODE), ..Permissions::default() },
        )
    }

    /// Whose rights the table is written with.
    fn writer(&self) -> Result<Credentials> {
        Ok(Credentials::default())
    }

    /// The resource's name, where a record's says more.
    fn identity(name: &str) -> &str {
        name
    }

    /// A record of another name that is this resource's all the same.
    fn adopted<'a>(_table: &'a Table, _desired: &Fields) -> Option<(usize, &'a Record)> {
        None
    }

    fn agrees(_field: &str, current: &str, desired: &str) -> bool {
        current == desired
    }

    /// The user that must exist first.
    fn user(&self) -> Option<&str> {
        None
    }

    /// A resource that is to follow this one, unless the catalog has its like.
    fn companion(&self) -> Option<&Resource> {
        None
    }

    fn check_tools(&self, _system: &System) -> Result<()> {
        Ok(())
    }
}

/// A field that is empty is absent.
pub type Fields = Map<&'static str, Str>;

pub enum Line {
    Text(String),
    Record(Record),
}

#[derive(Clone, Default)]
pub struct Record {
    pub name: Str,
    pub fields: Fields,
}

impl Record {
    pub fn line<'a>(name: &str, fields: impl IntoIterator<Item = (&'static str, &'a str)>) -> Line {
        Line::Record(Self {
            name: name.into(),
            fields: fields.into_iter().map(|(key, value)| (key, value.into())).collect(),
        })
    }

    pub fn get(&self, field: &str) -> &str {
        self.fields.get(field).map_or("", Str::as_str)
    }

    pub fn required(&self, field: &str) -> Result<&str> {
        Some(self.get(field))
            .filter(|value| !value.is_empty())
            .with_context(|| format!("`{field}` is needed for {}", self.name))
    }
}

/// The provider of every format.
pub struct Entry<F> {
    pub format: F,
    pub name: Str,
    pub ensure: Option<&'static str>,
    pub desired: Fields,
}

impl<F: Format> Entry<F> {
    /// The record with its position, if the table has it.
    fn find(&self, target: &str, system: &System) -> Result<Option<(usize, Record)>> {
        let table = Table::shared::<F>(target, system)?;
        let table = table.borrow();
        let found = table.named(&self.name).or_else(|| F::adopted(&table, &self.desired));
        Ok(found.map(|(position, record)| (position, record.clone())))
    }

    /// The table that has the record, or else the resource's own. A record in another table is moved from there.
    fn home(&self, target: &Str, system: &System) -> Result<Str> {
        let has = |target: &str| self.find(target, system).map(|found| found.is_some());
        if !has(target)? {
            for other in self.targets(system)?.0.borrow().iter().rev() {
                // A table that cannot be read fails only its own resources.
                if has(other).unwrap_or(false) {
                    return Ok(other.clone());
                }
            }
        }
        Ok(target.clone())
    }

    fn targets(&self, system: &System) -> Result<Rc<Targets>> {
        system.kept(std::any::type_name::<F>(), || {
            Ok(Targets(RefCell::new(F::DEFAULT_TARGET.into_iter().map(Str::from).collect())))
        })
    }

    /// Writes the table with the record as it should be, or without it.
    fn save(&self, is_kept: bool, system: &System) -> Result<()> {
        let target = self.format.target()?;
        let home = self.home(&target, system)?;
        let edit = |target: &str, edit| {
            Table::shared::<F>(target, system)?.borrow_mut().edit(edit, &self.format, target, system)
        };
        match self.find(&home, system)? {
            None if is_kept => edit(&target, Edit::Append(self.updated(None))),
            None => Ok(()),
            Some((position, _)) if !is_kept => edit(&home, Edit::Remove(position)),
            Some((position, old)) if home == target => edit(&home, Edit::Replace(position, self.updated(Some(&old)))),
            Some((_, old)) => {
                edit(&target, Edit::Prepend(self.updated(Some(&old))))?;
                self.find(&home, system)?.map_or(Ok(()), |(position, _)| edit(&home, Edit::Remove(position)))
            }
        }
    }

    fn updated(&self, old: Option<&Record>) -> Record {
        let Some(old) = old else { return Record { name: self.name.clone(), fields: self.desired.clone() } };
        let differing = self.desired.iter().filter(|(name, value)| !F::agrees(name, old.get(name), value));
        let mut record = old.clone();
        record.fields.extend(differing.map(|(&name, value)| (name, value.clone())));
        record
    }
}

impl<F: Format> Provider for Entry<F> {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let target = self.format.target().ok();
        let home = target.as_ref().map(|target| self.home(target, system)).transpose()?;
        let record = home.as_ref().map(|home| self.find(home, system)).transpose()?.flatten().map(|(_, record)| record);
        let mut properties = vec![Property::new("ensure", presence(record.is_some()), self.ensure)];
        let Some(record) = record else { return Ok(properties) };
        properties.push(Property::new("target", home, target));
        for &name in record.fields.keys().chain(self.desired.keys()).unique() {
            let (current, desired) = (record.get(name), self.desired.get(name));
            let shown = |value: &Str| if value.is_empty() { "absent".into() } else { value.clone() };
            let property = Property::new(name, Some(current).filter(|value| !value.is_empty()), desired.map(shown));
            properties.push(property.satisfied_if(desired.is_none_or(|desired| F::agrees(name, current, desired))));
        }
        Ok(properties)
    }

    /// All fields are written together, by `flush`.
    fn write(&mut self, _: &Property, _: &System) -> Result<()> {
        Ok(())
    }

    fn flush(&mut self, system: &System) -> Result<()> {
        self.save(self.ensure != Some("absent"), system)
    }

    fn name(&self) -> Option<Str> {
        Some(F::NAME.into())
    }

    fn identity(&self) -> Option<Identity> {
        Some(F::identity(&self.name).into())
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        let value = |Property { name, current, .. }| {
            let separator = F::LISTS.iter().find(|(field, _)| name == *field).map(|&(_, separator)| separator);
            let items = current.as_str().zip(separator).map(|(text, separator)| Value::array(text.split(separator)));
            (name, items.unwrap_or(current))
        };
        Ok(self.read(system)?.into_iter().map(value).collect())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        self.format.check_tools(system)
    }

    fn generate(&mut self, catalog: &Index, system: &System) -> Result<Generated> {
        if F::MOVES {
            self.targets(system)?.0.borrow_mut().extend(self.format.target().ok());
        }
        let missing = self.format.companion().filter(|other| catalog.find(&other.reference()).is_none());
        Ok(Generated { resources: missing.into_iter().cloned().collect(), come_first: false })
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        self.format.user().map(|user| AutomaticEdge::require("User", user)).into_iter().collect()
    }
}

/// The tables in which a record may be.
struct Targets(RefCell<Set<Str>>);

/// The named attributes that are set, each on one line.
fn fields(attributes: Attributes, names: &[&'static str], separator: &str) -> Result<Fields> {
    let field = |&name: &&'static str| {
        let value = attributes.list(name).join(separator);
        ensure!(!value.contains(['\n', '\r']), "`{name}` cannot hold a line end");
        Ok((name, value.into()))
    };
    names.iter().filter(|name| attributes.has(name)).map(field).collect()
}

fn without_spaces(attributes: Attributes, names: &[&str]) -> Result<()> {
    let spaced = names.iter().find(|name| attributes.list(name).iter().any(|item| item.contains(char::is_whitespace)));
    spaced.map_or(Ok(()), |name| bail!("`{name}` cannot hold white space"))
}

/// Parses line by line. Comments, and lines that are not records, stay as they are.
fn each_line(text: &str, mut record: impl FnMut(&str) -> Option<Line>) -> Vec<Line> {
    let line = |line: &str| {
        let parsed = (!line.trim_start().starts_with('#')).then(|| record(line)).flatten();
        parsed.unwrap_or_else(|| Line::Text(line.into()))
    };
    text.trim_end_matches('\n').split_terminator('\n').map(line).collect()
}

/// The first word, and what follows the white space after it.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (!word.is_empty()).then(|| (word, rest.trim_start()))
}
