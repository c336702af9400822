//! The types that Puppet 3.8 has built in, where later versions lack them or give them other attributes.

use super::TitleRule;
use super::entry::Entry;

pub(super) static TYPES: [Entry; 35] = [
    Entry::new("computer", "ensure en_address ip_address", "name realname provider"),
    Entry::new(
        "file",
        "ensure content target owner group mode type seluser selrole seltype selrange ctime mtime",
        "path backup recurse recurselimit replace force ignore links purge sourceselect show_diff validate_cmd \
         validate_replacement provider checksum source source_permissions selinux_ignore_defaults",
    )
    .keys("path")
    .titled(|| TitleRule::TrimmedPath),
    Entry::new(
        "interface",
        "ensure description speed duplex native_vlan encapsulation mode allowed_trunk_vlans etherchannel ipaddress",
        "name device_url provider",
    ),
    Entry::new("k5login", "ensure principals mode", "path provider").keys("path"),
    Entry::new(
        "macauthorization",
        "ensure auth_type allow_root authenticate_user auth_class comment group k_of_n mechanisms rule \
         session_owner shared timeout tries",
        "name provider",
    ),
    Entry::new("mailalias", "ensure recipient target", "name provider"),
    Entry::new("maillist", "ensure", "name description password webserver mailserver admin provider"),
    Entry::new("mcx", "ensure content", "name ds_type ds_name provider"),
    Entry::new("nagios_command", "ensure use command_line poller_tag target", "command_name owner group mode provider")
        .keys("command_name"),
    Entry::new(
        "nagios_contact",
        "ensure use alias contactgroups host_notifications_enabled service_notifications_enabled \
         host_notification_period service_notification_period host_notification_options \
         service_notification_options host_notification_commands service_notification_commands email pager address1 \
         address2 address3 address4 address5 address6 can_submit_commands retain_status_information \
         retain_nonstatus_information register target",
        "contact_name owner group mode provider",
    )
    .keys("contact_name"),
    Entry::new(
        "nagios_contactgroup",
        "ensure use alias members contactgroup_members register target",
        "contactgroup_name owner group mode provider",
    )
    .keys("contactgroup_name"),
    Entry::new(
        "nagios_host",
        "ensure use alias display_name address parents hostgroups check_command initial_state max_check_attempts \
         check_interval retry_interval active_checks_enabled passive_checks_enabled check_period obsess_over_host \
         check_freshness freshness_threshold event_handler event_handler_enabled low_flap_threshold \
         high_flap_threshold flap_detection_enabled flap_detection_options failure_prediction_enabled \
         process_perf_data retain_status_information retain_nonstatus_information contacts contact_groups \
         notification_interval first_notification_delay notification_period notification_options \
         notifications_enabled stalking_options notes notes_url action_url icon_image icon_image_alt vrml_image \
         statusmap_image register realm poller_tag business_impact target",
        "host_name owner group mode provider",
    )
    .keys("host_name"),
    Entry::new(
        "nagios_hostdependency",
        "ensure use dependent_host_name dependent_hostgroup_name host_name hostgroup_name inherits_parent \
         execution_failure_criteria notification_failure_criteria dependency_period register target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_hostescalation",
        "ensure use host_name hostgroup_name contacts contact_groups first_notification last_notification \
         notification_interval escalation_period escalation_options register target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_hostextinfo",
        "ensure use notes notes_url icon_image icon_image_alt vrml_image statusmap_image register target",
        "host_name owner group mode provider",
    )
    .keys("host_name"),
    Entry::new(
        "nagios_hostgroup",
        "ensure use alias members hostgroup_members notes notes_url action_url register realm target",
        "hostgroup_name owner group mode provider",
    )
    .keys("hostgroup_name"),
    Entry::new(
        "nagios_service",
        "ensure use host_name hostgroup_name service_description display_name servicegroups is_volatile \
         check_command initial_state max_check_attempts check_interval retry_interval normal_check_interval \
         retry_check_interval active_checks_enabled passive_checks_enabled parallelize_check check_period \
         obsess_over_service check_freshness freshness_threshold event_handler event_handler_enabled \
         low_flap_threshold high_flap_threshold flap_detection_enabled flap_detection_options process_perf_data \
         failure_prediction_enabled retain_status_information retain_nonstatus_information notification_interval \
         first_notification_delay notification_period notification_options notifications_enabled contacts \
         contact_groups stalking_options notes notes_url action_url icon_image icon_image_alt register poller_tag \
         business_impact target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_servicedependency",
        "ensure use dependent_host_name dependent_hostgroup_name dependent_service_description host_name \
         hostgroup_name service_description inherits_parent execution_failure_criteria \
         notification_failure_criteria dependency_period register target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_serviceescalation",
        "ensure use host_name hostgroup_name servicegroup_name service_description contacts contact_groups \
         first_notification last_notification notification_interval escalation_period escalation_options register \
         target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_serviceextinfo",
        "ensure use host_name service_description notes notes_url action_url icon_image icon_image_alt register \
         target",
        "_naginator_name owner group mode provider",
    )
    .keys("_naginator_name"),
    Entry::new(
        "nagios_servicegroup",
        "ensure use alias members servicegroup_members notes notes_url action_url register target",
        "servicegroup_name owner group mode provider",
    )
    .keys("servicegroup_name"),
    Entry::new(
        "nagios_timeperiod",
        "ensure use alias sunday monday tuesday wednesday thursday friday saturday exclude register target",
        "timeperiod_name owner group mode provider",
    )
    .keys("timeperiod_name"),
    Entry::new(
        "package",
        "ensure package_settings",
        "name source instance status adminfile responsefile configfiles category platform root vendor description \
         allowcdrom flavor install_options uninstall_options allow_virtual provider",
    ),
    Entry::new("router", "", "url").keys("url"),
    Entry::new("scheduled_task", "ensure enabled command working_dir arguments user trigger", "name password provider"),
    Entry::new(
        "service",
        "ensure enable flags",
        "binary hasstatus name path pattern restart start status stop control hasrestart manifest provider",
    ),
    Entry::new("ssh_authorized_key", "ensure type key user target options", "name provider"),
    Entry::new("sshkey", "ensure type key host_aliases target", "name provider"),
    Entry::new("tidy", "", "path recurse matches backup age size type rmdirs").keys("path"),
    Entry::new(
        "user",
        "ensure home uid gid comment shell password password_min_age password_max_age groups expiry roles auths \
         profiles keys project attributes salt iterations",
        "name membership system allowdupe managehome role_membership auth_membership profile_membership \
         key_membership ia_load_module attribute_membership forcelocal purge_ssh_keys provider",
    ),
    Entry::new("vlan", "ensure description", "name device_url provider"),
    Entry::new(
        "yumrepo",
        "ensure descr mirrorlist baseurl enabled gpgcheck repo_gpgcheck gpgkey mirrorlist_expire include exclude \
         gpgcakey includepkgs enablegroups failovermethod keepalive retries http_caching timeout metadata_expire \
         protect priority throttle bandwidth cost proxy proxy_username proxy_password s3_enabled sslcacert \
         sslverify sslclientcert sslclientkey metalink skip_if_unavailable",
        "name target provider",
    ),
    Entry::new(
        "zfs",
        "ensure aclinherit aclmode atime canmount checksum compression copies dedup devices exec logbias mountpoint \
         nbmand primarycache quota readonly recordsize refquota refreservation reservation secondarycache setuid \
         shareiscsi sharenfs sharesmb snapdir version volsize vscan xattr zoned",
        "name provider",
    ),
    Entry::new(
        "zone",
        "ensure ip iptype autoboot path pool shares dataset inherit",
        "name id clone sysidcfg create_args install_args realhostname provider",
    ),
    Entry::new("zpool", "ensure disk mirror raidz spare log", "pool raid_parity provider").keys("pool"),
];
