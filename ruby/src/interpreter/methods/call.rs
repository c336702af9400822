//! What a method's body sees of its call.

use std::cell::Cell;

use kukla_model::Str;

use super::Method;
use crate::interpreter::eval::{Block, Cause, Frame, Outcome, Stop, Vm, unsure};
use crate::interpreter::heap::IntoVal;
use crate::interpreter::value::{Table, Val};

pub struct Call<'a, 'c> {
    pub vm: &'c Vm<'a>,
    pub frame: &'a Frame<'a>,
    pub method: &'static Method,
    pub this: Val<'a>,
    pub arguments: &'c [Val<'a>],
    pub block: Option<Block<'a, 'c>>,
    pub took_block: Cell<bool>,
}

/// A block that is known to be there.
#[derive(Clone, Copy)]
pub struct Yielder<'a, 'c>(&'c Call<'a, 'c>, Block<'a, 'c>);

impl<'a> Yielder<'a, '_> {
    pub fn call(self, arguments: &[Val<'a>]) -> Outcome<'a> {
        let Self(Call { vm, this, frame, .. }, block) = self;
        let changes = this.changes();
        let result = vm.call_block(block, arguments, frame)?;
        vm.check_unchanged(*this, changes)?;
        Ok(result)
    }

    pub fn on(self, item: Val<'a>) -> Outcome<'a> {
        self.call(&[item])
    }

    pub fn accepts(self, item: Val<'a>) -> Outcome<'a, bool> {
        self.on(item).map(Val::is_truthy)
    }
}

impl<'a, 'c> Call<'a, 'c> {
    /// For a form of call that the body does not know.
    #[cold]
    pub fn odd(&self) -> Box<Stop<'a>> {
        let classes: Vec<_> = self.arguments.iter().map(|argument| argument.class_name()).collect();
        let receiver = if self.this.is_nil() { String::new() } else { format!("{}#", self.this.class_name()) };
        let block = if self.block.is_some() { " with a block" } else { "" };
        unsure(format!("this call of `{receiver}{}({})`{block}", self.method.name, classes.join(", ")))
    }

    pub fn sure<T>(&self, known: Option<T>) -> Outcome<'a, T> {
        known.ok_or_else(|| self.odd())
    }

    pub fn give(&self, value: impl IntoVal<'a>) -> Outcome<'a> {
        Ok(self.vm.make(value))
    }

    pub fn give_all<T: IntoVal<'a>>(&self, items: impl IntoIterator<Item = T>) -> Outcome<'a> {
        self.try_give_all(items.into_iter().map(Ok))
    }

    pub fn try_give_all<T: IntoVal<'a>>(&self, items: impl IntoIterator<Item = Outcome<'a, T>>) -> Outcome<'a> {
        let made = items.into_iter().map(|item| self.vm.reserve(1).and_then(|()| self.give(item?)));
        self.give(made.collect::<Outcome<'a, Vec<_>>>()?)
    }

    /// Without a block, the call gives an enumerator.
    pub fn block(&self) -> Outcome<'a, Yielder<'a, '_>> {
        self.optional_block().ok_or_else(|| Cause::NoBlock.into())
    }

    pub fn optional_block(&self) -> Option<Yielder<'a, '_>> {
        self.took_block.set(true);
        self.block.map(|block| Yielder(self, block))
    }

    /// The block's value for the item, or without a block the item itself.
    pub fn mapped(&self, item: Val<'a>) -> Outcome<'a> {
        self.optional_block().map_or(Ok(item), |block| block.on(item))
    }

    /// Yields each item, and gives the receiver.
    pub fn yield_each<T: IntoVal<'a>>(&self, items: impl IntoIterator<Item = T>) -> Outcome<'a> {
        let block = self.block()?;
        items.into_iter().try_for_each(|item| block.on(self.vm.make(item)).map(drop))?;
        Ok(self.this)
    }

    pub fn optional(&self, index: usize) -> Option<Val<'a>> {
        self.arguments.get(index).copied()
    }

    pub fn argument(&self, index: usize) -> Outcome<'a> {
        self.sure(self.optional(index))
    }

    pub fn as_str(&self, value: Val<'a>) -> Outcome<'a, Str> {
        let Val::Str(text) = value else { return Err(self.odd()) };
        let text = text.get();
        self.vm.spend(text.len() / 64);
        Ok(text)
    }

    pub fn as_int(&self, value: Val<'a>) -> Outcome<'a, i64> {
        if let Val::Int(number) = value { Ok(number) } else { Err(self.odd()) }
    }

    pub fn as_list(&self, value: Val<'a>) -> Outcome<'a, Vec<Val<'a>>> {
        if let Val::Array(list) = value { Ok(self.vm.snapshot(list)) } else { Err(self.odd()) }
    }

    pub fn as_table(&self, value: Val<'a>) -> Outcome<'a, &'a Table<'a>> {
        if let Val::Hash(table) = value { Ok(table) } else { Err(self.odd()) }
    }

    /// The receiver, as a string.
    pub fn text(&self) -> Outcome<'a, Str> {
        self.as_str(self.this)
    }

    /// The receiver's elements.
    pub fn items(&self) -> Outcome<'a, Vec<Val<'a>>> {
        self.vm.elements(self.this, self.frame)
    }

    pub fn str(&self, index: usize) -> Outcome<'a, Str> {
        self.as_str(self.argument(index)?)
    }

    pub fn str_or(&self, index: usize, default: &str) -> Outcome<'a, Str> {
        self.optional(index).map_or_else(|| Ok(default.into()), |value| self.as_str(value))
    }

    /// A string or a symbol.
    pub fn name(&self, index: usize) -> Outcome<'a, Str> {
        self.sure(self.argument(index)?.as_name())
    }

    pub fn int(&self, index: usize) -> Outcome<'a, i64> {
        self.as_int(self.argument(index)?)
    }

    pub fn int_or(&self, index: usize, default: i64) -> Outcome<'a, i64> {
        self.optional(index).map_or(Ok(default), |value| self.as_int(value))
    }

    pub fn count(&self, index: usize) -> Outcome<'a, usize> {
        self.sure(self.int(index)?.try_into().ok())
    }

    pub fn list(&self, index: usize) -> Outcome<'a, Vec<Val<'a>>> {
        self.as_list(self.argument(index)?)
    }

    /// The keyword arguments at `index`, in the order of `names`. Any other keyword needs Ruby.
    pub fn options<const N: usize>(&self, index: usize, names: [&'static str; N]) -> Outcome<'a, [Option<Val<'a>>; N]> {
        let mut values = [None; N];
        let given = self.optional(index).map(|given| self.as_table(given)).transpose()?;
        for [key, value] in given.map(|given| self.vm.pairs(given)).unwrap_or_default() {
            let position = names.iter().position(|name| matches!(key, Val::Sym(key) if key == *name));
            values[self.sure(position)?] = Some(value);
        }
        Ok(values)
    }

    /// Runs the body of another method of the receiver on this call.
    pub fn like(&self, name: &str) -> Outcome<'a> {
        let body = super::method(name).and_then(|method| method.body(self.this));
        self.sure(body.filter(|(most, _)| self.arguments.len() <= *most))?.1(self)
    }

    /// Gives the receiver the content of another value of its class.
    pub fn replace(&self, new: Val<'a>) -> Outcome<'a> {
        let vm = self.vm;
        vm.will_change(self.this)?;
        match (self.this, new) {
            (Val::Str(old), Val::Str(new)) => _ = old.content.replace(new.get()),
            (Val::Array(old), Val::Array(new)) => _ = vm.items(old).replace(vm.snapshot(new)),
            (Val::Hash(old), Val::Hash(new)) => {
                let entries = vm.entries(new).borrow().clone();
                vm.entries(old).replace(entries);
            }
            _ => return Err(self.odd()),
        }
        Ok(self.this)
    }

    /// `sort!` from `sort`.
    pub fn in_place(&self) -> Outcome<'a> {
        self.replace(self.like(self.method.name.trim_end_matches('!'))?)
    }

    /// `uniq!` from `uniq`: these give nil if nothing changes.
    pub fn in_place_or_nil(&self) -> Outcome<'a> {
        let new = self.like(self.method.name.trim_end_matches('!'))?;
        let is_same = self.vm.equal(self.this, new)?;
        self.replace(new).map(|this| if is_same { Val::Nil } else { this })
    }
}

/// Keeps the items that pass a test that may fail.
pub fn filtered<'a, T: Copy>(items: Vec<T>, mut test: impl FnMut(T) -> Outcome<'a, bool>) -> Outcome<'a, Vec<T>> {
    items.into_iter().filter_map(|item| test(item).map(|passes| passes.then_some(item)).transpose()).collect()
}

/// The first item that passes a test that may fail.
pub fn found<'a, T: Copy>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Outcome<'a, bool>,
) -> Outcome<'a, Option<T>> {
    items.into_iter().find_map(|item| test(item).map(|passes| passes.then_some(item)).transpose()).transpose()
}
