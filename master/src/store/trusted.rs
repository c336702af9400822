//! `$trusted` for a node that is not here to show its certificate.

use anyhow::Result;
use kukla_compiler::node::Trusted;
use kukla_model::oids;

use super::Store;
use crate::ca;

impl Store {
    /// From the certificate that the CA issued, or else the one that came with the node's last facts.
    pub fn trusted(&self, node: &str) -> Result<Option<Trusted>> {
        match ca::certified(&self.database, node)? {
            Some(subject) => Ok(Some(subject.trusted(&oids::Names::load(&self.settings.trusted_oid_mapping_file)?))),
            None => Ok(self.facts(node)?.map(|facts| facts.trusted)),
        }
    }
}
