//! Facts and addresses.

use std::net::IpAddr;

use itertools::Itertools;

use super::decline;
use super::hashes::child;
use crate::functions::prelude::*;

builtins!(
    /// A fact by its dotted path, or undef.
    #[example("fact('no.such.fact')", "undef")]
    fn fact(evaluator: &mut Evaluator, path: &str) -> Result<Option<Value>> {
        if path.contains('"') {
            return Err(decline());
        }
        let facts = evaluator.find_variable("facts").unwrap_or(&Value::Undef);
        let mut keys = path.split('.').filter(|key| !key.is_empty());
        Ok(keys.try_fold(facts, |parent, key| child(parent, &key.into())).cloned())
    }

    /// Whether a text is an IP address or network.
    #[example("is_ip_address('::1')", "true")]
    fn is_ip_address(text: &str) -> Result<bool> {
        Ok(network(text)?.is_some())
    }

    /// Whether a text is an IPv4 address or network.
    #[example("is_ipv4_address('10.0.0.0/8')", "true")]
    fn is_ipv4_address(text: &str) -> Result<bool> {
        Ok(network(text)?.is_some_and(|(address, _)| address.is_ipv4()))
    }

    /// Whether a text is an IPv6 address or network.
    #[example("is_ipv6_address('::1')", "true")]
    fn is_ipv6_address(text: &str) -> Result<bool> {
        Ok(network(text)?.is_some_and(|(address, _)| address.is_ipv6()))
    }

    /// Whether an address is in one of some networks.
    #[example("stdlib::ip_in_range('10.1.2.3', '10.0.0.0/8')", "true")]
    #[name = "stdlib::ip_in_range"]
    fn ip_in_range(address: &str, networks: OneOrMany<&str>) -> Result<bool> {
        let Some((address, None)) = network(address)? else { return Err(decline()) };
        let mut is_inside = false;
        for text in networks.each() {
            let (base, prefix) =
                network(text)?.filter(|(base, _)| base.is_ipv4() == address.is_ipv4()).ok_or_else(decline)?;
            is_inside |= (bits(base) ^ bits(address)).leading_zeros() >= prefix.unwrap_or(128);
        }
        Ok(is_inside)
    }

    /// Puts brackets around the IPv6 addresses, and drops repeats.
    #[example("enclose_ipv6(['::1', '*'])", "['[::1]', '*']")]
    fn enclose_ipv6(addresses: OneOrMany<&str>) -> Result<Value> {
        let enclosed = addresses.each().map(|text| match network(text)? {
            _ if text == "*" => Ok(text.to_owned()),
            Some((IpAddr::V4(_), _)) => Ok(text.to_owned()),
            // Ruby writes the other addresses of ::/80 with a dotted IPv4 part.
            Some((IpAddr::V6(address), None)) if !(2..1 << 48).contains(&address.to_bits()) => {
                Ok(format!("[{address}]"))
            }
            _ => Err(decline()),
        });
        Ok(Value::array(enclosed.collect::<Result<Vec<_>>>()?.into_iter().unique()))
    }
);

/// An address and the length of its prefix, or None for what is clearly neither. Ruby reads more forms than these.
pub fn network(text: &str) -> Result<Option<(IpAddr, Option<u32>)>> {
    let (host, prefix) = text.split_once('/').map_or((text, None), |(host, prefix)| (host, Some(prefix)));
    let Ok(address) = host.parse::<IpAddr>() else {
        let is_name = !host.contains([':', '\n']) && !host.chars().all(|c| c.is_ascii_digit() || c == '.');
        return if is_name { Ok(None) } else { Err(decline()) };
    };
    let Some(prefix) = prefix else { return Ok(Some((address, None))) };
    let longest = if address.is_ipv4() { 32 } else { 128 };
    let length = prefix.parse::<u32>().ok().filter(|length| *length <= longest && length.to_string() == prefix);
    Ok(Some((address, Some(length.ok_or_else(decline)?))))
}

/// The address's bits, from the highest down.
fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}
