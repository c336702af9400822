//! Digests and Base64.
//!
//! A raw digest is a binary string, which the interpreter has no methods for. So lowering allows one only as the
//! argument of another function here.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use kukla_model::checksum::Kind;

use super::{Call, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::{Object, Val};

pub const FUNCTIONS: Rows = &[
    ("Digest::MD5.hexdigest Digest::SHA1.hexdigest Digest::SHA256.hexdigest Digest::SHA512.hexdigest", 1, |c| {
        c.give(hex_digest(c)?)
    }),
    ("Digest::MD5.digest Digest::SHA1.digest Digest::SHA256.digest Digest::SHA512.digest", 1, |c| {
        c.give(Object::RawDigest(c.sure(hex::decode(hex_digest(c)?).ok())?))
    }),
    ("Base64.strict_encode64", 1, |c| c.give(BASE64_STANDARD.encode(bytes(c)?))),
    ("Base64.encode64", 1, |c| c.give(bytes(c)?.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").join(""))),
];

fn hex_digest<'a>(c: &Call<'a, '_>) -> Outcome<'a, String> {
    let kind = c.method.name.split([':', '.']).nth(2).and_then(|name| Kind::named(&name.to_ascii_lowercase()));
    c.sure(c.sure(kind)?.of_content(&bytes(c)?[..]).ok())
}

fn bytes<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<u8>> {
    let bytes = match c.argument(0)? {
        Val::Object(Object::RawDigest(raw)) => raw.clone(),
        _ => c.str(0)?.as_bytes().to_vec(),
    };
    c.vm.spend(bytes.len() / 16);
    Ok(bytes)
}
