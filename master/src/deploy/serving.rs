//! Which code answers a request: a deployment's, or the files in place.
//!
//! A run is many requests, and the code may be switched between any two. So a node gets its files from the code of its
//! last catalog, and that catalog from the code whose plugins it has just fetched.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_compiler::loader::{Deployed, Environment, Site};
use kukla_model::settings::Settings;
use kukla_model::{Map, Set, Str};
use parking_lot::Mutex;

use super::shelf::Shelf;
use super::{GRACE, IN_PLACE, State, StoredCode, records};
use crate::db::{Database, Param, Row};
use crate::params;
use crate::store::{Store, packed};

/// How long it is trusted that an environment has had no deployment. Its first one is not served any sooner.
pub const TRUSTED_FOR: Duration = Duration::from_millis(400);
/// How long a run may take from its plugins to its catalog.
const FACTS_TAKE: Duration = Duration::from_secs(120);
/// A run lists several mounts, and one note does for all.
const SAME_RUN: Duration = Duration::from_secs(10);
/// How long a compile that began before a switch may take.
const COMPILES_TAKE: Duration = Duration::from_secs(60);

/// By environment.
type LiveNumbers = Arc<Map<Str, usize>>;

/// All the code of a site.
pub struct Code {
    database: Arc<Database>,
    in_place: Arc<Site>,
    shelf: Shelf,
    /// The environments that have had a deployment, and when that was asked.
    deployed: Mutex<Option<(Instant, LiveNumbers)>>,
}

/// What a node asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The code of its next run.
    Next,
    /// The list of plugins, with which a run begins.
    PluginList,
    Plugin,
    Catalog,
    File,
}

pub struct Served {
    pub site: Arc<Site>,
    pub deployed: Option<Arc<Deployed>>,
    number: usize,
    /// Only canaries get it.
    pub is_trial: bool,
    /// Whether the database must be told that the node has had a catalog of this code.
    is_news: bool,
}

/// A deployment that a request could be answered from.
struct Candidate {
    number: usize,
    state: State,
    code: Option<StoredCode>,
}

/// A node's row of `node_code`.
struct NodeCode {
    canary: Option<usize>,
    catalog: Option<usize>,
    plugins: Option<usize>,
    plugins_time: Option<Timestamp>,
}

impl Code {
    pub(crate) fn of_master(database: Arc<Database>, in_place: Site) -> Arc<Self> {
        let shelf = Shelf::of_master(in_place.settings());
        Arc::new(Self { database, in_place: in_place.into(), shelf, deployed: Mutex::default() })
    }

    /// What it unpacks lasts as long as it does.
    pub fn of_command(store: &Store) -> Arc<Self> {
        let (shelf, in_place) = (Shelf::of_command(store.settings()), Site::once(store.settings().clone()).into());
        Arc::new(Self { database: store.database().clone(), in_place, shelf, deployed: Mutex::default() })
    }

    /// For a command that may have no use for a store: `None` unless a master here has served a deployment.
    pub fn if_deployed(settings: &Arc<Settings>) -> Result<Option<Arc<Self>>> {
        let store = Shelf::folder_of_master(settings).exists().then(|| Store::open_existing(settings));
        Ok(store.transpose()?.flatten().map(|store| Self::of_command(&store)))
    }

    /// A site of its own, with each environment as this node would get it.
    pub(crate) fn for_preview(self: &Arc<Self>, node: &str) -> Site {
        self.serving_in(self.in_place.afresh(), node)
    }

    pub fn serving_in(self: &Arc<Self>, site: Site, node: &str) -> Site {
        let (code, node) = (self.clone(), Str::from(node));
        site.serving(move |environment| match code.serve(environment, &node, Need::Next) {
            Ok(served) => Ok(served.deployed.as_deref().cloned()),
            Err(error) => Err(kukla_compiler::Error::new(format!("{error:#}"))),
        })
    }

    pub(crate) fn in_place(&self) -> &Arc<Site> {
        &self.in_place
    }

    /// What all nodes but canaries get.
    pub(crate) fn live(&self, environment: &str) -> Result<Arc<Site>> {
        Ok(self.serve(environment, "", Need::Next)?.site)
    }

    /// Of any tree in the database. Without one, the files in place.
    pub fn site(&self, environment: &str, number: usize, code: Option<&StoredCode>) -> Result<Arc<Site>> {
        code.map_or(Ok(self.in_place.clone()), |code| {
            Ok(self.shelf.unpacked(&self.database, environment, number, code)?.site)
        })
    }

    pub(crate) fn serve(&self, environment: &str, node: &str, need: Need) -> Result<Served> {
        let in_place = || Served {
            site: self.in_place.clone(),
            deployed: None,
            number: IN_PLACE,
            is_trial: false,
            is_news: false,
        };
        if !self.deployed()?.contains_key(environment) {
            return Ok(in_place());
        }
        let now = Timestamp::now();
        let query = "SELECT number, state, code, canary, catalog, plugins, plugins_time FROM deployments
            LEFT JOIN node_code ON node_code.environment = $1 AND node = $2
            WHERE deployments.environment = $1 AND (ended IS NULL OR ended > $3 AND number IN (catalog, plugins))";
        let rows = self.database.read(|sql| sql.rows(query, params![environment, node, now - GRACE]))?;
        let candidates = rows.iter().map(Candidate::read).collect::<Result<Vec<_>>>()?;
        // A backup from before the first deployment has just been restored.
        let Some(own) = rows.first().map(NodeCode::read).transpose()? else { return Ok(in_place()) };
        let chosen = own.choose(&candidates, need, now).context("the environment has no live code")?;
        let is_noted = own.plugins == Some(chosen.number) && own.has_synced_within(SAME_RUN, now);
        if need == Need::PluginList && !is_noted {
            let set = "plugins = excluded.plugins, plugins_time = excluded.plugins_time";
            self.note(params![environment, node, None::<i64>, chosen.number, now], set)?;
        }
        let unpack = |code| self.shelf.unpacked(&self.database, environment, chosen.number, code);
        let (site, deployed) = chosen.code.as_ref().map(unpack).transpose()?.map(|it| (it.site, it.deployed)).unzip();
        Ok(Served {
            site: site.unwrap_or_else(|| self.in_place.clone()),
            deployed,
            number: chosen.number,
            is_trial: chosen.state == State::Trying,
            is_news: need == Need::Catalog && (own.catalog != Some(chosen.number) || own.plugins.is_some()),
        })
    }

