use itertools::Itertools;
use proptest::prelude::*;

use super::ast::{Expr, ExprKind};
use super::*;

fn faults(path: &str, text: &str) -> Vec<Error> {
    let source = Source::new(path, text);
    if path.ends_with(".epp") {
        return check_template(&source).map_or_else(|error| vec![error], |checked| checked.faults);
    }
    check(&source, if path.ends_with(".3.pp") { Dialect::Three } else { Dialect::Seven }).faults
}

/// Each case of `errors.txt` is a file's name, its text, and each error as `> line:column message`. A name that ends
/// with `.3.pp` is for Puppet 3.
#[test]
fn errors_say_where_and_what() {
    let mut wrong = Vec::new();
    for case in include_str!("errors.txt").split("=== ").skip(1) {
        let (name, rest) = case.split_once('\n').unwrap();
        let (expected, code): (Vec<_>, Vec<_>) = rest.lines().partition(|line| line.starts_with("> "));
        let show = |error: &Error| {
            let place = error.location.as_ref().unwrap();
            let help = error.help.as_ref().map(|help| format!(" [{help}]")).unwrap_or_default();
            format!("> {}:{} {}{help}", place.line(), place.source.column(place.span.start), error.message)
        };
        let found = faults(name, &code.join("\n"));
        let found =
            found.iter().sorted_by_key(|error| error.location.as_ref().map(|at| at.span.start)).map(show).collect_vec();
        if found != expected {
            wrong.push(format!("=== {name}\n{}\n{}", code.join("\n"), found.join("\n")));
        }
    }
    assert!(wrong.is_empty(), "these cases now give:\n{}", wrong.join("\n"));
}

fn shape(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Variable(name) => format!("${name}"),
        ExprKind::Word(name) => name.to_string(),
        ExprKind::Literal(value) => format!("{value:?}"),
        ExprKind::Not(operand) => format!("(! {})", shape(operand)),
        ExprKind::Negate(operand) => format!("(- {})", shape(operand)),
        ExprKind::Binary(it) => format!("({:?} {} {})", it.operator, shape(&it.left), shape(&it.right)),
        ExprKind::Assign(it) => format!("(= {} {})", shape(&it.target), shape(&it.value)),
        ExprKind::Relationship(it) => format!("(-> {} {})", shape(&it.left), shape(&it.right)),
        ExprKind::Selector(it) => format!("(? {})", shape(&it.subject)),
        ExprKind::Access(it) => format!("{}[{}]", shape(&it.target), it.keys.iter().map(shape).join(" ")),
        ExprKind::Call(it) => format!("{}({})", it.name, it.arguments.iter().map(shape).join(" ")),
        ExprKind::Array(items) | ExprKind::Interpolation(items) => format!("[{}]", items.iter().map(shape).join(" ")),
        ExprKind::Resource(it) => format!("{:?} {}", it.form, shape(&it.type_expr)),
        other => panic!("no shape for {other:?}"),
    }
}

