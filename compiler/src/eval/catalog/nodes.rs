//! The containers that no code declares: the main stage, the classes `settings` and `main`, and the node.

use std::sync::Arc;

use kukla_model::{Str, Value};

use super::types::{CLASS, Definition, NODE, STAGE};
use super::{MAIN_CLASS, MAIN_OWNER, MAIN_STAGE, Progress, Resource, SETTINGS_CLASS};
use crate::eval::Evaluator;
use crate::eval::scope::{Match, Scope, ScopeId, TOP};
use crate::syntax::ast::Node;
use crate::{Error, Result};

impl Evaluator {
    /// Adds types, resources and scopes in the order that their constant ids rely on.
    pub(in crate::eval) fn start_catalog(&mut self) -> Result<()> {
        self.catalog.add_owner(Str::new(), None, None);
        self.scopes.add(Scope::new(MAIN_CLASS, MAIN_OWNER));
        self.catalog.add_type("Class", Definition::Container, None);
        self.catalog.add_type("Node", Definition::Container, None);
        self.resource_type("stage")?;
        for (type_id, title) in [(STAGE, "main"), (CLASS, "Settings"), (CLASS, "main")] {
            self.catalog.insert(Resource::new(type_id, title.into(), TOP, MAIN_OWNER))?;
        }
        self.catalog.resources[MAIN_CLASS].progress = Progress::Evaluated;
        [SETTINGS_CLASS, MAIN_CLASS].into_iter().for_each(|class| self.catalog.add_class_edge(MAIN_STAGE, class));
        for name in self.node.classes.keys() {
            self.catalog.add_class_name(name.clone());
        }
        let variables = Arc::unwrap_or_clone(self.settings_variables()?);
        let scope = Scope { variables, lexical_parent: Some(TOP), ..Scope::new(SETTINGS_CLASS, MAIN_OWNER) };
        let scope = self.scopes.add(scope);
        self.register_settings_class(MAIN_OWNER, scope);
        Ok(())
    }

    /// Runs the matching node definition after those that it inherits from. Returns the scope that it leaves.
    pub fn evaluate_node(&mut self) -> Result<ScopeId> {
        let Some(found) = self.environment.match_node(&self.node.name)? else { return Ok(TOP) };
        let owner = self.catalog.add_owner(Str::new(), None, None);
        let mut resource = Resource::new(NODE, found.name.clone(), TOP, owner);
        self.add_bodys_defaults(NODE, &mut resource.parameters)?;
        let resource = self.add_contained(resource)?;
        self.catalog.catalog_tags.extend(self.catalog.resources[resource].tags.iter());
        self.catalog.resources[resource].progress = Progress::Evaluated;
        self.catalog.inherit_tags(resource, MAIN_CLASS);
        self.catalog.add_class_name(found.name.clone());
        let mut scope = TOP;
        for node in self.lineage(&found.node)?.iter().rev() {
            let parent = Some(scope);
            scope = self.scopes.add(Scope {
                lexical_parent: parent,
                dynamic_parent: parent,
                ..Scope::new(resource, owner)
            });
            self.catalog.node_scope = Some(scope);
            let new = &mut self.scopes[scope];
            new.global = scope;
            new.variables.extend(["title", "name"].map(|name| (name.into(), Value::from(found.name.clone()))));
            new.variables.extend(["module_name", "caller_module_name"].map(|name| (name.into(), "".into())));
            let regex = found.regex.clone().map(|(regex, _)| regex).filter(|_| Arc::ptr_eq(node, &found.node));
            self.within_scope(scope, |this| {
                this.keeping_match(|this| {
                    let text = found.subject.clone();
                    this.current_mut().locals.last_match = regex.map(|regex| Arc::new(Match { regex, text }));
                    this.within_source(&node.location.source, |this| this.eval_block(&node.body))
                })
            })?;
        }
        Ok(scope)
    }

    /// A node definition, then its ancestors.
    fn lineage(&self, node: &Arc<Node>) -> Result<Vec<Arc<Node>>> {
        let mut lineage = vec![Arc::clone(node)];
        while let Some((child, name)) = lineage.last().and_then(|child| Some((child, child.parent.as_ref()?))) {
            let fail = |message: String| Err(Error::new(message).at(child.location.clone()));
            match self.environment.node_named(name)? {
                None => return fail(format!("node '{name}', which this one inherits from, is not defined")),
                Some(parent) if lineage.iter().any(|known| Arc::ptr_eq(known, &parent)) => {
                    return fail(format!("node '{name}' inherits from itself"));
                }
                Some(parent) => lineage.push(parent),
            }
        }
        Ok(lineage)
    }
}
