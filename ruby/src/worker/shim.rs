//! The Ruby side of a worker, embedded so that the binary needs no files beside it.

macro_rules! parts {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../shim/", $name, ".rb")))),*] };
}

pub const BOOT: &str = include_str!("../../shim/boot.rb");

/// Loaded at the start, in this order.
pub const EAGER: &[(&str, &str)] = parts! {
    "channel" "wire" "frame" "requests" "loading" "preloaded" "puppet" "util" "values" "data_types" "lookup_context"
    "catalog" "environment" "scope" "scope_defaults" "scope_variables" "compiler" "functions" "legacy_functions"
};

/// Loaded at first need.
const LAZY: &[(&str, &str)] =
    parts! { "facter" "helpers" "pson" "reports" "resource_types" "serialization" "template" "type_reader" };

/// The name and text of every part. What is cached from a worker's answers depends on them.
pub fn sources() -> impl Iterator<Item = (&'static str, &'static str)> {
    EAGER.iter().chain(LAZY).copied()
}
