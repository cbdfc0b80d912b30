//! The language server: diagnostics on unsaved text, and quick fixes.

mod convert;
mod workspace;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, Exit, LogMessage, Notification as Notice, PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{CodeActionRequest, RegisterCapability, Request as _};
use lsp_types::{
    CodeActionParams, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, LogMessageParams, MessageType, PublishDiagnosticsParams,
    ShowMessageParams,
};
use serde_json::{Value, from_value, json};

use workspace::Workspace;

pub fn run() -> Result<(), String> {
    let (connection, threads) = Connection::stdio();
    let mut server = Server { connection, workspace: Workspace::default(), last_complaint: None };
    server.initialize().map_err(|error| format!("language server: {error}"))?;
    server.serve()?;
    drop(server);
    threads.join().map_err(|error| format!("language server: {error}"))
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    last_complaint: Option<String>,
}

impl Server {
    fn initialize(&self) -> Result<(), lsp_server::ProtocolError> {
        let (id, client) = self.connection.initialize_start()?;
        let capabilities = json!({
            "textDocumentSync": {"openClose": true, "change": 1, "save": true},
            "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        });
        let info = json!({"name": "acclint", "version": env!("CARGO_PKG_VERSION")});
        self.connection
            .initialize_finish(id, json!({"capabilities": capabilities, "serverInfo": info}))?;
        let watches = "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration";
        if client.pointer(watches) == Some(&Value::Bool(true)) {
            let watchers = [json!({"globPattern": format!("**/{}", crate::source::FILE_NAME)})];
            let watch = json!({
                "id": "settings",
                "method": DidChangeWatchedFiles::METHOD,
                "registerOptions": {"watchers": watchers},
            });
            let params = json!({"registrations": [watch]});
            self.send(Request::new(0.into(), RegisterCapability::METHOD.into(), params));
        }
        Ok(())
    }

    /// Checks only while no message waits, so that a burst of keystrokes costs one check.
    fn serve(&mut self) -> Result<(), String> {
        loop {
            while self.connection.receiver.is_empty() && self.publish_next() {}
            match self.connection.receiver.recv() {
                Ok(Message::Request(request)) => {
                    if self.connection.handle_shutdown(&request).map_err(|e| e.to_string())? {
                        return Ok(());
                    }
                    let response = self.answer(request);
                    self.send(response);
                }
                Ok(Message::Notification(notice)) if notice.method == Exit::METHOD => return Ok(()),
                Ok(Message::Notification(notice)) => {
                    if let Err(error) = self.take_notice(notice) {
                        let message = format!("a notification was not understood: {error}");
                        self.notify::<LogMessage>(LogMessageParams {
                            typ: MessageType::WARNING,
                            message,
                        });
                    }
                }
                Ok(Message::Response(_)) => {}
                Err(_) => return Ok(()),
            }
        }
    }

    fn take_notice(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<()> {
        match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let document = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.edit(document.uri, document.version, &document.text);
            }
            DidChangeTextDocument::METHOD => {
                let params: DidChangeTextDocumentParams = from_value(params)?;
                let document = params.text_document;
                if let Some(change) = params.content_changes.last() {
                    self.workspace.edit(document.uri, document.version, &change.text);
                }
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri;
                self.workspace.close(&uri);
                self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                    uri,
                    Vec::new(),
                    None,
                ));
            }
            DidSaveTextDocument::METHOD | DidChangeWatchedFiles::METHOD => self.workspace.reload(),
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        if method != CodeActionRequest::METHOD {
            return Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("no `{method}`"),
            );
        }
        match from_value::<CodeActionParams>(params) {
            Ok(params) => {
                while self.workspace.is_stale(&params.text_document.uri) && self.publish_next() {}
                Response::new_ok(
                    id,
                    self.workspace.actions(&params.text_document.uri, params.range),
                )
            }
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    /// Checks one stale document, and says whether there was one.
    fn publish_next(&mut self) -> bool {
        let Some((diagnostics, trouble)) = self.workspace.check_next() else { return false };
        self.notify::<PublishDiagnostics>(diagnostics);
        if let Some(why) = trouble.as_ref().filter(|_| trouble != self.last_complaint) {
            let message = format!("acclint: {why}");
            self.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::ERROR, message });
            self.last_complaint = trouble;
        }
        true
    }

    fn notify<N: Notice>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.into(), params));
    }

    /// If the client has gone, the next attempt to receive ends the server.
    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }
}
