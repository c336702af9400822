//! Where Puppet 3's agent reads a catalog otherwise than later ones do.

use std::sync::LazyLock;

use kukla_model::Value;
use kukla_model::catalog::{Catalog, Resource};

use super::records::{known_host, mail_alias, nagios};
use super::{Attributes, Type, k5login};
use crate::transaction::is_container;

/// These come before the others. In a later catalog, such a type is a module's, and its Ruby decides.
pub fn native(type_name: &str) -> Option<&'static Type> {
    static NAGIOS: LazyLock<Vec<Type>> = LazyLock::new(nagios::types);
    let fixed = [&k5login::TYPE, &mail_alias::TYPE, &known_host::BY_HOST];
    fixed.into_iter().chain(&*NAGIOS).find(|native| native.name == type_name)
}

/// The catalog with its old spellings and defaults written out in today's words.
pub fn restated(catalog: &Catalog) -> Catalog {
    let mut catalog = catalog.clone();
    for resource in catalog.resources.iter_mut().filter(|resource| !is_container(resource)) {
        for value in resource.parameters.values_mut() {
            if let Some([only]) = value.as_array() {
                *value = only.clone();
            }
        }
        match resource.type_name.as_str() {
            "File" => restate_file(resource),
            "Package" => restate_package(resource),
            "Group" => restate_group(resource),
            "Cron" => restate_cron(resource),
            _ => {}
        }
    }
    catalog
}

fn restate_file(file: &mut Resource) {
    set_default(file, "backup", "puppet");
    if file.parameters.contains_key("source") {
        set_default(file, "source_permissions", "use");
    }
    map_items(file, "recurse", |recurse| (recurse.as_str()? == "inf").then_some(true.into()));
    // Only Hiera, Ruby and arithmetic give a number, and then it stands for the bits.
    map_items(file, "mode", |mode| Some(format!("{:04o}", mode.as_int()?).into()));
}

fn restate_package(package: &mut Resource) {
    set_default(package, "allow_virtual", false);
    if Attributes::of(package).text("ensure").is_some_and(|ensure| ensure == "held") {
        package.parameters.extend([("ensure".into(), "present".into()), ("mark".into(), "hold".into())]);
    }
}

fn restate_group(group: &mut Resource) {
    // Its provider for Linux passed over the members.
    group.parameters.shift_remove("members");
    let has = |name| Attributes::of(group).has(name);
    if !has("gid") && !has("attributes") {
        // A group of which nothing is said is not made. An empty list asks for no state.
        set_default(group, "ensure", Vec::<Value>::new());
    }
}

fn restate_cron(job: &mut Resource) {
    for field in ["minute", "hour", "monthday", "month", "weekday"] {
        map_items(job, field, |item| Some(item.as_str()?.parse::<u32>().ok()?.into()));
    }
}

fn set_default(resource: &mut Resource, name: &str, value: impl Into<Value>) {
    resource.parameters.entry(name.into()).or_insert_with(|| value.into());
}

/// Replaces the value, or each item of a list, for which `replacement` gives something.
fn map_items(resource: &mut Resource, name: &str, replacement: fn(&Value) -> Option<Value>) {
    let replaced = |item: &Value| replacement(item).unwrap_or_else(|| item.clone());
    if let Some(value) = resource.parameters.get_mut(name) {
        *value = value.as_array().map_or_else(|| replaced(value), |items| Value::array(items.iter().map(replaced)));
    }
}
