//! The interpreter and a real Ruby worker, against the answers in `snippets/`.
//!
//! Each line there is an expression, a marker, and the `inspect` of its value or the word `raises`. After `#=>` the
//! interpreter must give that answer. After `#~>` it must say that it needs Ruby. The worker must give every answer.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kukla_model::regex::{self, Regex};
use kukla_model::settings::Dialect;
use kukla_model::{Map, Str, Value};
use kukla_ruby::interpreter::{Failure, Fault, Template};
use kukla_ruby::question::{CallQuestion, EnvironmentQuestion, Question, ScopeQuestion};
use kukla_ruby::worker::{Config, Pool};
use kukla_ruby::{Host, HostError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::require;

const VARIABLES: &str = r#"{"word": "héllo", "list": ["b", "a", "c"], "nothing": null, "mtu_br-0": 600,
    "map": {"b": {"n": [1, 2]}, "a": "x"}, "facts": {"os": {"name": "Debian"}, "mtu_br-0": 1500}}"#;

struct Scope(Map<Str, Value>);

impl Scope {
    fn new() -> Self {
        Self(serde_json::from_str(VARIABLES).unwrap())
    }

    fn interpret(&mut self, template: &str) -> Result<String, Failure> {
        Template::parse(template, Dialect::Seven)?.render(self)
    }
}

impl Host for Scope {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.0.get(name).cloned()
    }

    fn template_variable(&mut self, name: &str) -> Option<Value> {
        self.variable(name).filter(|value| !value.is_undef())
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        use ScopeQuestion::{
            ReplaceTemplateVariable, ReplaceVariable, RequireVariable, SetVariable, Variable, Variables,
        };
        Ok(match question {
            Question::Scope(Variable { name }) => Value::array(self.variable(&name)),
            // Every function gives the variable of its name, as Puppet has it at that moment.
            Question::Scope(RequireVariable { name }) | Question::Call(CallQuestion::Function { name, .. }) => {
                self.variable(&name).into()
            }
            Question::Scope(
                SetVariable { name, value } | ReplaceVariable { name, value } | ReplaceTemplateVariable { name, value },
            ) => self.0.insert(name, value).into(),
            Question::Scope(Variables) => {
                Value::hash_of(self.0.clone().into_iter().filter(|(_, value)| !value.is_undef()))
            }
            Question::Scope(ScopeQuestion::ReplaceValues { .. }) | Question::Call(CallQuestion::SetGlobal { .. }) => {
                Value::Undef
            }
            Question::Call(CallQuestion::InterpretedFiles) => Vec::<Value>::new().into(),
            Question::Environment(EnvironmentQuestion::OwnSettings) => Value::hash_of([("ruby_gem_path", "")]),
            _ => return Err("these tests have no catalog".into()),
        })
    }
}

struct Snippet {
    template: String,
    answer: String,
    needs_ruby: bool,
}

fn snippets() -> Vec<Snippet> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/snippets").read_dir().unwrap();
    let text: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let snippet = |line: &str| {
        let (code, answer) = line.split_once("  #=> ").or_else(|| line.split_once("  #~> ")).expect(line);
        Snippet {
            template: format!("<%= ({code}).inspect %>"),
            answer: answer.into(),
            needs_ruby: line.contains("  #~> "),
        }
    };
    text.lines().map(snippet).collect()
}

fn workers() -> Arc<Pool> {
    require("ruby");
    let (environment, puppet_version) = ("production".into(), "7.23.0".into());
    let config = Config {
        environment,
        libs: Vec::new(),
        puppet_version,
        dialect: Dialect::Seven,
        time_limit: Duration::from_secs(600),
        max_idle: 16,
        is_for_server: false,
    };
    Arc::new(Pool::new(config))
}

