//! Puppet's settings that kukla does not use, with their defaults. A declaration overrides an entry here.

/// These would change a result, so any value but the default is an error.
#[rustfmt::skip]
static UNSUPPORTED: &[(&str, &str)] = &[
    ("binder_config", ""), ("catalog_terminus", "compiler"), ("code", ""), ("default_file_terminus", "rest"),
    ("default_schedules", "true"), ("environment_data_provider", ""), ("facts_terminus", "facter"),
    ("freeze_main", "false"), ("ignoremissingtypes", "false"), ("ordering", "manifest"),
    ("pluginfactsource", "puppet:///pluginfacts"), ("pluginsource", "puppet:///plugins"), ("rich_data", "true"),
    ("stringify_facts", "false"), ("tasks", "false"), ("trusted_external_command", ""),
    ("versioned_environment_dirs", "false"),
];

/// These are accepted and do nothing, except that other settings and `$settings::name` can read them.
#[rustfmt::skip]
static UNUSED: &[(&str, &str)] = &[
    ("agent_catalog_run_lockfile", "$statedir/agent_catalog_run.lock"),
    ("agent_disabled_lockfile", "$statedir/agent_disabled.lock"), ("allow_pson_serialization", "false"),
    ("always_retry_plugins", "true"), ("app_management", "false"), ("archive_file_server", "$server"),
    ("archive_files", "false"), ("autoflush", "true"), ("ca_fingerprint", ""), ("ca_port", "$serverport"),
    ("ca_refresh_interval", "1d"), ("ca_server", "$server"), ("cacert", "$cadir/ca_crt.pem"),
    ("cacrl", "$cadir/ca_crl.pem"), ("cakey", "$cadir/ca_key.pem"), ("capub", "$cadir/ca_pub.pem"),
    ("catalog_cache_terminus", ""), ("cert_inventory", "$cadir/inventory.txt"), ("certificate_revocation", "chain"),
    ("cfacter", "false"), ("ciphers", ""), ("classfile", "$statedir/classes.txt"),
    ("client_datadir", "$vardir/client_data"), ("clientyamldir", "$vardir/client_yaml"), ("configprint", ""),
    ("configtimeout", "2m"), ("crl_refresh_interval", ""), ("csr_attributes", "$confdir/csr_attributes.yaml"),
    ("csrdir", "$cadir/requests"), ("daemonize", "true"), ("deviceconfdir", "$confdir/devices"),
    ("deviceconfig", "$confdir/device.conf"), ("devicedir", "$vardir/devices"), ("diff", "diff"), ("diff_args", "-u"),
    ("disable_i18n", "true"), ("disable_warnings", ""), ("document_all", "false"), ("evaltrace", "false"),
    ("exclude_unchanged_resources", "false"), ("fact_name_length_soft_limit", "2560"),
    ("fact_value_length_soft_limit", "4096"), ("factpath", "$vardir/lib/facter:$vardir/facts"), ("filetimeout", "15s"),
    ("forge_authorization", ""), ("genconfig", "false"), ("genmanifest", "false"), ("graph", "false"),
    ("graphdir", "$statedir/graphs"), ("group", "puppet"), ("hostcert_renewal_interval", "30d"),
    ("hostpubkey", "$publickeydir/$certname.pem"), ("http_connect_timeout", "2m"), ("http_debug", "false"),
    ("http_extra_headers", ""), ("http_keepalive_timeout", "4s"), ("http_proxy_host", "none"),
    ("http_proxy_password", "none"), ("http_proxy_port", "3128"), ("http_proxy_user", "none"),
    ("http_read_timeout", "10m"), ("http_user_agent", ""), ("ignore_plugin_errors", "false"),
    ("include_legacy_facts", "true"), ("ldapattrs", ""), ("ldapbase", ""), ("ldapclassattrs", ""),
    ("ldapparentattr", ""), ("ldappassword", ""), ("ldapport", ""), ("ldapserver", ""), ("ldapssl", "false"),
    ("ldapstackedattrs", ""), ("ldapstring", ""), ("ldaptls", "false"), ("ldapuser", ""), ("listen", "false"),
    ("localedest", "$vardir/locales"), ("localesource", "puppet:///locales"), ("location_trusted", "false"),
    ("logdest", ""), ("manage_internal_file_permissions", "true"), ("max_deprecations", "10"), ("max_errors", "10"),
    ("max_warnings", "10"), ("maximum_uid", "4294967290"), ("maxwaitforcert", "unlimited"), ("maxwaitforlock", "1m"),
    ("merge_dependency_warnings", "false"), ("mkusers", "false"), ("module_groups", ""), ("module_repository", ""),
    ("module_working_dir", "$vardir/puppet-module"), ("no_proxy", "localhost, 127.0.0.1"), ("node_cache_terminus", ""),
    ("node_name_fact", ""), ("node_name_value", "$certname"), ("number_of_facts_soft_limit", "2048"),
    ("onetime", "false"), ("parser", ""), ("passfile", "$privatedir/password"), ("path", "none"),
    ("payload_soft_limit", "16777216"), ("pidfile", "$rundir/${run_mode}.pid"), ("plugindest", "$libdir"),
    ("pluginsignore", ".svn CVS .git .hg"), ("pluginsync", "true"), ("preferred_serialization_format", "json"),
    ("preview_outputdir", "$vardir/preview"), ("priority", ""), ("privatedir", "$ssldir/private"), ("profile", "false"),
    ("publickeydir", "$ssldir/public_keys"), ("puppet_trace", "false"), ("puppetdlog", "$logdir/puppetd.log"),
    ("report", "true"), ("report_configured_environmentpath", "true"), ("report_include_system_store", "false"),
    ("report_port", "$serverport"), ("report_server", "$server"), ("resourcefile", "$statedir/resources.txt"),
    ("rest_authconfig", ""), ("resubmit_facts", "false"), ("route_file", "$confdir/routes.yaml"), ("runtimeout", "1h"),
    ("serial", "$cadir/serial"), ("server_datadir", "$vardir/server_data"), ("server_list", ""),
    ("settings_catalog", "true"), ("signeddir", "$cadir/signed"), ("skip_logging_catalog_request_destination", "false"),
    ("sourceaddress", ""), ("splay", "false"), ("splaylimit", "$runinterval"), ("srv_domain", ""),
    ("ssl_client_ca_auth", ""), ("ssl_client_header", "HTTP_X_CLIENT_DN"),
    ("ssl_client_verify_header", "HTTP_X_CLIENT_VERIFY"), ("ssl_lockfile", "$ssldir/ssl.lock"),
    ("ssl_server_ca_auth", ""), ("ssl_trust_store", ""), ("statettl", "32d"), ("static_catalogs", "true"),
    ("storeconfigs_backend", "puppetdb"), ("strict_environment_mode", "false"), ("strict_hostname_checking", "true"),
    ("supported_checksum_types", "sha256,sha384,sha512,sha224,md5"), ("syslogfacility", "daemon"),
    ("templatedir", "$vardir/templates"), ("top_level_facts_soft_limit", "512"), ("trace", "false"),
    ("transactionstorefile", "$statedir/transactionstore.yaml"), ("trusted_node_data", "true"),
    ("trusted_server_facts", "true"), ("use_cached_catalog", "false"), ("use_last_environment", "true"),
    ("use_srv_records", "false"), ("usecacheonfailure", "true"), ("user", "puppet"), ("waitforcert", "2m"),
    ("waitforlock", "0"), ("write_catalog_summary", "true"), ("yamldir", "$vardir/yaml"),
];

pub(super) const SECRET: [&str; 3] = ["forge_authorization", "http_proxy_password", "ldappassword"];

pub(super) fn default_of(name: &str) -> Option<&'static str> {
    UNUSED.iter().chain(UNSUPPORTED).find(|(known, _)| *known == name).map(|(_, default)| *default)
}

/// The name and the only accepted value of each setting that is not supported.
pub fn unsupported() -> impl Iterator<Item = (&'static str, &'static str)> {
    undeclared(UNSUPPORTED)
}

/// The name and default of each setting that does nothing.
pub fn unused() -> impl Iterator<Item = (&'static str, &'static str)> {
    undeclared(UNUSED)
}

fn undeclared(table: &[(&'static str, &'static str)]) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.iter().copied().filter(|(name, _)| super::declaration(name).is_none())
}
