//! Parses ahead of an environment's first compile, on another core.
//!
//! Most of a cold compile is parsing, and each manifest names the next ones. This thread only fills caches, so
//! a wrong guess changes no catalog.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Once};

use kukla_model::names::unrooted;
use kukla_model::{Set, Str};
use parking_lot::Mutex;

use super::Environment;
use crate::syntax::ast::{Expr, ExprKind, Parameter, Program};

pub(super) struct Prefetcher {
    first: Once,
    parsed: Mutex<Option<Sender<Arc<Program>>>>,
}

impl Default for Prefetcher {
    fn default() -> Self {
        Self { first: Once::new(), parsed: Mutex::default() }
    }
}

impl Prefetcher {
    pub fn note(&self, program: &Arc<Program>) {
        if let Some(sender) = &*self.parsed.lock() {
            let _ = sender.send(Arc::clone(program));
        }
    }

    fn set(&self, sender: Option<Sender<Arc<Program>>>) {
        *self.parsed.lock() = sender;
    }
}

impl Environment {
    /// Runs a compile. If it is the first, manifests are parsed ahead of it until it ends.
    pub(crate) fn prefetching<T>(self: &Arc<Self>, compile: impl FnOnce() -> T) -> T {
        let mut is_started = false;
        self.prefetcher.first.call_once(|| {
            if !self.modules().is_empty() && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
                let (sender, receiver) = channel();
                let environment = Arc::clone(self);
                self.prefetcher.set(Some(sender));
                let thread = std::thread::Builder::new().name("prefetch".into()).stack_size(crate::STACK_SIZE);
                is_started = true;
                // Without the thread the compile is only slower.
                let _ = thread.spawn(move || Guesses::new(&environment).follow(&receiver));
            }
        });
        let result = compile();
        if is_started {
            self.prefetcher.set(None);
        }
        result
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Odds {
    Sure,
    /// In a branch.
    Possible,
}

struct Guesses<'a> {
    environment: &'a Environment,
    seen: Set<(Str, Odds)>,
    sure: Vec<PathBuf>,
    possible: Vec<PathBuf>,
    /// The files that only a branch named. What they name is no surer, until a compile wants them.
    doubtful: Set<PathBuf>,
}

impl<'a> Guesses<'a> {
    fn new(environment: &'a Environment) -> Self {
        let (seen, sure, possible, doubtful) = Default::default();
        Self { environment, seen, sure, possible, doubtful }
    }

    /// The compile works from the front of each list of names, so this starts at the back.
    fn follow(mut self, parsed: &Receiver<Arc<Program>>) {
        loop {
            match parsed.try_recv() {
                Ok(program) => self.scan_program(&program),
                Err(TryRecvError::Disconnected) => return,
                Err(TryRecvError::Empty) => {
                    if let Some(path) = self.sure.pop() {
                        let _ = self.environment.syntax_tree(&path);
                    } else if let Some(path) = self.possible.pop() {
                        let _ = self.environment.syntax_tree(&path);
                        self.doubtful.insert(path);
                    } else if let Ok(program) = parsed.recv() {
                        self.scan_program(&program);
                    }
                }
            }
        }
    }

    fn scan_program(&mut self, program: &Program) {
        let is_doubtful = self.doubtful.contains(std::path::Path::new(program.source.path.as_str()));
        let odds = if is_doubtful { Odds::Possible } else { Odds::Sure };
        let classes = program.classes.iter().map(|class| (&class.parameters, &class.body));
        for (parameters, body) in classes.chain(program.defines.iter().map(|define| (&define.parameters, &define.body)))
        {
            let types = parameters.iter().filter_map(|parameter: &Parameter| parameter.type_expr.as_ref());
            for expr in body.iter().chain(types) {
                self.scan(expr, odds);
            }
        }
        for alias in &program.type_aliases {
            self.scan(&alias.definition, odds);
        }
        for expr in &program.body {
            self.scan(expr, odds);
        }
        for parent in program.classes.iter().filter_map(|class| class.parent.as_ref()) {
            self.guess(parent, odds);
        }
    }

    fn scan(&mut self, expr: &Expr, odds: Odds) {
        match &expr.kind {
            ExprKind::Call(call) if matches!(call.name.as_str(), "include" | "contain" | "require") => {
                for name in call.arguments.iter().filter_map(literal_name) {
                    self.guess(name, odds);
                }
            }
            ExprKind::Resource(resource) => match literal_name(&resource.type_expr) {
                Some("class") => {
                    for name in resource.bodies.iter().filter_map(|body| literal_name(&body.title)) {
                        self.guess(name, odds);
                    }
                }
                Some(name) => self.guess(name, odds),
                None => {}
            },
            ExprKind::TypeName(name) if name.contains("::") => {
                let files = self.environment.own_file("types", &unrooted(name).to_ascii_lowercase());
                self.add(name, files, odds);
            }
            kind => {
                let odds = if matches!(kind, ExprKind::If(_) | ExprKind::Case(_)) { Odds::Possible } else { odds };
                for child in expr.children() {
                    self.scan(child, odds);
                }
            }
        }
    }

    fn guess(&mut self, name: &str, odds: Odds) {
        let name = unrooted(name);
        let files = self.environment.manifests_for(name).filter(|_| super::autoload::is_loadable(name));
        if let Some((_, files)) = files {
            self.add(name, files, odds);
        }
    }

    fn add(&mut self, name: &str, files: impl IntoIterator<Item = PathBuf>, odds: Odds) {
        if self.seen.insert((name.into(), odds)) {
            if odds == Odds::Sure { &mut self.sure } else { &mut self.possible }.extend(files);
        }
    }
}

fn literal_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Word(name) => Some(name),
        ExprKind::Literal(value) => value.as_str(),
        _ => None,
    }
}
