//! The rules. Each is a file here, and a line in [`RULES`].

mod duplicate_definition;
mod dynamic_variable;
mod empty_string_test;
mod erb_template;
mod file_case;
mod hidden_module;
mod hiera_data;
mod impossible_value;
mod legacy_fact;
pub(super) mod misplaced_definition;
mod missing_file;
mod missing_parameter;
mod module_metadata;
mod module_name;
mod relative_name;
mod removed_feature;
pub(super) mod ruby_plugin;
mod silencer;
mod site_habit;
mod stray_code;
mod unknown_class;
mod unknown_function;
mod unknown_node;
mod unknown_parameter;
mod unknown_type;
pub(super) mod unknown_variable;
mod unreachable_node;
mod upgrade;
mod wrong_type;

use kukla_compiler::loader::Module;
use kukla_compiler::syntax::ast::{Expr, Program};

use super::check::Check;
use super::declaration::Declaration;

/// A rule sets the hooks for what it wants to see.
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    pub(super) when: When,
    /// The folder of a module that is checked whole.
    pub(super) module: fn(&mut Check, &Module),
    pub(super) file: fn(&mut Check),
    pub(super) manifest: fn(&mut Check, &Program),
    /// A class, defined type, node, function, alias or EPP template.
    pub(super) body: fn(&mut Check),
    pub(super) expression: fn(&mut Check, &Expr),
    pub(super) declaration: fn(&mut Check, &Declaration),
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    /// In dialects 7 and 8, and so also for a Puppet 3 site that is to move to one.
    SincePuppet4,
    /// Likewise, but only for code that may have been written for Puppet 3.
    Migrated,
    /// Only for such a site. The rule sees it as Puppet 3 does.
    Upgrading,
}

/// The parser and the loader apply these two themselves.
pub(super) const SYNTAX: Rule = Rule::new("syntax", "A manifest or EPP template is not valid.");
pub(super) const LOADING: Rule =
    Rule::new("loading", "An import fails, or the site's manifests define a node or another name twice.");

pub(super) const SILENCER: &str = silencer::RULE.id;

/// The rules about what keeps a file from being loaded.
pub(super) const CAUSES: [&str; 8] = [
    SYNTAX.id,
    LOADING.id,
    misplaced_definition::RULE.id,
    stray_code::RULE.id,
    duplicate_definition::RULE.id,
    file_case::RULE.id,
    module_name::RULE.id,
    ruby_plugin::RULE.id,
];

pub const RULES: &[Rule] = &[
    SYNTAX,
    LOADING,
    misplaced_definition::RULE,
    stray_code::RULE,
    duplicate_definition::RULE,
    file_case::RULE,
    module_name::RULE,
    hidden_module::RULE,
    module_metadata::RULE,
    ruby_plugin::RULE,
    unknown_class::RULE,
    unknown_type::RULE,
    unknown_function::RULE,
    unknown_node::RULE,
    unknown_variable::RULE,
    unknown_parameter::RULE,
    missing_parameter::RULE,
    wrong_type::RULE,
    impossible_value::RULE,
    missing_file::RULE,
    erb_template::RULE,
    hiera_data::RULE,
    unreachable_node::RULE,
    legacy_fact::RULE,
    silencer::RULE,
    site_habit::RULE,
    removed_feature::RULE,
    relative_name::RULE,
    dynamic_variable::RULE,
    empty_string_test::RULE,
    upgrade::syntax::RULE,
    upgrade::name::RULE,
    upgrade::comparison::RULE,
    upgrade::interpolation::RULE,
    upgrade::function::RULE,
    upgrade::template::RULE,
    upgrade::late_default::RULE,
    upgrade::short_node_name::RULE,
];

impl Rule {
    const fn new(id: &'static str, summary: &'static str) -> Self {
        Self {
            id,
            summary,
            when: When::Always,
            module: |_, _| {},
            file: |_| {},
            manifest: |_, _| {},
            body: |_| {},
            expression: |_, _| {},
            declaration: |_, _| {},
        }
    }
}
