"""The package as users get it: in a new environment, far from the clone, with no extra and no local data."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
CLEAN = {key: value for key, value in os.environ.items() if not key.startswith(("AEBENCH_", "PYTHONPATH"))}


def run(*arguments, cwd, status=0):
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, env=CLEAN, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr[-3000:]
    return done


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def home(request, tmp_path_factory):
    """A folder with aebench installed in env/. The git URL has what is committed."""
    folder, source = tmp_path_factory.mktemp(request.param), f"git+{ROOT.as_uri()}"
    if request.param != "git":
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)  # the wheel from the sdist
        (source,) = folder.glob("*.whl" if request.param == "wheel" else "*.tar.gz")
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run("env/bin/pip", "install", "--quiet", source, cwd=folder)
    yield folder
    shutil.rmtree(folder)


def test_what_is_installed(home):
    (packages,) = home.glob("env/lib/python*/site-packages")
    assert (packages / "aebench/py.typed").exists()
    assert list(packages.glob("aebench-*/licenses/LICENSE"))
    assert not {"torch", "nbdev", "fastcore", "website"} & {path.name for path in packages.iterdir()}
    sizes = [path.stat().st_size for path in packages.glob("aebench/_resources/nbs/papers/*/*.ipynb")]
    assert len(sizes) >= 10 and sum(sizes) < 200_000


def test_reproduce(home):
    run("env/bin/aebench", "reproduce", "--only", "datasets", "rq2", "diversity", cwd=home)
    for name in ["aebench/table2.csv", "aebench/figure1.csv", "knowsum/diversity.csv"]:
        found, committed = (pd.read_csv(folder / "figures/bundled" / name) for folder in (home, ROOT))
        pd.testing.assert_frame_equal(found, committed, rtol=0.02)


def test_the_readmes_examples_run_as_typed(home):
    examples = re.findall(r"(?s)``` python\n(.*?)```\n\n    (.*?)\n", (ROOT / "README.md").read_text())
    assert len(examples) == 2
    for code, first_line in examples:
        assert len(code.strip().replace("\n\n", "\n").splitlines()) <= 5
        assert run("env/bin/python", "-c", code, cwd=home).stdout.startswith(first_line)


def test_estimate_and_unseen(home):
    (home / "outputs.csv").write_text("prob_A,prob_B\n" + "0.9,0.1\n0.4,0.6\n" * 50)
    arguments = "env/bin/aebench", "estimate", "outputs.csv", "--json", "--report", "page.html"
    assert json.loads(run(*arguments, "--method", "avg_confidence", cwd=home).stdout)[
        "value"
    ] == pytest.approx(0.75)
    assert 0.5 < json.loads(run(*arguments, cwd=home).stdout)["value"] < 1
    (home / "answers.txt").write_text("a\nb\nb\nc\nd\n")
    done = run(
        "env/bin/aebench", "unseen", "answers.txt", "-t", 1, "--method", "good_toulmin", "--json", cwd=home
    )
    assert json.loads(done.stdout)["unseen"] == pytest.approx(2)


def test_compare(home):
    """The right answer is always yes, which one model says on 80 of the 100 items, and the other on 50."""
    for name, column, right in [("a", "prediction", 80), ("b", "prediction", 50), ("gold", "label", 100)]:
        rows = pd.DataFrame({"id": range(100), column: ["yes"] * right + ["no"] * (100 - right)})
        rows.to_csv(home / f"{name}.csv", index=False)
    done = run("env/bin/aebench", "compare", "a.csv", "b.csv", "--labels", "gold.csv", "--json", cwd=home)
    assert json.loads(done.stdout)["value"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("collect --model m --task task.csv --out run", "models"),
        ("collect --model m --task imdb --out run", "models"),
        ("sample --model m --app theorems --out run", "models"),
        ("sample --model m --app theorems --out run --base-url http://127.0.0.1:9/v1", "api"),
        ("sample --model m --app theorems --out run --ray 127.0.0.1:9", "ray"),
        ("unseen task.csv --cluster", "models"),
    ],
)
def test_a_command_names_the_extra_that_it_needs(home, arguments, extra):
    (home / "task.csv").write_text("question,answer\nWhy?,So\nHow?,Thus\n")
    assert f"`{extra}` extra" in run("env/bin/aebench", *arguments.split(), cwd=home, status=2).stderr
