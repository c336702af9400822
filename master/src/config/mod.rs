//! What decides the master's behaviour: `puppet.conf`, and Puppet Server's own files where a site has them.

mod grantee;
mod hocon;
mod listener;
pub mod puppet3;
pub mod rules;
mod section;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::oids;
use kukla_model::settings::{Kind, Settings};
use kukla_system::disk;
use kukla_system::host::HostName;

pub use listener::Listener;

use crate::ca::Permissions;
use crate::x509::AltName;
use hocon::Document;
use puppet3::AuthConf;
use rules::{Attempt, Rules, Verdict};
use section::Section;

/// Ways of granting access that predate `auth.conf`. Ignoring one would change who may do what.
const OLD_ACCESS_CONTROL: [&str; 4] = [
    "certificate-authority.certificate-status.client-whitelist",
    "certificate-authority.certificate-status.authorization-required",
    "puppet-admin.client-whitelist",
    "puppet-admin.authorization-required",
];

/// What Puppet Server acts on and kukla does not, with what happens instead.
const NOT_HONOURED: [(&str, &str); 2] = [
    ("versioned-code.code-id-command", "catalogs are not static, so agents fetch each file as it is at that moment"),
    ("webserver.cipher-suites", "only suites with forward secrecy and authenticated encryption are offered"),
];

pub struct Config {
    pub settings: Arc<Settings>,
    pub listener: Listener,
    pub ca: CaConfig,
    rules: Rules,
    /// Where there is one, `rules` are the defaults, and judge only the routes that Puppet 3 did not have.
    pub auth_conf: Option<AuthConf>,
    /// Whether Puppet Server's rules put a file of Puppet 3's aside.
    has_unused_auth_conf: bool,
    pub oids: oids::Names,
    /// The environment variables that Puppet Server gives to Ruby code and to the commands that it runs.
    pub variables: Vec<(String, String)>,
    /// What the master should say at its start.
    pub warnings: Vec<String>,
}

pub struct CaConfig {
    pub is_enabled: bool,
    /// What signing by hand grants without being told.
    pub permissions: Permissions,
    pub allows_renewal: bool,
    pub renewal_ttl: Option<Duration>,
}

impl Config {
    pub fn load(settings: Settings) -> Result<Self> {
        let Some(folder) = server_folder(&settings) else { return Self::read(settings, &Document::default(), true) };
        let (document, has_ca_service) = (read_folder(&folder.join("conf.d"))?, has_ca_service(&folder)?);
        Self::read(settings, &document, has_ca_service).with_context(|| format!("in {}/conf.d", folder.display()))
    }

    pub fn judge(&self, attempt: &Attempt<'_>) -> Result<Verdict> {
        if attempt.caller.is_some_and(crate::x509::Subject::is_reader) {
            let is_read = attempt.path.starts_with(crate::fleet::INPUTS);
            return Ok(if is_read { Verdict::Allowed } else { Verdict::DeniedBy("a reader only reads".into()) });
        }
        // No file that was written for Puppet knows these, and a broad rule must not show nodes the fleet.
        if rules::FOR_ADMINISTRATORS.iter().any(|route| attempt.path.starts_with(route)) {
            let mut extensions = attempt.caller.iter().flat_map(|caller| &caller.extensions);
            let is_administrator = extensions.any(|it| it.oid == oids::CLI_AUTH && it.text() == "true");
            return Ok(if is_administrator { Verdict::Allowed } else { Verdict::DeniedBy("administration".into()) });
        } else if let Some(node) = rules::LIKE_REPORTS.iter().find_map(|route| attempt.path.strip_prefix(route)) {
            return self.judge(&Attempt { path: &format!("/puppet/v3/report/{node}"), ..*attempt });
        }
        let puppet_3 = self.auth_conf.as_ref().filter(|_| !attempt.is_query());
        let verdict = puppet_3.map(|file| file.judge(attempt)).transpose()?.flatten();
        Ok(verdict.unwrap_or_else(|| self.rules.judge(attempt)))
    }

    /// In a later site that file is a leftover. In a Puppet 3 site it may be the one that counts.
    pub fn check_unused_auth_conf(&self, is_puppet_3: impl FnOnce() -> bool) -> Result<()> {
        if self.has_unused_auth_conf && is_puppet_3() {
            bail!("both {} and conf.d/auth.conf hold rules; keep one of them", self.settings.rest_authconfig.display());
        }
        Ok(())
    }

