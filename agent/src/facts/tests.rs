use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::config::Config;
use super::*;

/// The core and legacy facts of a machine that has only these files.
fn facts_of(files: &[(&str, &str)]) -> serde_json::Value {
    let root = tempfile::tempdir().unwrap();
    let machine = Machine::at(root.path());
    for (name, text) in files {
        kukla_system::disk::write_unsynced(&machine.path(name), text, 0o755).unwrap();
    }
    let mut facts = core(&machine, &|_| true);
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
        ("ID=sles_sap\nNAME=\"SLES_SAP\"\nVERSION_ID=\"12.2\"", ("/etc/issue", ""), "Suse SLES 12.2 12"),
        ("", ("/etc/redhat-release", "CentOS release 6.10 (Final)"), "RedHat CentOS 6.10 6"),
        (
            "ID=azurelinux\nNAME=\"Microsoft Azure Linux\"",
            ("/etc/azurelinux-release", "Azure Linux 3.0\nAZURELINUX_BUILD_NUMBER=3.0.20240401"),
            "RedHat AzureLinux 3.0.20240401 3",
        ),
        (
            "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\nNAME=\"Linux Mint\"",
            ("/etc/linuxmint/info", "RELEASE=21.3\nCODENAME=virginia"),
            "Debian Linuxmint 21 21",
        ),
        ("ID=alpine\nNAME=\"Alpine Linux\"", ("/etc/alpine-release", "3.20.1\n"), "Alpine Alpine 3.20.1 3"),
    ];
    for (release, file, expected) in cases {
        let facts = facts_of(&[("/etc/os-release", release), file]);
        let names = ["osfamily", "operatingsystem", "operatingsystemrelease", "operatingsystemmajrelease"];
        assert_eq!(names.map(|name| facts[name].as_str().unwrap()).join(" "), expected);
    }
}

#[test]
fn oracle_linux_describes_itself_and_not_red_hat() {
    let facts = facts_of(&[
        (
            "/etc/os-release",
            "NAME=\"Oracle Linux Server\"\nID=ol\nID_LIKE=fedora\nPRETTY_NAME=\"Oracle Linux Server 9.5\"",
        ),
        ("/etc/oracle-release", "Oracle Linux Server release 9.5"),
        ("/etc/redhat-release", "Red Hat Enterprise Linux release 9.5 (Plow)"),
    ]);
    let release = json!({"full": "9.5", "major": "9", "minor": "5"});
    let distro = json!({"id": "Ol", "codename": "Plow", "description": "Oracle Linux Server 9.5", "release": release});
    assert_eq!(facts["os"]["distro"], distro);
}

#[test]
fn arch_has_its_kernels_release_and_asks_lsb_release() {
    let lsb = "#!/bin/sh\nprintf 'LSB Version:\\tn/a\\nDistributor ID:\\tArch\\nRelease:\\trolling\\nCodename:\\tn/a'";
    let facts = facts_of(&[
        ("/etc/os-release", "NAME=\"Arch Linux\"\nID=arch\nVERSION_ID=20240101.0.204074"),
        ("/etc/arch-release", ""),
        ("/usr/bin/lsb_release", lsb),
    ]);
    let release = json!({"full": "rolling", "major": "rolling"});
    assert_eq!(
        facts["os"]["distro"],
        json!({"id": "Arch", "codename": "n/a", "specification": "n/a", "release": release})
    );
    assert_eq!((&facts["operatingsystem"], &facts["osfamily"]), (&json!("Archlinux"), &json!("Archlinux")));
    assert_eq!(facts["operatingsystemrelease"], facts["kernelrelease"]);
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
    cloud::add(&mut facts, &address, &|_| true);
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
