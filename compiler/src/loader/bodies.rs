//! The resolved code of classes, defined types, nodes and the main manifests, each made once for an environment.

use std::sync::Arc;

use kukla_model::Str;
use smallvec::{SmallVec, smallvec};

use super::Environment;
use crate::resolve::{Body, BodyKind, Definition, Names, Resolver, Rules};
use crate::source::{Source, Span};
use crate::syntax::ast;
use crate::{Result, memo_table};

memo_table!(MainBody: () => Arc<Body>);
memo_table!(
    /// By the addresses of the syntax trees, which last as long as the environment, and by module.
    Bodies: (SmallVec<[usize; 1]>, Option<Str>) => Arc<Body>
);

impl Environment {
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver::new(self.dialect(), self.part::<Names>())
    }

    pub fn rules(&self) -> &'static Rules {
        Rules::of(self.dialect())
    }

    /// The code of the main manifests that stands outside any definition.
    pub fn main_body(&self) -> Result<Arc<Body>> {
        self.memo::<MainBody>(&(), || self.top_level(self.main()?.programs.iter().map(Arc::as_ref)))
    }

    /// Like [`Self::main_body`], for code that is no part of this environment and is not kept.
    pub(crate) fn statements_of(&self, program: &ast::Program) -> Result<Arc<Body>> {
        self.accept(program)?;
        self.top_level(std::iter::once(program))
    }

    fn top_level<'a>(&self, programs: impl Iterator<Item = &'a ast::Program>) -> Result<Arc<Body>> {
        let blocks: Vec<_> = programs.map(|program| (&program.source, &program.body)).collect();
        Ok(Arc::new(self.resolver().body(Definition {
            kind: BodyKind::Main,
            name: "",
            module: self.module_in_main(blocks.first().map(|(source, _)| *source))?,
            location: Source::new("", "").at(Span::default()),
            parent: None,
            parameters: &[],
            blocks,
        })))
    }

    /// A class that is opened again keeps its first parameters, and takes the first parent that is named.
    pub(super) fn class_body(
        &self,
        first: &Arc<ast::Class>,
        more: &[&Arc<ast::Class>],
        module: Option<Str>,
    ) -> Result<Arc<Body>> {
        let parts = || std::iter::once(first).chain(more.iter().copied());
        self.body(parts().map(address).collect(), module, |module| Definition {
            kind: BodyKind::Class,
            name: &first.name,
            module,
            location: first.location.clone(),
            parent: parts().find_map(|part| part.parent.clone()),
            parameters: &first.parameters,
            blocks: parts().map(|part| (&part.location.source, &part.body)).collect(),
        })
    }

    pub(super) fn define_body(&self, define: &Arc<ast::Define>, module: Option<Str>) -> Result<Arc<Body>> {
        self.body(smallvec![address(define)], module, |module| Definition {
            kind: BodyKind::Define,
            name: &define.name,
            module,
            location: define.location.clone(),
            parent: None,
            parameters: &define.parameters,
            blocks: vec![(&define.location.source, &define.body)],
        })
    }

    pub fn node_body(&self, node: &Arc<ast::Node>) -> Result<Arc<Body>> {
        let module = self.module_in_main(Some(&node.location.source))?;
        self.body(smallvec![address(node)], module, |module| Definition {
            kind: BodyKind::Node,
            name: "",
            module,
            location: node.location.clone(),
            parent: node.parent.clone(),
            parameters: &[],
            blocks: vec![(&node.location.source, &node.body)],
        })
    }

    /// The `$module_name` of a node or of the top scope. In Puppet 3 that depends on how its file was imported.
    fn module_in_main(&self, source: Option<&Arc<Source>>) -> Result<Option<Str>> {
        Ok(match source.filter(|_| self.rules().names_are_relative) {
            Some(source) => self.main()?.modules.get(&source.path).cloned(),
            None => Some(Str::new()),
        })
    }

    fn body<'a>(
        &self,
        addresses: SmallVec<[usize; 1]>,
        module: Option<Str>,
        definition: impl FnOnce(Option<Str>) -> Definition<'a>,
    ) -> Result<Arc<Body>> {
        self.memo::<Bodies>(&(addresses, module.clone()), || Ok(Arc::new(self.resolver().body(definition(module)))))
    }
}

fn address<T>(syntax: &Arc<T>) -> usize {
    Arc::as_ptr(syntax).addr()
}
