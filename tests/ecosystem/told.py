"""Plants missing updates and mappings in real codes, and asks `why` where the step belongs."""

import json
import random
import re
import subprocess
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import mutations
import slipped
import slips
import sources

PER_CODE = 2
END = re.compile(r"\s*(end\s+(subroutine|function|program)|contains\b)|}", re.IGNORECASE)
COMMENT = re.compile(r"\s*(!(?!\$acc)|//|/\*|#(?!\s*pragma))", re.IGNORECASE)
DIRECTIVE = re.compile(slips.ACC, re.IGNORECASE)
START = re.compile(rf"{slips.ACC}\s+(parallel|kernels|serial)", re.IGNORECASE)
MOVES = re.compile(rf"{slips.ACC}\s+(end\s+data|exit|update)", re.IGNORECASE)
MAPPED = re.compile(rf"\b(?:create|copyin|copyout|copy)\s*\({slips.NAMES}\)", re.IGNORECASE)
CONTINUED = re.compile(rf"(?:&[ \t]*|\\)?\n\s*!\$acc&|&[ \t]*\n{slips.ACC}|\\\n", re.IGNORECASE)
RUNTIME = re.compile(r"\bacc_\w+\s*\(", re.IGNORECASE)
# It writes part of the array, and so is not the line that fails.
RECEIVE = re.compile(r"\bmpi_irecv\s*\(", re.IGNORECASE)
MAIN = re.compile(r"^\s*(program\s+\w+|int\s+main\s*\()", re.IGNORECASE | re.MULTILINE)

Story = dict[str, Any]


class Trial(NamedTuple):
    path: str
    mutation: mutations.Mutation
    name: str
    # The step that is lost, and the place where a run would then fail.
    event: str
    place: str


def mentions(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w%]){re.escape(name)}\b", re.IGNORECASE)


def update_trials(path: str, lines: list[str]) -> Iterator[Trial]:
    """It fails at the procedure's next use, if that reads the updated side before another transfer."""
    for mutation in slips.drop_update(lines, set()):
        name = slips.names_in(mutation.symbol or "")[0]
        sends = "device" in lines[mutation.line - 1].lower()
        is_after_region = False
        for at, line in enumerate(lines[mutation.line :], mutation.line + 1):
            is_after_region |= bool(START.match(line))
            if END.match(line) or MOVES.match(line):
                break
            if COMMENT.match(line) or DIRECTIVE.match(line) or not mentions(name).search(line):
                continue
            if RECEIVE.search(line) and not sends:
                continue
            is_read = not mentions(name).match(line.strip()) and not RUNTIME.search(line)
            if sends == is_after_region and is_read:
                yield Trial(path, mutation, name, "sent" if sends else "fetched", f"{path}:{at}")
            break


def procedure_around(lines: list[str], line: int) -> range:
    """The numbers of its lines."""
    ends = [at for at, it in enumerate(lines, 1) if END.match(it)]
    first = max((at for at in ends if at < line), default=0)
    return range(first + 1, min((at for at in ends if at >= line), default=len(lines)) + 1)


def mapping_trials(
    texts: slipped.Texts, path: str, demands: dict[str, list[str]]
) -> Iterator[Trial]:
    """It fails at a clause that needs the name: the next in the file, or else the project's first."""
    lines = texts[path].split("\n")
    for mutation in slips.drop_mapping(lines, set(demands)):
        name = mutation.symbol or ""
        places = [it.rsplit(":", 1) for it in demands[name.lower()]]
        around = procedure_around(lines, mutation.line)
        if any("::" in lines[at - 1] and mentions(name).search(lines[at - 1]) for at in around):
            # Elsewhere the name of a local variable means another.
            places = [it for it in places if it[0] == path and int(it[1]) in around]
        if MAIN.search(texts[path]):
            places = [it for it in places if it[0] == path or not MAIN.search(texts[it[0]])]
        later = [it for it in places if it[0] == path and int(it[1]) > mutation.line]
        if places:
            yield Trial(path, mutation, name, "mapped", ":".join((later or places)[0]))


