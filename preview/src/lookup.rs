//! Looks a key up in Hiera, with the variables that a node's compile has.

use std::sync::Arc;

use kukla_compiler::hiera::{self, Merge, Trace};
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_compiler::{Error, Options, Result, StandIns, concealed, with_evaluator};

pub struct Lookup<'a> {
    pub key: &'a str,
    pub merge: Option<Merge>,
    pub decrypts: bool,
    /// The code may well fail on the very key in question. It is then told, and the lookup goes on.
    pub warn: &'a dyn Fn(&Error),
}

pub struct Answer {
    pub trace: Trace,
    /// What to say if the trace has no value.
    pub absence: Error,
}

impl Lookup<'_> {
    /// Runs the main manifests and the node's definition first.
    pub fn run(&self, environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Answer> {
        let stand_ins = (!self.decrypts).then(StandIns::default);
        with_evaluator(environment, node, &Options { stand_ins: stand_ins.as_ref(), ..options }, |evaluator| {
            if let Err(error) = evaluator.evaluate_main().and_then(|()| evaluator.evaluate_node()) {
                if error.jump.is_some() {
                    return Err(error);
                }
                (self.warn)(
                    &concealed(error, evaluator)
                        .note("the compile stops here, so this lookup does not see variables assigned later"),
                );
            }
            let trace =
                evaluator.in_node_scope(|evaluator| hiera::explain(evaluator, self.key, self.merge.as_ref()))?;
            Ok(Answer { trace, absence: hiera::no_value(evaluator, &[self.key]) })
        })
    }
}
