"""The guide's plug-ins, used from outside the package."""

import json
import os
import shutil

import pandas as pd
import pytest

from aebench.records.io.store import stored_settings
from aebench.resources import resource

MMLU, COSMOS = (resource(f"data/bundled/{name}.parquet") for name in ("mmlu", "cosmosqa"))


@pytest.fixture
def plugged(cli, tmp_path):
    """Runs the command in a folder that has the examples."""
    files = [shutil.copy(path, tmp_path) for path in sorted(resource("examples").glob("*.py"))]
    names = os.pathsep.join(file.removeprefix(f"{tmp_path}/") for file in files)
    return lambda *arguments, **options: cli(
        *arguments, cwd=tmp_path, env=os.environ | {"AEBENCH_PLUGINS": names}, **options
    )


def value(done):
    return json.loads(done.stdout)["value"]


def test_a_new_feature_is_short_and_has_a_name(cli, plugged):
    assert len(resource("examples/conf_spread.py").read_text().splitlines()) < 20
    arguments = "estimate", MMLU, "--reference", COSMOS, "--json", "--method"
    assert "Unknown feature 'conf_spread'" in cli(*arguments, "conf_spread:linear", status=2).stderr
    assert value(plugged(*arguments, "conf_spread:linear")) != value(
        plugged(*arguments, "conf_spread+mde:ridge")
    )
    assert "conf_spread" in plugged(*arguments, "what", status=2).stderr


def test_new_methods_join_the_tables_and_leave_the_verdicts(cli, plugged, bundled, tmp_path):
    (study := tmp_path / "study").mkdir()
    bundled("cosmosqa")[:300].to_parquet(study / "cosmosqa.parquet")
    plugged("reproduce", "--study", study, "--only", "datasets", "rq1", "--out", "with")
    cli("reproduce", "--study", study, "--only", "rq1", "--out", tmp_path / "without")
    assert {"conf_spread", "median_confidence"} < set(pd.read_csv(tmp_path / "with/table1.csv")["method"])
    errors = pd.read_csv(tmp_path / "with/table3.csv").query("variant == 'paper'").set_index("method")["mae"]
    added = [f"conf_spread:{meta}" for meta in ("linear", "knn", "mlp", "xgboost", "ridge")]
    assert errors[[*added, "entropy:ridge", "median_confidence"]].between(0.01, 1).all()
    assert r"conf\_spread:linear" in (tmp_path / "with/table3.tex").read_text()
    assert json.loads((tmp_path / "with/rq1.json").read_text())["plugins"] == [
        "conf_spread.py",
        "other_parts.py",
    ]
    assert len({(tmp_path / each / "rq1_verdicts.csv").read_text() for each in ("with", "without")}) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("FEATURES['entropy'] = Feature(len, 'input', '')", "entropy is built in"),
        ("FEATURES.update(mde_fitted=Feature(len, 'input', ''))", "mde_fitted is built in"),
        ("FEATURES['conf_count_0.9'] = Feature(len, 'input', '')", "conf_count_0.9 is built in"),
        ("from aebench.capability.methods import DIRECT; DIRECT['auto'] = int", "auto is built in"),
        ("FEATURES['mine'] = len", "must be a Feature"),
        ("FEATURES['mine'] = Feature(len, 'inptu', '')", "Did you mean 'input'"),
        ("add(lambda sets: sets.confidence)", "Reduce over axis=-1"),
        ("add(lambda sets: sets.mean(lambda p: p.max()))", "must reduce over axis=-1"),
        ("add(lambda sets: sets.confidense)", "mine failed at slip.py, line 3: AttributeError"),
        ("add(lambda sets: sets.records.score[sets.rows].mean(-1))", "scores are hidden"),
        ("", "Plug-ins loaded: slip.py"),
    ],
)
def test_a_slip_in_a_plugin_is_named(cli, bundled, tmp_path, line, message):
    head = "from aebench.capability.features import FEATURES, Feature"
    add = "def add(f): FEATURES['mine'] = Feature(f, 'confidence', 'Mine.')"
    (tmp_path / "slip.py").write_text("\n".join([head, add, line]))
    bundled("mmlu")[:40].to_parquet(rows := tmp_path / "rows.parquet")
    how = {"cwd": tmp_path, "env": os.environ | {"AEBENCH_PLUGINS": "slip.py"}, "status": 2}
    assert message in cli("estimate", rows, "--reference", rows, "--method", "mine:linear", **how).stderr


def test_a_reader_and_a_direct_method(plugged, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"doubt": 0.1}\n{"doubt": 0.2}\n{"doubt": 0.9}\n')
    assert value(plugged("estimate", "log.jsonl", "--method", "median_confidence", "--json")) == 0.8


def test_an_estimator_of_the_unseen(plugged, tmp_path):
    (tmp_path / "answers.txt").write_text("a\na\nb\nc\n")
    done = plugged("unseen", "answers.txt", "-t", 3, "--method", "straight_line", "--json")
    assert json.loads(done.stdout)["unseen"] == 6


def test_a_task_and_a_back_end(plugged, tmp_path):
    arguments = "collect", "--model", "coin:0.7", "--task", "parity", "--out", "run"
    plugged(*arguments)
    assert stored_settings(tmp_path / "run/parity.parquet")["model"] == "coin:0.7"
    assert value(plugged("estimate", "run/parity.parquet", "--json")) == 0.5
    assert "takes no flags" in plugged(*arguments, "--dtype", "int8", status=2).stderr


def test_an_installed_package_needs_no_variable(cli, tmp_path):
    shutil.copy(resource("examples/conf_spread.py"), tmp_path)
    (info := tmp_path / "spread-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: spread\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[aebench.plugins]\nspread = conf_spread\n")
    arguments = "estimate", MMLU, "--reference", COSMOS, "--method", "conf_spread:linear", "--json"
    assert 0 < value(cli(*arguments, env=os.environ | {"PYTHONPATH": str(tmp_path)})) < 1
