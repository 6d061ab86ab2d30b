"""Which part may import which, what a command loads, and that the site lacks no notebook."""

import ast
import json
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from typer.main import get_command

from aebench.cli import app
from aebench.resources import resource

BASE = {"errors", "plugins", "resources"}
MAY_IMPORT = {
    "errors": set(),
    "plugins": {"errors"},
    "resources": {"errors"},
    "records": BASE,
    "page": BASE | {"records"},
    "capability": BASE | {"records", "page"},
    "knowsum": BASE | {"records", "page"},
    "collect": BASE | {"records", "knowsum"},
    "report": BASE | {"records", "page", "capability", "knowsum"},
    "cli": BASE | {"capability", "knowsum", "collect", "report"},
}


def parts_imported(source, package):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("aebench.")} - {"__version__"}


def test_every_form_of_import_is_seen():
    source = "import aebench.cli\nfrom .. import report\ndef f():\n    from ..knowsum.chao import chao"
    assert parts_imported(source, "aebench.records") == {"cli", "report", "knowsum"}


def test_imports_run_one_way():
    root, wrong = resource("aebench"), {}
    for path in root.rglob("[a-z]*.py"):
        part = path.relative_to(root).parts[0].removesuffix(".py")
        package = ".".join(path.parent.relative_to(root.parent).parts)
        wrong[path] = parts_imported(path.read_text(), package) - MAY_IMPORT[part] - {part}
    assert len(wrong) > 100 and not {path: parts for path, parts in wrong.items() if parts}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import aebench.cli", {"numpy", "pandas"}),
        ("aebench.estimate(FILE, ignore_labels=True)", {"sklearn", "matplotlib", "torch"}),
        ("aebench.estimate(FILE, FILE, ignore_labels=True)", {"xgboost", "matplotlib", "torch"}),
        ("aebench.unseen(list('abracadabra'))", {"sklearn", "matplotlib", "torch"}),
    ],
)
def test_nothing_heavy_is_loaded_before_it_is_used(code, unwanted):
    script = f"import sys, aebench; FILE = sys.argv[1]; {code}; print(*sys.modules)"
    arguments = sys.executable, "-c", script, resource("data/bundled/mmlu.parquet")
    assert not unwanted & set(subprocess.check_output(arguments, text=True).split())


def notebooks():
    root = resource("nbs")
    return {
        path.relative_to(root).as_posix(): path
        for path in root.rglob("*.ipynb")
        if "/." not in str(path.relative_to(root.parent))
    }


def test_the_sidebar_has_every_notebook_once():
    assert sorted(re.findall(r"[\w/]+\.ipynb", resource("nbs/sidebar.yml").read_text())) == sorted(
        notebooks()
    )


def test_no_stored_output_is_an_error_or_names_a_machine():
    for name, path in notebooks().items():
        outputs = [each for cell in json.loads(path.read_text())["cells"] for each in cell.get("outputs", [])]
        assert not [each for each in outputs if each["output_type"] == "error"], name
        assert not re.search(r"[ '\"(]/(tmp|home|root|work|Users)/", json.dumps(outputs)), name


def test_the_reference_has_every_flag():
    page = resource("nbs/guides/interface.ipynb").read_text().replace("`", "")
    for command in get_command(app).commands.values():
        for each in command.params:
            assert each.help in page, "Run: make outputs ONLY=nbs/guides/interface.ipynb"


def test_the_package_imports_beside_its_clone(tmp_path):
    (tmp_path / "aebench").mkdir()
    subprocess.run([sys.executable, "-c", "from aebench import resource"], cwd=tmp_path, check=True)
