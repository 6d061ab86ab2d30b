"""Every method against a second, plain implementation that shares no code with the package."""

import math
import pickle
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import pearsonr
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

import aebench
from aebench.capability.features import PAPER_FEATURES
from aebench.capability.methods import DIRECT, make_method, method_names
from aebench.capability.mlp import Network
from aebench.capability.protocol import PROFILES, Profile, other_datasets, same_dataset
from aebench.capability.splits import paper_splits, target_sets
from aebench.records.study import Case, Study
from aebench.records.table import as_records


def softmax(scores, temperature=1):
    weights = [math.exp((float(score) - float(max(scores))) / temperature) for score in scores]
    return [weight / sum(weights) for weight in weights]


def nll(item):
    return -sum(map(float, item["token_logprobs"]))


def confidence(item, variant, temperature=1):
    if "logprobs" in item:
        return max(softmax(item["logprobs"], temperature))
    tops = [max(softmax(position)) for position in item["top_logprobs"]]
    value = fmean(tops) if variant == "paper" else math.exp(-nll(item) / len(tops))
    return max(value, 1e-12) ** temperature if temperature != 1 else value


def mean_score(items):
    return fmean(item["score"] for item in items)


def threshold_at(position, items, variant):
    return sorted((confidence(item, variant) for item in items), reverse=True)[min(position, len(items) - 1)]


def direct(name, pool, sets, variant):
    """The function that a direct method applies to each item."""
    if name == "avg_train":
        return lambda item: mean_score(pool)
    if name == "avg_confidence":
        return lambda item: confidence(item, variant)
    if name == "conf_threshold_0.8":
        return lambda item: confidence(item, variant) > 0.8
    if name == "atc" and variant == "paper":
        thresholds = [
            threshold_at(int(len(each) * np.mean([i["score"] for i in each])), each, variant) for each in sets
        ]
        return lambda item: np.mean(confidence(item, variant) > np.array(thresholds))
    if name == "atc":
        right = sum(item["score"] for item in pool)
        threshold = threshold_at(int(right), pool, variant)
        return lambda item: right % 1 if (c := confidence(item, variant)) == threshold else c > threshold

    def excess(temperature):
        return fmean(confidence(item, variant, temperature) for item in pool) - mean_score(pool)

    if variant == "paper":
        fitted = min(np.linspace(1, 3, 100), key=lambda temperature: abs(excess(temperature)))
    else:
        fitted = brentq(excess, 0.05, 100)
    return lambda item: confidence(item, variant, fitted)


MEASURES = {
    "deep_gini": lambda p: sum(x * x for x in p),
    "margin": lambda p: sorted(p)[-1] - sorted(p)[-2],
    "entropy": lambda p: -sum(x * math.log2(x) for x in p if x),
    "mde": lambda p: -math.log(sum(math.exp(x) for x in p)),
}


def feature(name, items, base, variant):
    if name in MEASURES:
        positions = [[item["logprobs"]] if "logprobs" in item else item["top_logprobs"] for item in items]
        return [fmean(fmean(MEASURES[name](softmax(p)) for p in each) for each in positions)]
    if name == "token_difference":
        ours, theirs = (sum(item["token_counts"].astype(float) for item in each) for each in (items, base))
        ours, theirs = ours[theirs >= len(base) / 10], theirs[theirs >= len(base) / 10]
        return [sum(abs(ours / math.hypot(*ours) - theirs / math.hypot(*theirs)))]
    confidences = [confidence(item, variant) for item in items]
    if name == "conf_profile":
        raw = variant == "paper" and "token_logprobs" in items[0]
        return list(
            np.percentile(list(map(nll, items)) if raw else confidences, [100 * i / 19 for i in range(20)])
        )
    return [fmean(c > 0.8 for c in confidences)]


REGRESSORS = {
    "linear": LinearRegression(**({"tol": 1e-10} if "tol" in LinearRegression().get_params() else {})),
    "knn": GridSearchCV(
        KNeighborsRegressor(weights="distance"),
        {"n_neighbors": range(1, 11)},
        scoring="neg_mean_absolute_error",
    ),
}


