//! One call of a built-in function.

use kukla_model::{Hash, Value};

use crate::eval::{Block, Evaluator};
use crate::values::{self, Items};
use crate::{Error, Result, bail};

pub struct Call<'e, 'b> {
    pub evaluator: &'e mut Evaluator,
    pub arguments: Vec<Value>,
    pub block: Option<Block<'b>>,
}

impl Call<'_, '_> {
    /// An argument that was left out is undef.
    pub fn value(&self, index: usize) -> &Value {
        self.arguments.get(index).unwrap_or(&Value::Undef)
    }

    /// Moves an argument out, which lets a collection that nothing else holds be changed in place.
    pub fn take(&mut self, index: usize) -> Value {
        self.arguments.get_mut(index).map(std::mem::take).unwrap_or_default()
    }

    /// The arguments from `index` on.
    pub fn rest(&self, index: usize) -> &[Value] {
        self.arguments.get(index..).unwrap_or_default()
    }

    pub fn str(&self, index: usize) -> Result<&str> {
        self.typed(index, "a String", Value::as_str)
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        self.typed(index, "an Integer", Value::as_int)
    }

    pub fn array(&self, index: usize) -> Result<&[Value]> {
        self.typed(index, "an Array", Value::as_array)
    }

    pub fn hash(&self, index: usize) -> Result<&Hash> {
        self.typed(index, "a Hash", Value::as_hash)
    }

    pub fn items(&self, index: usize) -> Result<Items> {
        self.typed(index, "Iterable", values::iterate)
    }

    fn typed<'a, T>(&'a self, index: usize, kind: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Result<T> {
        let value = self.value(index);
        read(value)
            .ok_or_else(|| Error::new(format!("argument {} must be {kind}, not {}", index + 1, value.type_name())))
    }

    pub fn yield_to(&mut self, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        let Some(block) = &self.block else { bail!("this function needs a block") };
        self.evaluator.call_block(block, arguments)
    }

    /// What the block makes of a value, or with no block the value itself.
    pub fn through_block(&mut self, value: Value) -> Result<Value> {
        if self.block.is_some() { self.yield_to([value]) } else { Ok(value) }
    }

    /// The most arguments that the block takes, or 0 with no block.
    pub fn block_arity(&self) -> usize {
        self.block.as_ref().map_or(0, |block| *block.arity().end())
    }
}
