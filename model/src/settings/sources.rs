//! Where a setting's text comes from: a flag, the environment's section, the role's section, `[main]`, or its default.

use std::path::PathBuf;

use super::file::{self, Entry, is_word_character};
use super::routes::Routes;
use super::{DECLARATIONS, Dialect, Flag, Host, Kind, Role, SettingsError, declaration, foreign, puppet3};
use crate::{Map, Str, Value, text_file};

const SECTIONS: [&str; 5] = ["main", "server", "master", "agent", "user"];
/// What the section of an environment can set.
const PER_ENVIRONMENT: [&str; 6] =
    ["basemodulepath", "config_version", "manifest", "manifestdir", "modulepath", "templatedir"];

/// How many settings deep a `$name` may lead, and how long the result may be.
const MAX_DEPTH: usize = 16;
const MAX_LENGTH: usize = 1 << 16;

#[derive(Clone)]
pub(super) struct Sources {
    pub host: Host,
    pub role: Role,
    pub warnings: Vec<String>,
    /// `confdir` before `puppet.conf` is read. It decides the other folders' defaults.
    pub first_confdir: PathBuf,
    /// `environment` as this process was started with it, whichever one a node asks for.
    pub own_environment: String,
    pub routes: Routes,
    /// The dialect where `compatibility` is not given.
    inferred: Option<Dialect>,
    pub file: PathBuf,
    given: Map<Str, Given>,
    environments: Map<Str, Map<Str, Given>>,
}

#[derive(Clone)]
pub(super) struct Given {
    pub text: String,
    /// `None` for a flag.
    pub line: Option<usize>,
}

impl Sources {
    pub fn read(host: Host, role: Role, flags: impl Iterator<Item = (Str, String)>) -> Result<Self, SettingsError> {
        let mut sources = Self::of_flags(host, role, flags)?;
        let text = match sources.given("config") {
            Some(_) => text_file::require(&sources.file),
            None => text_file::read(&sources.file).map(Option::unwrap_or_default),
        };
        sources.add_file(&text.map_err(|error| SettingsError(format!("{error:#}")))?)?;
        sources.own_environment = sources.text("environment", 0)?;
        sources.refuse_unsupported()?;
        sources.refuse_other_termini()?;
        sources.routes = sources.read_routes()?;
        Ok(sources)
    }

    pub fn of_flags(host: Host, role: Role, flags: impl Iterator<Item = (Str, String)>) -> Result<Self, SettingsError> {
        let given = flags.map(|(name, text)| (name, Given { text, line: None })).collect();
        let mut sources = Self {
            host,
            role,
            given,
            warnings: Vec::new(),
            first_confdir: PathBuf::new(),
            own_environment: String::new(),
            routes: Routes::default(),
            inferred: None,
            file: PathBuf::new(),
            environments: Map::default(),
        };
        if let Some(name) = sources.given.keys().find(|name| Flag::of(name).is_none()) {
            return Err(SettingsError(unknown(name)));
        }
        sources.first_confdir = sources.typed("confdir")?;
        if let Some(given) = sources.given.get_mut("confdir") {
            // Settings that are not paths, such as `autosign`, refer to it too and need it absolute.
            given.text = sources.first_confdir.to_string_lossy().into();
        }
        sources.file = sources.typed("config")?;
        Ok(sources)
    }

    fn add_file(&mut self, text: &str) -> Result<(), SettingsError> {
        let path = self.file.display();
        let entries = file::parse(text).map_err(|(line, why)| SettingsError(format!("{path}:{line}: {why}")))?;
        for Entry { name, line, .. } in entries.iter().filter(|entry| Flag::of(entry.name).is_none()) {
            self.warnings.push(format!("{path}:{line}: {}", unknown(name)));
        }
        for Entry { name, line, .. } in entries.iter().filter(|entry| entry.value.replace('\t', " ").contains(" #")) {
            let fix = "as in Puppet, a comment needs a line of its own";
            self.warnings.push(format!("{path}:{line}: the `#` and what follows are part of `{name}`; {fix}"));
        }
        // As in Puppet, [master] counts only where [server] sets nothing.
        let is_legacy = self.role == Role::Server && !entries.iter().any(|entry| entry.section == "server");
        for section in [if is_legacy { "master" } else { self.role.name() }, "main"] {
            for entry in entries.iter().filter(|entry| entry.section == section) {
                let given = Given { text: entry.value.into(), line: Some(entry.line) };
                self.given.entry(entry.name.into()).or_insert(given);
            }
        }
        for entry in entries.iter().filter(|entry| !SECTIONS.contains(&entry.section)) {
            self.add_to_environment(entry);
        }
        Ok(())
    }

    fn add_to_environment(&mut self, &Entry { section, name, value, line }: &Entry) {
        if PER_ENVIRONMENT.contains(&name) {
            let given = Given { text: value.into(), line: Some(line) };
            self.environments.entry(section.into()).or_default().entry(name.into()).or_insert(given);
        } else if Flag::of(name).is_some() {
            let path = self.file.display();
            self.warnings
                .push(format!("{path}:{line}: [{section}] names an environment, and `{name}` does nothing there"));
        }
    }

