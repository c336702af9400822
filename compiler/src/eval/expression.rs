//! The dispatch over kinds of expression, and the kinds that build values.

use kukla_model::{Hash, Value};

use super::Evaluator;
use crate::issue::Evaluating;
use crate::resolve::{Binary, CallStyle, Expr, Kind, Operation};
use crate::values::{self, limits};
use crate::{Error, Result, bail};

impl Evaluator {
    #[inline]
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Variable(variable) => self.read_variable(variable, expr.span),
            _ => self.located(expr, |this| this.eval_compound(expr)),
        }
    }

    /// Evaluates one level deeper, and blames `expr` for an error that names no place yet.
    #[inline]
    fn located(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.deeper(run).map_err(|error| self.blame(expr, error))
    }

    #[cold]
    fn blame(&self, expr: &Expr, error: Error) -> Error {
        let code = match &expr.kind {
            Kind::Call(call) if call.style == CallStyle::Method => Evaluating::MethodCall,
            Kind::Call(_) => Evaluating::FunctionCall,
            Kind::Resource(_) => Evaluating::Declaration,
            _ => Evaluating::Other,
        };
        error.at(self.locate(expr.span)).out_of(code, || Some(self.locate(expr.span)))
    }

    fn eval_compound(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            Kind::Literal(_) | Kind::Variable(_) => self.eval(expr),
            Kind::TypeName(name) => self.eval_type_name(name),
            Kind::Constant(constant) => self.eval_constant(constant).cloned(),
            Kind::MatchGroup(group) => self.match_group(*group),
            Kind::Interpolation(parts) => self.interpolate(parts),
            Kind::CheckedText(checked) => self.eval_checked_text(&checked.0, &checked.1),
            Kind::Array(items) => self.eval_list(items).and_then(|items| self.bounded(items.into())),
            Kind::Hash(entries) => self.eval_hash(entries),
            Kind::Negate(operand) => self.negate(operand),
            Kind::Splat(operand) => unfold(self.eval(operand)?).map(Value::from),
            Kind::Unary(operator, operand) => operator(self.eval(operand)?),
            Kind::And(sides) => Ok((self.eval(&sides[0])?.is_truthy() && self.eval(&sides[1])?.is_truthy()).into()),
            Kind::Or(sides) => Ok((self.eval(&sides[0])?.is_truthy() || self.eval(&sides[1])?.is_truthy()).into()),
            Kind::Binary(binary) => self.eval_binary(binary),
            Kind::Assign(assign) => self.eval_assign(assign),
            Kind::Access(access) => self.eval_access(access),
            Kind::Reference(reference) => {
                let titles = self.eval(&reference.1)?;
                self.catalog.relative_reference(self.scope, &reference.0, &titles)
            }
            Kind::Call(call) => self.eval_call(call, expr.span),
            Kind::If(branch) => self.eval_if(branch, Self::eval_block),
            Kind::Choice(choice) => self.eval_choice(choice, Self::eval_block),
            Kind::Resource(resource) => self.eval_resource(resource, expr.span),
            Kind::Defaults(defaults) => self.eval_defaults(defaults),
            Kind::Override(change) => self.eval_override(change, expr.span),
            Kind::Collector(collector) => self.eval_collector(collector, expr.span),
            Kind::Relationship(arrow) => self.eval_relationship(arrow, expr.span),
            Kind::Ruby(index) => self.run_ruby_body(*index),
            Kind::Render(text) => self.render(text),
            Kind::Block(block) => self.eval_block(block),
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
                Kind::If(branch) => self.located(statement, |this| this.eval_if(branch, Self::run_block)),
                Kind::Choice(choice) => self.located(statement, |this| this.eval_choice(choice, Self::run_block)),
                Kind::Resource(resource) => {
                    self.located(statement, |this| this.declare(resource, statement.span, None).map(|()| Value::Undef))
                }
                Kind::Assign(assign) => self.located(statement, |this| this.run_assign(assign).map(|()| Value::Undef)),
                Kind::Block(block) => self.run_block(block),
                _ => self.eval(statement),
            }?;
        }
        Ok(Value::Undef)
    }

    /// Items of an array or arguments of a call, with `*` unfolded.
    pub(super) fn eval_list(&mut self, items: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            if let Kind::Splat(operand) = &item.kind {
                values.extend(unfold(self.eval(operand)?)?);
                limits::check_items(values.len())?;
            } else {
                values.push(self.eval(item)?);
            }
        }
        Ok(values)
    }

    fn eval_hash(&mut self, entries: &[[Expr; 2]]) -> Result<Value> {
        let mut hash = Hash::with_capacity_and_hasher(entries.len(), Default::default());
        for [key, value] in entries {
            hash.insert(self.eval(key)?, self.eval(value)?);
        }
        self.bounded(hash.into())
    }

    fn interpolate(&mut self, parts: &[Expr]) -> Result<Value> {
        let mut text = String::with_capacity(64);
        for part in parts {
            match &part.kind {
                Kind::Literal(Value::String(literal)) => text.push_str(literal),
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
        let right = self.eval(&binary.right)?;
        if self.hiera.secrets.has_stand_ins && !matches!(binary.operation, Operation::Calculate(..)) {
            self.note_comparison(&binary.left, &left, &right);
        }
        match binary.operation {
            Operation::Apply(operator) => operator(&left, &right),
            Operation::Calculate(operator, last_use) => {
                self.release(last_use);
                self.calculate(operator, binary, left, right)
            }
            Operation::In => self.is_in(&left, &right).map(Value::from),
            Operation::Match => self.match_operator(&left, &right).map(Value::from),
            Operation::NotMatch => self.match_operator(&left, &right).map(|matched| (!matched).into()),
        }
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
