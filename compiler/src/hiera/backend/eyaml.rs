//! hiera-eyaml: YAML whose strings may hold `ENC[PKCS7,...]`. Other methods, such as GPG, are left to their gems.

use std::sync::Arc;

use base64::Engine;
use kukla_model::{Hash, Str, Value};

use super::pkcs7::PrivateKey;
use super::{Format, data_file, not_found};
use crate::error::Fault;
use crate::hiera::Host;
use crate::hiera::interpolate;
use crate::loader::Environment;
use crate::source::Source;
use crate::values::literal;
use crate::values::secrets::stand_in;
use crate::{Error, Result, bail, memo_table};

memo_table!(
    /// By where the key came from, and the encoded value.
    Plaintexts: (String, Str) => Str
);
memo_table!(PrivateKeys: String => Arc<PrivateKey>);

/// All that has been decrypted in an environment, so that it can be hidden wherever it turns up.
pub fn decrypted(environment: &Environment) -> Vec<Str> {
    environment.all_memoized::<Plaintexts>()
}

/// The backend as a function, for a site's own backend to call.
pub fn eyaml_lookup_key(host: &mut impl Host, key: &str, options: &Value) -> Result<Value> {
    let Some(path) = options.get("path").and_then(Value::as_str) else { bail!("the options must have a `path`") };
    let data = data_file(host.environment(), path, Format::Yaml)?.unwrap_or_default();
    reveal(host, data.get(key).ok_or_else(not_found)?, options)
}

/// Decrypts a value's strings, then interpolates them.
pub fn reveal(host: &mut impl Host, value: &Value, options: &Value) -> Result<Value> {
    let plain = decrypt_value(host, value, options)?;
    interpolate(host, &plain)
}

pub fn has_ciphertext(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            text.lines().any(|line| line.split_once("ENC[").is_some_and(|(_, rest)| rest.contains(']')))
        }
        Value::Array(items) => items.iter().any(has_ciphertext),
        Value::Hash(entries) => entries.values().any(has_ciphertext),
        _ => false,
    }
}

pub fn decrypt_value(host: &mut impl Host, value: &Value, options: &Value) -> Result<Value> {
    Ok(match value {
        Value::String(text) if has_ciphertext(value) => decrypt_text(host, text, options)?.into(),
        Value::Array(items) => {
            items.iter().map(|item| decrypt_value(host, item, options)).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Hash(entries) => entries
            .iter()
            .map(|(key, value)| Ok((key.clone(), decrypt_value(host, value, options)?)))
            .collect::<Result<Hash>>()?
            .into(),
        _ => value.clone(),
    })
}

/// One line end is dropped from the result, since a folded block adds one.
fn decrypt_text(host: &mut impl Host, text: &str, options: &Value) -> Result<Str> {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("ENC[") {
        plain.push_str(before);
        match token(opened) {
            Some((method, encoded, after)) => {
                plain.push_str(&open_token(host, method, encoded, options)?);
                rest = after;
            }
            None => {
                plain.push_str("ENC[");
                rest = opened;
            }
        }
    }
    plain.push_str(rest);
    let line = plain.strip_suffix('\n').unwrap_or(&plain);
    Ok(line.strip_suffix('\r').unwrap_or(line).into())
}

/// Splits what follows `ENC[` into the method, the Base64 and the rest of the text.
fn token(opened: &str) -> Option<(Option<&str>, &str, &str)> {
    let word_end = opened.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let body = word_end.strip_prefix(',').filter(|_| word_end.len() < opened.len());
    let method = body.and_then(|_| opened.strip_suffix(word_end));
    let body = body.unwrap_or(opened);
    let after = body.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/= \n".contains(c));
    let encoded = body.strip_suffix(after).filter(|encoded| !encoded.is_empty())?;
    Some((method, encoded, after.strip_prefix(']')?))
}

/// The plain text, or its stand-in.
fn open_token(host: &mut impl Host, method: Option<&str>, encoded: &str, options: &Value) -> Result<Str> {
    let method = method.or_else(|| options.get("encrypt_method")?.as_str()).unwrap_or("PKCS7");
    let secrets = &mut host.hiera_mut().secrets;
    if secrets.wants_stand_ins {
        secrets.has_stand_ins = true;
        return Ok(stand_in(unfolded(encoded).as_bytes()));
    }
    let environment = host.environment();
    let plain = if method.eq_ignore_ascii_case("PKCS7") {
        let (origin, key) = private_key(environment, options).map_err(|error| error.of_kind(Fault::NoKey))?;
        decrypt(environment, &origin, &key, encoded)
    } else {
        let origin = format!("{method} {}", literal(options));
        environment.memo::<Plaintexts>(&(origin, Str::from(encoded)), || host.decrypt(method, encoded, options))
    };
    let plain = plain.map_err(|error| error.of_kind(Fault::Ciphertext))?;
    host.hiera_mut().secrets.decrypted.insert(plain.clone());
    Ok(plain)
}

fn unfolded(encoded: &str) -> String {
    encoded.replace([' ', '\n'], "")
}

/// An RSA operation takes as long as a small compile, so each secret is decrypted once per environment and key.
fn decrypt(environment: &Environment, origin: &str, key: &PrivateKey, encoded: &str) -> Result<Str> {
    environment.memo::<Plaintexts>(&(origin.to_owned(), Str::from(encoded)), || {
        let envelope = base64::engine::general_purpose::STANDARD.decode(unfolded(encoded));
        let envelope = envelope.map_err(|_| Error::new("an eyaml value is not valid Base64"))?;
        let bytes = key.decrypt(&envelope).map_err(|error| error.note(format!("the key is {origin}")))?;
        let text = str::from_utf8(&bytes).map_err(|_| Error::new("an eyaml value is not UTF-8 text once decrypted"))?;
        Ok(text.into())
    })
}

/// The key, and where it came from.
fn private_key(environment: &Environment, options: &Value) -> Result<(String, Arc<PrivateKey>)> {
    let option = |name| options.get(name).and_then(Value::as_str);
    let variable = option("pkcs7_private_key_env_var").and_then(|name| Some((name, std::env::var(name).ok()?)));
    let (origin, pem) = match variable {
        Some((name, pem)) => (format!("${name}"), Source::new(name, pem)),
        None => {
            let path = option("pkcs7_private_key").unwrap_or("./keys/private_key.pkcs7.pem");
            let missing = || Error::new(format!("the eyaml private key {path} does not exist"));
            (path.to_owned(), environment.read(path)?.ok_or_else(missing)?)
        }
    };
    let parse = || PrivateKey::from_pem(&pem.text).map(Arc::new).map_err(|error| error.note(format!("in {origin}")));
    let key = environment.memo::<PrivateKeys>(&origin, parse)?;
    Ok((origin, key))
}
