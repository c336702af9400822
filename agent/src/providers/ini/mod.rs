//! The inifile module's types: `ini_setting`, and `ini_subsetting` for one item of a setting's value.

mod document;
mod subsetting;

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use kukla_model::schema::stand_in::{INIFILE, Inifile};
use kukla_model::{Str, Value};

pub use subsetting::TYPE as SUBSETTING;

use super::{Attributes, Type, behaviour_of, presence};
use crate::disk::{self, Permissions};
use crate::transaction::{AutomaticEdge, Index, Property, Provider, Refreshes, System};
use document::{Document, Style};

pub static SETTING: Type = Type {
    name: "Ini_setting",
    summary: "Manages one setting of an INI file, and keeps the rest as it is. From the inifile module.",
    attributes: "ensure force_new_section_creation indent_char indent_width key_val_separator path refreshonly \
                 section section_prefix section_suffix setting show_diff value",
    providers: &["ruby"],
    prepare: |attributes, system| Ok(Box::new(Setting::new(attributes, behaviour_of(&INIFILE, system)?)?)),
    instances: None,
};

/// Where a setting is.
struct Place {
    path: Str,
    style: Style,
    section: Str,
    /// Without one, the resource is the section itself.
    key: Option<Str>,
    shows_values: bool,
}

impl Place {
    fn new(attributes: Attributes, release: Inifile) -> Result<Self> {
        let text = |name, default: &str| attributes.text(name).unwrap_or_else(|| default.into());
        Ok(Self {
            path: attributes.absolute_path("path")?.context("`path` must be set")?,
            style: Style {
                release,
                separator: text("key_val_separator", " = "),
                prefix: text("section_prefix", "["),
                suffix: text("section_suffix", "]"),
                indent: text("indent_char", " "),
                indent_width: attributes.number::<u8>("indent_width")?.map(usize::from),
            },
            section: text("section", ""),
            key: attributes.text("setting").map(|key| key.trim().into()),
            shows_values: attributes
                .choice("show_diff", &["true", "false", "md5"])?
                .is_none_or(|choice| choice == "true"),
        })
    }

    fn document(&self, system: &System) -> Result<Rc<Document>> {
        system.prefetched(&format!("{} {:?}", self.path, self.style), || {
            let bytes = disk::read_file(Path::new(self.path.as_str()))?.unwrap_or_default();
            Ok(Document::new(
                &String::from_utf8(bytes).with_context(|| format!("{} is not UTF-8", self.path))?,
                self.style.clone(),
            ))
        })
    }

    fn values(&self, system: &System) -> Result<Vec<Str>> {
        let document = self.document(system)?;
        Ok(self.key.iter().flat_map(|key| document.get(&self.section, key)).map(Str::from).collect())
    }

    /// Sets the values, or with `None` removes the setting.
    fn store(&self, values: Option<&[Str]>, system: &System) -> Result<()> {
        let mut document = Document::clone(&*self.document(system)?);
        match (&self.key, values) {
            (Some(key), Some(values)) => document.set(&self.section, key, values),
            (Some(key), None) => document.remove(&self.section, key),
            (None, Some(_)) => document.add_section(&self.section),
            (None, None) => return Ok(()),
        }
        disk::rewrite_file(Path::new(self.path.as_str()), document.text().as_bytes(), Permissions::default())
    }

    /// INI files hold passwords, so values are logged only with `show_diff`.
    fn properties(&self, exists: bool, is_wanted: bool, values: [Option<&[Str]>; 2], system: &System) -> Vec<Property> {
        let [current, desired] = values.map(|values| match values {
            None => Value::Undef,
            Some([only]) => only.clone().into(),
            Some(several) => Value::array(several.iter().cloned()),
        });
        let sensitive = !(self.shows_values && system.context.options.show_diff);
        let value = Property { sensitive, ..Property::new("value", current, desired) };
        vec![Property::new("ensure", presence(exists), presence(is_wanted)), value]
    }
}

struct Setting {
    place: Place,
    is_wanted: bool,
    values: Option<Vec<Str>>,
    makes_section: bool,
    refresh_only: bool,
}

impl Setting {
    fn new(attributes: Attributes, release: Inifile) -> Result<Self> {
        let limit = if release == Inifile::RepeatsKeys { usize::MAX } else { 1 };
        let values = attributes.list("value").iter().take(limit).map(|value| value.trim().into()).collect();
        Ok(Self {
            place: Place::new(attributes, release)?,
            is_wanted: attributes.presence(&[])? != Some("absent"),
            values: attributes.has("value").then_some(values),
            makes_section: attributes.flag("force_new_section_creation")?.unwrap_or(true),
            refresh_only: attributes.is_on("refreshonly")?,
        })
    }

    fn store(&self, system: &System) -> Result<()> {
        self.place.store(self.is_wanted.then(|| self.values.as_deref().unwrap_or_default()), system)
    }
}

impl Provider for Setting {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let has_section = self.place.document(system)?.has_section(&self.place.section);
        if self.refresh_only || (!has_section && !self.makes_section && self.place.key.is_some()) {
            return Ok(Vec::new());
        }
        let current = Some(self.place.values(system)?).filter(|values| !values.is_empty());
        let exists = if self.place.key.is_some() { current.is_some() } else { has_section };
        Ok(self.place.properties(exists, self.is_wanted, [current.as_deref(), self.values.as_deref()], system))
    }

    fn write(&mut self, _: &Property, system: &System) -> Result<()> {
        self.store(system)
    }

    fn name(&self) -> Option<Str> {
        Some("ruby".into())
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        let folder = Path::new(self.place.path.as_str()).parent().and_then(Path::to_str);
        folder.map(|folder| AutomaticEdge::require("File", folder)).into_iter().collect()
    }

    fn refreshes(&self) -> Refreshes {
        Refreshes::OnEvents
    }

    fn refresh(&mut self, system: &System) -> Result<()> {
        if self.refresh_only { self.store(system) } else { Ok(()) }
    }
}
