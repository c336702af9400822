//! What the specification asks of any server.

use std::io::Write;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::client::Client;
use super::{ROLE, repository};
use crate::support::Site;

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let site = Site::new(&[]);
    let mut client = Client::uninitialized(&site, "");
    assert_eq!(client.ask("textDocument/hover", json!({})), Err(-32002));
    let answer = client.ask("initialize", json!({ "capabilities": {} })).unwrap();
    assert_eq!(answer["serverInfo"]["name"], "kukla");
    assert_eq!(client.ask("initialize", json!({ "capabilities": {} })), Err(-32600));
    assert_eq!(client.ask("textDocument/colour", json!({})), Err(-32601));
    assert_eq!(client.ask("textDocument/hover", json!({ "position": 1 })), Err(-32602));
    assert_eq!(client.ask("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(client.ask("textDocument/hover", json!({})), Err(-32600));
    assert_eq!(client.exit_code(), Some(0));
    assert_eq!(Client::new(&site, "").exit_code(), Some(1));
}

#[test]
fn a_malformed_message_is_skipped() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    client.input.write_all(b"Content-Length: 4\r\n\r\n{\xff[,").unwrap();
    client.tell("textDocument/didOpen", json!({ "textDocument": 1 }));
    client.tell("$/cancelRequest", json!({ "id": 999 }));
    let place = json!({ "textDocument": { "uri": "git:/a.pp" }, "position": { "line": 9, "character": 9 } });
    assert_eq!(client.ask("textDocument/hover", place), Ok(Value::Null));
    assert!(client.open(ROLE).is_empty());
}

#[test]
fn a_request_that_is_cancelled_before_its_turn_is_not_worked_on() {
    // The server is busy with this folder until the pipe is opened for writing.
    let site = Site::new(&[("repo/environment.conf", ""), ("repo/manifests/site.pp", "")]);
    let pipe = site.path("repo/hiera.yaml");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut client = Client::new(&site, "repo");
    let place = json!({ "textDocument": { "uri": client.uri("manifests/site.pp") }, "position": { "line": 0, "character": 0 } });
    let request = |id: i32| Message::from(Request::new(id.into(), "textDocument/hover".into(), &place));
    request(7).write(&mut client.input).unwrap();
    let writer = std::fs::OpenOptions::new().write(true).open(&pipe).unwrap();
    request(8).write(&mut client.input).unwrap();
    client.tell("$/cancelRequest", json!({ "id": 8 }));
    // This is more than a pipe holds, so what came before has been read.
    Message::from(Notification::new("$/padding".into(), [" ".repeat(1 << 20)])).write(&mut client.input).unwrap();
    std::fs::remove_file(&pipe).unwrap();
    drop(writer);
    let mut outcome = || client.response().response_result.map_err(|error| error.code);
    assert_eq!([outcome(), outcome()], [Ok(Value::Null), Err(-32800)]);
}

#[test]
fn places_are_in_utf16_with_any_line_ending_in_a_folder_of_any_name() {
    let folder = "my code #1 é%20/puppet-web";
    let site = Site::new(&[
        (&format!("{folder}/metadata.json"), r#"{"name": "acme-web", "version": "1.0.0", "dependencies": []}"#),
        (&format!("{folder}/manifests/tls.pp"), "\u{feff}/* 😀 */ class web::tls {\r\n}\r\n"),
    ]);
    let mut client = Client::new(&site, folder);
    let file = "manifests/init.pp";
    let findings = client.write(file, "class web {\r\n  notice('😀é') include web::tsl\r\n}\r\n");
    assert_eq!(findings, ["unknown-class 1:24-1:32"]);
    let edit = |start: u32, end: u32, text| json!({ "range": { "start": { "line": 1, "character": start }, "end": { "line": 1, "character": end } }, "text": text });
    assert_eq!(client.change(file, json!([edit(10, 12, "a")])), ["unknown-class 1:23-1:31"]);
    assert!(client.change(file, json!([edit(28, 999, "tl"), edit(30, 30, "s")])).is_empty());
    client.write(file, "\u{feff}class web { include web::tls }");
    let found = client.at("definition", file, "web::tl^s");
    assert_eq!(client.file(&found[0]["uri"]), "manifests/tls.pp");
    assert_eq!(super::client::range(&found[0]["range"]), "0:15-0:23");
}

#[test]
fn every_request_has_an_answer_at_every_stage_of_typing() {
    let site = repository();
    let mut client = Client::new(&site, "repo");
    let code = "class role::front(Web::Port $é = 1) inherits web {\r\n class { 'web': port => \"${[$web::user]}😀\" }\n \
                $a.each |$b| { epp('web/main.epp', {'port' => @(\"E\")})\n$b\nE\n}}";
    for (end, _) in code.char_indices() {
        client.write(ROLE, &code[..end]);
        for method in ["completion", "hover", "definition", "references", "codeAction"] {
            client.at(method, ROLE, &format!("{}^", &code[..end]));
        }
    }
    assert_eq!(client.ask("shutdown", Value::Null), Ok(Value::Null));
}
