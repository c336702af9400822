//! What classic sites keep from Puppet 3: relative names, `+=`, and file modes without quotes.

use kukla_model::{Map, Str, Value};

use super::Evaluator;
use super::scope::ScopeId;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::{Error, Result, bail};

/// How each small integer literal was written. `None` stands for a number that was written in two ways.
#[derive(Default)]
pub struct Spellings(Map<i64, Option<Str>>);

const LARGEST_MODE: i64 = 7777;

impl Evaluator {
    /// What a name may stand for inside the running class, innermost first. The absolute name is tried before these.
    pub(super) fn relative_names(&self, name: &str) -> Vec<Str> {
        if !self.environment.is_classic() || name.starts_with("::") {
            return Vec::new();
        }
        names_within(&self.catalog.owners[self.current().owner].name, name)
    }

    /// The scope that `params::port` means inside `apache`, if that is not the class `params`.
    pub(super) fn relative_class_scope(&self, variable: &str) -> Option<ScopeId> {
        let (class, _) = variable.rsplit_once("::")?;
        self.relative_names(class).iter().find_map(|class| self.catalog.class_scope(class))
    }

    /// `$list += [...]`: the value of the outer variable of that name, with more added.
    pub(super) fn appended_to_outer(&mut self, target: &Expr, more: Value) -> Result<Value> {
        if !self.environment.is_classic() {
            return Err(Error::new("`+=` works only in a classic site").help("write `$new = $old + ...`"));
        }
        let ExprKind::Variable(name, _) = &target.kind else { bail!("`+=` needs a variable on its left") };
        Ok(match (self.variable(name).unwrap_or_default(), more) {
            (Value::Undef, more) => more,
            (Value::Array(old), Value::Array(more)) => Value::array(old.iter().chain(more.iter()).cloned()),
            (Value::Hash(old), Value::Hash(more)) => {
                Value::hash_of(old.iter().chain(more.iter()).map(|(key, value)| (key.clone(), value.clone())))
            }
            (Value::String(old), Value::String(more)) => (old + more).into(),
            (old, more) => bail!("`+=` cannot add {} to {}", more.type_name(), old.type_name()),
        })
    }

    /// `0644` and `420` are one number, but as modes they differ, so the way it was written is kept.
    pub(super) fn note_spelling(&mut self, number: i64, span: Span) {
        if self.environment.is_classic() && number <= LARGEST_MODE {
            let written = self.source.text.get(span.range()).unwrap_or_default();
            let known = self.spellings.0.entry(number).or_insert_with(|| Some(written.into()));
            known.take_if(|known| known.trim_start_matches('0') != written.trim_start_matches('0'));
        }
    }

    /// The text of `mode => 644`, which Puppet 3 read as octal digits.
    pub(super) fn literal_mode(&self, expr: &Expr) -> Option<Value> {
        let is_number = matches!(expr.kind, ExprKind::Literal(Value::Int(_)));
        self.source.text.get(expr.span.range()).filter(|_| is_number && self.environment.is_classic()).map(Value::from)
    }

    /// The text of a mode that reached its file as a number, through a variable or a selector.
    pub(super) fn indirect_mode(&self, number: i64) -> Result<Value> {
        match self.spellings.0.get(&number) {
            Some(Some(written)) => Ok(written.clone().into()),
            None => Ok(number.to_string().into()),
            Some(None) => Err(Error::new(format!("this mode could be 0{number:o} or {number}: the code has both"))
                .help("put the mode in quotes")),
        }
    }
}

/// `name` inside `a::b` may be `a::b::name` or `a::name`.
pub fn names_within(namespace: &str, name: &str) -> Vec<Str> {
    let prefixes = std::iter::successors(Some(namespace), |prefix| prefix.rsplit_once("::").map(|(outer, _)| outer));
    prefixes.filter(|prefix| !prefix.is_empty()).map(|prefix| ecow::eco_format!("{prefix}::{name}")).collect()
}
