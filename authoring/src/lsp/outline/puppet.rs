//! Tells the role of each name in Puppet code from the tokens beside it and the brackets around it.

use kukla_compiler::source::Span;
use kukla_model::Str;
use kukla_model::names::unrooted;

use super::tokens::{Kind, Token};
use super::{Holder, Mention, Outline, Parameter, Role, Scope};
use crate::validate::INCLUDERS;

pub const KEYWORDS: [&str; 18] = [
    "and", "case", "class", "default", "define", "else", "elsif", "false", "function", "if", "in", "inherits", "node",
    "or", "true", "type", "undef", "unless",
];
const MODULE_FILES: &str = "puppet:///modules/";
/// Deeper brackets are no code that anyone wrote, and would make the work on scopes quadratic.
const MAX_DEPTH: usize = 200;

/// What a pair of brackets holds.
#[derive(Clone, Default, PartialEq)]
enum Contents {
    #[default]
    Statements,
    Parameters,
    Arguments(Str),
    /// An array, or the keys of `Class`.
    Names(Role),
    /// Of resources of this type, each with a title.
    Bodies(Str),
    Attributes(Holder),
    Embedded,
    Other,
}

#[derive(Default)]
struct Frame<'a> {
    contents: Contents,
    closer: &'static str,
    scope: usize,
    /// The token before the opening bracket.
    head: Token<'a>,
    first_mention: usize,
    commas: usize,
    /// Where the parameter starts that is being read.
    item_start: Option<u32>,
    /// After `=` or `=>`.
    is_in_value: bool,
    /// After a resource's title: where its attributes start.
    body_start: Option<u32>,
    /// The last name that a string or a word here stood for.
    last_name: Str,
    /// The scope of a block whose `{` is yet to come.
    block: Option<usize>,
    /// In the list of an `include` without parentheses.
    is_including: bool,
}

struct Scanner<'a, 'o> {
    outline: &'o mut Outline,
    frame: Frame<'a>,
    outer: Vec<Frame<'a>>,
    previous: Token<'a>,
    /// The token before the brackets that were closed last.
    closed_head: Token<'a>,
}

pub fn scan(outline: &mut Outline, tokens: &[Token]) {
    let nothing = Token::default();
    let mut scanner =
        Scanner { outline, frame: Frame::default(), outer: Vec::new(), previous: nothing, closed_head: nothing };
    for (index, token) in tokens.iter().enumerate() {
        scanner.step(*token, tokens.get(index + 1).copied().unwrap_or_default());
    }
}