def plain_error(name, variant, source, target, split):
    """The protocol's error on one split, by loops over items."""
    training, tests = paper_splits(len(source), 2, 0)
    if target is not source:
        tests = target_sets(len(target), tests.shape[-1], 2, 0)
    base, pool = ([source[row] for row in rows[split]] for rows in (training.base, training.pool))
    known = [[source[row] for row in rows] for rows in training.sets[split]]
    new = [[target[row] for row in rows] for rows in tests[split]]
    if name in DIRECT or "+" in name or "conf_profile" in name:
        known = [[source[row] for row in rows] for rows in training.base_sets[split]] + known
    if (name, variant) == ("avg_confidence", "paper") and "token_logprobs" in source[0]:
        estimates = [
            1 / (1 + math.exp(fmean(map(nll, items)) / fmean(map(nll, base + pool)))) for items in new
        ]
    elif name in DIRECT:
        each = direct(name, base + pool, known, variant)
        estimates = [fmean(map(each, items)) for items in new]
    else:
        features, regressor = name.split(":")

        def describe(sets):
            return [
                [x for part in features.split("+") for x in feature(part, s, base, variant)] for s in sets
            ]

        model = clone(REGRESSORS[regressor]).fit(describe(known), [mean_score(items) for items in known])
        estimates = np.clip(model.predict(describe(new)), 0, 1)
    return fmean(abs(estimate - mean_score(items)) for estimate, items in zip(estimates, new, strict=True))


TWO_SPLITS = Profile({"fast": 2, "medium": 2, "slow": 2}, draws=1, featured_only=False)
CHECKED = [
    *DIRECT,
    *(f"{name}:linear" for name in PAPER_FEATURES),
    "margin+entropy+mde:linear",
    "entropy:knn",
]


def study_of(*frames):
    return Study("test", [Case("test", "model", str(i), as_records(frame)) for i, frame in enumerate(frames)])


