//! Numbers, strings, heredocs, regexes, words and variables.

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::rules::{is_local_name, is_name_segment};
use super::{Builder, Parts};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::heredoc::Heredoc;
use crate::syntax::{Pair, Pairs, Rule, embedded, escapes, faults};
use crate::{Error, Result};

/// A word that could not be a name, such as `my-app`, is just a string.
pub(super) fn word(text: &str) -> ExprKind {
    let is_name = !(text.contains('-') || text.starts_with('_') || text.contains(":_"));
    if is_name { ExprKind::Word(text.into()) } else { ExprKind::Literal(text.into()) }
}

impl<'a> Builder<'a> {
    pub(super) fn literal(&mut self, pair: Pair) -> Result<ExprKind> {
        let (span, text) = (self.span(&pair), pair.as_str());
        let value = match pair.as_rule() {
            Rule::double_quoted => return self.interpolation(pair.into_inner(), escapes::DOUBLE_QUOTED),
            Rule::heredoc => return self.heredoc(span),
            Rule::single_quoted => {
                self.text(Span { start: span.start + 1, end: span.end - 1 }, escapes::SINGLE_QUOTED)?.into()
            }
            Rule::regex => Regex::new(&text[1..text.len() - 1].replace("\\/", "/"))
                .map_err(|error| Error::from(error).at(self.source.at(span)))?
                .into(),
            Rule::number => number(text).map_err(|reason| self.error(span, format!("`{text}` {reason}")))?,
            _ if text == "undef" => Value::Undef,
            _ if text == "default" => Value::Default,
            _ => Value::Bool(text == "true"),
        };
        Ok(ExprKind::Literal(value))
    }

    pub(super) fn variable(&mut self, name: &str, span: Span) -> ExprKind {
        if name.bytes().all(|byte| byte.is_ascii_digit()) && (name == "0" || name.starts_with(|first| first != '0')) {
            return ExprKind::MatchGroup(name.parse().unwrap_or(usize::MAX));
        }
        let is_valid = is_local_name(name) || {
            let mut segments = name.strip_prefix("::").unwrap_or(name).rsplit("::");
            segments.next().is_some_and(is_local_name) && segments.all(is_name_segment)
        };
        if !is_valid {
            let help = "a variable's name starts with a lower-case letter or `_`, and has only letters, digits and `_`";
            self.refuse_with_help(span, format!("`${name}` is not a valid variable"), help);
        }
        ExprKind::Variable(name.into())
    }

    fn text(&self, span: Span, escapes: &str) -> Result<Str> {
        let raw = self.source.text.get(span.range()).unwrap_or_default();
        let text = if self.margin.is_empty() {
            escapes::unescape(raw, escapes)
        } else {
            let starts_line = self.source.text.as_bytes()[..span.start as usize].ends_with(b"\n");
            let raw = raw.strip_prefix(self.margin).filter(|_| starts_line).unwrap_or(raw);
            escapes::unescape(&raw.replace(&format!("\n{}", self.margin), "\n"), escapes)
        };
        text.ok_or_else(|| self.error(span, "a `\\u` escape here names no Unicode character"))
    }

    /// Text alternates with what is interpolated, and comes first and last.
    fn interpolation(&mut self, mut parts: Pairs, escapes: &str) -> Result<ExprKind> {
        if parts.len() == 1 {
            return Ok(ExprKind::Literal(self.text(self.span(&parts.required()), escapes)?.into()));
        }
        let mut pieces = Vec::with_capacity(parts.len());
        for part in parts {
            let span = self.span(&part);
            match part.as_rule() {
                Rule::embedded => pieces.push(self.expression(part.into_inner().required())?),
                Rule::variable => pieces.push(Expr { kind: self.variable(&part.as_str()[1..], span), span }),
                _ if span.start == span.end => {}
                _ => pieces.push(Expr { kind: ExprKind::Literal(self.text(span, escapes)?.into()), span }),
            }
        }
        Ok(ExprKind::Interpolation(pieces))
    }

    fn heredoc(&mut self, span: Span) -> Result<ExprKind> {
        let Some(heredoc) = self.masked.heredocs.get(&(span.start as usize)) else {
            let error = self.error(span, "a heredoc cannot start inside an interpolation");
            return Err(error.help("assign it to a variable first"));
        };
        (self.base, self.margin) = (heredoc.body.start, heredoc.margin);
        let kind = self.heredoc_text(heredoc)?;
        (self.base, self.margin) = (0, "");
        match (heredoc.syntax, &kind) {
            (None, _) => {}
            (Some(syntax), ExprKind::Literal(Value::String(text))) => {
                let fault = embedded::check_at_level(syntax, text, self.level).err();
                let body = self.source.at(Span::new(heredoc.body.start, heredoc.body.end));
                self.faults.extend(fault.map(|error| error.at(self.source.at(span)).related(body, "its text")));
            }
            (Some(syntax), _) => return Ok(ExprKind::CheckedText(syntax.into(), Box::new(Expr { kind, span }))),
        }
        Ok(kind)
    }

    fn heredoc_text(&mut self, heredoc: &'a Heredoc) -> Result<ExprKind> {
        let body = heredoc.body.clone();
        if !heredoc.interpolates {
            return Ok(ExprKind::Literal(self.text(Span::new(body.start, body.end), &heredoc.escapes)?.into()));
        }
        let rule = if heredoc.escapes.contains('$') { Rule::escaping_body } else { Rule::plain_body };
        let parts = faults::recognise(self.source, rule, &self.source.text[body], self.base)?.into_inner();
        self.interpolation(parts, &heredoc.escapes)
    }
}

fn number(text: &str) -> Result<Value, &'static str> {
    let (digits, radix, complaint) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16, "is not a hexadecimal number"),
        [b'0', next, ..] if *next != b'.' => (text, 8, "is not an octal number, though it starts with 0"),
        _ if text.contains(['.', 'e', 'E']) => return float(text),
        _ => (text, 10, "is not a number; as text, it needs quotes"),
    };
    i64::from_str_radix(digits, radix).map(Value::Int).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "is too large for an integer, which has 64 bits",
        _ => complaint,
    })
}

fn float(text: &str) -> Result<Value, &'static str> {
    let has_zero_mantissa = text.split_once(['e', 'E']).is_some_and(|(digits, _)| digits.trim_matches('0') == ".");
    match text.parse::<f64>() {
        Ok(value) if value.is_infinite() => Err("is too large for a float"),
        Ok(value) if !has_zero_mantissa => Ok(Value::Float(value)),
        _ => Err("is not a number; as text, it needs quotes"),
    }
}
