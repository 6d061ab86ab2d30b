"""A newcomer's mistakes in a table reach them as warnings, and real outputs draw none."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import aebench
from aebench import InputError
from aebench.accuracy.input_checks import column_warnings
from aebench.records.study import load_study
from aebench.resources import resource

X, TRUTH = load_breast_cancer(return_X_y=True)
P = LogisticRegression().fit(scale(X)[::4], TRUTH[::4]).predict_proba(scale(X))[:, 1]
OUTPUTS = pd.DataFrame({"prob_ill": 1 - P, "prob_well": P})
RIGHT = np.equal(P > 0.5, TRUTH)


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        (OUTPUTS.assign(score=TRUTH), "holds the true class"),
        (OUTPUTS.assign(score=P), "own probability"),
        (OUTPUTS.assign(score=np.maximum(P, 1 - P)), "own probability"),
        (OUTPUTS.assign(label=np.where(P > 0.5, "well", "ill")), "own answer"),
        (pd.DataFrame({"confidence": P, "score": RIGHT}), "that of one class"),
    ],
)
def test_a_mistake_is_named_in_either_table(table, warning):
    refusal = pd.concat([table, table[:1].filter(["score"])], ignore_index=True)
    for target, reference in [(table, None), (refusal, None), (OUTPUTS, table)]:
        name = "the target" if reference is None else "the reference"
        printed = str(aebench.estimate(target, reference)).splitlines()
        assert any(line.startswith(f"warning: {name}: ") and warning in line for line in printed)


def test_a_sheet_that_is_empty_or_filled_with_zeros():
    sheet = aebench.suggest(OUTPUTS, 50)
    assert "has a score yet" in str(aebench.estimate(sheet))
    assert "has a score yet" not in str(aebench.estimate(sheet, ignore_labels=True))
    sheet.loc[:49, "score"] = 1
    assert not any("score" in each and "the target" in each for each in aebench.estimate(sheet).warnings)
    assert "Leave a score blank" in str(aebench.estimate(sheet.fillna(0)))


@pytest.mark.parametrize("study", ["bundled", "public"])
def test_real_outputs_draw_no_warning(study, request):
    if study == "public":
        request.getfixturevalue("data")
    cases = load_study(study).cases
    assert cases and not [warning for case in cases for warning in column_warnings(case.records)]


def test_the_command_gives_a_warning_once(cli, tmp_path):
    OUTPUTS.assign(score=TRUTH).to_csv(tmp_path / "outputs.csv")
    (tmp_path / "answers.txt").write_text("a\nb\nb\nc\nd\n")
    for done in cli("estimate", tmp_path / "outputs.csv"), cli("unseen", tmp_path / "answers.txt"):
        assert "warning: " in done.stderr and "warning" not in done.stdout
    assert "\nwarning: " in str(aebench.unseen(tmp_path / "answers.txt"))


def test_errors_say_what_to_do():
    reference = OUTPUTS.assign(correct=RIGHT)
    with pytest.raises(InputError, match="--column score=NAME.*prob_ill, prob_well, correct"):
        aebench.estimate(OUTPUTS, reference)
    with pytest.raises(InputError, match="Our name comes first"):
        aebench.estimate(OUTPUTS, reference, column={"correct": "score"})
    with pytest.raises(InputError, match="such as .*amazon.parquet"):
        aebench.estimate(resource("data/bundled"))
