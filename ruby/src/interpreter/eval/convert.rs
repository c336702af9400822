//! What the language itself asks of any value: its text, its elements, equality and order.

use std::cell::RefCell;
use std::cmp::Ordering;

use kukla_model::regex::Regex;
use kukla_model::value::{REDACTED, RawText};
use kukla_model::{Str, Value, yaml};

use super::{Arguments, Block, Frame, Outcome, Vm, unsure};
use crate::format::{self, Symbol};
use crate::interpreter::class::Class;
use crate::interpreter::methods::Library;
use crate::interpreter::module::ModuleKind;
use crate::interpreter::value::{Api, Match, Object, Range, Val};
use crate::{undef, worker};

/// Up to here, every integer is a float too.
const EXACT_IN_FLOAT: u64 = 1 << 53;

impl<'a> Vm<'a> {
    /// `to_s`
    pub fn text(&self, value: Val<'a>) -> Outcome<'a, Str> {
        Ok(match value {
            Val::Str(text) => text.get(),
            Val::Nil => Str::new(),
            Val::Int(number) => ecow::eco_format!("{number}"),
            Val::Sym(name) => name.into(),
            Val::Regex(pattern) => format::regex_to_s(&pattern.source, &pattern.flags).into(),
            Val::Object(Object::Match(found)) => found.group(0).unwrap_or_default().into(),
            Val::Object(Object::Exception(exception)) if exception.is_exact => exception.message.clone(),
            Val::Object(Object::Foreign(Value::Sensitive(_))) => REDACTED.into(),
            // Puppet 3's only type is the reference, which is text on the wire too.
            Val::Object(Object::Foreign(Value::Rich(rich)))
                if self.is_puppet_3()
                    && rich.type_name() == "Type"
                    && let Value::String(text) = rich.to_wire() =>
            {
                text
            }
            Val::Object(Object::Range(range)) => self.range_text(range, Self::text)?,
            Val::Object(Object::Resource(_) | Object::Api(Api::Environment)) => {
                self.text(self.send(value, "to_s", &[], self.bare_frame())?)?
            }
            Val::Module(_) | Val::Object(Object::Instance(_)) => self.own_text(value)?,
            Val::Object(Object::Library(instance)) => instance.text(self)?,
            _ => self.inspect(value)?,
        })
    }

    /// Of a module or an instance that Ruby code has made.
    fn own_text(&self, value: Val<'a>) -> Outcome<'a, Str> {
        let text = match (self.defined_method(value, "to_s"), value) {
            (Some(method), _) => Some(self.run_method(method, value, Arguments::plain(&[]))?),
            // A function's class has a name, but no constant.
            (None, Val::Module(module)) if !matches!(module.kind, ModuleKind::Builtin | ModuleKind::Function) => {
                Some(module.name.borrow().clone()).filter(|name| !name.is_empty()).map(|name| self.make(name))
            }
            (None, _) => value.as_instance().and_then(|instance| self.own_message(instance)),
        };
        if let Some(Val::Str(text)) = text {
            Ok(text.get())
        } else {
            Err(unsure(format!("the text of {}", value.class_name())))
        }
    }

    pub fn inspect(&self, value: Val<'a>) -> Outcome<'a, Str> {
        Ok(match value {
            Val::Class(class) => class.name().into(),
            Val::Object(Object::Library(instance)) => instance.inspect(self)?,
            Val::Regex(pattern) => format::inspect_regex(&pattern.source, &pattern.flags).into(),
            Val::Object(Object::Range(range)) if !range.first.is_nil() => self.range_text(range, Self::inspect)?,
            _ => format::inspect(&self.data(value)?).into(),
        })
    }

    fn range_text(&self, range: &Range<'a>, show: fn(&Self, Val<'a>) -> Outcome<'a, Str>) -> Outcome<'a, Str> {
        let last = if range.last.is_nil() { Str::new() } else { show(self, range.last)? };
        Ok(show(self, range.first)? + if range.is_exclusive { "..." } else { ".." } + &*last)
    }

    /// The value for `format` to print, which must hold nothing that Ruby would print in its own way.
    pub fn data(&self, value: Val<'a>) -> Outcome<'a, Value> {
        let value = self.export(value)?;
        let value = if self.is_puppet_3() { undef::to_ruby(&value) } else { value };
        self.check_printable(&value)?;
        Ok(value)
    }

    fn check_printable(&self, value: &Value) -> Outcome<'a, ()> {
        self.nested(|| match value {
            Value::String(text) => self.reserve(text.len() / 16),
            Value::Array(items) => items.iter().try_for_each(|item| self.check_printable(item)),
            Value::Hash(entries) => {
                entries.keys().chain(entries.values()).try_for_each(|item| self.check_printable(item))
            }
            Value::Binary(_) | Value::Deferred(_) | Value::Rich(_) if value.as_rich::<Symbol>().is_none() => {
                Err(unsure(format!("the text of a {}", value.type_name())))
            }
            _ => Ok(()),
        })
    }

    pub fn join(&self, items: &[Val<'a>], separator: &str) -> Outcome<'a, Str> {
        let mut joined = Str::new();
        for (index, item) in items.iter().enumerate() {
            let text = match item {
                Val::Array(list) => self.nested(|| self.join(&self.snapshot(list), separator))?,
                _ => self.text(*item)?,
            };
            self.reserve((text.len() + separator.len()) / 16)?;
            joined.push_str(if index > 0 { separator } else { "" });
            joined.push_str(&text);
        }
        Ok(joined)
    }

    /// `Array(value)` and `*value`.
    pub fn to_array(&self, value: Val<'a>, frame: &'a Frame<'a>) -> Outcome<'a, Vec<Val<'a>>> {
        match value {
            Val::Nil => Ok(Vec::new()),
            Val::Object(Object::Foreign(Value::Sensitive(_))) => Ok(vec![value]),
            Val::Array(_) | Val::Hash(_) | Val::Object(_) | Val::Output => self.elements(value, frame),
            _ => Ok(vec![value]),
        }
    }

    /// What `each` yields.
    pub fn elements(&self, value: Val<'a>, frame: &'a Frame<'a>) -> Outcome<'a, Vec<Val<'a>>> {
        match value {
            Val::Array(list) => Ok(self.snapshot(list)),
            Val::Hash(table) => Ok(self.pairs(table).iter().map(|pair| self.make(&pair[..])).collect()),
            Val::Object(Object::Range(range)) => self.range_elements(*range),
            Val::Object(Object::Library(instance)) => instance.elements(),
            Val::Object(Object::Enumerator(source, method, arguments)) => {
                let items = RefCell::new(Vec::new());
                let collect = |values: &[Val<'a>]| {
                    items.borrow_mut().push(self.packed(values));
                    Ok(Val::Nil)
                };
                self.nested(|| self.invoke(method, *source, arguments, Some(Block::Native(&collect)), frame))?;
                Ok(items.take())
            }
            _ => Err(unsure(format!("the elements of {}", value.class_name()))),
        }
    }

    /// Several values yielded at once count as one array.
    pub fn packed(&self, values: &[Val<'a>]) -> Val<'a> {
        if let [only] = values { *only } else { self.make(values) }
    }

    /// `==`
    pub fn equal(&self, a: Val<'a>, b: Val<'a>) -> Outcome<'a, bool> {
        Ok(match (a, b) {
            (Val::Str(a), Val::Str(b)) => a.content == b.content,
            (Val::Object(Object::Instance(instance)), _) => self.instance_equal(a, instance, b)?,
            // A number leaves the comparison to the other.
            (Val::Int(_) | Val::Float(_), Val::Object(Object::Instance(_))) => self.equal(b, a)?,
            (Val::Object(Object::Api(Api::HashCode(a))), Val::Object(Object::Api(Api::HashCode(b)))) => a == b,
            (Val::Object(Object::Api(_)), _) | (_, Val::Object(Object::Api(_))) if !a.is_nil() && !b.is_nil() => {
                return Err(unsure("a comparison with an object of Puppet's"));
            }
            // Two of the names that are built in may be one module.
            (Val::Module(module), _) | (_, Val::Module(module)) if module.kind == ModuleKind::Builtin => {
                return Err(unsure("a comparison with one of Ruby's or Puppet's modules"));
            }
            (Val::Module(a), Val::Module(b)) => std::ptr::eq(a, b),
            (Val::Object(Object::Library(_)), _) | (_, Val::Object(Object::Library(_))) => Library::equal(a, b)?,
            (Val::Nil, Val::Nil) => true,
            (Val::Bool(a), Val::Bool(b)) => a == b,
            (Val::Sym(a), Val::Sym(b)) => a == b,
            (Val::Class(a), Val::Class(b)) => a == b,
            (Val::Regex(a), Val::Regex(b)) => a.regex == b.regex && a.flags == b.flags,
            (Val::Int(_) | Val::Float(_), _) => self.compare(a, b)? == Some(Ordering::Equal),
            (Val::Array(a), Val::Array(b)) => {
                let (a, b) = (self.items(a).borrow(), self.items(b).borrow());
                a.len() == b.len() && self.all_equal(a.iter().zip(b.iter()).map(|(a, b)| (*a, Some(*b))))?
            }
            (Val::Hash(a), Val::Hash(b)) if self.entry_count(a) == self.entry_count(b) => {
                let (a, b) = (self.entries(a).borrow(), self.entries(b).borrow());
                self.all_equal(a.iter().map(|(key, value)| (*value, b.get(key).copied())))?
            }
            (Val::Object(_), Val::Object(_)) | (Val::Output, _) | (_, Val::Output) => {
                return Err(unsure(format!("a comparison of {} and {}", a.class_name(), b.class_name())));
            }
            _ => false,
        })
    }

    fn all_equal(&self, pairs: impl Iterator<Item = (Val<'a>, Option<Val<'a>>)>) -> Outcome<'a, bool> {
        for (a, b) in pairs {
            if !b.map_or(Ok(false), |b| self.nested(|| self.equal(a, b)))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `<=>`
    pub fn compare(&self, a: Val<'a>, b: Val<'a>) -> Outcome<'a, Option<Ordering>> {
        Ok(match (a, b) {
            (Val::Int(a), Val::Int(b)) => Some(a.cmp(&b)),
            (Val::Str(a), Val::Str(b)) => Some(a.content.cmp(&b.content)),
            (Val::Sym(a), Val::Sym(b)) => Some(a.cmp(b)),
            (Val::Object(Object::Library(_)), _) | (_, Val::Object(Object::Library(_))) => Library::compare(a, b)?,
            (Val::Int(whole), Val::Float(_)) | (Val::Float(_), Val::Int(whole))
                if whole.unsigned_abs() > EXACT_IN_FLOAT =>
            {
                return Err(unsure("a comparison of a huge integer and a float"));
            }
            (Val::Int(_) | Val::Float(_), _) => a.as_float().zip(b.as_float()).and_then(|(a, b)| a.partial_cmp(&b)),
            (Val::Array(a), Val::Array(b)) => {
                let (a, b) = (self.items(a).borrow(), self.items(b).borrow());
                let mut orders = a.iter().zip(b.iter()).map(|(a, b)| self.nested(|| self.compare(*a, *b)));
                let first_difference = orders.find(|order| !matches!(order, Ok(Some(Ordering::Equal))));
                first_difference.unwrap_or(Ok(Some(a.len().cmp(&b.len()))))?
            }
            (Val::Object(Object::Instance(_)), _) => match self.call_own(a, "<=>", &[b], None)? {
                Val::Nil => None,
                order => Some(self.order(order, Val::Int(0))?),
            },
            (Val::Class(_) | Val::Module(_) | Val::Object(_), _) => {
                return Err(unsure(format!("the order of {}", a.class_name())));
            }
            _ => self.equal(a, b)?.then_some(Ordering::Equal),
        })
    }

    /// `<=>` where there must be an answer.
    pub fn order(&self, a: Val<'a>, b: Val<'a>) -> Outcome<'a, Ordering> {
        self.compare(a, b)?.ok_or_else(|| unsure(format!("a comparison of {} and {}", a.class_name(), b.class_name())))
    }

    /// `===`
    pub fn fits(&self, pattern: Val<'a>, value: Val<'a>, frame: &'a Frame<'a>) -> Outcome<'a, bool> {
        match pattern {
            _ if let Some(method) = self.defined_method(pattern, "===") => {
                Ok(self.run_method(method, pattern, Arguments::plain(&[value]))?.is_truthy())
            }
            Val::Class(_) | Val::Module(_) => self.is_kind_of(value, pattern),
            _ if matches!(value, Val::Output) => Err(unsure("a pattern for what is not known")),
            Val::Regex(pattern) => {
                frame.home().last_match.set(Val::Nil);
                value.as_name().map_or(Ok(false), |text| Ok(self.search(&pattern.regex, text, 0, frame)?.is_some()))
            }
            Val::Object(Object::Range(Range { first: Val::Str(_), .. })) if self.is_puppet_3() => {
                Err(unsure("a range of strings as a pattern"))
            }
            Val::Object(Object::Range(range)) => self.covers(*range, value),
            Val::Object(Object::Library(instance)) if instance.has_members() => {
                Ok(self.send(pattern, "include?", &[value], frame)?.is_truthy())
            }
            Val::Object(Object::Closure(..)) => {
                Ok(self.call_block(Block::Value(pattern), &[value], frame)?.is_truthy())
            }
            _ => self.equal(pattern, value),
        }
    }

    /// `None` where only Ruby knows.
    pub fn class_of(&self, value: Val<'a>) -> Option<Class> {
        const FIXNUMS: std::ops::Range<i64> = -(1 << 62)..1 << 62;
        match value {
            Val::Int(number) if self.is_puppet_3() => {
                Some(if FIXNUMS.contains(&number) { Class::Fixnum } else { Class::Bignum })
            }
            Val::Object(Object::Library(Library::Big(_))) if self.is_puppet_3() => Some(Class::Bignum),
            _ => value.class(),
        }
    }

    pub fn is_a(&self, value: Val<'a>, class: Class) -> Outcome<'a, bool> {
        match (self.class_of(value), value) {
            (Some(own), _) => Ok(own.is_a(class)),
            (None, Val::Object(Object::Instance(instance))) => Ok(match class {
                Class::Comparable => instance.is_comparable(),
                Class::Enumerable => !instance.class.members.is_empty(),
                _ => instance.base().is_a(class),
            }),
            (None, Val::Object(Object::Api(_))) => Err(unsure(format!("the class of {}", value.class_name()))),
            (None, Val::Object(Object::Foreign(foreign)))
                if foreign.as_rich::<yaml::Foreign>().is_some()
                    || foreign.as_rich::<worker::Foreign>().is_some()
                    || foreign.as_rich::<RawText>().is_some() =>
            {
                Err(unsure(format!("the class of {}", value.class_name())))
            }
            (None, Val::Object(_)) if !matches!(class, Class::Object | Class::Comparable | Class::Enumerable) => {
                Ok(false)
            }
            _ => Err(unsure(format!("the class of {}", value.class_name()))),
        }
    }

    /// Matches from a byte offset, and sets `$~`.
    pub fn search(
        &self,
        regex: &Regex,
        text: Str,
        from: usize,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a, Option<&'a Match>> {
        self.take_steps(4 + text.len() / 16);
        let groups = regex.captures_at(&text, from)?;
        let found = self.make(groups.map(|groups| Object::Match(Match { text, regex: regex.clone(), groups })));
        frame.home().last_match.set(found);
        Ok(found.as_match())
    }
}
