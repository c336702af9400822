//! Parses HOCON, the format of Puppet Server's configuration and of some Hiera data.

use hocon_rs::error::Error;
use hocon_rs::parser::HoconParser;
use hocon_rs::parser::read::StrRead;
use hocon_rs::raw::raw_object::RawObject;

pub fn parse(text: &str) -> Result<RawObject, String> {
    let parse = |text: &str| HoconParser::new(StrRead::new(text)).parse();
    // A comma after the last field is read only inside braces.
    let tree = parse(text).or_else(|error| parse(&format!("{{{text}\n}}")).map_err(|_| error.to_string()))?;
    // The parser silently drops a field that the end of the text cuts short. Only after whole fields is a brace surplus.
    match parse(&format!("{text}\n}}")) {
        Err(Error::UnexpectedToken { expected: "end of file", .. }) => Ok(tree),
        _ => Err("it ends in the middle of a value; a bracket or a quote is not closed".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_is_cut_short_is_an_error() {
        for whole in ["# note", "a = 1", "a { b: [1] },", "{\"a\": 1}\n", "a: b // note"] {
            assert!(parse(whole).is_ok(), "{whole}");
        }
        for cut in ["a {", "a { b {", "a { b: [", "x = 1\na = \"b", "a = \"\"\"b", "a =", "{ a: 1"] {
            assert!(parse(cut).is_err(), "{cut}");
        }
    }
}
