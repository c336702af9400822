//! `IPAddr`, without zones.

use std::cmp::Ordering;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use itertools::Itertools;
use nix::libc::{AF_INET, AF_INET6, AF_UNSPEC};
use num_bigint::BigInt;

use super::big::as_big;
use super::{Call, Instance, Rows, bytes};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Cause, Outcome, Vm, raise, unsure};
use crate::interpreter::heap::IntoVal;
use crate::interpreter::value::{Object, Range, Val};

#[derive(Clone, Copy)]
pub struct Address {
    /// 32 or 128.
    width: u32,
    bits: u128,
    mask: u128,
}

pub const CONSTANTS: Rows = &[
    ("Socket::AF_INET", 0, |c| c.give(i64::from(AF_INET))),
    ("Socket::AF_INET6", 0, |c| c.give(i64::from(AF_INET6))),
    ("Socket::AF_UNSPEC", 0, |c| c.give(i64::from(AF_UNSPEC))),
    ("IPAddr::IN4MASK", 0, |c| c.give(i64::from(u32::MAX))),
    ("IPAddr::IN6MASK", 0, |c| c.give(BigInt::from(u128::MAX))),
];

pub const FUNCTIONS: Rows = &[
    ("IPAddr.new", 2, |c| {
        let width = match c.sure(i32::try_from(c.int_or(1, AF_UNSPEC.into())?).ok())? {
            AF_INET => Some(32),
            AF_INET6 => Some(128),
            other => c.require(other == AF_UNSPEC).map(|()| None)?,
        };
        match (c.argument(0)?, width) {
            (Val::Str(text), _) => {
                let address = Address::parse(&text.get())?;
                c.require(width.is_none_or(|width| width == address.width))?;
                c.give(address)
            }
            (number, Some(width)) => c.give(Address::of_number(number, width)?),
            (Val::Nil | Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Array(_) | Val::Hash(_), None) => {
                Err(raise(Class::AddressFamily, "address family must be specified"))
            }
            _ => Err(c.odd()),
        }
    }),
    ("IPAddr.new_ntoh", 1, |c| {
        let bytes = bytes::of(c, c.argument(0)?)?;
        c.require(matches!(bytes.len(), 4 | 16) && c.argument(0)?.as_library().is_some())?;
        c.give(Address::single(
            bytes.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
            bytes.len() as u32 * 8,
        ))
    }),
];

