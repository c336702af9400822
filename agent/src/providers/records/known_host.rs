//! `sshkey`: the lines of `ssh_known_hosts`. A record is named `host@type`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::Str;

use super::authorized_key::key_type;
use super::{Entry, Format, Line, Record, Table, each_line, fields, first_word, without_spaces};
use crate::providers::{Attributes, Type, named};

pub static TYPE: Type = Type {
    name: "Sshkey",
    summary: "Manages a host key in `/etc/ssh/ssh_known_hosts`.",
    attributes: "ensure host_aliases key target type",
    providers: &["parsed"],
    prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
    instances: Some(|_, _| {
        Ok(Table::read::<KnownHosts>(PATH)?.records().map(|key| named("Sshkey", &key.name)).collect())
    }),
};

/// In Puppet 3 a host has one key, whose type is a property like any other.
pub static BY_HOST: Type = Type {
    prepare: |attributes, _| {
        let Entry { format, name, ensure, desired } = entry(attributes)?;
        let Record { name, mut fields } = by_host(Record { name, fields: desired });
        fields.retain(|field, value| *field != "type" || !value.is_empty());
        Ok(Box::new(Entry { format: ByHost(format), name, ensure, desired: fields }))
    },
    instances: Some(|_, _| Ok(Table::read::<ByHost>(PATH)?.records().map(|key| named("Sshkey", &key.name)).collect())),
    ..TYPE
};

const PATH: &str = "/etc/ssh/ssh_known_hosts";
const FIELDS: [&str; 2] = ["key", "host_aliases"];

struct KnownHosts(Str);

struct ByHost(KnownHosts);

fn entry(attributes: Attributes) -> Result<Entry<KnownHosts>> {
    let title = attributes.0.title.as_str();
    let (host, titled_type) = title.split_once('@').map_or((title, None), |(host, kind)| (host, Some(kind.into())));
    let host = attributes.text("name").unwrap_or_else(|| host.into());
    let kind = attributes.text("type").or(titled_type).map(|kind| key_type(&kind)).transpose()?;
    without_spaces(attributes, &["host_aliases"])?;
    let names = attributes.list("host_aliases").into_iter().chain([host.clone()]);
    ensure!(
        names.into_iter().all(|name| !name.contains([',', ' ', '\t', '\n'])),
        "a host name cannot hold a comma or a space"
    );
    Ok(Entry {
        format: KnownHosts(attributes.absolute_path("target")?.unwrap_or_else(|| PATH.into())),
        name: format!("{host}@{}", kind.unwrap_or_default()).into(),
        ensure: attributes.presence(&FIELDS)?,
        desired: fields(attributes, &FIELDS, ",")?,
    })
}

impl Format for KnownHosts {
    const DEFAULT_TARGET: Option<&str> = Some(PATH);
    const MODE: u32 = 0o644;
    const LISTS: &[(&str, char)] = &[("host_aliases", ',')];

    fn parse(text: &str, _: &str) -> Vec<Line> {
        each_line(text, |line| {
            let (names, rest) = first_word(line).filter(|(names, _)| !names.contains('@'))?;
            let (kind, key) = first_word(rest).filter(|(_, key)| !key.is_empty())?;
            let (host, aliases) = names.split_once(',').unwrap_or((names, ""));
            Some(Record::line(
                &format!("{host}@{kind}"),
                FIELDS.into_iter().zip([&key.split_whitespace().join(" "), aliases]),
            ))
        })
    }

    fn render(record: &Record) -> Result<String> {
        let (host, kind) = record.name.split_once('@').unwrap_or_default();
        ensure!(!kind.is_empty(), "`type` is needed for {host}");
        let names = [host, record.get("host_aliases")].iter().filter(|name| !name.is_empty()).join(",");
        Ok(format!("{names} {kind} {}", record.required("key")?))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.0.clone())
    }
}

fn by_host(mut record: Record) -> Record {
    let (host, kind) = record.name.split_once('@').unwrap_or_default();
    record.fields.insert("type", kind.into());
    Record { name: host.into(), fields: record.fields }
}

impl Format for ByHost {
    const DEFAULT_TARGET: Option<&str> = KnownHosts::DEFAULT_TARGET;
    const MODE: u32 = KnownHosts::MODE;
    const LISTS: &[(&str, char)] = KnownHosts::LISTS;

    fn parse(text: &str, target: &str) -> Vec<Line> {
        let lines = KnownHosts::parse(text, target).into_iter();
        lines.map(|line| if let Line::Record(record) = line { Line::Record(by_host(record)) } else { line }).collect()
    }

    fn render(record: &Record) -> Result<String> {
        let name = format!("{}@{}", record.name, record.get("type")).into();
        KnownHosts::render(&Record { name, fields: record.fields.clone() })
    }

    fn target(&self) -> Result<Str> {
        self.0.target()
    }
}
