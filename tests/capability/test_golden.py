"""Our `paper` variants against the output of the authors' own functions, for Yi-34B on two datasets.

The reference is the first 7,800 items by id, and the targets are the next ten sets of 200. The records hold
no prompts, so Token Difference gets stand-in texts, as it did when the golden values were made.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aebench
from aebench.capability.features import Sets
from aebench.capability.meta import feature
from aebench.capability.methods import make_method
from aebench.capability.protocol import correlation
from aebench.capability.splits import in_file_order
from aebench.records.table import as_records

GOLDEN = pd.read_csv(Path(__file__).parents[1] / "files/golden.csv", dtype={"target": str})
TARGETS = np.arange(7800, 9800).reshape(10, 200)


@cache
def outputs(data, dataset):
    filters = [("model", "==", "Yi-34B"), ("dataset", "==", dataset)]
    rows = pd.read_parquet(data / "records/uncertainty_bench.parquet", filters=filters)
    tasks = pd.read_json(data / f"tasks/{dataset}.jsonl.gz", lines=True, dtype=False)[:-1]
    parts = (
        [task.get("context"), task.get("question"), *task["choices"]] for task in tasks.to_dict("records")
    )
    texts = [" ".join(part for part in each if isinstance(part, str)) for each in parts]
    rows = rows.sort_values("id")[:9800][["logits", "label"]]
    return rows.assign(prompt=[texts[row % len(texts)] for row in range(9800)])


@cache
def records(data, dataset):
    frame = outputs(data, dataset)
    return as_records(frame[:7800]), as_records(frame)


@pytest.mark.parametrize(
    ("dataset", "name"), sorted(set(zip(GOLDEN["dataset"], GOLDEN["method"], strict=True)))
)
def test_every_golden_value(data, dataset, name):
    reference, whole = records(data, dataset)
    golden = GOLDEN.query("dataset == @dataset and method == @name")
    if golden["kind"].str.startswith("feature").all():
        values = feature(name)(Sets(whole, TARGETS, "paper", reference, in_file_order(np.arange(7800), 200)))
        found = {"feature": values[:, 0]} | {f"feature_{i:02}": each for i, each in enumerate(values.T)}
    else:
        method = make_method(name, "paper").fit(reference)
        found = {"estimate": method.estimate_rows(whole, TARGETS)}
        found |= {
            "temperature": [getattr(method, "temperature_", None)],
            "pearson_r": [correlation(method).get("r")],
        }
    for kind, rows in golden.groupby("kind"):
        assert list(found[kind]) == pytest.approx(list(rows["value"]), abs=1e-5), kind
    accuracies = golden.dropna().drop_duplicates("target")["accuracy"]
    assert list(whole.score[TARGETS].mean(axis=1)) == pytest.approx(list(accuracies))


@pytest.mark.parametrize("name", GOLDEN.query("kind == 'estimate'")["method"].unique())
def test_estimate_gives_the_golden_value(data, name):
    frame = outputs(data, "halu_summarization")
    frame = frame if "token" in name else frame.drop(columns="prompt")
    golden = GOLDEN.query("dataset == 'halu_summarization' and method == @name and target == '3'")
    result = aebench.estimate(frame.iloc[TARGETS[3]], frame[:7800], name, variant="paper")
    assert result.value == pytest.approx(golden["value"].item(), abs=1e-5)


def test_the_mlp_learns_and_the_scoring_slip_hides_it(data):
    """The authors' code, which has no seed, reported 0.711 here for a true error of 0.022."""
    reference, whole = records(data, "mmlu")
    estimates = make_method("token_difference:mlp", "paper").fit(reference).estimate_rows(whole, TARGETS)
    truth, base = whole.score[TARGETS].mean(axis=1), whole.score[:2000].mean()
    assert np.abs(estimates - truth).mean() == pytest.approx(0.022, abs=0.01)
    assert np.abs(estimates - (base - truth)).mean() == pytest.approx(0.711, abs=0.02)
