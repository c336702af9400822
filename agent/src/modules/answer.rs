//! What a module's output means.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Str, Value};
use kukla_ruby::format::to_s;
use kukla_system::command::Output;

use super::arguments::fields;

#[derive(Debug)]
pub struct Answer {
    pub changed: bool,
    pub failed: bool,
    pub skipped: bool,
    pub message: Option<String>,
    /// The module's `rc`, or else its exit code.
    pub code: i64,
    /// Everything that the module said.
    pub fields: Value,
}

impl Answer {
    /// An error never quotes the output, which the caller may have to keep secret.
    pub fn parse(output: &Output) -> Result<Self> {
        let text = output.text();
        let text = text.trim_start_matches('\u{feff}');
        let fields = fields(text).or_else(|error| json_among_noise(text).map_or(Err(error), fields))?;
        let is_empty = fields.as_hash().is_none_or(|fields| fields.is_empty());
        ensure!(!is_empty || json_among_noise(text).is_some(), "it has no fields");
        let field = |name| fields.get(name).filter(|value| !value.is_undef()).map(|value| to_s(value).to_string());
        let flag = |name| field(name).map(|text| flag(name, &text)).transpose();
        let code = field("rc").map(|text| text.parse::<i64>().context("`rc` is not a whole number")).transpose()?;
        Ok(Self {
            changed: flag("changed")?.unwrap_or(false),
            failed: flag("failed")?.unwrap_or(code.is_some_and(|code| code != 0)) || output.code != 0,
            skipped: flag("skipped")?.unwrap_or(false),
            message: field("msg").filter(|message| !message.is_empty()),
            code: code.unwrap_or(output.code.into()),
            fields,
        })
    }

    /// Each is text, or an object with a message, which ansible-core 2.19 puts in an `event`.
    pub fn warnings(&self) -> impl Iterator<Item = Str> {
        let lists = ["warnings", "deprecations"].into_iter().filter_map(|name| self.fields.get(name));
        lists.flat_map(Value::flattened).filter(|warning| !warning.is_undef()).map(|warning| {
            let event = warning.get("event").unwrap_or(warning);
            to_s(event.get("msg").unwrap_or(event))
        })
    }
}

/// From the first line that opens an object to the last that closes one. A profile or a tool may print around it.
fn json_among_noise(text: &str) -> Option<&str> {
    let before = text.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('{'));
    let rest = &text[before.map(str::len).sum()..];
    let after = rest.split_inclusive('\n').rev().take_while(|line| !line.trim_end().ends_with('}'));
    Some(&rest[..rest.len() - after.map(str::len).sum::<usize>()]).filter(|json| !json.is_empty())
}

fn flag(name: &str, text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => bail!("`{name}` is neither true nor false"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(stdout: impl Into<Vec<u8>>, code: i32) -> Result<Answer> {
        Answer::parse(&Output { code, stdout: stdout.into(), stderr: Vec::new() })
    }

    #[test]
    fn json_and_pairs_mean_the_same() {
        for text in ["\n{\"changed\": true, \"msg\": \"a b\"}\n", "\u{feff}changed=True\r\nmsg='a b'\r\n"] {
            let answer = parse(text, 0).unwrap();
            assert_eq!((answer.changed, answer.failed, answer.message.as_deref()), (true, false, Some("a b")));
        }
    }

    #[test]
    fn a_module_fails_by_its_word_its_rc_or_its_exit_code() {
        let cases = [("failed=yes", 0), ("rc=3", 0), ("changed=no", 1), ("rc=3 failed=false", 0), ("{}", 0)];
        assert_eq!(cases.map(|(text, code)| parse(text, code).unwrap().failed), [true, true, true, false, false]);
    }

    #[test]
    fn noise_around_json_is_passed_over() {
        let answer = parse("Welcome!\n  {\"changed\": true,\n \"msg\": \"a\"}\nbye\n", 0).unwrap();
        assert_eq!((answer.changed, answer.message.as_deref()), (true, Some("a")));
    }

    #[test]
    fn a_warning_may_be_an_object() {
        let text = r#"{"warnings": ["a", {"msg": "b"}, {"event": {"msg": "c"}}], "deprecations": [{"msg": "d"}]}"#;
        assert_eq!(parse(text, 0).unwrap().warnings().collect::<Vec<_>>(), ["a", "b", "c", "d"]);
    }

    #[test]
    fn anything_else_is_no_answer() {
        let deep = "{\"a\":".repeat(10_000);
        for text in ["", "# note", "done", "[1]", "{}\n{}", "{} ok", "changed=maybe", "rc=x", "msg='a", &deep] {
            assert!(parse(text, 0).is_err(), "{text:.20}");
        }
    }

    proptest! {
        #[test]
        fn no_output_causes_a_panic(bytes: Vec<u8>, text in r#"(changed|rc|msg|[{}\[\]"':,= \\#\n]|-?[0-9]{1,22}|\PC)*"#) {
            for answer in [parse(bytes, 0), parse(text, 0)].into_iter().flatten() {
                prop_assert!(answer.fields.as_hash().is_some());
            }
        }
    }
}
