//! Changes in place, by Ruby code or by Puppet 3's `$hash[key] = value`.
//!
//! Values here are immutable, so a change makes a new one, which then takes the old one's place wherever that is held.

use foldhash::HashMap;
use kukla_model::Value;
use kukla_model::names::unrooted;

use super::Evaluator;
use crate::catalog::TOP;
use crate::resolve::{Access, Expr, Key, Kind};

impl Evaluator {
    /// Writes back a value that Ruby code changed. The change ends with this compile.
    pub fn replace_variable(&mut self, name: &str, value: Value) {
        let (holder, variable) = self.variable_holder(name).unwrap_or((TOP, unrooted(name)));
        let scope = &mut self.scopes[holder];
        let old = match scope.locals.get_mut(variable) {
            Some(local) => Some(std::mem::replace(local, value.clone())),
            None => scope.variables.set(&variable.into(), value.clone()),
        };
        let Some(old) = old.filter(|old| !old.is_same_object(&value)) else { return };
        // A parameter and its variable are one object in Puppet, so the catalog shows the change too.
        let container = self.catalog.scopes[holder].resource;
        if let Some(parameter) = self.catalog.resources[container].parameters.get_mut(variable)
            && parameter.value == old
        {
            parameter.value = value.clone();
        }
        self.replace_shared(old, value);
    }

    /// The same for a template's `@name`, which may belong to a scope that the running code does not see.
    pub(super) fn replace_template_variable(&mut self, name: &str, value: Value) {
        let holder = self.template_chain().find(|&scope| self.scopes[scope].own(Key::new(name)).is_some());
        self.within_scope(holder.unwrap_or(TOP), |this| this.replace_variable(name, value));
    }

    /// Writes back an argument that a Ruby function changed. A string has no address to be found by, so it waits
    /// for [`Self::replace_strings`].
    pub(super) fn replace_argument(&mut self, old: &Value, new: &Value) {
        match old {
            Value::String(_) => {
                self.changed_strings.push([old.clone(), new.clone()]);
            }
            _ => self.replace_shared(old.clone(), new.clone()),
        }
    }

    /// After a call, puts the strings that it changed where its arguments were read from.
    #[cold]
    pub(super) fn replace_strings(&mut self, arguments: &[Expr]) {
        for [old, new] in std::mem::take(&mut self.changed_strings) {
            for argument in arguments.iter().map(passed) {
                match &argument.kind {
                    Kind::Variable(variable) if self.find_variable(&variable.written()) == Some(&old) => {
                        self.replace_variable(&variable.written(), new.clone());
                    }
                    Kind::Access(access) if is_place(argument) => _ = self.replace_part(access, &old, &new),
                    _ => {}
                }
            }
        }
    }

    /// `None` if that part of an array or a hash is not the old string.
    fn replace_part(&mut self, access: &Access, old: &Value, new: &Value) -> Option<()> {
        let whole = self.eval(&access.target).ok()?;
        let position = match (&whole, self.eval(access.keys.first()?).ok()?) {
            (Value::Hash(entries), key) => entries.get_index_of(&key)?,
            (Value::Array(items), Value::Int(index @ ..0)) => items.len().checked_add_signed(index as isize)?,
            (_, key) => usize::try_from(key.as_int()?).ok()?,
        };
        let mut changed = whole.clone();
        *changed.own_parts().nth(position).filter(|part| *part == old)? = new.clone();
        self.replace_shared(whole, changed);
        Some(())
    }

    /// Puts a changed array or hash in the place of the very one that it was made from.
    pub(crate) fn replace_shared(&mut self, old: Value, new: Value) {
        self.replace_values([[old, new]]);
    }

    /// The same for several, each given as the old value and the new.
    pub(super) fn replace_values(&mut self, changes: impl IntoIterator<Item = [Value; 2]>) {
        let changes = changes.into_iter().filter_map(|[old, new]| Some((old.address()?, (old, Some(new)))));
        let mut replacing = Replacing(changes.collect());
        // Most such values are held by the running scope alone, which spares a search of the whole compile.
        replacing.replace_in(self.scopes[self.scope].values_mut());
        if replacing.is_unfinished() {
            replacing.replace_in(self.scopes.values_outside(self.scope).chain(self.node.parameters.values_mut()));
            replacing.replace_in(self.catalog.values_mut());
        }
    }
}

/// The resolver may have wrapped an argument, to turn `undef` into `''`.
fn passed(argument: &Expr) -> &Expr {
    if let Kind::Unary(_, operand) = &argument.kind { passed(operand) } else { argument }
}

/// Whether an expression only reads a variable or a part of one, so that evaluating it again does no harm.
fn is_place(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Variable(_) | Kind::Literal(_) => true,
        Kind::Negate(operand) => is_place(operand),
        Kind::Access(access) => is_place(&access.target) && matches!(&access.keys[..], [key] if is_place(key)),
        _ => false,
    }
}

/// By address, each shared array and hash that has been seen, and what takes its place. So it stays shared.
struct Replacing(HashMap<usize, (Value, Option<Value>)>);

impl Replacing {
    fn replace_in<'a>(&mut self, holders: impl IntoIterator<Item = &'a mut Value>) {
        for held in holders {
            if let Some(changed) = self.changed(held) {
                *held = changed;
            }
        }
    }

    /// Whether anything else still holds one of the old values. To let go of one may free those inside it.
    fn is_unfinished(&mut self) -> bool {
        loop {
            let count = self.0.len();
            self.0.retain(|_, (old, new)| new.is_some() && old.is_shared());
            if self.0.is_empty() || self.0.len() == count {
                return !self.0.is_empty();
            }
        }
    }

    fn changed(&mut self, value: &Value) -> Option<Value> {
        let address = value.address()?;
        let is_shared = value.is_shared();
        if is_shared && let Some((_, known)) = self.0.get(&address) {
            return known.clone();
        }
        let parts = value.parts().enumerate();
        let mut changes: HashMap<_, _> = parts.filter_map(|(index, part)| Some((index, self.changed(part)?))).collect();
        let changed = (!changes.is_empty()).then(|| {
            let mut changed = value.clone();
            for (index, part) in changed.own_parts().enumerate() {
                if let Some(new) = changes.remove(&index) {
                    *part = new;
                }
            }
            changed
        });
        if is_shared {
            self.0.insert(address, (value.clone(), changed.clone()));
        }
        changed
    }
}
