//! A table as a run knows it. It is parsed again only when something else has changed it.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use kukla_model::{Map, Str};

use super::{Format, Line, Record};
use crate::disk::{self, Stamp};
use crate::providers::filebucket::Bucket;
use crate::transaction::System;

const HEADER: &str = "# HEADER: Some lines of this file are managed by kukla, which will undo changes to them.\n";

#[derive(Default)]
pub struct Table {
    /// A line that was removed leaves a gap, so that the others keep their positions.
    rows: Vec<Option<Row>>,
    /// The last line of each name.
    positions: Map<Str, usize>,
    /// What the target held when it was last read or written.
    text: String,
    /// Set while the file is as this run wrote it, and ends with its last row.
    stamp: Option<Stamp>,
}

struct Row {
    line: Line,
    /// The standard form, once it was needed.
    rendered: Option<String>,
}

pub enum Edit {
    Prepend(Record),
    Append(Record),
    Replace(usize, Record),
    Remove(usize),
}

/// The table has been compared with its target since the system was last changed.
struct Checked;

struct BackedUp;

impl Table {
    pub fn read<F: Format>(target: &str) -> Result<Self> {
        Ok(Self::parse::<F>(F::load(target)?, target))
    }

    /// The table that all resources of a format and a target share.
    pub(super) fn shared<F: Format>(target: &str, system: &System) -> Result<Rc<RefCell<Self>>> {
        let key = format!("{} {target}", std::any::type_name::<F>());
        let table = system.kept(&key, || Ok(RefCell::<Self>::default()))?;
        system.prefetched(&key, || table.borrow_mut().check::<F>(target))?;
        Ok(table)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.numbered().map(|(_, record)| record)
    }

    pub(super) fn numbered(&self) -> impl Iterator<Item = (usize, &Record)> {
        (0..self.rows.len()).filter_map(|position| self.at(position))
    }

    pub(super) fn named(&self, name: &str) -> Option<(usize, &Record)> {
        self.at(*self.positions.get(name)?)
    }

    /// Makes the change in the target too.
    pub(super) fn edit<F: Format>(&mut self, edit: Edit, format: &F, target: &str, system: &System) -> Result<()> {
        let outcome = self.try_edit(edit, format, target, system);
        if outcome.is_err() {
            *self = Self::default();
        }
        system.forget_prefetched();
        outcome
    }

    fn parse<F: Format>(text: String, target: &str) -> Self {
        let body: String = text.split_inclusive('\n').filter(|line| !line.starts_with("# HEADER")).collect();
        let rows = F::parse(&body, target).into_iter().map(|line| Some(Row { line, rendered: None })).collect();
        let mut table = Self { rows, text, ..Self::default() };
        table.index();
        table
    }

    fn index(&mut self) {
        self.positions = self.numbered().map(|(position, record)| (record.name.clone(), position)).collect();
    }

    fn at(&self, position: usize) -> Option<(usize, &Record)> {
        match &self.rows.get(position)?.as_ref()?.line {
            Line::Record(record) => Some((position, record)),
            Line::Text(_) => None,
        }
    }

    fn check<F: Format>(&mut self, target: &str) -> Result<Checked> {
        self.stamp.take_if(|stamp| !stamp.is_on(Path::new(target)));
        if self.stamp.is_none() {
            let text = F::load(target)?;
            if text != self.text {
                *self = Self::parse::<F>(text, target);
            }
        }
        Ok(Checked)
    }

    fn try_edit<F: Format>(&mut self, edit: Edit, format: &F, target: &str, system: &System) -> Result<()> {
        let row = |record| Some(Row { line: Line::Record(record), rendered: None });
        let stamp = self.stamp.take();
        match edit {
            Edit::Prepend(record) => {
                self.rows.insert(0, row(record));
                self.index();
            }
            Edit::Append(record) => {
                let added = F::render(&record)? + "\n";
                self.positions.insert(record.name.clone(), self.rows.len());
                self.rows.push(row(record));
                if let Some(stamp) = stamp {
                    self.stamp = format.writer()?.assumed(|| Ok(stamp.append(Path::new(target), &added)))?;
                    self.text += &added;
                }
            }
            Edit::Replace(position, record) => self.rows[position] = row(record),
            Edit::Remove(position) => self.rows[position] = None,
        }
        if self.stamp.is_some() { Ok(()) } else { self.store(format, target, system) }
    }

    fn store<F: Format>(&mut self, format: &F, target: &str, system: &System) -> Result<()> {
        self.text.replace_range(.., HEADER);
        for Row { line, rendered } in self.rows.iter_mut().flatten() {
            self.text += match (line, rendered) {
                (Line::Text(text), _) | (_, Some(text)) => text,
                (Line::Record(record), rendered) => rendered.insert(F::render(record)?),
            };
            self.text.push('\n');
        }
        // Puppet leaves an empty line in an empty table.
        let is_empty = self.text == HEADER;
        self.text.extend(is_empty.then_some('\n'));
        let path = Path::new(target);
        if F::IS_FILE {
            system.kept(target, || back_up(path, system).context("could not make a backup"))?;
        }
        format.store(target, &self.text)?;
        if F::IS_FILE && !is_empty {
            self.stamp = format.writer()?.assumed(|| Ok(Stamp::put_on(path).ok()))?;
        }
        Ok(())
    }
}

fn back_up(path: &Path, system: &System) -> Result<BackedUp> {
    if path.exists() {
        Bucket::Local(None).store(&disk::Entry::following(path)?, system)?;
    }
    Ok(BackedUp)
}