    /// The names by which nodes may know this master.
    pub fn own_names(&self) -> Vec<AltName> {
        let mut names = vec![AltName::Dns(self.settings.certname.clone())];
        if self.settings.dns_alt_names.is_empty() {
            let in_domain = HostName::get().domain.as_ref().map(|domain| format!("puppet.{}", domain.to_lowercase()));
            names.extend(["puppet"].into_iter().chain(in_domain.as_deref()).map(AltName::parse));
        }
        names.extend(self.settings.dns_alt_names.iter().map(|name| AltName::parse(name)));
        names.sort();
        names.dedup();
        names
    }

    fn read(settings: Settings, document: &Document, has_ca_service: bool) -> Result<Self> {
        refuse_old_access_control(document)?;
        let oids = oids::Names::load(&settings.trusted_oid_mapping_file)?;
        let rules = match document.get("authorization") {
            serde_json::Value::Null => Rules::defaults(&oids)?,
            section => Rules::read(Section(section), &oids).context("auth.conf")?,
        };
        let ca = CaConfig::read(Section(document.get("certificate-authority")), settings.ca && has_ca_service);
        let ca = ca.context("ca.conf")?;
        let mut warnings = warnings(document);
        let old_rules = disk::read(&settings.rest_authconfig)?;
        let has_old_rules = old_rules.as_deref().is_some_and(AuthConf::is_of_puppet_3);
        let is_used = has_old_rules && document.get("authorization").is_null();
        let auth_conf = is_used.then(|| AuthConf::open(&settings.rest_authconfig)).transpose()?;
        warnings.extend(auth_conf.iter().flat_map(AuthConf::warnings));
        if old_rules.is_some() && !is_used {
            let file = settings.rest_authconfig.display();
            warnings.push(format!("{file} has no effect, as in Puppet Server 7: rules belong in conf.d/auth.conf"));
        }
        if ca.is_enabled && ca.allows_renewal && rules.forbid_renewal() {
            warnings.push(format!("no node can renew its certificate until auth.conf allows POST {}", rules::RENEWAL));
        }
        let given = Section(document.get("jruby-puppet.environment-vars"));
        let mut variables = Vec::new();
        for (name, _) in given.entries() {
            ensure!(!name.is_empty() && !name.contains('='), "`{name}` cannot be the name of an environment variable");
            variables.extend(given.text(name)?.map(|value| (name.to_owned(), value.to_owned())));
        }
        Ok(Self {
            variables,
            listener: Listener::read(Section(document.get("webserver")), &settings).context("webserver.conf")?,
            settings: Arc::new(with_server_folders(settings, document)?),
            ca,
            warnings,
            rules,
            auth_conf,
            has_unused_auth_conf: has_old_rules && !is_used,
            oids,
        })
    }
}

impl CaConfig {
    fn read(section: Section<'_>, is_enabled: bool) -> Result<Self> {
        let ttl = section.text("auto-renewal-cert-ttl")?;
        Ok(Self {
            is_enabled,
            permissions: Permissions {
                alt_names: section.flag("allow-subject-alt-names")? == Some(true),
                authorization_extensions: section.flag("allow-authorization-extensions")? == Some(true),
            },
            allows_renewal: section.flag("allow-auto-renewal")? != Some(false),
            renewal_ttl: ttl
                .map(|it| Duration::parse(it).context("`auto-renewal-cert-ttl` must be like 60d"))
                .transpose()?,
        })
    }
}

/// Debian keeps Puppet Server's folder inside `confdir`, and Puppet's own packages keep it beside.
fn server_folder(settings: &Settings) -> Option<PathBuf> {
    let confdir = &settings.confdir;
    let beside = confdir.ends_with("puppet").then(|| confdir.with_file_name("puppetserver"));
    let mut usual = [Some(confdir.join("puppetserver")), beside, Some(confdir.clone())].into_iter().flatten();
    let is_used = |folder: &PathBuf| ["conf.d", "services.d"].iter().any(|name| folder.join(name).exists());
    settings.puppetserver_confdir.clone().or_else(|| usual.find(is_used))
}

