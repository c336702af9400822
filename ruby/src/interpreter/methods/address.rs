//! `IPAddr`, for single addresses in their usual spellings.

use std::net::IpAddr;

use super::{Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, raise};
use crate::interpreter::value::{Object, Val};

pub const FUNCTIONS: Rows = &[("IPAddr.new", 1, |c| {
    let text = c.str(0)?;
    match text.parse::<IpAddr>() {
        // Ruby has its own rules for an IPv4 address inside an IPv6 one.
        Ok(address) if address.is_ipv4() || !text.contains('.') => Ok(c.vm.make(Object::Address(address))),
        _ if is_surely_no_address(&text) => Err(raise(Class::InvalidAddress, "invalid address")),
        _ => Err(c.odd()),
    }
})];

pub const ADDRESS: Rows = &[
    ("ipv4?", 0, |c| c.give(address(c)?.is_ipv4())),
    ("ipv6?", 0, |c| c.give(address(c)?.is_ipv6())),
    ("to_s", 0, |c| match address(c)? {
        // Ruby has its own rules for writing an IPv4 address inside an IPv6 one.
        IpAddr::V6(address) if address.segments()[..5] == [0; 5] => Err(c.odd()),
        address => c.give(address.to_string()),
    }),
    ("mask", 1, |c| {
        let width: u32 = if address(c)?.is_ipv4() { 32 } else { 128 };
        let dropped = c.sure(u32::try_from(c.int(0)?).ok().and_then(|kept| width.checked_sub(kept)))?;
        with_bits(c, bits(address(c)?) & u128::MAX.checked_shl(dropped).unwrap_or(0))
    }),
    ("|", 1, |c| with_bits(c, bits(address(c)?) | bits(as_address(c, c.argument(0)?)?))),
    ("&", 1, |c| with_bits(c, bits(address(c)?) & bits(as_address(c, c.argument(0)?)?))),
    ("to_i", 0, |c| c.give(i64::from(ipv4(c)?.to_bits()))),
];

/// A host name, `*`, or anything with a port. Masks, zones and brackets have rules that are left to Ruby.
fn is_surely_no_address(text: &str) -> bool {
    text.matches(':').count() < 2
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "*.-_:".contains(c))
        && text.chars().any(|c| !c.is_ascii_digit() && c != '.')
}

fn address<'a>(c: &Call<'a, '_>) -> Outcome<'a, IpAddr> {
    as_address(c, c.this)
}

fn as_address<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, IpAddr> {
    if let Val::Object(Object::Address(address)) = value { Ok(*address) } else { Err(c.odd()) }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// Another address of the receiver's family.
fn with_bits<'a>(c: &Call<'a, '_>, bits: u128) -> Outcome<'a> {
    c.give(Object::Address(match address(c)? {
        IpAddr::V4(_) => IpAddr::V4(c.sure(u32::try_from(bits).ok())?.into()),
        IpAddr::V6(_) => IpAddr::V6(bits.into()),
    }))
}

fn ipv4<'a>(c: &Call<'a, '_>) -> Outcome<'a, std::net::Ipv4Addr> {
    if let IpAddr::V4(address) = address(c)? { Ok(address) } else { Err(c.odd()) }
}
