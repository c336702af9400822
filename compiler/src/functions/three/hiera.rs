//! The functions that ask Hiera 1.

use crate::functions::prelude::*;
use crate::hiera::{self, Merge};

builtins!(
    /// The first value that Hiera has for a key. `$override` is a level, or an array of them, to try first.
    #[example("$a = 'b'\nhiera('absent', '%{a}c')", "'bc'")]
    fn hiera(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
        _ignored: Rest<&Value>,
    ) -> Result<Value> {
        hiera::one::hiera(evaluator, key, &Merge::First, default, r#override)
    }

    /// The distinct items of the arrays and strings that all levels have for a key.
    #[example("hiera_array('absent', ['a'])", "['a']")]
    fn hiera_array(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
        _ignored: Rest<&Value>,
    ) -> Result<Value> {
        hiera::one::hiera(evaluator, key, &Merge::Unique, default, r#override)
    }

    /// The hashes that all levels have for a key, merged as `:merge_behavior` says.
    #[example("hiera_hash('absent', 'none')", "'none'")]
    fn hiera_hash(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
        _ignored: Rest<&Value>,
    ) -> Result<Value> {
        hiera::one::hiera(evaluator, key, &Merge::Hash, default, r#override)
    }

    /// Includes the classes that all levels list under a key.
    #[example("class a {}\nhiera_include('absent', ['a'])\ndefined(Class['a'])", "true")]
    fn hiera_include(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        r#override: Option<&Value>,
        _ignored: Rest<&Value>,
    ) -> Result<()> {
        let classes =
            hiera::one::hiera(evaluator, key, &Merge::Unique, default.filter(|it| it.is_truthy()), r#override)?;
        evaluator.call_function("include", vec![classes])?;
        Ok(())
    }
);
