//! `String(value, formats)`. The formats are a map from types to formats, and the most specific type that fits wins.

mod container;
mod scalar;
mod spec;

use std::sync::LazyLock;

use kukla_model::{Hash, Value};

use self::container::Indentation;
use self::spec::Format;
use crate::values::types::Type;
use crate::{Result, bail};

/// `formats` is `default`, one format for the value, or a hash from types to formats.
pub fn format(value: &Value, formats: &Value) -> Result<String> {
    static DEFAULTS: LazyLock<Formats> = LazyLock::new(Formats::defaults);
    let given = match (value, formats) {
        (Value::String(_) | Value::Int(_) | Value::Bool(_), Value::Default) => return Ok(super::text(value).into()),
        (_, Value::Default) => return DEFAULTS.convert(value, Indentation::default()),
        (_, Value::Hash(entries)) => Formats::parse(entries)?,
        (Value::Array(_), Value::String(format)) => Formats::of([(Type::ARRAY, Format::parse(format)?)]),
        (Value::Hash(_), Value::String(format)) => Formats::of([(Type::HASH, Format::parse(format)?)]),
        (_, Value::String(format)) => Formats::of([(Type::infer(value), Format::parse(format)?)]),
        _ => bail!("a format is a string or a hash from types to formats, not {}", formats.type_name()),
    };
    DEFAULTS.overridden_by(given).convert(value, Indentation::default())
}

#[derive(Clone)]
struct Formats(Vec<(Type, Format)>);

impl Formats {
    fn of(entries: impl IntoIterator<Item = (Type, Format)>) -> Self {
        Self(entries.into_iter().collect())
    }

    fn defaults() -> Self {
        let container = |letter| Format { elements: Some(Self::for_elements()), ..Format::plain(letter) };
        Self::of([
            (Type::Object(None), Format::plain('p')),
            (Type::FLOAT, Format::plain('f')),
            (Type::Numeric, Format::plain('d')),
            (Type::ARRAY, container('a')),
            (Type::HASH, container('h')),
            (Type::Binary, Format::plain('B')),
            (Type::Any, Format::plain('s')),
        ])
    }

    fn for_elements() -> Self {
        Self::of([(Type::Any, Format::plain('p'))])
    }

    fn parse(entries: &Hash) -> Result<Self> {
        let entries = entries.iter().map(|(key, format)| match Type::of(key) {
            Some(ty) => Ok((ty.clone(), Format::from_value(format)?)),
            None => bail!("the keys of a hash of formats must be types, not {}", key.type_name()),
        });
        entries.collect::<Result<_>>().map(Self)
    }

    /// A given format replaces those for narrower types, and inherits the element formats of the one for its own type.
    fn overridden_by(&self, mut given: Self) -> Self {
        let kept = self.0.iter().filter(|(ty, _)| given.0.iter().all(|(wider, _)| !wider.is_assignable_from(ty)));
        let kept: Vec<_> = kept.cloned().collect();
        for (ty, format) in &mut given.0 {
            if let Some(inherited) = self.0.iter().find(|(own, _)| own == ty).and_then(|(_, own)| own.elements.as_ref())
            {
                format.elements = format.elements.take().map(|elements| inherited.overridden_by(elements));
            }
        }
        given.0.extend(kept);
        given
    }

    fn convert(&self, value: &Value, indentation: Indentation) -> Result<String> {
        if let Some(sequence) = value.as_rich::<super::Sequence>() {
            return self.convert(&sequence.take().into_vec()?.into(), indentation);
        }
        if let Some(reference) = value.as_rich::<crate::values::Reference>() {
            return Ok(reference.to_string());
        }
        let actual = Type::infer(value);
        let fitting = self.0.iter().filter(|(ty, _)| ty.is_assignable_from(&actual));
        let narrowest = fitting.reduce(|best, next| if best.0.is_assignable_from(&next.0) { next } else { best });
        let fallback = Format::plain('s');
        let format = narrowest.map_or(&fallback, |(_, format)| format);
        match value {
            Value::Array(items) => self.array(format, items, indentation),
            Value::Hash(entries) if format.letter == 'a' => {
                self.convert(&Value::array(entries.iter().map(|(k, v)| vec![k.clone(), v.clone()])), indentation)
            }
            Value::Hash(entries) => self.hash(format, entries, indentation),
            _ if format.letter == 'p'
                && let Some(text) = indentation.object(format, value) =>
            {
                Ok(text)
            }
            _ => format.scalar(value),
        }
    }
}
