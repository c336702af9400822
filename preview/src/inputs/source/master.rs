//! A master that is running, here or elsewhere. It is sent no code.

use anyhow::Result;
use kukla_master::fleet::{AnswerTo, NodeRecord, Outline, OutlineOf, RecordsOf};
use kukla_master::remote::Connection;
use kukla_model::{Str, Value};

use super::{ExportsByNode, Need, Source, all_exports};

pub struct RunningMaster {
    connection: Connection,
    pub outline: Outline,
}

impl RunningMaster {
    pub fn new(connection: Connection) -> Result<Self> {
        Ok(Self { outline: connection.ask(&OutlineOf {})?, connection })
    }
}

impl Source for RunningMaster {
    fn name(&self) -> String {
        format!("the master {}", self.connection.address)
    }

    fn nodes(&self) -> Result<Vec<Str>> {
        Ok(self.outline.nodes.clone())
    }

    fn page_size(&self) -> usize {
        50
    }

    fn records(&self, nodes: &[Str], _: Need) -> Result<Vec<NodeRecord>> {
        self.connection.ask(&RecordsOf { nodes: nodes.into() })
    }

    fn exports(&self) -> Result<ExportsByNode> {
        all_exports(|question| self.connection.ask(question))
    }

    fn answer(&self, query: &Value) -> Result<Value> {
        self.connection.ask(&AnswerTo { query: query.clone() })
    }
}
