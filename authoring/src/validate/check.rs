//! What a rule is given: the place that it is looking at, the loader, and ways to report.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use kukla_compiler::error::Severity;
use kukla_compiler::eval::Evaluator;
use kukla_compiler::loader::{Environment, Loaded, Metadata, Module};
use kukla_compiler::node::Node;
use kukla_compiler::source::{Location, Span};
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_compiler::{Error, Options, with_evaluator};
use kukla_model::names::unrooted;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Set, Str, Value};
use rayon::prelude::*;

use super::body::{Body, literal_text, variable};
use super::finding::{Change, Finding, Fix, shown, whole};
use super::rules::{RULES, Rule, When};
use super::silence::unsilenced;
use super::survey::{Content, File, Survey};

pub struct Check<'a> {
    pub survey: &'a Survey,
    pub environment: &'a Arc<Environment>,
    pub file: &'a File,
    /// Has run no code. It works out types and constants.
    pub evaluator: &'a mut Evaluator,
    pub body: Body<'a>,
    /// Where Puppet 3 looks for the names in this body.
    pub namespaces: Vec<Str>,
    pub loaded: RefCell<Loaded>,
    /// Those of each class that has been asked about, without its ancestors'.
    pub class_variables: RefCell<Map<Str, Set<Str>>>,
    /// The same files in the dialect that a Puppet 3 site is to move to. Only the rules for that then apply.
    pub upgraded: Option<&'a Survey>,
    pub reach: Reach,
    /// What the module's metadata.json says.
    rules_out_puppet_3: bool,
    supports_puppet_8: bool,
    rule: &'static str,
    findings: Vec<Finding>,
}

/// Whether code runs when its class or file is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Always,
    Sometimes,
    /// Only after `defined` was asked.
    Guarded,
}

pub fn apply_rules(survey: &Survey, upgraded: Option<&Survey>) -> Vec<Finding> {
    let folders = survey.modules.par_iter().flat_map_iter(|module| {
        let folder =
            File { source: whole(&module.path).source, module: Some(module.clone()), content: Content::Unreadable };
        run(survey, upgraded, &folder, |check| check.each_rule(|rule, check| (rule.module)(check, module)))
    });
    let is_loaded = |file: &&File| file.module.as_ref().is_none_or(|module| survey.loads(module));
    let files = survey.files.par_iter().filter(is_loaded).flat_map_iter(|file| match upgraded {
        None => check_file(survey, file),
        Some(_) => run(survey, upgraded, file, |check| check.walk_file()),
    });
    folders.chain(files).collect()
}

/// What the rules find in one file. Its syntax errors come from reading it.
pub fn check_file(survey: &Survey, file: &File) -> Vec<Finding> {
    run(survey, None, file, |check| check.walk_file())
}

fn run(survey: &Survey, upgraded: Option<&Survey>, file: &File, job: impl Fn(&mut Check)) -> Vec<Finding> {
    let environment = &survey.environment;
    let metadata = file.module.as_ref().and_then(|module| Metadata::of(environment, module));
    // There is no node to ask `trusted_external_command` about.
    let mut node = Node::default();
    node.trusted.external = Some(kukla_model::Hash::default().into());
    let outcome = with_evaluator(environment, &node, &Options::default(), |evaluator| {
        let mut check = Check {
            survey,
            environment,
            file,
            evaluator,
            body: Body::default(),
            namespaces: Vec::new(),
            loaded: Loaded::new(environment).into(),
            class_variables: RefCell::default(),
            upgraded,
            reach: Reach::Always,
            rules_out_puppet_3: metadata.as_ref().is_some_and(|it| it.rules_out(Dialect::Three)),
            supports_puppet_8: metadata.as_ref().is_some_and(|it| it.supports_8()),
            rule: "",
            findings: Vec::new(),
        };
        job(&mut check);
        Ok(check.findings)
    });
    unsilenced(environment, outcome.unwrap_or_else(|error| vec![Finding::of_syntax(error)]))
}

impl<'a> Check<'a> {
    pub fn each_rule(&mut self, apply: impl Fn(&Rule, &mut Self)) {
        for rule in RULES {
            let applies = match rule.when {
                When::Always => self.upgraded.is_none(),
                When::SincePuppet4 => !self.is_puppet3() || self.upgraded.is_some(),
                When::Migrated => self.may_be_from_puppet_3() && !self.is_puppet3() || self.upgraded.is_some(),
                When::Upgrading => self.upgraded.is_some(),
            };
            if applies {
                self.rule = rule.id;
                apply(rule, self);
            }
        }
    }

    pub fn is_puppet3(&self) -> bool {
        self.environment.dialect() == Dialect::Three
    }

    fn may_be_from_puppet_3(&self) -> bool {
        self.environment.dialect() != Dialect::Eight && !self.rules_out_puppet_3
    }