/// Puppet Server merges every file of the folder, whatever its name.
fn read_folder(folder: &Path) -> Result<Document> {
    let mut trees = Vec::new();
    for path in disk::list(folder)? {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("conf" | "json") => {
                trees.push(hocon::parse(&disk::require(&path)?).with_context(|| path.display().to_string())?)
            }
            Some("ini" | "properties" | "edn" | "yaml" | "yml") => {
                bail!("{} must be rewritten as HOCON", path.display())
            }
            _ => {}
        }
    }
    Document::merged(trees).with_context(|| folder.display().to_string())
}

fn has_ca_service(folder: &Path) -> Result<bool> {
    let mut paths = disk::list(&folder.join("services.d"))?;
    paths.push(folder.join("bootstrap.cfg"));
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cfg")) {
        let text = disk::read(path)?.unwrap_or_default();
        if text.lines().any(|line| line.split(['#', ';']).next().is_some_and(|it| it.contains("authority-disabled"))) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn refuse_old_access_control(document: &Document) -> Result<()> {
    for key in OLD_ACCESS_CONTROL {
        if Section(document.get(key)).items().any(|value| value.0 != "true") {
            bail!("`{key}` is not supported; say the same with a rule in auth.conf");
        }
    }
    if document.get("jruby-puppet.use-legacy-auth-conf") == "true" {
        bail!("`use-legacy-auth-conf` is not supported; move its rules into conf.d/auth.conf");
    }
    Ok(())
}

fn warnings(document: &Document) -> Vec<String> {
    let mut warnings = Vec::new();
    for (key, instead) in NOT_HONOURED {
        if !document.get(key).is_null() {
            warnings.push(format!("Puppet Server's `{key}` has no effect: {instead}"));
        }
    }
    warnings
}

/// For a command beside a master, whose `vardir` may be Puppet Server's, or that of the package's unit.
pub fn with_masters_vardir(settings: Settings) -> Result<Settings> {
    if settings.is_flag("vardir") {
        return Ok(settings);
    }
    // No master starts with files that cannot be read, so they lead to none.
    let document = server_folder(&settings).and_then(|folder| read_folder(&folder.join("conf.d")).ok());
    let of_server = document.as_ref().and_then(|document| server_path(&settings, document, "var")).map(Path::new);
    let candidates = [of_server, Some(&settings.vardir), settings.database_file.parent()];
    let used = candidates.into_iter().flatten().find(|folder| crate::state::has_started_in(folder));
    match used {
        Some(folder) if folder != settings.vardir => Ok(settings.with("vardir", &folder.to_string_lossy())?),
        _ => Ok(settings),
    }
}

/// Puppet Server has its own `codedir` and `vardir`. A copy of its files in some other `confdir` must not lead there.
fn server_path<'a>(settings: &Settings, document: &'a Document, name: &str) -> Option<&'a str> {
    let folder = |name: &str| {
        let keys = ["server", "master"].map(|prefix| format!("jruby-puppet.{prefix}-{name}-dir"));
        keys.iter().find_map(|key| document.get(key).as_str())
    };
    folder(name).filter(|_| folder("conf").is_some_and(|confdir| settings.confdir == Path::new(confdir)))
}

fn with_server_folders(mut settings: Settings, document: &Document) -> Result<Settings> {
    let own = [&settings.ruby_load_path, &settings.ruby_gem_path].map(|folders| folders.to_value());
    let keys = [("ruby_load_path", &["ruby-load-path"][..]), ("ruby_gem_path", &["gem-home", "gem-path"])];
    for ((setting, keys), own) in keys.into_iter().zip(own) {
        let mut folders = Vec::new();
        for key in keys {
            folders.extend(Section(document.get("jruby-puppet")).inner(key).texts().context(*key)?);
        }
        if !folders.is_empty() {
            folders.extend(own.as_str().map(String::from));
            settings = settings.with(setting, &folders.join(":"))?;
        }
    }
    for (setting, name) in [("codedir", "code"), ("vardir", "var")] {
        if let Some(path) = server_path(&settings, document, name).filter(|_| !settings.is_flag(setting)) {
            settings = settings.with(setting, path)?;
        }
    }
    Ok(settings)
}
