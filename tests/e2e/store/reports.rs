//! The report processors.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::{report, send, site};
use crate::support::{Master, Run, require};

#[test]
fn each_processor_gets_the_report_whichever_others_fail() {
    require("ruby");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:hunter2@{}/upload", listener.local_addr().unwrap());
    let receiver = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| line != "status: changed").collect();
        stream.write_all(b"HTTP/1.1 503 Away\r\nContent-Length: 0\r\n\r\n").unwrap();
        (request.join("\n"), stream)
    });
    let site = site(&format!("reports = absent, http, log, store\nreporturl = {url}\n"), "");
    let master = Master::start(&site);
    send(&master.enrol("web1"), &report("web1", "changed", "one\ntwo\u{1b}[2J"));
    let (request, _stream) = receiver.join().unwrap();
    let yaml = "--- !ruby/object:Puppet::Transaction::Report\nhost: web1";
    for part in ["POST /upload ", "application/x-yaml", "Basic dXNlcjpodW50ZXIy", yaml] {
        assert!(request.contains(part), "no `{part}` in {request}");
    }
    let log = master.process.log();
    for part in ["reports/absent.rb", "answered 503", r"//web1/Puppet: one\ntwo\u{1b}[2J"] {
        assert!(log.contains(part), "no `{part}` in {log}");
    }
    assert!(!log.contains("hunter2"));
    site.kukla(&["node", "list"]).run().exits(0).says("changed     web1");
}

#[test]
fn a_modules_own_processor_runs_in_ruby() {
    require("ruby");
    let site = site("reports = tally\n", "");
    let processor = r##"Puppet::Reports.register_report(:tally) do
        def process
          File.write('$ROOT/tally', "#{host} #{status} #{logs.first.message} #{metrics['time']['total']}")
        end
      end"##;
    site.write("modules/tally/lib/puppet/reports/tally.rb", processor);
    let master = Master::start(&site);
    send(&master.enrol("web1"), &report("web1", "failed", "a message"));
    assert_eq!(site.read("tally"), "web1 failed a message 1.5");
    site.kukla(&["node", "list"]).run().exits(0).never_says("web1");
}

#[test]
fn a_report_longer_than_the_limit_is_recorded_with_its_failure() {
    let site = site("max_request_size = 1\nreports = store, log\n", "");
    let master = Master::start(&site);
    let (node, mut long) = (master.enrol("web1"), report("web1", "failed", "the last straw"));
    let (statuses, logs) = (long["resource_statuses"].take(), long["logs"].take());
    let change = serde_json::json!({"title": "x".repeat(1000), "events": [{"status": "success"}]});
    for number in 0..3000 {
        long["resource_statuses"][format!("File[{number}]")] = change.clone();
    }
    long["resource_statuses"]["File[/etc/motd]"] = statuses["File[/etc/motd]"].clone();
    long["logs"] = logs;
    send(&node, &long);
    site.kukla(&["node", "list"]).run().exits(0).says("failed      web1");
    assert!(master.process.log().contains("out of this long report"));
    long["job_id"] = "x".repeat(2 << 20).into();
    node.send("PUT /puppet/v3/report/web1?environment=production", long).is(413);
}

#[test]
fn reports_for_a_puppetdb_that_was_left_go_to_the_store() {
    let site = site("reports = puppetdb\n", "");
    let master = Master::start(&site);
    send(&master.enrol("web1"), &report("web1", "changed", "a message"));
    site.kukla(&["node", "query", "reports[certname] {}"]).run().exits(0).says("web1");
    assert!(!master.process.log().contains("failed"), "{}", master.process.log());
}