    /// Before the node is answered, since it may ask any master for its files.
    pub(crate) fn note_catalog(&self, environment: &str, node: &str, served: &Served) -> Result<()> {
        if served.is_news {
            let row = params![environment, node, served.number, None::<i64>, None::<i64>];
            self.note(row, "catalog = excluded.catalog, plugins = NULL")?;
        }
        Ok(())
    }

    pub(crate) fn environment_names(&self) -> Result<Vec<Str>> {
        let mut names = self.in_place.environment_names()?;
        for (name, &live) in self.deployed()?.iter() {
            if live != IN_PLACE && !names.contains(name) {
                names.push(name.clone());
            }
        }
        Ok(names)
    }

    /// Those that are in use.
    pub(crate) fn sites(&self) -> impl Iterator<Item = Arc<Site>> {
        self.shelf.sites().into_iter().chain([self.in_place.clone()])
    }

    pub(crate) fn loaded(&self) -> Vec<Arc<Environment>> {
        self.sites().flat_map(|site| site.loaded()).collect()
    }

    pub(crate) fn flush(&self, environment: Option<&str>) {
        for site in self.sites() {
            site.flush(environment);
        }
    }

    /// Removes from the disk what no request can need.
    pub(crate) fn tidy(&self) -> Result<()> {
        self.shelf.keep_only(|| {
            let query = "SELECT number, state, code, environment FROM deployments WHERE ended IS NULL OR ended > $1
                OR ended > $2 AND EXISTS (SELECT 1 FROM node_code
                    WHERE node_code.environment = deployments.environment AND number IN (catalog, plugins))";
            let now = Timestamp::now();
            let mut names = Set::default();
            for row in self.database.read(|sql| sql.rows(query, params![now - COMPILES_TAKE, now - GRACE]))? {
                let (Candidate { number, code, .. }, environment) = (Candidate::read(&row)?, row.text(3)?);
                names.extend(code.map(|code| Shelf::name(environment, number, &code)));
            }
            Ok(names)
        })
    }

    /// A site that has never deployed goes on without its database, as far as it could before.
    fn deployed(&self) -> Result<LiveNumbers> {
        let known = self.deployed.lock().clone();
        if let Some((_, names)) = known.as_ref().filter(|(asked, _)| asked.elapsed() < TRUSTED_FOR) {
            return Ok(names.clone());
        }
        let asked = Instant::now();
        let read = self.database.read(|sql| match records::has_tables(sql)? {
            true => records::environments(sql),
            false => Ok(Map::default()),
        });
        match (read, known) {
            (Ok(names), _) => Ok(self.deployed.lock().insert((asked, names.into())).1.clone()),
            (Err(_), Some((_, names))) if names.is_empty() => Ok(names),
            (Err(error), _) => Err(error),
        }
    }

    fn note(&self, row: &[Param<'_>], set: &str) -> Result<()> {
        let upsert = format!(
            "INSERT INTO node_code VALUES ($1, $2, NULL, $3, $4, $5) ON CONFLICT (environment, node) DO UPDATE SET {set}"
        );
        self.database.write_buffered(|sql| sql.execute(&upsert, row))?;
        Ok(())
    }
}

impl Candidate {
    fn read(row: &Row) -> Result<Self> {
        let code = row.text(2).ok().map(|json| packed::parse(json.as_bytes())).transpose()?;
        Ok(Self { number: row.get(0)?, state: serde_json::from_value(row.text(1)?.into())?, code })
    }
}

impl NodeCode {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self { canary: row.get(3)?, catalog: row.get(4)?, plugins: row.get(5)?, plugins_time: row.get(6)? })
    }

    fn choose<'a>(&self, candidates: &'a [Candidate], need: Need, now: Timestamp) -> Option<&'a Candidate> {
        let numbered = |number: Option<usize>| candidates.iter().find(|it| Some(it.number) == number);
        let trial = numbered(self.canary).filter(|it| it.state == State::Trying);
        let next = trial.or_else(|| candidates.iter().find(|it| it.state == State::Live))?;
        let of_plugins = numbered(self.plugins).filter(|_| self.has_synced_within(FACTS_TAKE, now));
        let changes_plugins = next.code.as_ref().is_some_and(|code| code.changes_plugins);
        let earlier = match need {
            Need::Next | Need::PluginList => None,
            Need::Plugin => of_plugins,
            // Code that was taken back is compiled for nobody.
            Need::Catalog => of_plugins.filter(|it| changes_plugins && it.state.is_accepted()),
            Need::File => numbered(self.catalog),
        };
        earlier.or(Some(next))
    }

    fn has_synced_within(&self, time: Duration, now: Timestamp) -> bool {
        self.plugins_time.is_some_and(|synced| synced > now - time)
    }
}
