//! The life of a session, and the order of its work.
//!
//! All messages that wait are handled before any document is checked. So a burst of edits costs one check, and a
//! request that is cancelled before its turn costs nothing.

use std::collections::VecDeque;
use std::io::{ErrorKind, stdin, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use kukla_model::Map;
use kukla_model::settings::Settings;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use lsp_types::{
    Diagnostic, DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    PublishDiagnosticsParams, TextDocumentSyncKind, Uri,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::document::{Document, path_of};
use super::findings::Findings;
use super::workspace::Workspace;
use crate::validate::on_all_cores;

/// How often an idle server looks for changes on disk.
const IDLE: Duration = Duration::from_millis(250);
/// Where the kernel reports no changes, a look compares all timestamps. The next is this many times as long away.
const PAUSE_FACTOR: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    phase: Phase,
    can_move_files: bool,
    workspace: Workspace,
    /// The documents to check, from the back.
    unchecked: Vec<PathBuf>,
    /// For each document that has not changed since.
    published: Map<PathBuf, Vec<Diagnostic>>,
    next_look: Instant,
}

/// Serves an editor on standard input and output, until it says `exit` or goes away.
pub fn serve(settings: Arc<Settings>) -> Result<ExitCode> {
    let inbox = read_messages()?;
    on_all_cores(move || {
        let mut server = Server {
            phase: Phase::Starting,
            can_move_files: false,
            workspace: Workspace::new(settings),
            unchecked: Vec::new(),
            published: Map::default(),
            next_look: Instant::now(),
        };
        server.run(&inbox)?;
        Ok(if server.phase == Phase::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })?
}

/// Reads ahead of the work, so that a cancellation can overtake its request.
fn read_messages() -> Result<Receiver<Message>> {
    let (sender, receiver) = channel();
    std::thread::Builder::new().name("editor".into()).spawn(move || {
        loop {
            match Message::read(&mut stdin().lock()).map(|message| message.map(|it| sender.send(it).is_ok())) {
                Ok(Some(true)) => {}
                // The error quotes the message, which may hold secrets.
                Err(error) if error.kind() == ErrorKind::InvalidData => tracing::warn!("skipped a malformed message"),
                _ => return,
            }
        }
    })?;
    Ok(receiver)
}

fn send(message: impl Into<Message>) -> Result<()> {
    Ok(message.into().write(&mut stdout().lock())?)
}

fn publish(uri: Uri, version: Option<i32>, diagnostics: Vec<Diagnostic>) -> Result<()> {
    let diagnostics = PublishDiagnosticsParams { uri, version, diagnostics };
    send(Notification::new("textDocument/publishDiagnostics".into(), diagnostics))
}

impl Server {
    fn run(&mut self, inbox: &Receiver<Message>) -> Result<()> {
        let mut queue = VecDeque::new();
        loop {
            let patience = if queue.is_empty() && self.unchecked.is_empty() { IDLE } else { Duration::ZERO };
            match inbox.recv_timeout(patience) {
                Ok(Message::Notification(it)) if it.method == "$/cancelRequest" => cancel(&mut queue, &it.params)?,
                Ok(message) => queue.push_back(message),
                Err(RecvTimeoutError::Disconnected) if queue.is_empty() => return Ok(()),
                Err(_) => match queue.pop_front() {
                    Some(Message::Request(request)) => self.respond(request)?,
                    Some(Message::Notification(it)) if it.method == "exit" => return Ok(()),
                    Some(Message::Notification(it)) if self.phase == Phase::Serving => self.note(it)?,
                    Some(_) => {}
                    None => self.check_next()?,
                },
            }
        }
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Result<()> {
        self.look_at_disk();
        let answer = self.guarded(|server| server.answer(&method, params));
        let failure = || Err(refusal(ErrorCode::InternalError, "this is a bug in kukla; its log has more"));
        send(Response { id, response_result: answer.unwrap_or_else(failure) })
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        let workspace = &mut self.workspace;
        match (self.phase, method) {
            (Phase::Starting, "initialize") => Ok(self.initialize(&params)),
            (Phase::Starting, _) => Err(refusal(ErrorCode::ServerNotInitialized, "`initialize` must come first")),
            (Phase::ShutDown, _) => Err(refusal(ErrorCode::InvalidRequest, "the server has been shut down")),
            (_, "initialize") => Err(refusal(ErrorCode::InvalidRequest, "the server is initialized already")),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                self.workspace.documents.clear();
                Ok(Value::Null)
            }
            (_, "textDocument/definition") => typed(params, |it| workspace.definition(it)),
            (_, "textDocument/references") => typed(params, |it| workspace.references(it)),
            (_, "textDocument/hover") => typed(params, |it| workspace.hover(it)),
            (_, "textDocument/completion") => typed(params, |it| workspace.completion(it)),
            (_, "completionItem/resolve") => typed(params, |it| workspace.document_completion(it)),
            (_, "textDocument/codeAction") => typed(params, |it| {
                let mut actions = workspace.code_actions(it);
                actions.retain(|it| self.can_move_files || it.edit.as_ref().is_some_and(|it| it.changes.is_some()));
                actions
            }),
            _ => Err(refusal(ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let operations = &params["capabilities"]["workspace"]["workspaceEdit"]["resourceOperations"];
        self.can_move_files = operations.as_array().is_some_and(|operations| operations.contains(&json!("rename")));
        self.phase = Phase::Serving;
        json!({
            "serverInfo": { "name": "kukla", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "textDocumentSync": { "openClose": true, "change": TextDocumentSyncKind::Incremental, "save": true },
                "definitionProvider": true,
                "referencesProvider": true,
                "hoverProvider": true,
                "completionProvider": { "triggerCharacters": ["$", ":", ".", "/"], "resolveProvider": true },
                "codeActionProvider": true,
            },
        })
    }

    fn note(&mut self, Notification { method, params }: Notification) -> Result<()> {
        let outcome = match method.as_str() {
            "textDocument/didOpen" => from_value(params).map(|it| self.open(it)),
            "textDocument/didChange" => from_value(params).map(|it| self.change(it)),
            "textDocument/didClose" => match from_value(params) {
                Ok(closed) => return self.close(closed),
                Err(error) => Err(error),
            },
            "textDocument/didSave" => from_value(params).map(|it| self.save(it)),
            _ => Ok(()),
        };
        if outcome.is_err() {
            tracing::warn!("skipped a malformed `{method}`");
        }
        Ok(())
    }

    fn open(&mut self, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
        let Some(path) = path_of(&text_document.uri) else { return };
        self.workspace.documents.insert(path.clone(), Document::new(&path, text_document));
        self.check_all_after(path);
    }

    fn change(&mut self, DidChangeTextDocumentParams { text_document, content_changes }: DidChangeTextDocumentParams) {
        let Some(path) = path_of(&text_document.text_document_identifier.uri) else { return };
        let Some(document) = self.workspace.documents.get_mut(&path) else { return };
        document.change(text_document.version, content_changes);
        self.check_all_after(path);
    }

    /// The files that say where the modules are count only as they are on disk.
    fn save(&mut self, saved: lsp_types::DidSaveTextDocumentParams) {
        if path_of(&saved.text_document.uri).is_some_and(|path| kukla_compiler::loader::decides_layout(&path)) {
            self.workspace.forget_all();
        }
        self.check_all();
    }

    fn close(&mut self, DidCloseTextDocumentParams { text_document }: DidCloseTextDocumentParams) -> Result<()> {
        let Some(path) = path_of(&text_document.uri) else { return Ok(()) };
        self.workspace.documents.shift_remove(&path);
        self.published.swap_remove(&path);
        self.check_all();
        publish(text_document.uri, None, Vec::new())
    }

    /// Any document may use what another defines.
    fn check_all(&mut self) {
        let (changed, others): (Vec<_>, Vec<_>) =
            self.workspace.documents.keys().cloned().partition(|path| !self.published.contains_key(path));
        self.unchecked = [others, changed].concat();
    }

    fn check_all_after(&mut self, changed: PathBuf) {
        self.published.swap_remove(&changed);
        self.check_all();
    }

    fn check_next(&mut self) -> Result<()> {
        self.look_at_disk();
        let Some(path) = self.unchecked.pop() else { return Ok(()) };
        let diagnostics = self.guarded(|server| Some(Findings::of(&mut server.workspace, &path)?.diagnostics()));
        let (Some(Some(diagnostics)), Some(document)) = (diagnostics, self.workspace.documents.get(&path)) else {
            return Ok(());
        };
        if self.published.insert(path, diagnostics.clone()).as_ref() != Some(&diagnostics) {
            publish(document.uri.clone(), Some(document.version), diagnostics)?;
        }
        Ok(())
    }

    fn look_at_disk(&mut self) {
        let start = Instant::now();
        if start < self.next_look {
            return;
        }
        if self.workspace.forget_outdated() {
            self.check_all();
        } else {
            self.next_look = start + start.elapsed() * PAUSE_FACTOR;
        }
    }

    /// A bug must not cost the user their session.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(|| work(self))).inspect_err(|_| self.workspace.forget_all()).ok()
    }
}

/// A request that has been answered needs nothing more.
fn cancel(queue: &mut VecDeque<Message>, params: &Value) -> Result<()> {
    let Ok(id) = from_value::<RequestId>(params["id"].clone()) else { return Ok(()) };
    let index = queue.iter().position(|message| matches!(message, Message::Request(request) if request.id == id));
    match index.and_then(|index| queue.remove(index)) {
        Some(_) => send(Response { id, response_result: Err(refusal(ErrorCode::RequestCanceled, "cancelled")) }),
        None => Ok(()),
    }
}

fn typed<P: DeserializeOwned, R: Serialize>(params: Value, run: impl FnOnce(P) -> R) -> Result<Value, ResponseError> {
    let params = from_value(params).map_err(|error| refusal(ErrorCode::InvalidParams, error))?;
    serde_json::to_value(run(params)).map_err(|error| refusal(ErrorCode::InternalError, error))
}

fn refusal(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}
