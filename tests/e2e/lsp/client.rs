//! The least of an editor. Files are named from one folder, and `^` in a piece of their text is the cursor.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::support::{Site, wait_until};

pub struct Client {
    server: Child,
    pub input: ChildStdin,
    output: BufReader<ChildStdout>,
    folder: PathBuf,
    texts: HashMap<String, String>,
    /// By URI.
    published: HashMap<String, Value>,
    serial: i32,
}

impl Client {
    pub fn new(site: &Site, folder: &str) -> Self {
        let mut client = Self::uninitialized(site, folder);
        let capabilities = json!({ "workspace": { "workspaceEdit": { "resourceOperations": ["rename"] } } });
        client.ask("initialize", json!({ "capabilities": capabilities })).unwrap();
        client.tell("initialized", json!({}));
        client
    }

    pub fn uninitialized(site: &Site, folder: &str) -> Self {
        let mut command = site.kukla(&["lsp", &format!("--vardir={}", site.path("var").display())]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (texts, published) = Default::default();
        Self { server, input, output, folder: site.path(folder), texts, published, serial: 0 }
    }

    /// With more escapes than the server would write.
    pub fn uri(&self, file: &str) -> String {
        let path = self.folder.join(file);
        let escape = |part| percent_encoding::utf8_percent_encode(part, percent_encoding::NON_ALPHANUMERIC).to_string();
        format!("file://{}", path.to_str().unwrap().split('/').map(escape).collect::<Vec<_>>().join("/"))
    }

    pub fn file(&self, uri: &Value) -> String {
        let path = percent_encoding::percent_decode_str(uri.as_str().unwrap()).decode_utf8().unwrap();
        path.replace(&format!("file://{}", self.folder.join("").display()), "")
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    /// The result, or the error's code.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        self.serial += 1;
        Message::from(Request::new(self.serial.into(), method.into(), params)).write(&mut self.input).unwrap();
        let response = self.response();
        assert_eq!(response.id, self.serial.into());
        response.response_result.map_err(|error| error.code)
    }

    pub fn response(&mut self) -> Response {
        std::iter::repeat_with(|| self.read()).flatten().next().unwrap()
    }

    fn read(&mut self) -> Option<Response> {
        match Message::read(&mut self.output).unwrap().expect("the server has ended") {
            Message::Response(response) => return Some(response),
            Message::Notification(Notification { params, .. }) => {
                self.published.insert(params["uri"].as_str().unwrap().into(), params)
            }
            Message::Request(request) => panic!("the server asked for {}", request.method),
        };
        None
    }

    pub fn open(&mut self, file: &str) -> Vec<String> {
        self.write(file, &std::fs::read_to_string(self.folder.join(file)).unwrap())
    }

    /// Opens a file with this text or changes it to that, and gives its findings.
    pub fn write(&mut self, file: &str, text: &str) -> Vec<String> {
        if self.texts.insert(file.into(), text.into()).is_some() {
            return self.change(file, json!([{ "text": text }]));
        }
        self.serial += 1;
        let document = json!({ "uri": self.uri(file), "languageId": "puppet", "version": self.serial, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
        self.latest_findings(file)
    }

    pub fn change(&mut self, file: &str, changes: Value) -> Vec<String> {
        self.serial += 1;
        let document = json!({ "uri": self.uri(file), "version": self.serial });
        self.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
        self.latest_findings(file)
    }

    pub fn close(&mut self, file: &str) {
        self.texts.remove(file);
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    fn latest_findings(&mut self, file: &str) -> Vec<String> {
        while self.published.get(&self.uri(file)).is_none_or(|it| it["version"] != self.serial) {
            self.read();
        }
        self.findings(file)
    }

    /// Each as its rule and its range.
    fn findings(&self, file: &str) -> Vec<String> {
        self.diagnostics(file).iter().map(|it| format!("{} {}", text(&it["code"]), range(&it["range"]))).collect()
    }

    pub fn diagnostics(&self, file: &str) -> &[Value] {
        self.published[&self.uri(file)]["diagnostics"].as_array().unwrap()
    }

    /// For what follows from a change elsewhere. The server does not know this request, so it prompts nothing.
    #[track_caller]
    pub fn await_findings(&mut self, file: &str, expected: &[&str]) {
        wait_until(&format!("{expected:?} in {file}"), || {
            self.ask("test/ping", Value::Null).unwrap_err();
            (self.findings(file) == expected).then_some(())
        });
    }

    #[track_caller]
    pub fn at(&mut self, method: &str, file: &str, piece: &str) -> Value {
        if !self.texts.contains_key(file) {
            self.open(file);
        }
        let whole = &self.texts[file];
        let before = &whole[..whole.find(&piece.replace('^', "")).expect(piece) + piece.find('^').unwrap()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": before.matches('\n').count(), "character": character });
        let params = json!({
            "textDocument": { "uri": self.uri(file) },
            "position": position,
            "range": { "start": position, "end": position },
            "context": { "includeDeclaration": false, "diagnostics": [], "triggerKind": 1 },
        });
        self.ask(&format!("textDocument/{method}"), params).unwrap()
    }

    /// Each as its file and its line, counted from 1.
    pub fn places(&mut self, method: &str, file: &str, piece: &str) -> Vec<String> {
        let found = self.at(method, file, piece);
        let line = |it: &Value| it["range"]["start"]["line"].as_u64().unwrap() + 1;
        let places = found.as_array().into_iter().flatten().map(|it| format!("{}:{}", self.file(&it["uri"]), line(it)));
        itertools::sorted(places).collect()
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn range(range: &Value) -> String {
    let (start, end) = (&range["start"], &range["end"]);
    format!("{}:{}-{}:{}", start["line"], start["character"], end["line"], end["character"])
}
