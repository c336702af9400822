//! The methods of the modules, classes and instances that Ruby code defines, and those that act on the program itself.

use std::path::{Component, Path, PathBuf};

use super::{ANY, Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Block, Cause, Outcome, unsure};
use crate::interpreter::module::{Definition, Implementation, Instance, Module, ModuleKind, Visibility};
use crate::interpreter::value::{Api, Object, Val};

pub const KERNEL: Rows = &[
    ("raise fail Kernel.raise Kernel.fail", 2, |c| Err(c.vm.raised(c.arguments)?)),
    ("require Kernel.require", 1, |c| match c.str(0)? {
        path if path.starts_with('/') => c.vm.require(&expanded("", &path)),
        feature => c.vm.require(&feature),
    }),
    ("require_relative", 1, |c| c.vm.require(&expanded(own_folder(c)?, &c.str(0)?))),
    ("load Kernel.load", 1, |c| {
        c.vm.load_script(c.sure(c.vm.find_script(&c.str(0)?)?)?)?;
        c.give(true)
    }),
    ("__dir__", 0, |c| c.give(own_folder(c)?)),
    ("__method__", 0, |c| Ok(Val::Sym(c.sure(c.frame.running().filter(|_| c.frame.home().running.is_some()))?.0))),
    ("catch", 1, |c| {
        let tag @ Val::Sym(name) = c.argument(0)? else { return Err(c.odd()) };
        c.vm.world.catches.borrow_mut().push(tag);
        let result = c.sure(c.optional_block()).and_then(|block| block.on(tag));
        c.vm.world.catches.borrow_mut().pop();
        result.or_else(|stop| match stop.cause {
            Cause::Thrown(Val::Sym(thrown), value) if thrown == name => Ok(value),
            _ => Err(stop),
        })
    }),
    ("throw", 2, |c| match c.argument(0)? {
        tag @ Val::Sym(name) if c.vm.is_catching(name) => {
            Err(Cause::Thrown(tag, c.optional(1).unwrap_or_default()).into())
        }
        _ => Err(c.odd()),
    }),
    ("Kernel.const_get", 1, |c| c.vm.constant_at(&c.name(0)?)),
    ("Class.new", 1, |c| {
        let parent = c.optional(0).unwrap_or_default();
        let class = c.vm.subclass(parent)?;
        c.vm.run_hook(parent, "inherited", Val::Module(class))?;
        with_body(c, class)
    }),
    ("Struct.new", ANY, new_struct),
];

/// Also for the modules that are built in, of which nothing else is known.
pub const NAMESPACE: Rows = &[
    ("const_get", 1, |c| c.sure(c.vm.constant_below(c.this, &c.name(0)?)?).or_else(|_| c.vm.constant_at(&c.name(0)?))),
    ("const_defined?", 2, |c| c.sure(c.vm.constant_below(c.this, &c.name(0)?)?).and(c.give(true))),
    ("respond_to?", 1, |c| c.sure(responds(c, &c.name(0)?)).and_then(|responds| c.give(responds))),
    ("nil? !", 0, |c| c.give(false)),
];

pub const MODULE: Rows = &[
    ("name", 0, |c| c.give(Some(this(c)?.name.borrow().clone()).filter(|name| !name.is_empty()))),
    ("public", ANY, |c| restrict(c, this(c)?, Visibility::Public)),
    ("protected", ANY, |c| restrict(c, this(c)?, Visibility::Protected)),
    ("private", ANY, |c| restrict(c, this(c)?, Visibility::Private)),
    ("module_function", ANY, |c| restrict(c, this(c)?, Visibility::ModuleFunction)),
    ("private_class_method", ANY, |c| {
        c.argument(0).and_then(|_| restrict(c, c.vm.singleton_of(c.this)?, Visibility::Private))
    }),
    ("private_constant", ANY, |_| Ok(Val::Output)),
    ("attr_reader attr_writer attr_accessor", ANY, |c| {
        let (owner, visibility) = (this(c)?, c.frame.nesting.map(|it| it.visibility.get()).unwrap_or_default());
        for index in 0..c.arguments.len() {
            let field = c.vm.name(&format!("@{}", c.name(index)?));
            define_accessors(
                c,
                Definition { name: &field[1..], body: Implementation::Reader(field), visibility, owner },
            )?;
        }
        Ok(Val::Output)
    }),
    ("public_method_defined?", 1, |c| match (this(c)?, c.name(0)?) {
        (class, name) if let Some(method) = class.method(&name) => c.give(method.visibility == Visibility::Public),
        (class, name) => {
            let is_plain = class.kind == ModuleKind::Class(Class::Object) && c.vm.is_program();
            c.sure((is_plain && !super::is_inherited(&name, c.vm.program.role)).then_some(Val::Bool(false)))
        }
    }),
    ("include", 1, |c| mix(c, this(c)?, "included")),
    ("alias_method", 2, |c| c.vm.alias(this(c)?, c.vm.name(&c.name(0)?), &c.name(1)?)),
    ("define_method", 1, |c| c.vm.define(method_from_block(c, this(c)?)?)),
    ("class_eval module_eval", 0, |c| c.vm.call_block_on(block_value(c)?, c.this, Some(this(c)?), &[c.this])),
];

