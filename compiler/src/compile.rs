//! One compile from start to end. This is where the evaluator gets its functions and its way to Ruby's types.

use std::sync::Arc;

use kukla_model::catalog::Edge;

use crate::catalog::{Compiled, CustomTypes, Explanation, Serialized};
use crate::error::Jump;
use crate::eval::{Evaluator, Setup};
use crate::inventory::Inventory;
use crate::loader::Environment;
use crate::message::Message;
use crate::node::Node;
use crate::{Result, bridge, functions};

pub const CUSTOM_TYPES: CustomTypes = CustomTypes { schema: bridge::type_schema, parse_title: bridge::parse_title };

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Answers for other nodes. It is asked only where `storeconfigs` is on, and by `puppetdb_query`.
    pub inventory: Option<Arc<dyn Inventory>>,
    /// Gets the warnings and notices, also those of a compile that fails. By default they go to the log.
    pub messages: Option<&'a dyn Fn(&Message)>,
    pub profile: bool,
}

/// Compiles a node's catalog. The calling thread needs a stack of [`crate::STACK_SIZE`].
pub fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Compiled> {
    with_evaluator(environment, node, &options, build)
}

/// Like [`compile`] and then [`Compiled::serialized`], but with no catalog in between.
pub fn compile_to_json(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Serialized> {
    with_evaluator(environment, node, &options, |evaluator| {
        evaluator.build_catalog()?;
        evaluator.catalog.take_json()
    })
}

/// Compiles, and adds what no catalog holds: an edge to each class from the class or node that first declared it.
pub fn outline(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<(Compiled, Vec<Edge>)> {
    with_evaluator(environment, node, &options, |evaluator| {
        Ok((build(evaluator)?, evaluator.catalog.class_declarations()))
    })
}

/// Compiles, and tells why a resource such as `File[/etc/motd]` is there and where its values came from.
pub fn explain(environment: &Arc<Environment>, node: &Node, reference: &str, options: Options) -> Result<Explanation> {
    with_evaluator(environment, node, &options, |evaluator| {
        evaluator.start_explaining();
        evaluator.build_catalog()?;
        evaluator.catalog.explanation(reference)
    })
}

/// Runs a job in the top scope of a compile in which no code has run yet. The job may be started again, if a
/// template turns out to need Ruby.
pub fn with_evaluator<T>(
    environment: &Arc<Environment>,
    node: &Node,
    options: &Options,
    mut job: impl FnMut(&mut Evaluator) -> Result<T>,
) -> Result<T> {
    loop {
        let inventory = options.inventory.clone();
        let setup = Setup { library: functions::find, custom_types: CUSTOM_TYPES, inventory, profile: options.profile };
        let mut evaluator = Evaluator::new(environment, node, setup)?;
        let result = environment.prefetching(|| job(&mut evaluator));
        // Each restart marks one more template, so this ends.
        if !result.as_ref().is_err_and(|error| matches!(error.jump, Some(Jump::Restart))) {
            evaluator.messages.messages.iter().for_each(options.messages.unwrap_or(&Message::trace));
            return result.and_then(|value| evaluator.check_misuses().map(|()| value));
        }
    }
}

fn build(evaluator: &mut Evaluator) -> Result<Compiled> {
    evaluator.build_catalog()?;
    Ok(Compiled { profile: evaluator.profile.take(), ..evaluator.catalog.take_catalog()? })
}
