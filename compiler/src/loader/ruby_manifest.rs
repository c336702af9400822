//! Puppet 3's manifests in Ruby.

use std::sync::Arc;

use kukla_model::Str;
use kukla_ruby::erb::Manifest;

use super::Environment;
use crate::source::{Source, Span};
use crate::{Error, Result, memo_table};

memo_table!(Manifests: Str => Arc<Manifest>);

impl Environment {
    pub(crate) fn ruby_manifest(&self, source: &Arc<Source>) -> Result<Arc<Manifest>> {
        self.memo::<Manifests>(&source.path, || {
            Manifest::parse(&source.text).map(Arc::new).map_err(|failure| {
                Error::new(format!("a manifest in Ruby cannot have {}", failure.fault))
                    .at(source.at(Span::new(failure.offset, failure.offset)))
                    .note("it may hold calls of `hostclass` and `define` whose names and parameters are written out")
            })
        })
    }
}
