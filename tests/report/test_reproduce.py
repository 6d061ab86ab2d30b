"""The paper notebooks, run by papermill on a small cut of the bundled study."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest

import aebench
from aebench import InputError
from aebench.errors import NotebookFailed
from aebench.records.study import load_study
from aebench.report import driver
from aebench.resources import resource

MODEL = "=HYPERLINK(1) 50% $a_b$"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def study(bundled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    for name in ["cosmosqa", "imdb", "triviaqa_web", "squad_v2"]:
        rows = bundled(name)[:300].assign(model=MODEL)
        rows.drop(columns=["token_counts"] if name == "imdb" else []).to_parquet(folder / f"{name}.parquet")
    return folder


@pytest.fixture(scope="module")
def results(cli, study, tmp_path_factory):
    out = tmp_path_factory.mktemp("figures")
    cli("reproduce", "--study", study, "--out", out)
    return out


@pytest.fixture
def copy(results, tmp_path):
    return shutil.copytree(results, tmp_path / "copy")


def test_every_table_and_figure_is_written(results):
    for name in [
        "table2",
        "table3",
        "table4",
        "figure1",
        "figure2",
        "rq1_ranking",
        "rq3_ranking",
        "verdicts",
    ]:
        assert len(pd.read_csv(results / f"{name}.csv")) > 0
        assert r"\begin{longtable}" in (results / f"{name}.tex").read_text()
        assert (results / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (results / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    sizes = {
        name: len(pd.read_csv(results / f"{name}.csv")) for name in ["table1", "table4", "figure1", "figure2"]
    }
    assert sizes == {"table1": 12, "table4": 120, "figure1": 49, "figure2": 4}
    assert pd.read_csv(results / "verdicts.csv")["lead"].count() == 11


def test_table3(results):
    table = pd.read_csv(results / "table3.csv").query("variant == 'paper'").set_index(["dataset", "method"])
    assert len(table) == 4 * 33
    assert set(table["status"]["imdb"].filter(like="token_difference")) == {"not applicable"}
    splits = table["splits"]["squad_v2"]
    assert list(splits[["atc", "mde:linear", "mde:knn", "mde:mlp", "mde:xgboost"]]) == [200, 200, 10, 1, 1]
    assert table["published_mae"]["cosmosqa", "entropy:linear"] == 0.0234
    assert table["mae"].filter(like=":mlp").max() < 0.2
    assert table["mae"]["squad_v2", "conf_threshold_0.8"] < 0.5
    baseline = table.loc["cosmosqa", "avg_train"]
    assert baseline["mae"] == pytest.approx(baseline["noise_floor"], rel=0.2)


def test_figures_1_and_2_and_table_4(results):
    pairs = pd.read_csv(results / "figure1.csv").set_index(["feature_a", "feature_b"])["mae"]
    single = pd.read_csv(results / "table3.csv").query("dataset == 'cosmosqa' and method == 'mde:linear'")
    assert pairs["mde", "margin"] == pairs["margin", "mde"] and pairs["mde", "mde"] == single["mae"].item()

    table = pd.read_csv(results / "table4.csv").query("cases == 4")
    assert list(table["average"]) == pytest.approx(
        list(table[["classification", "generation"]].mean(axis=1)), abs=2e-6
    )
    assert table["average"].round(5).is_monotonic_increasing

    once = pd.read_csv(results / "rq3_pairs.csv").query("splits == 1 and variant == 'paper'")
    best = pd.read_csv(results / "figure2.csv").set_index(["source", "target"])["mae"]
    assert (best <= once.groupby(["source", "target"])["mae"].min()[best.index]).all()


def test_every_table_names_its_profile(results):
    tables = [path for path in results.glob("*.csv") if not path.name.startswith("beyond")]
    assert len(tables) == 14 and all(set(pd.read_csv(path)["profile"]) == {"quick"} for path in tables)
    assert r"\caption{Profile: quick." in (results / "table3.tex").read_text()
    assert "[table3.csv](../table3.csv)" in (results / "notebooks/rq1.ipynb").read_text()
    assert not [path for path in results.iterdir() if path.name.startswith((".staging", ".checkpoints"))]


def test_names_stay_text(results):
    assert set(pd.read_csv(results / "table3.csv")["model"]) == {f"'{MODEL}"}
    assert r"=HYPERLINK(1) 50\% \$a\_b\$" in (results / "table3.tex").read_text()


def test_a_second_run_is_identical_and_removes_only_its_own_stale_files(study, results, copy):
    record = json.loads((copy / "rq2.json").read_text())
    (copy / "rq2.json").write_text(json.dumps(record | {"files": [*record["files"], "stale.png"]}))
    (copy / "stale.png").write_text("from an earlier run")
    (copy / "notes.txt").write_text("mine")
    (copy / "table4.csv").unlink()
    aebench.reproduce(study, only=["rq2", "verdicts"], out=copy)
    assert contents(copy) == contents(results) | {"notes.txt": b"mine"}


def test_an_interrupted_run_carries_on(command, wait_until, study, results, tmp_path):
    (one := tmp_path / "small").mkdir()
    shutil.copy(study / "imdb.parquet", one)
    arguments = command("reproduce", "--study", one, "--only", "rq1", "--out", out := tmp_path / "out")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_until(lambda: len(list(out.glob(".checkpoints-quick/*/*.json"))) > 20, process)
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode and not (out / "table3.csv").exists()
    for path in out.glob(
        ".checkpoints-quick/*/*.json"
    ):  # a mark that only a checkpoint can bring into the table
        path.write_text(path.read_text().replace('"not applicable"', '"kept"'))
    subprocess.run(arguments, check=True, capture_output=True)
    found, whole = (
        pd.read_csv(folder / "table3.csv").query("dataset == 'imdb'") for folder in (out, results)
    )
    assert "kept" in set(found["status"]) and not (out / ".checkpoints-quick").exists()
    errors = found.set_index(["method", "variant"])["mae"]
    pd.testing.assert_series_equal(errors, whole.set_index(["method", "variant"])["mae"][errors.index])


def test_verdicts_refuse_results_of_other_settings(study, results, copy):
    with pytest.raises(InputError, match="Run rq1 too"):
        aebench.reproduce(study, only="verdicts", out=copy, seed=1)
    assert contents(copy) == contents(results)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import os; os._exit(1)", "Kernel died"),
        ("raise SystemExit", "stopped before"),
    ],
)
def test_a_failing_notebook_leaves_results_whole(results, copy, tmp_path, monkeypatch, code, reason):
    notebook = nbformat.read(resource("nbs/papers/aebench/datasets.ipynb"), as_version=4)
    notebook.cells.insert(-1, nbformat.v4.new_code_cell(code))
    nbformat.write(notebook, broken := tmp_path / "datasets.ipynb")
    monkeypatch.setattr(driver, "paper_notebooks", lambda _: [broken])
    with pytest.raises(NotebookFailed, match=f"datasets failed.*{reason}"):
        aebench.reproduce("bundled", out=copy)
    assert contents(copy) == contents(results)


def test_a_failing_notebook_stops_the_one_beside_it(tmp_path, monkeypatch):
    mark = str(tmp_path / "pid")
    cells = {
        "fails": f"while not os.path.islink({mark!r}): time.sleep(0.05)\n1 / 0",
        "waits": f"os.symlink(str(os.getpid()), {mark!r}); time.sleep(600)",
    }
    for name, code in cells.items():
        notebook = nbformat.read(resource("nbs/papers/aebench/datasets.ipynb"), as_version=4)
        notebook.cells = [nbformat.v4.new_code_cell(f"import os, time\n{code}")]
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    monkeypatch.setattr(driver, "paper_notebooks", lambda _: sorted(tmp_path.glob("*.ipynb")))
    monkeypatch.setattr(driver, "cpu_count", lambda: 2)
    with pytest.raises(NotebookFailed, match="fails failed: ZeroDivisionError"):
        aebench.reproduce("bundled", out=tmp_path / "out")
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").readlink().name)).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("killed", ["the run", "a worker"])
def test_nothing_writes_after_a_kill(command, wait_until, tmp_path, killed):
    arguments = command("reproduce", "--only", "holdout", "diversity", "--out", tmp_path)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:

        def kernels():
            started = psutil.Process(process.pid).children(recursive=True)
            with suppress(psutil.NoSuchProcess):
                return [each for each in started if "ipykernel_launcher" in each.cmdline()]
            return []

        wait_until(lambda: len(kernels()) == 2, process)
        worker = kernels()[0].parent()
        (process if killed == "the run" else worker).kill()
        errors = process.communicate(timeout=120)[1]  # its workers and kernels hold the pipe until they end
    assert not list(tmp_path.glob("**/holdout.json"))
    if killed == "a worker":
        assert "A worker was killed" in errors and process.returncode == 1


def test_one_dataset_of_bare_confidences(tmp_path, bundled):
    confidence = np.exp(bundled("imdb")["logprobs"][:40].map(max))
    (folder := tmp_path / "study").mkdir()
    pd.DataFrame({"confidence": confidence, "score": 1.0}).to_parquet(folder / "mine.parquet")
    aebench.reproduce(folder, out=tmp_path / "out")
    verdicts = pd.read_csv(tmp_path / "out" / "verdicts.csv")
    assert set(verdicts["verdict"]) == {"not applicable", "cannot be told from noise"}


def test_bad_input_exits_2(cli, study, results, copy, tmp_path):
    damaged = shutil.copytree(study, tmp_path / "damaged")
    (damaged / "imdb.parquet").write_bytes((study / "imdb.parquet").read_bytes()[:999])
    for arguments, message in {
        ("--study", damaged): "imdb.parquet cannot be read as Parquet",
        ("--study", tmp_path / "nowhere"): "There is no study",
        ("--only", "rq1", "rq9"): "Unknown notebook 'rq9'",
        ("--profile", "slow"): "Unknown profile",
    }.items():
        assert message in cli("reproduce", "--out", copy, *arguments, status=2).stderr
    assert contents(copy) == contents(results)


@pytest.mark.parametrize("fault", ["missing", "flipped bit"])
def test_a_fault_in_the_bundled_records_is_noticed(tmp_path, monkeypatch, fault):
    shutil.copytree(resource("data"), tmp_path / "data")
    monkeypatch.setattr(aebench, "__file__", str(tmp_path / "aebench" / "__init__.py"))
    path = tmp_path / "data" / "bundled" / "mmlu.parquet"
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.unlink() if fault == "missing" else path.write_bytes(content)
    with pytest.raises(InputError, match="mmlu.parquet (is missing|.* may be damaged)"):
        load_study("bundled")


def test_subfolders_name_their_models_and_hidden_ones_are_passed_over(bundled, tmp_path):
    for folder in ["one", "two", ".ipynb_checkpoints"]:
        (tmp_path / folder).mkdir()
        bundled("mmlu")[:20].drop(columns="model").to_parquet(tmp_path / folder / "mmlu.parquet")
    assert [case.model for case in load_study(tmp_path).cases] == ["one", "two"]
    shutil.copy(tmp_path / "one" / "mmlu.parquet", tmp_path / "one" / "again.parquet")
    with pytest.raises(InputError, match="one/again.parquet .* and one/mmlu.parquet .* the same case"):
        load_study(tmp_path)
