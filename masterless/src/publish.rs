//! What travels with a catalog to a node that has no master, and who may read it.

use anyhow::{Context, Result};
use kukla_agent::bundle::Contents;
use kukla_agent::files::ModuleFiles;
use kukla_agent::modules::Library;
use kukla_agent::named::Reader;
use kukla_compiler::loader::Environment;
use kukla_master::db::{Database, Location};
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;

/// The environment's plugins, and the files and modules that the catalog uses.
pub fn contents(catalog: &Catalog, environment: &Environment) -> Result<Contents> {
    let mut contents = plugins(environment)?;
    add_needs(&mut contents, catalog, environment)?;
    Ok(contents)
}

pub(crate) fn plugins(environment: &Environment) -> Result<Contents> {
    Contents::plugins(environment.settings(), environment.modules().iter().map(|module| (&*module.name, &*module.path)))
}

pub(crate) fn add_needs(contents: &mut Contents, catalog: &Catalog, environment: &Environment) -> Result<()> {
    let library = Library::new(environment.settings(), environment.modules().iter().map(|module| &module.path));
    contents.add_needs(catalog, &ModuleFiles::new(environment.modulepath().to_vec()), &library)
}

/// The nodes that may pull a configuration.
pub fn readers(name: &str, settings: &Settings) -> Result<Vec<Reader>> {
    let database = Database::open_existing(Location::configured(settings))?;
    let database = database.context("publishing to a share needs the CA's database, and this machine has none")?;
    let nodes = kukla_master::ca::pullers(&database, name)?;
    Ok(nodes.into_iter().map(|node| Reader { name: node.name, public_key: node.public_key }).collect())
}
