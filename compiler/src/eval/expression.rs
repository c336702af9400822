//! The dispatch over kinds of expression, and the kinds that build values.

use kukla_model::{Hash, Value};

use super::Evaluator;
use crate::syntax::ast::{Binary, Expr, ExprKind, Operator};
use crate::values::limits;
use crate::{Result, bail, values};

impl Evaluator {
    #[inline]
    pub fn eval(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            ExprKind::Literal(value) => {
                if let Value::Int(number) = value {
                    self.note_spelling(*number, expr.span);
                }
                Ok(value.clone())
            }
            ExprKind::Word(word) => Ok(Value::String(word.clone())),
            ExprKind::Variable(name, memo) => {
                self.read_variable(self.current().variables.recall(name, memo), expr.span)
            }
            _ => self.located(expr, |this| this.eval_compound(expr)),
        }
    }

    /// Evaluates one level deeper, and blames `expr` for an error that names no place yet.
    #[inline]
    pub(super) fn located(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.deeper(run).map_err(|error| {
            let span = match &expr.kind {
                ExprKind::Binary(binary) => binary.operator_span,
                ExprKind::Relationship(arrow) => arrow.operator_span,
                ExprKind::Call(call) => call.name_span.to(expr.span),
                _ => expr.span,
            };
            error.at(self.locate(span))
        })
    }

    fn eval_compound(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Word(_) | ExprKind::Variable(..) => self.eval(expr),
            ExprKind::TypeName(name, memo) => self.eval_type_name(name, memo),
            ExprKind::MatchGroup(group) => self.match_group(*group),
            ExprKind::Interpolation(parts) => self.interpolate(parts),
            ExprKind::CheckedText(syntax, text) => self.eval_checked_text(syntax, text),
            ExprKind::Array(items) => self.eval_list(items).and_then(|items| self.bounded(items.into())),
            ExprKind::Hash(entries) => self.eval_hash(entries),
            ExprKind::Not(operand) => Ok((!self.eval(operand)?.is_truthy()).into()),
            ExprKind::Negate(operand) => self.negate(operand),
            ExprKind::Splat(operand) => unfold(self.eval(operand)?).map(Value::from),
            ExprKind::Binary(binary) => self.eval_binary(binary),
            ExprKind::Assign(assign) => self.eval_assign(assign),
            ExprKind::Access(access) => self.eval_access(access),
            ExprKind::Call(call) => self.eval_call(call, expr.span),
            ExprKind::If(branch) => self.eval_if(branch, Self::eval_block),
            ExprKind::Case(case) => self.eval_case(case, Self::eval_block),
            ExprKind::Selector(selector) => self.eval_selector(selector),
            ExprKind::Resource(resource) => self.eval_resource(resource, expr.span),
            ExprKind::Defaults(defaults) => self.eval_defaults(defaults),
            ExprKind::Override(amendment) => self.eval_override(amendment, expr.span),
            ExprKind::Collector(collector) => self.eval_collector(collector, expr.span),
            ExprKind::Relationship(arrow) => self.eval_relationship(arrow),
            ExprKind::Render(text) => self.render(text),
            ExprKind::Block(block) => self.eval_block(block),
        }
    }

    pub(super) fn eval_block(&mut self, block: &[Expr]) -> Result<Value> {
        let Some((last, earlier)) = block.split_last() else { return Ok(Value::Undef) };
        self.run_block(earlier)?;
        self.eval(last)
    }

    /// Gives `undef`. Where nothing reads a block's value, its declarations need make no references.
    pub(super) fn run_block(&mut self, block: &[Expr]) -> Result<Value> {
        for statement in block {
            match &statement.kind {
                ExprKind::If(branch) => self.located(statement, |this| this.eval_if(branch, Self::run_block)),
                ExprKind::Case(case) => self.located(statement, |this| this.eval_case(case, Self::run_block)),
                ExprKind::Resource(resource) => {
                    self.located(statement, |this| this.declare(resource, statement.span, None).map(|()| Value::Undef))
                }
                ExprKind::Assign(assign) => {
                    self.located(statement, |this| this.run_assign(assign).map(|()| Value::Undef))
                }
                _ => self.eval(statement),
            }?;
        }
        Ok(Value::Undef)
    }

    /// Items of an array or arguments of a call, with `*` unfolded.
    pub(super) fn eval_list(&mut self, items: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            if let ExprKind::Splat(operand) = &item.kind {
                values.extend(unfold(self.eval(operand)?)?);
                limits::check_items(values.len())?;
            } else {
                values.push(self.eval(item)?);
            }
        }
        Ok(values)
    }

    fn eval_hash(&mut self, entries: &[(Expr, Expr)]) -> Result<Value> {
        let mut hash = Hash::with_capacity_and_hasher(entries.len(), Default::default());
        for (key, value) in entries {
            hash.insert(self.eval(key)?, self.eval(value)?);
        }
        self.bounded(hash.into())
    }

    fn interpolate(&mut self, parts: &[Expr]) -> Result<Value> {
        let mut text = String::with_capacity(64);
        for part in parts {
            match &part.kind {
                ExprKind::Literal(Value::String(literal)) => text.push_str(literal),
                _ => append_text(&mut text, &self.eval(part)?)?,
            }
        }
        Ok(text.into())
    }

    fn eval_checked_text(&mut self, syntax: &str, text: &Expr) -> Result<Value> {
        let value = self.eval(text)?;
        crate::syntax::check_text(syntax, value.as_str().unwrap_or_default())?;
        Ok(value)
    }

    fn eval_binary(&mut self, binary: &Binary) -> Result<Value> {
        let left = self.eval(&binary.left)?;
        match binary.operator {
            Operator::And if !left.is_truthy() => return Ok(false.into()),
            Operator::Or if left.is_truthy() => return Ok(true.into()),
            _ => {}
        }
        let right = self.eval(&binary.right)?;
        let truth = match binary.operator {
            Operator::And | Operator::Or => right.is_truthy(),
            Operator::Equal => crate::values::equal(&left, &right),
            Operator::NotEqual => !crate::values::equal(&left, &right),
            Operator::In => self.is_in(&left, &right)?,
            Operator::Match => self.match_operator(&left, &right)?,
            Operator::NotMatch => !self.match_operator(&left, &right)?,
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => {
                super::compare::ordered(binary.operator, &left, &right)?
            }
            _ => return self.calculate(binary, left, right),
        };
        Ok(truth.into())
    }
}

/// Appends a value as interpolation shows it.
pub fn append_text(text: &mut String, value: &Value) -> Result<()> {
    values::write_text(text, value);
    limits::check_string(text.len())
}

/// What `*value` stands for.
fn unfold(value: Value) -> Result<Vec<Value>> {
    Ok(match value {
        Value::Undef => Vec::new(),
        Value::Array(items) => std::sync::Arc::unwrap_or_clone(items),
        Value::Hash(entries) => pairs(&entries).collect(),
        Value::Rich(_) if value.type_name() == "Iterator" => match values::iterate(&value) {
            Some(items) => items.take(limits::MAX_ITEMS + 1).collect(),
            None => bail!("this iterator cannot be unfolded"),
        },
        other => vec![other],
    })
}

/// A hash's entries, each as `[key, value]`.
pub fn pairs(entries: &Hash) -> impl Iterator<Item = Value> {
    entries.iter().map(|(key, value)| vec![key.clone(), value.clone()].into())
}
