//! One compile from start to end. This is where the evaluator gets its functions and its way to Ruby's types.

use std::rc::Rc;
use std::sync::Arc;

use kukla_model::catalog::Edge;
use kukla_model::settings::RubyMode;

use crate::catalog::{Compiled, CustomTypes, Explanation, Serialized};
use crate::comparison::compare_if_asked;
use crate::concealment::{self, StandIns};
use crate::error::{Fault, Jump};
use crate::eval::{Evaluator, Setup};
use crate::inventory::Inventory;
use crate::loader::Environment;
use crate::message::Message;
use crate::node::{FactSource, Node};
use crate::{Result, bridge, functions};

pub const CUSTOM_TYPES: CustomTypes = CustomTypes {
    schema: bridge::type_schema,
    parse_title: bridge::parse_title,
    is_added_by_provider: bridge::is_added_by_provider,
};

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Answers for other nodes. It is asked only where `storeconfigs` is on, and by `puppetdb_query`.
    pub inventory: Option<Arc<dyn Inventory>>,
    /// Gets the warnings and notices, also those of a compile that fails. By default they go to the log.
    pub messages: Option<&'a dyn Fn(&Message)>,
    /// For a result that a person is shown. Without it, encrypted values are decrypted.
    pub stand_ins: Option<&'a StandIns>,
    pub facts: Option<Rc<dyn FactSource>>,
    pub profile: bool,
}

/// Compiles a node's catalog. The calling thread needs a stack of [`crate::STACK_SIZE`].
pub fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Compiled> {
    compare_if_asked(environment, node, &options)?;
    with_evaluator(environment, node, &options, build)
}

/// Like [`compile`] and then [`Compiled::serialized`], but with no catalog in between.
pub fn compile_to_json(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Serialized> {
    compare_if_asked(environment, node, &options)?;
    with_evaluator(environment, node, &options, |evaluator| {
        evaluate(evaluator)?;
        evaluator.catalog.take_json()
    })
}

/// Compiles, and adds what no catalog holds: an edge to each class from the class or node that first declared it.
pub fn outline(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<(Compiled, Vec<Edge>)> {
    compare_if_asked(environment, node, &options)?;
    with_evaluator(environment, node, &options, |evaluator| {
        Ok((build(evaluator)?, evaluator.catalog.class_declarations()))
    })
}

/// Compiles, and tells why a resource such as `File[/etc/motd]` is there and where its values came from.
pub fn explain(environment: &Arc<Environment>, node: &Node, reference: &str, options: Options) -> Result<Explanation> {
    with_evaluator(environment, node, &options, |evaluator| {
        evaluator.start_explaining();
        evaluate(evaluator)?;
        evaluator.catalog.explanation(reference)
    })
}

/// Runs a job in the top scope of a compile in which no code has run yet. The job may be started again, if a
/// template turns out to need Ruby, or to word its error without what was decrypted.
pub fn with_evaluator<T>(
    environment: &Arc<Environment>,
    node: &Node,
    options: &Options,
    mut job: impl FnMut(&mut Evaluator) -> Result<T>,
) -> Result<T> {
    let (result, mut evaluator) = run(environment, node, options, &mut job)?;
    let secrets = &evaluator.hiera.secrets;
    let (has_decrypted, has_stand_ins) = (!secrets.decrypted.is_empty(), secrets.has_stand_ins);
    if has_decrypted {
        concealment::conceal_messages(&mut evaluator, concealment::decrypted_texts);
    }
    if let Some(stand_ins) = options.stand_ins {
        concealment::conceal_messages(&mut evaluator, concealment::all_texts);
        stand_ins.were_used.set(has_stand_ins);
        if let Some(location) = evaluator.stand_in_test.take() {
            stand_ins.tested_at.get_or_init(|| location);
        }
    }
    evaluator.messages.messages.iter().for_each(options.messages.unwrap_or(&Message::trace));
    result.map_err(|mut error| {
        let texts = concealment::all_texts(&evaluator);
        drop(evaluator);
        if has_decrypted && !matches!(error.fault, Fault::NoKey | Fault::Ciphertext) {
            let stand_ins = StandIns::default();
            let options = Options { stand_ins: Some(&stand_ins), ..options.clone() };
            // Ruby code may keep a stand-in, which no later node must get.
            let again = environment.twin().and_then(|twin| run(&Arc::new(twin), node, &options, &mut job));
            error = concealment::without_decrypted(error, again.and_then(|(result, _)| result).err(), &texts);
            error.issue = None;
        }
        if has_stand_ins {
            error = error.note("encrypted values were replaced by stand-ins, which may be why this fails");
        }
        concealment::reworded(error, |text| texts.hide(text))
    })
}

pub(crate) fn run<T>(
    environment: &Arc<Environment>,
    node: &Node,
    options: &Options,
    job: &mut impl FnMut(&mut Evaluator) -> Result<T>,
) -> Result<(Result<T>, Evaluator)> {
    let mut commands = bridge::Commands::default();
    loop {
        let setup = Setup {
            library: functions::find,
            custom_types: CUSTOM_TYPES,
            inventory: options.inventory.clone(),
            facts: options.facts.clone(),
            profile: options.profile,
        };
        let mut evaluator = Evaluator::new(environment, node, setup)?;
        evaluator.ruby.commands = commands;
        evaluator.hiera.secrets.wants_stand_ins = options.stand_ins.is_some();
        evaluator.ruby.guard.wants_worker = environment.settings().ruby_mode == RubyMode::Worker;
        let result = environment.prefetching(|| job(&mut evaluator));
        evaluator.check_facts()?;
        // Each restart marks one more template, so this ends.
        if !result.as_ref().is_err_and(|error| matches!(error.jump, Some(Jump::Restart))) {
            return Ok((result.and_then(|value| evaluator.check_misuses().map(|()| value)), evaluator));
        }
        commands = std::mem::take(&mut evaluator.ruby.commands).restarted();
    }
}

/// Runs all the code. The resources are still there afterwards, with the secrets that a preview's notices may quote.
fn evaluate(evaluator: &mut Evaluator) -> Result<()> {
    evaluator.build_catalog()?;
    evaluator.catalog.holds_secrets = !evaluator.hiera.secrets.decrypted.is_empty();
    if evaluator.hiera.secrets.wants_stand_ins {
        concealment::conceal_messages(evaluator, concealment::all_texts);
    }
    Ok(())
}

/// Runs all the code of a compile that [`with_evaluator`] has begun.
pub fn build(evaluator: &mut Evaluator) -> Result<Compiled> {
    evaluate(evaluator)?;
    Ok(Compiled { profile: evaluator.profile.take(), ..evaluator.catalog.take_catalog()? })
}
