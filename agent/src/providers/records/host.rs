//! `host`: the lines of `/etc/hosts`.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::Str;

use super::{Entry, Format, Line, Record, Table, each_line, fields, first_word, without_spaces};
use crate::providers::{Attributes, Type, named};

pub static TYPE: Type = Type {
    name: "Host",
    summary: "Manages a line of `/etc/hosts`.",
    attributes: "ensure comment host_aliases ip target",
    providers: &["parsed"],
    prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
    instances: Some(|_, _| Ok(Table::read::<Hosts>(PATH)?.records().map(|host| named("Host", &host.name)).collect())),
};

const PATH: &str = "/etc/hosts";
const FIELDS: [&str; 3] = ["ip", "host_aliases", "comment"];

struct Hosts(Str);

fn entry(attributes: Attributes) -> Result<Entry<Hosts>> {
    let name = attributes.name("name");
    let is_label = |label: &str| {
        let is_plain = label.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'));
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    ensure!(name.trim_end_matches('.').split('.').all(is_label), "`{name}` is not a host name");
    if let Some(ip) = attributes.text("ip") {
        ensure!(ip.split('%').next().is_some_and(|ip| ip.parse::<IpAddr>().is_ok()), "`{ip}` is not an IP address");
    }
    without_spaces(attributes, &["host_aliases"])?;
    ensure!(attributes.list("host_aliases").iter().all(|alias| !alias.is_empty()), "an alias cannot be empty");
    let format = Hosts(attributes.absolute_path("target")?.unwrap_or_else(|| PATH.into()));
    Ok(Entry { format, name, ensure: attributes.presence(&FIELDS)?, desired: fields(attributes, &FIELDS, " ")? })
}

impl Format for Hosts {
    const DEFAULT_TARGET: Option<&str> = Some(PATH);
    const LISTS: &[(&str, char)] = &[("host_aliases", ' ')];

    fn parse(text: &str, _: &str) -> Vec<Line> {
        each_line(text, |line| {
            let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
            let (ip, rest) = first_word(entry)
                .filter(|_| line.starts_with(|first: char| matches!(first, '0'..='9' | 'a'..='f' | ':')))?;
            let (name, aliases) = first_word(rest)?;
            let values = [ip, &aliases.split_whitespace().join(" "), comment.trim_start()];
            let has_alias_column =
                !aliases.is_empty() || entry.ends_with(if comment.is_empty() { "\t" } else { "\t\t" });
            let fields = FIELDS.into_iter().zip(values).filter(|(name, _)| has_alias_column || *name != "host_aliases");
            Some(Record::line(name, fields))
        })
    }

    /// An empty list of aliases leaves an empty column, as it does in Puppet.
    fn render(host: &Record) -> Result<String> {
        let aliases = host.fields.get("host_aliases").map(|aliases| format!("\t{aliases}")).unwrap_or_default();
        let comment =
            if host.get("comment").is_empty() { String::new() } else { format!("\t# {}", host.get("comment")) };
        Ok(format!("{}\t{}{aliases}{comment}", host.required("ip")?, host.name))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.0.clone())
    }
}
