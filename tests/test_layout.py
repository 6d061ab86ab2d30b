"""What a command loads, and that the site and the maps lack no notebook."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from aebench.cli import app
from aebench.resources import resource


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


def test_each_folders_index_has_its_notebooks_in_the_sidebars_order():
    sidebar = re.findall(r"[\w/]+\.ipynb", resource("nbs/sidebar.yml").read_text())
    for folder in {Path(name).parent for name in sidebar if name.startswith("api/")}:
        index, *pages = (Path(name).name for name in sidebar if Path(name).parent == folder)
        text = resource(f"nbs/{folder}/index.ipynb").read_text()
        assert index == "index.ipynb"
        assert re.findall(r'"\| \[`\w+`\]\((\w+\.ipynb)\)', text) == pages, folder


def test_the_map_has_every_folder():
    folders = {
        path.parent.relative_to(resource("nbs/api")) for path in resource("nbs/api").rglob("index.ipynb")
    }
    mapped = re.findall(r"(?m)^\| \[`([\w/]+)/`\]", resource("CONTRIBUTING.md").read_text())
    assert sorted(map(Path, mapped)) == sorted(folders - {Path()})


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
