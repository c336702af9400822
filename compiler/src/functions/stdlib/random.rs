//! Choices that look random and are the same on every compile.

use aws_lc_rs::digest;
use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;
use md5::{Digest, Md5};

use super::decline;
use crate::Result;
use crate::functions::{Builtin, Call, Signatures};
use crate::values::Random;

pub static ALL: &[&Builtin] = &[&SEEDED_RAND, &FQDN_ROTATE, &FQDN_RAND_STRING, &FQDN_UUID];

static SEEDED_RAND: Builtin = Builtin {
    name: "seeded_rand",
    signatures: Signatures::new(&["Integer[1] $limit, String $seed"]),
    summary: "An integer from 0 up to a limit, chosen by a seed.",
    example: ("seeded_rand(1, 'seed')", "0"),
    run: |call| Ok(below(call.int(0)?, call.str(1)?).into()),
};

static FQDN_ROTATE: Builtin = Builtin {
    name: "fqdn_rotate",
    signatures: Signatures::new(&["Variant[Array, String] $items, Variant[Integer, String] *$seeds"]),
    summary: "Rotates an array or a text by an amount that the node's name and the seeds choose.",
    example: ("fqdn_rotate(['b', 'a']).sort", "['a', 'b']"),
    run: |call| {
        let seed = format!("{}:{}", fqdn(call)?, joined(call.rest(1)));
        Ok(match call.value(0) {
            Value::Array(items) => rotated(items.to_vec(), &seed).into(),
            _ => String::from_iter(rotated(call.str(0)?.chars().collect(), &seed)).into(),
        })
    },
};

static FQDN_RAND_STRING: Builtin = Builtin {
    name: "fqdn_rand_string",
    signatures: Signatures::new(&[
        "Integer[1] $length, Optional[String] $characters?, Variant[Integer, String] *$seeds",
    ]),
    summary: "A text that the node's name and the seeds choose.",
    example: ("fqdn_rand_string(3, 'x')", "'xxx'"),
    run: |call| {
        const STANDARD: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        const MAX_LENGTH: i64 = 100_000;
        let characters: Vec<char> =
            call.value(1).as_str().filter(|given| !given.is_empty()).unwrap_or(STANDARD).chars().collect();
        let seeds: String = call.rest(2).iter().map(|seed| format!("{}:", format::to_s(seed))).collect();
        let length = Some(call.int(0)?).filter(|length| *length <= MAX_LENGTH).ok_or_else(decline)?;
        let mut text = String::new();
        for position in 1..=length {
            let arguments = vec![characters.len().into(), format!("{seeds}{position}").into()];
            let index = call.evaluator.call_function("fqdn_rand", arguments)?.as_int().unwrap_or_default();
            text.extend(characters.get(index as usize));
        }
        Ok(text.into())
    },
};

static FQDN_UUID: Builtin = Builtin {
    name: "fqdn_uuid",
    signatures: Signatures::new(&["String $name"]),
    summary: "The version 5 UUID of a domain name.",
    example: ("fqdn_uuid('example.com')", "'cfbff0d1-9375-5685-968c-48ce8b15ae17'"),
    run: |call| {
        let input = [uuid::Uuid::NAMESPACE_DNS.as_bytes(), call.str(0)?.as_bytes()].concat();
        let hash = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &input);
        let bytes = hash.as_ref().first_chunk().ok_or_else(decline)?;
        Ok(uuid::Builder::from_sha1_bytes(*bytes).into_uuid().to_string().into())
    },
};

fn below(limit: i64, seed: &str) -> i64 {
    Random::new(u128::from_be_bytes(Md5::digest(seed).into())).below(limit as u64) as i64
}

fn rotated<T>(mut items: Vec<T>, seed: &str) -> Vec<T> {
    if !items.is_empty() {
        let offset = below(items.len() as i64, seed);
        items.rotate_left(offset as usize);
    }
    items
}

fn joined(seeds: &[Value]) -> String {
    seeds.iter().map(format::to_s).join(":")
}

/// Version 9 moved from the legacy fact to the structured one.
fn fqdn(call: &Call) -> Result<String> {
    let fact = if super::version(call.evaluator.environment()) >= Some((9, 0)) {
        call.evaluator.find_variable("facts").and_then(|facts| facts.get("networking")?.get("fqdn"))
    } else {
        call.evaluator.find_variable("::fqdn")
    };
    fact.and_then(Value::as_str).map(str::to_owned).ok_or_else(decline)
}
