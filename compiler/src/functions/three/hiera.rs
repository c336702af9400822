//! The functions that ask Hiera 1.

use crate::functions::parameters::{Call, Parameter};
use crate::functions::prelude::*;
use crate::hiera::{self, Merge};
use crate::values::Signature;

builtins!(
    /// The first value that Hiera has for a key. `$override` is a level, or an array of them, to try first.
    #[example("$a = 'b'\nhiera('absent', '%{a}c')", "'bc'")]
    fn hiera(evaluator: &mut Evaluator, question: Question) -> Result<Value> {
        question.ask(evaluator, &Merge::First)
    }

    /// The distinct items of the arrays and strings that all levels have for a key.
    #[example("hiera_array('absent', ['a'])", "['a']")]
    fn hiera_array(evaluator: &mut Evaluator, question: Question) -> Result<Value> {
        question.ask(evaluator, &Merge::Unique)
    }

    /// The hashes that all levels have for a key, merged as `:merge_behavior` says.
    #[example("hiera_hash('absent', 'none')", "'none'")]
    fn hiera_hash(evaluator: &mut Evaluator, question: Question) -> Result<Value> {
        question.ask(evaluator, &Merge::Hash)
    }

    /// Includes the classes that all levels list under a key.
    #[example("class a {}\nhiera_include('absent', ['a'])\ndefined(Class['a'])", "true")]
    fn hiera_include(evaluator: &mut Evaluator, question: Question) -> Result<()> {
        let classes = hiera_array(evaluator, question)?;
        evaluator.call_function("include", vec![classes])?;
        Ok(())
    }
);

/// The parameters that they all have.
pub struct Question<'a> {
    key: &'a str,
    default: Option<&'a Value>,
    top_levels: Option<&'a Value>,
}

impl Question<'_> {
    fn ask(&self, evaluator: &mut Evaluator, merge: &Merge) -> Result<Value> {
        hiera::one::hiera(evaluator, self.key, merge, self.default, self.top_levels)
    }
}

impl<'a> Parameter<'a> for Question<'a> {
    fn bind(call: &mut Call<'a>) -> Option<Self> {
        let question =
            Self { key: Parameter::bind(call)?, default: Parameter::bind(call)?, top_levels: Parameter::bind(call)? };
        Rest::<&Value>::bind(call)?;
        Some(question)
    }

    fn declare(_name: &str, signature: &mut Signature) {
        <&str>::declare("key", signature);
        Option::<&Value>::declare("default", signature);
        Option::<&Value>::declare("override", signature);
        Rest::<&Value>::declare("ignored", signature);
    }
}
