//! The data files that a layer could read for any node at all.

use kukla_model::names::unrooted;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::backend::Backend;
use super::config::{Level, Places};
use super::{Format, LayerName, layer};
use crate::loader::{Environment, normalize};
use crate::{Result, memo_table};

pub struct Holdings {
    pub files: kukla_model::Map<PathBuf, Format>,
    /// False where a backend is a function, which may have any key.
    pub is_exhaustive: bool,
}

memo_table!(Layers: LayerName => Arc<Holdings>);

pub fn holdings(environment: &Environment, layer: &LayerName) -> Result<Arc<Holdings>> {
    environment.memo::<Layers>(layer, || {
        let config = layer::load(environment, layer)?.unwrap_or_default();
        let mut holdings = Holdings { files: Default::default(), is_exhaustive: true };
        for level in config.levels.iter().chain(&config.default_levels) {
            match level.backend {
                Backend::File(format) => holdings.add(environment, level, format)?,
                Backend::Eyaml => holdings.add(environment, level, Format::Yaml)?,
                _ => holdings.is_exhaustive = false,
            }
        }
        Ok(Arc::new(holdings))
    })
}

impl Holdings {
    fn add(&mut self, environment: &Environment, level: &Level, format: Format) -> Result<()> {
        let patterns = match &level.places {
            Places::Paths(patterns) | Places::Globs(patterns) => patterns.as_slice(),
            Places::Mapped { path, .. } => std::slice::from_ref(path),
            Places::Nowhere | Places::Uris(_) => &[],
        };
        for pattern in patterns {
            let extension = if pattern.ends_with(&*level.extension) { "" } else { &level.extension };
            let path = Path::new(&*level.datadir).join(format!("{pattern}{extension}"));
            let found = environment.glob(&level.root, &wildcards(&path.to_string_lossy(), environment.name()))?;
            let files = found.iter().filter(|path| environment.is_file(path));
            self.files.extend(files.map(|path| (normalize(path), format)));
        }
        Ok(())
    }
}

/// Each `%{...}` becomes `*`, except the environment's name, which is known.
fn wildcards(pattern: &str, environment: &str) -> String {
    let mut glob = String::new();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once("%{")
        && let Some((variable, after)) = after.split_once('}')
    {
        let is_known = matches!(unrooted(variable), "environment" | "server_facts.environment");
        glob.extend([before, if is_known { environment } else { "*" }]);
        rest = after;
    }
    glob + rest
}
