//! What must hold when other users, crashes and full disks get in the way.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown, lchown, symlink};
use std::process::Command;
use std::sync::mpsc;

use nix::sys::signal::Signal;

use super::apply;
use crate::support::{Run, Site, isolated, require_root, wait_until};

const NOBODY: Option<u32> = Some(65534);

/// A site in which another user owns `home`, and has planted the links `home/folder` and `home/file`.
fn planted() -> Site {
    let site = Site::new(&[("etc/shadow", "secret\n"), ("home/own/notes", "")]);
    for folder in ["home", "home/own"] {
        chown(site.path(folder), NOBODY, NOBODY).unwrap();
    }
    for (link, target) in [("home/folder", "etc"), ("home/file", "etc/shadow"), ("home/honest", "home/own")] {
        symlink(site.path(target), site.path(link)).unwrap();
        lchown(site.path(link), NOBODY, NOBODY).unwrap();
    }
    site
}

/// Serves `GET` with `body` and then waits until the result is dropped. Returns the address too.
fn web_server(headers: &'static str, body: &'static str) -> (String, mpsc::Sender<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (keep, kept)) = (format!("http://{}/file", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n{headers}\r\n\r\n").unwrap();
            if request[0].starts_with("GET") {
                stream.write_all(body.as_bytes()).unwrap();
                return kept.recv().unwrap_or_default();
            }
        }
    });
    (url, keep)
}

fn staged_files(site: &Site) -> Vec<fs::Metadata> {
    let entries = fs::read_dir(site.root()).unwrap().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(".kukla-"))
        .flat_map(|entry| entry.metadata())
        .collect()
}

#[test]
fn a_planted_link_redirects_no_write_chown_purge_or_read() {
    require_root();
    let site = planted();
    for resource in [
        "file { '$ROOT/home/folder/shadow': content => 'owned' }",
        "file { '$ROOT/home/folder/new': ensure => directory }",
        "file { '$ROOT/home/folder/shadow': owner => 65534 }",
        "file { '$ROOT/home/file': owner => 65534, links => follow }",
        "file { '$ROOT/home/folder/shadow': ensure => absent }",
        "file { '$ROOT/home/folder': recurse => true, purge => true, links => follow }",
        "file { '$ROOT/home/own/copy': source => '$ROOT/home/file', links => follow }",
        "tidy { '$ROOT/home/folder/shadow': }",
        "host { 'a': ip => '192.0.2.1', target => '$ROOT/home/file' }",
    ] {
        apply(&site, resource).run().exits(4).says("not following the link");
        assert_eq!(
            (site.read("etc/shadow").as_str(), site.path("etc/shadow").metadata().unwrap().uid()),
            ("secret\n", 0)
        );
        assert_eq!(fs::read_dir(site.path("etc")).unwrap().count(), 1);
    }
}

#[test]
fn a_users_link_to_their_own_folder_is_followed_and_others_are_removed_as_links() {
    require_root();
    let site = planted();
    apply(&site, "file { '$ROOT/home/honest/notes': content => 'fine' }").run().exits(2);
    assert_eq!(site.read("home/own/notes"), "fine");
    apply(&site, "file { '$ROOT/home': ensure => absent, force => true }").run().exits(2);
    assert_eq!((site.path("home").exists(), site.read("etc/shadow").as_str()), (false, "secret\n"));
}

#[test]
fn a_kill_during_a_download_leaves_the_old_file_and_shows_nobody_the_part() {
    let site = Site::new(&[("target", "old")]);
    let (url, _open) = web_server("X-Checksum-Md5: 00000000000000000000000000000000\r\nContent-Length: 99", "part");
    let mut run = apply(&site, &format!("file {{ '$ROOT/target': source => '{url}', mode => '0644' }}"))
        .env("no_proxy", "*")
        .start();
    let part = wait_until("a part of the download", || staged_files(&site).pop().filter(|part| part.len() > 0));
    run.signal(Signal::SIGKILL);
    assert_eq!((run.wait(), site.read("target").as_str(), part.mode() & 0o777), (None, "old", 0o600));
}

#[test]
fn a_download_must_have_its_checksum() {
    const HEADERS: &str = "X-Checksum-Md5: 22af645d1859cb5ca6da0c484f1f37ea\r\nContent-Length: 3";
    let site = Site::new(&[("target", "old")]);
    for (body, code, left) in [("bad", 4, "old"), ("new", 2, "new")] {
        let (url, _) = web_server(HEADERS, body);
        apply(&site, &format!("file {{ '$ROOT/target': source => '{url}' }}")).env("no_proxy", "*").run().exits(code);
        assert_eq!((site.read("target").as_str(), staged_files(&site).len()), (left, 0));
    }
}

#[test]
fn a_full_disk_leaves_the_old_files() {
    isolated(|| {
        let site = Site::new(&[("small/.keep", "")]);
        Command::new("mount").args(["-t", "tmpfs", "-o", "size=8k", "tmpfs"]).arg(site.path("small")).run().exits(0);
        site.write("small/file", "old");
        site.write("small/hosts", "192.0.2.1 a\n");
        let code =
            "file { '$ROOT/small/file': content => 'new' } host { 'b': ip => '::1', target => '$ROOT/small/hosts' }";
        apply(&site, code).run().says("No space left on device");
        assert_eq!([site.read("small/file"), site.read("small/hosts")], ["old", "192.0.2.1 a\n"]);
        assert_eq!(fs::read_dir(site.path("small")).unwrap().count(), 2);
        Command::new("umount").arg(site.path("small")).run().exits(0);
    });
}

#[test]
fn a_file_has_its_mode_before_it_has_its_name() {
    let site = Site::new(&[("check", "#!/bin/sh\n[ $(stat -c %a \"$1\") = 640 ] && [ ! -e $ROOT/target ]")]);
    apply(&site, "file { '$ROOT/target': content => 'x', mode => '0640', validate_cmd => '$ROOT/check %' }")
        .run()
        .exits(2);
}

#[test]
fn a_timeout_ends_the_children_too_even_if_they_ignore_it() {
    let site = Site::new(&[("stubborn", "#!/bin/sh\n(trap '' TERM; exec sleep 600) &\necho $! > $ROOT/child\nwait")]);
    apply(&site, "exec { '$ROOT/stubborn': timeout => 3 }").run().exits(4).says("exceeded its timeout");
    let status = format!("/proc/{}/status", site.read("child").trim());
    wait_until("the child's end", || {
        fs::read_to_string(&status).ok().is_none_or(|text| text.contains("zombie")).then_some(())
    });
}

#[test]
fn a_daemon_that_keeps_the_output_open_holds_nothing_up() {
    isolated(|| {
        apply(&Site::new(&[]), "exec { '/bin/sleep 600 & echo begun': logoutput => true }")
            .run()
            .exits(2)
            .says("returns: begun");
    });
}

#[test]
fn commands_may_use_huge_pages_like_any_other_program() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let own = status.lines().find(|line| line.starts_with("THP_enabled")).unwrap_or("Name:");
    apply(&Site::new(&[]), "exec { '/bin/cat /proc/self/status': logoutput => true }").run().exits(2).says(own);
}
