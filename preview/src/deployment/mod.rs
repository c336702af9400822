//! The check before a deployment: what a stored tree would do to an environment's nodes, loaded as a master would.

mod changes;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Entry, Environment};
use kukla_master::deploy::{self, Change, Code, IN_PLACE, Plan, Proposal, StoredCode};
use kukla_master::store::{Stage, Standing, State, Store};
use kukla_model::settings::Settings;
use kukla_model::{Set, Str};
use walkdir::WalkDir;

pub use source::Source;

use crate::diff::{Comparison, Depth, Effect, Report, Sides};
use crate::inputs::{Fleet, Given, require_site};
use crate::text::count;

/// The folders of a module that agents fetch before they ask for a catalog, or that hold code which they run.
const PLUGIN_FOLDERS: [&str; 3] = ["lib", "facts.d", "library"];

/// `settings` are a master's, without the flag `environment`, which would put every node in it.
pub fn check(settings: Settings, proposal: &Proposal) -> Result<(Report, Plan)> {
    let Proposal { environment: name, source, tree, commit } = proposal;
    let fleet = Fleet::open(settings, Given::default())?;
    let store = Store::open_existing(&fleet.settings)?.context("there is no store")?;
    let (code, base) = (Code::of_command(&store), proposal.base(&store)?);
    let (base, base_code) = base.map_or((IN_PLACE, None), |base| (base.number, base.code));
    let old_site = code.site(name, base, base_code.as_ref())?;
    let old = old_site.environment(name).ok().filter(|old| require_site(old).is_ok());

    let is_classic = old.as_ref().is_some_and(|old| old.is_classic());
    let mut stored = StoredCode { tree: tree.clone(), commit: commit.clone(), is_classic, changes_plugins: true };
    let new_site = code.site(name, base + 1, Some(&stored))?;
    let new = new_site.environment(name)?;
    require_fit(&new, old.as_deref(), source)?;
    stored.changes_plugins = old.is_none_or(|old| have_other_plugins([&old, &new]));

    let sides = Sides::of_sites(name, [(&deploy::label(base), old_site.afresh()), (source, new_site.afresh())]);
    let mut report = Comparison { fleet: &fleet, sides: &sides, depth: Depth::Effects }.run(&fleet.whole_batch()?)?;
    let mut nodes = store.standings()?;
    nodes.retain(|node| node.environment == *name);
    let mut changes = changes::of(&mut report, &nodes.iter().filter(|it| is_broken(it)).map(|it| &it.name).collect());
    if stored.changes_plugins && report.nodes > 0 {
        report.caveats.push("plugins differ, and what new facts or providers do shows only in a run".into());
        if changes.is_empty() {
            changes.push((Change::default(), nodes.into_iter().map(|node| node.name).collect()));
        }
    }
    let objections = objections(&report, &new);
    Ok((report, Plan { environment: name.clone(), source: source.clone(), code: stored, base, changes, objections }))
}

/// Whether a run of it would say nothing about code that it cannot be compared on.
fn is_broken(node: &Standing) -> bool {
    node.state == State::Silent || node.cause().is_some_and(|cause| cause.stage == Stage::Compile)
}

/// What `--force` cannot overrule.
fn require_fit(new: &Environment, old: Option<&Environment>, source: &str) -> Result<()> {
    let manifest = if let Entry::Path(path) = new.entry() { Some(path) } else { None };
    let is_own = |path: &PathBuf| path.starts_with(new.root()) && new.exists(path);
    ensure!(
        new.modulepath().iter().chain(manifest).any(is_own) && require_site(new).is_ok(),
        "{source} is not the code of one environment: no main manifest would be read from it"
    );
    ensure!(
        !new.is_classic() || !new.exists(new.root().join("environment.conf")),
        "{source} has an environment.conf, but this site has the classic layout; set `environmentpath` first"
    );
    if let Some(old) = old.filter(|old| old.dialect() != new.dialect()) {
        let [old, new] = [old, new].map(|it| it.dialect().as_str());
        bail!("the site is compiled as Puppet {old}, but {source} looks like Puppet {new}; set `compatibility`");
    }
    Ok(())
}

fn objections(report: &Report, new: &Environment) -> Vec<String> {
    let broken = report.groups.iter().filter(|group| matches!(group.outcome, Effect::Broken { .. }));
    let mut objections = match (broken.map(|group| group.nodes.len()).sum(), new.main()) {
        (0, Ok(_)) => Vec::new(),
        (0, Err(error)) => vec![format!("the main manifest does not load: {}", error.message)],
        (nodes, _) => vec![format!("{} would stop compiling", count(nodes, "node"))],
    };
    let absent = absent_modules(new);
    if !absent.is_empty() {
        let names = absent.iter().join(", ");
        objections.push(format!("the Puppetfile has modules that r10k has not installed in the tree: {names}"));
    }
    objections
}

/// A Puppetfile is Ruby, but each module is nearly always a line `mod 'OWNER-NAME'`.
fn absent_modules(environment: &Environment) -> Set<Str> {
    let Ok(Some(puppetfile)) = environment.read(environment.root().join("Puppetfile")) else { return Set::default() };
    let name_in = |line: &str| {
        let quoted = line.trim_start().strip_prefix("mod")?.trim_start_matches([' ', '\t', '(']);
        let title = quoted.strip_prefix(['\'', '"'])?.split(['\'', '"']).next()?;
        let name = title.rsplit(['/', '-']).next()?;
        name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_').then(|| Str::from(name))
    };
    // `install_path` may put one outside the module path.
    let is_in_tree = |name: &Str| {
        environment.glob(environment.root(), &format!("{{,*/,*/*/}}{name}/*")).is_ok_and(|found| !found.is_empty())
    };
    let names = puppetfile.text.lines().filter_map(name_in);
    names.filter(|name| environment.module(name).is_none() && !is_in_tree(name)).collect()
}

fn have_other_plugins(sides: [&Environment; 2]) -> bool {
    let [old, new] = sides.map(plugins);
    let is_same = |(old, new): (&PathBuf, &PathBuf)| old == new || std::fs::read(old).ok() == std::fs::read(new).ok();
    !old.keys().eq(new.keys()) || !old.values().zip(new.values()).all(is_same)
}

/// By their paths within a module, of which the first wins.
fn plugins(environment: &Environment) -> BTreeMap<PathBuf, PathBuf> {
    let mut files = BTreeMap::new();
    for (module, folder) in environment.modules().iter().cartesian_product(PLUGIN_FOLDERS) {
        for file in WalkDir::new(module.path.join(folder)).into_iter().flatten().filter(|it| !it.file_type().is_dir()) {
            let inside: &Path = file.path().strip_prefix(&module.path).unwrap_or(file.path());
            files.entry(inside.into()).or_insert_with(|| file.path().into());
        }
    }
    files
}
