//! `yumrepo`: a section of a `.repo` file. A value may go on over indented lines.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use kukla_model::{Map, Str, Value};

use super::{Attributes, Type, named, presence};
use crate::disk::{self, Entry, Permissions};
use crate::transaction::{Property, Provider, System};

pub static TYPE: Type = Type {
    name: "Yumrepo",
    summary: "Manages a repository of dnf or yum. A property that is `absent` is removed.",
    attributes: "ensure descr mirrorlist baseurl enabled gpgcheck payload_gpgcheck repo_gpgcheck gpgkey \
                 mirrorlist_expire include exclude gpgcakey includepkgs enablegroups module_hotfixes failovermethod \
                 keepalive retries http_caching timeout metadata_expire protect priority minrate throttle bandwidth \
                 cost proxy proxy_username proxy_password s3_enabled sslcacert sslverify sslclientcert sslclientkey \
                 metalink skip_if_unavailable assumeyes deltarpm_percentage deltarpm_metadata_percentage username \
                 password countme target",
    providers: &["inifile"],
    prepare: |attributes, system| Ok(Box::new(Repository::new(attributes, system)?)),
    instances: Some(|_, system| Ok(files(system)?.names().map(|name| named("Yumrepo", name)).collect())),
};

const MAIN_FILE: &str = "/etc/yum.conf";
const FOLDERS: [&str; 2] = ["/etc/yum.repos.d", "/etc/yum/repos.d"];
const SWITCHES: &str = "enabled gpgcheck payload_gpgcheck repo_gpgcheck enablegroups module_hotfixes keepalive protect \
                        s3_enabled sslverify skip_if_unavailable assumeyes countme";
const ADDRESSES: &str = "mirrorlist baseurl gpgkey include gpgcakey metalink proxy";
const NUMBERS: &str = "mirrorlist_expire retries timeout priority minrate cost deltarpm_percentage \
                       deltarpm_metadata_percentage";

struct Repository {
    name: Str,
    ensure: Option<&'static str>,
    desired: Map<&'static str, Str>,
    target: Option<Str>,
}

/// The lines of every file that can hold a repository, and their folders. New ones go into the last.
struct Files {
    lines: Map<PathBuf, Vec<String>>,
    folders: Vec<PathBuf>,
}

fn properties() -> impl Iterator<Item = &'static str> {
    TYPE.attributes.split(' ').filter(|name| !matches!(*name, "ensure" | "target"))
}

/// The key in the file.
fn key(property: &str) -> &str {
    if property == "descr" { "name" } else { property }
}

/// One bad value would stop dnf for every repository. An address may hold a password, so it is not repeated.
fn check(property: &str, value: &str) -> Result<()> {
    let is_in = |list: &str| list.split(' ').any(|known| known == property);
    let is_address = |word: &str| {
        (property == "proxy" && word == "_none_")
            || word.split_once(':').is_some_and(|(scheme, _)| matches!(scheme, "file" | "http" | "https" | "ftp"))
    };
    ensure!(!is_in(ADDRESSES) || value.split_whitespace().all(is_address), "`{property}` must be a URL");
    ensure!(!is_in(NUMBERS) || value.parse::<i64>().is_ok(), "`{property}` must be a number, not `{value}`");
    Ok(())
}

impl Repository {
    fn new(attributes: Attributes, system: &System) -> Result<Self> {
        let mut desired: Map<_, _> = properties().filter_map(|name| Some((name, attributes.text(name)?))).collect();
        for (name, value) in desired
            .iter_mut()
            .filter(|(name, value)| SWITCHES.split(' ').any(|switch| switch == **name) && *value != "absent")
        {
            let is_switch =
                ["true", "false", "0", "1", "yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(value));
            ensure!(is_switch, "`{name}` must be true, false, 0, 1, yes or no, not `{value}`");
            *value = kukla_ruby::format::capitalize(value).into();
        }
        desired.iter().filter(|(_, value)| *value != "absent").try_for_each(|(name, value)| check(name, value))?;
        // dnf has no word for "no proxy".
        let release =
            system.fact("os.release.major").and_then(Value::as_str).and_then(|major| major.parse::<u32>().ok());
        if let Some(proxy) = desired.get_mut("proxy").filter(|proxy| *proxy == "_none_" && release >= Some(8)) {
            *proxy = Str::new();
        }
        let name = attributes.name("name");
        ensure!(!name.contains(['/', ']', '\n']), "`{name}` cannot name a repository");
        let ensure = attributes.presence(&[])?.or((!desired.is_empty()).then_some("present"));
        Ok(Self { name, ensure, desired, target: attributes.text("target") })
    }

    /// Where a new repository goes. A `target` outside the folders of repositories counts only by its file name.
    fn path(&self, files: &Files) -> PathBuf {
        let Some(usual) = files.folders.last() else { return MAIN_FILE.into() };
        let Some(target) = &self.target else { return usual.join(format!("{}.repo", self.name)) };
        let (folder, name) = target.rsplit_once('/').unwrap_or(("", target));
        let folder = files.folders.iter().find(|known| *known == Path::new(folder)).unwrap_or(usual);
        folder.join(format!("{}.repo", name.strip_suffix(".repo").unwrap_or(name)))
    }

    fn belongs_in(&self, path: &Path, files: &Files) -> bool {
        self.target.is_none() || self.path(files) == path
    }
}

impl Provider for Repository {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let files = files(system)?;
        let found = files.find(&self.name).filter(|(path, ..)| self.belongs_in(path, &files));
        let found = found.and_then(|(_, lines, section)| lines.get(section));
        let property = |name| {
            let current = found.and_then(|lines| value(lines, key(name)));
            let desired = self.desired.get(name).cloned();
            let satisfied = (current.is_none() && desired.as_deref() == Some("absent")).then_some(true);
            Property { satisfied, sensitive: name.ends_with("password"), ..Property::new(name, current, desired) }
        };
        Ok([Property::new("ensure", presence(found.is_some()), self.ensure)]
            .into_iter()
            .chain(properties().map(property))
            .collect())
    }

