//! Calling functions. A name is bound to its function at the first call, so that autoloading stays lazy.

use std::rc::Rc;
use std::sync::Arc;

use kukla_model::Value;
use kukla_model::names::unrooted;
use kukla_model::value::Deferred;

use super::{Block, Category, Evaluator};
use crate::error::Fault;
use crate::hiera::LookupContext;
use crate::loader::Environment;
use crate::resolve::{Call, CallStyle, Expr, Key};
use crate::source::Span;
use crate::types::Type;
use crate::values::Object;
use crate::{Error, Result, bail, bridge, values};

/// A function of any origin.
pub trait Callable: Send + Sync {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value>;

    /// False if it cannot read the caller's variables or break, so that a last use of a variable may move into it.
    fn sees_scope(&self) -> bool {
        true
    }

    /// What it is in Puppet 3, if that is known.
    fn kind(&self, _: &mut Evaluator) -> Result<Option<FunctionKind>> {
        Ok(None)
    }

    /// What it declares that it returns for these arguments.
    fn result_type(&self, evaluator: &mut Evaluator, arguments: &[Value]) -> Result<Option<Type>>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Statement,
    Value,
}

/// Finds the function of a name. It fails with [`Fault::Call`] if there is none.
pub type Library = fn(&Environment, &str) -> Result<Arc<dyn Callable>>;

/// A compile's own handle, so that calls do not count references that all threads share.
pub(super) struct Callee(Arc<dyn Callable>);

impl Evaluator {
    pub(super) fn eval_call(&mut self, call: &Call, span: Span) -> Result<Value> {
        let arguments = self.eval_arguments(call)?;
        let block = call.lambda.as_ref().map(|lambda| Block::Lambda(lambda, self.scope));
        if call.style == CallStyle::Method {
            if let Some(context) = arguments.first().and_then(Value::as_rich::<LookupContext>) {
                return context.call_method(self, &call.callee, &arguments[1..], block);
            }
            let object = arguments.first().and_then(Value::as_rich::<Object>);
            if object.is_some_and(|object| object.definition.has_method(&call.callee)) {
                return bridge::call_method(self, &call.callee, arguments, block.as_ref().map(|block| block as _));
            }
            if let [receiver] = &arguments[..]
                && *call.callee != "new"
                && let Some(member) = values::member(receiver, &call.callee)
            {
                return Ok(member);
            }
        }
        kukla_model::allowance::check_memory()?;
        let callee = self.callee(call.callee.key())?;
        if call.last_use.is_some() && !callee.0.sees_scope() {
            self.release(call.last_use);
        }
        let outer = std::mem::replace(&mut self.call_span, span);
        let result = self.timed(Category::Function, &call.callee, |this| {
            this.check_kind(&callee, call)?;
            callee.0.call(this, arguments, block)
        });
        self.call_span = outer;
        if !self.changed_strings.is_empty() {
            self.replace_strings(&call.arguments);
        }
        result
    }

    pub fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        self.deeper(|this| this.call_with_block(unrooted(name), arguments, None))
    }

    pub fn call_with_block(&mut self, name: &str, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        let callee = self.callee(Key::new(name))?;
        self.timed(Category::Function, name, |this| callee.0.call(this, arguments, block))
    }

    /// Checks a parameter's value. A `Deferred` one is judged by what its function declares that it returns.
    #[inline]
    pub(super) fn parameter_fault(&mut self, declared: &Expr, value: &Value) -> Result<Option<String>> {
        match value {
            Value::Deferred(call) => self.deferred_fault(declared, call),
            _ => self.named_type_fault(declared, value),
        }
    }

    #[cold]
    fn deferred_fault(&mut self, declared: &Expr, call: &Deferred) -> Result<Option<String>> {
        if call.name.starts_with('$') {
            return Ok(None);
        }
        let result = self.callee(Key::new(&call.name))?.0.result_type(self, &call.arguments)?;
        let declared = self.eval(declared)?;
        let (Some(expected), Some(result)) = (Type::of(&declared), result) else { return Ok(None) };
        let fits = result == Type::Any || expected.generalized().is_assignable_from(&result.generalized());
        Ok((!fits).then(|| {
            format!("expects {}, but the deferred `{}` gives {}", expected.brief(), call.name, result.brief())
        }))
    }

    pub fn function_exists(&self, name: &str) -> Result<bool> {
        match self.unknown_function(name) {
            Some(error) if !matches!(error.fault, Fault::Call) => Err(error),
            unknown => Ok(unknown.is_none()),
        }
    }

    /// Why a name cannot be called, if it cannot.
    pub fn unknown_function(&self, name: &str) -> Option<Error> {
        (self.library)(&self.environment, name).err()
    }

    #[inline]
    fn callee(&mut self, name: Key) -> Result<Rc<Callee>> {
        if let Some(known) = self.callees.get(name) {
            return Ok(Rc::clone(known));
        }
        let callee = Rc::new(Callee((self.library)(&self.environment, name.text)?));
        self.callees.insert(name.into(), Rc::clone(&callee));
        Ok(callee)
    }

    #[inline]
    fn check_kind(&mut self, callee: &Callee, call: &Call) -> Result<()> {
        match call.style {
            CallStyle::Statement if callee.0.kind(self)? == Some(FunctionKind::Value) => {
                bail!("`{}` gives a value, so in Puppet 3 it cannot be a statement", call.callee)
            }
            CallStyle::Value if callee.0.kind(self)? == Some(FunctionKind::Statement) => {
                bail!("`{}` is a statement, and gives no value in Puppet 3", call.callee)
            }
            _ => Ok(()),
        }
    }
}
