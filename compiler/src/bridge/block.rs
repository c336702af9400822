//! Ruby blocks that are passed to Puppet functions.

use std::ops::RangeInclusive;

use kukla_model::Value;

use super::{CompileHost, explain, session};
use crate::Result;
use crate::eval::{Block, Evaluator};

pub struct RubyBlock<'a> {
    /// The `Proc`, which stays in the worker.
    pub(super) handle: Value,
    /// As Ruby counts it: `-n - 1` stands for at least `n`.
    pub(super) arity: i64,
    /// The lambda of the function that the block is written in, to which the block may yield.
    pub(super) lambda: Option<Block<'a>>,
}

impl RubyBlock<'_> {
    pub fn arity(&self) -> RangeInclusive<usize> {
        let count = self.arity.unsigned_abs() as usize;
        if self.arity < 0 { count - 1..=usize::MAX } else { count..=count }
    }

    pub fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>) -> Result<Value> {
        let result = session(evaluator).and_then(|session| {
            let mut host = CompileHost { evaluator, lambda: self.lambda };
            session.request("call_block", [self.handle.clone(), arguments.into()], &mut host)
        });
        result.map_err(|error| explain(error, "a Ruby block"))
    }
}
