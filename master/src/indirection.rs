//! What Puppet 3 serves as `/ENVIRONMENT/NAME/KEY`, and later versions as `PREFIX/NAME/KEY`.

pub const ENVIRONMENTS: &str = "/puppet/v3/environments";
pub const OLD_ENVIRONMENTS: &str = "/v2.0/environments";

pub const PSON: &str = "text/pson";
const TEXT: &str = "text/plain";
const RAW: &str = "application/x-raw";

const MASTER: &str = "/puppet/v3/";
const CA: &str = "/puppet-ca/v1/";

pub struct Indirection {
    pub prefix: &'static str,
    pub name: &'static str,
    /// The indirection of which this is the plural.
    pub searches: Option<&'static str>,
    /// What Puppet 3 calls the answer.
    pub content_type: &'static str,
}

static ALL: [Indirection; 14] = [
    Indirection::new(MASTER, "catalog", PSON),
    Indirection::new(MASTER, "node", PSON),
    Indirection::new(MASTER, "facts", PSON),
    Indirection::new(MASTER, "report", PSON),
    Indirection::new(MASTER, "status", PSON),
    Indirection::new(MASTER, "file_metadata", PSON),
    Indirection::new(MASTER, "file_metadatas", PSON).plural_of("file_metadata"),
    Indirection::new(MASTER, "file_content", RAW),
    Indirection::new(MASTER, "file_bucket_file", TEXT),
    Indirection::new(CA, "certificate", TEXT),
    Indirection::new(CA, "certificate_request", TEXT),
    Indirection::new(CA, "certificate_revocation_list", TEXT),
    Indirection::new(CA, "certificate_status", PSON),
    Indirection::new(CA, "certificate_statuses", PSON).plural_of("certificate_status"),
];

impl Indirection {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|indirection| indirection.name == name)
    }

    /// The indirection and the key in one of today's paths.
    pub fn of_route(path: &str) -> Option<(&'static Self, &str)> {
        ALL.iter().find_map(|it| Some((it, path.strip_prefix(it.prefix)?.strip_prefix(it.name)?.strip_prefix('/')?)))
    }

    const fn new(prefix: &'static str, name: &'static str, content_type: &'static str) -> Self {
        Self { prefix, name, searches: None, content_type }
    }

    const fn plural_of(self, singular: &'static str) -> Self {
        Self { searches: Some(singular), ..self }
    }
}
