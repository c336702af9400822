//! Which third-party files a site's own code leads to.
//!
//! Each such file is known by the names that load it. The search starts from all of the site's own code and data, and
//! follows every name that might be one of those. A file is reached only perhaps if the way to it has a computed name,
//! or a condition in third-party code, which the site may well have switched off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kukla_compiler::error::Severity;
use kukla_compiler::hiera::{data_file, holdings};
use kukla_compiler::loader::{Environment, Module, candidates};
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::names::unrooted;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Set, Str, Value};

use super::body::{Body, Owner, calls, items, literal_text, variable};
use super::check::Reach;
use super::files::Selection;
use super::finding::{Finding, Standing};
use super::names::{INCLUDERS, parent_class, uses};
use super::survey::{Survey, layers};
use super::third_party;
use super::walk::unconditional_children;

const PUPPET_CODE: &str = "{manifests,functions,types}/**/*.pp";
/// Where a Ruby file is loaded by the name that its path spells.
const NAMED_RUBY: [&str; 4] =
    ["lib/puppet/functions", "lib/puppet/parser/functions", "lib/puppet/type", "lib/puppet/datatypes"];

/// All code counts as the site's own if there is no site to start from, and so does a module that was asked for.
pub fn assign_standing(survey: &Survey, selection: &Selection, findings: &mut [Finding]) {
    let environment = &*survey.environment;
    if survey.main.is_empty() && !environment.settings().has_classifier() {
        return;
    }
    let foreign = third_party::modules(environment).filter(|module| !selection.points_into(&module.path));
    let foreign: Map<&Path, &Module> = foreign.map(|module| (module.path.as_path(), module)).collect();
    let mut search = None;
    for finding in findings {
        let Some(path) = finding.place().map(|(path, _)| PathBuf::from(&*path)) else { continue };
        if let Some(module) = path.ancestors().find_map(|above| foreign.get(above)) {
            let search = search.get_or_insert_with(|| Search::run(survey, &foreign));
            let reach = search.reach_of(module, &path, finding);
            finding.standing = if reach.is_some() { Standing::Reached } else { Standing::Unreached };
            if reach == Some(Reach::Sometimes) && finding.severity == Severity::Error {
                finding.severity = Severity::Warning;
                finding.diagnostic.notes.push("this is third-party code, which fails if a node reaches it".into());
            }
        }
    }
}

struct Search<'a> {
    survey: &'a Survey,
    environment: &'a Environment,
    foreign: Set<Str>,
    /// The third-party files by each name that loads them.
    by_name: BTreeMap<String, Vec<PathBuf>>,
    files: Map<PathBuf, Reach>,
    modules: Map<Str, Reach>,
    waiting: Vec<(PathBuf, Reach)>,
}

impl<'a> Search<'a> {
    fn run(survey: &'a Survey, foreign: &Map<&Path, &Module>) -> Self {
        let environment = &*survey.environment;
        let foreign = foreign.values().map(|module| module.name.clone()).collect();
        let (by_name, files, modules, waiting) = Default::default();
        let mut search = Self { survey, environment, foreign, by_name, files, modules, waiting };
        search.arrive(survey.main.iter().map(|path| PathBuf::from(&**path)).collect(), Reach::Always);
        for module in environment.modules() {
            if search.foreign.contains(&module.name) {
                search.index(module);
            } else {
                search.arrive(search.files(module, PUPPET_CODE), Reach::Always);
            }
        }
        search.follow_data();
        while let Some((path, reach)) = search.waiting.pop() {
            search.follow_file(&path, reach);
        }
        search
    }

    fn arrive(&mut self, paths: Vec<PathBuf>, reach: Reach) {
        for path in paths {
            if self.files.get(&path).is_none_or(|known| reach < *known) {
                self.files.insert(path.clone(), reach);
                self.waiting.push((path, reach));
            }
        }
    }

    fn files(&self, module: &Module, pattern: &str) -> Vec<PathBuf> {
        self.environment.glob(&module.path, pattern).unwrap_or_default().to_vec()
    }

