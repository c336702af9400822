//! Whoever knows the nodes: the store on this machine, a running master, or a Puppet Server and its PuppetDB.

mod master;
mod puppet_server;
mod store;

use std::sync::Arc;

use anyhow::Result;
use kukla_compiler::inventory::Inventory;
use kukla_master::fleet::{ExportsAfter, NodeRecord};
use kukla_master::store::{PuppetServer, Store};
use kukla_model::catalog::Resource;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};

pub use master::RunningMaster;
use store::OwnStore;

pub type ExportsByNode = Map<Str, Vec<Resource>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Everything,
    /// Files give the facts.
    AllButFacts,
}

pub trait Source: Send + Sync {
    /// As in "facts are from ...".
    fn name(&self) -> String;

    /// Those with facts, by name.
    fn nodes(&self) -> Result<Vec<Str>>;

    /// How many nodes to ask for at once.
    fn page_size(&self) -> usize;

    /// One for each name, in their order.
    fn records(&self, nodes: &[Str], need: Need) -> Result<Vec<NodeRecord>>;

    /// Without the secrets that only it can tell, as is [`Self::answer`].
    fn exports(&self) -> Result<ExportsByNode>;

    fn answer(&self, query: &Value) -> Result<Value>;

    /// What a compile on this machine asks in place of those two, and which hides nothing.
    fn inventory(&self) -> Option<Result<Arc<dyn Inventory>>> {
        None
    }

    /// Why a result may not hold for the whole fleet.
    fn caveats(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What is on this machine. `kukla ca` makes an empty store beside a Puppet Server, and that one is passed over.
pub fn local(settings: &Arc<Settings>) -> Result<Option<Arc<dyn Source>>> {
    let own = |store| Arc::new(OwnStore { store }) as _;
    let Some(store) = Store::open_existing(settings)? else {
        return Ok(PuppetServer::find(settings)?.map(|server| Arc::new(server) as _));
    };
    Ok(Some(match PuppetServer::find(settings)?.filter(PuppetServer::has_puppetdb) {
        Some(server) if store.nodes_with_facts()?.is_empty() => Arc::new(server),
        _ => own(store),
    }))
}

fn all_exports(ask: impl Fn(&ExportsAfter) -> Result<ExportsByNode>) -> Result<ExportsByNode> {
    let mut all = ExportsByNode::default();
    loop {
        let before = all.len();
        all.extend(ask(&ExportsAfter { node: all.keys().next_back().cloned().unwrap_or_default() })?);
        if all.len() == before {
            return Ok(all);
        }
    }
}