    /// Whether the code is to work in Puppet 8, whatever dialect it is read in.
    pub fn is_for_puppet_8(&self) -> bool {
        self.environment.dialect() == Dialect::Eight || !self.is_puppet3() && self.supports_puppet_8
    }

    pub fn at(&self, span: Span) -> Location {
        self.file.source.at(span)
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.file.source.text.get(span.range()).unwrap_or_default()
    }

    pub fn module(&self) -> Option<&'a Module> {
        self.file.module.as_ref()
    }

    pub fn metadata(&self) -> Option<Arc<Metadata>> {
        Metadata::of(self.environment, self.module()?)
    }

    pub fn report(&mut self, severity: Severity, diagnostic: Error) {
        self.findings.push(Finding::new(self.rule, severity, diagnostic));
    }

    /// Reports an error that moving this file mends, if nothing is in the way.
    pub fn report_misplaced(&mut self, diagnostic: Error, home: Option<PathBuf>) {
        let mut finding = Finding::new(self.rule, Severity::Error, diagnostic);
        if let Some(home) = home.filter(|home| !self.environment.exists(home)) {
            let title = format!("Move the file to {}", shown(&home.to_string_lossy()));
            finding.fixes.insert(0, Fix { title, change: Change::MoveFile(home) });
        }
        self.findings.push(finding);
    }

    /// Whether all the files of this one's module are being checked.
    pub fn sees_whole_module(&self) -> bool {
        self.module().is_none_or(|own| self.survey.modules.iter().any(|module| module.path == own.path))
    }

    pub fn warn(&mut self, span: Span, diagnostic: Error) {
        self.report(Severity::Warning, diagnostic.at(self.at(span)));
    }

    /// Reports code that fails if it runs, which is an error only if it must run.
    pub fn fails(&mut self, span: Span, diagnostic: Error) {
        match self.reach {
            Reach::Always if self.is_never_loaded() => self.warn(span, diagnostic.note("no compile loads this file")),
            Reach::Always => self.report(Severity::Error, diagnostic.at(self.at(span))),
            Reach::Sometimes => self.warn(span, diagnostic.note("this fails if a node reaches it")),
            Reach::Guarded => {}
        }
    }

    /// Reports something that was not found, and that `module` would hold, or else any module might.
    pub fn missing(&mut self, span: Span, module: Option<&str>, diagnostic: Error) {
        let is_installed = |module: &str| self.environment.module(module).is_some();
        let metadata = self.metadata();
        // A published module may have parts for other modules that this site does not use.
        if module.is_some_and(is_installed) || (self.survey.is_complete && metadata.is_none()) {
            return self.fails(span, diagnostic);
        }
        // An absent dependency is reported once, where it is declared.
        let mut absent =
            metadata.iter().flat_map(|it| &it.dependencies).map(|it| it.module()).filter(|it| !is_installed(it));
        let is_explained = absent.any(|dependency| module.map_or(diagnostic.help.is_none(), |name| name == dependency));
        if !is_explained && self.reach != Reach::Guarded {
            self.warn(span, diagnostic.note("a module that is not here may provide it"));
        }
    }

    /// Runs for code that might not matter even if it runs.
    pub fn perhaps(&mut self, run: impl FnOnce(&mut Self)) {
        self.within(Reach::Sometimes, run);
    }

    pub fn within(&mut self, reach: Reach, run: impl FnOnce(&mut Self)) {
        let outer = self.reach;
        self.reach = outer.max(reach);
        run(self);
        self.reach = outer;
    }

    /// A module's manifest outside the folders that are loaded, or a classic site's that nothing imports.
    pub fn is_never_loaded(&self) -> bool {
        let is_autoloaded = self.file.namespace().is_some();
        let is_known = self.module().is_some() || self.survey.is_complete && self.is_puppet3();
        self.file.program().is_some() && is_known && !is_autoloaded && !self.survey.is_imported(self.file)
    }

    /// The name that this file must define, if the loader finds it by that name and not through an `import`.
    pub fn autoloaded_name(&self) -> Option<String> {
        self.file.namespace().filter(|_| !self.survey.is_imported(self.file))
    }

    /// The text of a string that holds no variable but `$module_name`.
    pub fn constant_text(&self, expr: &Expr) -> Option<String> {
        let ExprKind::Interpolation(parts) = &expr.kind else { return literal_text(expr).map(String::from) };
        let module = self.module().filter(|_| self.body.name().is_some());
        let texts = parts.iter().map(|part| match (&part.kind, variable(part)) {
            (ExprKind::Literal(Value::String(text)), _) => Some(text.as_str()),
            (_, Some(name)) if name == "module_name" => module.map(|module| module.name.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

/// The module that a qualified name is in.
pub fn module_of(name: &str) -> Option<&str> {
    unrooted(name).split_once("::").map(|(module, _)| module)
}
