//! Functions that give text.

use itertools::Itertools;
use kukla_model::regex::Regex;
use kukla_model::settings::Dialect;
use kukla_model::value::RawText;
use kukla_ruby::format::{self, Separator};
use kukla_ruby::undef;

use crate::functions::prelude::*;
use crate::functions::value::{contents, hex_digest, joined, output, rand_count, regex, shell_words, substitute};
use crate::values::{Random, compare_versions};

builtins!(
    /// Formats values as Ruby's `sprintf` does; `%d` and `%f` read a string as a number.
    #[example("sprintf('%-4s%03d', 'ab', 010)", "'ab  008'")]
    fn sprintf(format: &str, values: Rest<&Value>) -> Result<String> {
        Ok(format::sprintf_in(Dialect::Three, format, &values.iter().map(undef::to_ruby).collect_vec())?)
    }

    /// Replaces the first match, or with the flag `G` all. The other flags are `E`, `I` and `M`.
    #[example(r"regsubst('10.0.3.7', '^(\d+)\.(\d+).*', '\2.\1')", "'0.10'")]
    fn regsubst(
        text: Variant<&str, ArrayOf<&str>>,
        pattern: Pattern,
        replacement: Variant<&str, HashOf<&str, &str>>,
        flags: Option<&str>,
        _encoding: Option<&str>,
    ) -> Result<Value> {
        substitute(&text, &pattern, &replacement, flags.unwrap_or_default())
    }

    /// Splits a string at each match of a regular expression, dropping empty fields at the end.
    #[example("split('a.b:c', '[.:]')", "['a', 'b', 'c']")]
    fn split(text: &str, pattern: Pattern) -> Result<Value> {
        Ok(Value::array(format::split(text, Separator::Regex(&regex(&pattern)?), 0)?))
    }

    /// Compares two version strings piece by piece, giving -1, 0 or 1.
    #[example("versioncmp(1.10, 1.9) > 0", "true")]
    fn versioncmp(a: &str, b: &str) -> i64 {
        compare_versions(a, b) as i64
    }

    /// Quotes each word for a Bourne shell, and joins the words with spaces.
    #[example("shellquote('echo', ['a b'])", r#"'echo "a b"'"#)]
    fn shellquote(words: Rest<&Value>) -> Result<String> {
        shell_words(&words)
    }

    /// Gives the MD5 digest of a string in hexadecimal.
    #[example("md5('abc')", "'900150983cd24fb0d6963f7d28e17f72'")]
    fn md5(text: Bytes) -> Result<Value> {
        hex_digest(bytes(&text), "md5")
    }

    /// Gives the SHA-1 digest of a string in hexadecimal.
    #[example("sha1('abc')", "'a9993e364706816aba3e25717850c26c9cd0d89d'")]
    fn sha1(text: Bytes) -> Result<Value> {
        hex_digest(bytes(&text), "sha1")
    }

    /// Gives the digest of a string by the algorithm in the setting `digest_algorithm`.
    #[example("digest('abc')", "'900150983cd24fb0d6963f7d28e17f72'")]
    fn digest(environment: &Environment, text: Bytes) -> Result<Value> {
        hex_digest(bytes(&text), &environment.settings().digest_algorithm)
    }

    /// Picks a number from 0 to below the count, as a string, that is always the same for one `$::fqdn` and seeds.
    #[example("fqdn_rand(1, 'backup')", "'0'")]
    fn fqdn_rand(evaluator: &mut Evaluator, count: Variant<&str, Numeric>, seeds: Rest<&Value>) -> Result<String> {
        let fqdn = evaluator.variable("::fqdn").unwrap_or_else(Value::nil);
        let seed = joined(&[undef::to_ruby(&Value::array([fqdn, seeds.to_vec().into()]))], ":")?;
        Ok(Random::from_text(&seed).below(rand_count(&count)?.unsigned_abs()).to_string())
    }

    /// Gives the text of the first file that exists. A name is absolute, or `module/file` for that module's `files`.
    #[example("file('site/missing', '/dev/null')", "''")]
    fn file(evaluator: &mut Evaluator, names: Rest<&str, 1>) -> Result<Value> {
        let bytes = contents(evaluator.environment(), &names.each().collect_vec())?;
        Ok(evaluator.raw_text(str::from_utf8(&bytes).map(Value::from).unwrap_or(Value::Binary(bytes))))
    }

    /// Runs a program on the compiling machine, in its own directory and with no shell, and gives its output.
    #[example("generate('/bin/echo', '-n', 'a', 1)", "'a 1'")]
    fn generate(evaluator: &mut Evaluator, program: &str, arguments: Rest<&Value>) -> Result<Value> {
        let words = arguments.iter().flat_map(Value::flattened).map(|word| format::to_s(&undef::to_ruby(word)));
        output(evaluator, program, words)
    }
);

/// Only Ruby code can pass a regex.
type Pattern<'a> = Variant<'a, &'a str, &'a Regex>;

type Bytes<'a> = Variant<'a, &'a str, &'a RawText, Binary<'a>>;

fn bytes(value: &Value) -> &[u8] {
    match value {
        Value::Binary(bytes) => bytes,
        _ if let Some(raw) = value.as_rich::<RawText>() => &raw.bytes,
        text => text.as_str().unwrap_or_default().as_bytes(),
    }
}
