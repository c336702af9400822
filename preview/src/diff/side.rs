//! The two things that are compared: each a folder, a git revision, an environment or a folder of catalogs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Entry, Environment, Site};
use kukla_compiler::{Compiled, Error, Options, StandIns, compile};
use kukla_model::catalog::Resource;
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Set, Str};

use super::recorded;
use crate::inputs::{
    Batch, Classified, Fleet, NodeInputs, Place, Warnings, data_files, missing_extensions, require_site, working_folder,
};
use crate::text::count;

const WORKING: &str = "the working folder";
const CONFIGURED: &str = "this site";

/// What a person asks to compare. By default, the last commit with the working folder.
pub struct Request<'a> {
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    /// A folder of catalogs that is the old side. The one side that is named is then the new one.
    pub catalogs: Option<&'a Path>,
    /// The dialect of the new side. With no side named, both have the same code.
    pub upgrade_to: Option<Dialect>,
}

pub struct Sides {
    pub old: Side,
    pub new: Side,
    upgrade_to: Option<Dialect>,
}

pub struct Side {
    pub label: String,
    source: Source,
}

enum Source {
    Code(Box<Code>),
    Catalogs(BTreeMap<Str, PathBuf>),
}

struct Code {
    site: Site,
    place: Place,
}

/// One node on one side.
pub struct Built {
    pub compiled: Result<Compiled>,
    pub environment: Option<Arc<Environment>>,
    /// The folder whose name means nothing to the comparison.
    pub root: Option<PathBuf>,
    pub stand_ins: StandIns,
}

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// With stand-ins. Only the new side's warnings are shown.
    Preview(&'a Warnings),
    Decrypted,
}

impl Built {
    fn without_code(compiled: Result<Compiled>, root: Option<PathBuf>) -> Self {
        Self { compiled, environment: None, root, stand_ins: StandIns::default() }
    }

    /// With the exports.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.compiled.iter().flat_map(|compiled| compiled.catalog.resources.iter().chain(&compiled.exports))
    }

    pub fn error(&self) -> Option<&Error> {
        self.compiled.as_ref().err()?.downcast_ref()
    }
}

impl Sides {
    pub fn new(request: &Request, fleet: &Fleet) -> Result<Self> {
        let (settings, upgrade_to) = (&fleet.settings, request.upgrade_to);
        let working = working_folder(settings)?;
        let named = |name| Place::named(name, &working, settings).map(|place| (name, place));
        let is_confdir = |places: &[&Place]| places.iter().any(|place| place.is_confdir(&working, settings));
        let own = || {
            let place = Place::own(&working, settings);
            (if place.folder().is_some() { WORKING } else { CONFIGURED }, place)
        };
        if let Some(catalogs) = request.catalogs {
            let (label, place) = request.old.map_or_else(|| Ok(own()), named)?;
            let is_confdir = is_confdir(&[&place]);
            let source = Source::Catalogs(data_files(catalogs, &["json"])?);
            let old = Side { label: format!("the catalogs in {}", catalogs.display()), source };
            return Ok(Self { old, new: Side::of_code(label, place, is_confdir, upgrade_to, fleet)?, upgrade_to });
        }
        let here = || (WORKING, Place::Folder(working.clone()));
        let (old, new) = match (request.old, upgrade_to) {
            (Some(old), _) => (named(old)?, request.new.map_or_else(|| Ok(here()), named)?),
            (None, Some(_)) => (own(), own()),
            (None, None) => (("HEAD", named("git:HEAD")?.1), here()),
        };
        let is_confdir = is_confdir(&[&old.1, &new.1]);
        Ok(Self {
            old: Side::of_code(old.0, old.1, is_confdir, None, fleet)?,
            new: Side::of_code(new.0, new.1, is_confdir, upgrade_to, fleet)?,
            upgrade_to,
        })
    }

    /// Whether only one of a node's two catalogs is in Puppet 3's form. The real Puppet 3 has a form of its own.
    pub(super) fn cross_dialects(&self, builds: [&Built; 2]) -> bool {
        match builds.map(|built| built.environment.as_ref().map(|it| it.dialect() == Dialect::Three)) {
            [Some(old), Some(new)] => old != new,
            [_, new] => new == Some(true) || self.upgrade_to.is_some(),
        }
    }

    /// The classifier is asked once, unless each side has its own.
    pub(super) fn build(&self, name: &str, inputs: &NodeInputs, fleet: &Fleet, pass: Pass) -> [Built; 2] {
        let warnings = if let Pass::Preview(warnings) = pass { Some(warnings) } else { None };
        let mut last: Option<(&Settings, Result<Classified>)> = None;
        [(&self.old, None), (&self.new, warnings)].map(|(side, warnings)| match &side.source {
            Source::Catalogs(files) => Built::without_code(recorded_in(files, name), None),
            Source::Code(code) => {
                let settings: &Settings = code.site.settings();
                let is_alike = |it: &Settings| {
                    (it.has_classifier(), &it.external_nodes) == (settings.has_classifier(), &settings.external_nodes)
                };
                let known = last.take().filter(|(other, _)| is_alike(other));
                let (_, classified) = last.insert(known.unwrap_or_else(|| (settings, inputs.classified(settings))));
                let messages = |message: &_| warnings.iter().for_each(|warnings| warnings.note(message));
                code.build(classified, Options { messages: Some(&messages), ..fleet.options() }, pass)
            }
        })
    }

