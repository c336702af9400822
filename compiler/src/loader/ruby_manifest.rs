//! Puppet 3's manifests in Ruby.

use std::sync::Arc;

use kukla_model::Str;
use kukla_model::names::unrooted;
use kukla_ruby::interpreter::{DefinitionKind, Manifest};

use super::Environment;
use crate::source::{Source, Span};
use crate::syntax::ast::{Class, Define, Expr, ExprKind, Parameter, Program};
use crate::{Error, Result, memo_table};

memo_table!(Manifests: Str => Arc<Manifest>);

impl Environment {
    /// What the file defines. Each body is one expression, which hands over to Ruby.
    pub(super) fn parse_ruby(&self, source: &Arc<Source>) -> Result<Program> {
        let (mut classes, mut defines) = (Vec::new(), Vec::new());
        for (index, definition) in self.ruby_manifest(source)?.definitions.iter().enumerate() {
            let span = Span::new(definition.head.start, definition.head.end);
            let parameter = |name: &Str| Parameter {
                name: name.clone(),
                type_expr: None,
                default: None,
                captures_rest: false,
                span,
            };
            let name = unrooted(&definition.name).to_ascii_lowercase().into();
            let parameters = definition.parameters.iter().map(parameter).collect();
            let body = vec![Expr { kind: ExprKind::Ruby(index), span }];
            let location = source.at(span);
            match definition.kind {
                DefinitionKind::Class => {
                    let parent = definition.parent.as_ref().map(Str::to_ascii_lowercase);
                    classes.push(Arc::new(Class { name, parameters, parent, body, location }));
                }
                DefinitionKind::Define => defines.push(Arc::new(Define { name, parameters, body, location })),
            }
        }
        Ok(Program {
            source: Arc::clone(source),
            classes,
            defines,
            body: Vec::new(),
            imports: Vec::new(),
            nodes: Vec::new(),
            functions: Vec::new(),
            type_aliases: Vec::new(),
            doubts: Vec::new(),
        })
    }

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
