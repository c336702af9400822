//! The store of the master on this machine.

use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_compiler::inventory::Inventory;
use kukla_master::deploy::Code;
use kukla_master::fleet::{AnswerTo, NodeRecord, Question, Records};
use kukla_master::store::Store;
use kukla_model::{Str, Value};

use super::{ExportsByNode, Need, Source, all_exports};

pub struct OwnStore {
    pub store: Arc<Store>,
}

impl OwnStore {
    fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer> {
        let (code, server_facts) = (&Code::of_command(&self.store), &kukla_agent::facts::of_server());
        question.answer(&Records { store: &self.store, code, server_facts })
    }
}

impl Source for OwnStore {
    fn name(&self) -> String {
        "the master's store".into()
    }

    fn nodes(&self) -> Result<Vec<Str>> {
        self.store.nodes_with_facts()
    }

    fn page_size(&self) -> usize {
        1
    }

    fn records(&self, nodes: &[Str], _: Need) -> Result<Vec<NodeRecord>> {
        nodes.iter().map(|node| self.store.record(node)).collect()
    }

    fn exports(&self) -> Result<ExportsByNode> {
        all_exports(|question| self.ask(question))
    }

    fn answer(&self, query: &Value) -> Result<Value> {
        self.ask(&AnswerTo { query: query.clone() })
    }

    fn inventory(&self) -> Option<Result<Arc<dyn Inventory>>> {
        Some(self.store.inventory().context("`storeconfigs` is off"))
    }
}