@pytest.mark.parametrize("name", CHECKED)
@pytest.mark.parametrize("datasets", [("cosmosqa", "mmlu"), ("squad_v2", "triviaqa_web")])
def test_protocol_matches_plain_loops(bundled, datasets, name, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    frames = [bundled(dataset)[:300] for dataset in datasets]
    source, target = (frame.to_dict("records") for frame in frames)
    results = other_datasets(study_of(*frames), TWO_SPLITS, methods=[name]).query("dataset == '0'")
    assert len(results) == 4
    for row in results.itertuples():
        expected = plain_error(name, row.variant, source, source if row.target == "0" else target, split=1)
        assert row.errors[1] == pytest.approx(expected, abs=1e-5), row


@pytest.mark.parametrize(("name", "sign"), [("entropy", -1), ("conf_count_0.8", 1), ("token_difference", 0)])
def test_the_papers_network_gets_differences_from_the_base_pool(bundled, monkeypatch, name, sign):
    given = []
    monkeypatch.setattr(Network, "fit", lambda self, x, y: given.extend([x, y]))
    items = (frame := bundled("cosmosqa")[:400]).to_dict("records")
    make_method(f"{name}:mlp", "paper", set_size=20).fit(frame)
    base, sets = items[:100], [items[start : start + 20] for start in range(100, 400, 20)]
    values = np.array([feature(name, each, base, "paper") for each in sets])
    assert given[0] == pytest.approx(
        sign * (values - feature(name, base, base, "paper")) if sign else values, abs=1e-6
    )
    assert list(given[1]) == pytest.approx(list(map(mean_score, sets)))


@pytest.mark.parametrize("rows", [3, 5, 17, 250])
@pytest.mark.parametrize("name", ["atc", "token_difference:linear", "entropy:knn", "conf_profile:xgboost"])
def test_the_paper_variant_takes_a_short_reference(bundled, name, rows):
    frame = bundled("cosmosqa")
    assert 0 <= aebench.estimate(frame[1000:1100], frame[:rows], name, variant="paper").value <= 1


def test_the_authors_average_confidence_in_text_comes_with_a_warning(bundled):
    squad, trivia = bundled("squad_v2")[:200], bundled("triviaqa_web")[:200]
    ratio = fmean(map(nll, trivia.to_dict("records"))) / fmean(map(nll, squad.to_dict("records")))
    for reference, expected in [(None, 1), (squad, ratio)]:
        result = aebench.estimate(trivia, reference, "avg_confidence", variant="paper")
        assert result.value == pytest.approx(1 / (1 + math.exp(expected)))
        assert any("about 0.269" in warning for warning in result.warnings)


def test_checkpoints_serve_only_the_same_work(bundled, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    study, names = study_of(bundled("mmlu")[:300], bundled("imdb")[:300]), ["atc", "entropy:linear"]
    fresh = other_datasets(study, TWO_SPLITS, 0, names)
    same_dataset(study, TWO_SPLITS, 0, names, tmp_path)
    monkeypatch.setattr("aebench.capability.protocol._evaluate", lambda *_: 1 / 0)
    pd.testing.assert_frame_equal(other_datasets(study, TWO_SPLITS, 0, names, tmp_path), fresh)
    changed = study_of(bundled("mmlu")[:300], bundled("imdb")[1:301])
    for arguments in [(study, TWO_SPLITS, 1), (study, PROFILES["quick"], 0), (changed, TWO_SPLITS, 0)]:
        with pytest.raises(ZeroDivisionError):
            other_datasets(*arguments, names, tmp_path)


@pytest.mark.parametrize("regressor", ["linear", "knn", "mlp", "xgboost"])
def test_meta_models_recover_a_known_relation(regressor):
    """Simulated: just the confident items are right. Sets of one make a step that all can learn."""
    reference = pd.DataFrame({"confidence": [0.9, 0.6] * 100, "score": [1, 0] * 100})
    method = make_method(f"conf_count_0.8:{regressor}", set_size=1).fit(reference)
    assert method.estimate(pd.DataFrame({"confidence": [0.95] * 90 + [0.55] * 10})) == pytest.approx(
        0.9, abs=0.08
    )


def test_pearson_correlation(bundled):
    frame = bundled("cosmosqa")
    items = frame.to_dict("records")
    sets = [[items[row] for row in rows] for rows in paper_splits(len(items), 2, 0)[0].sets[0]]
    expected = pearsonr([feature("margin", s, [], "paper")[0] for s in sets], [mean_score(s) for s in sets])
    row = same_dataset(study_of(frame), TWO_SPLITS, methods=["margin:linear"]).iloc[0]
    assert (row["r"], row["p"]) == pytest.approx(tuple(expected), rel=1e-4)


@pytest.mark.parametrize("name", [*method_names(), "mde_fitted:linear"])
def test_contract(bundled, name):
    frame = bundled("squad_v2")
    reference, target = frame[:240], frame[240:360]
    method = make_method(name, draws=1, set_size=60)
    parameters = method.get_params()
    assert method.fit(reference) is method
    assert method.get_params() == parameters
    assert all(key.endswith("_") for key in vars(method).keys() - parameters.keys())
    value = method.estimate(target)
    assert 0 <= value <= 1
    assert pickle.loads(pickle.dumps(method)).estimate(target) == value
    assert clone(method).fit(reference).estimate(target.assign(score=1 - target["score"])) == value


def test_test_pool_labels_reach_no_estimate(bundled):
    frame = bundled("mmlu")[:500]
    training, tests = paper_splits(500, 1, 0)
    flipped = frame.assign(
        score=frame["score"].where(frame.index.isin(training.all_rows[0]), 1 - frame["score"])
    )
    for name in [*DIRECT, "token_difference+entropy:linear", "mde_fitted:knn"]:
        first, second = (
            make_method(name).fit_rows(records, training).estimate_rows(records, tests)
            for records in map(as_records, (frame, flipped))
        )
        assert (first == second).all()


def test_absent_options_do_not_count_in_mde():
    ragged = as_records(pd.DataFrame({"probs": [[0.5, 0.5], [0.5, 0.5, 0.0]], "score": [1, 0]}))
    method = make_method("mde:linear", set_size=1).fit(ragged)
    expected = [-math.log(2 * math.exp(0.5) + 1), -math.log(2 * math.exp(0.5))]
    assert np.unique(method.x_) == pytest.approx(expected)


ROWS = st.lists(
    st.tuples(st.sampled_from([0.1, 0.5, 0.51, 0.9, 1.0]), st.floats(0, 1)), min_size=1, max_size=30
)


@given(ROWS)
def test_atc_returns_its_references_own_score(rows):
    frame = pd.DataFrame(rows, columns=["confidence", "score"])
    assert aebench.estimate(frame, frame, method="atc").value == pytest.approx(frame["score"].mean())


@given(st.lists(st.floats(0.05, 0.95), min_size=1, max_size=30), st.floats(0.2, 20))
def test_temperature_scaling_recovers_a_planted_temperature(confidences, temperature):
    frame = pd.DataFrame({"confidence": confidences, "score": np.power(confidences, temperature)})
    assert make_method("temperature_scaling").fit(frame).temperature_ == pytest.approx(temperature, rel=2e-2)
