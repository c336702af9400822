//! Asks for several nodes at once, so that a distant master costs few round trips, and holds each only until it is used.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use kukla_master::fleet::NodeRecord;
use kukla_model::{Map, Str};
use parking_lot::Mutex;

use super::KnownNode;

pub struct Page {
    nodes: Vec<Str>,
    records: Mutex<Option<Result<Map<Str, NodeRecord>, String>>>,
}

/// Neighbours get different pages, since threads take the nodes in turn and should not wait for one another.
pub fn assign(nodes: &mut [KnownNode], size: usize, threads: usize) {
    for block in nodes.chunks_mut(size.saturating_mul(threads)) {
        for first in 0..threads.min(block.len()) {
            let nodes = block.iter().skip(first).step_by(threads).map(|known| known.name.clone()).collect();
            let page = Arc::new(Page { nodes, records: Mutex::default() });
            for known in block.iter_mut().skip(first).step_by(threads) {
                known.page = Some(page.clone());
            }
        }
    }
}

impl Page {
    /// `None` if it has been taken before.
    pub fn take(&self, node: &str, ask: impl FnOnce(&[Str]) -> Result<Vec<NodeRecord>>) -> Result<Option<NodeRecord>> {
        let mut records = self.records.lock();
        let by_name = |records| self.nodes.iter().cloned().zip(records).collect();
        match records.get_or_insert_with(|| ask(&self.nodes).map(by_name).map_err(|error| format!("{error:#}"))) {
            Ok(records) => Ok(records.swap_remove(node)),
            Err(reason) => Err(anyhow!("{reason}")),
        }
    }
}
