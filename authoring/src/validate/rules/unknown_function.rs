//! A function is not found.

use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::check::module_of;

pub const RULE: Rule = Rule { expression, ..Rule::new("unknown-function", "A function is not found.") };

/// The common functions of stdlib that have no namespace.
const IN_STDLIB: &str = "\
    any2array any2bool assert_private base64 basename bool2num bool2str clamp concat convert_base count deep_merge \
    defined_with_params delete delete_at delete_undef_values delete_values deprecation difference dig44 dirname \
    dos2unix enclose_ipv6 ensure_packages ensure_resource ensure_resources fact fqdn_rand_string fqdn_rotate \
    fqdn_uuid get_module_path getparam grep has_key hash intersection is_a is_absolute_path is_array is_bool \
    is_float is_hash is_integer is_ip_address is_ipv4_address is_ipv6_address is_numeric is_string \
    join_keys_to_values load_module_metadata loadjson loadyaml member merge num2bool parsehocon parsejson parseyaml \
    pick pick_default prefix range regexpescape reject reverse seeded_rand shell_escape shell_join str2bool suffix \
    swapcase to_bytes to_json to_json_pretty to_yaml type_of union unix2dos uriescape validate_absolute_path \
    validate_array validate_bool validate_hash validate_integer validate_ip_address validate_legacy validate_numeric \
    validate_re validate_slength validate_string values_at zip";

fn expression(check: &mut Check, expr: &Expr) {
    let ExprKind::Call(call) = &expr.kind else { return };
    let name = call.name.as_str();
    if check.evaluator.function_exists(name).unwrap_or(true) || name == "extlookup" || check.defines("function", name) {
        return;
    }
    let Some(error) = check.evaluator.unknown_function(name) else { return };
    let is_method = call.arguments.first().is_some_and(|receiver| receiver.span.start < call.name_span.start);
    if IN_STDLIB.split(' ').any(|known| known == name) {
        check.missing(call.name_span, Some("stdlib"), error.note("some versions of stdlib have it"));
    } else if !is_method {
        check.missing(call.name_span, module_of(name), error);
    } else if error.help.is_some() || call.lambda.is_some() {
        // It may be a member of an object, such as `$uri.host`.
        check.perhaps(|check| check.missing(call.name_span, module_of(name), error));
    }
}
