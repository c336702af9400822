//! `ini_subsetting`: one item of a value such as `"-Xms1g -Xmx2g"`.

use anyhow::{Context, Result};
use kukla_model::Str;
use kukla_model::schema::stand_in::{INIFILE, Inifile};

use super::Place;
use crate::providers::{Attributes, Type, behaviour_of};
use crate::transaction::{Property, Provider, System};

pub static TYPE: Type = Type {
    name: "Ini_subsetting",
    summary: "Manages one item in the value of an INI setting. From the inifile module.",
    attributes: "ensure delete_if_empty insert_type insert_value key_val_separator path quote_char section setting \
                 show_diff subsetting subsetting_key_val_separator subsetting_separator use_exact_match value",
    providers: &["ruby"],
    prepare: |attributes, system| Ok(Box::new(Subsetting::new(attributes, behaviour_of(&INIFILE, system)?)?)),
    instances: None,
};

struct Subsetting {
    place: Place,
    is_wanted: bool,
    key: Str,
    value: Option<Str>,
    item_separator: Str,
    key_separator: Str,
    quote: &'static str,
    is_exact: bool,
    insert_type: Option<&'static str>,
    insert_value: Str,
}

impl Subsetting {
    fn new(attributes: Attributes, release: Inifile) -> Result<Self> {
        Ok(Self {
            place: Place::new(attributes, release)?,
            is_wanted: attributes.presence(&[])? != Some("absent"),
            key: attributes.text("subsetting").context("`subsetting` must be set")?,
            value: attributes.text("value"),
            item_separator: attributes.text("subsetting_separator").unwrap_or_else(|| " ".into()),
            key_separator: attributes.text("subsetting_key_val_separator").unwrap_or_default(),
            quote: attributes.choice("quote_char", &["", "\"", "'"])?.unwrap_or_default(),
            is_exact: attributes.strict_flag("use_exact_match")?.unwrap_or(false),
            insert_type: attributes.choice("insert_type", &["start", "end", "before", "after", "index"])?,
            insert_value: attributes.text("insert_value").unwrap_or_default(),
        })
    }

    /// The items of the setting, and the quote around them.
    fn items(&self, system: &System) -> Result<(Vec<String>, &'static str)> {
        let value = self.place.values(system)?.into_iter().next().unwrap_or_default();
        let quoted =
            ["\"", "'"].into_iter().find_map(|quote| Some((value.strip_prefix(quote)?.strip_suffix(quote)?, quote)));
        let (inside, quote) = quoted.unwrap_or((&value, self.quote));
        let items = inside.split(|character| self.item_separator.contains(character)).filter(|item| !item.is_empty());
        Ok((items.map(|item| item.trim().to_owned()).collect(), quote))
    }

    fn value_in<'a>(&self, item: &'a str, key: &str) -> Option<&'a str> {
        item.strip_prefix(key)?.strip_prefix(self.key_separator.as_str())
    }

    fn is_named(&self, item: &str, key: &str) -> bool {
        if self.is_exact { item == key } else { self.value_in(item, key).is_some() }
    }

    fn insertion_point(&self, items: &[String]) -> usize {
        let neighbour = items.iter().position(|item| self.is_named(item, &self.insert_value));
        let point = match self.insert_type {
            Some("start") => Some(0),
            Some("before") => neighbour,
            Some("after") => neighbour.map(|position| position + 1),
            Some("index") => match self.insert_value.parse::<isize>().unwrap_or(0) {
                from_end @ ..0 => (items.len() + 1).checked_add_signed(from_end),
                position => Some(position.unsigned_abs()),
            },
            _ => None,
        };
        point.unwrap_or(usize::MAX).min(items.len())
    }
}

impl Provider for Subsetting {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let (items, _) = self.items(system)?;
        let exists = items.iter().any(|item| self.is_named(item, &self.key));
        let current = items.iter().find_map(|item| self.value_in(item, &self.key)).map(Str::from);
        let values = [&current, &self.value].map(|value| value.as_ref().map(std::slice::from_ref));
        Ok(self.place.properties(exists, self.is_wanted, values, system))
    }

    /// A setting that is left empty is removed. The module does so too, whatever `delete_if_empty` says.
    fn write(&mut self, _: &Property, system: &System) -> Result<()> {
        let (mut items, quote) = self.items(system)?;
        let own = format!("{}{}{}", self.key, self.key_separator, self.value.as_deref().unwrap_or_default());
        if !self.is_wanted {
            items.retain(|item| !self.is_named(item, &self.key));
        } else if items.iter().any(|item| self.is_named(item, &self.key)) {
            for item in items.iter_mut().filter(|item| self.is_named(item, &self.key)) {
                item.clone_from(&own);
            }
        } else {
            items.insert(self.insertion_point(&items), own);
        }
        let value = format!("{quote}{}{quote}", items.join(&self.item_separator));
        self.place.store((!value.is_empty()).then_some(&[value.into()]), system)
    }

    fn name(&self) -> Option<Str> {
        Some("ruby".into())
    }
}
