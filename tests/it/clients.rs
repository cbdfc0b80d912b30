//! The files in `editors/` and the pre-commit hook, with the real programs that read them.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{ACROSS_FILES, BINARY, FAULTY, Project, Run, installed, repaired, repository};

/// A program that finds this build of acclint on its `PATH`, and none of the user's settings.
fn client(project: &Project, program: &str) -> Command {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let own = Path::new(BINARY).parent().unwrap().to_path_buf();
    let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited)));
    let mut command = project.command(program);
    command.env("PATH", path.unwrap()).stdin(Stdio::null());
    for name in ["PRE_COMMIT_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"] {
        command.env(name, project.root().join(".state"));
    }
    command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE");
    command
}

fn git(project: &Project, args: &[&str]) -> Run {
    let author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    Run::of(client(project, "git").args(author).args(args))
}

fn commit(project: &Project) -> Run {
    git(project, &["add", "--all"]).exits(0);
    git(project, &["commit", "--message", "change"])
}

/// The hook `acclint` differs only in that pre-commit builds it first, which takes minutes.
#[test]
fn pre_commit_refuses_a_faulty_commit_and_passes_the_repaired_one() {
    if !installed("pre-commit") || !installed("git") {
        return;
    }
    let hooks = Project::copy_of(&repository(".pre-commit-hooks.yaml"));
    git(&hooks, &["init"]).exits(0);
    commit(&hooks).exits(0);
    let revision = git(&hooks, &["rev-parse", "HEAD"]).stdout;
    let url = format!("file://{}", hooks.root().display());
    let config = json!({"repos": [{"repo": url, "rev": revision.trim(), "hooks": [{"id": "acclint-system"}]}]});

    let project = Project::with(&[
        (".pre-commit-config.yaml", &config.to_string()),
        (".gitignore", ".state"),
    ]);
    project.write("acclint.toml", "exclude = ['vendor']");
    project.write("vendor/old.f90", FAULTY);
    git(&project, &["init"]).exits(0);
    Run::of(client(&project, "pre-commit").arg("install")).exits(0);
    let names = ["a.cuf", "b.f", "c.F"];
    names.iter().for_each(|name| project.write(name, FAULTY));
    commit(&project).exits(1).says("a.cuf:11:5").says("b.f:11:5").says("c.F:11:5").says("Found 3 ");
    names.iter().for_each(|name| project.write(name, repaired()));
    commit(&project).exits(0).says("Passed");
}

#[test]
fn vim_jumps_to_findings_with_its_default_format_and_with_ours() {
    if !installed("vim") {
        return;
    }
    let project = Project::with(&[("src/a.f90", FAULTY)]);
    let ours =
        format!("set runtimepath+={} | compiler acclint", repository("editors/vim").display());
    let list = "call writefile(map(filter(getqflist(), 'v:val.valid'), \
                'join([bufname(v:val.bufnr), v:val.lnum, v:val.col])'), 'list')";
    for setup in [r"set makeprg=acclint\ --format\ concise", &ours] {
        project.write("list", "");
        let commands = [setup, "silent make", list, "quitall!"].map(|command| ["-c", command]);
        Run::of(
            client(&project, "vim")
                .args(["-es", "-N", "-u", "NONE", "-i", "NONE"])
                .args(commands.concat()),
        );
        assert_eq!(project.read("list"), "src/a.f90 11 5\n", "{setup}");
    }
}

#[test]
fn neovim_shows_and_fixes_a_fault_in_unsaved_text() {
    if !installed("nvim") {
        return;
    }
    let project = Project::with(&[("a.f90", &repaired())]);
    let unsaved = FAULTY.replace("    tmp(1) =", "    f(i) = len('é😀'); tmp(1) =");
    project.write("unsaved.txt", &unsaved);
    let mut nvim = client(&project, "nvim");
    nvim.args(["--clean", "--headless", "-l"]).arg(repository("tests/it/neovim.lua"));
    Run::of(nvim.arg(repository("editors/neovim"))).exits(0);
    let seen: Value = serde_json::from_str(&project.read("seen.json")).unwrap();
    let column = unsaved.lines().nth(10).unwrap().find("tmp").unwrap();
    assert_eq!(
        seen["diagnostics"],
        json!([{"code": "missing-private", "line": 10, "byte": column}])
    );
    assert_eq!(seen["text"], unsaved.replace("copyout(f)", "copyout(f) private(tmp)"));
}

/// Runs the server on a whole conversation, and returns what it sent.
fn converse(project: &Project, messages: &[(&str, Value)]) -> Vec<Value> {
    let opening = [("initialize", json!({"capabilities": {}})), ("initialized", json!({}))];
    let closing = [("shutdown", Value::Null), ("exit", Value::Null)];
    let frame = |(id, (method, params)): (usize, &(&str, Value))| {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.contains("/did") && !["initialized", "exit"].contains(method) {
            message["id"] = json!(id);
        }
        let body = message.to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    let input: String =
        opening.iter().chain(messages).chain(&closing).enumerate().map(frame).collect();
    let output = project.run_with_input(&["server"], &input).exits(0).stdout;
    let bodies = output.split("Content-Length: ").filter_map(|part| part.split_once("\r\n\r\n"));
    bodies.map(|(_, body)| serde_json::from_str(body).unwrap()).collect()
}

/// Opens a document and asks for its actions, which makes the server check it before it answers.
fn open(project: &Project, name: &str, text: &str) -> [(&'static str, Value); 2] {
    let uri = format!("file://{}/{}", project.root().display(), name.replace(' ', "%20"));
    let document = json!({"uri": uri, "languageId": "cuda", "version": 1, "text": text});
    let start = json!({"line": 0, "character": 0});
    let (range, context) = (json!({"start": start, "end": start}), json!({"diagnostics": []}));
    [
        ("textDocument/didOpen", json!({"textDocument": document})),
        (
            "textDocument/codeAction",
            json!({"textDocument": {"uri": uri}, "range": range, "context": context}),
        ),
    ]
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
    let odd = [("textDocument/didOpen", json!(7)), ("textDocument/hover", json!({}))];
    let sent =
        Value::from(converse(&project, &[odd, open(&project, "new file.f90", FAULTY)].concat()));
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
