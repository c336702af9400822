//! The methods of every object, of nil, true and false, and of the rarer objects.

use kukla_model::Value;

use super::{ANY, Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Block, Outcome};
use crate::interpreter::value::{Entries, Object, Val};

pub const OBJECT: Rows = &[
    ("==", 1, |c| c.give(c.vm.equal(c.this, c.argument(0)?)?)),
    ("!=", 1, |c| c.give(!c.vm.equal(c.this, c.argument(0)?)?)),
    ("===", 1, |c| c.give(c.vm.fits(c.this, c.argument(0)?, c.frame)?)),
    ("eql?", 1, |c| match c.this {
        Val::Class(_) | Val::Module(_) => c.like("=="),
        _ => c.give(c.vm.data(c.this)? == c.vm.data(c.argument(0)?)?),
    }),
    ("equal?", 1, |c| match c.argument(0)? {
        other @ (Val::Nil | Val::Bool(_) | Val::Sym(_)) => c.give(c.vm.equal(other, c.this)?),
        _ => Err(c.odd()),
    }),
    ("<=>", 1, |c| c.give(c.vm.compare(c.this, c.argument(0)?)?.map(|order| order as i64))),
    ("!", 0, |c| c.give(!c.this.is_truthy())),
    // Ruby 3.2 took this default away, but Puppet 7 has it.
    ("=~", 1, |c| c.argument(0).map(|_| Val::Nil)),
    ("!~", 1, |c| c.give(!c.like("=~")?.is_truthy())),
    ("nil?", 0, |c| c.give(c.this.is_nil())),
    ("to_s", 0, |c| if let Val::Str(_) = c.this { Ok(c.this) } else { c.give(c.vm.text(c.this)?) }),
    ("inspect", 0, |c| c.give(c.vm.inspect(c.this)?)),
    ("class", 0, class),
    ("is_a? kind_of?", 1, |c| c.give(c.vm.is_kind_of(c.this, c.argument(0)?)?)),
    ("instance_of?", 1, |c| c.give(c.vm.equal(class(c)?, class_argument(c)?)?)),
    ("respond_to?", 1, |c| c.give(c.sure(super::method(&c.name(0)?).and_then(|method| method.exists_for(c.this)))?)),
    ("dup", 0, copy),
    ("clone", 0, |c| if c.this.marks().is_some_and(|marks| marks.is_frozen.get()) { Err(c.odd()) } else { copy(c) }),
    ("freeze", 0, |c| {
        c.this.marks().inspect(|marks| marks.is_frozen.set(true));
        Ok(c.this)
    }),
    ("itself", 0, |c| Ok(c.this)),
    ("then yield_self", 0, |c| c.vm.call_block(any_block(c)?, &[c.this], c.frame)),
    ("tap", 0, |c| c.vm.call_block(any_block(c)?, &[c.this], c.frame).map(|_| c.this)),
    ("send public_send", ANY, |c| {
        let method = c.sure(super::method(&c.name(0)?).filter(|method| method.body(c.this).is_some()))?;
        c.took_block.set(true);
        c.vm.nested(|| c.vm.invoke(method, c.this, &c.arguments[1..], c.block, c.frame))
    }),
];

pub const NIL: Rows = &[
    ("to_a", 0, |c| c.give(Vec::<Val>::new())),
    ("to_h", 0, |c| c.give(Entries::default())),
    ("to_i", 0, |_| Ok(Val::Int(0))),
    ("to_f", 0, |_| Ok(Val::Float(0.0))),
];

pub const LOGIC: Rows = &[
    ("&", 1, |c| c.give(c.this.is_truthy() & c.argument(0)?.is_truthy())),
    ("|", 1, |c| c.give(c.this.is_truthy() | c.argument(0)?.is_truthy())),
    ("^", 1, |c| c.give(c.this.is_truthy() ^ c.argument(0)?.is_truthy())),
];

/// Closures, classes, exceptions and sensitive values.
pub const RARE: Rows = &[
    ("call yield []", ANY, |c| c.vm.call_block(Block::Value(c.this), c.arguments, c.frame)),
    ("name", 0, |c| if let Val::Class(class) = c.this { c.give(class.name()) } else { Err(c.odd()) }),
    ("message", 0, |c| if let Val::Object(Object::Exception(_)) = c.this { c.like("to_s") } else { Err(c.odd()) }),
    ("unwrap", 0, |c| match c.this {
        Val::Object(Object::Foreign(Value::Sensitive(inner))) => Ok(c.vm.import(inner, true)),
        _ => Err(c.odd()),
    }),
];

fn class<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    match c.this.as_instance() {
        Some(instance) if std::ptr::eq(instance.class, c.vm.root()) => Ok(Val::Class(Class::Object)),
        Some(instance) => Ok(Val::Module(instance.class)),
        None => c.sure(c.vm.class_of(c.this)).map(Val::Class),
    }
}

fn class_argument<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.sure(c.optional(0).filter(|class| matches!(class, Val::Class(_) | Val::Module(_))))
}

/// A block that is free to change the receiver.
fn any_block<'a, 'c>(c: &Call<'a, 'c>) -> Outcome<'a, Block<'a, 'c>> {
    c.took_block.set(true);
    c.sure(c.block)
}

pub fn copy<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    match c.this {
        Val::Str(text) => c.give(text.get()),
        Val::Array(list) => c.give(c.vm.snapshot(list)),
        Val::Hash(table) => {
            let copy = c.as_table(c.vm.make(c.vm.entries(table).borrow().clone()))?;
            copy.default.set(table.default.get());
            copy.default_block.set(table.default_block.get());
            Ok(Val::Hash(copy))
        }
        other => Ok(other),
    }
}
