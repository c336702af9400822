//! The concat module's types. A `concat_file` generates a `file`, and in its turn gives it the fragments' content.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_model::catalog::Resource;
use kukla_model::report::Level;
use kukla_model::schema::stand_in::{self, CONCAT};
use kukla_model::{Hash, Map, Set, Str, Value, yaml};
use kukla_ruby::format::{JsonLayout, YamlLayout, to_json, to_s, to_yaml};

use super::attributes::{absolute, resource};
use super::{Attributes, Inert, Type, behaviour_of, file};
use crate::transaction::{Child, Generated, Identity, Index, Provider, System, deferred};

pub static FILE: Type = Type {
    name: "Concat_file",
    summary: "Builds a file from fragments. From the concat module, whose `concat` declares it.",
    attributes: "ensure backup create_empty_file ensure_newline force format group mode order owner path replace \
                 selinux_ignore_defaults selrange selrole seltype seluser show_diff validate_cmd",
    providers: &[],
    prepare: |attributes, system| Ok(Box::new(Concat::new(attributes, behaviour_of(&CONCAT, system)?)?)),
    instances: None,
};

pub static FRAGMENT: Type = Type {
    name: "Concat_fragment",
    summary: "A part of a `concat_file`. From the concat module, whose `concat::fragment` declares it.",
    attributes: "content order source target",
    providers: &[],
    prepare: |attributes, system| {
        behaviour_of(&CONCAT, system)?;
        check_fragment(attributes)?;
        Ok(Box::new(Inert))
    },
    instances: None,
};

const FORMATS: &[&str] = &["plain", "yaml", "json", "json-array", "json-pretty", "json-array-pretty"];
const HANDED_ON: &[&str] = &[
    "owner",
    "group",
    "mode",
    "replace",
    "backup",
    "selinux_ignore_defaults",
    "selrange",
    "selrole",
    "seltype",
    "seluser",
    "validate_cmd",
    "show_diff",
    "noop",
    "schedule",
    "loglevel",
    "audit",
];

struct Concat {
    file: Resource,
    /// The path, the title and the tag, as [`Fragments`] has them.
    addresses: Vec<Str>,
    is_numeric: bool,
    format: &'static str,
    ensure_newline: bool,
    force: bool,
    create_empty: bool,
}

/// The titles of the catalog's fragments by their target and by their tag, so that each file finds its own at once.
struct Fragments(Map<Str, Vec<Str>>);

fn check_fragment(attributes: Attributes) -> Result<()> {
    ensure!(attributes.has("target") || attributes.has("tag"), "`target` or `tag` must be set");
    ensure!(attributes.has("content") != attributes.has("source"), "one of `content` and `source` must be set");
    ensure!(
        attributes.text("order").is_none_or(|order| !order.contains([':', '/', '\n'])),
        "`order` cannot hold `:`, `/` or a line end"
    );
    Ok(())
}

/// A list of one tag is not that tag.
fn tag_address(tag: &Value) -> Str {
    format!("tag\0{}", to_s(tag)).into()
}

impl Concat {
    fn new(attributes: Attributes, release: stand_in::Concat) -> Result<Self> {
        let tag = attributes.get("tag");
        let each_tag =
            tag.and_then(Value::as_array).filter(|_| release == stand_in::Concat::TakesTagLists).unwrap_or_default();
        let tags = tag.into_iter().chain(each_tag).map(tag_address);
        let path = absolute("path", attributes.name("path"))?;
        let ensure = if attributes.presence(&[])? == Some("absent") { "absent" } else { "file" };
        let parameters = attributes.copied(HANDED_ON).into_iter().chain([("ensure".into(), ensure.into())]);
        Ok(Self {
            file: resource("File", &path, parameters),
            addresses: [path, attributes.0.title.clone()].into_iter().chain(tags).collect(),
            is_numeric: attributes.choice("order", &["alpha", "numeric"])? != Some("alpha"),
            format: attributes.choice("format", FORMATS)?.unwrap_or("plain"),
            ensure_newline: attributes.is_on("ensure_newline")?,
            force: attributes.is_on("force")?,
            create_empty: attributes.flag("create_empty_file")?.unwrap_or(true),
        })
    }

