//! Ruby blocks that are passed to Puppet functions.

use std::ops::RangeInclusive;

use kukla_model::Value;
use kukla_ruby::worker::Request;

use super::host::CompileHost;
use super::{Compile, Lambda, explain};
use crate::Result;

pub struct RubyBlock<'a, C> {
    /// The `Proc`, which stays in the worker.
    pub handle: Value,
    /// As Ruby counts it: `-n - 1` stands for at least `n`.
    pub arity: i64,
    /// The lambda of the function that the block is written in, to which the block may yield.
    pub lambda: Option<&'a dyn Lambda<C>>,
}

impl<C: Compile> Lambda<C> for RubyBlock<'_, C> {
    fn arity(&self) -> RangeInclusive<usize> {
        let count = self.arity.unsigned_abs() as usize;
        if self.arity < 0 { count - 1..=usize::MAX } else { count..=count }
    }

    fn call(&self, compile: &mut C, arguments: Vec<Value>) -> Result<Value> {
        let request = Request::CallBlock { block: self.handle.clone(), arguments };
        CompileHost { compile, lambda: self.lambda }.request(request).map_err(|error| explain(error, "a Ruby block"))
    }
}
