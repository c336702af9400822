//! The two things that are compared: each a folder, a git revision, an environment or a folder of catalogs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Entry, Environment, Site};
use kukla_compiler::{Compiled, Options, compile};
use kukla_model::settings::Settings;
use kukla_model::{Set, Str};
use kukla_system::disk;

use super::place::{Place, working_folder};
use crate::inputs::{Batch, Classified, Fleet, NodeInputs, Warnings, data_files, missing_extensions};
use crate::text::count;

pub struct Sides {
    pub old: Side,
    pub new: Side,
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
}

impl Sides {
    /// By default, the last commit and the working folder.
    pub fn of_code(old: Option<&str>, new: Option<&str>, fleet: &Fleet) -> Result<Self> {
        let working = working_folder(&fleet.settings)?;
        let locate = |name| Place::named(name, &working, &fleet.settings);
        let before = locate(old.unwrap_or("git:HEAD"))?;
        let after = new.map_or_else(|| Ok(Place::Folder(working.clone())), locate)?;
        let is_confdir = [&before, &after].iter().any(|place| place.is_confdir(&working, &fleet.settings));
        Ok(Self {
            old: Side::of_code(old.unwrap_or("HEAD"), before, is_confdir, fleet)?,
            new: Side::of_code(new.unwrap_or("the working folder"), after, is_confdir, fleet)?,
        })
    }

    /// By default, the catalogs are compared with what the master would compile.
    pub fn against(catalogs: &Path, new: Option<&str>, fleet: &Fleet) -> Result<Self> {
        let working = working_folder(&fleet.settings)?;
        let place = new.map_or(Ok(Place::Configured(None)), |name| Place::named(name, &working, &fleet.settings))?;
        let is_confdir = place.is_confdir(&working, &fleet.settings);
        let source = Source::Catalogs(data_files(catalogs, &["json"])?);
        Ok(Self {
            old: Side { label: format!("the catalogs in {}", catalogs.display()), source },
            new: Side::of_code(new.unwrap_or("this site"), place, is_confdir, fleet)?,
        })
    }

    /// The classifier is asked once, unless each side has its own. Only the new side's warnings are shown.
    pub(super) fn build(&self, name: &str, inputs: &NodeInputs, fleet: &Fleet, warnings: &Warnings) -> [Built; 2] {
        let mut last: Option<(&Settings, Result<Classified>)> = None;
        [(&self.old, None), (&self.new, Some(warnings))].map(|(side, warnings)| match &side.source {
            Source::Catalogs(files) => Built { compiled: recorded(files, name), environment: None, root: None },
            Source::Code(code) => {
                let settings: &Settings = code.site.settings();
                let is_alike = |it: &Settings| {
                    (&it.node_terminus, &it.external_nodes) == (&settings.node_terminus, &settings.external_nodes)
                };
                let known = last.take().filter(|(other, _)| is_alike(other));
                let (_, classified) = last.insert(known.unwrap_or_else(|| (settings, inputs.classified(settings))));
                let messages = |message: &_| warnings.iter().for_each(|warnings| warnings.note(message));
                code.build(classified, Options { messages: Some(&messages), ..fleet.options() })
            }
        })
    }

    pub(super) fn caveats(&self, batch: &Batch, uncertified: usize) -> Vec<String> {
        let codes: Vec<_> = [&self.new, &self.old].into_iter().filter_map(Side::code).collect();
        let used: Vec<_> = codes.iter().flat_map(|code| code.site.loaded()).collect();
        let mut caveats = Vec::from_iter(missing_extensions(&used, uncertified));
        let asked: Set<&Str> = batch.nodes.iter().map(|known| &known.name).collect();
        let left_out = self.old.recorded_nodes().filter(|name| !asked.contains(name)).count();
        if left_out > 0 {
            caveats.push(format!("left out for want of facts, or by `--node`: {}", count(left_out, "catalog")));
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
    fn of_code(label: &str, place: Place, is_confdir: bool, fleet: &Fleet) -> Result<Self> {
        let with = |name, path: &Path| fleet.settings_with(name, &path.to_string_lossy()).map(Site::once);
        let site = match place.folder() {
            None => Site::once(fleet.settings.clone()),
            Some(folder) if is_confdir => with("confdir", folder)?,
            Some(folder) if folder.join("environments").is_dir() => {
                with("environmentpath", &folder.join("environments"))?
            }
            Some(folder) => Site::once(fleet.settings.clone()).rooted_at(folder.into()),
        };
        let code = Code { site: site.unversioned(), place };
        Ok(Self { label: label.into(), source: Source::Code(Box::new(code)) })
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
    fn build(&self, classified: &Result<Classified>, options: Options) -> Built {
        let mut root = self.place.folder().map(PathBuf::from);
        let classified = classified.as_ref().map_err(|error| anyhow!("{error:#}"));
        match classified.and_then(|it| Ok((self.environment(&it.environment)?, &it.node))) {
            Err(error) => Built { compiled: Err(error), environment: None, root },
            Ok((environment, node)) => {
                root.get_or_insert_with(|| environment.root().into());
                let compiled = compile(&environment, node, options).map_err(anyhow::Error::from);
                Built { compiled, environment: Some(environment), root }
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
        }
        Ok(environment)
    }
}

/// Puppet prints its log before a catalog, and its v4 route wraps one.
fn recorded(files: &BTreeMap<Str, PathBuf>, node: &str) -> Result<Compiled> {
    let path = files.get(node).context("the folder has no catalog for this node")?;
    let text = disk::require(path)?;
    let lines = text.trim_start_matches('\u{feff}').split_inclusive('\n');
    let json: String = lines.skip_while(|line| !line.trim_start().starts_with('{')).collect();
    let parse = || {
        let mut data: serde_json::Value = serde_json::from_str(&json)?;
        serde_json::from_value(data.get_mut("catalog").map(serde_json::Value::take).unwrap_or(data))
    };
    // serde quotes the value that it could not use, which may be a secret.
    let catalog = parse().map_err(|_| anyhow!("{} is not a catalog in Puppet's JSON", path.display()))?;
    Ok(Compiled { catalog, exports: Vec::new(), profile: None })
}
