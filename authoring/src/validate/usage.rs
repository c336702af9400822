//! How the checked manifests use one another.

use std::sync::Arc;

use kukla_compiler::loader::candidates;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Program};
use kukla_model::names::unrooted;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Set, Str};
use rayon::prelude::*;

use super::body::{Body, Owner, bound_by, calls, items, literal_text};
use super::names;

/// Stands for a type or an attribute whose name is computed.
const ANY: &str = "*";

#[derive(Clone, Default)]
pub struct Usage {
    /// The parameters and variables of each class and defined type. Those of nodes and the top scope are under "".
    variables: Map<Str, Set<Str>>,
    /// For each class and defined type, those that declare it.
    declarers: Map<Str, Set<Str>>,
    /// Each type and attribute that defaults, an override or a collector sets.
    amended: Set<(Str, Str)>,
    /// The classes that are declared as resources somewhere.
    parameterised: Set<Str>,
    /// The keys that code asks Hiera for by name.
    looked_up: Set<Str>,
    parent_nodes: Set<Str>,
    /// The names that `template` is given.
    templates: Set<Str>,
    /// What is defined where no compile finds it. That is reported there, and not at each use.
    pub misplaced: Set<Str>,
    /// For each name that a module defines, its file.
    pub homes: Map<Str, Arc<Program>>,
    /// The manifests that have an `import`, by path.
    pub importers: Map<Str, Arc<Program>>,
    /// The last segment of each name that text with a syntax error may define.
    pub spoiled: Set<Str>,
    pub has_spoiled_import: bool,
}

impl Usage {
    pub fn gather(programs: &[&Arc<Program>], dialect: Dialect) -> Self {
        let add = |mut usage: Self, program: &&Arc<Program>| {
            for body in Body::all_in(program) {
                usage.add(body, dialect);
            }
            usage
                .parent_nodes
                .extend(program.nodes.iter().filter_map(|node| Some(node.parent.as_ref()?.to_lowercase())));
            if !program.imports.is_empty() {
                usage.importers.insert(program.source.path.clone(), Arc::clone(program));
            }
            usage
        };
        programs.par_iter().fold(Self::default, add).reduce(Self::default, Self::merge)
    }

    /// Whether a class or defined type has a variable. The empty name is for nodes and the top scope.
    pub fn sets(&self, owner: &str, variable: &str) -> bool {
        self.variables.get(owner).is_some_and(|variables| variables.contains(variable))
    }

    pub fn is_set_anywhere(&self, variable: &str) -> bool {
        self.variables.values().any(|variables| variables.contains(variable))
    }

    pub fn is_misplaced(&self, name: &str) -> bool {
        self.misplaced.contains(unrooted(name).to_ascii_lowercase().as_str())
    }

    pub fn declarers(&self, name: &str) -> impl Iterator<Item = &Str> {
        self.declarers.get(name).into_iter().flatten()
    }

    pub fn may_amend(&self, type_name: &str, attribute: &str) -> bool {
        let mut pairs = itertools::iproduct!([type_name, ANY], [attribute, ANY]);
        pairs.any(|(type_name, attribute)| self.amended.contains(&(Str::from(type_name), Str::from(attribute))))
    }

    pub fn is_given_parameters(&self, class: &str) -> bool {
        self.parameterised.contains(class)
    }

    pub fn is_looked_up(&self, key: &str) -> bool {
        self.looked_up.contains(key)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Str> {
        self.templates.iter()
    }

    pub fn is_parent_node(&self, name: &str) -> bool {
        self.parent_nodes.contains(name)
    }

    fn add(&mut self, body: Body, dialect: Dialect) {
        let namespaces = if dialect == Dialect::Three { body.namespaces() } else { Vec::new() };
        let mut variables: Set<Str> = body.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        for expr in body.defaults_and_expressions() {
            variables.extend(bound_by(expr).into_iter().cloned());
            self.note(expr, body.name(), &namespaces);
        }
        if let Some(owner) = body.name().cloned().or_else(|| matches!(body.owner, Owner::Site).then(Str::new)) {
            self.variables.entry(owner).or_default().extend(variables);
        }
    }

    /// A relative name counts as each name that it may stand for.
    fn note(&mut self, expr: &Expr, owner: Option<&Str>, namespaces: &[Str]) {
        let declared = names::declared_classes(expr).into_iter().chain(names::resource_type(expr));
        for name in declared.flat_map(|(name, _)| candidates(namespaces, &name)) {
            self.declarers.entry(name.clone()).or_default().extend(owner.cloned());
            if matches!(expr.kind, ExprKind::Resource(_)) {
                self.parameterised.insert(name);
            }
        }
        if let ExprKind::Call(call) = &expr.kind
            && (call.name == "lookup" || call.name.starts_with("hiera"))
        {
            let keys = call.arguments.iter().take(1).flat_map(items).filter_map(literal_text);
            self.looked_up.extend(keys.filter_map(|key| key.split('.').next()).map(Str::from));
        }
        if calls(expr, &["template"]) {
            self.templates.extend(expr.children().into_iter().filter_map(literal_text).map(Str::from));
        }
        if let Some((type_name, attributes)) = names::amendment(expr) {
            let types = type_name.map_or_else(|| vec![ANY.into()], |name| candidates(namespaces, &name));
            let names = attributes.iter().map(|attribute| attribute.name.clone().unwrap_or(ANY.into()));
            self.amended.extend(itertools::iproduct!(types, names));
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (own, others) in [(&mut self.variables, other.variables), (&mut self.declarers, other.declarers)] {
            for (name, more) in others {
                own.entry(name).or_default().extend(more);
            }
        }
        self.amended.extend(other.amended);
        self.parameterised.extend(other.parameterised);
        self.looked_up.extend(other.looked_up);
        self.templates.extend(other.templates);
        self.misplaced.extend(other.misplaced);
        self.homes.extend(other.homes);
        self.importers.extend(other.importers);
        self.spoiled.extend(other.spoiled);
        self.has_spoiled_import |= other.has_spoiled_import;
        self.parent_nodes.extend(other.parent_nodes);
        self
    }
}
