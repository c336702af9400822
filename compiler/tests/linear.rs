//! The grammar's work grows linearly, on broken input too. pest's limit on calls is one for the whole process, so
//! this test is a program of its own.

use std::num::NonZeroUsize;

use kukla_compiler::source::Source;
use kukla_compiler::syntax;
use kukla_model::settings::Dialect;

fn fits(text: &str, calls: usize) -> bool {
    pest::set_call_limit(NonZeroUsize::new(calls));
    !syntax::parse(Source::new("test.pp", text), Dialect::Seven)
        .is_err_and(|error| error.message.contains("call limit"))
}

#[test]
fn calls_per_byte_do_not_grow_with_nesting() {
    let openers = [
        "[",
        "(",
        "f(",
        "{",
        "{a=>",
        "$a[",
        "if $a {",
        "if ",
        "case ",
        "case 1 {1:{",
        "\"${",
        "\"${a[",
        "$a ? {",
        "$a ? ",
        "a.b |$x = ",
        "a.b |$x| {",
        "a {",
        "a { b: c => ",
        "A <| ",
        "class a {",
        "class {",
        "type A = B[",
        "!",
        "@",
    ];
    for opener in openers {
        for ending in ["", "1", "~", "1]]]", "1,}}}", "1)))"] {
            let text = opener.repeat(200) + ending;
            assert!(fits(&text, 400 * text.len()), "{opener} ... {ending}");
            assert!(!fits(&text, 10), "the calls are not being counted");
        }
    }
}
