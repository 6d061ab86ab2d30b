"""What `auto` makes of labels in the target."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import aebench


def width(result):
    return result.high - result.low


@pytest.fixture(scope="module")
def cosmos(bundled):
    return bundled("cosmosqa")[["id", "logprobs", "score"]]


def test_a_prediction_with_a_label_is_a_score(data):
    rows = pd.read_csv(data / "cases/pred_conf_label.csv")
    assert aebench.estimate(rows).value == pytest.approx(0.675)
    rows = rows.assign(id=range(len(rows)))
    assert aebench.estimate(rows.drop(columns="label"), labels=rows[["id", "label"]]).value == pytest.approx(
        0.675
    )


def test_labels_in_another_form_than_the_predictions_are_not_used():
    rows = pd.DataFrame(
        {"confidence": [0.9, 0.7] * 20, "prediction": ["spam", "ham"] * 20, "label": [1, 0] * 20}
    )
    result = aebench.estimate(rows)
    assert result.labelled == 0 and "none is among the answers" in str(result)


def test_what_is_passed_over_or_counted_as_wrong_is_named():
    rows = pd.DataFrame({"prediction": "a", "label": ["a"] * 80 + ["b"] * 20})
    assert "only a label count as unlabelled" in str(aebench.estimate(rows.assign(score=[0] + [None] * 99)))
    assert "50 of 100 rows have no answer" in str(
        aebench.estimate(rows[::2].reindex(range(100)).assign(id=range(100)))
    )


def test_labels_alone():
    result = aebench.estimate(
        pd.DataFrame({"id": range(100_000), "score": [1] * 80 + [0] * 20 + [None] * 99_900})
    )
    assert (result.value, result.labelled, result.n) == (pytest.approx(0.8), 100, 100_000)
    assert (result.low, result.high) == pytest.approx(beta(80.5, 20.5).interval(0.9), abs=0.003)


def test_a_repeated_id_is_one_item(cosmos):
    once = cosmos[:300].assign(score=cosmos["score"][:20])
    usual, repeated = aebench.estimate(once), aebench.estimate(pd.concat([once] * 10))
    assert (repeated.n, repeated.labelled) == (300, 20) and "each id counts as one item" in str(repeated)
    assert (repeated.value, width(repeated)) == pytest.approx((usual.value, width(usual)))
    sheet = aebench.suggest(pd.concat([once.drop(columns="score")] * 3), 30)
    sheet.loc[:29, "score"] = cosmos["score"][sheet["id"][:30]].to_numpy()
    assert (len(sheet), sheet["id"][:30].nunique(), aebench.estimate(sheet).labelled) == (900, 30, 30)


@pytest.mark.parametrize("chosen", ["the least sure", "one subject"])
def test_labels_that_are_plainly_not_random(cosmos, chosen):
    rows = cosmos.assign(group=np.arange(2000) % 10)
    sure = np.stack(rows["logprobs"]).max(axis=1)
    labelled = sure < np.quantile(sure, 0.1) if chosen == "the least sure" else rows["group"] == 3
    result = aebench.estimate(rows.assign(score=rows["score"].where(labelled)))
    assert "not a random sample" in str(result) and result.low < cosmos["score"].mean() < result.high


def test_random_labels_are_seldom_doubted(bundled):
    rows, rng = bundled("mmlu")[["logprobs", "group", "score"]], np.random.default_rng(0)
    results = [
        aebench.estimate(rows.assign(score=rows["score"].where(rng.random(2000) < 0.05))) for _ in range(100)
    ]
    assert sum("not a random sample" in str(each) for each in results) <= 2


@pytest.mark.parametrize("with_reference", [True, False])
def test_more_labels_never_widen_the_interval_on_average(cosmos, with_reference):
    target, rng = cosmos[:1000], np.random.default_rng(0)
    reference, orders = cosmos[1000:] if with_reference else None, [rng.permutation(1000) for _ in range(60)]

    def mean_width(count):
        tables = [target.assign(score=target["score"].where(order < count)) for order in orders]
        return np.mean([width(aebench.estimate(each, reference, balanced=True)) for each in tables])

    widths = [mean_width(count) for count in (0, 1, 4, 16, 64, 256)]
    assert all(after < 1.01 * before for before, after in pairwise(widths)) and widths[-1] < 0.8 * widths[0]


def test_a_lone_column_of_scores_keeps_its_unlabelled_rows(tmp_path):
    rows = pd.DataFrame({"score": [1, None, None, 0, None] * 25})
    rows.to_csv(path := tmp_path / "scores.csv", index=False)
    saved, given = aebench.estimate(path), aebench.estimate(rows)
    assert (saved.n, saved.low, saved.high) == (125, given.low, given.high) and given.low < 0.5 < given.high
    path.write_text(path.read_text().replace('""', ""))
    assert "blank rows were skipped" in aebench.estimate(path).warnings[0]
