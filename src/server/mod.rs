//! The language server: diagnostics on unsaved text, and quick fixes.

mod convert;
mod transport;
mod workspace;

use std::sync::mpsc::TryRecvError;

use lsp_server::{ErrorCode, Message, Notification, Request};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, Exit, Initialized, LogMessage, Notification as Notice, PublishDiagnostics,
    ShowMessage,
};
use lsp_types::request::{
    CodeActionRequest, HoverRequest, Initialize, RegisterCapability, Request as _, Shutdown,
};
use lsp_types::{CodeActionKind, MessageType, Range, TextDocumentContentChangeEvent};
use serde::Deserialize;
use serde_json::{Value, from_value, json};

use transport::{Refusal, error, send};
use workspace::Workspace;

/// Serves until `exit` or the end of the input. False for an `exit` without `shutdown`.
pub fn run() -> bool {
    let (incoming, mut server) = (transport::incoming(), Server::default());
    loop {
        // Checking only while no message waits makes a burst of keystrokes cost one check.
        let next = match incoming.try_recv() {
            Err(TryRecvError::Empty) if server.stage == Stage::Running && server.publish_next() => {
                continue;
            }
            waiting => waiting.or_else(|_| incoming.recv()),
        };
        match next {
            Ok(Ok(Message::Request(request))) => send(server.answer(request)),
            Ok(Ok(Message::Notification(notice))) if notice.method == Exit::METHOD => {
                return server.stage == Stage::ShutDown;
            }
            Ok(Ok(Message::Notification(notice))) if server.stage == Stage::Running => {
                if let Err(why) = server.take_notice(notice) {
                    let message = format!("a notification was not understood: {why}");
                    notify::<LogMessage>(json!({"type": MessageType::WARNING, "message": message}));
                }
            }
            Ok(Ok(_)) => {}
            Ok(Err(Refusal(response))) => send(response),
            Err(_) => return true,
        }
    }
}

#[derive(Default)]
struct Server {
    stage: Stage,
    /// The client can tell of changes to files.
    can_watch: bool,
    workspace: Workspace,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Starting,
    Running,
    ShutDown,
}

/// The fields that are used of every message about a document. A URI stays as the client spelt it,
/// since some leave characters such as `[` unescaped.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentParams {
    text_document: DocumentFields,
    #[serde(default)]
    content_changes: Vec<TextDocumentContentChangeEvent>,
    #[serde(default)]
    range: Range,
    #[serde(default)]
    position: lsp_types::Position,
}

#[derive(Deserialize)]
struct DocumentFields {
    uri: String,
    version: Option<i64>,
    text: Option<String>,
}

impl Server {
    fn answer(&mut self, Request { id, method, params }: Request) -> Value {
        let result = match (self.stage, method.as_str()) {
            (Stage::Starting, Initialize::METHOD) => Ok(self.initialize(&params)),
            (Stage::Starting, _) => Err((ErrorCode::ServerNotInitialized, "too early".into())),
            (Stage::ShutDown, _) => Err((ErrorCode::InvalidRequest, "it has shut down".into())),
            (_, Initialize::METHOD) => Err((ErrorCode::InvalidRequest, "it has started".into())),
            (_, Shutdown::METHOD) => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, CodeActionRequest::METHOD) => {
                self.actions(params).map_err(|why| (ErrorCode::InvalidParams, why.to_string()))
            }
            (_, HoverRequest::METHOD) => {
                self.hover(params).map_err(|why| (ErrorCode::InvalidParams, why.to_string()))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("no `{method}`"))),
        };
        match result {
            Ok(result) => json!({"id": id, "result": result}),
            Err((code, message)) => error(id, code, message),
        }
    }

    fn initialize(&mut self, client: &Value) -> Value {
        let watches = "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration";
        self.can_watch = client.pointer(watches) == Some(&Value::Bool(true));
        self.stage = Stage::Running;
        let capabilities = json!({
            "textDocumentSync": {"openClose": true, "change": 1, "save": true},
            "hoverProvider": true,
            "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX]},
        });
        let info = json!({"name": "acclint", "version": env!("CARGO_PKG_VERSION")});
        json!({"capabilities": capabilities, "serverInfo": info})
    }

    fn take_notice(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<()> {
        match method.as_str() {
            Initialized::METHOD if std::mem::take(&mut self.can_watch) => watch_settings(),
            DidOpenTextDocument::METHOD | DidChangeTextDocument::METHOD => {
                let DocumentParams { text_document, mut content_changes, .. } = from_value(params)?;
                let DocumentFields { uri, version, text } = text_document;
                if let Some(text) = content_changes.pop().map(|change| change.text).or(text) {
                    self.workspace.edit(uri, version, &text);
                }
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<DocumentParams>(params)?.text_document.uri;
                self.workspace.close(&uri);
                notify::<PublishDiagnostics>(json!({"uri": uri, "diagnostics": []}));
            }
            DidSaveTextDocument::METHOD | DidChangeWatchedFiles::METHOD => self.workspace.reload(),
            _ => {}
        }
        Ok(())
    }

    fn actions(&mut self, params: Value) -> serde_json::Result<Value> {
        // The empty kind is the root of all kinds.
        let includes_fixes = |kind: &Value| kind == CodeActionKind::QUICKFIX.as_str() || kind == "";
        let only = params.pointer("/context/only").and_then(Value::as_array);
        if only.is_some_and(|kinds| !kinds.is_empty() && !kinds.iter().any(includes_fixes)) {
            return Ok(json!([]));
        }
        let DocumentParams { text_document, range, .. } = from_value(params)?;
        while self.workspace.is_stale(&text_document.uri) && self.publish_next() {}
        Ok(json!(self.workspace.actions(&text_document.uri, range)))
    }

    fn hover(&mut self, params: Value) -> serde_json::Result<Value> {
        let DocumentParams { text_document, position, .. } = from_value(params)?;
        let story = self.workspace.story(&text_document.uri, position);
        Ok(json!(story.map(|it| json!({"contents": {"kind": "markdown", "value": it}}))))
    }

    /// Checks one stale document, and says whether there was one.
    fn publish_next(&mut self) -> bool {
        let Some((diagnostics, news)) = self.workspace.check_next() else { return false };
        notify::<PublishDiagnostics>(diagnostics);
        if let Some(trouble) = news {
            let message = format!("acclint: {trouble}");
            notify::<ShowMessage>(json!({"type": MessageType::ERROR, "message": message}));
        }
        true
    }
}

fn watch_settings() {
    let watchers = [json!({"globPattern": format!("**/{}", crate::source::FILE_NAME)})];
    let watch = json!({
        "id": "settings",
        "method": DidChangeWatchedFiles::METHOD,
        "registerOptions": {"watchers": watchers},
    });
    let params = json!({"registrations": [watch]});
    send(json!({"id": 0, "method": RegisterCapability::METHOD, "params": params}));
}

fn notify<N: Notice>(params: Value) {
    send(json!({"method": N::METHOD, "params": params}));
}
