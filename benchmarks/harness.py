"""What the benchmarks share."""

import json
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools"


def peer(tool: str, script: str, *arguments: object) -> dict[str, Any]:
    command = [TOOLS / tool / "bin/python", HERE / "peers" / script, *arguments]
    return json.loads(subprocess.check_output(list(map(str, command)), text=True).splitlines()[-1])
