//! Random numbers. Those from a seed are Ruby's own, bit for bit.

use std::cell::RefCell;

use super::big::as_big;
use super::{Call, Instance, Rows};
use crate::Random;
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;
use crate::question::CallQuestion;

pub type Generator = RefCell<Random>;

pub const FUNCTIONS: Rows = &[
    ("rand Kernel.rand Random.rand", 1, |c| c.give(below(c, &mut unseeded(c)?, 0)?)),
    ("Random.new", 1, |c| c.give(Instance::Random(Box::new(seeded(c)?.into())))),
    ("Puppet::Util.deterministic_rand_int", 2, |c| c.give(below(c, &mut seeded(c)?, 1)?)),
    ("Puppet::Util.deterministic_rand", 2, |c| c.give(below(c, &mut seeded(c)?, 1)?.to_string())),
];

pub const RANDOM: Rows = &[("rand", 1, |c| match c.this.as_library() {
    Some(Instance::Random(generator)) => c.give(below(c, &mut generator.borrow_mut(), 0)?),
    _ => Err(c.odd()),
})];

pub const ARRAY: Rows =
    &[("sample", 0, |c| c.give(shuffled(c)?.first().copied())), ("shuffle", 0, |c| c.give(shuffled(c)?))];

fn shuffled<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Val<'a>>> {
    let (mut items, mut random) = (c.items()?, unseeded(c)?);
    for last in (1..items.len()).rev() {
        items.swap(last, random.below(last as u64 + 1) as usize);
    }
    Ok(items)
}

/// Code in the compile's worker may have called `srand`, so that worker must go on with its numbers.
fn unseeded<'a>(c: &Call<'a, '_>) -> Outcome<'a, Random> {
    c.require(
        !c.vm.answer(CallQuestion::HasWorker).is_ok_and(|has_one| has_one.is_truthy()) && !c.vm.world.is_loading(),
    )?;
    c.vm.reserve(400)?;
    let mut seed = [0; 32];
    c.sure(aws_lc_rs::rand::fill(&mut seed).ok())?;
    Ok(Random::from_words(seed.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()))
}

fn seeded<'a>(c: &Call<'a, '_>) -> Outcome<'a, Random> {
    c.vm.reserve(400)?;
    Ok(Random::from_words(c.sure(as_big(c.argument(0)?))?.magnitude().to_u32_digits()))
}

fn below<'a>(c: &Call<'a, '_>, random: &mut Random, limit_at: usize) -> Outcome<'a, i64> {
    let limit = c.int(limit_at)?;
    c.require(limit > 0)?;
    Ok(random.below(limit.unsigned_abs()).cast_signed())
}
