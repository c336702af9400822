//! Functions that write to the log, or end the compile.

use kukla_model::{Str, Value};

use super::{Builtin, Signatures};
use crate::eval::Level;
use crate::{Error, values};

fn joined(arguments: &[Value], text: impl Fn(&Value) -> Str) -> String {
    arguments.iter().map(text).collect::<Vec<_>>().join(" ")
}

macro_rules! log_functions {
    ($($item:ident: $name:literal => $level:ident,)+) => {$(
        pub(super) static $item: Builtin = Builtin {
            name: $name,
            signatures: Signatures::new(&["Any *$values"]),
            summary: concat!("Writes its arguments to the compiler's log, at the level `", $name, "`."),
            example: (concat!($name, "('disk', 'low')"), "undef"),
            run: |call| {
                call.evaluator.log(Level::$level, joined(&call.arguments, values::text));
                Ok(Value::Undef)
            },
        };
    )+};
}

log_functions! {
    DEBUG: "debug" => Debug,
    INFO: "info" => Info,
    NOTICE: "notice" => Notice,
    WARNING: "warning" => Warning,
    ERR: "err" => Error,
    ALERT: "alert" => Error,
    EMERG: "emerg" => Error,
    CRIT: "crit" => Error,
}

pub(super) static FAIL: Builtin = Builtin {
    name: "fail",
    signatures: Signatures::new(&["Any *$values"]),
    summary: "Ends the compile with its arguments as the error.",
    example: ("if false { fail('unsupported system') }", "undef"),
    run: |call| Err(Error::new(joined(&call.arguments, values::text))),
};
