//! The Puppet Server on this machine, before a switch.

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_master::fleet::NodeRecord;
use kukla_master::store::PuppetServer;
use kukla_model::{Set, Str, Value};

use super::{ExportsByNode, Need, Source};
use crate::text::count;

const NAMES_SHOWN: usize = 5;

impl Source for PuppetServer {
    fn name(&self) -> String {
        "PuppetDB".into()
    }

    fn nodes(&self) -> Result<Vec<Str>> {
        ensure!(
            self.has_puppetdb(),
            "there is no store and no PuppetDB here, so name a folder of facts with `--facts`"
        );
        PuppetServer::nodes(self)
    }

    fn page_size(&self) -> usize {
        50
    }

    fn records(&self, nodes: &[Str], need: Need) -> Result<Vec<NodeRecord>> {
        if need == Need::Everything && self.has_puppetdb() {
            return PuppetServer::records(self, nodes);
        }
        nodes
            .iter()
            .map(|node| Ok(NodeRecord { extensions: self.extensions(node)?, ..NodeRecord::default() }))
            .collect()
    }

    fn exports(&self) -> Result<ExportsByNode> {
        PuppetServer::exports(self)
    }

    fn answer(&self, query: &Value) -> Result<Value> {
        self.query(query)
    }

    fn caveats(&self) -> Vec<String> {
        let (Ok(known), Ok(mut missing)) = (PuppetServer::nodes(self), self.certified()) else { return Vec::new() };
        let known = Set::from_iter(known);
        missing.retain(|name| !known.contains(name));
        let names = missing.iter().take(NAMES_SHOWN).map(Str::as_str);
        let names = names.chain((missing.len() > NAMES_SHOWN).then_some("...")).join(", ");
        let caveat = format!("PuppetDB has no facts for {}: {names}", count(missing.len(), "signed certificate"));
        Vec::from_iter((!missing.is_empty()).then_some(caveat))
    }
}
