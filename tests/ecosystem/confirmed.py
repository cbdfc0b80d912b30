"""Runs `acclint confirm` on real codes, and compares its verdicts with the recorded ones."""

import time
from argparse import Namespace
from collections import Counter

import sources
import tool
from verdicts import verdict_of

# The rules whose faults happen in device code, or when it is started.
DEVICE_RULES = {
    "bad-launch-config",
    "data-clause-bounds",
    "divergent-barrier",
    "host-pointer-to-kernel",
    "index-out-of-bounds",
    "kernel-without-interface",
    "loop-carried-dependence",
    "missing-barrier",
    "missing-fence",
    "missing-private",
    "missing-reduction",
    "non-contiguous-array",
    "shallow-copy",
    "shared-memory-size",
    "shared-write",
    "unbounded-thread-index",
}


def score(options: Namespace) -> bool:
    verdicts = sources.manifest(options.data.with_name("verdicts.tsv"))
    command = ["confirm", ".", "--backend", options.confirm or "gpu"]
    alarms, confirmed = Counter[str](), Counter[str]()
    for code in sources.manifest(options.data, options.only):
        repo = code["repo"]
        known = [row for row in verdicts if row["repo"] == repo]
        with sources.code(options.clones, code) as root:
            start = time.monotonic()
            findings = tool.run(options.bin, root, command).alarms
            print(f"{repo}: {time.monotonic() - start:.1f} s")
        for finding in findings:
            row = verdict_of(finding, known)
            if not row or finding.rule not in DEVICE_RULES:
                continue
            label, is_confirmed = row["verdict"], finding.verdict == "confirmed"
            alarms[label] += 1
            confirmed[label] += is_confirmed
            if (label, is_confirmed) in (("bug", False), ("false", True)):
                print(f"{label.upper()} {repo} {finding}\n  {finding.verdict}: {finding.evidence}")
    share = tool.share(confirmed["bug"], alarms["bug"])
    print(
        f"{confirmed['bug']}/{alarms['bug']} bugs in device code are confirmed ({share:.0f}%), "
        f"{confirmed['noise']}/{alarms['noise']} harmless alarms, "
        f"and {confirmed['false']}/{alarms['false']} false ones"
    )
    return share >= options.at_least and confirmed["false"] == 0
