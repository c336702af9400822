//! Parses manifests, and follows Puppet 3's `import`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kukla_model::settings::{Dialect, Strict};
use kukla_model::{Map, Set, Str};

use super::Environment;
use super::glob::is_pattern;
use crate::source::Source;
use crate::syntax::{self, ast::Import, ast::Program};
use crate::{Error, Result, bail, memo_table};

const MAX_IMPORT_DEPTH: usize = 100;

memo_table!(Parsed: Str => Arc<OnceLock<Result<Arc<Program>>>>);
memo_table!(Accepted: Str => Result<()>);

impl Environment {
    /// The manifest at a path, or `None` if there is no such file.
    pub fn manifest(&self, path: &Path) -> Result<Option<Arc<Program>>> {
        let Some(program) = self.syntax_tree(path)? else { return Ok(None) };
        self.keeper_of(path).memo::<Accepted>(&program.source.path, || Ok(self.accept(&program)))??;
        Ok(Some(program))
    }

    /// A thread that wants a file which another is parsing waits for it.
    pub(super) fn syntax_tree(&self, path: &Path) -> Result<Option<Arc<Program>>> {
        let Some(source) = self.read(path)? else { return Ok(None) };
        let parsed = self.keeper_of(path).memo::<Parsed>(&source.path, || Ok(Arc::default()))?;
        let parse = || {
            let is_ruby =
                self.dialect() == Dialect::Three && path.extension().is_some_and(|extension| extension == "rb");
            let program =
                if is_ruby { self.parse_ruby(&source) } else { syntax::parse(Arc::clone(&source), self.dialect()) };
            program.map(Arc::new).inspect(|program| self.prefetcher.note(program))
        };
        parsed.get_or_init(parse).clone().map(Some)
    }

    /// Hands over a manifest that is already parsed, and whose doubts are already reported.
    pub fn adopt(&self, source: &Source, program: Result<Arc<Program>>) -> Result<()> {
        self.memo::<Accepted>(&source.path, || Ok(Ok(())))?.ok();
        self.memo::<Parsed>(&source.path, || Ok(Arc::new(program.into())))?;
        Ok(())
    }

    pub(super) fn parse(&self, source: &Arc<Source>) -> Result<Arc<Program>> {
        let program = syntax::parse(Arc::clone(source), self.dialect())?;
        self.accept(&program).map(|()| Arc::new(program))
    }

    pub(super) fn accept(&self, program: &Program) -> Result<()> {
        for doubt in &program.doubts {
            match self.settings().strict {
                Strict::Error => return Err(doubt.clone()),
                Strict::Warning => tracing::warn!("{doubt}"),
                Strict::Off => {}
            }
        }
        Ok(())
    }
}

/// Gathers manifests, each once and after those that it imports.
pub(super) struct Importer<'a> {
    pub environment: &'a Environment,
    /// If this is set, faults are gathered here and loading goes on.
    pub faults: Option<Vec<Error>>,
    pub programs: Vec<Arc<Program>>,
    pub seen: Set<Str>,
    /// By path, the module that a file was imported from.
    pub modules: Map<Str, Str>,
    /// The files whose imports are being followed.
    chain: Vec<Str>,
}

