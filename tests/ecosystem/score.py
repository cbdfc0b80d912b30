#!/usr/bin/env python3
"""Measures an acclint binary. Prints what falls short, then the figure; exits 1 below the bar."""

import argparse
import sys
from pathlib import Path

import cases
import confirmed
import corpus
import cost
import history
import mutants
import scaling
import server
import slipped
import slips
import speed
import suites
import told
import tool
import verdicts

HERE = Path(__file__).resolve().parent
MEASURES = {
    "cases": (cases.score, HERE.parent.parent / "fixtures"),
    "corpus": (corpus.score, HERE / "corpus.tsv"),
    "verdicts": (verdicts.score, HERE / "wider.tsv"),
    "confirmed": (confirmed.score, HERE / "wider.tsv"),
    "history": (history.score, HERE / "history.tsv"),
    "mutants": (mutants.score, HERE / "corpus.tsv"),
    "slips": (slipped.score, HERE / "wider.tsv"),
    "why": (told.score, HERE / "wider.tsv"),
    "cost": (cost.score, HERE / "wider.tsv"),
    "suites": (suites.score, HERE / "suites.tsv"),
    "speed": (speed.score, HERE / "corpus.tsv"),
    "server": (server.score, HERE / "corpus.tsv"),
    "scaling": (scaling.score, HERE),
}


def listed(text: str) -> list[str]:
    return text.split(",")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=MEASURES)
    add("--bin", type=Path, default=Path("target/release/acclint"))
    add("--data", type=Path, help="another folder of cases, or another manifest")
    add("--clones", type=Path, default=Path("../clones"), help="holds <owner>+<name> clones")
    add("--at-least", type=float, default=0, help="the bar: a percentage, or a speed ratio")
    add("--only", default="", help="only repositories whose name contains this")
    add("--most-noisy", type=int, default=0, help="cases: correct programs that may get an alarm")
    add("--rules", type=listed, help="cases, history: only faults of these rules")
    add("--kinds", type=listed, default=list(slips.FINDERS), help="slips: only these kinds")
    add("--confirm", choices=["cpu", "gpu"], help="cases, confirmed: the back end")
    add("--list", action="store_true", help="corpus: print every alarm")
    add("--seed", type=int, default=1, help="mutants, slips: which sample")
    add("--fortitude", default="fortitude", help="speed, cost: the peer's binary")
    options = parser.parse_args()
    measure, default_data = MEASURES[options.measure]
    options.data = options.data or default_data
    options.bin = options.bin.resolve()
    if not options.bin.is_file():
        parser.error(f"no binary at {options.bin}: run cargo build --release")
    try:
        return 0 if measure(options) else 1
    except tool.ToolError as error:
        print(f"BROKEN: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())
