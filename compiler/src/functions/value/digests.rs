//! Digests, and the random numbers that are seeded by one.

use kukla_model::checksum::Kind;
use kukla_model::value::RawText;
use kukla_ruby::format;

use super::legacy_argument;
use super::text::joined;
use crate::functions::prelude::*;
use crate::values::{self, Random, Timespan, Timestamp};

builtins!(
    /// Gives the MD5 digest of a string in hexadecimal.
    #[example("md5('abc')", "'900150983cd24fb0d6963f7d28e17f72'")]
    fn md5(text: Text) -> Result<Value> {
        hex_digest(&bytes_of(&text), "md5")
    }

    /// Gives the SHA-1 digest of a string in hexadecimal.
    #[example("sha1('abc')", "'a9993e364706816aba3e25717850c26c9cd0d89d'")]
    fn sha1(text: Text) -> Result<Value> {
        hex_digest(&bytes_of(&text), "sha1")
    }

    /// Gives the SHA-256 digest of a string in hexadecimal.
    #[example("sha256('abc')[0, 16]", "'ba7816bf8f01cfea'")]
    fn sha256(text: Text) -> Result<Value> {
        hex_digest(&bytes_of(&text), "sha256")
    }

    /// Gives the digest of a string by the algorithm in the setting `digest_algorithm`.
    #[example("digest('abc')[0, 16]", "'ba7816bf8f01cfea'")]
    fn digest(environment: &Environment, text: Text) -> Result<Value> {
        hex_digest(&bytes_of(&text), &environment.settings().digest_algorithm)
    }

    /// Picks a number from 0 to below the count that is always the same for one node and seed.
    #[example("fqdn_rand(60, 'backup') in Integer[0, 59].map |$minute| { $minute }", "true")]
    fn fqdn_rand(
        evaluator: &mut Evaluator,
        count: Variant<Numeric, &str>,
        seed: Option<&Value>,
        ignore_case: Option<&Value>,
        _ignored: Rest<&Value>,
    ) -> Result<i64> {
        let count = rand_count(&count)?;
        let facts = evaluator.variable_for_key("::facts", "networking").cloned().unwrap_or_default();
        let fqdn = match (facts.get("networking").and_then(|networking| networking.get("fqdn")), ignore_case) {
            (Some(Value::String(name)), Some(ignore_case)) if *ignore_case != Value::Bool(false) => {
                format::downcase(name).into()
            }
            (fqdn, _) => fqdn.cloned().into(),
        };
        let seed = joined(&[fqdn, count.into(), legacy_argument(seed.unwrap_or(&Value::Undef))], ":")?;
        Ok(Random::from_text(&seed).below(count.unsigned_abs()).cast_signed())
    }
);

instances! {
    Text = Type::variant([
        Type::STRING,
        Type::Undef,
        Type::Binary,
        Type::Regexp(None),
        SemVer::ty(),
        Type::SemVerRange,
        <&Timespan>::ty(),
        <&Timestamp>::ty(),
    ]);
}

pub fn rand_count(count: &Value) -> Result<i64> {
    let count = format::to_i(&format::to_s(count), 10).filter(|count| *count > 0);
    count.ok_or_else(|| Error::new("`fqdn_rand` needs a count of at least 1"))
}

fn bytes_of(text: &Value) -> Vec<u8> {
    text.as_rich::<RawText>().map_or_else(|| values::text(text).as_bytes().to_vec(), |raw| raw.bytes.to_vec())
}

pub fn hex_digest(bytes: &[u8], algorithm: &str) -> Result<Value> {
    let digest = Kind::named(algorithm).and_then(|kind| kind.of_content(bytes).ok());
    digest.map(Value::from).ok_or_else(|| Error::new(format!("the digest algorithm `{algorithm}` is not known")))
}