def last_member(name: str) -> str:
    return name.rsplit("%", 1)[-1].strip().lower()


def trials(texts: slipped.Texts) -> list[list[Trial]]:
    ported = {path: text for path, text in texts.items() if DIRECTIVE.search(text)}
    demands: dict[str, list[str]] = {}
    for path, text in ported.items():
        for at, line in enumerate(text.split("\n"), 1):
            for listed in slipped.DEMAND.findall(line) if DIRECTIVE.match(line) else []:
                for name in slips.names_in(listed):
                    demands.setdefault(name.lower(), []).append(f"{path}:{at}")
    # Only a name that one clause maps is surely absent without it.
    clauses = [it for text in ported.values() for it in MAPPED.findall(CONTINUED.sub(" ", text))]
    mapped = Counter(last_member(name) for listed in clauses for name in slips.names_in(listed))
    demands = {name: it for name, it in demands.items() if mapped[last_member(name)] == 1}
    return [
        [it for path, text in ported.items() for it in update_trials(path, text.split("\n"))],
        [it for path in ported for it in mapping_trials(texts, path, demands)],
    ]


def ask(options: Namespace, root: Path, trial: Trial) -> Story | None:
    command = [options.bin, "why", trial.place, trial.name, "--format", "json"]
    run = subprocess.run(command, cwd=root, capture_output=True, check=False)
    if run.returncode:
        return None
    story: Story = json.loads(run.stdout)["answers"][0]["variables"][0]
    return story


def is_built(options: Namespace, root: Path, trial: Trial) -> bool:
    """Whether the GPU build has the line that is to be lost."""
    lost = (trial.path, trial.mutation.line)
    story = ask(options, root, trial._replace(place=f"{lost[0]}:{lost[1]}"))
    return story is not None and any((it["path"], it["line"]) == lost for it in story["steps"])


def usable_trials(
    options: Namespace, root: Path, candidates: list[Trial]
) -> Iterator[tuple[Trial, Story]]:
    """Each with its story. A line that the GPU build lacks cannot fail."""
    for trial in candidates:
        whole = ask(options, root, trial)
        if whole and whole["missing"]:
            # It would have two faults. Such a gap may be false, so it is shown.
            print("GAP", whole["missing"]["event"], trial.place, trial.name)
        elif whole and is_built(options, root, trial):
            yield trial, whole


def is_placed(trial: Trial, whole: Story, slipped_story: Story) -> bool:
    """In the story of the whole code, the lost step lies between the two that the gap names."""
    gap = slipped_story["missing"]
    if not gap or gap["event"] != trial.event:
        return False
    places = [(step["path"], step["line"]) for step in whole["steps"]]
    ends = [slipped_story["steps"][gap[end]] for end in ("after", "before")]
    after, before = [(step["path"], step["line"]) for step in ends]
    lost = [at for at, it in enumerate(places) if it == (trial.path, trial.mutation.line)]
    return any(after in places[:at] and before in places[at + 1 :] for at in lost)


def score(options: Namespace) -> bool:
    placed = planted = 0
    for row in sources.manifest(options.data, options.only):
        with sources.code(options.clones, row) as root:
            texts = slipped.read(root)
            for kind in trials(texts):
                random.Random(options.seed).shuffle(kind)
                usable = usable_trials(options, root, kind[: 4 * PER_CODE])
                for trial, whole in islice(usable, PER_CODE):
                    slipped.write(root, texts, [(trial.path, trial.mutation)])
                    story = ask(options, root, trial)
                    (root / trial.path).write_bytes(texts[trial.path].encode("latin-1"))
                    is_right = story is not None and is_placed(trial, whole, story)
                    planted, placed = planted + 1, placed + is_right
                    lost = f"{trial.path}:{trial.mutation.line}"
                    result = "PLACED" if is_right else "MISS"
                    print(result, trial.event, row["repo"], lost, trial.place, trial.name)
    print(f"placed {placed} of {planted} missing steps")
    return bool(100 * placed >= options.at_least * planted)
