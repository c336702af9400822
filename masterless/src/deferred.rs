//! Calls the functions of `Deferred` values: with the compiler, which the agent does not know, or on Puppet's library.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::plugins::Plugins;
use kukla_agent::transaction::Resolver;
use kukla_compiler::loader::{Environment, FunctionSource, Site};
use kukla_compiler::node::Node;
use kukla_compiler::{functions, with_evaluator};
use kukla_model::Value;
use kukla_model::settings::{Kind, Settings};
use kukla_model::value::Deferred;

/// Each call runs in a fresh top scope, which has the node's facts and none of the manifest's variables.
pub struct Functions<'a> {
    pub environment: &'a Arc<Environment>,
    pub node: &'a Node,
    pub plugins: &'a Plugins,
}

impl Resolver for Functions<'_> {
    fn call(&self, call: &Deferred) -> Result<Value> {
        let needs_library = match self.environment.function(&call.name)? {
            // Such a function is deferred to reach the node's own settings and services, which only the library has.
            Some(FunctionSource::Ruby { module, .. }) => {
                module.as_deref() != Some("stdlib") && self.plugins.has_library()
            }
            Some(FunctionSource::Puppet(_)) => false,
            None => !functions::builtins(self.environment.dialect()).contains_key(call.name.as_str()),
        };
        if needs_library {
            return self.plugins.call_function(call);
        }
        let (value, options) = (Value::Deferred(Arc::new(call.clone())), crate::facts::options(self.plugins));
        match with_evaluator(self.environment, self.node, &options, |evaluator| {
            functions::resolve_deferred(evaluator, &value).map(kukla_compiler::values::with_binaries)
        }) {
            // A deferred template may call a synced function, which the compiler cannot see.
            Err(_) if call.name == "inline_epp" && self.plugins.has_library() => self.plugins.call_function(call),
            result => Ok(result?),
        }
    }
}

/// For a catalog that was compiled elsewhere. Its functions are kukla's own and those of its plugins.
pub fn resolver<'a>(settings: &'a Settings, facts: &'a Value, plugins: &'a Plugins) -> Box<dyn Resolver + 'a> {
    Box::new(WithoutSite { settings, facts, plugins })
}

struct WithoutSite<'a> {
    settings: &'a Settings,
    facts: &'a Value,
    plugins: &'a Plugins,
}

impl Resolver for WithoutSite<'_> {
    fn call(&self, call: &Deferred) -> Result<Value> {
        let modulepath = self.plugins.modulepath().to_vec().to_value();
        let settings =
            self.settings.with("environmentpath", "")?.with("modulepath", modulepath.as_str().unwrap_or_default())?;
        let settings = settings.with("trusted_external_command", "")?;
        let node = &Node::local(&settings.certname, self.facts.clone());
        let environment = &Site::once(settings.into()).without_manifest().environment("production")?;
        Functions { environment, node, plugins: self.plugins }.call(call)
    }
}
