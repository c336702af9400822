//! Every setting that kukla uses. The comments here are the reference in `docs/settings.md`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::defaults::{self, by_version, folder};
use super::kinds::*;
use super::{Declaration, SettingsError, Sources, settings};
use crate::{Str, Value};

settings! {
    "General" {
        /// The version of Puppet whose language kukla compiles, whose defaults it takes, and which it reports.
        compatibility: Dialect = "[inferred](sites.md#dialects)" => |s, _| by_version(s, ["3", "7", "8"]);
        /// The name in this machine's certificate.
        certname: Str = "the full host name, in lower case" => defaults::certname;
        /// The environment that a node asks for.
        environment: Str = "production";
        /// The least important messages that are shown.
        log_level: LogLevel = "notice";
        /// `json` writes each message as one JSON object with its time.
        log_format: LogFormat = "text";
        /// Where `agent` and `apply` log: `console`, `syslog` or absolute paths. By default, to standard error.
        logdest: Vec<Str> = "";
        /// The facility of `logdest = syslog`.
        syslogfacility: Str = "daemon";
        /// Whether a terminal gets colour.
        color: Color = "ansi";
    }
    "Folders" {
        /// The folder of `puppet.conf`.
        confdir: PathBuf = "see above" => defaults::confdir;
        /// The settings file.
        config: PathBuf = "$confdir/$config_file_name";
        /// The name of the settings file.
        config_file_name: Str = "puppet.conf";
        /// The folder of environments and shared modules.
        codedir: PathBuf = "see above" => |s, _| folder(s, |folders| folders.code);
        /// The folder of state and caches.
        vardir: PathBuf = "see above" => |s, _| folder(s, |folders| folders.var);
        /// The folder of this machine's key and certificates.
        ssldir: PathBuf = "see above" => defaults::ssldir;
        /// The folder of the certificate authority.
        cadir: PathBuf = "see above" => defaults::cadir;
        /// The folder of process id files.
        rundir: PathBuf = "see above" => |s, _| folder(s, |folders| folders.run);
        /// The folder of logs. kukla logs to standard error; other settings may refer to this one.
        logdir: PathBuf = "see above" => |s, _| folder(s, |folders| folders.log);
        /// The folder of files that every user may read.
        publicdir: PathBuf = "see above" => |s, _| folder(s, |folders| folders.public);
        /// The folder of the agent's state.
        statedir: PathBuf = "$vardir/state";
    }
    "Code" {
        /// The folders that hold directory environments.
        environmentpath: Vec<PathBuf> = "$codedir/environments";
        /// The modules that every directory environment has after its own.
        basemodulepath: Vec<PathBuf> = "see above" => defaults::basemodulepath;
        /// The modules that come with Puppet's packages. They are searched last.
        vendormoduledir: Option<PathBuf> = "see above" => |s, _| folder(s, |folders| folders.vendor);
        /// The main manifest of a directory environment that names none.
        default_manifest: Str = "./manifests";
        /// Whether `environment.conf` is forbidden to name a manifest.
        disable_per_environment_manifest: bool = "false";
        /// The folder of a classic site's manifests.
        manifestdir: PathBuf = "$confdir/manifests";
        /// A classic site's main manifest: a file, or a folder of them.
        manifest: PathBuf = "$manifestdir/site.pp";
        /// A classic site's module folders.
        modulepath: Vec<PathBuf> = "`$confdir/modules:/usr/share/puppet/modules`; `$basemodulepath` in dialect 3"
            => defaults::modulepath;
        /// A command that prints the version of each catalog.
        config_version: Option<Str> = "";
        /// How long that command may take. `0` means no limit.
        config_version_timeout: Duration = "60s";
        /// `unlimited` keeps loaded code until the cache is flushed. Otherwise an edit is served by the next request.
        environment_timeout: Limit = "0";
        /// How long a request waits for a checkout, rsync or r10k run to finish. It is then told to come back.
        deployment_timeout: Duration = "15s";
        /// The most Ruby workers that are kept between compiles, over all environments. 0 means twice
        /// `compile_threads`, and at least 16.
        max_idle_ruby_workers: usize = "0";
        /// `worker` runs all of the modules' Ruby in workers. `compare` [runs it both ways](ruby.md#comparing-both-ways),
        /// and fails a compile in which they differ.
        ruby_mode: RubyMode = "auto";
        /// How long one call of a module's Ruby code may take. `0` means no limit.
        ruby_timeout: Duration = "60s";
        /// Programs whose output depends only on their arguments. What they print for `generate` is kept in `vardir`.
        pure_commands: Vec<Str> = "";
        /// More folders for Ruby's `require`, such as those with the report processors that are installed beside
        /// Puppet's own. A master adds Puppet Server's `ruby-load-path`.
        ruby_load_path: Vec<PathBuf> = "$libdir:/opt/puppetlabs/puppet/lib/ruby/vendor_ruby";
        /// The folders of gems that are searched after Ruby's own. A master adds Puppet Server's `gem-home` and `gem-path`.
        ruby_gem_path: Vec<PathBuf> = "/opt/puppetlabs/server/data/puppetserver/jruby-gems:/var/lib/puppetserver/jruby-gems";
        /// What doubtful code causes. It has no say in dialect 3.
        strict: Strict = "`warning`; `error` with `compatibility = 8`" => |s, _| by_version(s, ["off", "warning", "error"]);
        /// Whether an unknown variable is an error.
        strict_variables: bool = "`false`; `true` with `compatibility = 8`" => |s, _| by_version(s, ["false", "false", "true"]);
        /// The global Hiera configuration. Dialect 3 does not look in `codedir`.
        hiera_config: Option<PathBuf> = "`$codedir/hiera.yaml` if it exists, else `$confdir/hiera.yaml`"
            => defaults::hiera_config;
        /// `none` stops class parameters from being looked up in Hiera.
        data_binding_terminus: DataBinding = "hiera";
        /// `exec` classifies nodes with `external_nodes`.
        node_terminus: NodeTerminus = "plain";
        /// The command of the external node classifier.
        external_nodes: Str = "none";
        /// A program, or a folder of them, that is given a certname and prints the JSON of `$trusted['external']`.
        trusted_external_command: Option<PathBuf> = "";
        /// Puppet's `routes.yaml`, which can choose the classifier and the files of facts.
        route_file: PathBuf = "$confdir/routes.yaml";
        /// Whether resources can be exported and collected.
        storeconfigs: bool = "`false`, unless `thin_storeconfigs` or `async_storeconfigs` is set"
            => defaults::storeconfigs;
        /// Names for a site's own certificate extensions.
        trusted_oid_mapping_file: PathBuf = "$confdir/custom_trusted_oid_mapping.yaml";
    }
    "Puppet 3" {
        /// The folders that are searched for a template before the modules are. Later dialects have none.
        templatedir: Vec<PathBuf> = "`$vardir/templates`, or `/var/lib/puppet/templates` for `/etc/puppet`"
            => defaults::templatedir;
        /// Whether every fact is a string. Later dialects refuse `true`.
        stringify_facts: bool = "`true` in dialect 3" => |s, _| by_version(s, ["true", "false", "false"]);
        /// Whether there is a `$trusted`. Later dialects always have it.
        trusted_node_data: bool = "`false` in dialect 3" => |s, _| by_version(s, ["false", "true", "true"]);
        /// Whether there is a `$facts`. Later dialects always have it.
        immutable_node_data: bool = "$trusted_node_data";
        /// Whether a node definition must match the whole certname. In later dialects it always must.
        strict_hostname_checking: bool = "`false` in dialect 3"
            => |s, _| by_version(s, ["false", "true", "true"]);
    }
    "Certificates" {
        /// The folder of certificates.
        certdir: PathBuf = "$ssldir/certs";
        /// The folder of private keys.
        privatekeydir: PathBuf = "$ssldir/private_keys";
        /// The folder of this machine's certificate request.
        requestdir: PathBuf = "$ssldir/certificate_requests";
        /// This machine's certificate.
        hostcert: PathBuf = "$certdir/$certname.pem";
        /// This machine's private key.
        hostprivkey: PathBuf = "$privatekeydir/$certname.pem";
        /// This machine's public key.
        hostpubkey: PathBuf = "$publickeydir/$certname.pem";
        /// This machine's certificate request.
        hostcsr: PathBuf = "$requestdir/$certname.pem";
        /// This machine's copy of the CA's certificates.
        localcacert: PathBuf = "$certdir/ca.pem";
        /// This machine's copy of the revocation lists.
        hostcrl: PathBuf = "$ssldir/crl.pem";
        /// Other names for this machine's certificate.
        dns_alt_names: Vec<Str> = "";
        /// The kind of a new private key.
        key_type: KeyType = "rsa";
        /// The bits of a new RSA key.
        keylength: u32 = "4096";
        /// The curve of a new EC key.
        named_curve: Str = "prime256v1";
    }
    "Master" {
        /// The address that the master listens on.
        bindaddress: Str = "0.0.0.0";
        /// The master's port.
        serverport: u16 = "$masterport";
        /// The older name of `serverport`.
        masterport: u16 = "8140";
        /// Whether this master signs certificates.
        ca: bool = "true";
        /// The name in a new CA's certificate.
        ca_name: Str = "Puppet CA: $certname";
        /// How long a new certificate is valid.
        ca_ttl: Duration = "5y";
        /// Which requests are signed at once: all, none, or those that an allowlist or a policy script accepts.
        autosign: Autosign = "$confdir/autosign.conf";
        /// Whether a new request may replace a node's certificate.
        allow_duplicate_certs: bool = "false";
        /// The most certificate requests that may wait to be signed.
        max_certificate_requests: usize = "10000";
        /// The folder of Puppet Server's `conf.d` and `services.d`. By default it is looked for in and beside `confdir`.
        puppetserver_confdir: Option<PathBuf> = "";
        /// A `postgres://` URL, for masters that share one CA and one store.
        database_url: Option<Secret> = "";
        /// The CA and the store, where there is no `database_url`.
        database_file: PathBuf = "`kukla.sqlite3` in `vardir`, unless that is [a cache](moving.md#where-the-master-keeps-its-state)"
            => defaults::database_file;
        /// The most catalogs that are compiled at once, beside those that are slow or hung. 0 means twice the number of cores.
        compile_threads: usize = "0";
        /// The most requests that may wait for a compile. Later ones are told to come back.
        compile_queue: usize = "512";
        /// The most open connections, besides those of agents that wait for `kukla run`.
        max_connections: usize = "4096";
        /// The most agents that may wait at this master for `kukla run`, each on a connection. With 0, none tries.
        max_waiting_agents: usize = "50000";
        /// The largest facts or report that a node may send, in megabytes, once decompressed.
        max_request_size: usize = "64";
        /// The most memory that one request may use, in megabytes: its body, what is read from that, and its compile.
        max_request_memory: usize = "768";
        /// The most memory that all requests together may use, in megabytes. 0 means twice `max_request_memory`, or 64
        /// for each of `compile_threads` if that is more.
        max_total_memory: usize = "0";
        /// How long a client may take over a handshake or a request's headers, or pause in a transfer.
        client_timeout: Duration = "30s";
        /// The rules of a Puppet 3 master, if that file exists.
        rest_authconfig: PathBuf = "$confdir/auth.conf";
        /// The file that declares more mounts.
        fileserverconfig: PathBuf = "$confdir/fileserver.conf";
        /// The folder of the master's filebucket.
        bucketdir: PathBuf = "$vardir/bucket";
        /// The folder of the named configurations and module archives that the master serves.
        publishdir: PathBuf = "$vardir/published";
        /// How long a deployment waits for its canaries' reports before it halts. A stock agent runs only at its interval.
        canary_timeout: Duration = "45m";
        /// The largest tree that can be deployed, in megabytes.
        max_deployment_size: usize = "1024";
        /// The folder of the YAML files of facts and nodes that are written for classifiers.
        yamldir: PathBuf = "$vardir/yaml";
        /// The folder of the same files in JSON.
        server_datadir: PathBuf = "$vardir/server_data";
        /// With `yaml`, `write_only_yaml` or `json`, each node's classification is written to a file.
        node_cache_terminus: Option<Str> = "";
        /// What is done with each report.
        reports: Vec<Str> = "store";
        /// Where modules' report processors may keep files. The `store` processor uses the database.
        reportdir: PathBuf = "$vardir/reports";
        /// Where the `http` report processor posts.
        reporturl: Str = "http://localhost:3000/reports/upload";
        /// Whether the `http` report processor trusts the system's authorities as well as Puppet's.
        report_include_system_store: bool = "false";
        /// How long a report is kept. `0` means for ever.
        report_ttl: Duration = "14d";
        /// How long a node may be silent before it is retired, which withdraws its exports. `0` means for ever.
        node_ttl: Duration = "0";
    }
    "Dashboard" {
        /// Whether the master serves its dashboard.
        dashboard: bool = "true";
        /// The address that the dashboard listens on. On any but loopback it speaks HTTPS.
        dashboard_address: Str = "127.0.0.1";
        /// The dashboard's port.
        dashboard_port: u16 = "8141";
        /// The file of the dashboard's token, made if it is missing. By default it is `dashboard.token` beside `database_file`.
        dashboard_token_file: Option<PathBuf> = "";
        /// Whether the dashboard shows parameter values and the messages of runs. Secrets never show.
        dashboard_values: bool = "true";
        /// How long after its last report a node counts as silent.
        silent_after: Duration = "2h";
    }
    "Puppet Server's CA files" {
        /// The CA's certificates.
        cacert: PathBuf = "$cadir/ca_crt.pem";
        /// The CA's private key.
        cakey: PathBuf = "$cadir/ca_key.pem";
        /// The CA's public key.
        capub: PathBuf = "$cadir/ca_pub.pem";
        /// The CA's revocation lists.
        cacrl: PathBuf = "$cadir/ca_crl.pem";
        /// The list of every certificate issued.
        cert_inventory: PathBuf = "$cadir/inventory.txt";
        /// The next serial number.
        serial: PathBuf = "$cadir/serial";
        /// The folder of signed certificates.
        signeddir: PathBuf = "$cadir/signed";
        /// The folder of waiting requests.
        csrdir: PathBuf = "$cadir/requests";
    }
    "Applying" {
        /// Whether changes are only reported.
        noop: bool = "false";
        /// Only resources with one of these tags are applied.
        tags: Vec<Str> = "";
        /// Resources with one of these tags are skipped.
        skip_tags: Vec<Str> = "";
        /// Whether a file's changes are shown.
        show_diff: bool = "false";
        /// Whether resources are applied outside their schedules.
        ignoreschedules: bool = "false";
        /// Whether a run ends with its counts and times.
        summarize: bool = "false";
        /// Whether `Deferred` values are resolved before the first change, and not each when its resource is due.
        preprocess_deferred: bool = "`true`; `false` with `compatibility = 8`" => |s, _| by_version(s, ["true", "true", "false"]);
        /// The checksum of files and filebuckets.
        digest_algorithm: Str = "`sha256`; `md5` in dialect 3" => |s, _| by_version(s, ["md5", "sha256", "sha256"]);
        /// The folder of the local filebucket.
        clientbucketdir: PathBuf = "$vardir/clientbucket";
        /// When each resource was last checked, for schedules.
        statefile: PathBuf = "$statedir/state.yaml";
        /// The summary of the last run.
        lastrunfile: PathBuf = "$publicdir/last_run_summary.yaml";
        /// The report of the last run.
        lastrunreport: PathBuf = "$statedir/last_run_report.yaml";
        /// A command to run first. If it fails, the run fails.
        prerun_command: Option<Str> = "";
        /// A command to run last. If it fails, the run fails.
        postrun_command: Option<Str> = "";
    }
    "Modules in any language" {
        /// The folders that are searched first for a module, usually given as `--module-path`. Not `modulepath`.
        module_path: Vec<PathBuf> = "";
        /// The folders that are searched after `ANSIBLE_LIBRARY`. Without it, `library` in `ansible.cfg` counts.
        library: Vec<PathBuf> = "";
        /// Whether modules' argument files, and the files that a push sent, are left for debugging.
        /// `ANSIBLE_KEEP_REMOTE_FILES` sets it too.
        keep_remote_files: bool = "false";
    }
    "Facts" {
        /// Whether the flat facts, such as `osfamily`, are gathered.
        include_legacy_facts: bool = "`true`; `false` with `compatibility = 8`" => |s, _| by_version(s, ["true", "true", "false"]);
        /// Whether modules' Ruby facts are run. If one is needed and cannot be run, the run stops.
        ruby_facts: bool = "true";
        /// How often the agent gathers, after its run, the Ruby facts that its catalog does not depend on. With 0, every
        /// run gathers them all first.
        unread_facts_interval: Duration = "2h";
        /// The folders of Ruby facts, besides those of modules.
        factpath: Vec<PathBuf> = "$vardir/lib/facter:$vardir/facts";
        /// The folders of external facts, besides those of modules.
        external_facts: Vec<PathBuf> = "Facter's `facts.d` folders" => defaults::external_facts;
        /// Whether a cloud's metadata service is asked, on a machine whose firmware names that cloud.
        cloud_metadata: bool = "true";
    }
    "Agent" {
        /// The master's host name.
        server: Str = "puppet";
        /// Masters as `host` or `host:port`. Each run uses the first that works.
        server_list: Vec<Str> = "";
        /// The host name of the CA. Unless this or `ca_port` is given, the CA is the master.
        ca_server: Str = "$server";
        /// The CA's port.
        ca_port: u16 = "$serverport";
        /// The host name that reports go to. Unless this or `report_port` is given, they go to the master.
        report_server: Str = "$server";
        /// The port that reports go to.
        report_port: u16 = "$serverport";
        /// The published configurations that the agent pulls and merges, in place of a catalog of its own.
        configuration_names: Vec<Str> = "";
        /// The `host` or `host:port` that named configurations come from, if not the master.
        configuration_server: Option<Str> = "";
        /// A folder that named configurations come from, in place of any server.
        configuration_share: Option<PathBuf> = "";
        /// The `host` or `host:port` that modules in any language come from, if not the master.
        module_server: Option<Str> = "";
        /// Whether servers are first looked for in SRV records.
        use_srv_records: bool = "false";
        /// The domain of the SRV records.
        srv_domain: Option<Str> = "this machine's domain" => defaults::domain;
        /// `push` asks no master, and keeps enforcing the node's document.
        refresh_mode: RefreshMode = "pull";
        /// What is done about a configuration that was applied before: correct drift, report it, or nothing.
        configuration_mode: ConfigurationMode = "apply_and_autocorrect";
        /// Whether the agent exits after one run.
        onetime: bool = "false";
        /// The time from the start of one run to the start of the next.
        runinterval: Duration = "30m";
        /// After this time a run ends the command at hand, skips its remaining resources and fails. 0 sets no limit.
        runtimeout: Duration = "1h";
        /// Whether the first run waits for a random time.
        splay: bool = "false";
        /// The longest wait of `splay`.
        splaylimit: Duration = "$runinterval";
        /// Whether the periodic agent keeps a request open to its master, by which `kukla run` can start a run.
        wait_for_runs: bool = "true";
        /// Whether the stored catalog is applied when no new one can be had.
        usecacheonfailure: bool = "true";
        /// Whether the stored catalog is applied without asking for a new one.
        use_cached_catalog: bool = "false";
        /// Whether a catalog is refused if the master chose another environment than `environment`.
        strict_environment_mode: bool = "false";
        /// Whether a run starts in the environment that the master chose last time.
        use_last_environment: bool = "true";
        /// The name under which the catalog is asked for.
        node_name_value: Str = "$certname";
        /// A fact whose value replaces `node_name_value`.
        node_name_fact: Option<Str> = "";
        /// Whether each run's report is saved and sent.
        report: bool = "true";
        /// Whether facts are gathered and sent again after each run.
        resubmit_facts: bool = "false";
        /// Whether the agent writes `classfile` and `resourcefile`.
        write_catalog_summary: bool = "true";
        /// The list of the node's classes.
        classfile: PathBuf = "$statedir/classes.txt";
        /// The list of the node's resources.
        resourcefile: PathBuf = "$statedir/resources.txt";
        /// Where plugin sync puts Ruby code.
        plugindest: PathBuf = "$libdir";
        /// The names that plugin sync leaves out, with spaces between them.
        pluginsignore: Str = ".svn CVS .git .hg";
        /// Whether a run goes on after plugin sync has failed.
        ignore_plugin_errors: bool = "false";
        /// The folder of Ruby code from the master's modules.
        libdir: PathBuf = "$vardir/lib";
        /// The folder of external facts from the master's modules.
        pluginfactdest: PathBuf = "$vardir/facts.d";
    }
    "Enrolment" {
        /// A key from `kukla ca key`. It pins the CA, and gets the certificate signed at once.
        registration_key: Option<Secret> = "";
        /// The SHA-256 digest that the CA's certificates must have when they are first fetched.
        ca_fingerprint: Option<Str> = "";
        /// Attributes and extensions for the certificate request.
        csr_attributes: PathBuf = "$confdir/csr_attributes.yaml";
        /// How often the agent asks whether its certificate is signed. A single run waits only if this is a flag.
        waitforcert: Duration = "2m";
        /// How long the agent waits for its certificate.
        maxwaitforcert: Limit = "unlimited";
        /// Which of the master's certificates are looked for in the revocation lists.
        certificate_revocation: Revocation = "chain";
        /// How often the CA's certificates are fetched again. Empty means never.
        ca_refresh_interval: Option<Duration> = "1d";
        /// How often the revocation lists are fetched again. Empty means only with the CA's certificates.
        crl_refresh_interval: Option<Duration> = "1d";
        /// How long before it expires the node's certificate is renewed. 0 means never.
        hostcert_renewal_interval: Duration = "30d";
    }
    "Locks" {
        /// The file that a run locks.
        agent_catalog_run_lockfile: PathBuf = "$statedir/agent_catalog_run.lock";
        /// The file that `--disable` makes.
        agent_disabled_lockfile: PathBuf = "$statedir/agent_disabled.lock";
        /// The file that enrolment locks.
        ssl_lockfile: PathBuf = "$ssldir/ssl.lock";
        /// The file that a periodic agent locks, and writes its process id to.
        pidfile: PathBuf = "$rundir/${run_mode}.pid";
        /// How often a run that finds a lock taken tries again. 0 gives up at once.
        waitforlock: Duration = "0";
        /// How long a run waits for a lock.
        maxwaitforlock: Limit = "1m";
    }
    "The agent's connections" {
        /// How long connecting may take. 0 sets no limit.
        http_connect_timeout: Duration = "2m";
        /// How long the master may stay silent. 0 sets no limit.
        http_read_timeout: Duration = "10m";
        /// How long an idle connection is kept.
        http_keepalive_timeout: Duration = "4s";
        /// Headers for every request, each as `name:value`.
        http_extra_headers: Vec<Str> = "";
        /// More CAs to trust for `https:` file sources, besides the system's and the site's own.
        ssl_trust_store: Option<PathBuf> = "";
        /// The local address that connections come from.
        sourceaddress: Option<IpAddr> = "";
        /// The proxy's host name. The variable `http_proxy` overrides it.
        http_proxy_host: Str = "none";
        /// The proxy's port.
        http_proxy_port: u16 = "3128";
        /// The user name for the proxy.
        http_proxy_user: Str = "none";
        /// The password for the proxy.
        http_proxy_password: Secret = "";
        /// The hosts and domains that are reached without the proxy. The variable `no_proxy` overrides it.
        no_proxy: Vec<Str> = "localhost, 127.0.0.1";
    }
}
