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
    /// By path, the module that a file was imported from. For a file that no import brought, its name is empty.
    pub(super) modules: Map<Str, Str>,
    pub(super) definitions: Definitions,
    pub(super) nodes: Nodes,
}

/// Keys are in lower case.
#[derive(Default)]
pub(super) struct Definitions {
    pub classes: Map<Str, Arc<Class>>,
    /// The later definitions of a class, which in Puppet 3 add to the first.
    pub reopenings: Map<Str, Vec<Arc<Class>>>,
    pub defines: Map<Str, Arc<Define>>,
    pub functions: Map<Str, Arc<Function>>,
    pub type_aliases: Map<Str, Arc<TypeAlias>>,
}

impl Main {
    pub(super) fn load(importer: &mut Importer) -> Result<Self> {
        let environment = importer.environment;
        let is_puppet3 = environment.rules().names_are_relative;
        let add = if is_puppet3 { Definitions::add_or_reopen } else { Definitions::add };
        let files = match environment.entry() {
            Entry::Code(source) => {
                importer.add(environment.parse(source)?)?;
                vec![source.path.as_str().into()]
            }
            Entry::Path(path) => {
                let files = match environment.disk.presence(path) {
                    Presence::Folder => {
                        environment.disk.glob_files(path, if is_puppet3 { "*.pp" } else { "**/*.pp" })?
                    }
                    _ => vec![path.clone()],
                };
                importer.add_files(&files).map(|()| files)?
            }
        };
        importer.modules.extend(files.iter().map(|file| (file.to_string_lossy().into(), Str::new())));
        let (programs, paths) = (take(&mut importer.programs), take(&mut importer.seen));
        let (mut definitions, mut nodes) = (Definitions::default(), Nodes::default());
        for program in &programs {
            importer.tolerate(add(&mut definitions, program, &Definitions::default()))?;
            for node in &program.nodes {
                importer.tolerate(nodes.add(node, environment.rules().regex_node_prefix))?;
            }
        }
        if !is_puppet3 {
            for class in definitions.classes.values() {
                let node = nodes.named(&class.name).map(|node| &node.location);
                importer.tolerate(refuse_second(&class.name, &class.location, node))?;
            }
        }
        Ok(Self { programs, paths, modules: take(&mut importer.modules), definitions, nodes })
    }
}

impl Definitions {
    /// Adds what a program defines. No name may be taken already, here or in `outer`.
    pub fn add(&mut self, program: &Program, outer: &Self) -> Result<()> {
        for class in &program.classes {
            refuse_second(&class.name, &class.location, self.place(&class.name).or(outer.place(&class.name)))?;
            self.classes.insert(class.name.clone(), Arc::clone(class));
        }
        self.add_defines(program, outer)?;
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

    /// As Puppet 3 adds them: a class may be defined again, with no other parent.
    pub fn add_or_reopen(&mut self, program: &Program, outer: &Self) -> Result<()> {
        for class in &program.classes {
            let Some(first) = self.classes.get(&class.name).or(outer.classes.get(&class.name)) else {
                refuse_second(&class.name, &class.location, self.place(&class.name).or(outer.place(&class.name)))?;
                self.classes.insert(class.name.clone(), Arc::clone(class));
                continue;
            };
            if first.parent.is_some() && class.parent.is_some() && first.parent != class.parent {
                let error = Error::new(format!("class `{}` is defined again with another parent", class.name));
                return Err(error.at(class.location.clone()).related(first.location.clone(), "first defined here"));
            }
            self.reopenings.entry(class.name.clone()).or_default().push(Arc::clone(class));
        }
        self.add_defines(program, outer)
    }

    fn add_defines(&mut self, program: &Program, outer: &Self) -> Result<()> {
        for define in &program.defines {
            refuse_second(&define.name, &define.location, self.place(&define.name).or(outer.place(&define.name)))?;
            self.defines.insert(define.name.clone(), Arc::clone(define));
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
