//! `Digest`, and OpenSSL's digests, HMAC and PBKDF2.

use std::cell::RefCell;

use aws_lc_rs::{hmac, pbkdf2};
use base64::prelude::{BASE64_STANDARD, Engine};
use kukla_model::checksum::Kind;

use super::{Call, Instance, Rows, bytes};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub struct Digest {
    kind: Kind,
    /// For an HMAC.
    key: Option<Vec<u8>>,
    data: RefCell<Vec<u8>>,
}

/// A method's path in each class that is named after an algorithm.
macro_rules! of_each_class {
    ($($method:literal)+) => {
        concat!($(
            "Digest::MD5.", $method, " Digest::SHA1.", $method, " Digest::SHA2.", $method, " Digest::SHA256.", $method,
            " Digest::SHA384.", $method, " Digest::SHA512.", $method, " OpenSSL::Digest::MD5.", $method,
            " OpenSSL::Digest::SHA1.", $method, " OpenSSL::Digest::SHA256.", $method, " OpenSSL::Digest::SHA384.",
            $method, " OpenSSL::Digest::SHA512.", $method, " ",
        )+).trim_ascii_end()
    };
}

pub const FUNCTIONS: Rows = &[
    (of_each_class!("digest" "hexdigest" "base64digest"), 1, |c| finish(c, own_kind(c)?, None, &bytes_at(c, 0)?)),
    (of_each_class!("new"), 0, |c| start(c, own_kind(c)?, None)),
    ("OpenSSL::Digest.new", 1, |c| start(c, kind_of(c, c.argument(0)?)?, None)),
    ("OpenSSL::Digest.digest OpenSSL::Digest.hexdigest", 2, |c| {
        finish(c, named(c, &c.str(0)?)?, None, &bytes_at(c, 1)?)
    }),
    ("OpenSSL::HMAC.new", 2, |c| start(c, kind_of(c, c.argument(1)?)?, Some(bytes_at(c, 0)?))),
    ("OpenSSL::HMAC.digest OpenSSL::HMAC.hexdigest", 3, |c| {
        finish(c, kind_of(c, c.argument(0)?)?, Some(&bytes_at(c, 1)?), &bytes_at(c, 2)?)
    }),
    ("OpenSSL::KDF.pbkdf2_hmac", 2, |c| match c.options(1, ["salt", "iterations", "length", "hash"])? {
        [Some(salt), Some(rounds), Some(length), Some(hash)] => derive(c, [salt, rounds, length, hash]),
        _ => Err(c.odd()),
    }),
    ("OpenSSL::PKCS5.pbkdf2_hmac", 5, |c| derive(c, *c.sure(c.arguments.get(1..).and_then(<[_]>::first_chunk))?)),
];

pub const DIGEST: Rows = &[
    ("<< update", 1, |c| {
        this(c)?.data.borrow_mut().extend(bytes_at(c, 0)?);
        Ok(c.this)
    }),
    ("digest hexdigest base64digest to_s", 1, |c| {
        let Digest { kind, key, data } = this(c)?;
        if c.arguments.is_empty() {
            return finish(c, *kind, key.as_deref(), &data.borrow());
        }
        c.require(key.is_none() && c.method.name != "to_s")?;
        data.take();
        finish(c, *kind, None, &bytes_at(c, 0)?)
    }),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Digest> {
    if let Some(Instance::Digest(digest)) = c.this.as_library() { Ok(digest) } else { Err(c.odd()) }
}

fn bytes_at<'a>(c: &Call<'a, '_>, index: usize) -> Outcome<'a, Vec<u8>> {
    bytes::of(c, c.argument(index)?)
}

fn named<'a>(c: &Call<'a, '_>, name: &str) -> Outcome<'a, Kind> {
    c.sure(Kind::named(&name.to_ascii_lowercase()).filter(|kind| kind.is_whole_digest()))
}

/// The algorithm in the name of the class.
fn own_kind<'a>(c: &Call<'a, '_>) -> Outcome<'a, Kind> {
    match c.sure(c.method.name.rsplit([':', '.']).nth(1))? {
        "SHA2" => Ok(Kind::Sha256),
        name => named(c, name),
    }
}

/// An algorithm that is given by its name, or as a digest.
fn kind_of<'a>(c: &Call<'a, '_>, algorithm: Val<'a>) -> Outcome<'a, Kind> {
    match algorithm.as_library() {
        Some(Instance::Digest(Digest { kind, key: None, .. })) => Ok(*kind),
        _ => named(c, &c.as_str(algorithm)?),
    }
}

fn start<'a>(c: &Call<'a, '_>, kind: Kind, key: Option<Vec<u8>>) -> Outcome<'a> {
    c.give(Instance::Digest(Digest { kind, key, data: RefCell::default() }))
}

/// The digest in the form that the method's name asks for.
fn finish<'a>(c: &Call<'a, '_>, kind: Kind, key: Option<&[u8]>, data: &[u8]) -> Outcome<'a> {
    c.vm.reserve(16 + data.len() / 16)?;
    let digest = match key {
        Some(key) => hmac::sign(&hmac::Key::new(c.sure(keyed(kind))?.0, key), data).as_ref().to_vec(),
        None => c.sure(kind.of_content(data).ok().and_then(|digits| hex::decode(digits).ok()))?,
    };
    match c.method.name.rsplit('.').next() {
        Some("digest") => bytes::give(c, digest),
        Some("base64digest") => c.give(BASE64_STANDARD.encode(digest)),
        _ => c.give(hex::encode(digest)),
    }
}

fn keyed(kind: Kind) -> Option<(hmac::Algorithm, pbkdf2::Algorithm)> {
    Some(match kind {
        Kind::Sha1 => (hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, pbkdf2::PBKDF2_HMAC_SHA1),
        Kind::Sha256 => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
        Kind::Sha384 => (hmac::HMAC_SHA384, pbkdf2::PBKDF2_HMAC_SHA384),
        Kind::Sha512 => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        _ => return None,
    })
}

fn derive<'a>(c: &Call<'a, '_>, [salt, rounds, length, hash]: [Val<'a>; 4]) -> Outcome<'a> {
    let rounds = c.sure(u32::try_from(c.as_int(rounds)?).ok().and_then(std::num::NonZero::new))?;
    let length = c.sure(usize::try_from(c.as_int(length)?).ok().filter(|length| (1..=1024).contains(length)))?;
    c.vm.reserve((rounds.get() as usize).saturating_mul(length.div_ceil(16) * 4))?;
    let (algorithm, mut key) = (c.sure(keyed(kind_of(c, hash)?))?.1, vec![0; length]);
    pbkdf2::derive(algorithm, rounds, &bytes::of(c, salt)?, &bytes_at(c, 0)?, &mut key);
    bytes::give(c, key)
}