/// For modules and instances alike.
pub const DEFINED: Rows = &[
    ("extend", 1, |c| mix(c, c.vm.singleton_of(c.this)?, "extended")),
    ("instance_eval", 0, |c| c.vm.call_block_on(block_value(c)?, c.this, None, &[c.this])),
    ("instance_exec", ANY, |c| c.vm.call_block_on(block_value(c)?, c.this, None, c.arguments)),
    ("instance_variable_get", 1, |c| c.give(c.vm.field(c.this, field_name(c)?)?)),
    ("instance_variable_defined?", 1, |c| c.give(c.vm.field(c.this, field_name(c)?)?.is_some())),
    ("instance_variable_set", 2, |c| c.vm.set_field(c.this, field_name(c)?, c.argument(1)?)),
    ("respond_to?", 1, |c| c.sure(responds(c, &c.name(0)?)).and_then(|responds| c.give(responds))),
    ("equal?", 1, |c| c.give(is_same(c.this, c.argument(0)?))),
    ("clone", 0, |c| Err(c.odd())),
    ("dup", 0, |c| {
        let Instance { class, fields, .. } =
            c.sure(c.this.as_instance().filter(|it| it.class.kind != ModuleKind::Function))?;
        c.give(Object::Instance(Instance { fields: fields.clone(), ..Instance::new(class) }))
    }),
];

/// Every object has these in Ruby, so no value may seem to lack them.
pub const OBJECT: Rows = &[
    ("hash", 0, |c| c.give(Object::Api(Api::HashCode(c.vm.data(c.this)?)))),
    (
        "extend instance_eval instance_exec instance_variable_get instance_variable_defined? instance_variable_set",
        0,
        |c| Err(c.odd()),
    ),
];

pub const STRUCT: Rows = &[
    ("to_a values deconstruct", 0, |c| c.give(instance(c)?.members())),
    ("members", 0, |c| c.give_all(instance(c)?.class.members.iter().map(|name| Val::Sym(name)))),
    ("to_h", 0, |c| {
        let pairs = instance(c)?.class.members.iter().zip(instance(c)?.members());
        super::hash::collect(c, pairs.map(|(name, value)| Ok([Val::Sym(name), value])))
    }),
    ("[]", 1, |c| c.give(instance(c)?.fields.get(member(c)?))),
    ("[]=", 2, |c| c.vm.set_field(c.this, member(c)?, c.argument(1)?)),
];

pub const EXCEPTION: Rows = &[("message", 0, |c| c.give(c.vm.text(c.this)?))];

pub const CLASS: Rows = &[("new", 1, |c| c.vm.new_exception(c.this, c.arguments))];

pub const CLOSURE: Rows = &[
    ("arity", 0, |c| {
        let (least, most) = arity(c)?;
        c.give(if most == Some(least) { least as i64 } else { -(least as i64) - 1 })
    }),
    ("parameter_count", 0, |c| match c.this {
        Val::Object(Object::Api(Api::Lambda(_))) => {
            arity(c).and_then(|(least, most)| c.give(most.unwrap_or(least + 1)))
        }
        _ => Err(c.odd()),
    }),
    ("to_proc", 0, |c| arity(c).map(|_| c.this)),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Module<'a>> {
    if let Val::Module(module) = c.this { Ok(module) } else { Err(c.odd()) }
}

fn instance<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Instance<'a>> {
    c.sure(c.this.as_instance())
}

fn member<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a str> {
    let members = &instance(c)?.class.members;
    let found = match c.argument(0)? {
        Val::Int(_) => members.get(c.count(0)?),
        named => members.iter().find(|member| named.as_name().is_some_and(|name| name == **member)),
    };
    c.sure(found.copied())
}

fn field_name<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a str> {
    let name = c.name(0)?;
    let word = c.sure(name.strip_prefix('@').filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())))?;
    c.sure(word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| c.vm.name(&name)))
}

pub fn is_same<'a>(a: Val<'a>, b: Val<'a>) -> bool {
    match (a, b) {
        (Val::Module(a), Val::Module(b)) => std::ptr::eq(a, b),
        (Val::Object(a), Val::Object(b)) => std::ptr::eq(a, b),
        _ => false,
    }
}

/// Whether the receiver has a public method, where that is certain.
fn responds<'a>(c: &Call<'a, '_>, name: &str) -> Option<bool> {
    if let Some(method) = c.vm.defined_method(c.this, name) {
        return Some(method.visibility == Visibility::Public);
    }
    let is_plain = c.this.as_instance().is_some_and(|it| it.class.kind == ModuleKind::Class(Class::Object));
    if is_plain && (super::COMPLETE.contains(&name) || name == "call") {
        return c.vm.defined_method(c.this, "respond_to_missing?").is_none().then_some(false);
    }
    c.vm.singleton_row(c.this, name).map(|_| true)
}

