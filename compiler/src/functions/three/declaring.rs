//! Functions that add to the catalog, or ask about it.

use crate::functions::declaring;
use crate::functions::prelude::*;

builtins!(
    /// Declares classes that are not declared yet.
    #[example("class ntp {}\ninclude ntp\ndefined(Class['ntp'])", "true")]
    fn include(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<()> {
        evaluator.include(&classes)?;
        Ok(())
    }

    /// Includes classes, and orders the calling class or defined resource after them.
    #[example("class repo {}\nclass app { require repo }\ninclude app\ndefined(Class['repo'])", "true")]
    fn require(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<()> {
        declaring::require(evaluator, classes)?;
        Ok(())
    }

    /// Includes classes inside the calling one, so that its relationships hold for them too.
    #[example("class ntp {}\ncontain ntp\ndefined(Class['ntp'])", "true")]
    fn contain(evaluator: &mut Evaluator, classes: Rest<&Value, 1>) -> Result<()> {
        declaring::contain(evaluator, classes)?;
        Ok(())
    }

    /// Adds namespaces in which the calling scope looks for classes and defined types.
    #[example("define site::motd {}\nsearch site\ndefined('motd')", "true")]
    fn search(evaluator: &mut Evaluator, namespaces: Rest<&str, 1>) {
        for namespace in namespaces.each() {
            evaluator.catalog.search_namespace(evaluator.scope(), namespace);
        }
    }

    /// Whether the catalog or the calling container has all the tags.
    #[example("tag web\ntagged(web)", "true")]
    fn tagged(evaluator: &mut Evaluator, tags: Rest<&Value, 1>) -> bool {
        let known = || evaluator.catalog.catalog_tags().chain(evaluator.catalog.container_tags(evaluator.scope()));
        tags.iter().all(|tag| known().any(|known| tag.as_str() == Some(&known)))
    }

    /// Whether any of the classes, types, resources or `'$variables'` exists so far.
    #[example("user { 'ann': }\ndefined(User['ann'])", "true")]
    fn defined(evaluator: &mut Evaluator, subjects: Rest<Variant<&str, &Type>, 1>) -> Result<bool> {
        declaring::any_defined(evaluator, &subjects)
    }
);
