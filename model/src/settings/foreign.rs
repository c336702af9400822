//! Puppet's settings that kukla does not use, with their defaults. A declaration overrides an entry here.

/// These would change a result, so any value but the default is an error.
#[rustfmt::skip]
static UNSUPPORTED: &[(&str, &str)] = &[
    ("binder_config", ""), ("catalog_terminus", "compiler"), ("code", ""), ("configprint", ""),
    ("default_file_terminus", "rest"), ("default_schedules", "true"), ("environment_data_provider", ""),
    ("facts_terminus", "facter"), ("freeze_main", "false"), ("genconfig", "false"), ("genmanifest", "false"),
    ("ignoremissingtypes", "false"), ("ordering", "manifest"), ("path", "none"),
    ("pluginfactsource", "puppet:///pluginfacts"), ("pluginsource", "puppet:///plugins"), ("rich_data", "true"),
    ("tasks", "false"),
    ("versioned_environment_dirs", "false"),
];

/// These are accepted and do nothing, except that other settings and `$settings::name` can read them.
#[rustfmt::skip]
static UNUSED: &[(&str, &str)] = &[
    ("allow_pson_serialization", "false"), ("always_retry_plugins", "true"), ("app_management", "false"),
    ("archive_file_server", "$server"), ("archive_files", "false"), ("autoflush", "true"),
    ("catalog_cache_terminus", ""), ("cfacter", "false"), ("ciphers", ""), ("client_datadir", "$vardir/client_data"),
    ("clientyamldir", "$vardir/client_yaml"), ("configtimeout", "2m"), ("daemonize", "true"),
    ("deviceconfdir", "$confdir/devices"), ("deviceconfig", "$confdir/device.conf"), ("devicedir", "$vardir/devices"),
    ("diff", "diff"), ("diff_args", "-u"), ("disable_i18n", "true"), ("disable_warnings", ""),
    ("document_all", "false"), ("evaltrace", "false"), ("exclude_unchanged_resources", "false"),
    ("fact_name_length_soft_limit", "2560"), ("fact_value_length_soft_limit", "4096"), ("filetimeout", "15s"),
    ("forge_authorization", ""), ("graph", "false"), ("graphdir", "$statedir/graphs"), ("group", "puppet"),
    ("http_debug", "false"), ("http_user_agent", ""), ("ldapattrs", "all"), ("ldapbase", ""),
    ("ldapclassattrs", "puppetclass"), ("ldapparentattr", "parentnode"), ("ldappassword", ""), ("ldapport", "389"),
    ("ldapserver", "ldap"), ("ldapssl", "false"), ("ldapstackedattrs", "puppetvar"),
    ("ldapstring", "(&(objectclass=puppetClient)(cn=%s))"), ("ldaptls", "false"), ("ldapuser", ""), ("listen", "false"),
    ("localedest", "$vardir/locales"), ("localesource", "puppet:///locales"), ("location_trusted", "false"),
    ("manage_internal_file_permissions", "true"), ("max_deprecations", "10"), ("max_errors", "10"),
    ("max_warnings", "10"), ("maximum_uid", "4294967290"), ("merge_dependency_warnings", "false"), ("mkusers", "false"),
    ("module_groups", ""), ("module_repository", "https://forgeapi.puppet.com"),
    ("module_working_dir", "$vardir/puppet-module"),
    ("number_of_facts_soft_limit", "2048"), ("parser", ""), ("passfile", "$privatedir/password"),
    ("payload_soft_limit", "16777216"), ("pluginsync", "true"), ("preferred_serialization_format", "json"),
    ("preview_outputdir", "$vardir/preview"), ("priority", ""), ("privatedir", "$ssldir/private"), ("profile", "false"),
    ("publickeydir", "$ssldir/public_keys"), ("puppet_trace", "false"), ("puppetdlog", "$logdir/puppetd.log"),
    ("report_configured_environmentpath", "true"),
    ("settings_catalog", "true"),
    ("skip_logging_catalog_request_destination", "false"), ("ssl_client_ca_auth", ""),
    ("ssl_client_header", "HTTP_X_CLIENT_DN"), ("ssl_client_verify_header", "HTTP_X_CLIENT_VERIFY"),
    ("ssl_server_ca_auth", ""), ("statettl", "32d"), ("static_catalogs", "true"), ("storeconfigs_backend", "puppetdb"),
    ("supported_checksum_types", "sha256,sha384,sha512,sha224,md5"), ("top_level_facts_soft_limit", "512"),
    ("trace", "false"), ("transactionstorefile", "$statedir/transactionstore.yaml"), ("trusted_server_facts", "true"),
    ("user", "puppet"),
];

pub(super) const SECRET: [&str; 2] = ["forge_authorization", "ldappassword"];

/// Whether a master can pass over an unsupported setting: it is for agents, or names a store that kukla's replaces.
pub(super) fn suits_master(name: &str, value: &str) -> bool {
    match name {
        "facts_terminus" => super::routes::is_store(value),
        "default_schedules" | "ignoremissingtypes" | "ordering" | "pluginfactsource" | "pluginsource" => true,
        _ => false,
    }
}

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