pub fn block_value<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.took_block.set(true);
    if let Some(Block::Value(block)) = c.block { Ok(block) } else { Err(c.odd()) }
}

/// A method that has the name in the first argument, and the block for its body.
pub fn method_from_block<'a>(c: &Call<'a, '_>, owner: &'a Module<'a>) -> Outcome<'a, Definition<'a>> {
    let block @ Val::Object(Object::Closure(code, frame)) = block_value(c)? else { return Err(c.odd()) };
    c.vm.will_last(block)?;
    let body = Implementation::Block(code, frame);
    Ok(Definition { name: c.vm.name(&c.name(0)?), body, visibility: Visibility::Public, owner })
}

/// Runs the block, if there is one, as the body of a new class.
pub fn with_body<'a>(c: &Call<'a, '_>, class: &'a Module<'a>) -> Outcome<'a> {
    if c.block.is_some() {
        c.vm.call_block_on(block_value(c)?, Val::Module(class), Some(class), &[Val::Module(class)])?;
    }
    Ok(Val::Module(class))
}

fn restrict<'a>(c: &Call<'a, '_>, owner: &'a Module<'a>, visibility: Visibility) -> Outcome<'a> {
    if c.arguments.is_empty() {
        c.sure(c.frame.nesting)?.visibility.set(visibility);
    }
    for index in 0..c.arguments.len() {
        c.vm.define(Definition { visibility, ..c.sure(owner.own_method(&c.name(index)?))? })?;
    }
    Ok(Val::Output)
}

/// The reader, its writer or both, as the name of the running method says.
fn define_accessors<'a>(c: &Call<'a, '_>, reader: Definition<'a>) -> Outcome<'a, ()> {
    if c.method.name != "attr_writer" {
        c.vm.define(reader)?;
    }
    if let (Implementation::Reader(field), true) = (reader.body, c.method.name != "attr_reader") {
        let name = c.vm.name(&format!("{}=", reader.name));
        c.vm.define(Definition { name, body: Implementation::Writer(field), ..reader })?;
    }
    Ok(())
}

fn mix<'a>(c: &Call<'a, '_>, into: &'a Module<'a>, hook: &str) -> Outcome<'a> {
    match c.argument(0)? {
        Val::Class(Class::Comparable) => into.is_comparable.set(true),
        mixin @ Val::Module(module) if module.kind == ModuleKind::Module => {
            into.include(module);
            c.vm.run_hook(mixin, hook, c.this)?;
        }
        // Many types include it for an agent's sake. It hides none of Ruby's methods, and a call of its own needs Ruby.
        Val::Module(module) if *module.name.borrow() == "Puppet::Util" && c.vm.is_program() => {}
        _ => return Err(unsure("a mixin of Ruby's or Puppet's")),
    }
    Ok(c.this)
}

fn new_struct<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let symbol = |argument: &Val<'a>| if let Val::Sym(name) = *argument { Some(name) } else { None };
    let members: Vec<_> = c.arguments.iter().map_while(symbol).collect();
    c.sure((!members.is_empty() && c.arguments.len() <= members.len() + 1).then_some(()))?;
    let [takes_keywords] = c.options(members.len(), ["keyword_init"])?;
    let kind = ModuleKind::Struct { takes_keywords: takes_keywords.is_some_and(Val::is_truthy) };
    let owner = c.vm.module(Module { kind, members, ..Module::default() });
    for &name in &owner.members {
        define_accessors(
            c,
            Definition { name, body: Implementation::Reader(name), visibility: Visibility::Public, owner },
        )?;
    }
    with_body(c, owner)
}

/// The least arguments of a closure, and the most if there is a most.
fn arity<'a>(c: &Call<'a, '_>) -> Outcome<'a, (usize, Option<usize>)> {
    match c.this {
        Val::Object(Object::Api(Api::Lambda(range))) => {
            Ok((*range.start(), Some(*range.end()).filter(|&most| most < usize::MAX)))
        }
        // Optional parameters count differently in blocks and lambdas.
        Val::Object(Object::Closure(code, _))
            if code.parameters.optional.is_empty() && !code.parameters.takes_keywords() =>
        {
            let least = code.parameters.leading.len() + code.parameters.trailing.len();
            c.sure((!matches!(code.parameters.rest, Some(crate::interpreter::tree::Target::Nowhere))).then_some(()))?;
            Ok((least, code.parameters.rest.is_none().then_some(least)))
        }
        _ => Err(c.odd()),
    }
}

fn own_folder<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a str> {
    Ok(c.sure(c.frame.nesting.and_then(|nesting| nesting.program.file.path.rsplit_once('/')))?.0)
}

/// A path with no `.` or `..` in it.
fn expanded(folder: &str, path: &str) -> String {
    let mut whole = PathBuf::new();
    for part in Path::new(folder).join(path).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            part => whole.push(part),
        }
    }
    whole.to_string_lossy().into_owned()
}
