//! The helpers of Puppet's that need no scope.

use std::cell::Cell;
use std::sync::Arc;

use kukla_model::Value;

use super::{Call, Instance, Rows, bytes};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, raise};
use crate::interpreter::value::{Object, Val};
use crate::question::{CallQuestion, EnvironmentQuestion, Question, TypeQuestion};

/// What Puppet's `Iterable` makes of a value.
pub struct Iterator<'a> {
    pub items: Vec<Val<'a>>,
    is_of_hash: bool,
    position: Cell<usize>,
}

pub const FUNCTIONS: Rows = &[
    ("_", 1, |c| c.argument(0)),
    ("Puppet.version", 0, |c| Ok(c.vm.import(&c.vm.answer(EnvironmentQuestion::PuppetVersion)?, true))),
    ("Puppet.[]", 1, setting),
    ("Puppet.settings", 0, |c| c.give(Instance::Settings)),
    ("Puppet.deprecation_warning", 2, |c| {
        let key = c.optional(1).filter(|key| !key.is_nil());
        warn_once(c, "deprecations", key.map_or_else(|| c.argument(0), Ok)?, c.argument(0)?)
    }),
    ("Puppet.warn_once", 5, |c| warn_once(c, &c.name(0)?, c.argument(1)?, c.argument(2)?)),
    ("Puppet::Pops::PuppetStack.top_of_stack", 0, |c| ask(c, CallQuestion::Site)),
    ("Puppet::Pops::PuppetStack.stacktrace", 0, |c| c.give(vec![ask(c, CallQuestion::Site)?])),
    ("Puppet::Util::Package.versioncmp", 2, |c| {
        ask(c, EnvironmentQuestion::CompareVersions { left: c.str(0)?, right: c.str(1)? })
    }),
    ("Puppet::Util.absolute_path?", 2, |c| match (c.str(0)?, c.optional(1)) {
        (path, _) if path.contains('\n') => Err(c.odd()),
        (path, None | Some(Val::Sym("posix"))) => c.give(path.starts_with('/')),
        (path, Some(Val::Sym("windows"))) => {
            let root = kukla_model::regex::Regex::cached(r"\A(?:[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/])")?;
            c.give(root.is_match(&path)?)
        }
        _ => Err(c.odd()),
    }),
    ("Puppet::Util::Platform.windows? Puppet::Util::Platform.jruby? Puppet::Util::Platform.fips_enabled?", 0, |c| {
        c.give(false)
    }),
    ("Puppet::Module.find", 2, |c| {
        let name = c.name(0)?;
        match c.vm.answer(EnvironmentQuestion::ModulePath { name: name.clone() })? {
            Value::String(path) => c.give(Instance::PuppetModule { name, path }),
            _ => Ok(Val::Nil),
        }
    }),
    ("Puppet::Parser::Files.find_file", 2, |c| ask(c, EnvironmentQuestion::FindFile { name: c.str(0)? })),
    ("Puppet::Parser::Files.find_template", 2, |c| ask(c, EnvironmentQuestion::FindTemplate { name: c.str(0)? })),
    ("Puppet::Pops::Types::PSensitiveType::Sensitive.new", 1, |c| {
        // The secret keeps the very object, so a later change to that would be lost.
        let inner = c.argument(0)?;
        let secret = Value::sensitive(c.vm.export(inner)?);
        inner.marks().inspect(|marks| marks.is_frozen.set(true));
        c.give(Object::Foreign(secret))
    }),
    ("Puppet::Pops::Types::PBinaryType::Binary.from_binary_string", 1, |c| {
        c.give(Object::Foreign(Value::Binary(Arc::new(bytes::of(c, c.argument(0)?)?))))
    }),
    ("Puppet::Pops::Types::TypeCalculator.instance?", 2, |c| {
        let (expected, value) = (c.vm.export(c.argument(0)?)?, c.vm.export(c.argument(1)?)?);
        c.give(c.vm.answer(TypeQuestion::Mismatch { expected, value })?.is_undef())
    }),
    ("Puppet::Pops::Types::TypeCalculator.infer_set", 1, |c| {
        let arguments = vec![c.vm.export(c.argument(0)?)?, "detailed".into()];
        ask(c, CallQuestion::Function { name: "type".into(), arguments })
    }),
    ("Puppet::Pops::Types::Iterable.on", 1, |c| iterator(c, c.argument(0)?)),
    ("Puppet::Pops::Types::Iterable.asserted_iterable", 2, |c| iterator(c, c.argument(1)?)),
    ("Puppet::Pops::Serialization::ToDataConverter.convert", 2, |c| {
        c.require(matches!(c.options(1, ["rich_data"])?, [None | Some(Val::Bool(true))]))?;
        ask(c, TypeQuestion::RichData { value: c.vm.export(c.argument(0)?)? })
    }),
];

pub const SETTINGS: Rows = &[("[] value", 1, setting)];

pub const MODULE: Rows = &[("name path", 0, |c| match c.this.as_library() {
    Some(Instance::PuppetModule { name, path }) => {
        c.give_frozen(Some(if c.method.name == "name" { name } else { path }))
    }
    _ => Err(c.odd()),
})];

pub const ITERATOR: Rows = &[
    ("hash_style?", 0, |c| c.give(this(c)?.is_of_hash)),
    ("next", 0, |c| {
        let Iterator { items, position, .. } = this(c)?;
        let item = items.get(position.get()).ok_or_else(|| raise(Class::StopIteration, "iteration reached an end"))?;
        position.set(position.get() + 1);
        Ok(*item)
    }),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Iterator<'a>> {
    if let Some(Instance::Iterator(iterator)) = c.this.as_library() { Ok(iterator) } else { Err(c.odd()) }
}

fn ask<'a>(c: &Call<'a, '_>, question: impl Into<Question>) -> Outcome<'a> {
    c.give_data(&c.vm.answer(question)?)
}

fn setting<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let name = c.name(0)?;
    match c.vm.answer(EnvironmentQuestion::Setting { name: name.clone() })?.as_array() {
        Some([Value::String(word)]) if name == "strict" => Ok(c.vm.symbol(word)),
        Some([value]) if name != "certificate_revocation" => c.give_data(value),
        _ => Err(c.odd()),
    }
}

/// Saying it again has no effect, so the call can still be left to Ruby afterwards.
fn warn_once<'a>(c: &Call<'a, '_>, kind: &str, key: Val<'a>, text: Val<'a>) -> Outcome<'a> {
    ask(c, CallQuestion::WarnOnce { key: format!("{kind} {}", c.vm.text(key)?).into(), text: c.as_str(text)? })
}

fn iterator<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a> {
    let items = match value {
        Val::Array(_) | Val::Hash(_) => c.vm.elements(value, c.frame)?,
        _ => c.as_list(ask(c, TypeQuestion::Iterate { value: c.vm.export(value)? })?)?,
    };
    c.give(Instance::Iterator(Iterator { items, is_of_hash: matches!(value, Val::Hash(_)), position: Cell::new(0) }))
}
