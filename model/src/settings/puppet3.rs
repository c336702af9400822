//! The settings of Puppet 3, where they differ from later ones.

/// These would change a catalog in a way that kukla cannot follow, so a Puppet 3 site may have only this value.
pub static REFUSED_IN_3: &[(&str, &str)] = &[
    ("allow_variables_with_dashes", "false"),
    ("binder", "false"),
    ("ignoreimport", "false"),
    ("node_name", "cert"),
    ("parser", "current"),
];

/// These do nothing but show in `$settings`: those that Puppet 4 dropped, and those whose default it changed.
#[rustfmt::skip]
static UNUSED: &[(&str, &str)] = &[
    ("always_cache_features", "false"), ("async_storeconfigs", "false"), ("capass", "$caprivatedir/ca.pass"),
    ("caprivatedir", "$cadir/private"), ("catalog_format", ""), ("certdnsnames", ""),
    ("certificate_expire_warning", "5184000"), ("couchdb_url", "http://127.0.0.1:5984/puppet"),
    ("dbadapter", "sqlite3"), ("dbconnections", ""), ("dblocation", "$statedir/clientconfigs.sqlite3"),
    ("dbmigrate", "false"), ("dbname", "puppet"), ("dbpassword", "puppet"), ("dbport", ""), ("dbserver", "localhost"),
    ("dbsocket", ""), ("dbuser", "puppet"), ("dynamicfacts", "memorysize,memoryfree,swapsize,swapfree"),
    ("http_compression", "false"), ("httplog", "$logdir/http.log"), ("ignorecache", "false"),
    ("inventory_port", "$masterport"), ("inventory_server", "$server"), ("inventory_terminus", "$facts_terminus"),
    ("legacy_query_parameter_serialization", "false"), ("localconfig", "$statedir/localconfig"),
    ("masterhttplog", "$logdir/masterhttp.log"), ("masterlog", "$logdir/puppetmaster.log"),
    ("module_skeleton_dir", "$module_working_dir/skeleton"), ("ordering", "title-hash"),
    ("pluginfactsource", "puppet://$server/pluginfacts"), ("pluginsource", "puppet://$server/plugins"),
    ("preferred_serialization_format", "pson"), ("puppetport", "8139"), ("queue_source", "stomp://localhost:61613/"),
    ("queue_type", "stomp"), ("rails_loglevel", "info"), ("railslog", "$logdir/rails.log"),
    ("report_serialization_format", "pson"), ("reportfrom", "report@$certname"), ("req_bits", "4096"),
    ("rrddir", "$vardir/rrd"), ("rrdinterval", "$runinterval"), ("sendmail", ""), ("smtphelo", "$certname"),
    ("smtpport", "25"), ("smtpserver", "none"), ("storeconfigs_backend", "active_record"),
    ("tagmap", "$confdir/tagmail.conf"), ("thin_storeconfigs", "false"), ("zlib", "true"),
];

/// The other names in Puppet 3's `$settings`.
const KEPT: &str = "agent_catalog_run_lockfile agent_disabled_lockfile allow_duplicate_certs archive_file_server \
    archive_files autoflush autosign basemodulepath bindaddress bucketdir ca ca_name ca_port ca_server ca_ttl cacert \
    cacrl cadir cakey capub catalog_terminus cert_inventory certdir certificate_revocation certname cfacter classfile \
    client_datadir clientbucketdir clientyamldir code color confdir config config_file_name config_version configprint \
    configtimeout csr_attributes csrdir daemonize data_binding_terminus default_file_terminus default_manifest \
    default_schedules deviceconfig devicedir diff diff_args digest_algorithm disable_per_environment_manifest \
    dns_alt_names document_all environment environment_timeout environmentpath evaltrace external_nodes factpath \
    facts_terminus fileserverconfig filetimeout freeze_main genconfig genmanifest graph graphdir group hiera_config \
    hostcert hostcrl hostcsr hostprivkey hostpubkey http_debug http_keepalive_timeout http_proxy_host http_proxy_port \
    http_proxy_user ignoremissingtypes ignoreschedules immutable_node_data keylength lastrunfile lastrunreport \
    ldapattrs ldapbase ldapclassattrs ldapparentattr ldapport ldapserver ldapssl ldapstackedattrs ldapstring ldaptls \
    ldapuser libdir listen localcacert log_level logdir manage_internal_file_permissions manifest manifestdir \
    masterport max_deprecations max_errors max_warnings maximum_uid mkusers module_repository module_working_dir \
    modulepath node_name_fact node_name_value node_terminus noop onetime passfile path pidfile plugindest \
    pluginfactdest pluginsignore pluginsync postrun_command prerun_command preview_outputdir privatedir privatekeydir \
    profile publickeydir puppetdlog report report_port report_server reportdir reports reporturl requestdir \
    resourcefile rest_authconfig route_file rundir runinterval serial server server_datadir show_diff signeddir splay \
    splaylimit srv_domain ssl_client_header ssl_client_verify_header ssldir statedir statefile storeconfigs \
    strict_hostname_checking strict_variables stringify_facts summarize syslogfacility tags templatedir trace \
    trusted_node_data use_cached_catalog use_srv_records usecacheonfailure user vardir waitforcert yamldir";

pub(super) fn default_of(name: &str) -> Option<&'static str> {
    UNUSED.iter().chain(REFUSED_IN_3).find(|(known, _)| *known == name).map(|(_, default)| *default)
}

/// Every name in `$settings`.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    UNUSED.iter().chain(REFUSED_IN_3).map(|(name, _)| *name).chain(KEPT.split(' '))
}

/// The settings that only Puppet 3 has, and that do nothing.
pub fn unused_in_3() -> impl Iterator<Item = &'static str> {
    let is_only_here = |name: &&str| super::foreign::default_of(name).is_none() && !name.ends_with("_storeconfigs");
    UNUSED.iter().map(|(name, _)| *name).filter(is_only_here)
}
