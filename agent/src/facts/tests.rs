use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::*;

/// The core and legacy facts of a machine that has only these files.
fn facts_of(files: &[(&str, &str)]) -> serde_json::Value {
    let root = tempfile::tempdir().unwrap();
    let machine = Machine::at(root.path());
    for (name, text) in files {
        std::fs::create_dir_all(machine.path(name).parent().unwrap()).unwrap();
        std::fs::write(machine.path(name), text).unwrap();
    }
    let mut facts = core(&machine);
    facts.extend(legacy::of(&facts, &machine));
    serde_json::to_value(Value::from(facts)).unwrap()
}

#[test]
fn each_family_names_its_release_in_its_own_way() {
    let cases = [
        (
            "ID=ubuntu\nID_LIKE=debian\nNAME=\"Ubuntu\"\nVERSION_ID=\"24.04\"",
            ("/etc/debian_version", "trixie/sid"),
            "Debian Ubuntu 24.04 24.04",
        ),
        (
            "ID=\"rhel\"\nNAME=\"Red Hat Enterprise Linux\"",
            ("/etc/redhat-release", "Red Hat Enterprise Linux release 9.4 (Plow)"),
            "RedHat RedHat 9.4 9",
        ),
        (
            "ID=rocky\nID_LIKE=\"rhel centos\"\nNAME=\"Rocky Linux\"",
            ("/etc/redhat-release", "Rocky Linux release 8.10 (Green Obsidian)"),
            "RedHat Rocky 8.10 8",
        ),
        (
            "ID=ol\nNAME=\"Oracle Linux Server\"",
            ("/etc/oracle-release", "Oracle Linux Server release 8.9"),
            "RedHat OracleLinux 8.9 8",
        ),
        (
            "ID=amzn\nNAME=\"Amazon Linux\"",
            ("/etc/system-release", "Amazon Linux release 2 (Karoo)"),
            "RedHat Amazon 2 2",
        ),
        ("ID=sles\nNAME=\"SLES\"\nVERSION_ID=\"15\"", ("/etc/issue", ""), "Suse SLES 15.0 15"),
        ("ID=alpine\nNAME=\"Alpine Linux\"", ("/etc/alpine-release", "3.20.1\n"), "Alpine Alpine 3.20.1 3"),
    ];
    for (release, file, expected) in cases {
        let facts = facts_of(&[("/etc/os-release", release), file]);
        let names = ["osfamily", "operatingsystem", "operatingsystemrelease", "operatingsystemmajrelease"];
        assert_eq!(names.map(|name| facts[name].as_str().unwrap()).join(" "), expected);
    }
}

#[test]
fn partitions_join_sysfs_udev_and_mounts() {
    let facts = facts_of(&[
        ("/sys/block/sda/device/model", "Disk  \n"),
        ("/sys/block/sda/size", "4096"),
        ("/sys/block/sda/sda1/size", "2048"),
        ("/sys/block/sda/sda1/dev", "8:1"),
        ("/run/udev/data/b8:1", "E:ID_FS_TYPE=ext4\nE:ID_FS_LABEL_ENC=my\\x20data"),
        ("/proc/self/mounts", "/dev/sda1 /my\\040data ext4 rw 0 0\nproc /proc proc rw 0 0"),
    ]);
    let partition = json!({"size": "1.00 MiB", "size_bytes": 1_048_576, "filesystem": "ext4", "label": "my data", "mount": "/my data"});
    assert_eq!(facts["partitions"], json!({"/dev/sda1": partition}));
    assert_eq!(facts["blockdevice_sda_model"], "Disk");
    assert_eq!(facts["mountpoints"].as_object().unwrap().len(), 1);
}