impl<'a> Scanner<'a, '_> {
    fn step(&mut self, token: Token<'a>, next: Token) {
        let is_listed = self.previous.is_word(&INCLUDERS) || self.previous.is(&[","]);
        self.frame.is_including &= is_listed || token.is(&[","]) || token.kind == Kind::Embed;
        if self.frame.contents == Contents::Parameters {
            self.frame.item_start.get_or_insert(token.span.start);
        }
        match token.kind {
            Kind::Word => self.word(token, next),
            Kind::TypeName => self.mention(Role::TypeName, token).declares = next.is(&["="]),
            Kind::Variable => self.variable(token, next),
            Kind::Text => self.text(token),
            Kind::Mark => self.mark(token, next),
            Kind::Embed => self.open(Contents::Embedded, "\"", self.frame.scope),
            Kind::EndEmbed => {
                self.close("\"");
                self.previous = self.closed_head;
                return;
            }
            Kind::Literal | Kind::Nothing => {}
        }
        self.previous = token;
    }

    fn mention(&mut self, role: Role, token: Token) -> &mut Mention {
        let name = token.text.strip_prefix('$').filter(|_| token.kind == Kind::Variable).unwrap_or(token.text).into();
        let index = self.outline.mentions.len();
        self.outline.mentions.push(Mention { role, name, span: token.span, scope: self.frame.scope, declares: false });
        &mut self.outline.mentions[index]
    }

    fn word(&mut self, token: Token, next: Token) {
        let starts_statement = self.frame.contents == Contents::Statements
            && self.frame.block.is_none()
            && (self.previous.ends_value()
                || self.previous.kind == Kind::Nothing
                || self.previous.is(&["{", ";", "@", "->", "~>", "<-", "<~"]));
        if let Some(role) = self.attribute().filter(|_| !self.frame.is_in_value || next.is(&["=>", "+>"])) {
            self.mention(role, token);
        } else if next.is(&["=>"]) {
            // A key of a hash may be any word.
        } else if self.previous.is(&["."]) {
            self.mention(Role::Function, token);
        } else if let Some(scope) = self.frame.block.filter(|_| self.previous.is_word(&["class", "define", "function"]))
        {
            self.definition(scope, token);
        } else if let Some(scope) = self.frame.block.filter(|_| self.previous.is_word(&["inherits"])) {
            if self.outline.scopes[scope].keyword == "class" {
                self.outline.scopes[scope].parent_class = Some(token.text.into());
                self.mention(Role::Class, token);
            }
        } else if token.is_word(&KEYWORDS) && !(token.text == "type" && next.is(&["("])) {
            self.keyword(token, next);
        } else if token.is_word(&INCLUDERS) && starts_statement {
            self.frame.is_including = true;
            self.mention(Role::Function, token);
        } else if next.is(&["("]) {
            self.mention(Role::Function, token);
        } else if let Some(role) = self.expected() {
            self.name(role, token);
        } else if next.is(&["{"]) && self.frame.block.is_none() {
            self.mention(Role::ResourceType, token);
        } else {
            self.mention(if starts_statement && !next.is(&[":", ","]) { Role::Statement } else { Role::Word }, token);
        }
    }

    fn keyword(&mut self, token: Token, next: Token) {
        match token.text {
            "if" | "elsif" | "else" | "unless" | "case" => self.frame.block = Some(self.frame.scope),
            "class" | "define" | "function" | "node" if next.kind != Kind::Mark => {
                // A definition at the margin ends whatever was left open before it.
                let before = self.outline.source.text.get(..token.span.start as usize).unwrap_or_default();
                if before.ends_with('\n') && self.frame.contents != Contents::Statements {
                    self.outer.clear();
                    self.frame = Frame::default();
                }
                self.start_scope(token.text);
            }
            _ => {}
        }
    }

    fn start_scope(&mut self, keyword: &str) -> usize {
        let scope = self.outline.scopes.len();
        self.outline.scopes.push(Scope { keyword: keyword.into(), outer: Some(self.frame.scope), ..Scope::default() });
        self.frame.block = Some(scope);
        scope
    }

    fn definition(&mut self, scope: usize, token: Token) {
        let around = self.outline.definition_around(self.frame.scope);
        let mut name = Str::from(unrooted(token.text));
        if around.keyword == "class" {
            name = format!("{}::{name}", around.name).into();
        }
        let role = match self.previous.text {
            "class" => Role::Class,
            "define" => Role::ResourceType,
            _ => Role::Function,
        };
        self.outline.scopes[scope].name = name.to_ascii_lowercase();
        self.outline.mentions.push(Mention { role, name, span: token.span, scope, declares: true });
    }

    fn variable(&mut self, token: Token, next: Token) {
        let is_parameter = self.frame.contents == Contents::Parameters && !self.frame.is_in_value;
        let mention = self.mention(Role::Variable, token);
        mention.declares = is_parameter || next.is(&["=", "+="]);
        let name = mention.name.clone();
        if is_parameter {
            let span = Span { start: self.frame.item_start.unwrap_or(token.span.start), end: token.span.end };
            let parameter = Parameter { name, span, has_default: next.is(&["="]) };
            self.outline.scopes[self.frame.scope].parameters.push(parameter);
        }
    }

    fn text(&mut self, token: Token) {
        if let Some(text) = token.text.strip_prefix(MODULE_FILES) {
            let span = Span { start: token.span.start + MODULE_FILES.len() as u32, ..token.span };
            self.name(Role::File, Token { text, span, ..token });
        } else if let Some(role) = self.attribute().filter(|_| !self.frame.is_in_value).or_else(|| self.expected()) {
            self.name(role, token);
        }
    }

    /// A string that is not closed yet runs on into the code after it.
    fn name(&mut self, role: Role, token: Token) {
        let text = token.text.split(['\r', '\n']).next().unwrap_or_default();
        let span = Span { end: token.span.start + text.len() as u32, ..token.span };
        self.frame.last_name = text.into();
        self.mention(role, Token { text, span, ..token });
    }

    /// The role of a word here, if attributes are being listed.
    fn attribute(&self) -> Option<Role> {
        let Frame { contents, body_start, last_name, head, .. } = &self.frame;
        Some(match contents {
            Contents::Bodies(name) if name == "class" => {
                Role::Attribute(Holder::Class(last_name.clone()), (*body_start)?)
            }
            Contents::Bodies(name) => Role::Attribute(Holder::Type(name.clone()), (*body_start)?),
            Contents::Attributes(holder) => Role::Attribute(holder.clone(), head.span.end),
            _ => return None,
        })
    }

    /// The role of a string here, if it names something.
    fn expected(&self) -> Option<Role> {
        match &self.frame.contents {
            _ if self.frame.is_including => Some(Role::Class),
            Contents::Bodies(name) if name == "class" && self.frame.body_start.is_none() => Some(Role::Class),
            Contents::Names(role) => Some(role.clone()),
            Contents::Arguments(function) => Some(match (function.as_str(), self.frame.commas) {
                (name, _) if INCLUDERS.contains(&name) => Role::Class,
                ("template" | "find_template", _) => Role::Erb,
                ("file" | "binary_file" | "find_file", _) => Role::File,
                ("epp", 0) => Role::Epp,
                ("lookup" | "hiera" | "hiera_array" | "hiera_hash" | "hiera_include", 0) => Role::Key,
                ("create_resources" | "ensure_resource" | "ensure_resources", 0) => Role::ResourceType,
                ("call" | "Deferred", 0) => Role::Function,
                _ => return None,
            }),
            _ => None,
        }
    }

    fn mark(&mut self, token: Token<'a>, next: Token) {
        let (previous, scope) = (self.previous, self.frame.scope);
        match token.text {
            "(" => match self.frame.block.filter(|_| self.is_after_definition_name()) {
                Some(own) => self.open(Contents::Parameters, ")", own),
                None => self.open(Contents::Arguments(previous.text.into()), ")", scope),
            },
            "[" => {
                let is_class = previous.kind == Kind::TypeName && previous.text == "Class";
                let is_array = !previous.ends_value() || previous.is_word(&INCLUDERS);
                let role = if is_class { Some(Role::Class) } else { self.expected().filter(|_| is_array) };
                self.open(role.map_or(Contents::Other, Contents::Names), "]", scope);
            }
            "{" => self.brace(),
            "<|" | "<<|" => self.open(Contents::Other, "|>", scope),
            "|>" | "|>>" => self.close("|>"),
            "|" if self.frame.closer == "|" => self.close("|"),
            // These are a template's own parameters.
            "|" if self.outline.mentions.is_empty() => self.open(Contents::Parameters, "|", scope),
            "|" => {
                let own = self.start_scope("");
                self.open(Contents::Parameters, "|", own);
            }
            "]" if next.is(&["="]) && self.frame.closer == "]" => {
                for mention in &mut self.outline.mentions[self.frame.first_mention..] {
                    mention.declares = mention.role == Role::Variable;
                }
                self.close("]");
            }
            ")" | "]" | "}" => self.close(token.text),
            ">>" => {
                if let Some(own) = self.frame.block.filter(|own| *own != scope) {
                    self.outline.scopes[own].return_type = token.span;
                }
            }
            "=" | "=>" | "+>" => self.frame.is_in_value = true,
            ":" => self.frame.body_start = Some(token.span.end),
            "," | ";" => {
                self.end_item();
                self.frame.commas += 1;
                self.frame.body_start = self.frame.body_start.filter(|_| token.text == ",");
            }
            _ => {}
        }
    }

    fn is_after_definition_name(&self) -> bool {
        self.outline.mentions.last().is_some_and(|last| last.declares && last.span == self.previous.span)
    }

    fn brace(&mut self) {
        let previous = self.previous;
        let is_block = previous.ends_value() || previous.is(&["|", ","]);
        if let Some(scope) = self.frame.block.take_if(|_| is_block) {
            let return_type = &mut self.outline.scopes[scope].return_type;
            if return_type.end > 0 && scope != self.frame.scope {
                return_type.end = previous.span.end;
            }
            return self.open(Contents::Statements, "}", scope);
        }
        let named = if previous.is(&["]", "|>", "|>>"]) { self.closed_head } else { previous };
        let contents = match (&self.frame.contents, named.kind) {
            (_, Kind::Word) if named.span == previous.span => Contents::Bodies(named.text.into()),
            (_, Kind::TypeName) => Contents::Attributes(Holder::Type(named.text.into())),
            (Contents::Statements, _) if previous.is(&[":"]) => Contents::Statements,
            (Contents::Arguments(name), _) if name == "epp" => {
                Contents::Attributes(Holder::Template(self.frame.last_name.clone()))
            }
            _ => Contents::Other,
        };
        self.open(contents, "}", self.frame.scope);
    }

    fn open(&mut self, contents: Contents, closer: &'static str, scope: usize) {
        if self.outer.len() < MAX_DEPTH {
            let first_mention = self.outline.mentions.len();
            let frame = Frame { contents, closer, scope, head: self.previous, first_mention, ..Frame::default() };
            self.outer.push(std::mem::replace(&mut self.frame, frame));
        }
    }

    /// Also closes what was left open inside.
    fn close(&mut self, closer: &str) {
        if !self.outer.iter().chain([&self.frame]).any(|frame| frame.closer == closer) {
            return;
        }
        self.end_item();
        while let Some(outer) = self.outer.pop() {
            let closed = std::mem::replace(&mut self.frame, outer);
            self.closed_head = closed.head;
            if closed.closer == closer {
                break;
            }
        }
    }

    fn end_item(&mut self) {
        self.frame.is_in_value = false;
        let start = self.frame.item_start.take();
        let last = self.outline.scopes[self.frame.scope].parameters.last_mut();
        if let Some(parameter) = last.filter(|last| Some(last.span.start) == start) {
            parameter.span.end = self.previous.span.end + u32::from(self.previous.kind == Kind::Text);
        }
    }
}
