//! The OIDs of Puppet's certificate extensions, and their short names.

use std::path::Path;

use anyhow::anyhow;

use crate::{Map, Str, Value, text_file, yaml};

const REGISTERED: &str = "1.3.6.1.4.1.34380.1.1.";
const PRIVATE: &str = "1.3.6.1.4.1.34380.1.2.";
const AUTHORIZATION: &str = "1.3.6.1.4.1.34380.1.3.";

/// Marks a certificate that may manage the CA.
pub const CLI_AUTH: &str = "1.3.6.1.4.1.34380.1.3.39";

/// `pp_auth_role`. It is also a reader's only key usage, so that every other server refuses its certificate.
pub const AUTH_ROLE: &str = "1.3.6.1.4.1.34380.1.3.13";

/// In order of their OIDs, from 1.
#[rustfmt::skip]
const REGISTERED_NAMES: [&str; 26] = [
    "pp_uuid", "pp_instance_id", "pp_image_name", "pp_preshared_key", "pp_cost_center", "pp_product", "pp_project",
    "pp_application", "pp_service", "pp_employee", "pp_created_by", "pp_environment", "pp_role", "pp_software_version",
    "pp_department", "pp_cluster", "pp_provisioner", "pp_region", "pp_datacenter", "pp_zone", "pp_network",
    "pp_securitypolicy", "pp_cloudplatform", "pp_apptier", "pp_hostname", "pp_owner",
];

pub fn is_puppets(oid: &str) -> bool {
    [REGISTERED, PRIVATE, AUTHORIZATION].iter().any(|arc| oid.starts_with(arc))
}

pub fn grants_authority(oid: &str) -> bool {
    oid.starts_with(AUTHORIZATION)
}

/// The short names of OIDs: Puppet's, and a site's own.
pub struct Names(Map<Str, Str>);

impl Default for Names {
    fn default() -> Self {
        let registered = (1..).zip(REGISTERED_NAMES).map(|(number, name)| (REGISTERED, number, name));
        let all = registered.chain([(AUTHORIZATION, 1, "pp_authorization"), (AUTHORIZATION, 13, "pp_auth_role")]);
        Self(all.map(|(arc, number, name)| (ecow::eco_format!("{arc}{number}"), name.into())).collect())
    }
}

impl Names {
    /// Puppet's names and those in `trusted_oid_mapping_file`, if there is one.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let Some(text) = text_file::read(path)? else { return Ok(Self::default()) };
        Self::parse(&text).map_err(|why| anyhow!("cannot read the names of OIDs from {}: {why}", path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let file = yaml::load(text).map_err(|error| error.to_string())?;
        let mut names = Self::default();
        for (oid, entry) in file.get("oid_mapping").and_then(Value::as_hash).ok_or("it has no hash `oid_mapping`")? {
            let pair = oid.as_str().zip(entry.get("shortname").and_then(Value::as_str));
            let (oid, name) = pair.ok_or_else(|| format!("{oid:?} has no `shortname`"))?;
            names.0.insert(oid.into(), name.into());
        }
        Ok(names)
    }

    /// Each OID with its short name.
    pub fn into_pairs(self) -> Map<Str, Str> {
        self.0
    }

    /// The key in `$trusted['extensions']`: the short name, or else the OID itself.
    pub fn name<'a>(&'a self, oid: &'a str) -> &'a str {
        self.0.get(oid).map_or(oid, Str::as_str)
    }

    /// The name for operators. Puppet Server knows `pp_cli_auth` in its rules, though `$trusted` has only its OID.
    pub fn label<'a>(&'a self, oid: &'a str) -> &'a str {
        if oid == CLI_AUTH { "pp_cli_auth" } else { self.name(oid) }
    }

    /// The OID of a short name. Anything else is returned as it is.
    pub fn oid<'a>(&'a self, name: &'a str) -> &'a str {
        let known = self.0.iter().find(|(_, short)| *short == name).map(|(oid, _)| oid.as_str());
        known.unwrap_or(if name == "pp_cli_auth" { CLI_AUTH } else { name })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_adds_names_to_puppets() {
        let names = Names::parse("oid_mapping:\n  1.3.6.1.4.1.34380.1.2.1: {shortname: rack, longname: Rack}").unwrap();
        assert_eq!(names.name("1.3.6.1.4.1.34380.1.2.1"), "rack");
        assert_eq!(names.oid("pp_role"), "1.3.6.1.4.1.34380.1.1.13");
        assert_eq!((names.name(CLI_AUTH), names.label(CLI_AUTH)), (CLI_AUTH, "pp_cli_auth"));
    }
}
