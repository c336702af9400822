//! `IPAddr`, for single addresses in their usual spellings.

use std::net::IpAddr;

use super::{Call, Rows};
use crate::erb::class::Class;
use crate::erb::eval::{Outcome, raise};
use crate::erb::value::{Object, Val};

pub const FUNCTIONS: Rows = &[
    ("IPAddr.new", 1, |c| {
        let text = c.str(0)?;
        match text.parse::<IpAddr>() {
            // Ruby has its own rules for an IPv4 address inside an IPv6 one.
            Ok(address) if address.is_ipv4() || !text.contains('.') => Ok(c.vm.make(Object::Address(address))),
            _ if is_surely_no_address(&text) => Err(raise(Class::InvalidAddress, "invalid address")),
            _ => Err(c.odd()),
        }
    }),
    // Code that also runs on old Rubies asks for the exception classes.
    ("IPAddr.const_defined?", 1, |c| c.sure(Class::named(&format!("IPAddr::{}", c.str(0)?))).and(c.give(true))),
];

pub const ADDRESS: Rows = &[
    ("ipv4?", 0, |c| c.give(address(c)?.is_ipv4())),
    ("ipv6?", 0, |c| c.give(address(c)?.is_ipv6())),
    ("to_s", 0, |c| c.give(ipv4(c)?.to_string())),
    ("to_i", 0, |c| c.give(i64::from(ipv4(c)?.to_bits()))),
];

/// A host name, `*`, or anything with a port. Masks, zones and brackets have rules that are left to Ruby.
fn is_surely_no_address(text: &str) -> bool {
    text.matches(':').count() < 2
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "*.-_:".contains(c))
        && text.chars().any(|c| !c.is_ascii_digit() && c != '.')
}

fn address<'a>(c: &Call<'a, '_>) -> Outcome<'a, IpAddr> {
    if let Val::Object(Object::Address(address)) = c.this { Ok(*address) } else { Err(c.odd()) }
}

fn ipv4<'a>(c: &Call<'a, '_>) -> Outcome<'a, std::net::Ipv4Addr> {
    if let IpAddr::V4(address) = address(c)? { Ok(address) } else { Err(c.odd()) }
}
