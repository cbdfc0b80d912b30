"""Compares the alarms on real codes with recorded verdicts, which are model-labelled."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import sources
import tool


class Alarm(NamedTuple):
    repo: str
    path: str
    line: int
    rule: str
    symbol: str


def read_verdicts(path: Path, repos: set[str]) -> dict[Alarm, sources.Row]:
    verdicts = {}
    for row in sources.manifest(path):
        if row["verdict"] not in ("true", "false") or not row["line"].isdigit():
            raise SystemExit(f"{path}: expected a line number and true or false in {row}")
        if row["repo"] in repos:
            alarm = Alarm(
                row["repo"], row["path"], int(row["line"]), row["rule"], row["symbol"].lower()
            )
            verdicts[alarm] = row
    return verdicts


def current_alarms(options: Namespace, rows: list[sources.Row]) -> dict[Alarm, tool.Finding]:
    alarms = {}
    for row in rows:
        with sources.checkout(options.clones, row["repo"], row["commit"]) as root:
            for finding in tool.run(options.bin, root).alarms:
                alarm = Alarm(row["repo"], *finding.places[0], finding.rule, finding.symbol.lower())
                alarms[alarm] = finding
    return alarms


def score(options: Namespace) -> bool:
    rows = sources.manifest(options.data, options.only)
    verdicts = read_verdicts(options.verdicts, {row["repo"] for row in rows})
    alarms = current_alarms(options, rows)
    judged, true = Counter[str](), Counter[str]()
    false_errors = 0
    for alarm, finding in sorted(alarms.items(), key=lambda pair: pair[0]):
        if alarm not in verdicts:
            print(f"NO VERDICT {alarm.repo} {finding}")
            continue
        judged[alarm.rule] += 1
        if verdicts[alarm]["verdict"] == "true":
            true[alarm.rule] += 1
        else:
            false_errors += finding.severity == "error"
            print(f"FALSE ALARM {alarm.repo} {finding}: {verdicts[alarm]['reason']}")
    gone = sorted(verdicts.keys() - alarms.keys())
    for alarm in gone:
        was = verdicts[alarm]["verdict"]
        print(f"GONE ({was}) {alarm.repo} {alarm.path}:{alarm.line} {alarm.symbol} [{alarm.rule}]")
    for rule in sorted(judged):
        print(f"{rule}: {true[rule]}/{judged[rule]} true")
    precision = tool.share(true.total(), judged.total())
    print(
        f"true {true.total()}/{judged.total()} ({precision:.1f}%), {false_errors} false errors, "
        f"{len(alarms) - judged.total()} alarms without a verdict, {len(gone)} gone"
    )
    return precision >= options.at_least and false_errors == 0