#[test]
fn operators_bind_as_in_puppet() {
    for (code, expected) in [
        ("1 - 2 - 3 * 4", "(Subtract (Subtract 1 2) (Multiply 3 4))"),
        ("!$a in $b =~ $c", "(Match (In (! $a) $b) $c)"),
        ("1 < 2 == 3 << 4", "(Less 1 (Equal 2 (ShiftLeft 3 4)))"),
        ("$a or $b and $c == 1 ? { 1 => 2 }", "(Or $a (And $b (? (Equal $c 1))))"),
        ("-$a.abs[0]", "(- abs($a)[0])"),
        ("$a = $b = $c -> $d -> $e", "(= $a (= $b (-> (-> $c $d) $e)))"),
        ("@a { b: } -> @@c { d: }", "(-> Virtual a Exported c)"),
        ("$a = $b [1]", "(= $a $b); [1]"),
        ("$a = f (1)\n(2)", "(= $a f(1)); 2"),
        ("include a, b notice c", "include(a b); notice(c)"),
        (r#""${a}${a[b]}${a.b}${a(b)}${a + 1}$a[b]""#, r#"[$a $a[b] b($a) a(b) (Add a 1) $a "[b]"]"#),
        ("f(@(A), @(\"B\"))\n a\n |A\n${b}\n|-B\n", r#"f("a\n" [$b])"#),
    ] {
        let program = parse(Source::new("test.pp", code), Dialect::Seven).unwrap();
        assert_eq!(program.body.iter().map(shape).join("; "), expected, "{code}");
    }
}

#[test]
fn operators_bind_as_in_puppet_3() {
    for (code, expected) in [
        ("$x = 1 - 2 - 3 * 4-5", "(= $x (Subtract (Subtract 1 2) (Multiply 3 4-5)))"),
        ("$x = $a =~ /b/ in $c", "(= $x (In (Match $a /b/) $c))"),
        ("$x = $a == $b ? { 1 => 2 }", "(= $x (Equal $a (? $b)))"),
        ("$x = !$a ? b => c", "(= $x (! (? $a)))"),
        ("$x = -1.5-2", "(= $x (Subtract (- 1.5) 2))"),
        ("$x = $b [1 + 2] [c]", "(= $x $b[(Add 1 2)][c])"),
        ("include [a => b], c type function", "include([a b] c); type(function)"),
        ("$a -> $b <- 'c'", r#"(-> (-> $a $b) "c")"#),
        (r#"f("${a + 1}$a-b${true}$", '\\\'')"#, r#"f([(Add $a 1) $a "-b" $true "$"] "\\\\'")"#),
    ] {
        let program = parse(Source::new("test.pp", code), Dialect::Three).unwrap();
        assert_eq!(program.body.iter().map(shape).join("; "), expected, "{code}");
    }
}

#[test]
fn the_definitions_around_an_error_are_kept() {
    let code = "class a {\n  $a = [1 2]\n  include b\n}\nclass lost {\n  if $a {\n}\ndefine c { }\n\
        class flipped {\n  $a = 'one\n  $b = 'two'\n}\nclass d ($a $b) { } class e { }\nnode f { $a = }\n";
    for dialect in [Dialect::Three, Dialect::Seven] {
        let checked = check(&Source::new("test.pp", code), dialect);
        let lines = checked.faults.iter().map(|fault| fault.location.as_ref().unwrap().line()).collect_vec();
        assert_eq!(lines, [2, 5, 10, 13, 14]);
        assert_eq!(checked.tree.definitions().map(|named| named.name).join(" "), "a e c");
        assert_eq!(shape(&checked.tree.classes[0].body[0]), "include(b)");
        assert_eq!(checked.tree.nodes.len(), 1);
    }
}

#[test]
fn a_file_has_a_limited_number_of_errors() {
    for path in ["test.pp", "test.3.pp"] {
        let found = faults(path, &"f(1 2)\n".repeat(150));
        assert_eq!(found.len(), 100);
        assert_eq!(found[99].notes, ["the rest of this file was not checked"]);
    }
}

#[test]
fn puppet_3_meets_the_same_limits() {
    let values = [("[", "]"), ("(", ")"), ("f(", ")"), ("{1=>", "}"), ("$a[", "]"), ("\"${$a+", "}\""), ("!", "")];
    let values = values.into_iter().chain([("1 ? 1 => ", "")]).map(|(open, close)| ("$a = ", open, "1", close));
    let blocks = [("", "if 1 {", "", "}"), ("", "case 1 {1:{", "", "}}"), ("", "class a {", "", "}")];
    for (first, open, middle, close) in values.chain(blocks) {
        let nested = |n: usize| faults("test.3.pp", &format!("{first}{}{middle}{}", open.repeat(n), close.repeat(n)));
        assert!(nested(240).is_empty(), "{open}");
        assert!(nested(5000)[0].message.contains("nested more than 500"), "{open}");
    }
    for (first, link) in [("$a = 1", " + 1"), ("$a = $a", "[1]"), ("$a", " -> $a"), ("if 1 {}", " elsif 1 {}")] {
        let chain = |length: usize| faults("test.3.pp", &format!("{first}{}", link.repeat(length)));
        assert!(chain(2990).is_empty(), "{link}");
        assert!(chain(20_000)[0].message.contains("more than 3000"), "{link}");
    }
}

#[test]
fn nesting_meets_a_limit_and_never_the_end_of_the_stack() {
    let constructs = [
        ("[", "]"),
        ("(", ")"),
        ("f(", ")"),
        ("{1=>", "}"),
        ("$a[", "]"),
        ("if 1 {", "}"),
        ("if ", " {}"),
        ("case 1 {1:{", "}}"),
        ("\"${", "}\""),
        ("1 ? 1 => ", ""),
        ("a.b |$x| {", "}"),
        ("(a { b: c => ", "})"),
    ];
    for (open, close) in constructs {
        let nested = |depth: usize| faults("test.pp", &format!("{}1{}", open.repeat(depth), close.repeat(depth)));
        assert!(nested(240).is_empty(), "{open}");
        assert!(nested(5000)[0].message.contains("nested more than 500"), "{open}");
    }
}

#[test]
fn chains_meet_a_limit_and_never_the_end_of_the_stack() {
    for (first, link, last) in [
        ("1", " + 1", ""),
        ("$a", ".f", ""),
        ("$a", "[1]", ""),
        ("", "!", "1"),
        ("", "$a = ", "1"),
        ("$a", " -> $a", ""),
        ("if 1 {}", " elsif 1 {}", ""),
    ] {
        let chain = |length: usize| faults("test.pp", &format!("{first}{}{last}", link.repeat(length)));
        assert!(chain(2990 / link.matches(' ').count().clamp(1, 2)).is_empty(), "{link}");
        assert!(chain(20_000)[0].message.contains("more than 3000"), "{link}");
    }
}

const FRAGMENTS: &str = "{ } [ ] ( ) , ; : :: => +> = += - * / ! ? . | <| |> <<| -> @ $ $x $1 ' 'a' \" ${ \\ \\u{ é \n \r \
    # /* */ foo Foo 1 0x 1e if elsif else unless case class define node function type import inherits default in \
    include @(E) @(\"E\"/) @(E:pp) \nE\n \n|-E\n <% <%= <%- <%# <%% %> -%> \u{1} \u{2} \u{3}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_input_panics_and_every_error_has_a_place(
        pieces in prop::collection::vec((prop::sample::select(FRAGMENTS.split(' ').collect_vec()), prop::sample::select(&["", " "])), 0..12),
    ) {
        let text: String = pieces.iter().flat_map(|(piece, gap)| [*piece, *gap]).collect();
        let inputs = [
            ("a.pp", text.clone()),
            ("a.3.pp", text.clone()),
            ("a.3.pp", format!("class a {{\n  $a = \"{text}\"\n  {text}\n}}\n")),
            ("a.pp", format!("class a {{\n  {text}\n}}\nclass b {{ {text} }}")),
            ("a.pp", format!("f(@(\"Z\"))\n {text}\n |Z\n")),
            ("a.epp", format!("é<% {text} %>é")),
            ("a.epp", text),
        ];
        for (path, text) in inputs {
            for error in faults(path, &text) {
                prop_assert!(error.location.is_some());
                error.render(crate::error::Severity::Error, crate::error::Colour::Plain);
            }
        }
    }
}
