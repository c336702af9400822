//! The Ruby side of a worker, embedded so that the binary needs no files beside it.

use kukla_model::settings::Dialect;

macro_rules! parts {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../shim/", $name, ".rb")))),*] };
}

pub const BOOT: &str = include_str!("../../shim/boot.rb");

/// Loaded at the start, in this order.
const EAGER: &[(&str, &str)] = parts! {
    "channel" "wire" "frame" "requests" "loading" "preloaded" "puppet" "util" "values" "data_types" "lookup_context"
    "catalog" "environment" "scope" "scope_defaults" "scope_variables" "compiler" "functions" "legacy_functions"
    "rich_values"
};

/// Loaded after those, for Puppet 3. They change what differs there.
const PUPPET_3: &[(&str, &str)] = parts! { "three/ruby" "three/puppet" "three/scope" "three/yaml" };

/// Loaded at first need.
const LAZY: &[(&str, &str)] = parts! {
    "evaluation" "facter" "helpers" "objects" "pson" "puppetdb" "reports" "resource_types" "serialization" "template"
    "type_declarations" "type_description" "type_reader" "hiera/backend" "hiera/interpolation" "hiera/library"
    "network/certificates" "network/client" "network/pool" "network/ssl"
    "three/template" "three/pson" "three/manifest"
};

/// The name and text of every part. What is cached from a worker's answers depends on them.
pub fn sources() -> impl Iterator<Item = (&'static str, &'static str)> {
    EAGER.iter().chain(PUPPET_3).chain(LAZY).copied()
}

/// The names of the parts that a worker starts with.
pub fn eager(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    let changes = if dialect == Dialect::Three { PUPPET_3 } else { &[] };
    EAGER.iter().chain(changes).map(|(name, _)| *name)
}
