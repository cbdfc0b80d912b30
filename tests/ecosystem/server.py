"""Times the language server's answer to an edit, beside a whole run on the same code."""

import json
import statistics
import subprocess
import time
from argparse import Namespace
from pathlib import Path
from typing import IO, Any

import sources
import speed
import tool

EDITS = 11
WHOLE_RUNS = 3


def send(pipe: IO[bytes], **message: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    pipe.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    header = pipe.readline()
    if not header:
        raise tool.ToolError("the server stopped")
    pipe.readline()
    return json.loads(pipe.read(int(header.split(b":")[1])))


def edit_seconds(binary: Path, path: Path) -> float:
    """The median time from an edit, which adds a first line, to its diagnostics."""
    text, seconds = path.read_text(errors="replace"), []
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "server"], stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        send(server.stdin, id=0, method="initialize", params={"capabilities": {}})
        receive(server.stdout)
        send(server.stdin, method="initialized", params={})
        opened = {"uri": path.as_uri(), "languageId": "fortran", "version": 0, "text": text}
        send(server.stdin, method="textDocument/didOpen", params={"textDocument": opened})
        receive(server.stdout)
        for version in range(1, EDITS + 1):
            text = "! edit\n" + text
            document = {"uri": path.as_uri(), "version": version}
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            start = time.perf_counter()
            send(server.stdin, method="textDocument/didChange", params=change)
            if receive(server.stdout)["params"].get("version") != version:
                raise tool.ToolError("the server did not answer an edit with its diagnostics")
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def score(options: Namespace) -> bool:
    row = sources.manifest(options.data, options.only)[0]
    with sources.checkout(options.clones, row["repo"], row["commit"]) as root:
        command = [str(options.bin), "check", "--format", "concise", "."]
        whole = statistics.median(speed.measure(command, root)[0] for _ in range(WHOLE_RUNS))
        edit = edit_seconds(options.bin, root / speed.typical_file(root))
    print(f"{row['repo']}: whole run {whole:.2f} s, edit {edit:.3f} s, ratio {whole / edit:.0f}")
    return bool(whole / edit >= options.at_least)
