//! The names that a file mentions, and the scopes that they are in.
//!
//! While code is typed, the statement at the cursor is the very one that the parser leaves out of its tree. So an
//! outline is made from tokens and brackets alone. It says what kind of thing is named, and the loader says which.

mod data;
mod erb;
mod puppet;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;
use std::sync::Arc;

use kukla_compiler::loader::Environment;
use kukla_compiler::memo_table;
use kukla_compiler::source::{Source, Span};
use kukla_model::Str;
pub use puppet::KEYWORDS;
pub use tokens::is_in_string;

pub struct Outline {
    pub source: Arc<Source>,
    pub mentions: Vec<Mention>,
    /// The first is the file's own.
    pub scopes: Vec<Scope>,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub role: Role,
    /// As written, without a `$`. That of a definition has the names of the classes around it.
    pub name: Str,
    pub span: Span,
    pub scope: usize,
    /// Whether the name is defined, or is given its value, here.
    pub declares: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Class,
    ResourceType,
    /// Any capitalised name, so also a resource type.
    TypeName,
    Function,
    /// A bare word that starts a statement.
    Statement,
    /// Any other bare word.
    Word,
    Variable,
    /// In ERB, a variable of the code that renders it.
    RendererVariable,
    /// With the offset where its list starts.
    Attribute(Holder, u32),
    Erb,
    Epp,
    File,
    /// Of Hiera.
    Key,
}

/// What takes attributes, with its name as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Class(Str),
    Type(Str),
    Template(Str),
}

#[derive(Default)]
pub struct Scope {
    /// `class`, `define`, `function` or `node`. Empty for a lambda and for the file.
    pub keyword: Str,
    /// In lower case.
    pub name: Str,
    pub parent_class: Option<Str>,
    pub outer: Option<usize>,
    pub parameters: Vec<Parameter>,
    /// Of a function, with the `>>`.
    pub return_type: Span,
}

pub struct Parameter {
    pub name: Str,
    /// From the type to the end of the default.
    pub span: Span,
    pub has_default: bool,
}

memo_table!(Outlines: Str => Arc<Outline>);

impl Outline {
    pub fn new(source: Arc<Source>) -> Self {
        let mut outline = Self { source: Arc::clone(&source), mentions: Vec::new(), scopes: vec![Scope::default()] };
        let path = Path::new(&*source.path);
        match path.extension().and_then(|it| it.to_str()).unwrap_or_default() {
            "pp" => puppet::scan(&mut outline, &tokens::of_manifest(&source.text)),
            "epp" => puppet::scan(&mut outline, &tokens::of_template(&source.text)),
            "erb" => erb::scan(&mut outline, &source.text),
            _ if Self::is_of_data(path) => data::scan(&mut outline, &source.text),
            _ => {}
        }
        outline
    }

    pub fn is_of_data(path: &Path) -> bool {
        let is_configuration = path.ends_with("hiera.yaml") || path.ends_with("metadata.json");
        !is_configuration
            && path.extension().is_some_and(|own| ["yaml", "yml", "eyaml", "json"].iter().any(|it| own == *it))
    }

    /// A saved file's outlives the edits of others.
    pub fn of(environment: &Environment, path: impl AsRef<Path>) -> Option<Arc<Self>> {
        let environment = environment.keeper_of(path.as_ref());
        let source = environment.read(path).ok()??;
        environment.memo::<Outlines>(&source.path, || Ok(Arc::new(Self::new(Arc::clone(&source))))).ok()
    }

    /// The innermost that an offset is in, or else one that ends there.
    pub fn mention_at(&self, offset: u32) -> Option<&Mention> {
        let near = self.mentions.iter().filter(|it| (it.span.start..=it.span.end).contains(&offset));
        near.min_by_key(|it| (it.span.end == offset, it.span.end - it.span.start))
    }

    pub fn declarations(&self, role: Role) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(move |it| it.declares && it.role == role)
    }

    /// A scope and those whose variables it sees: lambdas, and then one definition or the file.
    pub fn visible_scopes(&self, scope: usize) -> impl Iterator<Item = usize> {
        let outer = |it: &usize| self.scopes.get(*it).filter(|scope| scope.keyword.is_empty())?.outer;
        std::iter::successors(Some(scope), outer)
    }

    /// The definition that a scope is part of, or else the file's scope.
    pub fn definition_around(&self, scope: usize) -> &Scope {
        &self.scopes[self.visible_scopes(scope).last().unwrap_or_default()]
    }

    pub fn text(&self, span: Span) -> &str {
        self.source.text.get(span.range()).unwrap_or_default()
    }

    /// For a file that has no scopes but its own.
    fn add(&mut self, role: Role, name: &str, range: std::ops::Range<usize>, declares: bool) {
        let span = Span::new(range.start, range.end);
        self.mentions.push(Mention { role, name: name.into(), span, scope: 0, declares });
    }
}
