use itertools::Itertools;
use kukla_compiler::source::Source;

use super::{Holder, Outline, Role};

/// Each mention as `role name`, with `!` where it declares.
fn mentions(file: &str, text: &str) -> String {
    let outline = Outline::new(Source::new(file, text));
    let shown = outline.mentions.iter().map(|it| {
        let role = match &it.role {
            Role::Attribute(Holder::Class(name) | Holder::Type(name) | Holder::Template(name), _) => format!("{name}."),
            role => format!("{role:?} "),
        };
        format!("{role}{}{}", it.name, if it.declares { "!" } else { "" })
    });
    shown.collect_vec().join(", ")
}

#[test]
fn names_get_their_roles() {
    let cases = [
        ("include a, 'b', [c]\nnotice 'd'", "Function include, Class a, Class b, Class c, Statement notice"),
        ("class a inherits b { define c($d) {} }", "Class a!, Class b, ResourceType a::c!, Variable d!"),
        ("class { 'a': b => c; 'd': type => 1 }", "Class a, a.b, Word c, Class d, d.type"),
        ("if $a == b { c { d: e => {f => g} } }", "Variable a, Word b, ResourceType c, Word d, c.e, Word g"),
        ("case $a { b, /c'/: { @d { 'e': } } }", "Variable a, Word b, ResourceType d"),
        ("A <| |> { b => 1 } C['d'] { e +> Class['f'] }", "TypeName A, A.b, TypeName C, C.e, TypeName Class, Class f"),
        ("[$a, $b] = \"${c[1]} $d \\$e ${f('\"')}\"", "Variable a!, Variable b!, Variable c, Variable d, Function f"),
        ("f { 'a': b => @(\"E\"),\n'$c\n|-E\nd => @(F)\n$e\nF\n}", "ResourceType f, f.b, Variable c, f.d"),
        ("epp('a/b', {'c' => lookup(['d'], e)})", "Function epp, Epp a/b, a/b.c, Function lookup, Key d, Word e"),
        (
            "$a.map |B $c = $d| { 1 / $e / 2 }",
            "Variable a, Function map, TypeName B, Variable c!, Variable d, Variable e",
        ),
        ("type A = B # c\n/* d */ 'puppet:///modules/e/f'", "TypeName A!, TypeName B, File e/f"),
        ("class a { b { 'c': d => f(\nclass e {}", "Class a!, ResourceType b, b.d, Function f, Class e!"),
    ];
    for (code, expected) in cases {
        assert_eq!(mentions("a.pp", code), expected, "{code}");
    }
    assert_eq!(mentions("a.epp", "<%- |$a| -%>it's $b <%% $c <%# $d %><%= $e %>"), "Variable a!, Variable e");
    let erb = "a@b <%= @c + scope['d::e'] %><%# @f %>";
    assert_eq!(mentions("a.erb", erb), "RendererVariable c, RendererVariable d::e");
    assert_eq!(mentions("a.yaml", "'a::b': \"%{alias('c')}\"\nd:\n  - e::f\n"), "Key a::b!, Key d!, Key c, Class e::f");
    assert_eq!(mentions("a.yaml", "a::b: [\nc::d"), "Key a::b!, Key c::d!");
}

#[test]
fn a_parameter_reaches_from_its_type_to_the_end_of_its_default() {
    let outline =
        Outline::new(Source::new("a.pp", "function f(Hash[A, B] $a, $b = \"${c}\", *$d = [1, 2]) >> A[1] {}"));
    let function = &outline.scopes[1];
    let texts = function.parameters.iter().map(|it| outline.text(it.span)).collect_vec();
    assert_eq!(texts, ["Hash[A, B] $a", "$b = \"${c}\"", "*$d = [1, 2]"]);
    assert_eq!(outline.text(function.return_type), ">> A[1]");
}

#[test]
fn every_piece_of_a_text_has_an_outline() {
    let text = "<% class é($a='\\é'){@(\"É\\é\":j/)\n${ é\"\\é$é}\nÉ\n/é\\é/ |$b|{[$c]=::d::}-%>\r\né::e: \"%{alias('é";
    let cuts = (0..=text.len()).filter(|at| text.is_char_boundary(*at)).collect_vec();
    for (start, end, file) in itertools::iproduct!(&cuts, &cuts, ["a.pp", "a.epp", "a.erb", "a.yaml"]) {
        let Some(piece) = text.get(*start..*end) else { continue };
        let outline = Outline::new(Source::new(file, piece));
        assert!(outline.mentions.iter().all(|it| piece.get(it.span.range()).is_some()), "{piece}");
    }
}
