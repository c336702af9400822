//! `mailalias`: the lines of `/etc/aliases`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::Str;

use super::{Entry, Fields, Format, Line, Record, Table, each_line};
use crate::providers::{Attributes, Type, named};

pub static TYPE: Type = Type {
    name: "Mailalias",
    summary: "Manages a line of `/etc/aliases`.",
    attributes: "ensure recipient target",
    providers: &["aliases"],
    prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
    instances: Some(|_, _| {
        Ok(Table::read::<Aliases>(PATH)?.records().map(|alias| named("Mailalias", &alias.name)).collect())
    }),
};

const PATH: &str = "/etc/aliases";

struct Aliases(Str);

fn entry(attributes: Attributes) -> Result<Entry<Aliases>> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_@.".contains(letter);
    let quoted = |name: &Str| if name.chars().all(is_plain) { name.to_string() } else { format!("\"{name}\"") };
    let (name, recipients) = (attributes.name("name"), attributes.list("recipient").iter().map(quoted).join(","));
    ensure!(!name.contains('\n') && !recipients.contains('\n'), "an alias cannot hold a line end");
    let desired = Fields::from_iter(attributes.has("recipient").then(|| ("recipient", recipients.into())));
    let format = Aliases(attributes.absolute_path("target")?.unwrap_or_else(|| PATH.into()));
    Ok(Entry { format, name, ensure: attributes.presence(&["recipient", "target"])?, desired })
}

impl Format for Aliases {
    const NAME: &str = "aliases";
    const DEFAULT_TARGET: Option<&str> = Some(PATH);
    const LISTS: &[(&str, char)] = &[("recipient", ',')];

    /// A line that starts with white space goes on from the one before, and stays as it is.
    fn parse(text: &str, _: &str) -> Vec<Line> {
        each_line(text, |line| {
            let (name, recipients) = line.split_once(':').filter(|_| !line.starts_with(char::is_whitespace))?;
            let recipients = Some(recipients.trim()).filter(|text| !text.is_empty())?;
            Some(Record::line(name.trim(), [("recipient", recipients)]))
        })
    }

    fn render(alias: &Record) -> Result<String> {
        Ok(format!("{}: {}", alias.name, alias.required("recipient")?))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.0.clone())
    }

    fn agrees(_: &str, current: &str, desired: &str) -> bool {
        fn bare(recipients: &str) -> impl Iterator<Item = &str> {
            recipients.split(',').map(|name| name.trim().trim_matches(['"', '\'']))
        }
        bare(current).eq(bare(desired))
    }
}
