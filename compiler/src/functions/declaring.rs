//! Functions that add to the catalog, or ask about it.

use std::sync::Arc;

use super::prelude::*;
use crate::catalog::ResourceId;
use crate::values;

builtins!(
    /// Declares classes that are not declared yet.
    #[example("class ntp {}\ninclude(ntp)", "[Class['ntp']]")]
    fn include(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<Value> {
        let classes = evaluator.include(&classes)?;
        Ok(references(evaluator, &classes))
    }

    /// Includes classes, and orders the calling class or defined resource after them.
    #[example("class repo {}\nclass app { require repo }\ninclude app\nString(Class['app']['require'].size)", "'1'")]
    fn require(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<Value> {
        let classes = evaluator.include(&classes)?;
        evaluator.require(&classes)?;
        Ok(references(evaluator, &classes))
    }

    /// Includes classes inside the calling one, so that its relationships hold for them too.
    #[example("class ntp {}\ncontain(ntp)", "[Class['ntp']]")]
    fn contain(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<Value> {
        let classes = evaluator.include(&classes)?;
        evaluator.contain(&classes);
        Ok(references(evaluator, &classes))
    }

    /// Puts virtual resources into the catalog.
    #[example("@user { 'deploy': }\nrealize(User['deploy'])", "")]
    fn realize(evaluator: &mut Evaluator, references: Rest<&Value, 1>) {
        evaluator.realize(&references);
    }

    /// Declares a resource for each entry of a hash. `@` or `@@` before the type makes them virtual or exported.
    #[example("create_resources(user, { ann => {} }, { shell => '/bin/sh' })\ndefined(User['ann'])", "true")]
    fn create_resources(
        evaluator: &mut Evaluator,
        r#type: &str,
        resources: &Hash,
        defaults: Option<&Hash>,
    ) -> Result<()> {
        evaluator.create_resources(r#type, resources, defaults.unwrap_or(&Hash::default()))
    }

    /// Tags the calling class, node or defined resource, and so all that it contains.
    #[example("tag('web')\ntagged('web')", "true")]
    fn tag(evaluator: &mut Evaluator, tags: Rest<&Value, 1>) -> Result<()> {
        evaluator.tag_container(&tags.to_vec().into())
    }

    /// Whether the catalog or the calling container has all the tags.
    #[example("tagged('web')", "false")]
    fn tagged(evaluator: &mut Evaluator, tags: Rest<&Value, 1>) -> bool {
        tags.iter().all(|tag| evaluator.is_tagged(&values::text(tag)))
    }

    /// Whether any of the classes, types, resources or `'$variables'` exists so far.
    #[example("user { 'ann': }\n[defined(User['ann']), defined('$nothing'), defined('file')]", "[true, false, true]")]
    fn defined(evaluator: &mut Evaluator, subjects: Rest<Variant<&str, CatalogEntry>, 1>) -> Result<bool> {
        any_defined(evaluator, &subjects)
    }

    /// Asks the master's store, or its PuppetDB, about the fleet. The query is PQL or an array.
    #[example("if false { puppetdb_query('nodes[certname] {}') }", "undef")]
    fn puppetdb_query(evaluator: &mut Evaluator, query: Variant<&str, &[Value]>) -> Result<Value> {
        match evaluator.catalog.inventory() {
            Some(inventory) => inventory.query(&query),
            None => bail!("`puppetdb_query` has no store to ask"),
        }
    }
);

instances! {
    CatalogEntry = {
        let entry = Type::Type(Some(Arc::new(Type::CatalogEntry)));
        Type::variant([entry.clone(), Type::Type(Some(Arc::new(entry)))])
    };
}

fn references(evaluator: &Evaluator, classes: &[ResourceId]) -> Value {
    Value::array(classes.iter().map(|&class| evaluator.catalog.class_type(class)))
}

pub(super) fn any_defined(evaluator: &mut Evaluator, subjects: &[Value]) -> Result<bool> {
    for subject in subjects {
        if evaluator.is_defined(subject)? {
            return Ok(true);
        }
    }
    Ok(false)
}
