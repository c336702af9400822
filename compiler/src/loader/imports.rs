//! Parses manifests, and follows Puppet 3's `import`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kukla_model::settings::Strict;
use kukla_model::{Set, Str};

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
        self.memo::<Accepted>(&program.source.path, || Ok(self.accept(&program)))??;
        Ok(Some(program))
    }

    /// A thread that wants a file which another is parsing waits for it.
    pub(super) fn syntax_tree(&self, path: &Path) -> Result<Option<Arc<Program>>> {
        let Some(source) = self.read(path)? else { return Ok(None) };
        let parsed = self.memo::<Parsed>(&source.path, || Ok(Arc::default()))?;
        let parse = || {
            syntax::parse(Arc::clone(&source), self.dialect())
                .map(Arc::new)
                .inspect(|program| self.prefetcher.note(program))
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

    fn accept(&self, program: &Program) -> Result<()> {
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
    /// The files whose imports are being followed.
    chain: Vec<Str>,
}

impl<'a> Importer<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, faults: None, programs: Vec::new(), seen: Set::default(), chain: Vec::new() }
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
        if !self.seen.insert(program.source.path.clone()) {
            return Ok(());
        }
        self.chain.push(program.source.path.clone());
        for import in &program.imports {
            let outcome = self.follow(&program, import).map_err(|error| error.at(program.source.at(import.span)));
            self.tolerate(outcome)?;
        }
        self.chain.pop();
        self.programs.push(program);
        Ok(())
    }

    fn follow(&mut self, importer: &Program, import: &Import) -> Result<()> {
        if self.chain.len() > MAX_IMPORT_DEPTH {
            bail!("imports are nested more than {MAX_IMPORT_DEPTH} deep");
        }
        let pattern = import.pattern.as_str();
        let (module, inside) = pattern.split_once('/').unwrap_or((pattern, "init"));
        let manifests = self.environment.module(module).map(|module| module.path.join("manifests"));
        let mut files = manifests.as_ref().map_or(Ok(Vec::new()), |folder| self.matches(folder, inside))?;
        // Source that comes from no file has no folder of its own.
        let beside = Path::new(&*importer.source.path).parent().filter(|folder| folder.is_absolute());
        let beside = beside.unwrap_or(self.environment.root());
        match &manifests {
            Some(manifests) if !files.is_empty() => self.add_file(&manifests.join("init.pp"))?,
            _ => files = self.matches(beside, pattern)?,
        }
        if files.is_empty() {
            let folders = manifests.as_deref().into_iter().chain([beside]);
            let error = Error::new(format!("no file matches the import `{pattern}`"));
            return Err(error.note(self.environment.looked_in(folders)));
        }
        for file in files {
            // `import '*.pp'` matches the importer too, and means the others.
            if !is_pattern(pattern) && self.chain.iter().any(|open| Path::new(&**open) == file) {
                let chain = self.chain.iter().map(|path| Path::new(&**path)).chain([file.as_path()]);
                let names = chain.map(|path| self.environment.shorten(path).display());
                bail!("these files import each other: {}", itertools::join(names, " -> "));
            }
            self.add_file(&file)?;
        }
        Ok(())
    }

    fn matches(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let extension = if Path::new(pattern).extension().is_some() { "" } else { ".pp" };
        self.environment.disk.glob_files(folder, &format!("{pattern}{extension}"))
    }
}
