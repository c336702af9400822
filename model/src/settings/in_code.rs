//! The settings as the code of Puppet 7 and 8 sees them.

use std::time::Duration;

use super::Kind;
use crate::{Str, Value};

/// kukla still accepts these, but Puppet no longer has them, and code tests for them to learn its version.
pub fn dropped_by_puppet_7() -> impl Iterator<Item = &'static str> {
    "app_management archive_file_server archive_files bindaddress ca cfacter configtimeout immutable_node_data listen \
     manifestdir ordering parser rest_authconfig ssl_client_ca_auth ssl_server_ca_auth strict_hostname_checking \
     stringify_facts templatedir trusted_node_data trusted_server_facts"
        .split(' ')
}

/// The value in the type that Puppet gives it. That shows in conditions, as `''` is true and `undef` is not.
pub(super) fn as_in_puppet(name: &str, value: Value) -> Value {
    let text = value.as_str().unwrap_or_default();
    let items = || Vec::<Str>::parse(text).unwrap_or_default().into_iter();
    match name {
        "disable_warnings" | "supported_checksum_types" => Value::array(items()),
        "http_extra_headers" | "server_list" => Value::array(items().map(|item| Value::array(item.splitn(2, ':')))),
        "filetimeout" | "statettl" => Duration::parse(text).map_or(value.clone(), |time| time.to_value()),
        "environment_timeout" | "maxwaitforcert" | "maxwaitforlock" if text == "unlimited" => f64::INFINITY.into(),
        "node_name_fact" | "postrun_command" | "prerun_command" => text.into(),
        "binder_config"
        | "catalog_cache_terminus"
        | "environment_data_provider"
        | "logdest"
        | "module_groups"
        | "priority"
            if value.as_str() == Some("") =>
        {
            Value::Undef
        }
        _ => value,
    }
}
