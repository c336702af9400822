//! A Ruby function, type or fact is not valid Ruby, or is not in the file that it is loaded from.

use std::path::{Path, PathBuf};

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::loader::{Environment, Module};
use kukla_compiler::source::Span;
use kukla_model::Str;
use kukla_model::settings::Dialect;
use kukla_ruby::plugin_file::{Kind, Plugin, PluginFile};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::survey::{Content, File};

pub const RULE: Rule = Rule {
    module,
    file,
    ..Rule::new(
        "ruby-plugin",
        "A Ruby function, type or fact is not valid Ruby, or is not in the file that it is loaded from.",
    )
};

const KINDS: [Kind; 4] = [Kind::Function, Kind::LegacyFunction, Kind::Type, Kind::Fact];

fn folder(kind: Kind) -> &'static Path {
    Path::new(match kind {
        Kind::Function => "lib/puppet/functions",
        Kind::LegacyFunction => "lib/puppet/parser/functions",
        Kind::Type => "lib/puppet/type",
        Kind::Fact => "lib/facter",
    })
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Function | Kind::LegacyFunction => "function",
        Kind::Type => "type",
        Kind::Fact => "fact",
    }
}

/// A Ruby file as the loader sees it.
struct Placed<'a> {
    environment: &'a Environment,
    root: &'a Path,
    /// The first part of its functions' names, if they have several.
    namespace: &'a str,
    inside: &'a Path,
    ruby: &'a PluginFile,
}

/// The functions and types that this file defines in vain.
pub fn lost_names(environment: &Environment, file: &File) -> Vec<Str> {
    let Some(placed) = Placed::new(environment, file) else { return Vec::new() };
    placed.lost().filter(|plugin| plugin.kind != Kind::Fact).filter_map(|plugin| plugin.name.clone()).collect()
}

impl<'a> Placed<'a> {
    fn new(environment: &'a Environment, file: &'a File) -> Option<Self> {
        let Content::Ruby(ruby) = &file.content else { return None };
        let (root, namespace) =
            file.module.as_ref().map_or((environment.root(), "environment"), |it| (&it.path, &it.name));
        Some(Self { environment, root, namespace, inside: file.path().strip_prefix(root).ok()?, ruby })
    }

    /// The name for which this file is loaded as a plugin of some kind.
    fn loaded_as(&self, kind: Kind) -> Option<String> {
        let stem = self.inside.strip_prefix(folder(kind)).ok()?.to_str()?.strip_suffix(".rb")?;
        let is_found = match stem.split_once('/') {
            Some((first, _)) => kind == Kind::Function && first == self.namespace,
            None => true,
        };
        (is_found && (kind == Kind::Fact || !stem.contains(char::is_uppercase))).then(|| stem.replace('/', "::"))
    }

