//! Random numbers from a seed, which are the same on every compile.

use std::cell::RefCell;

use super::big::as_big;
use super::{Call, Instance, Rows};
use crate::Random;
use crate::interpreter::eval::Outcome;

pub type Generator = RefCell<Random>;

pub const FUNCTIONS: Rows = &[
    ("Random.new", 1, |c| c.give(Instance::Random(Box::new(seeded(c)?.into())))),
    ("Puppet::Util.deterministic_rand_int", 2, |c| c.give(below(c, &mut seeded(c)?, 1)?)),
    ("Puppet::Util.deterministic_rand", 2, |c| c.give(below(c, &mut seeded(c)?, 1)?.to_string())),
];

pub const RANDOM: Rows = &[("rand", 1, |c| match c.this.as_library() {
    Some(Instance::Random(generator)) => c.give(below(c, &mut generator.borrow_mut(), 0)?),
    _ => Err(c.odd()),
})];

fn seeded<'a>(c: &Call<'a, '_>) -> Outcome<'a, Random> {
    c.vm.reserve(400)?;
    Ok(Random::from_words(c.sure(as_big(c.argument(0)?))?.magnitude().to_u32_digits()))
}

fn below<'a>(c: &Call<'a, '_>, random: &mut Random, limit_at: usize) -> Outcome<'a, i64> {
    let limit = c.int(limit_at)?;
    c.require(limit > 0)?;
    Ok(random.below(limit.unsigned_abs()).cast_signed())
}
