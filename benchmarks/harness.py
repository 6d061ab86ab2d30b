"""What the benchmarks share: each side runs in a process of its own, and prints one line of JSON."""

import json
import os
import subprocess
import sys
import tempfile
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


def process(*command: object) -> tuple[str, float, float]:
    """A command's output, its seconds, and the peak megabytes of its largest process."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, env=os.environ | QUIET)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), errors.seek(0)
        if child.returncode:
            sys.exit(f"{command} failed:\n{errors.read()[-3000:]}")
        return out.read(), seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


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
