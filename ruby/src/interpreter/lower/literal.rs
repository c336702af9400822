//! Lowers literals, constants and the variables of the last match.

use kukla_model::Str;
use kukla_model::regex::Regex;
use kukla_model::settings::Dialect;
use ruby_prism::{Integer, Node as Syntax, NodeList};

use super::{Lowered, Lowerer, lower_as, name};
use crate::interpreter::class::Class;
use crate::interpreter::methods;
use crate::interpreter::split::OUTPUT;
use crate::interpreter::tree::{Callee, InterpolatedRegex, Node, Pattern, Role};

impl Lowerer<'_> {
    pub(super) fn literal(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_string_node(node) => match self.text(node.unescaped())? {
                text if self.role != Role::Template && node.is_frozen() => Node::FrozenString(text),
                text => Node::String(text),
            },
            as_nil_node(_) => Node::Nil,
            as_true_node(_) => Node::Bool(true),
            as_false_node(_) => Node::Bool(false),
            as_integer_node(node) => Node::Int(small(&node.value()).ok_or_else(|| self.refuse("a huge integer"))?),
            as_float_node(node) => Node::Float(node.value()),
            as_symbol_node(node) => Node::Symbol(self.text(node.unescaped())?),
            as_interpolated_string_node(node) => Node::Interpolation(self.list(&node.parts())?),
            as_embedded_statements_node(node) => self.statements(node.statements())?,
            as_embedded_variable_node(node) => self.node(&node.variable())?,
            as_array_node(node) => Node::Array(self.list(&node.elements())?),
            as_implicit_node(node) => self.node(&node.value())?,
            as_splat_node(node) => Node::Splat(Box::new(self.optional(node.expression())?)),
            as_hash_node(node) => self.hash(&node.elements())?,
            as_keyword_hash_node(node) => self.hash(&node.elements())?,
        });
        self.rare_literal(syntax)
    }

    fn rare_literal(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_regular_expression_node(node) => {
                let (source, flags) = (self.text(node.unescaped())?, self.flags(node.closing_loc().as_slice())?);
                let pattern = Pattern::new(&source, &flags, Regex::new);
                Node::Regex(pattern.ok_or_else(|| self.refuse(format!("the pattern /{source}/")))?)
            },
            as_interpolated_regular_expression_node(node) => {
                let source = Node::Interpolation(self.list(&node.parts())?);
                let (flags, input) = (self.flags(node.closing_loc().as_slice())?, sole_input(&source));
                Node::InterpolatedRegex(Box::new(InterpolatedRegex { source, flags, input }))
            },
            as_interpolated_symbol_node(node) => {
                let text = Node::Interpolation(self.list(&node.parts())?);
                self.method_call(text, "to_sym", Vec::new())?
            },
            as_range_node(node) => {
                let ends = Box::new((self.optional(node.left())?, self.optional(node.right())?));
                Node::Range { ends, is_exclusive: node.is_exclude_end() }
            },
            as_numbered_reference_read_node(node) => self.last_match_part("[]", vec![Node::Int(node.number().into())])?,
        });
        match (syntax.location().as_slice(), constant_path(syntax)) {
            (b"$~", _) => Ok(Node::LastMatch),
            (b"$&", _) => self.last_match_part("to_s", Vec::new()),
            (b"$`", _) => self.last_match_part("pre_match", Vec::new()),
            (b"$'", _) => self.last_match_part("post_match", Vec::new()),
            (_, Some(path)) if let Some(row) = methods::constant(&path) => {
                Ok(self.plain_call(Callee::Function(row), Vec::new()))
            }
            (_, Some(path)) => match class(&path, self.dialect) {
                Some(class) => Ok(Node::Class(class)),
                None if self.is_file() || methods::is_namespace(&path) || path.ends_with("Error") => {
                    Ok(Node::Constant(Box::new(self.constant(syntax)?)))
                }
                None => Err(self.refuse(format!("the constant `{path}`"))),
            },
            (b"$LOAD_PATH" | b"$:", _) if let Some(row) = methods::constant("$LOAD_PATH") => {
                Ok(self.plain_call(Callee::Function(row), Vec::new()))
            }
            _ if let Some(read) = syntax.as_global_variable_read_node() => self.global(&read.name()).map(Node::Global),
            _ => Err(self.refuse_syntax(syntax)),
        }
    }

    /// A literal that runs across a tag's end would hold ERB's own code, which differs from ours.
    pub(super) fn text(&self, bytes: &[u8]) -> Lowered<Str> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(OUTPUT));
        text.map(Str::from).ok_or_else(|| self.refuse("a string that is not UTF-8 or that spans tags"))
    }

    /// From the closing delimiter of a regular expression and the letters after it.
    fn flags(&self, closing: &[u8]) -> Lowered<Str> {
        if closing.iter().skip(1).any(|flag| !b"mix".contains(flag)) {
            return Err(self.refuse("a pattern with an option other than `m`, `i` and `x`"));
        }
        Ok("mix".chars().filter(|&flag| closing.contains(&(flag as u8))).collect())
    }

    fn hash(&mut self, elements: &NodeList<'_>) -> Lowered {
        let entries = elements.iter().map(|element| match (element.as_assoc_node(), element.as_assoc_splat_node()) {
            (Some(entry), _) => Ok((Some(self.node(&entry.key())?), self.node(&entry.value())?)),
            (_, splat) => Ok((None, self.optional(splat.and_then(|splat| splat.value()))?)),
        });
        Ok(Node::Hash(entries.collect::<Lowered<_>>()?))
    }
}

