//! Functions that write to the log, or end the compile.

use itertools::Itertools;
use kukla_ruby::{format, undef};

use crate::functions::prelude::*;
use crate::message::Level;

builtins!(
    /// Writes its arguments to the compiler's log, at the level `debug`.
    #[example("debug('disk', 'low')", "")]
    fn debug(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Debug, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `info`.
    #[example("info('disk', 'low')", "")]
    fn info(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Info, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `notice`.
    #[example("notice('disk', 'low')", "")]
    fn notice(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Notice, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `warning`.
    #[example("warning('disk', 'low')", "")]
    fn warning(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Warning, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `err`.
    #[example("err('disk', 'low')", "")]
    fn err(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `alert`.
    #[example("alert('disk', 'low')", "")]
    fn alert(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `emerg`.
    #[example("emerg('disk', 'low')", "")]
    fn emerg(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, line(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `crit`.
    #[example("crit('disk', 'low')", "")]
    fn crit(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, line(&values));
    }

    /// Ends the compile with its arguments as the error.
    #[example("if false { fail('unsupported system') }", "")]
    fn fail(values: Rest<&Value>) -> Result<()> {
        Err(Error::new(values.iter().map(|value| format::to_s(&undef::to_ruby(value))).join(" ")))
    }
);

fn line(values: &[Value]) -> String {
    values.iter().flat_map(Value::flattened).map(|value| format::to_s(&undef::to_ruby(value))).join(" ")
}
