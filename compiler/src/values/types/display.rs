//! Types as text, exactly as Puppet prints them.

use std::fmt;

use itertools::Itertools;
use kukla_model::{Str, Value};

use super::{Alias, Bounds, Callable, Inner, Member, Size, Type, entry_types, or_any};
use crate::values::{literal, quoted};

const LOOKUP_CONTEXT_NAME: &str = "Puppet::LookupContext";

// What the `Object` types that Puppet itself defines print as.
const DEFERRED: &str = "Object[{name => 'Deferred', attributes => {\
    'name' => Pattern[/\\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\\z/], \
    'arguments' => {type => Optional[Array], value => undef}}}]";
const ERROR: &str = "Object[{name => 'Error', type_parameters => {\
    'kind' => Variant[String, Regexp, Type[Enum], Type[Pattern], Type[NotUndef], Type[Undef]], \
    'issue_code' => Variant[String, Regexp, Type[Enum], Type[Pattern], Type[NotUndef], Type[Undef]]}, \
    attributes => {'msg' => String[1], 'kind' => {type => Optional[String[1]], value => undef}, \
    'details' => {type => Optional[Hash[String[1], Data]], value => undef}, \
    'issue_code' => {type => Optional[String[1]], value => undef}}, \
    functions => {'message' => Callable[[0, 0], String[1]]}}]";
const LOOKUP_CONTEXT: &str = "Object[{name => 'Puppet::LookupContext', parent => Any, attributes => {\
    'environment_name' => {type => String[1], kind => derived}, 'module_name' => Variant[String[1], Undef]}, \
    functions => {'not_found' => Callable[[0, 0], Undef], 'explain' => Callable[[0, 0, Callable[0, 0]], Undef], \
    'interpolate' => Callable[1, 1], 'cache' => Callable[Optional[Scalar], Any], \
    'cache_all' => Callable[[Hash[Optional[Scalar], Any]], Undef], \
    'cache_has_key' => Callable[[Optional[Scalar]], Boolean], 'cached_value' => Callable[Optional[Scalar]], \
    'cached_entries' => Variant[Callable[[0, 0, Callable[1, 1]], Undef], Callable[[0, 0, Callable[2, 2]], Undef], \
    Callable[[0, 0], Iterable[Tuple[Optional[Scalar], Any]]]], \
    'cached_file_data' => Callable[String, Optional[Callable[Array[Integer]]]]}}]";

/// An alias prints with its definition, and so do the aliases within that. Inside any other type it is just a name.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self.resolved() {
            Self::Object(object) => object.as_ref().map_or("Object[{}]".into(), |object| object.definition()),
            Self::Deferred => DEFERRED.into(),
            Self::Error(parts) if parts.is_empty() => ERROR.into(),
            Self::Runtime(Some((_, name))) if name == LOOKUP_CONTEXT_NAME => LOOKUP_CONTEXT.into(),
            _ => Printer { expanding: matches!(self, Self::Alias(_)).then(Vec::new) }.print(self),
        })
    }
}

impl Type {
    /// The type with every alias as its name alone.
    pub fn brief(&self) -> String {
        Printer { expanding: None }.print(self)
    }

    /// The type with every alias followed by its definition.
    pub fn expanded(&self) -> String {
        Printer { expanding: Some(Vec::new()) }.print(self)
    }

    /// The name without parameters.
    pub fn name(&self) -> &str {
        match self {
            Self::Any => "Any",
            Self::Unit => "Unit",
            Self::Undef => "Undef",
            Self::Default => "Default",
            Self::Scalar => "Scalar",
            Self::ScalarData => "ScalarData",
            Self::Data => "Data",
            Self::RichData => "RichData",
            Self::RichDataKey => "RichDataKey",
            Self::Numeric => "Numeric",
            Self::Binary => "Binary",
            Self::Boolean(_) => "Boolean",
            Self::Integer(_) => "Integer",
            Self::Float(_) => "Float",
            Self::String(_) | Self::Literal(_) => "String",
            Self::Enum { .. } => "Enum",
            Self::Pattern(_) => "Pattern",
            Self::Regexp(_) => "Regexp",
            Self::Collection(_) => "Collection",
            Self::Array(..) => "Array",
            Self::Hash(..) => "Hash",
            Self::Tuple(_) => "Tuple",
            Self::Struct(_) => "Struct",
            Self::Variant(_) => "Variant",
            Self::Optional(_) => "Optional",
            Self::NotUndef(_) => "NotUndef",
            Self::Sensitive(_) => "Sensitive",
            Self::Iterable(_) => "Iterable",
            Self::Iterator(_) => "Iterator",
            Self::Type(_) => "Type",
            Self::Init(..) => "Init",
            Self::Callable(_) => "Callable",
            Self::Timestamp(_) => "Timestamp",
            Self::Timespan(_) => "Timespan",
            Self::SemVer(_) => "SemVer",
            Self::SemVerRange => "SemVerRange",
            Self::Uri(_) => "URI",
            Self::Object(object) => object.as_ref().and_then(|object| object.name.as_deref()).unwrap_or("Object"),
            Self::Deferred => "Deferred",
            Self::Error(_) => "Error",
            Self::TypeSet => "TypeSet",
            Self::Runtime(_) => "Runtime",
            Self::CatalogEntry => "CatalogEntry",
            Self::Class(_) => "Class",
            Self::Resource { type_name, .. } => type_name.as_deref().unwrap_or("Resource"),
            Self::Alias(alias) => &alias.name,
            Self::Unresolved(_) => "TypeReference",
        }
    }
}

struct Printer {
    /// Where aliases are expanded: those whose definitions are being printed.
    expanding: Option<Vec<Str>>,
}

