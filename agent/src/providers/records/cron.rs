//! `cron`: the jobs in a user's crontab. A managed job follows the comment `# Puppet Name: NAME`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_model::Str;
use kukla_model::catalog::Resource;
use kukla_system::command::Command;

use super::{Entry, Fields, Format, Line, Record, Table, first_word};
use crate::accounts;
use crate::providers::attributes::{not_an_option, resource};
use crate::providers::{Attributes, Type, require_tool};
use crate::transaction::{Index, System};

pub static TYPE: Type = Type {
    name: "Cron",
    summary: "Manages a job in a user's crontab.",
    attributes: "ensure command environment hour minute month monthday special target user weekday",
    providers: &["crontab"],
    prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
    instances: Some(instances),
};

/// The fields of a job's time, each with its limits and the names that stand for its numbers from the lowest on.
const TIMES: [(&str, u8, u8, &str); 5] = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("monthday", 1, 31, ""),
    ("month", 1, 12, "january february march april may june july august september october november december"),
    ("weekday", 0, 7, "sunday monday tuesday wednesday thursday friday saturday"),
];
const SPECIALS: &[&str] =
    &["reboot", "yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly", "absent"];
const NAME_MARK: &str = "Puppet Name: ";
/// Starts the name of a job that has no comment.
const UNNAMED: &str = "unmanaged:";

struct Crontab(Str);

fn entry(attributes: Attributes) -> Result<Entry<Crontab>> {
    let mut desired = Fields::default();
    desired.extend(attributes.text("command").map(|command| ("command", command.trim().into())));
    desired.extend(attributes.choice("special", SPECIALS)?.map(|word| ("special", word.replace("absent", "").into())));
    for field @ (name, ..) in TIMES.into_iter().filter(|(name, ..)| attributes.has(name)) {
        let items: Vec<Str> = attributes.list(name).iter().map(|item| time(field, item)).collect::<Result<_>>()?;
        let value = if items.first().is_none_or(Str::is_empty) { String::new() } else { items.join(",") };
        ensure!(
            value.is_empty() || desired.get("special").is_none_or(Str::is_empty),
            "`special` and `{name}` cannot both be set"
        );
        desired.insert(name, value.into());
    }
    let name = attributes.name("name");
    ensure!(desired.values().chain([&name]).all(|value| !value.contains('\n')), "a job cannot hold a line end");
    if attributes.has("environment") {
        let settings: Vec<Str> = attributes.list("environment").into_iter().filter(|line| line != "absent").collect();
        ensure!(settings.iter().all(|line| is_setting(line)), "each `environment` item must be NAME=VALUE");
        desired.insert("environment", settings.join("\n").into());
    }
    let own_name = || Ok::<_, anyhow::Error>(accounts::existing_user(&nix::unistd::getuid().to_string())?.name.into());
    let user = attributes.text("target").or_else(|| attributes.text("user")).map_or_else(own_name, Ok)?;
    let ensure = attributes.presence(&["user", "target"])?.or((!desired.is_empty()).then_some("present"));
    Ok(Entry { format: Crontab(not_an_option(user)?), name, ensure, desired })
}

/// One item of a time field as a crontab has it. Empty stands for `*`.
fn time((name, lowest, highest, words): (&str, u8, u8, &str), item: &Str) -> Result<Str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit());
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let is_range = range == "*" || range.split_once('-').is_some_and(|(from, to)| is_number(from) && is_number(to));
    let is_word = |word: &str| {
        word.eq_ignore_ascii_case(item) || word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(item))
    };
    if item == "*" || item == "absent" {
        Ok(Str::new())
    } else if (is_range && is_number(step))
        || (is_number(item) && item.parse().is_ok_and(|number| (lowest..=highest).contains(&number)))
    {
        Ok(item.clone())
    } else {
        let position =
            words.split_whitespace().position(is_word).with_context(|| format!("`{item}` is not a valid {name}"))?;
        Ok((position + usize::from(lowest)).to_string().into())
    }
}

fn is_setting(line: &str) -> bool {
    let name = line.split_once('=').map(|(name, _)| name.trim());
    name.is_some_and(|name| {
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    })
}

/// A job without a name is known by its command and time, unless a resource of the catalog adopts it.
fn instances(catalog: &Index, _: &System) -> Result<Vec<Resource>> {
    let declared: Vec<_> = catalog.of_type("Cron").filter_map(|job| entry(Attributes::of(job)).ok()).collect();
    let tables =
        ["/var/spool/cron/crontabs", "/var/spool/cron"].map(|folder| crate::plugins::files_in(Path::new(folder)));
    let users = tables.iter().flatten().filter_map(|table| table.file_name()?.to_str().map(Str::from));
    let mut jobs = Vec::new();
    for user in users.chain(accounts::user(&nix::unistd::getuid().to_string()).map(|user| user.name.into())).unique() {
        for job in Table::read::<Crontab>(&user)?.records() {
            let mut found = resource("Cron", &job.name, [("user", user.clone().into())]);
            if job.name.starts_with(UNNAMED) {
                found.title = format!("{}-{}", job.name, jobs.len() + 1).into();
                let known = job.fields.iter().filter(|(name, _)| **name != "environment");
                found.parameters.extend(
                    known.map(|(&name, value)| (name.into(), if value.is_empty() { "absent" } else { value }.into())),
                );
            }
            if !declared.iter().any(|own| own.format.0 == user && adopts(job, &own.desired)) {
                jobs.push(found);
            }
        }
    }
    Ok(jobs)
}

