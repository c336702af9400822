//! Digests, and the random numbers that are seeded by one.

use kukla_model::Value;
use kukla_model::checksum::Kind;
use kukla_ruby::format;
use md5::{Digest, Md5};

use super::legacy_argument;
use super::text::joined;
use crate::functions::{Builtin, Call, Signatures};
use crate::values::{self, Random};
use crate::{Error, Result, bail};

const TEXT: &[&str] = &["Variant[String, Undef, Binary, Regexp, SemVer, SemVerRange, Timespan, Timestamp] $text"];

pub(super) static MD5: Builtin = Builtin {
    name: "md5",
    signatures: Signatures::new(TEXT),
    summary: "Gives the MD5 digest of a string in hexadecimal.",
    example: ("md5('abc')", "'900150983cd24fb0d6963f7d28e17f72'"),
    run: |call| hex_digest(call, "md5"),
};

pub(super) static SHA1: Builtin = Builtin {
    name: "sha1",
    signatures: Signatures::new(TEXT),
    summary: "Gives the SHA-1 digest of a string in hexadecimal.",
    example: ("sha1('abc')", "'a9993e364706816aba3e25717850c26c9cd0d89d'"),
    run: |call| hex_digest(call, "sha1"),
};

pub(super) static SHA256: Builtin = Builtin {
    name: "sha256",
    signatures: Signatures::new(TEXT),
    summary: "Gives the SHA-256 digest of a string in hexadecimal.",
    example: ("sha256('abc')[0, 16]", "'ba7816bf8f01cfea'"),
    run: |call| hex_digest(call, "sha256"),
};

pub(super) static DIGEST: Builtin = Builtin {
    name: "digest",
    signatures: Signatures::new(TEXT),
    summary: "Gives the digest of a string by the algorithm in the setting `digest_algorithm`.",
    example: ("digest('abc')[0, 16]", "'ba7816bf8f01cfea'"),
    run: |call| hex_digest(call, &call.evaluator.environment().settings().digest_algorithm),
};

fn hex_digest(call: &Call, algorithm: &str) -> Result<Value> {
    let digest = Kind::named(algorithm).and_then(|kind| kind.of_content(values::text(call.value(0)).as_bytes()).ok());
    digest.map(Value::from).ok_or_else(|| Error::new(format!("the digest algorithm `{algorithm}` is not known")))
}

pub(super) static FQDN_RAND: Builtin = Builtin {
    name: "fqdn_rand",
    signatures: Signatures::new(&["Variant[Numeric, String] $count, Any $seed?, Any $ignore_case?, Any *$ignored"]),
    summary: "Picks a number from 0 to below the count that is always the same for one node and seed.",
    example: ("fqdn_rand(60, 'backup') in Integer[0, 59].map |$minute| { $minute }", "true"),
    run: |call| {
        let count = format::to_i(&format::to_s(call.value(0)), 10).unwrap_or_default();
        if count <= 0 {
            bail!("`fqdn_rand` needs a count of at least 1");
        }
        let facts = call.evaluator.variable("::facts").unwrap_or_default();
        let fqdn = facts.get("networking").and_then(|networking| networking.get("fqdn")).cloned().unwrap_or_default();
        let fqdn = match (&fqdn, call.arguments.get(2)) {
            (Value::String(name), Some(ignore_case)) if *ignore_case != Value::Bool(false) => {
                format::downcase(name).into()
            }
            _ => fqdn,
        };
        let seed = Md5::digest(joined(&[fqdn, count.into(), legacy_argument(call.value(1))], ":")?);
        Ok(Random::new(u128::from_be_bytes(seed.into())).below(count.unsigned_abs()).cast_signed().into())
    },
};
