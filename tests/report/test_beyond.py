"""The benchmark of `auto`: that nothing leaks into it, and that what is committed comes from it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aebench.accuracy.estimator.fitting import fit_rules, rules_json
from aebench.accuracy.estimator.lessons import gather_lessons
from aebench.records.study import family, load_study
from aebench.report.beyond import fit_folds, score, summarise
from aebench.resources import resource

MODELS = ["Yi-34B", "Yi-6B-Chat", "Qwen-7B", "Llama-2-7b-hf", "mpt-7b", "Yi-6b", "Mistral", "gpt-4-turbo"]
MODELS += ["gemma-2-2b-it", "Phi-3.5-mini-instruct", "Qwen2-72B-Instruct"]
FOLD = ("Yi", "mmlu")


@pytest.fixture(scope="module")
def public(data):
    return load_study("public").cases


def scrambled(case, rng):
    """The same outputs with random labels."""
    records = case.records
    if records.label is None:
        return replace(case, records=replace(records, score=rng.integers(2, size=len(records)) * 1.0))
    label = rng.integers(4, size=len(records)) * 1.0
    score = 1.0 * (records.evidence.logprobs.argmax(axis=1) == label)
    return replace(case, records=replace(records, label=label, score=score))


def test_a_targets_labels_cannot_reach_its_estimate(public):
    rng, few = (
        np.random.default_rng(0),
        [c for c in public if c.model in MODELS and c.dataset != "halu_dialogue"],
    )
    cases = [replace(c, records=c.records.take(np.arange(len(c.records)) < 1100)) for c in few]
    touched = [scrambled(c, rng) if {family(c.model), c.dataset} & set(FOLD) else c for c in cases]
    folds, others = fit_folds(cases), fit_folds(touched)
    assert folds[FOLD] == others[FOLD]
    assert all(folds[fold] != others[fold] for fold in [(), ("Yi", "hellaswag"), ("Qwen", "mmlu")])

    tested = [c for c in cases if c.model in ("Yi-34B", "Yi-6b") and c.dataset in ("mmlu", "hellaswag")]
    hidden = [scrambled(c, rng) if c.dataset == "mmlu" else c for c in tested]
    rows = "dataset == 'mmlu' and row in ['new task', 'no reference', 'confidence only', 'six options']"
    before, after = score(tested, folds, draws=0).query(rows), score(hidden, others, draws=0).query(rows)
    assert before["row"].nunique() == 4 and (before["truth"].to_numpy() != after["truth"]).all()
    columns = ["row", "method", "value", "low", "high"]
    assert np.array_equal(*(each[columns].astype(str).fillna("") for each in (before, after)))


def numbers(tree):
    if isinstance(tree, dict | list):
        return [x for each in (tree.values() if isinstance(tree, dict) else tree) for x in numbers(each)]
    return [tree]


def test_the_shipped_rules_are_the_fitted_ones(public):
    shipped = resource("data/accuracy_rules.json").read_text()
    assert shipped == resource("figures/public/extensions/beyond_rules.json").read_text()
    fitted = json.loads(rules_json({"balanced": fit_rules(gather_lessons(public, "balanced"))[0]}))
    assert numbers(fitted) == pytest.approx(numbers(json.loads(shipped)["balanced"]), rel=0.01, abs=1e-5)


def test_the_bundled_table_is_what_the_code_gives():
    fresh = summarise(score(load_study().cases, None)).reset_index(drop=True)
    pd.testing.assert_frame_equal(
        fresh, pd.read_csv(resource("figures/bundled/extensions/beyond.csv")), atol=0.005
    )