impl<'a> Importer<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            faults: None,
            programs: Vec::new(),
            seen: Set::default(),
            modules: Map::default(),
            chain: Vec::new(),
        }
    }

    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let outcome = self.environment.manifest(path).and_then(|found| found.map_or(Ok(()), |it| self.add(it)));
        self.tolerate(outcome)
    }

    pub fn tolerate(&mut self, outcome: Result<()>) -> Result<()> {
        let Some(faults) = &mut self.faults else { return outcome };
        faults.extend(outcome.err());
        Ok(())
    }

    pub fn add(&mut self, program: Arc<Program>) -> Result<()> {
        if self.follow_imports(&program)? {
            self.programs.push(program);
        }
        Ok(())
    }

    /// Puppet 3 reads all the files of one import, with their own imports, before it adds any of them.
    pub fn add_files(&mut self, paths: &[PathBuf]) -> Result<()> {
        if !self.is_puppet3() {
            return paths.iter().try_for_each(|path| self.add_file(path));
        }
        let mut read = Vec::new();
        for path in paths {
            let outcome = self.environment.manifest(path).and_then(|found| {
                if let Some(program) = found
                    && self.follow_imports(&program)?
                {
                    read.push(program);
                }
                Ok(())
            });
            self.tolerate(outcome)?;
        }
        self.programs.extend(read);
        Ok(())
    }

    /// Imports `module` or `module/pattern`, and returns whether that named any file.
    pub fn import_from_module(&mut self, pattern: &str) -> Result<bool> {
        let (name, inside) = pattern.split_once('/').unwrap_or((pattern, "init"));
        let Some(module) = self.environment.module(name) else { return Ok(false) };
        let manifests = module.path.join("manifests");
        let matches = self.matches(&manifests, inside)?;
        if matches.is_empty() && !self.is_puppet3() {
            return Ok(false);
        }
        self.refuse_circle(pattern, &matches)?;
        let files = [self.matches(&manifests, "init")?, matches].concat();
        for file in &files {
            let path = Str::from(file.to_string_lossy());
            if !self.seen.contains(&path) {
                self.modules.insert(path, module.name.clone());
            }
        }
        self.add_files(&files).map(|()| !files.is_empty())
    }

    /// Returns whether the program is new.
    fn follow_imports(&mut self, program: &Program) -> Result<bool> {
        if !self.seen.insert(program.source.path.clone()) {
            return Ok(false);
        }
        self.chain.push(program.source.path.clone());
        for import in &program.imports {
            let outcome = self.follow(program, import).map_err(|error| error.at(program.source.at(import.span)));
            self.tolerate(outcome)?;
        }
        self.chain.pop();
        Ok(true)
    }

    fn follow(&mut self, importer: &Program, import: &Import) -> Result<()> {
        if self.chain.len() > MAX_IMPORT_DEPTH {
            bail!("imports are nested more than {MAX_IMPORT_DEPTH} deep");
        }
        let pattern = import.pattern.as_str();
        if self.import_from_module(pattern)? {
            return Ok(());
        }
        // Source that comes from no file has no folder of its own.
        let beside = Path::new(&*importer.source.path).parent().filter(|folder| folder.is_absolute());
        let beside = beside.unwrap_or(self.environment.root());
        let files = self.matches(beside, pattern)?;
        if files.is_empty() {
            let module = self.environment.module(pattern.split('/').next().unwrap_or_default());
            let manifests = module.map(|module| module.path.join("manifests"));
            let error = Error::new(format!("no file matches the import `{pattern}`"));
            return Err(error.note(self.environment.looked_in(manifests.as_deref().into_iter().chain([beside]))));
        }
        self.refuse_circle(pattern, &files)?;
        self.add_files(&files)
    }

    /// `import '*.pp'` matches the importer too, and means the others.
    fn refuse_circle(&self, pattern: &str, files: &[PathBuf]) -> Result<()> {
        let chain = || self.chain.iter().map(|path| Path::new(&**path));
        if let Some(file) = files.iter().find(|file| !is_pattern(pattern) && chain().any(|open| open == *file)) {
            let names = chain().chain([file.as_path()]).map(|path| self.environment.shorten(path).display());
            bail!("these files import each other: {}", itertools::join(names, " -> "));
        }
        Ok(())
    }

    fn matches(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let extension = match Path::new(pattern).extension() {
            Some(_) => "",
            None if self.is_puppet3() => ".{pp,rb}",
            None => ".pp",
        };
        self.environment.disk.glob_files(folder, &format!("{pattern}{extension}"))
    }

    fn is_puppet3(&self) -> bool {
        self.environment.rules().names_are_relative
    }
}
