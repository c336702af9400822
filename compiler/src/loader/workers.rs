//! An environment's Ruby workers. They are a part of it, so a change to its code ends them.

use std::sync::{Arc, OnceLock};

use kukla_model::Str;
use kukla_ruby::worker::{Config, Pool};

use super::Environment;

#[derive(Default)]
struct Workers(OnceLock<Arc<Pool>>);

impl Environment {
    pub(crate) fn workers(&self) -> &Arc<Pool> {
        self.part::<Workers>().0.get_or_init(|| {
            let settings = self.settings();
            Arc::new(Pool::new(Config {
                environment: self.name().into(),
                libs: self.libs().map(|(_, lib)| lib).collect(),
                puppet_version: settings.puppet_version().into(),
                dialect: self.dialect(),
                time_limit: settings.ruby_timeout,
                max_idle: match settings.max_idle_ruby_workers {
                    0 => settings.compile_slots().saturating_mul(2).max(16),
                    most => most,
                },
                is_for_server: self.disk.is_watched(),
            }))
        })
    }

    pub(super) fn has_run_ruby(&self) -> bool {
        self.part::<Workers>().0.get().is_some()
    }

    /// Each module's name and `lib` folder. The environment's own comes last, with an empty name.
    pub(crate) fn libs(&self) -> impl Iterator<Item = (&str, Str)> {
        let modules = self.modules().iter().map(|module| (module.name.as_str(), &*module.path));
        let roots = modules.chain(self.own_folder().map(|root| ("", root)));
        roots.map(|(name, root)| (name, ecow::eco_format!("{}/lib", root.display())))
    }
}
