//! What a run needs from its caller.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::report::{Level, Log, ResourceStatus};
use kukla_model::settings::{Role, Settings};
use kukla_model::value::Deferred;
use kukla_model::{Set, Str, Value};

use super::{Provider, Refusal, System};
use crate::modules::Library;

pub struct Context<'a> {
    pub settings: &'a Settings,
    pub options: Options,
    /// The hash of facts. It picks the default providers.
    pub facts: &'a Value,
    pub files: &'a dyn FileServer,
    pub deferred: &'a dyn Resolver,
    pub fallback: &'a dyn Fallback,
    pub library: &'a Library,
    pub observer: &'a dyn Observer,
}

/// The settings that shape a run, under their own names.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub noop: bool,
    pub tags: Vec<Str>,
    pub skip_tags: Vec<Str>,
    pub ignoreschedules: bool,
    pub show_diff: bool,
    /// Resolve each `Deferred` when its resource's turn comes, not before the run: `preprocess_deferred = false`.
    pub lazy_deferred: bool,
    /// Less important messages reach neither the observer nor the report.
    pub log_level: Level,
    /// Where schedules, audits and drift detection keep their memory. Without it nothing is remembered.
    pub statedir: Option<PathBuf>,
    /// Puppet's `state.yaml`, from which schedules go on.
    pub statefile: Option<PathBuf>,
    pub clientbucketdir: PathBuf,
    pub digest_algorithm: Option<Str>,
    /// Mark the changes that undo drift. An agent does; `apply`, whose manifest may differ each time, does not.
    pub detect_drift: bool,
    pub retry: Option<Retry>,
    /// The catalog is only validated, and is for another node.
    pub is_rehearsal: bool,
}

/// Applies only what earlier runs left of a catalog. The other resources are still refreshed.
#[derive(Clone, Debug)]
pub struct Retry {
    /// By reference. What these generate is applied too.
    pub unfinished: Set<Str>,
    /// Whether the others report their drift, as under noop.
    pub tests_the_rest: bool,
}

impl Options {
    /// The type of checksum for a file that names none.
    pub fn digest(&self) -> &str {
        self.digest_algorithm.as_deref().unwrap_or("sha256")
    }
}

impl From<&Settings> for Options {
    fn from(settings: &Settings) -> Self {
        Self {
            noop: settings.noop,
            tags: settings.tags.clone(),
            skip_tags: settings.skip_tags.clone(),
            ignoreschedules: settings.ignoreschedules,
            show_diff: settings.show_diff,
            lazy_deferred: !settings.preprocess_deferred,
            log_level: Level::named(settings.log_level.as_str()).unwrap_or(Level::Err),
            statedir: Some(settings.statedir.clone()),
            statefile: Some(settings.statefile.clone()),
            clientbucketdir: settings.clientbucketdir.clone(),
            digest_algorithm: Some(settings.digest_algorithm.clone()),
            detect_drift: settings.role() == Role::Agent,
            retry: None,
            is_rehearsal: false,
        }
    }
}

/// Serves `puppet:` URLs, which arrive as the manifest wrote them, not percent-encoded.
pub trait FileServer {
    /// The source itself with the path `.`, then what lies below it to the query's depth. Empty if it does not exist.
    fn list(&self, url: &str, query: &Query) -> Result<Vec<Metadata>>;

    fn open(&self, url: &str) -> Result<Box<dyn Read>>;

    /// Stores a file in a master's filebucket. `server` and `port` are those of the `filebucket` resource,
    /// and `key` is like `sha256/9f86...`.
    fn back_up(&self, server: Option<&str>, port: Option<u16>, key: &str, content: File) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Query<'a> {
    /// 0 asks for the source alone, and `None` sets no limit.
    pub depth: Option<usize>,
    /// Globs for the names of entries to leave out.
    pub ignore: &'a [Str],
    pub follow_links: bool,
    /// `sha256`, `md5`, `mtime` and so on.
    pub checksum_type: &'a str,
    /// `ignore`, `use` or `use_when_creating`.
    pub source_permissions: &'a str,
}

impl Default for Query<'_> {
    fn default() -> Self {
        Self { depth: Some(0), ignore: &[], follow_links: false, checksum_type: "sha256", source_permissions: "ignore" }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub relative_path: String,
    pub content: Content,
    pub owner: u32,
    pub group: u32,
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// The checksum is in Puppet's form: `{sha256}9f86...`.
    File {
        checksum: String,
    },
    Directory,
    Link {
        destination: String,
    },
}

/// Calls the function of a `Deferred` value, whose arguments are already resolved.
pub trait Resolver {
    fn call(&self, call: &Deferred) -> Result<Value>;
}

/// Takes the resources whose type, provider or attributes are not native.
pub trait Fallback {
    /// Validates one resource, of the catalog or generated. `Deferred` values are resolved; in the resource, the
    /// sensitive parameters are unwrapped and named in `sensitive_parameters`.
    fn prepare(&self, resource: &Resource, catalog: &Catalog, system: &System) -> Result<Box<dyn Provider>, Refusal>;

    /// What exists of a type, each with just the parameters that identify it. For purging and `kukla resource`.
    fn instances(&self, type_name: &str, catalog: &Catalog, system: &System) -> Result<Vec<Resource>>;

    /// The modules' `lib` folders, in the order in which Puppet searches them.
    fn libraries(&self) -> &[PathBuf] {
        &[]
    }

    /// The provider that Puppet takes for a resource of the type that names none.
    fn default_provider(&self, _type_name: &str) -> Result<Option<Str>> {
        Ok(None)
    }

    /// Called once after the last resource.
    fn finish(&self, _system: &System) -> Result<()> {
        Ok(())
    }
}

/// Watches a run as it happens.
pub trait Observer {
    fn log(&self, log: &Log);

    /// The resource is about to be tested. `total` grows when resources are generated.
    fn started(&self, _reference: &str, _done: usize, _total: usize) {}

    /// The resource has been compared with the system, and nothing has been changed yet.
    fn tested(&self, _reference: &str, _in_sync: bool) {}

    fn finished(&self, _status: &ResourceStatus) {}

    /// Asked before each resource. Once true, the rest are skipped.
    fn stop_requested(&self) -> bool {
        false
    }
}