    fn refuse_unsupported(&self) -> Result<(), SettingsError> {
        for (name, harmless) in foreign::unsupported() {
            if self.role != Role::Server
                || !self.given(name).is_some_and(|given| foreign::suits_master(name, &given.text))
            {
                self.refuse_unless(name, harmless)?;
            }
        }
        Ok(())
    }

    pub fn refuse_unless(&self, name: &str, harmless: &str) -> Result<(), SettingsError> {
        if self.given(name).is_some_and(|given| !given.text.eq_ignore_ascii_case(harmless)) {
            let allowed = if harmless.is_empty() { String::new() } else { format!(" unless it is `{harmless}`") };
            return Err(self.error(name, &format!("would change results, and is not supported{allowed}")));
        }
        Ok(())
    }

    pub fn in_dialect(&self, dialect: Dialect) -> Self {
        Self { inferred: Some(dialect), ..self.clone() }
    }

    pub fn dialect(&self) -> Dialect {
        let given = self.given("compatibility").and_then(|given| Dialect::parse(&given.text));
        given.or(self.inferred).unwrap_or(Dialect::Seven)
    }

    pub fn with_flag(&self, name: &str, text: &str) -> Self {
        let mut sources = self.clone();
        sources.given.insert(name.into(), Given { text: text.into(), line: None });
        sources
    }

    pub fn flags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.given.iter().filter(|(_, given)| given.line.is_none()).map(|(name, given)| (name.as_str(), &*given.text))
    }

    pub fn given(&self, name: &str) -> Option<&Given> {
        let general = self.given.get(name);
        if general.is_some_and(|given| given.line.is_none()) {
            return general;
        }
        self.environment_section().and_then(|section| section.get(name)).or(general)
    }

    pub fn environment_section(&self) -> Option<&Map<Str, Given>> {
        self.environments.get(self.given.get("environment").map_or("production", |given| &given.text))
    }

    /// The value of a setting that has no declared type.
    pub fn guessed_value(&self, name: &str) -> Option<Value> {
        let text = self.text(name, 0).ok()?;
        Some(text.parse().map(Value::Bool).or_else(|_| text.parse().map(Value::Int)).unwrap_or_else(|_| text.into()))
    }

    fn undeclared_default(&self, name: &str) -> Option<&'static str> {
        let (older, newer) = (puppet3::default_of(name), foreign::default_of(name));
        if self.dialect() == Dialect::Three { older.or(newer) } else { newer.or(older) }
    }

    pub fn typed<T: Kind>(&self, name: &str) -> Result<T, SettingsError> {
        let text = self.text(name, 0)?;
        T::parse(&text).ok_or_else(|| self.error(name, &format!("must be {}, not `{text}`", T::KIND)))
    }

    /// A setting's value with every `$name` replaced.
    pub fn text(&self, name: &str, depth: usize) -> Result<String, SettingsError> {
        if depth > MAX_DEPTH {
            return Err(self.error(name, "refers to itself"));
        }
        let text = match (self.given(name), declaration(name)) {
            (Some(given), Some(declared)) if declared.kind == super::Secret::KIND => return Ok(given.text.clone()),
            (Some(given), _) => &given.text,
            (None, Some(declared)) => match declared.computed {
                Some(compute) => &compute(self, depth + 1)?,
                None => declared.default,
            },
            (None, None) if name == "run_mode" => self.role.name(),
            (None, None) => self
                .undeclared_default(name)
                .ok_or_else(|| SettingsError(format!("a setting refers to `${name}`, but {}", unknown(name))))?,
        };
        let text = self.interpolate(text, depth + 1)?;
        if text.len() > MAX_LENGTH { Err(self.error(name, "is longer than 64 KB")) } else { Ok(text) }
    }

    pub fn interpolate(&self, mut text: &str, depth: usize) -> Result<String, SettingsError> {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once('$') {
            result.push_str(before);
            let braced = after.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let end = after.find(|character| !is_word_character(character)).unwrap_or(after.len());
            let (name, rest) = braced.unwrap_or_else(|| after.split_at(end));
            result.push_str(&if name.is_empty() { "$".into() } else { self.text(name, depth)? });
            text = rest;
        }
        Ok(result + text)
    }

    pub fn error(&self, name: &str, complaint: &str) -> SettingsError {
        SettingsError(match self.given(name).and_then(|given| given.line) {
            Some(line) => format!("{}:{line}: the setting `{name}` {complaint}", self.file.display()),
            None => format!("the setting `{name}` {complaint}"),
        })
    }
}

/// Shows no value, because some are secrets.
impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.given.keys()).finish()
    }
}

fn unknown(name: &str) -> String {
    let distances = DECLARATIONS.iter().map(|declared| (strsim::osa_distance(name, declared.name), declared.name));
    match distances.min().filter(|&(distance, _)| distance <= 2) {
        Some((_, nearest)) => format!("there is no setting `{name}`; did you mean `{nearest}`?"),
        None => format!("there is no setting `{name}`"),
    }
}