    /// All settings are written together, by `flush`.
    fn write(&mut self, _: &Property, _: &System) -> Result<()> {
        Ok(())
    }

    fn flush(&mut self, system: &System) -> Result<()> {
        let files = files(system)?;
        let found = files.find(&self.name);
        let heading = || vec![format!("[{}]", self.name)];
        let mut own = found.as_ref().map_or_else(heading, |(_, lines, section)| lines[section.clone()].to_vec());
        for (name, value) in &self.desired {
            let place = setting(&own, key(name)).unwrap_or(own.len()..own.len());
            own.splice(place, (value != "absent").then(|| format!("{}={value}", key(name))));
        }
        if self.ensure == Some("absent") {
            own.clear();
        } else if found.as_ref().is_none_or(|(path, ..)| !self.belongs_in(path, &files)) {
            let path = self.path(&files);
            let mut lines = files.lines.get(&path).cloned().unwrap_or_default();
            lines.append(&mut own);
            store(&path, &lines)?;
        }
        let Some((path, lines, section)) = found else { return Ok(()) };
        store(path, &[&lines[..section.start], &own, &lines[section.end..]].concat())
    }

    fn name(&self) -> Option<Str> {
        Some("inifile".into())
    }
}

/// A file that is left without a repository is removed.
fn store(path: &Path, lines: &[String]) -> Result<()> {
    if !lines.iter().any(|line| heading(line).is_some()) && path != Path::new(MAIN_FILE) {
        return Entry::at(path)?.remove();
    }
    disk::rewrite_file(path, (lines.join("\n") + "\n").as_bytes(), Permissions::default())
}

fn files(system: &System) -> Result<Rc<Files>> {
    let read = |path: PathBuf| {
        let text = String::from_utf8(disk::read_file(&path)?.unwrap_or_default());
        let lines: Vec<String> =
            text.with_context(|| format!("{} is not UTF-8", path.display()))?.lines().map(String::from).collect();
        Ok((path, lines))
    };
    system.prefetched("", || {
        let main = read(MAIN_FILE.into())?;
        let own = value(&main.1, "reposdir").unwrap_or_else(|| FOLDERS.join(" "));
        let folders: Vec<&Path> = own.split([',', ' ', '\n']).map(Path::new).filter(|folder| folder.is_dir()).collect();
        let paths = folders.iter().flat_map(|folder| crate::plugins::files_in(folder));
        let others = paths.filter(|path| path.extension().is_some_and(|extension| extension == "repo")).map(read);
        Ok(Files {
            lines: [Ok(main)].into_iter().chain(others).collect::<Result<_>>()?,
            folders: folders.iter().map(PathBuf::from).collect(),
        })
    })
}

impl Files {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.lines.values().flatten().filter_map(|line| heading(line)).filter(|name| *name != "main")
    }

    fn find(&self, name: &str) -> Option<(&PathBuf, &Vec<String>, Range<usize>)> {
        self.lines.iter().find_map(|(path, lines)| {
            Some((path, lines, span(lines, |line| heading(line) == Some(name), |line| heading(line).is_none())?))
        })
    }
}

fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0)
}

fn setting(lines: &[String], key: &str) -> Option<Range<usize>> {
    let goes_on = |line: &str| line.starts_with([' ', '\t']) && !line.trim().is_empty();
    span(lines, |line| line.split_once('=').is_some_and(|(own, _)| own.trim_end() == key), goes_on)
}

fn value(lines: &[String], key: &str) -> Option<String> {
    Some(lines.get(setting(lines, key)?)?.join("\n").split_once('=')?.1.trim().into())
}

/// The first line that starts something, with the lines that go on with it.
fn span(lines: &[String], starts: impl Fn(&str) -> bool, goes_on: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let start = lines.iter().position(|line| starts(line))?;
    Some(start..start + 1 + lines.iter().skip(start + 1).take_while(|line| goes_on(line)).count())
}