    fn index(&mut self, module: &Module) {
        for path in self.files(module, PUPPET_CODE) {
            let program = self.environment.manifest(&path).ok().flatten();
            // A classifier may give a node any class.
            if self.environment.settings().has_classifier() && program.as_ref().is_none_or(|it| !it.classes.is_empty())
            {
                self.arrive(vec![path.clone()], Reach::Sometimes);
            }
            let defined = program.iter().flat_map(|it| it.definitions()).map(|named| named.name.to_lowercase().into());
            for name in module.namespace(&path).into_iter().chain(defined) {
                self.by_name.entry(name).or_default().push(path.clone());
            }
        }
        for folder in NAMED_RUBY.into_iter().chain(["templates"]) {
            for path in self.files(module, &format!("{folder}/**/*")) {
                let inside =
                    path.strip_prefix(module.path.join(folder)).unwrap_or(&path).to_string_lossy().to_lowercase();
                let name = match inside.strip_suffix(".rb").filter(|_| folder != "templates") {
                    Some(stem) => stem.replace('/', "::"),
                    None => format!("{}/{}", module.name, inside.trim_end_matches(".epp")),
                };
                self.by_name.entry(name).or_default().push(path);
            }
        }
    }

    fn reach_of(&self, module: &Module, path: &Path, finding: &Finding) -> Option<Reach> {
        let inside = path.strip_prefix(&module.path).unwrap_or(path);
        // Every node runs every module's facts.
        if inside.starts_with("lib/facter") {
            return Some(Reach::Always);
        }
        let is_named = path.extension().is_some_and(|extension| extension == "pp")
            || NAMED_RUBY.iter().chain(&["templates"]).any(|folder| inside.starts_with(folder));
        // Whatever loads a class of a module parses its `init.pp`.
        let goes_with_module = !is_named || inside == Path::new("manifests/init.pp") && finding.is_cause();
        self.modules
            .get(&module.name)
            .filter(|_| goes_with_module)
            .into_iter()
            .chain(self.files.get(path))
            .min()
            .copied()
    }

    fn follow_file(&mut self, path: &Path, reach: Reach) {
        let module = self.environment.module_of(path);
        if let Some(module) = &module {
            let known = self.modules.entry(module.clone()).or_insert(reach);
            *known = reach.min(*known);
        }
        if path.extension().is_some_and(|extension| extension == "pp") {
            if let Ok(Some(program)) = self.environment.manifest(path) {
                let imports = (!program.imports.is_empty()).then(|| self.environment.imports_of(&program).0);
                self.arrive(imports.iter().flatten().map(|it| PathBuf::from(&*it.source.path)).collect(), reach);
                for body in Body::all_in(&program) {
                    self.follow_body(body, module.as_deref(), reach);
                }
            }
        } else if let Ok(Some(source)) = self.environment.read(path) {
            // Ruby and templates call functions in many ways, so any word that looks like a name counts.
            for word in source.text.split(|it: char| !it.is_alphanumeric() && !"_:/.-".contains(it)) {
                if word.contains("::") || word.contains('/') || word.starts_with("function_") {
                    self.follow(word.trim_matches(':').trim_start_matches("function_"), Reach::Sometimes);
                }
            }
        }
    }

    fn follow_body(&mut self, body: Body, module: Option<&str>, reach: Reach) {
        let namespaces = if self.environment.dialect() == Dialect::Three { body.namespaces() } else { Vec::new() };
        let in_branch = if module.is_some_and(|it| self.foreign.contains(it)) { Reach::Sometimes } else { reach };
        let takes_any_text = body.defaults_and_expressions().any(declares_computed_name);
        let certain =
            body.parameters.iter().flat_map(|it| &it.type_expr).chain(body.return_type).chain(body.statements);
        let defaults = body.parameters.iter().flat_map(|it| &it.default).map(|expr| (expr, in_branch));
        let mut waiting: Vec<_> = certain.map(|expr| (expr, reach)).chain(defaults).collect();
        let mut names = Vec::from_iter(parent_class(body).map(|parent| (parent.name, reach)));
        while let Some((expr, reach)) = waiting.pop() {
            names.extend(uses(expr).into_iter().map(|used| (used.name, reach)));
            match &expr.kind {
                ExprKind::Call(call) => names.push((call.name.clone(), reach)),
                ExprKind::TypeName(name) => names.push((name.clone(), reach)),
                ExprKind::Interpolation(parts) => {
                    let (start, is_whole) = known_start(parts, body, module);
                    if is_whole { names.push((start.into(), reach)) } else { self.follow_prefix(&start) }
                }
                _ => {
                    let may_be_name = |text: &&str| takes_any_text || text.contains("::") || text.contains('/');
                    names.extend(literal_text(expr).filter(may_be_name).map(|text| (text.into(), reach)));
                }
            }
            let certain = unconditional_children(expr);
            let reach_at = |index| if index < certain { reach } else { in_branch };
            waiting.extend(expr.children().into_iter().enumerate().map(|(index, child)| (child, reach_at(index))));
        }
        for (name, reach) in names {
            for name in candidates(&namespaces, &name).iter() {
                self.follow(name, reach);
            }
        }
    }

