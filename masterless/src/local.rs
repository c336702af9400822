//! This machine, with the modules on its own disk: what `apply` and `resource` work on.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::documents::{Document, Origin};
use kukla_agent::facts::Gathering;
use kukla_agent::files::ModuleFiles;
use kukla_agent::plugins::Plugins;
use kukla_agent::run::{self, Means, Run};
use kukla_agent::transaction::{Context, Options, Terminal};
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_model::catalog::Catalog;
use kukla_model::report::Report;
use kukla_model::settings::Settings;

use crate::classify_machine;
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
        let (classification, environment) = classify_machine(site, &settings.certname)?;
        let plugins = Plugins::new(&settings, environment.modules().iter().map(|module| &module.path));
        let facts = Gathering::begin(&settings, &plugins)?.so_far();
        let node = classification.apply(Node::local(&settings.certname, facts));
        Ok(Self { terminal: Terminal::new(&settings), settings, environment, node, plugins })
    }

    pub fn compile(&self) -> Result<Catalog> {
        Ok(kukla_compiler::compile(&self.environment, &self.node, crate::facts::options(&self.plugins))?.catalog)
    }

    pub fn with_means<T>(&self, work: impl FnOnce(&Means) -> T) -> T {
        work(&Means {
            facts: &self.node.facts,
            plugins: &self.plugins,
            files: &ModuleFiles::new(self.environment.modulepath().to_vec()).with_mounts(&self.settings),
            deferred: &Functions { environment: &self.environment, node: &self.node, plugins: &self.plugins },
        })
    }

    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        self.with_means(|means| work(&means.context(&self.settings, Options::from(&*self.settings), &self.terminal)))
    }

    /// Applies a catalog once. The node's documents are left alone.
    pub fn apply(&self, catalog: &Catalog) -> Result<Report> {
        self.run(|run, means| {
            run.apply(catalog, means);
            Ok(())
        })
    }

    /// Applies a catalog, and makes it the node's standing configuration.
    pub fn enforce(&self, catalog: Catalog) -> Result<Report> {
        let document = Document::new(catalog, Origin::Local { modulepath: self.environment.modulepath().to_vec() });
        self.run(|run, means| run.enforce(&document, means))
    }

    fn run(&self, work: impl FnOnce(&mut Run, &Means) -> Result<()>) -> Result<Report> {
        run::watch_signals()?;
        let mut run = Run::begin(&self.settings, &self.terminal)?;
        self.with_means(|means| work(&mut run, means))?;
        Ok(run.finish())
    }
}
