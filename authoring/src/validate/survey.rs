//! Parses a group's files, each once, and gathers what the check of one needs to know of the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::error::Severity;
use kukla_compiler::hiera::{Format, LayerName, holdings};
use kukla_compiler::loader::{Environment, Module};
use kukla_compiler::source::{Source, Span};
use kukla_compiler::syntax::ast::{Program, Template};
use kukla_compiler::{Error, Result, memo_table, syntax};
use kukla_model::settings::Dialect;
use kukla_model::{Set, Str};
use kukla_ruby::plugin_file::PluginFile;
use rayon::prelude::*;

use super::Name;
use super::files::{Kind, Selection};
use super::finding::{Finding, shown, whole};
use super::groups::Group;
use super::rules::{misplaced_definition, ruby_plugin};
use super::silence::unsilenced;
use super::usage::Usage;

pub struct Survey {
    pub environment: Arc<Environment>,
    /// Whether what is not found does not exist.
    pub is_complete: bool,
    pub files: Vec<File>,
    /// The folders that are checked whole, whether or not the loader takes them for modules.
    pub modules: Vec<Module>,
    /// The paths of the site's own manifests.
    pub main: Set<Str>,
    /// The paths of the manifests that are loaded by an `import`, and so need follow no naming rule.
    imported: Set<Str>,
    pub usage: Usage,
}

#[derive(Clone)]
pub struct File {
    pub source: Arc<Source>,
    pub module: Option<Module>,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// With the parts of its text that syntax errors kept out of the tree.
    Manifest(Arc<Program>, Vec<Span>),
    Epp(Arc<Template>),
    Erb,
    Ruby(Arc<PluginFile>),
    Data(Format),
    HieraConfiguration,
    Metadata,
    Unreadable,
}

impl Survey {
    pub fn new(Group { environment, is_complete, files, .. }: Group, selection: &Selection) -> (Self, Vec<Finding>) {
        let modules = files.iter().filter_map(|(_, module)| module.as_ref()).unique_by(|module| &module.path);
        let modules = modules.filter(|module| selection.covers(&module.path)).cloned().collect();
        let read = |(path, module)| File::read(&environment, selection, path, module);
        let (files, findings): (Vec<_>, Vec<_>) = files.into_par_iter().filter_map(read).unzip();
        let (mut survey, mut faults) = Self::of(environment, is_complete, modules, files, Usage::default());
        faults.retain(|fault| fault.place().is_none_or(|(path, _)| selection.covers(Path::new(&*path))));
        let findings = unsilenced(&survey.environment, findings.into_iter().flatten().chain(faults).collect());
        survey.files.extend(other_templates(&survey.environment, selection, &survey.usage));
        (survey, findings)
    }

    /// Of files that have been read, given what is known of others. The findings are the loader's.
    pub fn of(
        environment: Arc<Environment>,
        is_complete: bool,
        modules: Vec<Module>,
        files: Vec<File>,
        others: Usage,
    ) -> (Self, Vec<Finding>) {
        let mut faults = environment.salvage_main();
        let main = environment.main().map_or(&[][..], |main| &main.programs);
        let programs = files.iter().filter_map(File::program).chain(main).unique_by(|it| &it.source.path).collect_vec();
        let mut usage = others.merge(Usage::gather(&programs, environment.dialect()));
        // A name that is defined twice leaves nothing out, but a file that cannot be loaded might define anything.
        let is_complete = is_complete && faults.iter().all(|fault| !fault.related.is_empty());
        let mut imported = Set::default();
        for program in usage.importers.values() {
            let (imports, more) = environment.imports_of(program);
            imported.extend(imports.iter().map(|import| import.source.path.clone()));
            faults.extend(more);
        }
        let main = main.iter().map(|it| it.source.path.clone()).collect();
        let mut survey = Self { environment, is_complete, files, modules, main, imported, usage: Usage::default() };
        for file in &survey.files {
            survey.note(file, &mut usage);
        }
        survey.is_complete &= !usage.has_spoiled_import;
        survey.usage = usage;
        (survey, faults.into_iter().map(Finding::of_loading).collect())
    }

    /// What some of the files have to say to the rest.
    pub fn usage_of(&self, is_wanted: impl Fn(&File) -> bool) -> Usage {
        let files = self.files.iter().filter(|file| is_wanted(file)).collect_vec();
        let programs = files.iter().filter_map(|file| file.program()).collect_vec();
        let mut usage = Usage::gather(&programs, self.environment.dialect());
        for file in files {
            self.note(file, &mut usage);
        }
        usage
    }

