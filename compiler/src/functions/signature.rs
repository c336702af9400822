//! The signatures of built-in functions. They are text, which is read when the function is first called.
//!
//! A signature lists `Type $required`, `Type $optional?` and `Type *$rest`, and may end in a block: `|$key?, $value|`
//! needs a block that takes one or two arguments, `|*$any|` needs any block, and a final `?` makes the block optional.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use itertools::Itertools;
use kukla_model::Value;

use super::Call;
use crate::error::Fault;
use crate::eval::{Block, Evaluator};
use crate::types::Type;
use crate::{Error, Result};

pub struct Signatures {
    pub texts: &'static [&'static str],
    parsed: OnceLock<Vec<Signature>>,
}

struct Signature {
    parameters: Vec<(&'static str, Type)>,
    count: RangeInclusive<usize>,
    /// How many arguments the block may take.
    block: Option<RangeInclusive<usize>>,
    needs_block: bool,
}

impl Signatures {
    pub const fn new(texts: &'static [&'static str]) -> Self {
        Self { texts, parsed: OnceLock::new() }
    }

    fn parsed(&self, evaluator: &mut Evaluator) -> Result<&[Signature]> {
        if let Some(signatures) = self.parsed.get() {
            return Ok(signatures);
        }
        let parsed = self.texts.iter().map(|text| Signature::parse(text, evaluator)).try_collect()?;
        Ok(self.parsed.get_or_init(|| parsed))
    }

    pub(super) fn accept(&self, call: &mut Call) -> Result<bool> {
        Ok(self.parsed(call.evaluator)?.iter().any(|signature| signature.fits(call)))
    }

    pub(super) fn check(&self, function: &str, call: &mut Call) -> Result<()> {
        if self.accept(call)? {
            return Ok(());
        }
        let error = Error::new(match self.parsed(call.evaluator)? {
            [only] => format!("`{function}` {}", only.fault(call)),
            _ => format!(
                "`{function}` cannot be called with ({}){}",
                call.arguments.iter().map(Value::type_name).join(", "),
                if call.block.is_some() { " and this block" } else { "" }
            ),
        });
        let error = error.of_kind(Fault::Call);
        Err(self.texts.iter().fold(error, |error, text| error.note(format!("usage: {}", usage(function, text)))))
    }
}

/// A signature in the shape of a call.
pub fn usage(function: &str, signature: &str) -> String {
    match split_block(signature) {
        (parameters, "") => format!("{function}({parameters})"),
        (parameters, block) => format!("{function}({parameters}) {block}"),
    }
}

fn split_block(signature: &str) -> (&str, &str) {
    let start = signature.trim_end_matches('?').strip_suffix('|').and_then(|open| open.rfind('|'));
    let (parameters, block) = signature.split_at(start.unwrap_or(signature.len()));
    (parameters.trim_end(), block)
}

/// How many arguments a list of names such as `$a`, `$b?` and `*$c` takes.
fn count(names: &[&str]) -> RangeInclusive<usize> {
    let required = names.iter().filter(|name| !name.starts_with('*') && !name.ends_with('?')).count();
    required..=if names.iter().any(|name| name.starts_with('*')) { usize::MAX } else { names.len() }
}

impl Signature {
    fn parse(text: &'static str, evaluator: &mut Evaluator) -> Result<Self> {
        let (mut rest, block) = split_block(text);
        let mut parameters = Vec::new();
        while let Some(end) = [" $", " *$"].into_iter().filter_map(|mark| rest.find(mark)).min() {
            let (ty, named) = rest.split_at(end);
            let (name, after) = named.split_once(", ").unwrap_or((named, ""));
            parameters.push((name.trim(), Type::builtin(ty).map_or_else(|| evaluator.parse_type(ty), Ok)?));
            rest = after;
        }
        let block_names = block.split('|').nth(1).map(|names| names.split_terminator(", ").collect_vec());
        Ok(Self {
            count: count(&parameters.iter().map(|(name, _)| *name).collect_vec()),
            parameters,
            block: block_names.as_deref().map(count),
            needs_block: block.ends_with('|'),
        })
    }

    fn fits(&self, call: &Call) -> bool {
        self.count.contains(&call.arguments.len())
            && self.takes(call.block.as_ref())
            && self.first_misfit(&call.arguments).is_none()
    }

    fn takes(&self, block: Option<&Block>) -> bool {
        match (block.map(Block::arity), &self.block) {
            (Some(given), Some(wanted)) => given.start() <= wanted.end() && wanted.start() <= given.end(),
            (Some(_), None) => false,
            (None, _) => !self.needs_block,
        }
    }

    fn first_misfit<'a>(&self, arguments: &'a [Value]) -> Option<(&(&'static str, Type), &'a Value)> {
        let parameters = self.parameters.iter().chain(self.parameters.last().into_iter().cycle());
        parameters.zip(arguments).find(|((_, ty), value)| !ty.is_instance(value))
    }

    fn fault(&self, call: &Call) -> String {
        let given = call.arguments.len();
        match (self.first_misfit(&call.arguments), &call.block, &self.block) {
            _ if given < *self.count.start() => format!("got {given} arguments, but needs {}", self.count.start()),
            _ if given > *self.count.end() => format!("got {given} arguments, but takes only {}", self.count.end()),
            (Some(((name, ty), value)), ..) => {
                format!("parameter `{}` {}", name.trim_matches(['*', '?']), ty.mismatch(value))
            }
            (None, None, _) => "needs a block".into(),
            (None, Some(_), None) => "takes no block".into(),
            (None, Some(_), Some(_)) => "got a block with the wrong number of parameters".into(),
        }
    }
}
