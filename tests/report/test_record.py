"""Exploring in a clone leaves its committed results alone."""

import os
import shutil

import pandas as pd
import papermill
import pytest

from aebench.resources import resource


def committed(clone):
    paths = (clone / "figures").rglob("[!.]*")
    return {path: path.read_bytes() for path in paths if path.is_file() and path.parent.name != "notebooks"}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in ["aebench", "data", "nbs/papers", "figures/bundled"]:
        shutil.copytree(resource(folder), tmp_path / folder, ignore=shutil.ignore_patterns("notebooks", ".*"))
    (tmp_path / "nbs/api").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_matching_results_are_kept_and_others_replaced(cli, clone):
    (clone / "figures/bundled/aebench/table2.pdf").write_text("as another processor would write it")
    before = committed(clone)
    assert "match the committed ones within" in cli("reproduce", "--only", "datasets").stderr
    assert committed(clone) == before

    table = pd.read_csv(path := clone / "figures/bundled/aebench/table2.csv")
    table.assign(capability=table["capability"] + 0.02).to_csv(path, index=False)
    assert "replace them:\n  datasets: table2.csv" in cli("reproduce", "--only", "datasets").stderr
    pd.testing.assert_frame_equal(pd.read_csv(path), table, atol=1e-5)


def test_other_settings_go_to_an_ignored_folder(cli, clone):
    before, plugin = (
        committed(clone),
        os.environ | {"AEBENCH_PLUGINS": str(resource("examples/conf_spread.py"))},
    )
    for seed, environment in [(1, None), (0, plugin)]:
        done = cli("reproduce", "--only", "datasets", "--seed", seed, env=environment)
        assert f"results go to {(folder := clone / f'runs/bundled-quick-seed{seed}')}" in done.stderr
        assert (folder / "aebench/table1.csv").exists() and committed(clone) == before
    assert "runs/" in resource(".gitignore").read_text().splitlines()


def test_a_notebook_run_by_itself(clone):
    before, folder = committed(clone), clone / "nbs/papers/aebench"
    for name, seed in [("datasets", 1), ("verdicts", 0)]:
        executed = papermill.execute_notebook(
            folder / f"{name}.ipynb", None, {"seed": seed}, cwd=folder, progress_bar=False
        )
        results = clone / f"runs/bundled-quick-seed{seed}/aebench"
        assert f"Results go to ../../../{results.relative_to(clone)}" in str(executed)
        assert (results / f"{name}.json").exists()
    assert committed(clone) == before
