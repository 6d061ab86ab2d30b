"""What the benchmarks share: each side runs in a process of its own, and prints one line of JSON."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools"
QUIET = {
    "NML_DISABLE_USAGE_LOGGING": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TQDM_DISABLE": "1",
    "PYTHONPATH": "",
}
Row = dict[str, Any]


# A child's peak memory starts at its parent's size, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start, status = time.perf_counter(), subprocess.call(sys.argv[1:])
print(f"\\n{time.perf_counter() - start}", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def process(*command: object) -> tuple[str, float, float]:
    """A command's output, its seconds, and the peak megabytes of its largest process."""
    measured = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(measured, capture_output=True, text=True, env=os.environ | QUIET)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-3000:]}")
    output, seconds, peak = done.stdout.rsplit(maxsplit=2)
    return output, float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def _reported(*command: object) -> Row:
    output, _, megabytes = process(*command)
    return json.loads(output.splitlines()[-1]) | {"peak_mb": megabytes}


def peer(tool: str, script: str, *arguments: object) -> Row:
    """What a script in peers/ reports, run in its tool's environment."""
    program = "Rscript" if script.endswith(".R") else "python"
    return _reported(TOOLS / tool / "bin" / program, HERE / "peers" / script, *arguments)


def apart(function: Callable[..., Row], *arguments: object) -> Row:
    """What one of our functions returns, run in a new process."""
    module, given = function.__module__, json.dumps(arguments, default=str)
    code = f"import json, sys; sys.path[0] = sys.argv[1]; import {module}; "
    code += f"print(json.dumps({module}.{function.__name__}(*json.loads(sys.argv[2]))))"
    return _reported(sys.executable, "-c", code, HERE, given)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def alternate(sides: Mapping[str, Callable[[], Row]], repeats: int) -> dict[str, list[Row]]:
    """Each side's reports, taken in turn so that a drift in the machine's speed falls on all alike."""
    rounds = [{name: run() for name, run in sides.items()} for _ in range(repeats)]
    return {name: [each[name] for each in rounds] for name in sides}


def compare(work: str, reports: Mapping[str, Sequence[Row]], agreement: str) -> list[Row]:
    """A row for each peer. A side that did only some of the items is scaled up by its `share`."""
    seconds = {
        name: np.array([r["seconds"] / r.get("share", 1) for r in each]) for name, each in reports.items()
    }
    peak = {name: round(max(r["peak_mb"] for r in each)) for name, each in reports.items()}
    rows = []
    for name in list(reports)[1:]:
        ratios = seconds[name] / seconds["ours"]
        row = {
            "work": work,
            "peer": name,
            "ratio": np.median(ratios),
            "least": ratios.min(),
            "most": ratios.max(),
        }
        row |= {
            "repeats": len(ratios),
            "our_seconds": np.median(seconds["ours"]),
            "peer_seconds": np.median(seconds[name]),
        }
        rows.append(row | {"our_mb": peak["ours"], "peer_mb": peak[name], "agreement": agreement})
    return rows
