//! Lets a compile on this machine gather each of the modules' facts when the code first reads it.

use std::rc::Rc;

use kukla_agent::facts::Gathering;
use kukla_agent::plugins::Plugins;
use kukla_compiler::Options;
use kukla_compiler::node::FactSource;
use kukla_model::Value;

struct OnDemand(Rc<Gathering>);

pub fn options(plugins: &Plugins) -> Options<'static> {
    Options { facts: plugins.gathering().map(|gathering| Rc::new(OnDemand(gathering)) as _), ..Options::default() }
}

impl FactSource for OnDemand {
    fn with(&self, name: &str) -> &Value {
        self.0.with(name)
    }

    fn all(&self) -> &Value {
        self.0.all()
    }

    fn check(&self) -> kukla_compiler::Result<()> {
        self.0.check().map_err(|error| kukla_compiler::Error::new(error.to_string()))
    }
}