    /// What follows from where a file is, and from its syntax errors.
    fn note(&self, file: &File, usage: &mut Usage) {
        if !self.is_imported(file) {
            usage.misplaced.extend(misplaced_definition::lost_names(&self.environment, file));
            usage.misplaced.extend(ruby_plugin::lost_names(&self.environment, file));
        }
        usage.spoiled.extend(file.spoiled_names());
        usage.has_spoiled_import |= file.gaps().any(|text| text.starts_with("import"));
        if let Some(program) = file.program().filter(|_| file.namespace().is_some()) {
            usage.homes.extend(program.definitions().map(|named| (named.name.clone(), Arc::clone(program))));
        }
    }

    /// Whether a definition of this name may be hidden by a syntax error.
    pub fn may_define(&self, name: &str) -> bool {
        self.usage.spoiled.contains(&last_segment(name))
    }

    pub fn module_file_defining(&self, name: &str) -> Option<&Arc<Program>> {
        self.usage.homes.get(name)
    }

    /// Whether a file is one of the site's own manifests, or is loaded by an `import`.
    pub fn is_imported(&self, file: &File) -> bool {
        self.main.contains(&file.source.path) || self.imported.contains(&file.source.path)
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.files.iter().filter_map(File::program).flat_map(|program| program.definitions()).map(|named| Name {
            name: named.name.clone(),
            kind: named.keyword,
            file: shown(&named.location.source.path).into(),
            line: named.location.line(),
        })
    }

    /// False for a folder that has no valid name, or that another hides.
    pub fn loads(&self, module: &Module) -> bool {
        self.environment.module(&module.name).is_some_and(|loaded| loaded.path == module.path)
    }
}

impl File {
    /// `None` for a file that no compile would read.
    pub fn read(
        environment: &Environment,
        selection: &Selection,
        path: PathBuf,
        module: Option<Module>,
    ) -> Option<(Self, Vec<Finding>)> {
        let is_named = selection.names(&path);
        let plain = match Kind::of(&path) {
            Some(Kind::Erb) if is_named || is_among_templates(environment, &path) => Some(Content::Erb),
            Some(Kind::Erb) => return None,
            // It may be a script. If the site imports it, the loader reports its faults.
            Some(Kind::RubyManifest) if module.is_none() && !is_named => return None,
            Some(Kind::Ruby) => return Self::read_ruby(environment, &path, module).map(|file| (file, Vec::new())),
            Some(Kind::Data) => Some(data_content(environment, &path, module.as_ref(), is_named)?),
            _ => None,
        };
        let mut source = whole(&path).source;
        let read = if matches!(plain, Some(Content::Erb)) {
            read_lossily(environment, &path)
        } else {
            environment.read(&path)
        };
        let parsed = read.and_then(|read| {
            source = read.ok_or_else(|| Error::new(format!("there is no file {}", path.display())))?;
            plain.map_or_else(|| parse(environment, &source), |content| Ok((content, Vec::new())))
        });
        let (content, findings) = parsed.unwrap_or_else(|error| (Content::Unreadable, vec![Finding::of_syntax(error)]));
        Some((Self { source, module, content }, findings))
    }

    fn read_ruby(environment: &Environment, path: &Path, module: Option<Module>) -> Option<Self> {
        let is_shared = || environment.own_folder().is_some_and(|root| path.starts_with(root.join("lib")));
        if module.is_none() && !is_shared() {
            return None;
        }
        let source = read_lossily(environment, path).ok()??;
        Some(Self { content: Content::Ruby(Arc::new(PluginFile::of(&source.text))), source, module })
    }

    pub fn path(&self) -> &Path {
        Path::new(&*self.source.path)
    }

    pub fn program(&self) -> Option<&Arc<Program>> {
        if let Content::Manifest(program, _) = &self.content { Some(program) } else { None }
    }

    pub fn gaps(&self) -> impl Iterator<Item = &str> {
        let spans = if let Content::Manifest(_, gaps) = &self.content { gaps.as_slice() } else { &[] };
        spans.iter().filter_map(|span| self.source.text.get(span.range()))
    }

    /// The last segment of each name whose definition a syntax error may have hidden or cut short.
    fn spoiled_names(&self) -> impl Iterator<Item = Str> {
        let broken = self.program().filter(|_| self.gaps().next().is_some());
        let kept = broken.into_iter().flat_map(|it| it.definitions()).map(|named| last_segment(named.name));
        self.gaps().flat_map(defined_in).chain(kept)
    }