impl Printer {
    fn print(&mut self, ty: &Type) -> String {
        if let Type::Alias(alias) = ty {
            return self.alias(alias);
        }
        if matches!(ty, Type::Runtime(Some((_, name))) if name == LOOKUP_CONTEXT_NAME) {
            return LOOKUP_CONTEXT_NAME.into();
        }
        match self.parameters(ty) {
            parameters if parameters.is_empty() => ty.name().into(),
            parameters => format!("{}[{}]", ty.name(), parameters.join(", ")),
        }
    }

    fn alias(&mut self, alias: &Alias) -> String {
        match (&mut self.expanding, alias.target()) {
            _ if alias.name.starts_with("Puppet::Lookup") => alias.name.to_string(),
            (Some(open), Some(target)) if !open.contains(&alias.name) && !matches!(target, Type::Object(Some(_))) => {
                open.push(alias.name.clone());
                let definition = self.print(target);
                self.expanding.as_mut().map(Vec::pop);
                format!("{} = {definition}", alias.name)
            }
            _ => alias.name.to_string(),
        }
    }

    fn parameters(&mut self, ty: &Type) -> Vec<String> {
        match ty {
            Type::Boolean(Some(value)) => vec![value.to_string()],
            Type::Integer(bounds) | Type::String(bounds) | Type::Collection(bounds) => range(bounds),
            Type::Float(bounds) => range(bounds),
            Type::Timestamp(bounds) => time_range(bounds),
            Type::Timespan(bounds) => time_range(bounds),
            Type::Enum { choices, ignore_case } => {
                choices.iter().map(|choice| quoted(choice)).chain(ignore_case.then(|| "true".into())).collect()
            }
            Type::Pattern(patterns) => patterns.iter().map(|pattern| literal(&pattern.clone().into())).collect(),
            Type::Regexp(Some(pattern)) => vec![literal(&pattern.clone().into())],
            Type::Array(_, size) | Type::Hash(_, size) if *size == Size::EMPTY => range(size),
            Type::Array(None, size) | Type::Hash(None, size) if size.is_open() => Vec::new(),
            Type::Array(element, size) => self.sized([or_any(element)], size),
            Type::Hash(entry, size) => self.sized(<[_; 2]>::from(entry_types(entry)), size),
            Type::Tuple(tuple) if !tuple.types.is_empty() => self.sized(&*tuple.types, &tuple.size),
            Type::Variant(members) => self.sized(&**members, &Size::OPEN),
            Type::Struct(members) if !members.is_empty() => {
                vec![format!("{{{}}}", members.iter().map(|member| self.member(member)).join(", "))]
            }
            Type::Optional(Some(inner)) | Type::NotUndef(Some(inner)) => match &**inner {
                Type::Literal(text) => vec![quoted(text)],
                other => vec![self.print(other)],
            },
            Type::Sensitive(inner) | Type::Iterable(inner) | Type::Iterator(inner) | Type::Type(inner) => {
                self.inner(inner).into_iter().collect()
            }
            Type::Init(inner, arguments) => {
                self.inner(inner).into_iter().chain(arguments.iter().map(literal)).collect()
            }
            Type::Callable(Some(callable)) => self.callable(callable),
            Type::SemVer(ranges) => ranges.iter().map(|range| format!("'{range}'")).collect(),
            Type::Uri(Some(parts)) => vec![literal(parts)],
            Type::Error(parts) => parts.iter().map(literal).collect(),
            Type::Runtime(Some((runtime, name))) => vec![runtime.to_string(), quoted(name)],
            Type::Class(Some(name)) => vec![name.to_string()],
            Type::Resource { type_name: Some(_), title: Some(title) } | Type::Unresolved(title) => vec![quoted(title)],
            _ => Vec::new(),
        }
    }

    fn inner(&mut self, inner: &Inner) -> Option<String> {
        inner.as_ref().map(|inner| self.print(inner))
    }

    fn sized<'a>(&mut self, types: impl IntoIterator<Item = &'a Type>, size: &Size) -> Vec<String> {
        types.into_iter().map(|ty| self.print(ty)).chain(range(size)).collect()
    }

    /// The key is marked only where the value's type would suggest otherwise.
    fn member(&mut self, member: &Member) -> String {
        let name = quoted(&member.name);
        let value = self.print(&member.value);
        match (member.required, member.value.accepts_undef()) {
            (true, true) => format!("NotUndef[{name}] => {value}"),
            (false, false) => format!("Optional[{name}] => {value}"),
            _ => format!("{name} => {value}"),
        }
    }

    fn callable(&mut self, callable: &Callable) -> Vec<String> {
        let types = &callable.parameters.types;
        let size = if types.is_empty() { Size::EMPTY } else { callable.parameters.size };
        let mut parameters = self.sized(types.iter().filter(|ty| **ty != Type::Unit), &size);
        parameters.extend(callable.block.iter().map(|block| self.print(block)));
        match &callable.result {
            Some(result) => vec![format!("[{}]", parameters.join(", ")), self.print(result)],
            None => parameters,
        }
    }
}

fn range<T: Copy + PartialOrd + Into<Value>>(bounds: &Bounds<T>) -> Vec<String> {
    if bounds.is_open() {
        return Vec::new();
    }
    let from = bounds.from.map_or(Value::Default, Into::into);
    [from].into_iter().chain(bounds.to.map(Into::into)).map(|end| literal(&end)).collect()
}

fn time_range<T: Copy + PartialOrd + Into<Value>>(bounds: &Bounds<T>) -> Vec<String> {
    range(&Bounds { to: bounds.to.filter(|_| bounds.to != bounds.from), ..*bounds })
}
