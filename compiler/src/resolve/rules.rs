//! What differs between the dialects beyond their expressions: scopes, names and the catalog.

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};

use super::operators::puppet3;
use crate::values;

pub struct Rules {
    /// A class or a type is looked for inside the running code's namespace first, among what this compile has loaded.
    pub names_are_relative: bool,
    /// `$class::name` goes on to the node and the top scope.
    pub qualified_names_see_outer_scopes: bool,
    /// A template's `@name` is found through the scopes that declared the running one.
    pub templates_have_dynamic_scope: bool,
    /// A parameter's default sees the defaults before it.
    pub defaults_bind_in_order: bool,
    /// `$facts`, `$trusted` and `$server_facts` always exist, facts keep their structure, and an unknown variable is
    /// doubtful code.
    pub has_reserved_variables: bool,
    /// Each node that the matching one inherits from is a resource of its own.
    pub parent_nodes_are_resources: bool,
    /// What stands before the title that is made from a node's regex.
    pub regex_node_prefix: &'static str,
    /// A node that no definition matches is tried again with ever shorter names.
    pub shortens_node_names: bool,
    /// A resource takes its defaults when it runs or when the catalog is finished, and not when it is declared.
    pub defaults_apply_last: bool,
    /// An attribute that is `undef` counts as set, and `undef` stays in lists of tags and references.
    pub undef_is_a_value: bool,
    /// An attribute holds the very array or hash that it was given, so it shows later changes to that.
    pub attributes_share_values: bool,
    /// Before the agent has it, a resource is known only by its title and its `name`.
    pub only_name_is_an_alias: bool,
    /// The compile fails if `require` or its kin refers to no resource.
    pub checks_relationships: bool,
    /// Classes can have resource defaults and overrides.
    pub classes_can_be_amended: bool,
    /// A collector of exported resources also takes those of this node that another has realized.
    pub recollects_exports: bool,
    /// How a collector compares an attribute with the value that it searches for.
    /// In an array of pairs that is added to a hash, `[key]` stands for `[key, undef]`.
    pub pairs_may_lack_values: bool,
    pub collector_equal: fn(&Value, &Value) -> bool,
    pub is_tag: fn(&str) -> bool,
    /// A value as a title or a tag.
    pub text: fn(&Value) -> Str,
    /// An attribute's array or hash as the catalog has it.
    pub published: fn(Value) -> Value,
}

static PUPPET_7: Rules = Rules {
    names_are_relative: false,
    qualified_names_see_outer_scopes: false,
    templates_have_dynamic_scope: false,
    defaults_bind_in_order: true,
    has_reserved_variables: true,
    parent_nodes_are_resources: false,
    regex_node_prefix: "__node_regexp__",
    shortens_node_names: false,
    defaults_apply_last: false,
    undef_is_a_value: false,
    attributes_share_values: false,
    only_name_is_an_alias: false,
    checks_relationships: true,
    classes_can_be_amended: false,
    recollects_exports: true,
    pairs_may_lack_values: true,
    collector_equal: values::equal,
    is_tag: |name| is_tag(name.strip_suffix('\n').unwrap_or(name), char::is_alphanumeric),
    text: values::text,
    published: std::convert::identity,
};

static PUPPET_8: Rules = Rules { pairs_may_lack_values: false, ..PUPPET_7 };

static PUPPET_3: Rules = Rules {
    names_are_relative: true,
    qualified_names_see_outer_scopes: true,
    templates_have_dynamic_scope: true,
    defaults_bind_in_order: false,
    has_reserved_variables: false,
    parent_nodes_are_resources: true,
    regex_node_prefix: "",
    shortens_node_names: true,
    defaults_apply_last: true,
    undef_is_a_value: true,
    attributes_share_values: true,
    only_name_is_an_alias: true,
    checks_relationships: false,
    classes_can_be_amended: true,
    recollects_exports: false,
    pairs_may_lack_values: false,
    collector_equal: values::identical,
    is_tag: |name| name.split('\n').any(|line| is_tag(line, |letter| letter.is_ascii_alphanumeric())),
    text: puppet3::text,
    published: puppet3::published,
};

impl Rules {
    pub fn of(dialect: Dialect) -> &'static Self {
        match dialect {
            Dialect::Three => &PUPPET_3,
            Dialect::Seven => &PUPPET_7,
            Dialect::Eight => &PUPPET_8,
        }
    }
}

#[inline]
fn is_tag(name: &str, is_letter: impl Fn(char) -> bool) -> bool {
    let is_word = |character: char| character == '_' || is_letter(character);
    name.starts_with(is_word)
        && name.chars().all(|character| is_word(character) || matches!(character, ':' | '.' | '-'))
}
