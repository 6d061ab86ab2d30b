"""Monitoring a classifier: each class's metrics, a changed class mix, and groups over time."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import precision_recall_fscore_support

import aebench
from aebench import InputError

CLASSES, METRICS = np.array(["Billing", "Tech support", "spam"]), ["share", "precision", "recall", "f1"]
USUAL = [0.7, 0.2, 0.1]


def tickets(shares, n, seed, noise=0.0, boldness=2.0):
    """A simulated, overconfident classifier that was trained on the usual mix."""
    rng = np.random.default_rng(seed)
    label = rng.choice(3, n, p=shares)
    features = 1.6 * np.eye(3)[label] * (1 - noise) + rng.normal(size=(n, 3))
    probs = softmax(boldness * (1.6 * features + np.log(USUAL)), axis=1)
    return pd.DataFrame(probs, columns=CLASSES).add_prefix("prob_").assign(label=CLASSES[label])


def truth(rows):
    said = CLASSES[rows[[f"prob_{name}" for name in CLASSES]].to_numpy().argmax(axis=1)]
    *rates, count = precision_recall_fscore_support(rows["label"], said, labels=CLASSES, zero_division=np.nan)
    return (said == rows["label"]).mean(), np.array([count / len(rows), *rates]).T


def holds(table, true):
    low, high = (table[[f"{name}_{end}" for name in METRICS]].to_numpy() for end in ("low", "high"))
    return ((low <= true + 1e-9) & (true <= high + 1e-9))[~np.isnan(true)].mean()


@pytest.mark.parametrize("boldness", [2, 12])
def test_a_changed_mix_is_no_new_task(boldness):
    rng, facts = np.random.default_rng(0), []
    for seed in range(40):
        target = tickets(rng.dirichlet([1, 1, 1]), 500, seed, boldness=boldness)
        reference = tickets(USUAL, 2000, 100 + seed, boldness=boldness)
        found = aebench.estimate(target.drop(columns="label"), reference, per_class=True)
        (accuracy, true), table = truth(target), found.per_class
        assert table["share"].sum() == pytest.approx(1, abs=1e-4)
        assert table["share"] @ table["recall"] == pytest.approx(found.value, abs=1e-4)
        errors = abs(found.value - accuracy), abs(table["f1"].mean() - true[:, 3].mean())
        facts.append(
            [*errors, found.high - found.low, found.low <= accuracy <= found.high, holds(table, true)]
        )
    error, f1_error, width, held, classes_held = np.mean(facts, axis=0)
    assert error < 0.025 and f1_error < 0.03 and width < 0.12 and min(held, classes_held) >= 0.8


def test_classes_keep_their_names_in_any_order():
    target, reference = tickets([0.2, 0.2, 0.6], 500, 0).drop(columns="label"), tickets(USUAL, 2000, 1)
    ours = aebench.estimate(target, reference, per_class=True)
    swapped = aebench.estimate(target.iloc[:, ::-1], reference, per_class=True)
    assert list(ours.per_class.index) == list(CLASSES) and "another mix" in ours.basis
    assert swapped.per_class.loc[CLASSES, METRICS].to_numpy() == pytest.approx(
        ours.per_class[METRICS], abs=1e-3
    )
    assert "Tech support" in str(ours) and "Tech support" in ours._repr_html_()


def test_a_class_that_the_reference_lacks_is_named_and_left_uncertain():
    target, reference = tickets(USUAL, 500, 0), tickets([0.7, 0.3, 0], 2000, 1)
    found = aebench.estimate(target.drop(columns="label"), reference, per_class=True)
    spam = found.per_class.loc["spam"]
    assert "The model answers spam, which is never right" in " ".join(found.warnings)
    assert spam["precision_low"] < truth(target)[1][2, 1] < spam["precision_high"]


def test_without_a_reference_the_metrics_are_rough_until_labels_come():
    target = tickets([0.1, 0.2, 0.7], 2000, 0)
    hidden = aebench.estimate(target.drop(columns="label"), per_class=True)
    assert "very rough" in hidden.warnings[-1] and holds(hidden.per_class, truth(target)[1]) >= 0.75
    labelled = [target.assign(label=target["label"].sample(200, random_state=seed)) for seed in range(30)]
    tables = [aebench.estimate(rows, per_class=True).per_class for rows in labelled]
    assert np.mean([holds(table, truth(target)[1]) for table in tables]) >= 0.85
    assert max((table["share_high"] - table["share_low"]).max() for table in tables) < 0.12
    assert aebench.estimate(target, per_class=True).per_class[METRICS].to_numpy() == pytest.approx(
        truth(target)[1]
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"confidence": [0.9, 0.6]}, {}, "a probability for each class"),
        ({"probs": [[0.2, 0.3, 0.5]], "score": [0]}, {}, "the true classes in label"),
        ({"probs": [[0.2, 0.8]]}, {"method": "avg_confidence"}, "for the method auto"),
    ],
)
def test_what_gives_no_metrics(rows, options, message):
    with pytest.raises(InputError, match=message):
        aebench.estimate(rows, per_class=True, **options)


@pytest.fixture(scope="module")
def weeks():
    parts = {
        "2026-03-16": tickets(USUAL, 500, 1, noise=0.7),
        "2026-03-02": tickets(USUAL, 500, 2),
        "2026-03-09": tickets([0.1, 0.2, 0.7], 500, 3),
    }
    return pd.concat([rows.assign(week=week) for week, rows in parts.items()]).drop(columns="label")


def test_weeks_keep_their_type_and_order_and_say_why_they_are_wide(weeks):
    ax, dated = plt.subplots()[1], weeks.assign(week=pd.to_datetime(weeks["week"]))
    found = aebench.estimate(dated, tickets(USUAL, 2000, 0), by="week", plot=ax)
    assert list(found["week"]) == list(pd.date_range("2026-03-02", periods=3, freq="7D"))
    assert found["limited_by"][0] == "the number of rows" and "unlike the reference" in found["limited_by"][2]
    assert "another mix" in found["basis"][1] and list(ax.lines[0].get_ydata()) == list(found["value"])


@pytest.mark.parametrize(
    "keys",
    [
        [10, 9, 2],
        [2.5, 1.0, -1.0],
        ["10", "9", "2"],
        ["2026-W10", "2026-W09", "2025-W52"],
        pd.date_range("2026-03-23", periods=3, freq="7D", tz="Europe/Berlin")[::-1],
        pd.period_range("2026-01", periods=3, freq="W")[::-1],
        pd.Categorical(["high", "mid", "low"], ["low", "mid", "high"], ordered=True),
    ],
)
def test_keys_come_back_as_they_were(keys):
    found = aebench.estimate(pd.DataFrame({"key": keys, "score": [1, 0.5, 0]}), by="key")
    assert list(found["key"]) == list(keys)[::-1] and list(found["value"]) == [0, 0.5, 1]


def test_each_model_keeps_its_own_reference_in_every_week():
    reference = pd.DataFrame({"model": list("aabb"), "confidence": 0.5, "score": [1, 1, 1, 0]})
    target = pd.DataFrame({"model": list("baba"), "week": [2, 2, 1, 1], "confidence": 0.5})
    found = aebench.estimate(target, reference, "avg_train", by=["model", "week"])
    assert found[["model", "week", "value"]].to_numpy().tolist() == [
        ["b", 1, 0.5],
        ["b", 2, 0.5],
        ["a", 1, 1],
        ["a", 2, 1],
    ]


def test_ids_that_start_again_each_week_keep_their_own_labels():
    target = pd.DataFrame(
        {"id": [1, 2, 1, 2], "week": [1, 1, 2, 2], "prediction": list("abba"), "confidence": 0.8}
    )
    labels = pd.DataFrame({"id": [1, 2], "week": 1, "label": list("ab")})
    assert list(aebench.estimate(target, by="week", labels=labels)["labelled"]) == [2, 0]
    assert (
        "in every week"
        in aebench.estimate(target, by="week", labels=labels.drop(columns="week"))["warnings"][1][0]
    )


def test_on_the_command_line(weeks, cli, tmp_path):
    weeks.assign(site=["<north>", "south"] * 750).to_csv(target := tmp_path / "weeks.csv", index=False)
    tickets(USUAL, 2000, 0).to_csv(reference := tmp_path / "labelled.csv", index=False)
    run = "estimate", target, "--reference", reference, "--per-class"
    files = "--plot", tmp_path / "weeks.svg", "--report", tmp_path / "weeks.html"
    rows = json.loads(cli(*run, "--by", "site", "--by", "week", "--json", *files).stdout)
    assert len(rows) == 2 * 3 * 3 and [rows[0][key] for key in ("site", "week", "class")] == [
        "<north>",
        "2026-03-02",
        "Billing",
    ]
    assert (
        "south" in (tmp_path / "weeks.svg").read_text() and "By week" in (tmp_path / "weeks.html").read_text()
    )
    assert cli(*run, "--by", "week").stdout.count("Tech support") == 3
    assert [row["class"] for row in json.loads(cli(*run, "--json").stdout)["per_class"]] == list(CLASSES)


def test_a_class_that_occurs_in_neither_table_is_not_credited():
    target, reference = tickets([0.7, 0.3, 0], 1000, 0), tickets([0.7, 0.3, 0], 2000, 1)
    spam = aebench.estimate(target.drop(columns="label"), reference, per_class=True).per_class.loc["spam"]
    assert truth(target)[1][2, 1] == 0 and spam["precision"] < 0.1 and spam["precision_low"] < 0.01
