//! A built-in function, and the macro that makes one of a Rust function.

use kukla_model::settings::Dialect;
use kukla_model::{Hash, Str, Value};

use super::parameters::Call;
use super::value::legacy_argument;
use crate::Result;
use crate::eval::{Block, Evaluator};
use crate::values::Signature;

pub struct Builtin {
    pub name: &'static str,
    /// One sentence for the reference.
    pub summary: &'static str,
    /// Puppet code, and a literal for the value of its last line, if that has one. A test compiles and compares them.
    /// Hiera's backends have none, since only Hiera can give them their arguments.
    pub example: Option<(&'static str, &'static str)>,
    pub(super) overloads: &'static [Overload],
}

/// One Rust function.
pub(super) struct Overload {
    pub signature: fn() -> Signature,
    /// None if the call does not fit.
    pub run: fn(Call) -> Option<Result<Value>>,
    pub sees_scope: bool,
    pub gives_value: bool,
}

impl Builtin {
    pub fn invoke(&self, evaluator: &mut Evaluator, mut arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        let outcome = self.run(evaluator, &mut arguments, block);
        outcome.or_else(|| self.run_as_legacy(evaluator, &arguments, block)).unwrap_or_else(|| {
            let arity = block.map(|block| block.arity());
            Err(Signature::refusal(self.name, &self.signatures(), &arguments, arity.as_ref()))
        })
    }

    /// Runs the first overload that the call fits, if there is one.
    pub(super) fn run(
        &self,
        evaluator: &mut Evaluator,
        arguments: &mut [Value],
        block: Option<Block>,
    ) -> Option<Result<Value>> {
        self.overloads.iter().find_map(|overload| (overload.run)(Call::new(evaluator, arguments, block)))
    }

    /// These have Puppet's oldest API, so they get as text what is undef, a pattern, a version or a time.
    #[cold]
    fn run_as_legacy(
        &self,
        evaluator: &mut Evaluator,
        arguments: &[Value],
        block: Option<Block>,
    ) -> Option<Result<Value>> {
        if !matches!(self.name, "file" | "fqdn_rand" | "inline_template" | "sprintf" | "template")
            || evaluator.environment().dialect() == Dialect::Three
        {
            return None;
        }
        self.run(evaluator, &mut arguments.iter().map(legacy_argument).collect::<Vec<_>>(), block)
    }

    pub fn signatures(&self) -> Vec<Signature> {
        self.overloads.iter().map(|overload| (overload.signature)()).collect()
    }

    /// Whether a call with no block can read the caller's variables.
    pub fn sees_scope(&self) -> bool {
        self.overloads.iter().any(|overload| overload.sees_scope)
    }

    /// False for a function that only has effects, which Puppet 3 calls a statement.
    pub fn gives_value(&self) -> bool {
        self.overloads.iter().any(|overload| overload.gives_value)
    }
}

/// Defines functions, and lists them as the built-ins `ALL`.
///
/// Each has its sentence as its documentation, then `#[example(code, result)]`, and `#[name = ...]` if Rust cannot
/// spell its name. Its parameters are [`Parameter`](super::parameters::Parameter)s. A function that is marked
/// `#[overload]` is a further signature of the one before it.
macro_rules! builtins {
    ($(
        $(#[doc = $sentence:literal])+
        $(#[example($code:expr, $result:expr)])?
        $(#[name = $name:literal])?
        fn $function:ident $parameters:tt $(-> $returned:ty)? $body:block
        $(#[overload] fn $overload:ident $others:tt $(-> $other_returned:ty)? $other_body:block)*
    )+) => {
        $(
            pub fn $function $parameters $(-> $returned)? $body
            $(fn $overload $others $(-> $other_returned)? $other_body)*
        )+

        pub static ALL: &[$crate::functions::Builtin] = &[$($crate::functions::Builtin {
            name: [$($name,)? stringify!($function)][0],
            summary: concat!($($sentence),+).trim_ascii(),
            example: [$(Some(($code, $result)),)? None][0],
            overloads: &[
                builtins!(@overload $function $parameters $($returned)?),
                $(builtins!(@overload $overload $others $($other_returned)?),)*
            ],
        }),+];
    };
    (@overload $function:ident ($($parameter:ident: $kind:ty),* $(,)?) $($returned:ty)?) => {{
        #[allow(unused_imports, reason = "a function may have no parameters")]
        use $crate::functions::{builtin::Returned, parameters::Parameter};
        $crate::functions::builtin::Overload {
            signature: || $crate::functions::parameters::signature(&[$((stringify!($parameter), <$kind>::declare)),*]),
            run: |mut call| {
                let call = &mut call;
                $(let $parameter = <$kind>::bind(call)?;)*
                call.is_used_up().then(|| self::$function($($parameter),*).into_result())
            },
            sees_scope: (false $(|| <$kind>::IS_EVALUATOR)*) $(&& !<$kind>::IS_BLOCK)*,
            gives_value: <builtins!(@returned $($returned)?)>::IS_VALUE,
        }
    }};
    (@returned) => { () };
    (@returned $returned:ty) => { $returned };
}

/// What a built-in may return.
pub(super) trait Returned {
    const IS_VALUE: bool = true;

    fn into_result(self) -> Result<Value>;
}

impl Returned for () {
    const IS_VALUE: bool = false;

    fn into_result(self) -> Result<Value> {
        Ok(Value::Undef)
    }
}

impl<T: Returned> Returned for Result<T> {
    const IS_VALUE: bool = T::IS_VALUE;

    fn into_result(self) -> Result<Value> {
        self?.into_result()
    }
}

impl<T: Returned> Returned for Option<T> {
    fn into_result(self) -> Result<Value> {
        self.map_or(Ok(Value::Undef), T::into_result)
    }
}

macro_rules! returned {
    ($($kind:ty),+) => {$(
        impl Returned for $kind {
            fn into_result(self) -> Result<Value> {
                Ok(Value::from(self))
            }
        }
    )+};
}

returned!(bool, i64, usize, String, Str, Vec<Value>, Hash, crate::types::Type);

impl Returned for Value {
    fn into_result(self) -> Result<Value> {
        Ok(self)
    }
}