    /// The name that the file stands for in its module.
    pub fn namespace(&self) -> Option<String> {
        self.module.as_ref()?.namespace(self.path())
    }
}

fn is_among_templates(environment: &Environment, path: &Path) -> bool {
    path.iter().any(|part| part == "templates") || environment.template_folders().iter().any(|it| path.starts_with(it))
}

/// Ruby may be in any encoding, and so may a template in Puppet 3.
fn read_lossily(environment: &Environment, path: &Path) -> Result<Option<Arc<Source>>> {
    let decode = |bytes: Arc<Vec<u8>>| Source::new(&*path.to_string_lossy(), String::from_utf8_lossy(&bytes));
    environment.read(path).or_else(|_| Ok(environment.read_bytes(path)?.map(decode)))
}

/// A file of any name is ERB if `template` is given it.
fn other_templates(environment: &Environment, selection: &Selection, usage: &Usage) -> Vec<File> {
    let paths = usage.templates().filter_map(|name| environment.find_template(name)).unique();
    let others = paths.filter(|path| Kind::of(path) != Some(Kind::Erb) && selection.covers(path));
    let file = |path: PathBuf| {
        let module = environment.module_of(&path).and_then(|name| environment.module(&name).cloned());
        Some(File { source: read_lossily(environment, &path).ok()??, module, content: Content::Erb })
    };
    others.filter_map(file).collect()
}

/// The word after each keyword that starts a definition.
fn defined_in(text: &str) -> impl Iterator<Item = Str> {
    let words = text.split(|it: char| !it.is_alphanumeric() && !"_-:.".contains(it)).filter(|word| !word.is_empty());
    let defines = |(keyword, _): &(&str, &str)| ["class", "define", "function", "node", "type"].contains(keyword);
    words.tuple_windows().filter(defines).map(|(_, name)| last_segment(name))
}

fn last_segment(name: &str) -> Str {
    name.rsplit("::").next().unwrap_or(name).to_ascii_lowercase().into()
}

memo_table!(pub(super) Templates: Str => Arc<Template>);

/// The environment takes the tree, with whatever syntax errors left of it.
pub fn parse(environment: &Environment, source: &Arc<Source>) -> Result<(Content, Vec<Finding>)> {
    if source.path.ends_with(".epp") {
        let checked = syntax::check_template(source)?;
        let template = environment.memo::<Templates>(&source.path, || Ok(Arc::new(checked.tree)))?;
        return Ok((Content::Epp(template), Finding::of_parse(checked.faults, &[])));
    }
    if Kind::of(Path::new(&*source.path)) == Some(Kind::RubyManifest) {
        return ruby_manifest(environment, source);
    }
    let checked = syntax::check(source, environment.dialect());
    let program = Arc::new(checked.tree);
    environment.adopt(source, Ok(Arc::clone(&program)))?;
    let findings = Finding::of_parse(checked.faults, &program.doubts);
    Ok((Content::Manifest(program, checked.gaps), findings))
}

fn ruby_manifest(environment: &Environment, source: &Arc<Source>) -> Result<(Content, Vec<Finding>)> {
    if environment.dialect() != Dialect::Three {
        let error = Error::new("only Puppet 3 reads a manifest in Ruby").at(source.at(Span::default()));
        return Ok((Content::Unreadable, vec![Finding { severity: Severity::Warning, ..Finding::of_syntax(error) }]));
    }
    let program = environment.manifest(Path::new(&*source.path))?;
    Ok((program.map_or(Content::Unreadable, |program| Content::Manifest(program, Vec::new())), Vec::new()))
}

/// The layers of Hiera that a module's classes get data from.
pub fn layers(module: Option<&str>) -> impl Iterator<Item = LayerName> {
    [LayerName::Global, LayerName::Environment].into_iter().chain(module.map(|name| LayerName::Module(name.into())))
}

fn data_content(environment: &Environment, path: &Path, module: Option<&Module>, is_named: bool) -> Option<Content> {
    let folder = module.map_or(environment.root(), |module| &module.path);
    if path == folder.join("metadata.json") {
        return module.map(|_| Content::Metadata);
    }
    if path == folder.join("hiera.yaml") || environment.settings().hiera_config.as_deref() == Some(path) {
        return Some(Content::HieraConfiguration);
    }
    let held = |layer| holdings(environment, &layer).ok()?.files.get(path).copied();
    let by_name = || Format::named(path.extension()?.to_str()?).or(Some(Format::Yaml)).filter(|_| is_named);
    layers(module.map(|module| &*module.name)).find_map(held).or_else(by_name).map(Content::Data)
}
