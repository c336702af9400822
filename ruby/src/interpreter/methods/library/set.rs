//! `Set`, apart from what all collections do.

use std::cell::RefCell;

use itertools::Itertools;
use kukla_model::Str;

use super::{ANY, Call, Instance, Rows};
use crate::interpreter::eval::{Outcome, Vm};
use crate::interpreter::methods::call::filtered;
use crate::interpreter::value::{Entries, Marks, Val};

#[derive(Default)]
pub struct Set<'a> {
    pub marks: Marks,
    members: RefCell<Entries<'a>>,
}

pub const FUNCTIONS: Rows = &[
    ("Set.[]", ANY, |c| make(c, c.arguments.to_vec())),
    ("Set.new", 1, |c| match c.optional(0) {
        None | Some(Val::Nil) => make(c, Vec::new()),
        Some(_) => make(c, other(c)?),
    }),
];

pub const ENUMERABLE: Rows = &[("to_set", 0, |c| if this(c).is_ok() { Ok(c.this) } else { make(c, c.items()?) })];

pub const SET: Rows = &[
    ("size length", 0, |c| c.give(this(c)?.members.borrow().len())),
    ("empty?", 0, |c| c.give(this(c)?.members.borrow().is_empty())),
    ("include? member?", 1, |c| c.give(this(c)?.has(c, c.argument(0)?)?)),
    ("dup", 0, |c| make(c, c.items()?)),
    ("join", 1, |c| c.vm.send(c.vm.make(c.items()?), "join", c.arguments, c.frame)),
    ("| + union", 1, |c| make(c, [c.items()?, other(c)?].concat())),
    ("- difference", 1, |c| make(c, among(c, c.items()?, &other_set(c)?, false)?)),
    // Ruby walks the smaller of two sets, and otherwise the argument.
    ("& intersection", 1, |c| match c.argument(0)?.as_library() {
        Some(Instance::Set(larger)) if larger.members.borrow().len() > c.items()?.len() => {
            make(c, among(c, c.items()?, larger, true)?)
        }
        _ => make(c, among(c, other(c)?, this(c)?, true)?),
    }),
    ("subset? <=", 1, |c| c.give(this(c)?.is_subset(as_set(c, c.argument(0)?)?))),
    ("superset? >=", 1, |c| c.give(as_set(c, c.argument(0)?)?.is_subset(this(c)?))),
    ("intersect?", 1, |c| c.give(!among(c, other(c)?, this(c)?, true)?.is_empty())),
    ("disjoint?", 1, |c| c.give(!c.like("intersect?")?.is_truthy())),
    ("add <<", 1, |c| add(c, vec![c.argument(0)?])),
    ("add?", 1, |c| if c.like("include?")?.is_truthy() { Ok(Val::Nil) } else { c.like("add") }),
    ("merge", 1, |c| add(c, other(c)?)),
    ("delete", 1, |c| remove(c, vec![c.argument(0)?])),
    ("subtract", 1, |c| remove(c, other(c)?)),
];

impl<'a> Set<'a> {
    fn of(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a, Self> {
        let set = Self::default();
        set.extend(c, items)?;
        Ok(set)
    }

    /// A string becomes a frozen copy, as a hash's key does.
    fn extend(&self, c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a, ()> {
        c.vm.reserve(4 * items.len())?;
        for item in items {
            let key = c.vm.member_key(item)?;
            let member = if let Val::Str(_) = item { c.vm.import(&key, true) } else { item };
            self.members.borrow_mut().entry(key).or_insert(member);
        }
        Ok(())
    }

    fn has(&self, c: &Call<'a, '_>, item: Val<'a>) -> Outcome<'a, bool> {
        let key = c.vm.member_key(item)?;
        Ok(self.members.borrow().contains_key(&key))
    }

    pub(super) fn members(&self) -> Vec<Val<'a>> {
        self.members.borrow().values().copied().collect()
    }

    pub(super) fn is_subset(&self, other: &Self) -> bool {
        self.members.borrow().keys().all(|key| other.members.borrow().contains_key(key))
    }

    pub(super) fn inspect(&self, vm: &Vm<'a>) -> Outcome<'a, Str> {
        let texts: Vec<_> = self.members().into_iter().map(|member| vm.inspect(member)).try_collect()?;
        Ok(format!("#<Set: {{{}}}>", texts.join(", ")).into())
    }
}

fn as_set<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, &'a Set<'a>> {
    if let Some(Instance::Set(set)) = value.as_library() { Ok(set) } else { Err(c.odd()) }
}

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Set<'a>> {
    as_set(c, c.this)
}

/// The elements of the argument.
fn other<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Val<'a>>> {
    c.vm.elements(c.argument(0)?, c.frame)
}

fn other_set<'a>(c: &Call<'a, '_>) -> Outcome<'a, Set<'a>> {
    Set::of(c, other(c)?)
}

fn make<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a> {
    c.give(Instance::Set(Box::new(Set::of(c, items)?)))
}

/// The items that are, or are not, in a set.
fn among<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>, set: &Set<'a>, wanted: bool) -> Outcome<'a, Vec<Val<'a>>> {
    filtered(items, |item| Ok(set.has(c, item)? == wanted))
}

fn add<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a> {
    c.vm.will_change(c.this)?;
    this(c)?.extend(c, items)?;
    Ok(c.this)
}

fn remove<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a> {
    c.vm.will_change(c.this)?;
    let set = this(c)?;
    for item in items {
        let key = c.vm.member_key(item)?;
        c.vm.reserve(set.members.borrow().len() / 16)?;
        set.members.borrow_mut().shift_remove(&key);
    }
    Ok(c.this)
}