    /// Data names the classes that `hiera_include` and the like declare.
    fn follow_data(&mut self) {
        let environment = self.environment;
        for held in layers(None).filter_map(|layer| holdings(environment, &layer).ok()) {
            let read = |(path, format): (&PathBuf, &_)| data_file(environment, path.to_str()?, *format).ok()?;
            for data in held.files.iter().filter_map(read) {
                for (key, value) in data.as_hash().into_iter().flatten() {
                    // Elsewhere `ntp` is more likely a package.
                    let lists_classes =
                        key.as_str().is_some_and(|key| key.contains("class") || key.contains("include"));
                    self.follow_value(value, if lists_classes { Reach::Always } else { Reach::Sometimes });
                }
            }
        }
    }

    fn follow_value(&mut self, value: &Value, reach: Reach) {
        let mut waiting = vec![value];
        while let Some(value) = waiting.pop() {
            waiting.extend(value.as_array().into_iter().flatten());
            waiting.extend(value.as_hash().into_iter().flatten().flat_map(|(key, value)| [key, value]));
            match value.as_str().map(|text| text.split_once("%{").ok_or(text)) {
                Some(Ok((start, _))) => self.follow_prefix(start),
                Some(Err(text)) => self.follow(text, reach),
                None => {}
            }
        }
    }

    fn follow(&mut self, name: &str, reach: Reach) {
        let name = unrooted(name).to_ascii_lowercase();
        let mut paths = self.by_name.get(name.trim_end_matches(".epp")).cloned().unwrap_or_default();
        paths.extend(self.survey.module_file_defining(&name).map(|program| PathBuf::from(&*program.source.path)));
        self.arrive(paths, reach);
    }

    /// `"apache::mod::${name}"` may be any name that starts so.
    fn follow_prefix(&mut self, start: &str) {
        let start = unrooted(start).to_ascii_lowercase();
        if start.contains("::") || start.contains('/') {
            let named = self.by_name.range(start.clone()..).take_while(|(name, _)| name.starts_with(&start));
            self.arrive(named.flat_map(|(_, paths)| paths).cloned().collect(), Reach::Sometimes);
        }
    }
}

fn declares_computed_name(expr: &Expr) -> bool {
    let is_computed = |name: &Expr| items(name).iter().any(|item| literal_text(item).is_none());
    match &expr.kind {
        ExprKind::Call(call) if calls(expr, &INCLUDERS) => call.arguments.iter().any(is_computed),
        ExprKind::Call(call) if calls(expr, &["create_resources", "ensure_resource", "ensure_resources", "call"]) => {
            call.arguments.iter().take(1).any(is_computed)
        }
        ExprKind::Resource(resource) if literal_text(&resource.type_expr) == Some("class") => {
            resource.bodies.iter().any(|body| is_computed(&body.title))
        }
        ExprKind::Resource(resource) => is_computed(&resource.type_expr),
        _ => false,
    }
}

/// The text of a string up to its first part that is not known, and whether that is all of it.
fn known_start(parts: &[Expr], body: Body, module: Option<&str>) -> (String, bool) {
    let class = if let Owner::Class { name, .. } = body.owner { Some(name.as_str()) } else { None };
    let known = parts.iter().map_while(|part| match variable(part).map(Str::as_str) {
        Some("module_name") => module,
        Some("name" | "title") => class,
        _ => literal_text(part),
    });
    (known.clone().collect(), known.count() == parts.len())
}
