//! Integers beyond 64 bits, as IPv6 addresses and digests give them. They cannot be handed to Puppet.

use num_bigint::{BigInt, Sign};

use super::{Call, Instance, Rows};
use crate::interpreter::eval::{Outcome, Vm};
use crate::interpreter::heap::IntoVal;
use crate::interpreter::methods::number::radix;
use crate::interpreter::value::Val;

/// Longer numbers are left to Ruby, where a time limit applies.
const MAX_BITS: u64 = 1 << 14;

pub const BIG: Rows = &[
    ("+ - * / % ** & | ^ << >> div modulo pow", 1, |c| operate(c, c.method.name)),
    ("divmod", 1, |c| c.give(vec![operate(c, "/")?, operate(c, "%")?])),
    ("-@", 0, |c| c.give(-this(c)?)),
    ("~", 0, |c| c.give(!this(c)?)),
    ("abs", 0, |c| c.give(BigInt::from(this(c)?.magnitude().clone()))),
    ("succ next", 0, |c| c.give(this(c)? + 1)),
    ("pred", 0, |c| c.give(this(c)? - 1)),
    ("to_i to_int", 0, |c| Ok(c.this)),
    ("to_s", 1, |c| c.give(this(c)?.to_str_radix(radix(c, 0)?))),
    ("zero?", 0, |c| c.give(false)),
    ("positive?", 0, |c| c.give(this(c)?.sign() == Sign::Plus)),
    ("negative?", 0, |c| c.give(this(c)?.sign() == Sign::Minus)),
    ("even?", 0, |c| c.give(!this(c)?.bit(0))),
    ("odd?", 0, |c| c.give(this(c)?.bit(0))),
];

impl<'a> IntoVal<'a> for BigInt {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a> {
        vm.spend(self.bits() as usize / 64);
        i64::try_from(&self).map_or_else(|_| vm.make(Instance::Big(self)), Val::Int)
    }
}

/// An integer of any size.
pub fn as_big(value: Val<'_>) -> Option<BigInt> {
    match (value, value.as_library()) {
        (Val::Int(number), _) => Some(number.into()),
        (_, Some(Instance::Big(number))) => Some(number.clone()),
        _ => None,
    }
}

/// `String#to_i`, for a text of nothing but digits.
pub fn to_i<'a>(c: &Call<'a, '_>, text: &str, radix: u32) -> Outcome<'a> {
    c.require(text.len() as u64 <= MAX_BITS / 6 && text.chars().all(|digit| digit.is_digit(radix)))?;
    c.give(c.sure(BigInt::parse_bytes(text.as_bytes(), radix))?)
}

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, BigInt> {
    c.sure(as_big(c.this))
}

/// An operator between two integers, of which either or the result is too large for the usual way.
pub fn operate<'a>(c: &Call<'a, '_>, operator: &str) -> Outcome<'a> {
    let (a, b) = (this(c)?, c.sure(as_big(c.argument(0)?))?);
    let small = || c.sure(u32::try_from(&b).ok().filter(|&count| u64::from(count) <= MAX_BITS));
    let modulo = || c.require(b != BigInt::ZERO).map(|()| (&a % &b + &b) % &b);
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" | "div" => (&a - modulo()?) / &b,
        "%" | "modulo" => modulo()?,
        "**" | "pow" if a.bits() * u64::from(small()?) <= MAX_BITS => a.pow(small()?),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << small()?,
        ">>" => a >> small()?,
        _ => return Err(c.odd()),
    };
    c.require(result.bits() <= MAX_BITS)?;
    c.give(result)
}
