//! This machine, with the modules on its own disk: what `apply` and `resource` work on.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::files::ModuleFiles;
use kukla_agent::plugins::Plugins;
use kukla_agent::transaction::{self, Context, Options, Terminal};
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_model::catalog::Catalog;
use kukla_model::report::Report;
use kukla_model::settings::Settings;

use crate::deferred::Functions;

pub struct Local {
    pub settings: Arc<Settings>,
    pub environment: Arc<Environment>,
    pub node: Node,
    pub terminal: Terminal,
    plugins: Plugins,
}

impl Local {
    pub fn new(site: &Site) -> Result<Self> {
        let settings = Arc::clone(site.settings());
        let environment = site.environment(&settings.environment)?;
        let plugins = Plugins::new(&settings, environment.modules().iter().map(|module| &module.path));
        let node = Node::local(&settings.certname, kukla_agent::facts::gather(&settings, &plugins)?);
        Ok(Self { terminal: Terminal::new(&settings), settings, environment, node, plugins })
    }

    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        work(&Context {
            options: Options::from(&*self.settings),
            facts: &self.node.facts,
            files: &ModuleFiles::new(self.environment.modulepath().to_vec()),
            deferred: &Functions { environment: &self.environment, node: &self.node },
            fallback: &self.plugins,
            observer: &self.terminal,
        })
    }

    pub fn apply(&self, catalog: &Catalog) -> Report {
        let mut report = Report::begin(&self.settings.certname, &self.settings.environment);
        report.puppet_version = self.settings.puppet_version().into();
        self.with_context(|context| transaction::apply(catalog, context, &mut report));
        report
    }
}