    fn fragments<'a>(&self, catalog: &'a Index, system: &System) -> Result<Vec<&'a Resource>> {
        let all = system.kept("", || Fragments::of(catalog, system))?;
        let titles: Set<&Str> = self.addresses.iter().filter_map(|address| all.0.get(address)).flatten().collect();
        let fragments = titles.into_iter().filter_map(|title| catalog.get(FRAGMENT.name, title));
        let number = |text: &Str| text.parse::<u128>().ok().filter(|_| self.is_numeric);
        let keyed = fragments.map(|fragment| {
            let (order, name) = (
                Attributes::of(fragment).text("order").unwrap_or_else(|| "10".into()),
                Attributes::of(fragment).name("name"),
            );
            ([order, name].map(|text| number(&text).ok_or(text)), fragment)
        });
        let keyed: Vec<_> = keyed.sorted_by(|(a, _), (b, _)| a.cmp(b)).collect();
        ensure!(
            keyed.iter().map(|([order, _], _)| order.is_ok()).all_equal(),
            "with a numeric order, the fragments' orders cannot mix numbers and words"
        );
        Ok(keyed.into_iter().map(|(_, fragment)| fragment).collect())
    }

    /// A fragment's text, and whether it is a secret.
    fn part(&self, fragment: &Resource, system: &System) -> Result<(Vec<u8>, bool)> {
        let resolved = deferred::is_pending(fragment)
            .then(|| deferred::resolve_resource(fragment, system.context.deferred))
            .transpose()?;
        let attributes = Attributes::of(resolved.as_ref().unwrap_or(fragment));
        let mut bytes = match attributes.text("content") {
            Some(text) => text.as_bytes().to_vec(),
            None => file::read_first(&attributes.list("source"), system)?,
        };
        bytes.extend((self.ensure_newline && !bytes.ends_with(b"\n")).then_some(b'\n'));
        Ok((bytes, attributes.is_sensitive("content")))
    }

    fn assemble(&self, parts: &[Vec<u8>]) -> Result<Vec<u8>> {
        if self.format == "plain" {
            return Ok(parts.concat());
        }
        let parse = |part: &Vec<u8>| match self.format {
            "yaml" => Ok(yaml::load(std::str::from_utf8(part)?)?),
            _ => Ok(serde_json::from_slice(part)?),
        };
        let documents: Vec<Value> =
            parts.iter().map(parse).collect::<Result<_>>().context("a fragment cannot be read")?;
        let whole = match self.format.contains("array") {
            true => documents.into(),
            false => {
                documents.iter().try_fold(Value::from(Hash::default()), |whole, next| self.merged(&whole, next))?
            }
        };
        Ok(match self.format {
            "yaml" => to_yaml(&whole, YamlLayout::default())?,
            "json" | "json-array" => to_json(&whole, JsonLayout::COMPACT)?,
            _ => to_json(&whole, JsonLayout::PRETTY)?,
        }
        .into())
    }

    /// Lists unite and hashes merge. Where two values clash, `force` lets the earlier one stand.
    fn merged(&self, first: &Value, second: &Value) -> Result<Value> {
        let is_empty = |value: &Value| {
            value.is_undef()
                || value.as_hash().is_some_and(Hash::is_empty)
                || value.as_array().is_some_and(<[_]>::is_empty)
        };
        Ok(match (first, second) {
            _ if is_empty(second) => first.clone(),
            _ if is_empty(first) => second.clone(),
            (Value::Array(a), Value::Array(b)) => Value::array(a.iter().chain(b.iter()).unique().cloned()),
            (Value::Hash(a), Value::Hash(b)) => {
                let mut all = Hash::clone(a);
                for (key, new) in b.iter() {
                    let value = match (a.get(key), new) {
                        (None, _) => new.clone(),
                        (Some(old @ Value::Hash(_)), Value::Hash(_))
                        | (Some(old @ Value::Array(_)), Value::Array(_)) => self.merged(old, new)?,
                        (Some(old), _) if old == new || self.force => old.clone(),
                        (Some(_), _) => {
                            bail!("two fragments give the key {key:?} different values; `force` would keep the first")
                        }
                    };
                    all.insert(key.clone(), value);
                }
                all.into()
            }
            _ => bail!("fragments of {} and {} cannot be merged", first.type_name(), second.type_name()),
        })
    }
}

impl Fragments {
    fn of(catalog: &Index, system: &System) -> Result<Self> {
        let release = behaviour_of(&CONCAT, system)?;
        let files = catalog.of_type(FILE.name).filter_map(|file| Concat::new(Attributes::of(file), release).ok());
        let known: Set<Str> = files.flat_map(|file| file.addresses).collect();
        let mut fragments = Map::<Str, Vec<Str>>::default();
        for fragment in catalog.of_type(FRAGMENT.name) {
            let attributes = Attributes::of(fragment);
            let addresses = attributes.text("target").into_iter().chain(attributes.get("tag").map(tag_address));
            let addresses: Vec<Str> = addresses.filter(|address| known.contains(address)).collect();
            if addresses.is_empty() {
                let message = format!("{}: its target is not in the catalog", fragment.reference());
                system.publish(kukla_model::report::Log::new(Level::Warning, message));
            }
            for address in addresses {
                fragments.entry(address).or_default().push(fragment.title.clone());
            }
        }
        Ok(Self(fragments))
    }
}

impl Provider for Concat {
    fn identity(&self) -> Option<Identity> {
        Some(self.file.title.as_str().into())
    }

    fn generate(&mut self, _: &Index, _: &System) -> Result<Generated> {
        Ok(Generated { resources: vec![self.file.clone()], come_first: false })
    }

    fn expand(&mut self, catalog: &Index, system: &System) -> Result<Vec<Child>> {
        let parts = self.fragments(catalog, system)?.into_iter().map(|fragment| self.part(fragment, system));
        let (parts, secrets): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
        let content = self.assemble(&parts)?;
        let mut file = catalog.get("File", &self.file.title).context("its file is not in the catalog")?.clone();
        if content.is_empty() && !self.create_empty {
            file.parameters.insert("ensure".into(), "absent".into());
        }
        file.parameters.insert("content".into(), Value::Binary(content.into()));
        file.sensitive_parameters.extend(secrets.contains(&true).then(|| "content".into()));
        Ok(vec![Child::Amended(Box::new(file))])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_release_collects_by_each_tag_of_a_list() {
        let file = resource("Concat_file", "/a", [("tag", Value::array(["one", "two"]))]);
        let collects = |release| {
            Concat::new(Attributes::of(&file), release).unwrap().addresses.contains(&tag_address(&"two".into()))
        };
        assert!(collects(stand_in::Concat::TakesTagLists) && !collects(stand_in::Concat::SkipsEmptyFiles));
    }
}
