//! What a set of manifests defines, by name.

use std::mem::take;
use std::sync::Arc;

use kukla_model::{Map, Set, Str};

use super::Entry;
use super::disk::Presence;
use super::imports::Importer;
use super::nodes::Nodes;
use crate::source::Location;
use crate::syntax::ast::{Class, Define, Function, Program, TypeAlias};
use crate::{Error, Result};

/// The site's own manifests.
pub struct Main {
    /// In the order in which they are evaluated.
    pub programs: Vec<Arc<Program>>,
    pub(super) paths: Set<Str>,
    pub(super) definitions: Definitions,
    pub(super) nodes: Nodes,
}

/// Keys are in lower case.
#[derive(Default)]
pub(super) struct Definitions {
    pub classes: Map<Str, Arc<Class>>,
    pub defines: Map<Str, Arc<Define>>,
    pub functions: Map<Str, Arc<Function>>,
    pub type_aliases: Map<Str, Arc<TypeAlias>>,
}

impl Main {
    pub(super) fn load(importer: &mut Importer) -> Result<Self> {
        let environment = importer.environment;
        match environment.entry() {
            Entry::Code(source) => importer.add(environment.parse(source)?)?,
            Entry::Path(folder) if environment.disk.presence(folder) == Presence::Folder => {
                environment.disk.glob_files(folder, "**/*.pp")?.iter().try_for_each(|file| importer.add_file(file))?;
            }
            Entry::Path(file) => importer.add_file(file)?,
        }
        let (programs, paths) = (take(&mut importer.programs), take(&mut importer.seen));
        let (mut definitions, mut nodes) = (Definitions::default(), Nodes::default());
        for program in &programs {
            importer.tolerate(definitions.add(program, &Definitions::default()))?;
            program.nodes.iter().try_for_each(|node| importer.tolerate(nodes.add(node)))?;
        }
        if !environment.is_classic() {
            for class in definitions.classes.values() {
                let node = nodes.named(&class.name).map(|node| &node.location);
                importer.tolerate(refuse_second(&class.name, &class.location, node))?;
            }
        }
        Ok(Self { programs, paths, definitions, nodes })
    }
}

impl Definitions {
    /// Adds what a program defines. No name may be taken already, here or in `outer`.
    pub fn add(&mut self, program: &Program, outer: &Self) -> Result<()> {
        for class in &program.classes {
            refuse_second(&class.name, &class.location, self.place(&class.name).or(outer.place(&class.name)))?;
            self.classes.insert(class.name.clone(), Arc::clone(class));
        }
        for define in &program.defines {
            refuse_second(&define.name, &define.location, self.place(&define.name).or(outer.place(&define.name)))?;
            self.defines.insert(define.name.clone(), Arc::clone(define));
        }
        for function in &program.functions {
            let first = self.functions.insert(function.name.to_ascii_lowercase(), Arc::clone(function));
            refuse_second(&function.name, &function.location, first.as_ref().map(|first| &first.location))?;
        }
        for alias in &program.type_aliases {
            let first = self.type_aliases.insert(alias.name.to_ascii_lowercase(), Arc::clone(alias));
            refuse_second(&alias.name, &alias.location, first.as_ref().map(|first| &first.location))?;
        }
        Ok(())
    }

    /// Classes and defined types share their names.
    fn place(&self, name: &str) -> Option<&Location> {
        self.classes.get(name).map(|class| &class.location).or_else(|| Some(&self.defines.get(name)?.location))
    }
}

pub(super) fn refuse_second(name: &str, second: &Location, first: Option<&Location>) -> Result<()> {
    first.map_or(Ok(()), |first| {
        let error = Error::new(format!("`{name}` is defined twice")).at(second.clone());
        Err(error.related(first.clone(), "first defined here"))
    })
}
