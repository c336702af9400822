//! The two things that are compared: each a folder, a git revision, an environment or Puppet's catalogs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Counterpart, Entry, Environment, Site};
use kukla_compiler::node::Node;
use kukla_compiler::{Compiled, Error, Options, StandIns, compile};
use kukla_master::store::PuppetServer;
use kukla_model::catalog::Resource;
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Set, Str, Value};

use super::recorded;
use crate::inputs::{
    Batch, Classified, Fleet, NodeInputs, Place, Warnings, data_files, missing_extensions, puppetdb, require_site,
    working_folder,
};
use crate::text::count;

const WORKING: &str = "the working folder";
const CONFIGURED: &str = "this site";

/// What a person asks to compare. By default, the last commit with the working folder.
pub struct Request<'a> {
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    /// Puppet's catalogs are the old side. The one side that is named is then the new one.
    pub catalogs: Option<Recorded<'a>>,
    /// The dialect of the new side. With no side named, both have the same code.
    pub upgrade_to: Option<Dialect>,
}

#[derive(Clone, Copy)]
pub enum Recorded<'a> {
    InFolder(&'a Path),
    InPuppetDb,
}

pub struct Sides {
    pub old: Side,
    pub new: Side,
    upgrade_to: Option<Dialect>,
    /// For a deployment: its environment. Other nodes are left out, and a side's folder is part of what agents get.
    deployed_to: Option<Str>,
    skips: bool,
}

pub struct Side {
    pub label: String,
    source: Source,
}

enum Source {
    Code(Box<Code>),
    Catalogs(BTreeMap<Str, PathBuf>),
    PuppetDb(Box<PuppetServer>),
}

struct Code {
    site: Site,
    place: Place,
}

/// One node as the old side and the new one classify it.
pub type Classes = [Rc<Result<Classified>>; 2];

/// One node on one side.
pub struct Built {
    /// Both sides share one where the old side's compile was skipped.
    pub compiled: Rc<Result<Compiled>>,
    pub environment: Option<Arc<Environment>>,
    /// The folder whose name means nothing to the comparison.
    pub root: Option<PathBuf>,
    pub stand_ins: Rc<StandIns>,
}

/// A node that is about to be compiled on one side.
struct Job<'a> {
    environment: Arc<Environment>,
    node: &'a Node,
    root: PathBuf,
}

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// With stand-ins. Only the new side's warnings are shown.
    Preview(&'a Warnings),
    Decrypted,
}

impl Built {
    fn without_code(compiled: Result<Compiled>, root: Option<PathBuf>) -> Self {
        Self { compiled: compiled.into(), environment: None, root, stand_ins: Rc::default() }
    }

