//! The language server, through its standard input and output.

use serde_json::{Value, json};

use crate::support::{ACROSS_FILES, FAULTY, Project, repaired};

type Message = (&'static str, Value);

fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Each request has its position as its id.
fn frames(messages: &[Message]) -> String {
    let frame = |(id, (method, params)): (usize, &Message)| {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.contains("/did") && !["initialized", "exit"].contains(method) {
            message["id"] = json!(id);
        }
        framed(&message.to_string())
    };
    messages.iter().enumerate().map(frame).collect()
}

fn opening() -> String {
    frames(&[("initialize", json!({"capabilities": {}})), ("initialized", json!({}))])
}

const SHUTDOWN: Message = ("shutdown", Value::Null);
const EXIT: Message = ("exit", Value::Null);

/// What the server sends in return for `input`, before it ends with `status`.
#[track_caller]
fn replies(project: &Project, input: &str, status: i32) -> Vec<Value> {
    let output = project.run_with_input(&["server"], input).exits(status).stdout;
    let bodies = output.split("Content-Length: ").filter_map(|part| part.split_once("\r\n\r\n"));
    bodies.map(|(_, body)| serde_json::from_str(body).unwrap()).collect()
}

/// Runs the server on a whole conversation, and returns what it sent.
fn converse(project: &Project, messages: &[Message]) -> Vec<Value> {
    replies(project, &(opening() + &frames(messages) + &frames(&[SHUTDOWN, EXIT])), 0)
}

fn uri(project: &Project, name: &str) -> String {
    format!("file://{}/{}", project.root().display(), name.replace(' ', "%20"))
}

/// Opens a document and asks for its actions, which makes the server check it before it answers.
fn open(project: &Project, name: &str, text: &str) -> [Message; 2] {
    let uri = uri(project, name);
    let document = json!({"uri": uri, "languageId": "cuda", "version": 1, "text": text});
    let at = |line: u32| json!({"line": line, "character": 0});
    let (range, context) = (json!({"start": at(0), "end": at(99)}), json!({"diagnostics": []}));
    [
        ("textDocument/didOpen", json!({"textDocument": document})),
        (
            "textDocument/codeAction",
            json!({"textDocument": {"uri": uri}, "range": range, "context": context}),
        ),
    ]
}

/// How many diagnostics the document had last.
fn diagnostics(sent: &[Value], uri: &str) -> usize {
    let last = sent.iter().rfind(|it| it["params"]["uri"] == uri).unwrap();
    last["params"]["diagnostics"].as_array().unwrap().len()
}

/// How many actions each request for them got.
fn actions(sent: &[Value]) -> Vec<usize> {
    sent.iter().filter_map(|it| it["result"].as_array()).map(Vec::len).collect()
}

fn error_codes(sent: &[Value]) -> Vec<i64> {
    sent.iter().filter_map(|it| it["error"]["code"].as_i64()).collect()
}

#[test]
fn the_server_shows_a_finding_in_each_of_its_files() {
    let project = Project::with(&ACROSS_FILES);
    for ((name, text), (other, _)) in ACROSS_FILES.into_iter().zip(ACROSS_FILES.into_iter().rev()) {
        let sent = converse(&project, &open(&project, name, text));
        let diagnostic = &sent[1]["params"]["diagnostics"][0];
        assert_eq!(diagnostic["code"], "host-pointer-to-kernel", "{name}");
        assert!(diagnostic["relatedInformation"].to_string().contains(other), "{diagnostic}");
    }
}

#[test]
fn the_server_outlives_bad_settings_and_bad_messages() {
    let project = Project::with(&[("acclint.toml", "selct = []")]);
    let odd = [
        ("textDocument/didOpen", json!(7)),
        ("textDocument/hover", json!({})),
        ("textDocument/rename", json!({})),
    ];
    let sent = Value::from(converse(
        &project,
        &[&odd[..], &open(&project, "new file.f90", FAULTY)].concat(),
    ));
    for expected in ["was not understood", "-32601", "did you mean `select`?"] {
        assert!(sent.to_string().contains(expected), "{expected}: {sent}");
    }
}

#[test]
fn an_edit_to_an_included_file_reaches_the_file_that_includes_it() {
    let directive = "  !$acc parallel loop copyin(u) copyout(f)";
    let main = format!(
        "#include \"scratch.h\"\n{}",
        FAULTY.replace(directive, &format!("{directive} SCRATCH"))
    );
    let (sound, faulty) = ("#define SCRATCH private(tmp)\n", "#define SCRATCH\n");
    let project = Project::with(&[("a.F90", &main), ("scratch.h", sound)]);
    let ([header, _], [opened, ask]) =
        (open(&project, "scratch.h", sound), open(&project, "a.F90", &main));
    let document = json!({"uri": header.1["textDocument"]["uri"], "version": 2});
    let edit = (
        "textDocument/didChange",
        json!({"textDocument": document, "contentChanges": [{"text": faulty}]}),
    );
    let sent = converse(&project, &[header, opened, ask.clone(), edit, ask.clone()]);
    let of_main = sent.iter().filter(|it| it["params"]["uri"] == ask.1["textDocument"]["uri"]);
    let counts = of_main.map(|it| it["params"]["diagnostics"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(counts), [0, 1]);
}

#[test]
fn a_malformed_message_costs_only_itself() {
    let project = Project::with(&[]);
    let cases: [(String, &[i64]); 8] = [
        (framed("{abc}"), &[-32700]),
        (framed(""), &[-32700]),
        (framed(&"[".repeat(100_000)), &[-32700]),
        (framed("[1]"), &[-32600]),
        (framed(r#"{"id": 1.5, "method": "shutdown"}"#), &[-32600]),
        ("Content-Length: 2\r\n\r\n{\"too\": \"long\"}".into(), &[-32700]),
        ("Content-Length: many\r\n\r\n{}".into(), &[]),
        ("a stray line\n\n".into(), &[]),
    ];
    for (junk, codes) in cases {
        let input = opening() + &junk + &frames(&open(&project, "a.f90", FAULTY));
        let sent = replies(&project, &input, 0);
        assert_eq!((&error_codes(&sent)[..], actions(&sent)), (codes, vec![1]), "{junk:.60}");
    }
}

#[test]
fn half_of_a_utf16_pair_keeps_its_edit_and_its_width() {
    let project = Project::with(&[("a.f90", &repaired())]);
    let text = FAULTY.replace("    tmp(1) =", "f(i) = len('HALF\\ud83d'); tmp(1) =");
    let [opened, ask] = open(&project, "a.f90", &text.replace("HALF", "123456789012345678"));
    let halves = frames(&[opened, ask]).replace("123456789012345678", r"\ud83d\ud83d\ude00");
    let sent = replies(&project, &(opening() + &halves), 0);
    let start = &sent[1]["params"]["diagnostics"][0]["range"]["start"];
    assert_eq!(*start, json!({"line": 10, "character": "f(i) = len('123\\ud83d'); ".len()}));
}

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let project = Project::with(&[]);
    let ask = frames(&open(&project, "a.f90", FAULTY));
    let late_reply = framed(r#"{"jsonrpc": "2.0", "id": 0, "result": null}"#);
    let input = [&ask, &opening(), &frames(&[SHUTDOWN]), &late_reply, &ask, &frames(&[EXIT])];
    let sent = replies(&project, &input.map(String::as_str).concat(), 0);
    assert_eq!(error_codes(&sent), [-32002, -32600]);
    assert_eq!(sent.len(), 4);
    replies(&project, &(opening() + &frames(&[EXIT])), 1);
}

#[test]
fn actions_follow_the_kinds_asked_for_and_the_fixable_rules() {
    let project = Project::with(&[("inner/acclint.toml", "unfixable = ['missing-private']")]);
    let [opened, ask] = open(&project, "a.f90", FAULTY);
    let only = |kinds: Value| {
        let mut ask = ask.clone();
        ask.1["context"]["only"] = kinds;
        ask
    };
    let asks = [only(json!(["refactor", "quickfix"])), only(json!(["source.fixAll"]))];
    let messages = [&[opened][..], &asks, &open(&project, "inner/b.f90", FAULTY)].concat();
    let sent = converse(&project, &messages);
    assert_eq!(actions(&sent), [1, 0, 0]);
    assert_eq!(diagnostics(&sent, &uri(&project, "inner/b.f90")), 1);
}

#[test]
fn each_project_fails_by_itself_and_says_so_once() {
    let settings = [("p/acclint.toml", "selct = []"), ("q/acclint.toml", "baseline = 'gone.json'")];
    let project = Project::with(&settings);
    let names = ["p/a.f90", "good.f90", "q/a.f90", "p/b.f90", "q/b.f90"];
    let opened = names.map(|name| open(&project, name, FAULTY));
    let sent = converse(&project, &[opened.as_flattened(), &opened[1][1..]].concat());
    assert_eq!(names.map(|name| diagnostics(&sent, &uri(&project, name))), [0, 1, 0, 0, 0]);
    let shown = sent.iter().filter(|it| it["method"] == "window/showMessage");
    let shown: Vec<_> = shown.map(|it| it["params"]["message"].as_str().unwrap()).collect();
    assert!(matches!(shown[..], [p, q] if p.contains("selct") && q.contains("gone")), "{shown:?}");
}

#[test]
fn a_uri_that_is_not_escaped_is_understood_and_sent_back_as_it_came() {
    let project = Project::with(&[]);
    let (name, sent) = ("é[1].f90", converse(&project, &open(&project, "é[1].f90", FAULTY)));
    assert_eq!(diagnostics(&sent, &uri(&project, name)), 1);
    assert!(sent[2]["result"][0]["edit"]["changes"][uri(&project, name)].is_array());
}

#[test]
fn a_hover_tells_the_variables_story() {
    let project = Project::with(&[]);
    let text = "program p\nreal :: a(8)\n!$acc enter data copyin(a)\n!$acc kernels\na = 1\n!$acc end kernels\nprint *, a(1)\nend\n";
    let [opened, _] = open(&project, "p.f90", text);
    let at = |character| {
        let position = json!({"line": 6, "character": character});
        (
            "textDocument/hover",
            json!({"textDocument": {"uri": uri(&project, "p.f90")}, "position": position}),
        )
    };
    let sent = converse(&project, &[opened, at(9), at(2), at(99)]);
    let stories: Vec<_> =
        sent.iter().filter_map(|it| it["result"]["contents"]["value"].as_str()).collect();
    assert!(matches!(stories[..], [story] if story.contains("NOT FETCHED")), "{sent:?}");
}
