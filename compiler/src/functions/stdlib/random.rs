//! Choices that look random and are the same on every compile.

use aws_lc_rs::digest;
use itertools::Itertools;
use kukla_ruby::format;

use super::decline;
use crate::functions::prelude::*;
use crate::values::Random;

builtins!(
    /// An integer from 0 up to a limit, chosen by a seed.
    #[example("seeded_rand(1, 'seed')", "0")]
    fn seeded_rand(limit: AtLeast<1>, seed: &str) -> i64 {
        Random::from_text(seed).below(limit.0).cast_signed()
    }

    /// Rotates an array or a text by an amount that the node's name and the seeds choose.
    #[example("fqdn_rotate(['b', 'a']).sort", "['a', 'b']")]
    fn fqdn_rotate(evaluator: &mut Evaluator, value: Variant<&[Value], &str>, seeds: Seeds) -> Result<Value> {
        let seed = format!("{}:{}", fqdn(evaluator)?, seeds.iter().map(format::to_s).join(":"));
        Ok(match value.as_str() {
            Some(text) => String::from_iter(rotated(text.chars().collect(), &seed)).into(),
            None => rotated(items(&value).to_vec(), &seed).into(),
        })
    }

    /// A text that the node's name and the seeds choose.
    #[example("fqdn_rand_string(3, 'x')", "'xxx'")]
    fn fqdn_rand_string(
        evaluator: &mut Evaluator,
        length: AtLeast<1>,
        characters: Option<Optional<&str>>,
        seeds: Seeds,
    ) -> Result<String> {
        const STANDARD: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        const MAX_LENGTH: u64 = 100_000;
        if length.0 > MAX_LENGTH {
            return Err(decline());
        }
        let characters = characters.and_then(|given| given.0).filter(|given| !given.is_empty());
        let characters = characters.unwrap_or(STANDARD).chars().collect_vec();
        let seeds: String = seeds.iter().map(|seed| format!("{}:", format::to_s(seed))).collect();
        let mut text = String::new();
        for position in 1..=length.0 {
            let arguments = vec![characters.len().into(), format!("{seeds}{position}").into()];
            let index = evaluator.call_function("fqdn_rand", arguments)?.as_int().unwrap_or_default();
            text.extend(characters.get(index as usize));
        }
        Ok(text)
    }

    /// The version 5 UUID of a domain name.
    #[example("fqdn_uuid('example.com')", "'cfbff0d1-9375-5685-968c-48ce8b15ae17'")]
    fn fqdn_uuid(name: &str) -> Result<String> {
        let input = [uuid::Uuid::NAMESPACE_DNS.as_bytes(), name.as_bytes()].concat();
        let hash = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &input);
        let bytes = hash.as_ref().first_chunk().ok_or_else(decline)?;
        Ok(uuid::Builder::from_sha1_bytes(*bytes).into_uuid().to_string())
    }
);

type Seeds<'a> = Rest<'a, Variant<'a, i64, &'a str>>;

fn rotated<T>(mut items: Vec<T>, seed: &str) -> Vec<T> {
    if !items.is_empty() {
        let offset = Random::from_text(seed).below(items.len() as u64);
        items.rotate_left(offset as usize);
    }
    items
}

/// Version 9 moved from the legacy fact to the structured one.
fn fqdn(evaluator: &Evaluator) -> Result<String> {
    let fact = if super::version(evaluator.environment()) >= Some((9, 0)) {
        evaluator.find_variable("facts").and_then(|facts| facts.get("networking")?.get("fqdn"))
    } else {
        evaluator.find_variable("::fqdn")
    };
    fact.and_then(Value::as_str).map(str::to_owned).ok_or_else(decline)
}