#[test]
fn the_interpreter_gives_the_recorded_answers() {
    let differs = |snippet: &Snippet| {
        let (is_right, found) = match Scope::new().interpret(&snippet.template).map_err(|failure| failure.fault) {
            Ok(text) => (text == snippet.answer && !snippet.needs_ruby, text),
            Err(Fault::NeedsRuby(reason)) => (snippet.needs_ruby, format!("needs Ruby for {reason}")),
            Err(fault) => (snippet.answer == "raises" && !snippet.needs_ruby, format!("raises {fault}")),
        };
        (!is_right).then(|| format!("{}\n  wanted {}\n  found  {found}\n", snippet.template, snippet.answer))
    };
    let differences: String = snippets().iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn a_worker_gives_the_recorded_answers() {
    let pool = workers();
    let differs = |snippet: &Snippet| {
        let found = pool.session().unwrap().render(snippet.template.as_bytes(), None, &mut Scope::new());
        let is_right = found.as_ref().ok().and_then(Value::as_str).unwrap_or("raises") == snippet.answer;
        (!is_right).then(|| format!("{}\n  wanted {}\n  found  {found:?}\n", snippet.template, snippet.answer))
    };
    let differences: String = snippets().iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{differences}");
}

/// Wherever the interpreter has an answer to a generated template, a worker has the same.
fn agrees_with_ruby(cases: u32, templates: impl Strategy<Value = String>) {
    let pool = workers();
    let session = pool.session().unwrap();
    let config = ProptestConfig { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Default::default() };
    proptest!(config, |(template in templates)| {
        let ours = Scope::new().interpret(&template).map_err(|failure| failure.fault);
        if !matches!(ours, Err(Fault::NeedsRuby(_))) {
            let theirs = session.render(template.as_bytes(), None, &mut Scope::new());
            prop_assert_eq!(ours.as_deref().ok(), theirs.as_ref().ok().and_then(Value::as_str), "{}", template);
        }
    });
}

/// Up to `most` of the pieces, which `¦` separates, in any order.
fn pieces(choices: &'static str, most: usize) -> impl Strategy<Value = String> {
    let choice = prop::sample::select(choices.split('¦').collect::<Vec<_>>());
    prop::collection::vec(choice, 0..=most).prop_map(|pieces| pieces.concat())
}

#[test]
fn tags_are_split_as_in_ruby() {
    agrees_with_ruby(
        1500,
        pieces("<%¦<%=¦<%-¦<%#¦<%%¦%>¦-%>¦%%>¦<% 1 %>¦<%- 2 -%>¦<%= 3 -%>¦ ¦\t¦\n¦\r\n¦4¦#¦%¦-¦é", 10),
    );
}

#[test]
fn patterns_match_as_in_ruby() {
    let pattern = pieces(
        r"a¦b¦B¦é¦.¦^¦$¦\A¦\z¦\Z¦\b¦\w¦\W¦\s¦\h¦\n¦[a-b]¦[^a]¦[[:alpha:]]¦[\w-]¦a*¦b+?¦.{2}¦a{,2}¦{¦b?+¦|¦(a|b)¦(b)?¦(?i)¦(?m:.)¦(?=a)¦(?<!b)¦(?<n>.)¦\1",
        4,
    );
    let templates = (pattern, pieces(r"a¦b¦A¦é¦ ¦\n¦{¦-", 5)).prop_map(|(pattern, text)| {
        format!(r#"<% r = /{pattern}/; s = "{text}" %><%= [s.gsub(r, '<\0>'), s.scan(r), s.split(r, -1)] %>"#)
    });
    agrees_with_ruby(600, templates);
}

#[test]
fn numbers_are_formatted_as_in_ruby() {
    let value =
        prop::sample::select(&["0", "7", "-255", "1234567", "0.0", "-1.5", "0.000012345", "2.5", "1e20", "'12'"][..]);
    let kind = prop::sample::select(&["d", "x", "X", "o", "b", "f", "e", "G", "g", "a", "s"][..]);
    let size = prop::sample::select(&["", "1", "12", ".0", ".3", "12.5"][..]);
    let templates = (pieces("-¦+¦ ¦0¦#", 2), size, kind, value);
    agrees_with_ruby(
        1500,
        templates.prop_map(|(flags, size, kind, value)| format!("<%= '%{flags}{size}{kind}' % {value} %>")),
    );
}

#[test]
fn strings_are_converted_as_in_ruby() {
    let texts = pieces(r#"0¦1¦9¦z¦A¦e¦x¦_¦.¦-¦+¦ ¦\n¦:¦/¦\#¦\"¦'¦no¦é"#, 5);
    let methods = prop::sample::select(
        &[
            "to_i",
            "to_f",
            "hex",
            "succ",
            "to_yaml",
            "to_sym",
            "then { {_1 => [_1]}.to_yaml }",
            "then { Integer(_1) }",
            "then { Float(_1) }",
            "split(' ', -1)",
            "split('', 2)",
            "then { 'a.z-0'.tr(_1, 'p-r') }",
            "then { [File.basename(_1, '.*'), File.dirname(_1), File.extname(_1), File.join(_1, _1)] }",
        ][..],
    );
    agrees_with_ruby(3000, (texts, methods).prop_map(|(text, method)| format!(r#"<%= "{text}".{method}.inspect %>"#)));
}

#[test]
fn addresses_are_read_as_in_ruby() {
    let starts =
        prop::sample::select(&["", "", "::", "1.2.", "1:2:3:4:", "0:0:0:0:", "::2:3:4:5:", "10.0.0.1", "[::"][..]);
    let texts = (starts, pieces("0¦1¦0:¦a:¦fFfF:¦:¦::¦.¦3.4¦1.2.3.4¦256¦/¦/8¦/128¦/255.0.0.0¦/ff00::¦]¦x", 4));
    let template = |(start, rest)| {
        let code = format!("a = IPAddr.new('{start}{rest}'); [a.to_s, a.inspect, a.prefix, a.to_range.last.to_s]");
        format!("<%= begin; {code}; rescue IPAddr::Error => e; e.class; end %>")
    };
    agrees_with_ruby(2500, texts.prop_map(template));
}

#[test]
fn libraries_read_texts_as_in_ruby() {
    let texts = pieces(r#"a¦B¦0¦1¦.¦..¦/¦-¦ ¦\n¦\\¦\"¦'¦%¦%41¦+¦=¦:¦@¦?¦\#¦*¦~¦é"#, 5);
    let calls = prop::sample::select(
        &[
            "require 'shellwords'; Shellwords.split(s)",
            "Pathname.new(s).cleanpath.to_s",
            "(Pathname.new('/' + s) + s).to_s",
            "File.expand_path(s, '/a/b')",
            "u = URI('http://a' + s); [u.host, u.port, u.userinfo, u.path, u.query, u.fragment, u.request_uri, u.to_s]",
            "[URI::DEFAULT_PARSER.escape(s), URI.encode_www_form_component(s), ERB::Util.u(s), CGI.escape(s)]",
            "[URI::DEFAULT_PARSER.unescape(s), CGI.unescape(s)]",
            "Base64.decode64(s).bytes",
            "v = Gem::Version.new('1' + s); [v.to_s, v.segments, %w[1 1.a 1.0.1].map { v <=> Gem::Version.new(_1) }]",
        ][..],
    );
    agrees_with_ruby(
        3000,
        (texts, calls).prop_map(|(text, call)| format!(r#"<% s = "{text}" %><%= ({call}).inspect %>"#)),
    );
}

proptest! {
    #[test]
    fn an_escaped_text_matches_itself(text in any::<String>()) {
        let regex = Regex::new(&format!(r"\A{}\z", regex::escape(&text))).unwrap();
        prop_assert!(regex.is_match(&text).unwrap());
    }

    #[test]
    fn no_pattern_panics(pattern in r"[]\[(){}?*+|^$\\,:<>&=!#a-cikpux0-2é-]{0,10}") {
        let found = Regex::new(&pattern).and_then(|regex| regex.matches("abé\n").collect::<Result<Vec<_>, _>>());
        prop_assert!(found.is_ok_and(|matches| matches.len() <= 5) || !pattern.chars().all(char::is_alphanumeric));
    }
}

#[test]
fn changes_reach_puppet_before_a_call_and_at_the_end() {
    let mut scope = Scope::new();
    let text = scope.interpret("<% @list << 'd' %><%= scope.call_function('list', []).size %><% @map['a'] << 'y' %>");
    assert_eq!(text.unwrap(), "4");
    assert_eq!(scope.0["list"], Value::array(["b", "a", "c", "d"]));
    assert_eq!(scope.0["map"].get("a"), Some(&"xy".into()));
}

#[test]
fn a_refusal_says_whether_there_were_effects() {
    let mut scope = Scope::new();
    assert!(!scope.interpret("<% @list << 'd' %><%= 2**-1 %>").unwrap_err().had_effects);
    assert_eq!(scope.0["list"], Value::array(["b", "a", "c"]));
    assert!(scope.interpret("<% scope.call_function('word', []) %><%= 2**-1 %>").unwrap_err().had_effects);
}

#[test]
fn runaway_templates_are_stopped() {
    let deep = format!("<%= {}{} %>", "[".repeat(20_000), "]".repeat(20_000));
    let templates = [
        "<% loop { 'x' * 99_999 } %>",
        "<% def f; f; end; f %>",
        "<% a = []; a << a %><%= a %>",
        "<%= 'x' * 2**40 %>",
        "<%= (1..2**40).to_a %>",
        "<% a = ['x' * 9999]; 60.times { a = [a, a] } %><%= a.join %>",
        &deep,
    ];
    for template in templates {
        assert!(matches!(Scope::new().interpret(template).unwrap_err().fault, Fault::NeedsRuby(_)));
    }
}

#[test]
fn a_fault_at_the_end_points_into_the_template() {
    for template in ["<%= [\"a\\\"] %>", "<% if é %>é", "<%= ( %>"] {
        assert!(
            template.is_char_boundary(Template::parse(template, Dialect::Seven).err().unwrap().offset),
            "{template}"
        );
    }
}
