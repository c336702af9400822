//! What a rule is given: the place that it is looking at, the loader, and ways to report.

use std::sync::Arc;

use kukla_compiler::error::Severity;
use kukla_compiler::eval::Evaluator;
use kukla_compiler::loader::candidates;
use kukla_compiler::loader::{Environment, Module};
use kukla_compiler::node::Node;
use kukla_compiler::source::{Location, Span};
use kukla_compiler::syntax::ast::{Class, Define, Expr, ExprKind};
use kukla_compiler::types::Type;
use kukla_compiler::{Error, Result};
use kukla_compiler::{Options, with_evaluator};
use kukla_model::names::unrooted;
use kukla_model::{Str, Value};
use rayon::prelude::*;

use super::body::{Body, Owner, literal_text, variable};
use super::finding::{Finding, whole};
use super::metadata::Metadata;
use super::rules::{RULES, Rule};
use super::survey::{Content, File, Survey};

pub struct Check<'a> {
    pub survey: &'a Survey,
    pub environment: &'a Arc<Environment>,
    pub file: &'a File,
    /// Has run no code. It works out types and constants.
    pub evaluator: &'a mut Evaluator,
    pub body: Body<'a>,
    pub reach: Reach,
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

pub fn apply_rules(survey: &Survey) -> Vec<Finding> {
    let folders = survey.modules.par_iter().flat_map_iter(|module| {
        let folder =
            File { source: whole(&module.path).source, module: Some(module.clone()), content: Content::Unreadable };
        run(survey, &folder, |check| check.each_rule(|rule, check| (rule.module)(check, module)))
    });
    let is_loaded = |file: &&File| file.module.as_ref().is_none_or(|module| survey.loads(module));
    let files =
        survey.files.par_iter().filter(is_loaded).flat_map_iter(|file| run(survey, file, |check| check.walk_file()));
    folders.chain(files).collect()
}

fn run(survey: &Survey, file: &File, job: impl Fn(&mut Check)) -> Vec<Finding> {
    let environment = &survey.environment;
    let outcome = with_evaluator(environment, &Node::default(), &Options::default(), |evaluator| {
        let (body, reach) = (Body::default(), Reach::Always);
        let mut check = Check { survey, environment, file, evaluator, body, reach, rule: "", findings: Vec::new() };
        job(&mut check);
        Ok(check.findings)
    });
    outcome.unwrap_or_else(|error| vec![Finding::of_syntax(error)])
}

impl<'a> Check<'a> {
    pub fn each_rule(&mut self, apply: impl Fn(&Rule, &mut Self)) {
        for rule in RULES {
            self.rule = rule.id;
            apply(rule, self);
        }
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
        self.findings.push(Finding { rule: self.rule, severity, diagnostic });
    }

    pub fn warn(&mut self, span: Span, diagnostic: Error) {
        self.report(Severity::Warning, diagnostic.at(self.at(span)));
    }

    /// Reports code that fails if it runs, which is an error only if it must run.
    pub fn fails(&mut self, span: Span, diagnostic: Error) {
        match self.reach {
            Reach::Always if self.is_example() => self.warn(span, diagnostic.note("no compile loads this file")),
            Reach::Always => self.report(Severity::Error, diagnostic.at(self.at(span))),
            Reach::Sometimes => self.warn(span, diagnostic.note("this fails if a node reaches it")),
            Reach::Guarded => {}
        }
    }

    /// Reports a habit of Puppet 3 that only classic sites still allow.
    pub fn outdated(&mut self, span: Span, diagnostic: Error) {
        let diagnostic = diagnostic.note("only a classic site allows this");
        if self.environment.is_classic() { self.warn(span, diagnostic) } else { self.fails(span, diagnostic) }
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

    /// A manifest in a module, but outside the folders that are loaded.
    fn is_example(&self) -> bool {
        let is_loaded = self.survey.imported.contains(&self.file.source.path) || self.file.namespace().is_some();
        self.file.program().is_some() && self.module().is_some() && !is_loaded
    }

    /// What Puppet 3 would have taken a name to mean here, innermost first.
    pub fn relative_names(&self, name: &str) -> Vec<Str> {
        let namespace = match self.body.owner {
            Owner::Class { name: class, .. } => class,
            Owner::Define(define) => define.rsplit_once("::").map_or("", |(outer, _)| outer),
            _ => "",
        };
        let mut names = candidates(&[namespace.into()], name);
        names.pop();
        names
    }

    /// The class of an absolute name. An error means that its file is broken, which is reported there.
    pub fn class(&self, name: &str) -> Result<Option<Arc<Class>>> {
        let own = self.file.program().and_then(|program| program.classes.iter().find(|it| it.name == unrooted(name)));
        own.map_or_else(|| self.environment.class(name), |own| Ok(Some(Arc::clone(own))))
    }

    pub fn define(&self, name: &str) -> Result<Option<Arc<Define>>> {
        let own = self.file.program().and_then(|program| program.defines.iter().find(|it| it.name == unrooted(name)));
        own.map_or_else(|| self.environment.define(name), |own| Ok(Some(Arc::clone(own))))
    }

    /// Starts no Ruby.
    pub fn has_resource_type(&self, name: &str) -> bool {
        let name = unrooted(name);
        kukla_model::schema::builtin(name, self.environment.dialect()).is_some()
            || self.environment.ruby_type(name).is_some()
            || !matches!(self.define(name), Ok(None))
    }

    /// Whether a capitalised name stands for anything.
    pub fn has_type(&self, name: &str) -> bool {
        Type::builtin(unrooted(name)).is_some()
            || !matches!(self.environment.type_alias(name), Ok(None))
            || self.defines("type", name)
            || self.has_resource_type(&name.to_ascii_lowercase())
            || name == "Node"
    }

    /// The name that this file must define, if the loader finds it by that name and not through an `import`.
    pub fn autoloaded_name(&self) -> Option<String> {
        let path = &self.file.source.path;
        self.file.namespace().filter(|_| !self.survey.imported.contains(path) && !self.survey.main.contains(path))
    }

    /// Whether this file has a definition, which a file that the loader does not know can still use.
    pub fn defines(&self, keyword: &str, name: &str) -> bool {
        let mut all = self.file.program().into_iter().flat_map(|program| program.definitions());
        all.any(|named| named.keyword == keyword && named.name.eq_ignore_ascii_case(unrooted(name)))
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
