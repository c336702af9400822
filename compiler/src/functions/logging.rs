//! Functions that write to the log, or end the compile.

use itertools::Itertools;

use super::prelude::*;
use crate::issue::Issue;
use crate::message::Level;
use crate::values;

builtins!(
    /// Writes its arguments to the compiler's log, at the level `debug`.
    #[example("debug('disk', 'low')", "undef")]
    fn debug(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Debug, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `info`.
    #[example("info('disk', 'low')", "undef")]
    fn info(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Info, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `notice`.
    #[example("notice('disk', 'low')", "undef")]
    fn notice(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Notice, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `warning`.
    #[example("warning('disk', 'low')", "undef")]
    fn warning(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Warning, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `err`.
    #[example("err('disk', 'low')", "undef")]
    fn err(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `alert`.
    #[example("alert('disk', 'low')", "undef")]
    fn alert(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `emerg`.
    #[example("emerg('disk', 'low')", "undef")]
    fn emerg(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, joined(&values));
    }

    /// Writes its arguments to the compiler's log, at the level `crit`.
    #[example("crit('disk', 'low')", "undef")]
    fn crit(evaluator: &mut Evaluator, values: Rest<&Value>) {
        evaluator.log(Level::Error, joined(&values));
    }

    /// Ends the compile with its arguments as the error.
    #[example("if false { fail('unsupported system') }", "undef")]
    fn fail(values: Rest<&Value>) -> Result<()> {
        let is_plain =
            |value: &Value| matches!(value, Value::String(_) | Value::Int(_) | Value::Bool(_) | Value::Undef);
        Err(Error::new(joined(&values)).because(values.iter().all(is_plain).then(|| Issue::Said(joined(&values)))))
    }
);

fn joined(values: &[Value]) -> String {
    values.iter().map(values::text).join(" ")
}
