"""Gives AEBench's paper notebooks the outputs of their last run with the paper profile, for the site."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RESULTS = "figures/bundled/aebench/paper"


def keep_outputs(path: Path) -> None:
    """The executed notebook lies below its results, so its links to them are redirected."""
    executed = (ROOT / RESULTS / "notebooks" / path.name).read_text("utf-8")
    cells = json.loads(executed.replace("](../", f"](../../../{RESULTS}/"))["cells"]
    outputs = {cell["id"]: cell.get("outputs", []) for cell in cells}
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["outputs"] = [each for each in outputs[cell["id"]] if each.get("name") != "stderr"]
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    for path in (ROOT / "nbs/papers/aebench").glob("*.ipynb"):
        keep_outputs(path)
