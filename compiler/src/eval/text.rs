//! Puppet code that Ruby hands over as text.

use std::sync::Arc;

use kukla_model::Value;

use super::Evaluator;
use crate::source::Source;
use crate::syntax::{self, ast};
use crate::{Error, Result};

impl Evaluator {
    /// The scope's variables already have their slots, so the code runs as a template does, and what it has assigned
    /// then moves to the scope.
    pub(super) fn evaluate_text(&mut self, source: Arc<Source>) -> Result<Value> {
        let program = syntax::parse(Arc::clone(&source), self.environment.dialect())?;
        let definition = program.definitions().map(|named| named.location).next();
        if let Some(location) = definition.or(program.nodes.first().map(|node| &node.location)) {
            return Err(Error::new("code that Ruby evaluates cannot hold a definition").at(location.clone()));
        }
        let code = ast::Template { source: Arc::clone(&source), parameters: None, body: program.body };
        let code = self.environment.resolver().template(&code);
        let outer = self.current().locals.iter().count();
        let mut assigned = Vec::new();
        let value = self.within_source(&source, |this| {
            this.with_locals(0, |this| {
                let value = this.eval_block(&code.body);
                let own = this.current().locals.iter().skip(outer);
                assigned.extend(own.map(|(name, value)| (name.clone(), value.clone())));
                value
            })
        })?;
        for (name, value) in assigned {
            self.set_variable(&name, value)?;
        }
        Ok(value)
    }
}
