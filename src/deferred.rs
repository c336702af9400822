//! Calls the functions of `Deferred` values with the compiler, which the agent does not know.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::transaction::Resolver;
use kukla_compiler::Options;
use kukla_compiler::eval::with_evaluator;
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_model::Value;
use kukla_model::value::Deferred;

/// Each call runs in a fresh top scope, which has the node's facts and none of the manifest's variables.
pub struct Functions<'a> {
    pub environment: &'a Arc<Environment>,
    pub node: &'a Node,
}

impl Resolver for Functions<'_> {
    fn call(&self, call: &Deferred) -> Result<Value> {
        let call = Value::Deferred(Arc::new(call.clone()));
        let options = Options::default();
        Ok(with_evaluator(self.environment, self.node, &options, |evaluator| evaluator.resolve_deferred(&call))?)
    }
}