    /// With the exports.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.compiled.iter().flat_map(|compiled| compiled.catalog.resources.iter().chain(&compiled.exports))
    }

    pub fn error(&self) -> Option<&Error> {
        (*self.compiled).as_ref().err()?.downcast_ref()
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.compiled, &other.compiled)
    }

    fn mentions(&self, folder: &Path) -> bool {
        fn holds(value: &Value, text: &str) -> bool {
            match value {
                Value::String(own) => own.contains(text),
                Value::Sensitive(inner) => holds(inner, text),
                _ => value.parts().any(|part| holds(part, text)),
            }
        }
        let text = &*folder.to_string_lossy();
        self.resources().any(|it| it.title.contains(text) || it.parameters.values().any(|value| holds(value, text)))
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
            let old = Side::of_catalogs(catalogs, settings)?;
            return Ok(Self::of(old, Side::of_code(label, place, is_confdir, upgrade_to, fleet)?, upgrade_to));
        }
        let here = || (WORKING, Place::Folder(working.clone()));
        let (old, new) = match (request.old, upgrade_to) {
            (Some(old), _) => (named(old)?, request.new.map_or_else(|| Ok(here()), named)?),
            (None, Some(_)) => (own(), own()),
            (None, None) => (("HEAD", named("git:HEAD")?.1), here()),
        };
        let is_confdir = is_confdir(&[&old.1, &new.1]);
        let old = Side::of_code(old.0, old.1, is_confdir, None, fleet)?;
        Ok(Self::of(old, Side::of_code(new.0, new.1, is_confdir, upgrade_to, fleet)?, upgrade_to))
    }

    /// What an environment serves, and what it is to serve.
    pub fn of_sites(environment: &str, sites: [(&str, Site); 2]) -> Self {
        let [old, new] = sites.map(|(label, site)| {
            let code = Code { site: site.unversioned(), place: Place::Configured(None) };
            Side { label: label.into(), source: Source::Code(Box::new(code)) }
        });
        Self { deployed_to: Some(environment.into()), ..Self::of(old, new, None) }
    }

    fn of(old: Side, new: Side, upgrade_to: Option<Dialect>) -> Self {
        Self { old, new, upgrade_to, deployed_to: None, skips: true }
    }

    /// Compiles the old side even for a node that reads nothing that differs.
    pub fn without_skipping(self) -> Self {
        Self { skips: false, ..self }
    }

    /// Whether a value that holds its side's folder differs by that alone.
    pub(super) fn folders_matter(&self) -> bool {
        self.deployed_to.is_some()
    }

    /// Whether only one of a node's two catalogs is in Puppet 3's form. The real Puppet 3 has a form of its own.
    pub(super) fn cross_dialects(&self, builds: [&Built; 2]) -> bool {
        match builds.map(|built| built.environment.as_ref().map(|it| it.dialect() == Dialect::Three)) {
            [Some(old), Some(new)] => old != new,
            [_, new] => new == Some(true) || self.upgrade_to.is_some(),
        }
    }

    /// The node as each side has it, or `None` for one that is left out. A classifier that both have is asked once.
    pub(super) fn classify(&self, inputs: &NodeInputs) -> Option<Classes> {
        let settings = self.new.code()?.site.settings();
        let new = Rc::new(inputs.classified(settings));
        if new.iter().any(|it| self.deployed_to.as_ref().is_some_and(|wanted| *wanted != it.environment)) {
            return None;
        }
        let differs = |it: &&Arc<Settings>| {
            (it.has_classifier(), &it.external_nodes) != (settings.has_classifier(), &settings.external_nodes)
        };
        let own = self.old.code().map(|code| code.site.settings()).filter(differs);
        Some([own.map_or_else(|| new.clone(), |settings| Rc::new(inputs.classified(settings))), new])
    }

    /// The new side is compiled first. If it reads nothing that differs, its catalog is the old side's too.
    pub(super) fn build(&self, name: &str, classes: &Classes, fleet: &Fleet, pass: Pass) -> [Built; 2] {
        let (old, new) = (self.old.job(name, &classes[0]), self.new.job(name, &classes[1]));
        let build_old = |old: Result<Job, Built>| old.map_or_else(|built| built, |job| job.run(fleet, pass, None));
        let new = match new {
            Ok(job) => job,
            Err(built) => return [build_old(old), built],
        };
        let may_skip = self.skips && Rc::ptr_eq(&classes[0], &classes[1]);
        let counterpart = old.as_ref().ok().filter(|_| may_skip);
        let counterpart =
            counterpart.map(|it| Counterpart::new(it.environment.clone(), [&new.root, &it.root].map(PathBuf::clone)));
        let warnings = if let Pass::Preview(warnings) = pass { Some(warnings) } else { None };
        let (built, is_same) = new.environment.beside(counterpart, || new.run(fleet, pass, warnings));
        match old {
            Ok(old) if is_same && built.compiled.is_ok() && !(self.folders_matter() && built.mentions(&new.root)) => {
                let (compiled, stand_ins) = (built.compiled.clone(), built.stand_ins.clone());
                [Built { compiled, environment: Some(old.environment), root: Some(old.root), stand_ins }, built]
            }
            old => [build_old(old), built],
        }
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

    /// What is to be compiled, or else the result.
    fn job<'a>(&self, name: &str, classified: &'a Result<Classified>) -> Result<Job<'a>, Built> {
        match &self.source {
            Source::Catalogs(files) => Err(Built::without_code(recorded_in(files, name), None)),
            Source::PuppetDb(server) => Err(Built::without_code(server.catalog(name), None)),
            Source::Code(code) => code
                .job(classified)
                .map_err(|error| Built::without_code(Err(error), code.place.folder().map(Into::into))),
        }
    }

    fn of_catalogs(catalogs: Recorded, settings: &Arc<Settings>) -> Result<Self> {
        let (place, source) = match catalogs {
            Recorded::InFolder(folder) => {
                (folder.display().to_string(), Source::Catalogs(data_files(folder, &["json"])?))
            }
            Recorded::InPuppetDb => ("PuppetDB".into(), Source::PuppetDb(puppetdb(settings)?.into())),
        };
        Ok(Self { label: format!("the catalogs in {place}"), source })
    }

    pub(super) fn is_puppetdb(&self) -> bool {
        matches!(self.source, Source::PuppetDb(_))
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

impl Job<'_> {
    fn run(&self, fleet: &Fleet, pass: Pass, warnings: Option<&Warnings>) -> Built {
        let stand_ins = Rc::new(StandIns::default());
        let options = Options {
            messages: Some(&|message| warnings.iter().for_each(|warnings| warnings.note(message))),
            stand_ins: matches!(pass, Pass::Preview(_)).then_some(&stand_ins),
            ..fleet.options()
        };
        let compiled = Rc::new(compile(&self.environment, self.node, options).map_err(anyhow::Error::from));
        Built { compiled, environment: Some(self.environment.clone()), root: Some(self.root.clone()), stand_ins }
    }
}

impl Code {
    fn job<'a>(&self, classified: &'a Result<Classified>) -> Result<Job<'a>> {
        let Classified { node, environment } = classified.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let environment = self.environment(environment)?;
        Ok(Job { root: self.place.folder().unwrap_or(environment.root()).into(), environment, node })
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