#[test]
fn a_container_hides_the_hypervisor_under_it() {
    let firmware = ("/sys/class/dmi/id/sys_vendor", "Amazon EC2\n");
    assert_eq!(facts_of(&[firmware])["virtual"], "kvm");
    let facts = facts_of(&[firmware, ("/proc/1/cgroup", "1:cpu:/docker/abc\n")]);
    assert_eq!(facts["virtual"], "docker");
    assert_eq!(facts["hypervisors"], json!({"kvm": {"amazon": true}, "docker": {"id": "abc"}}));
}

/// The facts of a machine with this firmware, whose metadata service answers only requests that have `header`.
fn cloud_facts(firmware: (&str, &str), header: &'static str, pages: &'static [(&str, &str)]) -> serde_json::Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
            let is_allowed = head[0].starts_with("PUT") || head.iter().any(|line| line == header);
            let page = pages.iter().find(|(path, _)| is_allowed && head[0].split(' ').nth(1) == Some(path));
            let (status, body) = page.map_or((404, ""), |(_, body)| (200, body));
            write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let mut facts = Tree::default();
    facts.set(firmware.0, firmware.1);
    cloud::add(&mut facts, &address);
    serde_json::to_value(Value::from(facts)).unwrap()
}

#[test]
fn ec2_is_asked_only_on_ec2_and_never_for_credentials() {
    let pages = &[
        ("/latest/api/token", "secret"),
        ("/latest/meta-data/", "ami-id\niam/\npublic-keys/"),
        ("/latest/meta-data/ami-id", "ami-1"),
        ("/latest/meta-data/iam/", "security-credentials/"),
        ("/latest/meta-data/public-keys/", "0=mine"),
        ("/latest/meta-data/public-keys/0/", "openssh-key"),
        ("/latest/meta-data/public-keys/0/openssh-key", "ssh-rsa A\n"),
    ];
    let ask = |maker| cloud_facts(("dmi.manufacturer", maker), "x-aws-ec2-metadata-token: secret", pages);
    let expected = json!({"ami-id": "ami-1", "iam": {}, "public-keys": {"0": {"openssh-key": "ssh-rsa A"}}});
    assert_eq!(ask("Amazon EC2")["ec2_metadata"], expected);
    assert_eq!(ask("QEMU"), json!({"dmi": {"manufacturer": "QEMU"}}));
}

#[test]
fn azure_and_google_answer_in_json() {
    let pages = &[
        ("/metadata/instance?api-version=2020-09-01", r#"{"compute": {"name": "a"}}"#),
        ("/computeMetadata/v1/?recursive=true&alt=json", r#"{"instance": {"zone": "projects/1/zones/b"}}"#),
    ];
    let azure = cloud_facts(("dmi.chassis.asset_tag", "7783-7084-3265-9085-8269-3286-77"), "metadata: true", pages);
    let google = cloud_facts(("dmi.product.name", "Google Compute Engine"), "metadata-flavor: Google", pages);
    assert_eq!((&azure["cloud"]["provider"], &azure["az_metadata"]["compute"]["name"]), (&json!("azure"), &json!("a")));
    assert_eq!(google["gce"], json!({"instance": {"zone": "b"}}));
}

#[test]
fn facters_configuration_blocks_facts_and_names_folders() {
    let root = tempfile::tempdir().unwrap();
    let machine = Machine::at(root.path());
    let text = r#"facts { blocklist: ["EC2", "own", "os.selinux"] }
        fact-groups { own: ["rack"] }
        global { external-dir: "/srv/facts" }"#;
    kukla_system::disk::write(&machine.path("/etc/facter/facter.conf"), text, 0o644).unwrap();
    let (config, mut facts) = (Config::read(&machine).unwrap(), Tree::default());
    for path in ["ec2_userdata", "rack", "rack_size", "os.selinux.enabled", "os.name"] {
        facts.set(path, 1);
    }
    assert_eq!(json!(Value::from(config.unblocked(facts))), json!({"rack_size": 1, "os": {"name": 1}}));
    assert_eq!(config.external_folders, [std::path::Path::new("/srv/facts")]);
}
