//! Functions that add to the catalog, or ask about it.

use kukla_model::{Hash, Value};

use super::{Builtin, Call, Signatures};
use crate::eval::ResourceId;
use crate::{Result, values};

const CLASSES: &[&str] = &["Any $class, Any *$more"];

pub(super) static INCLUDE: Builtin = Builtin {
    name: "include",
    signatures: Signatures::new(CLASSES),
    summary: "Declares classes that are not declared yet.",
    example: ("class ntp {}\ninclude(ntp)", "[Class['ntp']]"),
    run: |call| include(call, |_, _| Ok(())),
};

pub(super) static REQUIRE: Builtin = Builtin {
    name: "require",
    signatures: Signatures::new(CLASSES),
    summary: "Includes classes, and orders the calling class or defined resource after them.",
    example: ("class repo {}\nclass app { require repo }\ninclude app\nString(Class['app']['require'].size)", "'1'"),
    run: |call| include(call, |call, classes| call.evaluator.require(classes)),
};

pub(super) static CONTAIN: Builtin = Builtin {
    name: "contain",
    signatures: Signatures::new(CLASSES),
    summary: "Includes classes inside the calling one, so that its relationships hold for them too.",
    example: ("class ntp {}\ncontain(ntp)", "[Class['ntp']]"),
    run: |call| {
        include(call, |call, classes| {
            call.evaluator.contain(classes);
            Ok(())
        })
    },
};

fn include(call: &mut Call, then: fn(&mut Call, &[ResourceId]) -> Result<()>) -> Result<Value> {
    let classes = call.evaluator.include(&call.arguments)?;
    then(call, &classes)?;
    Ok(Value::array(classes.iter().map(|&class| call.evaluator.class_type(class))))
}

pub(super) static REALIZE: Builtin = Builtin {
    name: "realize",
    signatures: Signatures::new(&["Any $reference, Any *$more"]),
    summary: "Puts virtual resources into the catalog.",
    example: ("@user { 'deploy': }\nrealize(User['deploy'])", "undef"),
    run: |call| {
        call.evaluator.realize(&call.arguments);
        Ok(Value::Undef)
    },
};

pub(super) static CREATE_RESOURCES: Builtin = Builtin {
    name: "create_resources",
    signatures: Signatures::new(&["String $type, Hash $resources, Hash $defaults?"]),
    summary: "Declares a resource for each entry of a hash. `@` or `@@` before the type makes them virtual or exported.",
    example: ("create_resources(user, { ann => {} }, { shell => '/bin/sh' })\nUser['ann']['shell']", "'/bin/sh'"),
    run: |call| {
        let [type_name, resources, defaults] = [0, 1, 2].map(|position| call.take(position));
        let none = Hash::default();
        let [resources, defaults] = [&resources, &defaults].map(|hash| hash.as_hash().unwrap_or(&none));
        call.evaluator.create_resources(type_name.as_str().unwrap_or_default(), resources, defaults)?;
        Ok(Value::Undef)
    },
};

pub(super) static TAG: Builtin = Builtin {
    name: "tag",
    signatures: Signatures::new(&["Any $tag, Any *$more"]),
    summary: "Tags the calling class, node or defined resource, and so all that it contains.",
    example: ("tag('web')\ntagged('web')", "true"),
    run: |call| call.evaluator.tag_container(&std::mem::take(&mut call.arguments).into()).map(|()| Value::Undef),
};

pub(super) static TAGGED: Builtin = Builtin {
    name: "tagged",
    signatures: Signatures::new(&["Any $tag, Any *$more"]),
    summary: "Whether the catalog or the calling container has all the tags.",
    example: ("tagged('web')", "false"),
    run: |call| Ok(call.arguments.iter().all(|tag| call.evaluator.is_tagged(&values::text(tag))).into()),
};

const DEFINABLE: &str = "Variant[String, Type[CatalogEntry], Type[Type[CatalogEntry]]] $subject, \
    Variant[String, Type[CatalogEntry], Type[Type[CatalogEntry]]] *$more";

pub(super) static DEFINED: Builtin = Builtin {
    name: "defined",
    signatures: Signatures::new(&[DEFINABLE]),
    summary: "Whether any of the classes, types, resources or `'$variables'` exists so far.",
    example: ("user { 'ann': }\n[defined(User['ann']), defined('$nothing'), defined('file')]", "[true, false, true]"),
    run: |call| {
        for subject in &call.arguments {
            if call.evaluator.is_defined(subject)? {
                return Ok(true.into());
            }
        }
        Ok(false.into())
    },
};

pub(super) static PUPPETDB_QUERY: Builtin = Builtin {
    name: "puppetdb_query",
    signatures: Signatures::new(&["Variant[String, Array] $query"]),
    summary: "Asks the master's store, or its PuppetDB, about the fleet. The query is PQL or an array.",
    example: ("if false { puppetdb_query('nodes[certname] {}') }", "undef"),
    run: |call| match call.evaluator.inventory() {
        Some(inventory) => inventory.query(call.value(0)),
        None => crate::bail!("`puppetdb_query` has no store to ask"),
    },
};