    /// Facter loads all of its files, whatever they are called.
    fn is_home_of(&self, plugin: &Plugin) -> bool {
        let is_named = |name: &str| plugin.name.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(name));
        self.loaded_as(plugin.kind).is_some_and(|name| plugin.kind == Kind::Fact || is_named(&name))
    }

    /// What the file defines, if nothing leads to the file. One that has its own plugin may bring others along.
    fn lost(&self) -> impl Iterator<Item = &'a Plugin> {
        let plugins = &self.ruby.plugins;
        let is_script = ["examples", "scripts", "bin", "test", "tests"].iter().any(|it| self.inside.starts_with(it));
        let is_found =
            plugins.is_empty() || is_script || plugins.iter().any(|it| self.is_home_of(it)) || self.is_required();
        plugins.iter().filter(move |_| !is_found)
    }

    fn is_required(&self) -> bool {
        let (Some(stem), true) = (self.inside.file_stem().and_then(|it| it.to_str()), self.inside.starts_with("lib"))
        else {
            return false;
        };
        let files = self.environment.glob(self.root, "lib/**/*.rb").unwrap_or_default();
        let others = files.iter().filter(|path| !path.ends_with(self.inside));
        let is_loading = |line: &str| {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '-');
            words.any(|word| word.starts_with("require") || word == "load") && words.any(|word| word == stem)
        };
        others.filter_map(|path| self.environment.read(path).ok()?).any(|source| source.text.lines().any(is_loading))
    }

    /// `None` for a function of another module's namespace.
    fn home(&self, plugin: &Plugin) -> Option<PathBuf> {
        let name = plugin.name.as_ref()?.to_lowercase();
        let is_possible = |(first, _)| plugin.kind == Kind::Function && first == self.namespace;
        name.split_once("::").is_none_or(is_possible).then(|| folder(plugin.kind).join(name.replace("::", "/") + ".rb"))
    }

    fn fault(&self, plugin: &Plugin) -> Error {
        let subject = plugin.name.as_ref().map_or("this".into(), |name| format!("`{name}`"));
        let mut error = Error::new(format!("the {} {subject} will not be found in this file", noun(plugin.kind)));
        let moving = self.home(plugin).map(|home| format!("move it to {}", home.display()));
        let Some((expected, name)) = self.loaded_as(plugin.kind).zip(plugin.name.as_ref()) else {
            let is_nested = plugin.kind == Kind::Function && self.inside.starts_with(folder(plugin.kind));
            error = error.note(match is_nested {
                true => format!("a function's name is in lower case, and its only namespace is `{}`", self.namespace),
                false => format!("one that is written so is loaded from a file in {}", folder(plugin.kind).display()),
            });
            return moving.into_iter().fold(error, Error::help);
        };
        let help = moving.map(|moving| moving + ", or ").unwrap_or_default() + &format!("rename it to `{expected}`");
        error = error.note(format!("this file is for `{expected}`")).help(help);
        // `:a::b` would need quotes.
        if expected.contains("::") && !name.contains("::") { error } else { error.correct(name, &expected) }
    }
}

fn file(check: &mut Check) {
    let Some(placed) = Placed::new(check.environment, check.file) else { return };
    let kind = KINDS.into_iter().find(|&kind| placed.loaded_as(kind).is_some());
    // Ruby 1.8 had syntax that no later one has.
    let is_old = check.environment.dialect() == Dialect::Three;
    if let Some((reason, range)) = &placed.ruby.syntax_error {
        let is_loaded = kind.is_some() || placed.inside.starts_with("lib/puppet/provider") || placed.is_required();
        let end = check.file.source.text.trim_end().len();
        let place = check.at(Span::new(range.start.min(end), range.end.min(end)));
        if placed.inside.starts_with("lib") {
            let severity = if is_loaded && !is_old { Severity::Error } else { Severity::Warning };
            check.report(severity, Error::new(format!("invalid Ruby: {reason}")).at(place));
        }
        return;
    }
    for plugin in placed.lost() {
        let error = placed.fault(plugin).at(check.at(Span::new(plugin.range.start, plugin.range.end)));
        let home = placed.home(plugin).filter(|_| placed.ruby.plugins.len() == 1);
        // Puppet 3 loads every file of functions, whatever they define.
        if !(is_old && plugin.kind == Kind::LegacyFunction && kind == Some(plugin.kind)) {
            check.report_misplaced(error, home.map(|home| placed.root.join(home)));
        }
    }
    let is_idle = placed.ruby.plugins.is_empty() && !check.file.source.text.contains("create_function");
    if kind == Some(Kind::Function) && is_idle && !placed.is_required() {
        let error = Error::new("this file should define a function, but does not");
        check.warn(Span::default(), error.help("call `Puppet::Functions.create_function`"));
    }
}

/// Only a file whose name ends in `.rb` is loaded, or checked. A backup beside its original is no fault.
fn module(check: &mut Check, module: &Module) {
    let environment = check.environment;
    let files = environment.glob(&module.path, "lib/{facter,puppet}/**/*").unwrap_or_default();
    for path in files.iter().filter(|path| environment.is_file(path)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let proper = path.with_file_name(format!("{}.rb", name.split('.').next().unwrap_or_default()));
        if !name.ends_with(".rb")
            && !environment.exists(&proper)
            && let Ok(Some(source)) = environment.read(path)
            && let PluginFile { plugins, syntax_error: None } = PluginFile::of(&source.text)
            && let Some(Plugin { kind, range, .. }) = plugins.first()
        {
            let error = Error::new(format!("this {} is never loaded, as its file does not end in `.rb`", noun(*kind)));
            check.report(Severity::Warning, error.at(source.at(Span::new(range.start, range.end))));
        }
    }
}
