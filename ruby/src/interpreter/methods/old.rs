//! Where Puppet 3, on Ruby 2.3, answers otherwise. The worker's shim has the old answers.

use std::sync::LazyLock;

use kukla_model::Set;

use super::Call;
use crate::interpreter::tree::Role;
use crate::interpreter::value::Val;

/// Whether this call is one whose answer differs.
pub type Test = fn(&Call<'_, '_>) -> bool;

pub const DIFFERENCES: &[(&str, Test)] = &[
    ("upcase downcase capitalize swapcase upcase! downcase! capitalize! swapcase!", |c| {
        c.this.as_name().is_some_and(|text| !text.is_ascii())
    }),
    ("round", |c| matches!((c.this, c.optional(0)), (Val::Int(_), Some(Val::Int(1..))))),
    ("to_yaml YAML.dump all_tags scope.catalog.tags", |_| true),
];

/// Ruby's own methods that work with no receiver, and so hide a variable, a type or a function of that name.
const OF_OBJECT: &str = "abort at_exit binding caller caller_locations clone daemonize display dup enum_for eval exec \
    exit extend fork freeze gets global_variables hash inspect instance_eval instance_exec instance_variables itself \
    j jj load local_variables methods object_id open p print printf private_methods protected_methods public_methods \
    public_send puts rand readline readlines scope select send singleton_class singleton_methods sleep spawn srand \
    syscall system taint tap test throw to_enum to_json to_pson to_s to_yaml trap trust untaint untrust warn";

/// Whether a name means something before Puppet's `method_missing` is asked.
pub fn is_inherited(name: &str, role: Role) -> bool {
    static NAMES: LazyLock<Set<&str>> = LazyLock::new(|| OF_OBJECT.split(' ').collect());
    let is_own = match role {
        Role::Body => matches!(name, "block" | "environment" | "export" | "method" | "resource" | "virtual"),
        _ => matches!(name, "file" | "memory" | "script_line" | "string" | "tags" | "template" | "template_source"),
    };
    is_own || NAMES.contains(name)
}
