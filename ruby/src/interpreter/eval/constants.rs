//! Constants, and the statements that open a module or a class.

use std::cell::Cell;

use ecow::eco_format;
use kukla_model::Str;

use super::{Arguments, Frame, Outcome, Vm, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::methods;
use crate::interpreter::module::{Module, ModuleKind, Nesting};
use crate::interpreter::tree::{Code, Constant, Node, Opened, Owner};
use crate::interpreter::value::Val;

/// What Ruby and Puppet have at the top level, beyond what the interpreter knows. To open one is to patch it.
const ELSEWHERE: &str = "ARGF ARGV Base64 BasicObject Benchmark BigDecimal Binding CGI CSV Complex Concurrent Data Date \
    DateTime Delegator Digest Dir ENV ERB Encoding Errno Etc Facter File FileTest FileUtils Find Forwardable GC Gem Hiera \
    Hocon IO IPAddr IPSocket JSON Kernel Logger Marshal Method Monitor Mutex Net ObjectSpace Open3 OpenSSL OpenStruct \
    OpenURI PP PSON Pathname Process Psych Queue Random Rational RbConfig Resolv SecureRandom SemanticPuppet Set \
    Shellwords Signal SimpleDelegator Singleton Socket StringIO StringScanner TCPSocket Tempfile Thread Time Timeout URI \
    Warning YAML Zlib";

/// The parts of Puppet that modules add to, and do not patch.
const OPEN_TO_ALL: [&str; 5] = ["PuppetX", "Puppet", "Puppet::Util", "Puppet::Parser", "Puppet::Parser::Functions"];

const OF_PUPPET: &str = "Compiler Errors Execution Files Logging Module Node Package Pops Resource Scope Settings \
    TemplateWrapper Transaction Type";

impl<'a> Vm<'a> {
    #[inline(never)]
    pub(super) fn constant(&self, constant: &'a Constant, frame: &'a Frame<'a>) -> Outcome<'a> {
        let found = self.find_constant(constant, frame)?;
        found.ok_or_else(|| unsure(format!("the constant `{}`", constant.written)))
    }

    /// `None` does not mean that Ruby has none.
    pub(super) fn find_constant(&self, constant: &'a Constant, frame: &'a Frame<'a>) -> Outcome<'a, Option<Val<'a>>> {
        match &constant.owner {
            Owner::Of(Node::Constant(outer)) => match self.nested(|| self.find_constant(outer, frame))? {
                Some(owner) => self.constant_in(owner, &constant.name),
                None => Ok(None),
            },
            Owner::Of(owner) => self.constant_in(self.eval(owner, frame)?, &constant.name),
            Owner::Top => self.own_constant(self.root(), &constant.name),
            Owner::Lexical => {
                let nestings = std::iter::successors(frame.nesting, |nesting| nesting.outer);
                for nesting in nestings.filter(|nesting| nesting.outer.is_some()) {
                    if let Some(found) = self.own_constant(nesting.module, &constant.name)? {
                        return Ok(Some(found));
                    }
                }
                let inherited =
                    frame.nesting.and_then(|it| it.module.search(&mut |it| it.constants.get(&constant.name)));
                inherited.map_or_else(|| self.own_constant(self.root(), &constant.name), |found| Ok(Some(found)))
            }
        }
    }

    /// By a path such as `A::B`.
    pub fn constant_at(&self, path: &str) -> Outcome<'a> {
        let found = self.constant_below(Val::Module(self.root()), path)?;
        found.ok_or_else(|| unsure("a computed constant that is not known"))
    }

    pub fn constant_below(&self, mut owner: Val<'a>, path: &str) -> Outcome<'a, Option<Val<'a>>> {
        for name in path.trim_start_matches(':').split("::") {
            let Some(found) = self.constant_in(owner, name)? else { return Ok(None) };
            owner = found;
        }
        Ok(Some(owner))
    }

    fn constant_in(&self, owner: Val<'a>, name: &str) -> Outcome<'a, Option<Val<'a>>> {
        match owner {
            Val::Module(module) => match self.own_constant(module, name)? {
                None => Ok(module.search(&mut |ancestor| ancestor.constants.get(name))),
                found => Ok(found),
            },
            Val::Class(Class::Object) => self.own_constant(self.root(), name),
            Val::Class(class) => self.builtin_constant(&eco_format!("{}::{name}", class.name())),
            _ => Ok(None),
        }
    }

    fn own_constant(&self, module: &'a Module<'a>, name: &str) -> Outcome<'a, Option<Val<'a>>> {
        let builtin = match module.constants.get(name) {
            Some(found) => return Ok(Some(found)),
            None if module.kind == ModuleKind::Builtin || std::ptr::eq(module, self.root()) => {
                self.builtin_constant(&path_in(module, name))?
            }
            None => None,
        };
        if let Some(namespace @ Val::Module(_)) = builtin {
            module.constants.set(self.name(name), namespace);
        }
        Ok(builtin)
    }

    fn builtin_constant(&self, path: &str) -> Outcome<'a, Option<Val<'a>>> {
        if let Some(class) = Class::named(path) {
            return Ok(Some(Val::Class(class)));
        }
        if let Some(row) = methods::constant(path) {
            return self.invoke(row, Val::Nil, &[], None, self.bare_frame()).map(Some);
        }
        let namespace = || Module { name: Str::from(path).into(), kind: ModuleKind::Builtin, ..Module::default() };
        Ok((methods::is_namespace(path) || OPEN_TO_ALL.contains(&path)).then(|| Val::Module(self.module(namespace()))))
    }

    pub(super) fn set_constant(&self, constant: &'a Constant, value: Val<'a>, frame: &'a Frame<'a>) -> Outcome<'a, ()> {
        self.add_constant(self.holder(constant, frame)?, &constant.name, value)
    }

    /// Lowering binds the names that are built in, so no other constant may hide one.
    fn add_constant(&self, holder: &'a Module<'a>, name: &'a str, value: Val<'a>) -> Outcome<'a, ()> {
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        let is_patch = match holder.kind {
            ModuleKind::Builtin if *holder.name.borrow() == "PuppetX" => false,
            ModuleKind::Builtin => is_among(OF_PUPPET) || methods::is_builtin(&path_in(holder, name)),
            _ => std::ptr::eq(holder, self.root()) && is_among(ELSEWHERE),
        };
        if methods::is_builtin(name) || is_patch && !self.is_program() {
            return Err(unsure(format!("a constant named `{name}`, as one of Ruby's or Puppet's is")));
        }
        self.will_last(value)?;
        if let Val::Module(module) = value
            && module.name.borrow().is_empty()
        {
            module.name.replace(path_in(holder, name));
        }
        holder.constants.set(name, value);
        Ok(())
    }

    /// The module in which a constant is to be defined.
    fn holder(&self, constant: &'a Constant, frame: &'a Frame<'a>) -> Outcome<'a, &'a Module<'a>> {
        match &constant.owner {
            Owner::Of(owner) => match self.eval(owner, frame)? {
                Val::Module(module) => Ok(module),
                _ => Err(unsure(format!("the definition of `{}`", constant.written))),
            },
            Owner::Lexical if let Some(nesting) = frame.nesting => Ok(nesting.module),
            _ => Ok(self.root()),
        }
    }

    /// `module`, `class` or `class <<`.
    pub(super) fn open(&self, opened: &'a Opened, code: &'a Code, frame: &'a Frame<'a>) -> Outcome<'a> {
        let module = match opened {
            Opened::Singleton(object) => self.singleton_of(self.eval(object, frame)?)?,
            Opened::Module(constant) => self.find_or_add(constant, None, frame)?,
            Opened::Class(constant, parent) => self.find_or_add(constant, Some(self.eval(parent, frame)?), frame)?,
        };
        let outer = frame.nesting.ok_or_else(|| unsure("a class in a template"))?;
        let (definee, visibility) = (Some(module), Cell::default());
        let nesting = self.nesting(Nesting { program: outer.program, module, outer: Some(outer), definee, visibility });
        self.eval(
            &code.body,
            self.frame(code, Frame { this: Val::Module(module), nesting: Some(nesting), ..Frame::default() }),
        )
    }

    /// Only a class has a parent, which is nil if none is written.
    fn find_or_add(
        &self,
        constant: &'a Constant,
        parent: Option<Val<'a>>,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a, &'a Module<'a>> {
        let holder = self.holder(constant, frame)?;
        match self.own_constant(holder, &constant.name)? {
            Some(Val::Module(known)) if known.is_class() == parent.is_some() && self.may_reopen(known) => Ok(known),
            Some(_) => Err(unsure(format!("a change to `{}`", constant.written))),
            None => {
                let module =
                    parent.map_or_else(|| Ok(self.module(Module::default())), |parent| self.subclass(parent))?;
                self.add_constant(holder, &constant.name, Val::Module(module))?;
                self.run_hook(parent.unwrap_or_default(), "inherited", Val::Module(module))?;
                Ok(module)
            }
        }
    }

    fn may_reopen(&self, module: &Module<'a>) -> bool {
        module.kind != ModuleKind::Builtin || self.is_program() || OPEN_TO_ALL.contains(&module.name.borrow().as_str())
    }

    pub fn subclass(&self, parent: Val<'a>) -> Outcome<'a, &'a Module<'a>> {
        let below = |base| Module { kind: ModuleKind::Class(base), ..Module::default() };
        Ok(self.module(match parent {
            Val::Nil | Val::Class(Class::Object) => below(Class::Object),
            Val::Class(base) if base.is_a(Class::Exception) => below(base),
            Val::Module(parent) if parent.is_class() && parent.kind != ModuleKind::Function => {
                Module { kind: parent.kind, parent: Some(parent), members: parent.members.clone(), ..Module::default() }
            }
            _ => return Err(unsure("a subclass of one of Ruby's or Puppet's classes")),
        }))
    }

    /// Calls a method such as `included`, if the module has one.
    pub fn run_hook(&self, module: Val<'a>, name: &str, argument: Val<'a>) -> Outcome<'a, ()> {
        if let Some(hook) = self.defined_method(module, name) {
            self.run_method(hook, module, Arguments::plain(&[argument]))?;
        }
        Ok(())
    }
}

fn path_in(module: &Module<'_>, name: &str) -> Str {
    let outer = module.name.borrow();
    if outer.is_empty() { name.into() } else { eco_format!("{outer}::{name}") }
}