    pub(super) fn missing_extensions(&self, uncertified: usize) -> Option<String> {
        let codes = [&self.new, &self.old].into_iter().filter_map(Side::code);
        missing_extensions(&codes.flat_map(|code| code.site.loaded()).collect_vec(), uncertified)
    }

    pub(super) fn caveats(&self, batch: &Batch) -> Vec<String> {
        let codes: Vec<_> = [&self.new, &self.old].into_iter().filter_map(Side::code).collect();
        let mut caveats = Vec::new();
        let asked: Set<&Str> = batch.nodes.iter().map(|known| &known.name).collect();
        let left_out = self.old.recorded_nodes().filter(|name| !asked.contains(name)).count();
        if left_out > 0 {
            caveats.push(format!("left out for want of facts, or by `--node`: {}", count(left_out, "catalog")));
        }
        let before = self.old.code().map(|code| code.site.loaded()).unwrap_or_default();
        if let Some(dialect) = self.upgrade_to.filter(|&dialect| before.iter().any(|it| it.dialect() == dialect)) {
            let version = dialect.as_str();
            caveats.push(format!("the old side is compiled as Puppet {version} too; `--compatibility` gives its own"));
        }
        let checkouts: Vec<_> = codes.iter().filter_map(|code| code.place.checkout()).collect();
        let puppetfiles = codes.iter().map(|code| std::fs::read(code.place.folder()?.join("Puppetfile")).ok());
        if !checkouts.is_empty() && !{ puppetfiles }.all_equal() {
            caveats.push("the Puppetfile differs, but both sides use the modules that are installed here".into());
        }
        if checkouts.iter().any(|checkout| !checkout.submodules.is_empty()) {
            caveats.push("both sides use the submodules as they are checked out here".into());
        }
        caveats
    }
}

impl Side {
    fn of_code(label: &str, place: Place, is_confdir: bool, dialect: Option<Dialect>, fleet: &Fleet) -> Result<Self> {
        let flags = Vec::from_iter(dialect.map(|dialect| ("compatibility", dialect.as_str().to_owned())));
        let site = place.site(is_confdir, flags, fleet)?;
        let label = dialect.map_or_else(|| label.to_owned(), |it| format!("{label} as Puppet {}", it.as_str()));
        let code = Code { site: site.unversioned(), place };
        Ok(Self { label, source: Source::Code(Box::new(code)) })
    }

    fn code(&self) -> Option<&Code> {
        if let Source::Code(code) = &self.source { Some(code) } else { None }
    }

    pub fn is_recorded(&self) -> bool {
        self.code().is_none()
    }

    /// The nodes whose catalogs it holds ready.
    fn recorded_nodes(&self) -> impl Iterator<Item = &Str> {
        let files = if let Source::Catalogs(files) = &self.source { Some(files) } else { None };
        files.into_iter().flat_map(BTreeMap::keys)
    }
}

impl Code {
    fn build(&self, classified: &Result<Classified>, options: Options, pass: Pass) -> Built {
        let mut root = self.place.folder().map(PathBuf::from);
        let classified = classified.as_ref().map_err(|error| anyhow!("{error:#}"));
        match classified.and_then(|it| Ok((self.environment(&it.environment)?, &it.node))) {
            Err(error) => Built::without_code(Err(error), root),
            Ok((environment, node)) => {
                root.get_or_insert_with(|| environment.root().into());
                let stand_ins = StandIns::default();
                let options = Options { stand_ins: matches!(pass, Pass::Preview(_)).then_some(&stand_ins), ..options };
                let compiled = compile(&environment, node, options).map_err(anyhow::Error::from);
                Built { compiled, environment: Some(environment), root, stand_ins }
            }
        }
    }

    /// Code that is not the folder's own would be the same on both sides, and a report of no changes would be false.
    fn environment(&self, own: &str) -> Result<Arc<Environment>> {
        let name = if let Place::Configured(Some(name)) = &self.place { name } else { own };
        let environment = self.site.environment(name)?;
        if let (Some(folder), Entry::Path(manifest)) = (self.place.folder(), environment.entry()) {
            let mut paths = environment.modulepath().iter().chain([manifest]);
            let has_code = paths.any(|path| path.starts_with(folder) && environment.exists(path));
            ensure!(has_code, "with these settings, no manifest and no module is read from the folder to compare");
        } else {
            require_site(&environment)?;
        }
        Ok(environment)
    }
}

fn recorded_in(files: &BTreeMap<Str, PathBuf>, node: &str) -> Result<Compiled> {
    let path = files.get(node).context("the folder has no catalog for this node")?;
    Ok(Compiled { catalog: recorded::read(path)?, exports: Vec::new(), profile: None })
}
