//! Alternative names, and Puppet's own certificate extensions.

use std::fmt;
use std::net::IpAddr;

use kukla_model::{Str, oids};
use x509_parser::asn1_rs::{Any, FromDer};
use x509_parser::prelude::{GeneralName, X509Extension};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AltName {
    Dns(Str),
    Ip(IpAddr),
}

impl AltName {
    /// An item of `dns_alt_names`: a bare name, `DNS:name` or `IP:address`.
    pub fn parse(text: &str) -> Self {
        let name = text.strip_prefix("DNS:").or_else(|| text.strip_prefix("IP:")).unwrap_or(text);
        name.parse().map_or_else(|_| Self::Dns(name.into()), Self::Ip)
    }

    pub(super) fn read(name: &GeneralName<'_>) -> Option<Self> {
        match *name {
            GeneralName::DNSName(name) => Some(Self::Dns(name.into())),
            GeneralName::IPAddress(bytes) => {
                let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(Self::Ip)
            }
            _ => None,
        }
    }

    pub fn as_dns(&self) -> Option<&str> {
        if let Self::Dns(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for AltName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns(name) => write!(f, "DNS:{name}"),
            Self::Ip(address) => write!(f, "IP:{address}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extension {
    pub oid: String,
    pub der: Vec<u8>,
}

impl Extension {
    pub(super) fn read(extension: &X509Extension<'_>) -> Option<Self> {
        let oid = extension.oid.to_id_string();
        oids::is_puppets(&oid).then(|| Self { oid, der: extension.value.to_vec() })
    }

    pub fn cli_auth() -> Self {
        Self { oid: oids::CLI_AUTH.into(), der: b"\x0c\x04true".to_vec() }
    }

    pub fn reader() -> Self {
        Self { oid: oids::AUTH_ROLE.into(), der: b"\x0c\x0ckukla_reader".to_vec() }
    }

    pub fn grants_authority(&self) -> bool {
        oids::grants_authority(&self.oid)
    }

    /// Early agents wrote the text bare, with no ASN.1 string around it.
    pub fn text(&self) -> Str {
        let contents = match Any::from_der(&self.der) {
            Ok(([], string)) => string.data,
            _ => &self.der,
        };
        String::from_utf8_lossy(contents).as_ref().into()
    }
}
