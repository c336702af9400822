//! Integers of 64 bits, floats and `Math`.

use super::{Call, Library, Rows, library};
use crate::format;
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, raise};
use crate::interpreter::value::{Object, Val};

pub const NUMERIC: Rows = &[
    ("+", 1, |c| arithmetic(c, i64::checked_add, |a, b| a + b)),
    ("-", 1, |c| arithmetic(c, i64::checked_sub, |a, b| a - b)),
    ("*", 1, |c| arithmetic(c, i64::checked_mul, |a, b| a * b)),
    ("/", 1, |c| refuse_zero(c).and_then(|()| arithmetic(c, floor_divide, |a, b| a / b))),
    ("% modulo", 1, |c| refuse_zero(c).and_then(|()| arithmetic(c, modulo, float_modulo))),
    ("** pow", 1, |c| match arithmetic(c, |a, b| a.checked_pow(b.try_into().ok()?), f64::powf)? {
        Val::Float(complex) if complex.is_nan() => Err(c.odd()),
        power => Ok(power),
    }),
    ("fdiv", 1, |c| c.give(float(c, c.this)? / float(c, c.argument(0)?)?)),
    ("-@", 0, |c| unary(c, i64::checked_neg, |a| -a)),
    ("+@", 0, |c| Ok(c.this)),
    ("abs magnitude", 0, |c| unary(c, i64::checked_abs, f64::abs)),
    ("to_f", 0, |c| c.give(float(c, c.this)?)),
    ("to_i to_int truncate", 0, |c| whole(c, c.this, f64::trunc)),
    ("floor", 1, |c| rounded(c, f64::floor)),
    ("ceil", 1, |c| rounded(c, f64::ceil)),
    ("round", 1, |c| rounded(c, f64::round)),
    ("zero?", 0, |c| c.give(float(c, c.this)? == 0.0)),
    ("nonzero?", 0, |c| c.give((float(c, c.this)? != 0.0).then_some(c.this))),
    ("positive?", 0, |c| c.give(float(c, c.this)? > 0.0)),
    ("negative?", 0, |c| c.give(float(c, c.this)? < 0.0)),
    ("finite?", 0, |c| c.give(float(c, c.this)?.is_finite())),
    ("integer?", 0, |c| c.give(matches!(c.this, Val::Int(_)))),
];

pub const FLOAT: Rows = &[
    ("nan?", 0, |c| c.give(float(c, c.this)?.is_nan())),
    ("infinite?", 0, |c| c.give(Some(float(c, c.this)?).filter(|it| it.is_infinite()).map(|it| it.signum() as i64))),
];

pub const INTEGER: Rows = &[
    ("to_s inspect", 1, |c| c.give(format::int_to_s(this(c)?, radix(c, 0)?))),
    ("chr", 0, library::of_byte),
    ("ord", 0, |c| Ok(c.this)),
    ("even?", 0, |c| c.give(this(c)? % 2 == 0)),
    ("odd?", 0, |c| c.give(this(c)? % 2 != 0)),
    ("succ next", 0, |c| c.give(c.sure(this(c)?.checked_add(1))?)),
    ("pred", 0, |c| c.give(c.sure(this(c)?.checked_sub(1))?)),
    ("div", 1, |c| binary(c, floor_divide)),
    ("remainder", 1, |c| binary(c, i64::checked_rem)),
    ("divmod", 1, |c| c.int(0).and_then(|_| c.give(vec![binary(c, floor_divide)?, binary(c, modulo)?]))),
    ("gcd", 1, |c| binary(c, gcd)),
    ("lcm", 1, |c| binary(c, |a, b| a.checked_div(gcd(a, b)?)?.checked_mul(b)?.checked_abs())),
    ("[]", 1, |c| c.give(this(c)? >> c.count(0)?.min(63) & 1)),
    ("digits", 0, |c| {
        c.require(this(c)? >= 0)?;
        c.give_all(this(c)?.to_string().bytes().rev().map(|digit| i64::from(digit - b'0')))
    }),
    ("&", 1, |c| binary(c, |a, b| Some(a & b))),
    ("|", 1, |c| binary(c, |a, b| Some(a | b))),
    ("^", 1, |c| binary(c, |a, b| Some(a ^ b))),
    ("~", 0, |c| c.give(!this(c)?)),
    ("<<", 1, |c| binary(c, |a, b| a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?))),
    (">>", 1, |c| binary(c, |a, b| a.checked_shr(b.try_into().ok()?))),
    ("bit_length", 0, |c| c.give(i64::from(i64::BITS - this(c)?.max(!this(c)?).leading_zeros()))),
    ("times", 0, |c| c.yield_each(0..this(c)?)),
    ("upto", 1, |c| c.yield_each(this(c)?..=c.int(0)?)),
    ("downto", 1, |c| c.yield_each((c.int(0)?..=this(c)?).rev())),
    ("step", 2, |c| {
        let (limit, step) = (c.int(0)?, c.sure(Some(c.int_or(1, 1)?).filter(|&step| step != 0))?);
        let numbers = std::iter::successors(Some(this(c)?), |number| number.checked_add(step));
        c.yield_each(numbers.take_while(|&number| if step > 0 { number <= limit } else { number >= limit }))
    }),
];

