//! What a compile may ask about other nodes.

use kukla_model::catalog::Resource;
use kukla_model::{Str, Value};

use crate::Result;

/// The master's store, a PuppetDB, or a file that stands in for them.
pub trait Inventory {
    /// The resources of a type (`Apache::Vhost`) that match, exported by active nodes other than `asker`.
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>>;

    /// Answers `puppetdb_query`. The query is PQL text or an AST array.
    fn query(&self, query: &Value) -> Result<Value>;
}

#[derive(Clone, Debug)]
pub struct Export {
    pub node: Str,
    pub resource: Resource,
}

/// A collector's search expression. An attribute may also be `title` or `tag`.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Equal(Str, Value),
    NotEqual(Str, Value),
    And(Box<Filter>, Box<Filter>),
    Or(Box<Filter>, Box<Filter>),
}
