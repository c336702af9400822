//! Calls, lambdas, parameters, and the other comma-separated lists.

use super::{Builder, Parts};
use crate::Result;
use crate::source::Span;
use crate::syntax::ast::{Access, Call, Expr, ExprKind, Lambda, Parameter};
use crate::syntax::{Pair, Pairs, Rule};
use kukla_model::names::unrooted;

pub(super) fn call(name: &str, name_span: Span, arguments: Vec<Expr>, lambda: Option<Lambda>) -> ExprKind {
    ExprKind::Call(Box::new(Call { name: unrooted(name).into(), name_span, arguments, lambda }))
}

pub(super) fn is_type(expr: &Expr) -> bool {
    let name = if let ExprKind::Access(access) = &expr.kind { &access.target } else { expr };
    matches!(name.kind, ExprKind::TypeName(..))
}

impl Builder<'_> {
    pub(super) fn function_call(&mut self, callee: Expr, pair: Pair) -> Result<ExprKind> {
        let name_span = callee.span;
        let (name, arguments) = match &callee.kind {
            ExprKind::Word(name) => (name.clone(), Vec::new()),
            _ if is_type(&callee) => ("new".into(), vec![callee]),
            _ => return Err(self.error(name_span, "only a function's name or a type can be called")),
        };
        self.finish_call(&name, name_span, arguments, pair.into_inner())
    }

    pub(super) fn method_call(&mut self, receiver: Expr, pair: Pair) -> Result<ExprKind> {
        let mut parts = pair.into_inner();
        let name = parts.required();
        if !matches!(super::literals::word(name.as_str()), ExprKind::Word(_)) {
            self.refuse(self.span(&name), format!("`{}` is not a function's name", name.as_str()));
        }
        self.finish_call(name.as_str(), self.span(&name), vec![receiver], parts)
    }

    fn finish_call(&mut self, name: &str, span: Span, mut arguments: Vec<Expr>, mut parts: Pairs) -> Result<ExprKind> {
        if let Some(list) = parts.take_if(Rule::arguments) {
            arguments.append(&mut self.items(list)?);
        }
        let lambda = parts.next().map(|pair| self.lambda(self.span(&pair), pair.into_inner())).transpose()?;
        Ok(call(name, span, arguments, lambda))
    }

    pub(super) fn access(&mut self, target: Expr, pair: Pair) -> Result<ExprKind> {
        Ok(ExprKind::Access(Box::new(Access { target, keys: self.items(pair)? })))
    }

    pub(super) fn array(&mut self, pair: Pair) -> Result<ExprKind> {
        let items = self.items(pair)?;
        for item in &items {
            self.check_value(item);
        }
        Ok(ExprKind::Array(items))
    }

    pub(super) fn hash(&mut self, pair: Pair) -> Result<ExprKind> {
        let entries = self.entries(pair.into_inner())?;
        self.check_keys(&entries);
        Ok(ExprKind::Hash(entries))
    }

    pub(super) fn entries(&mut self, mut parts: Pairs) -> Result<Vec<(Expr, Expr)>> {
        let mut entries = Vec::with_capacity(parts.len() / 2);
        while let Some(key) = parts.next() {
            entries.push((self.value(key)?, self.value(parts.required())?));
        }
        Ok(entries)
    }

    /// Neighbouring `key => value` items make one hash.
    fn items(&mut self, pair: Pair) -> Result<Vec<Expr>> {
        let takes_keywords = pair.as_rule() == Rule::array;
        let mut parts = pair.into_inner();
        let mut items: Vec<Expr> = Vec::with_capacity(parts.len());
        let mut is_in_hash = false;
        while let Some(part) = parts.next() {
            let is_keyword = part.as_rule() == Rule::word;
            let item = self.expression(part)?;
            let value = parts.take_if(Rule::rocket).map(|_| self.value(parts.required())).transpose()?;
            let continues_hash = std::mem::replace(&mut is_in_hash, value.is_some());
            match (value, items.last_mut()) {
                (None, _) if is_keyword && !takes_keywords => {
                    self.refuse(item.span, "this is a reserved word; as text, it needs quotes");
                }
                (None, _) => items.push(item),
                (Some(value), Some(Expr { kind: ExprKind::Hash(entries), span })) if continues_hash => {
                    *span = span.to(value.span);
                    entries.push((item, value));
                }
                (Some(value), _) => {
                    items.push(Expr { span: item.span.to(value.span), kind: ExprKind::Hash(vec![(item, value)]) });
                }
            }
        }
        Ok(items)
    }

    /// The parameters, return type and body of a lambda or a function.
    pub(super) fn lambda(&mut self, span: Span, mut parts: Pairs) -> Result<Lambda> {
        let was_in_default_value = std::mem::take(&mut self.is_in_default_value);
        let parameters = self.optional_parameters(&mut parts)?;
        for parameter in parameters.iter().rev().skip(1).filter(|parameter| parameter.captures_rest) {
            self.refuse(parameter.span, format!("`*${}` takes all the rest, so it must come last", parameter.name));
        }
        let return_type = parts.take_if(Rule::return_type).map(|pair| self.expression(pair.into_inner().required()));
        let (return_type, body) = (return_type.transpose()?, self.block(parts.required())?);
        self.is_in_default_value = was_in_default_value;
        Ok(Lambda { parameters, return_type, body, span })
    }

    pub(super) fn optional_parameters(&mut self, parts: &mut Pairs) -> Result<Vec<Parameter>> {
        parts.take_if(Rule::parameters).map_or(Ok(Vec::new()), |pair| self.parameters(pair))
    }

    pub(super) fn parameters(&mut self, pair: Pair) -> Result<Vec<Parameter>> {
        pair.into_inner().map(|parameter| self.parameter(parameter.into_inner())).collect()
    }

    fn parameter(&mut self, mut parts: Pairs) -> Result<Parameter> {
        let type_expr = parts.take_if(Rule::plain_type).map(|pair| self.expression(pair)).transpose()?;
        let captures_rest = parts.take_if(Rule::splat).is_some();
        let variable = parts.required();
        let (name, span) = (&variable.as_str()[1..], self.span(&variable));
        if !super::rules::is_local_name(name) {
            let help = "a parameter's name starts with a lower-case letter or `_`, and has no `::`";
            self.refuse_with_help(span, format!("`${name}` cannot be a parameter"), help);
        }
        self.is_in_default_value = true;
        let default = parts.next().map(|pair| self.expression(pair)).transpose()?;
        self.is_in_default_value = false;
        Ok(Parameter { name: name.into(), type_expr, default, captures_rest, span })
    }
}
