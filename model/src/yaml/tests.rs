//! The expected values are Psych's.

use super::*;

fn shown(text: &str) -> String {
    load(text).map_or_else(|error| error.to_string(), |value| format!("{value:?}"))
}

#[test]
fn plain_scalars_follow_ruby() {
    let cases = [
        ("0644", "420"),
        ("-0x1F", "-31"),
        ("0b1_01", "5"),
        ("0", "0"),
        ("1,000_000", "1000000"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("1:30", "5400"),
        ("-1:30:05", "-1795"),
        ("1:30.5", "5430.0"),
        ("1.", "1.0"),
        ("-.5", "-0.5"),
        ("1_0.5e+1", "105.0"),
        ("-.INF", "-inf"),
        ("oFF", "false"),
        ("Yes", "true"),
        ("NULL", "undef"),
        ("", "undef"),
    ];
    for (text, expected) in cases {
        assert_eq!(shown(&format!("key: {text}")), format!("{{\"key\": {expected}}}"), "{text}");
    }
    for text in ["y", "1e3", "1.0e3", "089", "0o7", "1_", "1.2.3", "1:60", "1:2:3:4", ".", "+", "0x", "2024-13-01"] {
        assert_eq!(load(text), Ok(text.into()));
    }
}

#[test]
fn quotes_and_tags_decide_the_type() {
    assert_eq!(
        shown("['1', !!str 2, !!float 3, !!int '4', !mine 5, !!binary aGk=, ! '6']"),
        r#"["1", "2", 3.0, 4, 5, "hi", 6]"#
    );
    assert_eq!(shown("a: !!str\nb: |\n  7"), r#"{"a": "", "b": "7"}"#);
    assert_eq!(shown("!!omap [a: 1, b: 2]"), r#"{"a": 1, "b": 2}"#);
}

#[test]
fn a_symbol_is_a_string_only_as_a_key() {
    let value = load(":a: ::b").unwrap();
    assert_eq!(value.get("a").unwrap().as_rich(), Some(&Foreign::Symbol(":b".into())));
}

#[test]
fn merge_keys_override_what_is_written_before_them() {
    let value = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b], z: 3}\nd: {<<: 1}").unwrap();
    assert_eq!(format!("{:?}", value.get("c").unwrap()), r#"{"x": 1, "y": 1, "z": 3}"#);
    assert_eq!(format!("{:?}", value.get("d").unwrap()), r#"{"<<": 1}"#);
}

#[test]
fn ruby_objects_load_only_from_dumps() {
    let facts = "--- !ruby/object:Puppet::Node::Facts\nname: :web\ntimestamp: 2024-01-02 03:04:05.6 +01:00\n";
    assert_eq!(
        format!("{:?}", load_dump(facts).unwrap()),
        r#"{"name": "web", "timestamp": "2024-01-02 03:04:05.6 +01:00"}"#
    );
    assert!(shown(facts).starts_with("Tried to load unspecified class: Puppet::Node::Facts"));
    assert!(shown("a: 2024-01-02").contains("class: Date"));
    assert!(shown("a: 2024-01-02T03:04:05Z").contains("class: Time"));
}

#[test]
fn files_as_people_save_them() {
    assert_eq!(load("\u{feff}---\r\na: |\r\n  é\r\nb:\t1"), load("a: |\n  é\nb: 1\n"));
    assert_eq!(shown("a: 'x'#é\r\nb: [1]# two\nc: >-#\n  y#z"), r#"{"a": "x", "b": [1], "c": "y#z"}"#);
    assert!(shown("- &b.d c").contains("an anchor's name"));
    assert_eq!(shown("# nothing\n"), "undef");
    assert_eq!(shown("a: 1\n---\n[unread"), r#"{"a": 1}"#);
    assert_eq!(shown("a: [1,\n2]\nb: 'x\ny'"), r#"{"a": [1, 2], "b": "x y"}"#);
}

#[test]
fn a_colon_ends_the_name_of_an_alias() {
    let text = "a: &k b\n*k: {*k: '*k: x'}\nc: |\n  *k: y\nd: 1";
    assert_eq!(shown(text), r#"{"a": "b", "b": {"b": "*k: x"}, "c": "*k: y\n", "d": 1}"#);
    let (_, place) = load_document(text).unwrap().keys.pop().unwrap();
    assert_eq!(&text[place], "d");
    assert_eq!(load("a: &k b\n*k: *missing").unwrap_err().offset, 12);
}

#[test]
fn errors_and_keys_have_places() {
    let error = load("a: 1\nb: *missing\n").unwrap_err();
    assert_eq!((error.line, error.column, error.offset), (2, 4, 8));
    assert_eq!(load_document("\u{feff}a: {b: 1}\ncd: 2").unwrap().keys, [("a".into(), 3..4), ("cd".into(), 13..15)]);
}

#[test]
fn runaway_documents_are_refused() {
    let levels = |line: fn(usize) -> String| (1..300).map(line).fold("k0: &k0 x\n".to_owned(), |all, line| all + &line);
    assert!(shown(&levels(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1))).contains("aliases expand"));
    assert!(shown(&levels(|n| format!("k{n}: &k{n} [*k{}]\n", n - 1))).contains("nested more than"));
    assert!(shown("&a [*a]").contains("inside its own anchor"));
    assert!(load(&"[".repeat(100_000)).is_err());
    assert!(load(&"- ".repeat(100_000)).is_err());
}