pub const CONSTANTS: Rows =
    &[("Float::INFINITY", 0, |c| c.give(f64::INFINITY)), ("Math::PI", 0, |c| c.give(std::f64::consts::PI))];

pub const MATH: Rows = &[
    ("Math.sqrt", 1, |c| math(c, f64::sqrt)),
    ("Math.log", 1, |c| math(c, f64::ln)),
    ("Math.log2", 1, |c| math(c, f64::log2)),
    ("Math.log10", 1, |c| math(c, f64::log10)),
    ("Math.exp", 1, |c| math(c, f64::exp)),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, i64> {
    c.as_int(c.this)
}

fn float<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, f64> {
    c.sure(value.as_float())
}

pub fn radix<'a>(c: &Call<'a, '_>, index: usize) -> Outcome<'a, u32> {
    c.sure(c.int_or(index, 10)?.try_into().ok().filter(|radix| (2..=36).contains(radix)))
}

fn math<'a>(c: &Call<'a, '_>, function: fn(f64) -> f64) -> Outcome<'a> {
    c.give(c.sure(Some(function(float(c, c.argument(0)?)?)).filter(|result| !result.is_nan()))?)
}

fn unary<'a>(c: &Call<'a, '_>, on_integer: fn(i64) -> Option<i64>, on_float: fn(f64) -> f64) -> Outcome<'a> {
    match c.this {
        Val::Int(number) => c.give(c.sure(on_integer(number))?),
        other => c.give(on_float(float(c, other)?)),
    }
}

fn binary<'a>(c: &Call<'a, '_>, operation: fn(i64, i64) -> Option<i64>) -> Outcome<'a> {
    match c.argument(0)? {
        Val::Int(other) if let Some(result) = operation(this(c)?, other) => Ok(Val::Int(result)),
        _ => library::big_operation(c, c.method.name),
    }
}

fn arithmetic<'a>(
    c: &Call<'a, '_>,
    on_integers: fn(i64, i64) -> Option<i64>,
    on_floats: fn(f64, f64) -> f64,
) -> Outcome<'a> {
    match (c.this, c.argument(0)?) {
        (Val::Int(_), Val::Int(_) | Val::Object(Object::Library(Library::Big(_)))) => binary(c, on_integers),
        (_, other @ (Val::Nil | Val::Str(_))) => {
            Err(raise(Class::TypeError, format!("{} cannot be used as a number", other.class_name())))
        }
        (a, b) => c.give(on_floats(float(c, a)?, float(c, b)?)),
    }
}

fn refuse_zero<'a>(c: &Call<'a, '_>) -> Outcome<'a, ()> {
    match (c.this, c.argument(0)?) {
        (Val::Int(_), Val::Int(0)) => Err(raise(Class::ZeroDivisionError, "divided by 0")),
        _ => Ok(()),
    }
}

fn floor_divide(a: i64, b: i64) -> Option<i64> {
    Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

fn modulo(a: i64, b: i64) -> Option<i64> {
    a.checked_sub(floor_divide(a, b)?.checked_mul(b)?)
}

fn gcd(a: i64, b: i64) -> Option<i64> {
    if b == 0 { a.checked_abs() } else { gcd(b, a.checked_rem(b)?) }
}

fn float_modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if b * remainder < 0.0 { remainder + b } else { remainder }
}

pub fn whole<'a>(c: &Call<'a, '_>, value: Val<'a>, round: fn(f64) -> f64) -> Outcome<'a> {
    match value {
        Val::Int(_) => Ok(value),
        Val::Float(number) if number.abs() < 9e18 => c.give(round(number) as i64),
        _ => Err(c.odd()),
    }
}

/// `round`, `floor` and `ceil`, to so many decimal places.
fn rounded<'a>(c: &Call<'a, '_>, round: fn(f64) -> f64) -> Outcome<'a> {
    match (c.this, c.int_or(0, 0)?) {
        (Val::Int(_), 0..) | (_, 0) => whole(c, c.this, round),
        (Val::Int(number), places @ -12..0) if number.unsigned_abs() < 1 << 48 => {
            let unit = 10i64.pow(-places as u32);
            c.give(round(number as f64 / unit as f64) as i64 * unit)
        }
        (Val::Float(number), places @ 1..=8) if number.abs() < 1e6 => {
            let scale = 10f64.powi(places as i32);
            let scaled = number * scale;
            // Close to a boundary, Ruby corrects for the error of the multiplication in ways of its own.
            let is_clear = round(scaled.next_down()) == round(scaled.next_up()) || (number * 1024.0).fract() == 0.0;
            c.give(c.sure(is_clear.then(|| round(scaled) / scale))?)
        }
        _ => Err(c.odd()),
    }
}
