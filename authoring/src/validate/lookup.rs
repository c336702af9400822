//! What a name means where a rule is looking. The compiler's loader answers, so that no compile can disagree.

use std::sync::Arc;

use kukla_compiler::loader::candidates;
use kukla_compiler::syntax::ast::{Class, Define, Program};
use kukla_compiler::types::Type;
use kukla_compiler::{Result, bail};
use kukla_model::names::unrooted;
use kukla_model::{Set, Str, schema};

use super::body::{Body, Owner};
use super::check::Check;

/// Every class or defined type has these, or may be given them.
const IMPLICIT: [&str; 6] = ["name", "title", "module_name", "caller_module_name", "environment", "facts"];

/// How many declarers are searched, nearest first.
const MAX_DECLARERS: usize = 200;

pub fn is_implicit(variable: &str) -> bool {
    IMPLICIT.contains(&variable) || schema::is_metaparameter(variable)
}

impl<'a> Check<'a> {
    /// An error means that the class's file is broken, which is reported there.
    pub fn class(&self, name: &str) -> Result<Option<Arc<Class>>> {
        let load = |name: &str| self.loaded.borrow_mut().class_syntax(&[], name);
        self.find(name, load, |program, name| program.classes.iter().find(|it| it.name == name))
    }

    pub fn define(&self, name: &str) -> Result<Option<Arc<Define>>> {
        let load = |name: &str| self.loaded.borrow_mut().define_syntax(&[], name);
        self.find(name, load, |program, name| program.defines.iter().find(|it| it.name == name))
    }

    fn find<T>(
        &self,
        name: &str,
        load: impl Fn(&str) -> Result<Option<Arc<T>>>,
        pick: for<'p> fn(&'p Program, &str) -> Option<&'p Arc<T>>,
    ) -> Result<Option<Arc<T>>> {
        let candidates = candidates(if self.is_puppet3() { &self.namespaces } else { &[] }, name);
        for candidate in &candidates {
            if let Some(own) = self.file.program().and_then(|program| pick(program, candidate)) {
                return Ok(Some(Arc::clone(own)));
            }
            if let Some(found) = load(candidate)? {
                return Ok(Some(found));
            }
        }
        if self.survey.may_define(name) || self.survey.usage.is_misplaced(name) {
            bail!("the definition of `{name}` has a syntax error, or is in the wrong file");
        }
        // In Puppet 3 any module's file may define any name, and a compile may have loaded it for another's sake.
        let mut elsewhere = candidates.iter().filter_map(|name| pick(self.survey.module_file_defining(name)?, name));
        Ok(elsewhere.next().filter(|_| self.is_puppet3()).cloned())
    }

    /// What Puppet 3 would try before the name itself, innermost first.
    pub fn relative_names(&self, name: &str) -> Vec<Str> {
        let mut names = candidates(&self.namespaces, name);
        names.retain(|candidate| !candidate.eq_ignore_ascii_case(unrooted(name)));
        names
    }

    /// Starts no Ruby.
    pub fn is_native_type(&self, name: &str) -> bool {
        let name = unrooted(name).to_ascii_lowercase();
        schema::builtin(&name, self.environment.dialect()).is_some() || self.environment.ruby_type(&name).is_some()
    }

    pub fn has_resource_type(&self, name: &str) -> bool {
        self.is_native_type(name) || !matches!(self.define(name), Ok(None))
    }

    /// Whether a capitalised name stands for anything.
    pub fn has_type(&self, name: &str) -> bool {
        let is_data_type = || {
            Type::builtin(unrooted(name)).is_some()
                || !matches!(self.environment.type_alias(name), Ok(None))
                || matches!(self.environment.ruby_data_type(&unrooted(name).to_ascii_lowercase()), Ok(Some(_)))
                || self.defines("type", name)
        };
        matches!(&*name.to_ascii_lowercase(), "class" | "node")
            || !self.is_puppet3() && is_data_type()
            || self.has_resource_type(name)
    }

    /// Whether this file has a definition, which a file that the loader does not know can still use.
    pub fn defines(&self, keyword: &str, name: &str) -> bool {
        let mut all = self.file.program().into_iter().flat_map(|program| program.definitions());
        all.any(|named| named.keyword == keyword && named.name.eq_ignore_ascii_case(unrooted(name)))
            || self.survey.may_define(name)
            || self.survey.usage.is_misplaced(name)
    }

    /// Whether code sets a variable where this body sees it. If not, it is a fact or unset.
    pub fn sees_variable(&self, name: &str) -> bool {
        let usage = &self.survey.usage;
        let parent = if let Owner::Class { parent, .. } = self.body.owner { parent } else { None };
        is_implicit(name)
            || usage.sets("", name)
            || self.body.name().is_some_and(|owner| usage.sets(owner, name))
            || parent.is_some_and(|parent| self.class_may_have(parent, name))
    }

    /// Whether a class or one of its ancestors sets a variable. One that cannot be loaded whole may have any.
    pub fn class_may_have(&self, class: &str, variable: &str) -> bool {
        self.ancestry(class).is_none_or(|classes| {
            classes.iter().any(|class| self.with_variables(class, |variables| variables.contains(variable)))
        })
    }

    /// A class, then those that it inherits from.
    pub fn ancestry(&self, class: &str) -> Option<Vec<Arc<Class>>> {
        let (mut next, mut classes) = (Some(Str::from(class)), Vec::<Arc<Class>>::new());
        while let Some(name) = next {
            let class = self.class(&name).ok()?.filter(|class| !self.survey.may_define(&class.name))?;
            next = class.parent.clone().filter(|_| classes.iter().all(|seen| seen.name != class.name));
            classes.push(class);
        }
        Some(classes)
    }

    pub fn with_variables<T>(&self, class: &Class, read: impl FnOnce(&Set<Str>) -> T) -> T {
        let gather = || Body { parameters: &class.parameters, statements: &class.body, ..Body::default() }.variables();
        read(self.class_variables.borrow_mut().entry(class.name.clone()).or_insert_with(gather))
    }

    /// The nearest class or defined type that declares this one and sets a variable which this one does not see.
    pub fn declarer_that_sets(&self, variable: &str) -> Option<&'a Str> {
        let usage = &self.survey.usage;
        let mut declarers: Set<&Str> = usage.declarers(self.body.name()?).collect();
        if self.sees_variable(variable) {
            return None;
        }
        for index in 0..MAX_DECLARERS {
            let declarer = *declarers.get_index(index)?;
            if usage.sets(declarer, variable) {
                return Some(declarer);
            }
            declarers.extend(usage.declarers(declarer));
        }
        None
    }
}
