//! One run: files, plugins, environments, servers and what is recorded.

use std::net::UdpSocket;
use std::process::Command;

use kukla_model::yaml;
use simple_dns::rdata::{RData, SRV};
use simple_dns::{CLASS, Name, Packet, ResourceRecord};

use super::{MODULE, with_pair, with_pair_set};
use crate::support::Run;

#[test]
fn files_come_from_the_master_and_old_ones_go_to_its_bucket() {
    with_pair(|pair| {
        pair.add_to_module("files/tree/a b/50% #1?.txt", "deep");
        pair.add_to_module("files/tree/skip.bak", "");
        pair.add_to_module("files/motd", "new");
        pair.node.write("motd", "old");
        pair.serve(
            r#"filebucket { 'main': path => false }
            file { "$home/tree": source => 'puppet:///modules/site/tree', recurse => true, ignore => '*.bak' }
            file { "$home/motd": source => ['puppet:///modules/site/none', 'puppet:///modules/site/motd'], backup => main }"#,
        );
        pair.test(&["--digest_algorithm=md5"]).exits(2).says("Filebucketed");
        assert_eq!(pair.site.read("var/bucket/1/4/9/6/0/3/e/6/149603e6c03516362a8da23f624db945/contents"), "old");
        pair.test(&[]).exits(0);
        assert_eq!([pair.node.read("tree/a b/50% #1?.txt"), pair.node.read("motd")], ["deep", "new"]);
        assert!(!pair.node.path("tree/skip.bak").exists() && !pair.node.path("var/clientbucket").exists());
    });
}

#[test]
fn plugins_are_synced_before_facts_and_purged_when_gone() {
    with_pair(|pair| {
        pair.add_to_module("facts.d/rack.sh", "#!/bin/sh\necho rack='50% + r1'");
        pair.add_to_module("lib/site/util.rb", "# library");
        pair.node.write("var/lib/site/util.rb/in-the-way", "");
        pair.serve("file { \"$home/rack\": content => $facts['rack'] }");
        pair.test(&[]).exits(2);
        assert_eq!([pair.node.read("rack"), pair.node.read("var/lib/site/util.rb")], ["50% + r1", "# library"]);
        std::fs::remove_dir_all(pair.site.path(&format!("{MODULE}/lib"))).unwrap();
        pair.test(&[]).exits(0);
        assert!(!pair.node.path("var/lib/site").exists());
    });
}

#[test]
fn the_master_chooses_the_environment() {
    with_pair_set("node_terminus = exec\nexternal_nodes = $confdir/classify", |pair| {
        pair.site.write("classify", "#!/bin/sh\necho 'environment: staging'");
        pair.site.write("code/environments/staging/manifests/site.pp", "notify { \"from $origin\": }");
        pair.site.write("code/environments/staging/modules/site/facts.d/a.txt", "origin=staging");
        pair.test(&["-E", "production"]).exits(2).says("in the environment 'staging', not").says("from staging");
        pair.test(&[]).exits(2).never_says("'production'");
        pair.test(&["--strict_environment_mode"]).exits(1).says("`strict_environment_mode` forbids");

        pair.test(&[]).exits(2).says("from staging");
        pair.site.write("classify", "#!/bin/sh\necho 'classes: []'");
        std::fs::remove_dir_all(pair.site.path("code/environments/staging")).unwrap();
        pair.test(&[]).exits(0).says("'production'");
    });
}

#[test]
fn a_run_is_recorded_between_its_commands() {
    with_pair(|pair| {
        pair.node.write("hook", "#!/bin/sh\ncat $ROOT/motd >> $ROOT/seen");
        pair.node.write("motd", "before ");
        pair.configure("prerun_command = $confdir/hook\npostrun_command = $confdir/hook");
        pair.serve_motd("after");
        pair.on_node(&["agent", "--onetime"]).run().exits(0).never_says("Error");
        assert_eq!(pair.node.read("seen"), "before after");
        let recorded = |name| serde_json::json!(yaml::load_dump(&pair.node.read(name)).unwrap());
        let summary = recorded("var/public/last_run_summary.yaml");
        assert_eq!([&summary["resources"]["changed"], &summary["changes"]["total"]], [1, 1]);
        assert_eq!(recorded("var/state/last_run_report.yaml")["server_used"], "localhost:8140");

        pair.serve_motd("never");
        pair.test(&["--prerun_command=/bin/false"]).exits(1).says("`prerun_command` failed");
        assert_eq!(pair.node.read("motd"), "after");
        assert_eq!(recorded("var/state/last_run_report.yaml")["status"], "failed");
    });
}

#[test]
fn deferred_core_functions_need_no_ruby() {
    with_pair(|pair| {
        pair.serve(
            "file { \"$home/a\": content => Deferred('inline_epp', ['<%= $x %> <%= $facts[kernel] %>', {x => 1}]) }",
        );
        pair.on_node(&["agent", "--test"]).env("PATH", "/none").run().exits(2);
        assert_eq!(pair.node.read("a"), "1 Linux");
    });
}

#[test]
fn the_first_working_server_of_the_list_is_used() {
    with_pair(|pair| {
        pair.configure("server = unused.invalid\nserver_list = localhost:1, localhost");
        pair.test(&[]).exits(0).says("localhost:1");
        pair.test(&["--server_list=localhost:1"]).exits(1).says("no server in `server_list` works");
    });
}

#[test]
fn servers_are_found_in_srv_records() {
    with_pair(|pair| {
        pair.node.write("resolv.conf", "nameserver 127.0.0.1\n");
        Command::new("mount").arg("--bind").arg(pair.node.path("resolv.conf")).arg("/etc/resolv.conf").run().exits(0);
        let socket = UdpSocket::bind("127.0.0.1:53").unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 512];
            while let Ok((length, asker)) = socket.recv_from(&mut bytes) {
                let mut reply = Packet::parse(&bytes[..length]).unwrap().into_reply();
                let name = reply.questions[0].qname.clone();
                for (priority, port) in
                    [(2, 8140), (1, 1)].into_iter().filter(|_| name.to_string() == "_x-puppet._tcp.example")
                {
                    let record = SRV { priority, weight: 0, port, target: Name::new("localhost").unwrap() };
                    reply.answers.push(ResourceRecord::new(name.clone(), CLASS::IN, 60, RData::SRV(record)));
                }
                socket.send_to(&reply.build_bytes_vec().unwrap(), asker).unwrap();
            }
        });
        pair.configure("serverport = 2\nuse_srv_records = true\nsrv_domain = example");
        pair.test(&[]).exits(0).says("localhost:1").never_says("Error");
    });
}