fn job(line: &str) -> Option<Fields> {
    let mut fields = Fields::from_iter(
        ["command", "special"].into_iter().chain(TIMES.map(|(name, ..)| name)).map(|name| (name, Str::new())),
    );
    let mut rest = line;
    if let Some((special, command)) = line.trim_start().strip_prefix('@').and_then(first_word) {
        (fields["special"], rest) = (special.into(), command);
    } else {
        for (name, ..) in TIMES {
            let (word, after) = first_word(rest)?;
            (fields[name], rest) = (if word == "*" { "" } else { word }.into(), after);
        }
    }
    fields["command"] = rest.into();
    (!rest.is_empty()).then_some(fields)
}

fn adopts(job: &Record, desired: &Fields) -> bool {
    let agrees = |(name, value): (&&str, &Str)| *name == "environment" || job.get(name).trim_end() == value;
    job.name.starts_with(UNNAMED) && desired.contains_key("command") && desired.iter().all(agrees)
}

fn crontab(user: &str) -> Command {
    let is_own = accounts::user(user).is_some_and(|user| user.uid == nix::unistd::getuid());
    Command::new(["crontab"]).args(["-u", user].iter().filter(|_| !is_own))
}

impl Format for Crontab {
    const IS_FILE: bool = false;
    const MOVES: bool = false;
    const NAME: &str = "crontab";
    const LISTS: &[(&str, char)] =
        &[("minute", ','), ("hour", ','), ("monthday", ','), ("month", ','), ("weekday", ','), ("environment", '\n')];

    /// The settings between a name and its job belong to that job.
    fn parse(text: &str, _: &str) -> Vec<Line> {
        let (mut lines, mut name, mut settings) = (Vec::new(), None, Vec::new());
        for line in text.trim_end_matches('\n').split_terminator('\n') {
            let is_comment = line.trim_start().starts_with('#');
            if let Some((_, own)) = line.split_once(NAME_MARK).filter(|_| is_comment) {
                name = Some(own);
            } else if is_setting(line) && name.is_some() {
                settings.push(line);
            } else if let Some(mut fields) = job(line).filter(|_| !is_comment && !is_setting(line)) {
                fields.insert("environment", settings.drain(..).join("\n").into());
                let unnamed = || format!("{UNNAMED}{}", fields["command"].split_whitespace().join("_")).into();
                lines.push(Line::Record(Record { name: name.take().map_or_else(unnamed, Str::from), fields }));
            } else {
                lines.push(Line::Text(line.into()));
            }
        }
        lines.extend(settings.into_iter().map(|line| Line::Text(line.into())));
        lines
    }

    fn render(job: &Record) -> Result<String> {
        let name = if job.name.starts_with(UNNAMED) { String::new() } else { format!("# {NAME_MARK}{}", job.name) };
        let time = match job.get("special") {
            "" => TIMES.iter().map(|(name, ..)| if job.get(name).is_empty() { "*" } else { job.get(name) }).join(" "),
            special => format!("@{special}"),
        };
        let line = format!("{time} {}", job.required("command")?);
        Ok([&name, job.get("environment"), &line].iter().filter(|line| !line.is_empty()).join("\n"))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.0.clone())
    }

    /// A user who does not exist yet, or may not use cron yet, has an empty table.
    fn load(user: &str) -> Result<String> {
        if accounts::user(user).is_none() {
            return Ok(String::new());
        }
        let output = crontab(user).args(["-l"]).output()?;
        let complaint = output.complaint();
        match output.code {
            0 => Ok(without_banner(&String::from_utf8(output.stdout).context("the crontab is not UTF-8")?).into()),
            _ if ["no crontab for", "not allowed to", "No such file"].iter().any(|text| complaint.contains(text)) => {
                Ok(String::new())
            }
            _ => bail!("could not read the crontab of {user}: {complaint}"),
        }
    }

    fn store(&self, user: &str, text: &str) -> Result<()> {
        // Some crons heed the time zone only on the first line.
        let zone = text.split_inclusive('\n').find(|line| line.starts_with("TZ="));
        let text = zone.map_or(text.into(), |zone| format!("{zone}{}", text.replacen(&format!("\n{zone}"), "\n", 1)));
        Command { input: Some(text.into()), ..crontab(user).args(["-"]) }.run().map(drop)
    }

    fn adopted<'a>(table: &'a Table, desired: &Fields) -> Option<(usize, &'a Record)> {
        table.numbered().find(|(_, job)| adopts(job, desired))
    }

    fn agrees(field: &str, current: &str, desired: &str) -> bool {
        current == desired || (field == "environment" && current.lines().sorted().eq(desired.lines().sorted()))
    }

    fn user(&self) -> Option<&str> {
        Some(&self.0)
    }

    fn check_tools(&self, system: &System) -> Result<()> {
        require_tool("crontab", system)
    }
}

/// Vixie cron puts three lines of its own at the top each time.
fn without_banner(text: &str) -> &str {
    let rest = text
        .strip_prefix("# DO NOT EDIT THIS FILE")
        .and_then(|rest| rest.split_once("# (Cron version")?.1.split_once('\n'));
    rest.map_or(text, |(_, rest)| rest)
}