/// The variable of which a string is a function, through nothing but literals and methods that change nothing.
fn sole_input(node: &Node) -> Option<Node> {
    const PURE: [&str; 10] =
        ["+", "chomp", "downcase", "gsub", "strip", "sub", "to_s", "tr", "Regexp.escape", "Regexp.quote"];
    let parts: Vec<&Node> = match node {
        Node::Local(slot) => return Some(Node::Local(*slot)),
        Node::InstanceVariable(index) => return Some(Node::InstanceVariable(*index)),
        Node::Field(name) => return Some(Node::Field(name.clone())),
        Node::Interpolation(parts) => parts.iter().collect(),
        Node::Call(call) if call.block.is_none() => match &call.callee {
            Callee::Method(receiver, name) if PURE.contains(&&*name.text) => {
                call.arguments.iter().chain([receiver]).collect()
            }
            Callee::Function(row) if PURE.contains(&row.name) => call.arguments.iter().collect(),
            _ => return None,
        },
        _ => return None,
    };
    let mut varying =
        parts.into_iter().filter(|part| !matches!(part, Node::String(_) | Node::FrozenString(_) | Node::Regex(_)));
    sole_input(varying.next().filter(|_| varying.next().is_none())?)
}

/// The text of a string or a symbol that is written out.
pub(super) fn written_name(syntax: &Syntax<'_>) -> Option<Str> {
    let text = |bytes: &[u8]| str::from_utf8(bytes).ok().map(Str::from);
    match syntax.as_string_node() {
        Some(string) => text(string.unescaped()),
        None => text(syntax.as_symbol_node()?.unescaped()),
    }
}

/// The entries of a hash that is written out, with names for keys.
pub(super) fn written_options<'pr>(syntax: &Syntax<'pr>) -> Option<Vec<(Str, Syntax<'pr>)>> {
    let elements = match syntax.as_hash_node() {
        Some(hash) => hash.elements(),
        None => syntax.as_keyword_hash_node()?.elements(),
    };
    let entry = |element: Syntax<'pr>| {
        let entry = element.as_assoc_node()?;
        Some((written_name(&entry.key())?, entry.value()))
    };
    elements.iter().map(entry).collect()
}

pub(super) fn small(integer: &Integer<'_>) -> Option<i64> {
    let (is_negative, digits) = integer.to_u32_digits();
    let magnitude =
        digits.iter().rev().try_fold(0i64, |sum, &digit| sum.checked_mul(1 << 32)?.checked_add(digit.into()))?;
    Some(if is_negative { -magnitude } else { magnitude })
}

/// `File` or `Digest::MD5`, with no leading colons.
pub(super) fn constant_path(syntax: &Syntax<'_>) -> Option<Str> {
    let is_constant = syntax.as_constant_path_node().map(|_| syntax.location());
    let path = is_constant.map(|path| String::from_utf8_lossy(path.as_slice()).trim_start_matches(':').into());
    path.or_else(|| Some(name(&syntax.as_constant_read_node()?.name())))
}

fn class(path: &str, dialect: Dialect) -> Option<Class> {
    match path {
        "Fixnum" | "Bignum" if dialect != Dialect::Three => Some(Class::Integer),
        _ => Class::named(path),
    }
}
