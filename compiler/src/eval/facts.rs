//! Reading facts. With a [`FactSource`](crate::node::FactSource), `$facts` is in no scope, so that every read comes
//! through here. Any use of it that does not plainly name one fact reads them all.

use kukla_model::Value;
use kukla_model::names::unrooted;

use super::Evaluator;
use crate::Result;
use crate::resolve::{Call, Expr, Kind, Variable};

impl Evaluator {
    /// A hash that is right about this one fact.
    #[inline]
    pub(super) fn facts_with(&self, name: &str) -> &Value {
        self.fact_source.as_ref().map_or(&self.node.facts, |source| source.with(name))
    }

    pub(super) fn all_facts(&self) -> &Value {
        self.fact_source.as_ref().map_or(&self.node.facts, |source| source.all())
    }

    #[inline]
    pub(crate) fn check_facts(&self) -> Result<()> {
        self.fact_source.as_ref().map_or(Ok(()), |source| source.check())
    }

    /// A variable of which only the entry under `key` will be looked at.
    pub fn variable_for_key(&self, name: &str, key: &str) -> Option<&Value> {
        self.facts_for_key(name, key).or_else(|| self.find_variable(name))
    }

    #[inline]
    pub(super) fn facts_for_key(&self, variable: &str, key: &str) -> Option<&Value> {
        self.is_sourced_facts(variable).then(|| self.facts_with(key))
    }

    #[inline]
    fn is_sourced_facts(&self, variable: &str) -> bool {
        self.fact_source.is_some() && unrooted(variable) == "facts" && self.variable_holder(variable).is_none()
    }

    #[inline]
    pub(super) fn stands_for_sourced_facts(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Variable(Variable::Outer(name) | Variable::Top(name)) => self.is_sourced_facts(name),
            _ => false,
        }
    }

    /// `$facts[key]`
    pub(super) fn eval_fact(&mut self, key: &Expr) -> Result<Value> {
        let key = self.eval(key)?;
        Ok(key.as_str().and_then(|name| self.facts_with(name).get(name)).cloned().unwrap_or_default())
    }

    #[inline]
    pub(super) fn eval_arguments(&mut self, call: &Call) -> Result<Vec<Value>> {
        self.check_facts()?;
        match call.arguments.split_first() {
            Some((first, rest)) if self.stands_for_sourced_facts(first) => {
                let mut arguments = self.eval_list(rest)?;
                let name = match (call.callee.as_str(), arguments.first().and_then(Value::as_str)) {
                    ("dig", key) => key,
                    ("get", Some(path)) => first_key(path),
                    _ => None,
                };
                arguments.insert(0, name.map_or_else(|| self.all_facts(), |name| self.facts_with(name)).clone());
                Ok(arguments)
            }
            _ => self.eval_list(&call.arguments),
        }
    }

    /// A variable that will be dug into along a dotted path.
    pub fn variable_for_path(&self, name: &str, path: &str) -> Option<&Value> {
        match first_key(path) {
            Some(key) => self.variable_for_key(name, key),
            None => self.find_variable(name),
        }
    }
}

/// The first key of a dotted path, where no way of reading such paths could take it for another.
fn first_key(path: &str) -> Option<&str> {
    let is_plain = |key: &&str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    path.split('.').next().filter(|key| !key.is_empty()).filter(is_plain)
}
