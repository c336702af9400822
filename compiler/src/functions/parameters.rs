//! The kinds of parameter that a built-in may have. Each binds itself from a call, and adds itself to a signature.
//!
//! They are an [`Argument`], a [`Rest`] of them, a [`Lambda`], an `Option` of what may be left out, and either the
//! evaluator or the environment.

use std::ops::Deref;
use std::sync::Arc;

use kukla_model::{Hash, Value};

use super::arguments::{Argument, ArrayOf};
use crate::Result;
use crate::eval::{Block, Evaluator};
use crate::loader::Environment;
use crate::types::{Callable, Size, Tuple, Type};
use crate::values::Signature;

/// What no parameter has taken yet.
pub struct Call<'a> {
    evaluator: Option<&'a mut Evaluator>,
    arguments: &'a mut [Value],
    block: Option<Block<'a>>,
}

impl<'a> Call<'a> {
    pub fn new(evaluator: &'a mut Evaluator, arguments: &'a mut [Value], block: Option<Block<'a>>) -> Self {
        Self { evaluator: Some(evaluator), arguments, block }
    }

    pub fn is_used_up(&self) -> bool {
        self.arguments.is_empty() && self.block.is_none()
    }
}

pub trait Parameter<'a>: Sized {
    const IS_EVALUATOR: bool = false;
    const IS_BLOCK: bool = false;

    /// None if the call does not fit. It changes no argument, so that another overload can be tried.
    fn bind(call: &mut Call<'a>) -> Option<Self>;

    fn declare(_name: &str, _signature: &mut Signature) {}
}

type Declare = fn(&str, &mut Signature);

pub fn signature(parameters: &[(&str, Declare)]) -> Signature {
    let mut signature = Signature::default();
    for (name, declare) in parameters {
        declare(name.trim_start_matches("r#").trim_start_matches('_'), &mut signature);
    }
    signature
}

impl<'a, T: Argument<'a>> Parameter<'a> for T {
    #[inline]
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        T::read(call.arguments.split_off_first_mut()?)
    }

    fn declare(name: &str, signature: &mut Signature) {
        signature.parameters.push((name.into(), T::ty()));
        signature.required += 1;
    }
}

impl<'a, P: Parameter<'a>> Parameter<'a> for Option<P> {
    #[inline]
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        let is_left_out = if P::IS_BLOCK { call.block.is_none() } else { call.arguments.is_empty() };
        if is_left_out { Some(None) } else { P::bind(call).map(Some) }
    }

    fn declare(name: &str, signature: &mut Signature) {
        let required = signature.required;
        P::declare(name, signature);
        signature.required = required;
        signature.needs_block = false;
    }
}

impl<'a> Parameter<'a> for &'a mut Evaluator {
    const IS_EVALUATOR: bool = true;

    fn bind(call: &mut Call<'a>) -> Option<Self> {
        call.evaluator.take()
    }
}

impl<'a> Parameter<'a> for &'a Environment {
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        Some(call.evaluator.take()?.environment())
    }
}

/// All the remaining arguments, of which there are at least `LEAST`.
pub struct Rest<'a, T, const LEAST: usize = 0>(ArrayOf<'a, T>);

impl<'a, T: Argument<'a>, const LEAST: usize> Parameter<'a> for Rest<'a, T, LEAST> {
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        let values = std::mem::take(&mut call.arguments);
        if values.len() < LEAST { None } else { ArrayOf::new(values).map(Self) }
    }

    fn declare(name: &str, signature: &mut Signature) {
        signature.parameters.push((name.into(), T::ty()));
        signature.required += LEAST;
        signature.repeats = true;
    }
}

impl<'a, T, const LEAST: usize> Deref for Rest<'a, T, LEAST> {
    type Target = ArrayOf<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The function may change this array, so that one which nothing else holds grows in place.
impl<'a> Parameter<'a> for &'a mut Arc<Vec<Value>> {
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        if let Value::Array(items) = call.arguments.split_off_first_mut()? { Some(items) } else { None }
    }

    fn declare(name: &str, signature: &mut Signature) {
        <&[Value]>::declare(name, signature);
    }
}

/// The same for a hash.
impl<'a> Parameter<'a> for &'a mut Arc<Hash> {
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        if let Value::Hash(entries) = call.arguments.split_off_first_mut()? { Some(entries) } else { None }
    }

    fn declare(name: &str, signature: &mut Signature) {
        <&Hash>::declare(name, signature);
    }
}

/// A block that takes some number of arguments from `LEAST` to `MOST`.
pub struct Lambda<'a, const LEAST: usize, const MOST: usize = LEAST>(Block<'a>);

pub type AnyLambda<'a> = Lambda<'a, 0, { usize::MAX }>;

impl<'a, const LEAST: usize, const MOST: usize> Parameter<'a> for Lambda<'a, LEAST, MOST> {
    const IS_BLOCK: bool = true;

    fn bind(call: &mut Call<'a>) -> Option<Self> {
        let block = call.block.take()?;
        let arity = block.arity();
        (*arity.start() <= MOST && LEAST <= *arity.end()).then_some(Self(block))
    }

    fn declare(_name: &str, signature: &mut Signature) {
        let taking = |count| {
            let parameters = Tuple { types: Arc::default(), size: Size::of(count) };
            Type::Callable(Some(Arc::new(Callable { parameters, block: None, result: None })))
        };
        let is_any = MOST == usize::MAX;
        signature.block = Some(if is_any { Type::Callable(None) } else { Type::variant((LEAST..=MOST).map(taking)) });
        signature.needs_block = true;
    }
}

impl<'a, const LEAST: usize, const MOST: usize> Deref for Lambda<'a, LEAST, MOST> {
    type Target = Block<'a>;

    fn deref(&self) -> &Block<'a> {
        &self.0
    }
}

/// What the block makes of a value, or with no block the value itself.
pub fn through(evaluator: &mut Evaluator, block: Option<&Block>, value: Value) -> Result<Value> {
    match block {
        Some(block) => evaluator.call_block(block, [value]),
        None => Ok(value),
    }
}