pub const ADDRESS: Rows = &[
    ("ipv4?", 0, |c| c.give(this(c)?.width == 32)),
    ("ipv6?", 0, |c| c.give(this(c)?.width == 128)),
    ("family", 0, |c| c.give(i64::from(if this(c)?.width == 32 { AF_INET } else { AF_INET6 }))),
    ("to_i", 0, |c| c.give(BigInt::from(this(c)?.bits))),
    ("to_string", 0, |c| c.give(this(c)?.in_full(this(c)?.bits))),
    ("netmask", 0, |c| c.give(this(c)?.in_full(this(c)?.mask))),
    ("prefix", 0, |c| c.give(i64::from(this(c)?.mask.count_ones()))),
    ("instance_variable_get", 1, |c| match c.name(0)?.as_str() {
        "@mask_addr" => c.give(BigInt::from(this(c)?.mask)),
        "@addr" => c.like("to_i"),
        _ => Err(c.odd()),
    }),
    ("hton", 0, |c| bytes::give(c, this(c)?.bits.to_be_bytes()[16 - this(c)?.width as usize / 8..].to_vec())),
    ("mask", 1, |c| match c.argument(0)? {
        Val::Str(text) => c.give(this(c)?.masked_by(&text.get())?),
        _ => c.give(this(c)?.with_prefix(c.int(0)?)?),
    }),
    ("&", 1, |c| with_bits(c, this(c)?.bits & this(c)?.coerce(c.argument(0)?)?.bits)),
    ("|", 1, |c| with_bits(c, this(c)?.bits | this(c)?.coerce(c.argument(0)?)?.bits)),
    ("~", 0, |c| with_bits(c, !this(c)?.bits & this(c)?.all())),
    (">>", 1, |c| with_bits(c, this(c)?.bits >> shift(c)?)),
    ("<<", 1, |c| with_bits(c, this(c)?.bits << shift(c)? & this(c)?.all())),
    ("succ", 0, |c| with_bits(c, c.sure(this(c)?.bits.checked_add(1))?)),
    ("to_range", 0, |c| {
        let own = this(c)?;
        let [first, last] = own.ends().map(|bits| c.vm.make(Address::single(bits, own.width)));
        c.give(Object::Range(Range { first, last, is_exclusive: false }))
    }),
    ("include?", 1, |c| {
        let (own, other) = (this(c)?, this(c)?.coerce(c.argument(0)?)?);
        c.give(own.width == other.width && own.ends()[0] <= other.ends()[0] && other.ends()[1] <= own.ends()[1])
    }),
    ("loopback?", 0, |c| is_within(c, &["127.0.0.0/8", "::1"])),
    ("private?", 0, |c| is_within(c, &["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"])),
    ("link_local?", 0, |c| is_within(c, &["169.254.0.0/16", "fe80::/10"])),
    ("ipv4_mapped?", 0, |c| c.give(this(c)?.bits >> 32 == 0xffff)),
    ("reverse", 0, |c| {
        let text = this(c)?.in_full(this(c)?.bits);
        c.give(match this(c)?.width {
            32 => text.rsplit('.').join(".") + ".in-addr.arpa",
            _ => text.chars().rev().filter(|&digit| digit != ':').join(".") + ".ip6.arpa",
        })
    }),
    ("ip6_arpa", 0, |c| c.require(this(c)?.width == 128).and_then(|()| c.like("reverse"))),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, Address> {
    if let Some(Instance::Address(address)) = c.this.as_library() { Ok(*address) } else { Err(c.odd()) }
}

fn with_bits<'a>(c: &Call<'a, '_>, bits: u128) -> Outcome<'a> {
    c.require(bits <= this(c)?.all())?;
    c.give(Address { bits, ..this(c)? })
}

fn shift<'a>(c: &Call<'a, '_>) -> Outcome<'a, usize> {
    c.sure(Some(c.count(0)?).filter(|&places| places < 128))
}

/// Rubies differ on an IPv4 address inside an IPv6 one.
fn is_within<'a>(c: &Call<'a, '_>, networks: &[&str]) -> Outcome<'a> {
    let own = this(c)?;
    c.require(own.bits >> 32 != 0xffff)?;
    let networks: Vec<_> = networks.iter().map(|text| Address::parse(text)).try_collect()?;
    c.give(networks.iter().any(|network| network.width == own.width && own.bits & network.mask == network.bits))
}

impl<'a> IntoVal<'a> for Address {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a> {
        vm.make(Instance::Address(self))
    }
}

impl Address {
    fn single(bits: u128, width: u32) -> Self {
        Self { width, bits, mask: u128::MAX >> (128 - width) }
    }

    fn of_number<'a>(number: Val<'a>, width: u32) -> Outcome<'a, Self> {
        let number = match number.as_library() {
            Some(Instance::Address(other)) => other.bits.into(),
            _ => as_big(number).ok_or_else(|| unsure(format!("an address made of {}", number.class_name())))?,
        };
        let address = u128::try_from(number).ok().map(|bits| Self::single(bits, width));
        address.filter(|it| it.bits <= it.mask).ok_or_else(|| raise(Class::InvalidAddress, "invalid address"))
    }

    fn parse<'a>(text: &str) -> Outcome<'a, Self> {
        let (host, mask) = text.split_once('/').map_or((text, None), |(host, mask)| (host, Some(mask)));
        if host.contains('%') {
            return Err(unsure("an address with a zone"));
        }
        let bare = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
        // Before an IPv4 part, `::` must stand for two groups or more where it comes first.
        let is_crowded = bare.contains('.') && bare.matches(':').count() > 6;
        let address = match (host.parse::<Ipv4Addr>(), bare.parse::<Ipv6Addr>()) {
            (Ok(address), _) => Self::single(address.to_bits().into(), 32),
            (_, Ok(address)) if !is_crowded => Self::single(address.to_bits(), 128),
            _ => return Err(raise(Class::InvalidAddress, "invalid address")),
        };
        mask.map_or(Ok(address), |mask| address.masked_by(mask))
    }

    /// By the length of a prefix, or by an address such as `255.0.0.0`.
    fn masked_by<'a>(self, text: &str) -> Outcome<'a, Self> {
        if text.contains('/') {
            return Err(unsure("a mask that has a mask"));
        }
        let length = if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            text.parse::<i64>().ok().filter(|length| length.to_string() == text)
        } else {
            let mask = Self::parse(text)?;
            let ones = (mask.bits << (128 - mask.width)).leading_ones();
            (mask.width == self.width && ones == mask.bits.count_ones()).then_some(ones.into())
        };
        self.with_prefix(length.unwrap_or(-1))
    }

    fn with_prefix<'a>(self, length: i64) -> Outcome<'a, Self> {
        let dropped = u32::try_from(length).ok().and_then(|kept| self.width.checked_sub(kept));
        let dropped = dropped.ok_or_else(|| raise(Class::InvalidPrefix, "invalid length"))?;
        let mask = u128::MAX.checked_shl(dropped).unwrap_or(0) & self.all();
        Ok(Self { bits: self.bits & mask, mask, ..self })
    }

    fn coerce<'a>(self, other: Val<'a>) -> Outcome<'a, Self> {
        match (other, other.as_library()) {
            (_, Some(Instance::Address(other))) => Ok(*other),
            (Val::Str(text), _) => Self::parse(&text.get()),
            (Val::Nil, _) => Ok(Self::single(0, self.width)),
            _ => Self::of_number(other, self.width),
        }
    }

    pub(super) fn compare<'a>(self, other: Val<'a>) -> Outcome<'a, Option<Ordering>> {
        match self.coerce(other) {
            Ok(other) => Ok((self.width == other.width).then(|| self.bits.cmp(&other.bits))),
            Err(stop) if matches!(stop.cause, Cause::Raised(_)) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn up_to<'a>(self, vm: &Vm<'a>, last: Self, most: usize) -> Outcome<'a, Vec<Val<'a>>> {
        let address = |bits| vm.reserve(1).map(|()| vm.make(Self { bits, ..self }));
        (self.bits..=last.bits).take(most).map(address).collect()
    }

    fn all(self) -> u128 {
        u128::MAX >> (128 - self.width)
    }

    fn ends(self) -> [u128; 2] {
        [self.bits & self.mask, self.bits | (self.all() ^ self.mask)]
    }

    /// An address of this family, with no zero left out.
    fn in_full(self, bits: u128) -> String {
        match self.width {
            32 => Ipv4Addr::from_bits(bits as u32).to_string(),
            _ => Ipv6Addr::from_bits(bits).segments().iter().map(|group| format!("{group:04x}")).join(":"),
        }
    }

    pub(super) fn inspect(self) -> String {
        let version = if self.width == 32 { 4 } else { 6 };
        format!("#<IPAddr: IPv{version}:{}/{}>", self.in_full(self.bits), self.in_full(self.mask))
    }
}

impl fmt::Display for Address {
    /// Ruby ends an IPv6 address with an IPv4 one wherever just two groups follow `::` or `::ffff:`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (long, short) = (Ipv6Addr::from_bits(self.bits), Ipv4Addr::from_bits(self.bits as u32));
        match long.segments() {
            _ if self.width == 32 => short.fmt(f),
            [0, 0, 0, 0, 0, 0, (1..), _] => write!(f, "::{short}"),
            _ => long.fmt(f),
        }
    }
}
