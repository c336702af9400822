//! YAML. A document that Psych would refuse, or that holds a date or an object, is left to Ruby.

use std::sync::Arc;

use kukla_model::yaml::{self, Foreign};
use kukla_model::{Hash, Map, Set, Value};

use super::{Call, Rows, files};
use crate::format::{self, Symbol, YamlLayout};
use crate::interpreter::class::Class;
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub const OBJECT: Rows = &[("to_yaml", 1, |c| dump(c, c.this, 0))];

pub const FUNCTIONS: Rows = &[
    ("YAML.dump Psych.dump", 2, |c| dump(c, c.argument(0)?, 1)),
    ("YAML.load YAML.safe_load Psych.load Psych.safe_load", 2, |c| load(c, &files::document(c, c.argument(0)?)?)),
    ("YAML.load_file YAML.safe_load_file Psych.load_file", 2, |c| load(c, &files::text(c, c.argument(0)?)?)),
    ("Puppet::Util::Yaml.safe_load", 3, |c| load_for_puppet(c, &c.str(0)?)),
    ("Puppet::Util::Yaml.safe_load_file", 2, |c| load_for_puppet(c, &files::text(c, c.argument(0)?)?)),
];

/// What a document may hold beyond plain data.
#[derive(Default)]
struct Permitted {
    aliases: bool,
    symbols: bool,
    regexps: bool,
}

fn dump<'a>(c: &Call<'a, '_>, value: Val<'a>, options_at: usize) -> Outcome<'a> {
    let number = |option: Option<Val<'a>>| {
        option.map(|given| c.sure(c.as_int(given)?.try_into().ok().filter(|&number| number >= -1))).transpose()
    };
    let [line_width, indentation] = c.options(options_at, ["line_width", "indentation"])?.map(number);
    c.give(format::to_yaml(&c.vm.data(value)?, YamlLayout { line_width: line_width?, indentation: indentation? })?)
}

fn load<'a>(c: &Call<'a, '_>, text: &str) -> Outcome<'a> {
    let [classes, aliases, _] = c.options(1, ["permitted_classes", "aliases", "filename"])?;
    let is_safe = c.method.name.contains("safe_");
    // Before Ruby 3.1 `load` took anything and had no such options, and gave false for an empty document.
    let is_old = !is_safe && c.vm.is_puppet_3();
    c.require(!is_old || c.arguments.len() == 1)?;
    let mut permitted = match classes {
        Some(classes) => Permitted::classes(c, classes)?,
        None => Permitted { symbols: !is_safe, ..Permitted::default() },
    };
    permitted.aliases = is_old || aliases.is_some_and(Val::is_truthy);
    let value = c.sure(permitted.read(c, text)?.filter(|value| !is_old || !value.is_undef()))?;
    c.give_data(&value)
}

fn load_for_puppet<'a>(c: &Call<'a, '_>, text: &str) -> Outcome<'a> {
    let classes = c.optional(1).map(|classes| Permitted::classes(c, classes)).transpose()?;
    let value = c.sure(Permitted { aliases: true, ..classes.unwrap_or_default() }.read(c, text)?)?;
    if value.is_undef() { c.give(false) } else { c.give_data(&value) }
}

impl Permitted {
    fn classes<'a>(c: &Call<'a, '_>, classes: Val<'a>) -> Outcome<'a, Self> {
        let classes = c.as_list(classes)?;
        let has = |wanted| classes.iter().any(|class| matches!(class, Val::Class(class) if *class == wanted));
        Ok(Self { aliases: false, symbols: has(Class::Symbol), regexps: has(Class::Regexp) })
    }

    fn read<'a>(&self, c: &Call<'a, '_>, text: &str) -> Outcome<'a, Option<Value>> {
        c.vm.reserve(text.len() / 4)?;
        // These tags give strings and hashes that are not quite the usual ones.
        let is_odd = text.contains("!binary") || text.contains("!omap") || text.starts_with('\u{feff}');
        c.require(!is_odd && (self.aliases || !may_have_alias(text)))?;
        let document = c.sure(yaml::load_with_symbols(text).ok())?;
        Ok(self.converted(&document.value, &mut Map::default()))
    }

    /// With symbols as the interpreter has them. What an alias repeats stays one value.
    fn converted(&self, value: &Value, done: &mut Map<*const (), Value>) -> Option<Value> {
        let address = match (value, value.as_rich()) {
            (Value::Array(items), _) => Arc::as_ptr(items).cast(),
            (Value::Hash(entries), _) => Arc::as_ptr(entries).cast(),
            (_, Some(Foreign::Symbol(name))) if self.symbols => return Some(Symbol::value(name)),
            (Value::Regex(_), _) if !self.regexps => return None,
            (Value::Rich(_) | Value::Binary(_), _) => return None,
            _ => return Some(value.clone()),
        };
        if let Some(known) = done.get(&address) {
            return Some(known.clone());
        }
        let new = match value.as_hash() {
            Some(entries) => {
                let entries =
                    entries.iter().map(|(key, item)| Some((self.converted(key, done)?, self.converted(item, done)?)));
                entries.collect::<Option<Hash>>()?.into()
            }
            None => value.as_array()?.iter().map(|item| self.converted(item, done)).collect::<Option<Vec<_>>>()?.into(),
        };
        done.insert(address, Value::clone(&new));
        Some(new)
    }
}

/// An alias is a `*` before a name that also follows a `&`.
fn may_have_alias(text: &str) -> bool {
    let names_after = |sign| {
        let names = text.split(sign).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
        names.collect::<Set<_>>()
    };
    !names_after('&').is_disjoint(&names_after('*'))
}
