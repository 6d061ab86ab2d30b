"""What is committed under data/ and figures/."""

import json
import shutil
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from aebench.capability.protocol import PROFILES, same_dataset
from aebench.collect.sampling import answers_table
from aebench.knowsum.poisson_tweedie import shipped_prior
from aebench.knowsum.study import SETTINGS, bundle_answers, load_series
from aebench.knowsum.validation.catalogues import open_catalogue
from aebench.knowsum.validation.items import identify
from aebench.records.io.columns import Table
from aebench.records.io.store import read_stored, write_stored
from aebench.records.sources.public import public_answers
from aebench.records.study import load_study, paper_datasets
from aebench.report.holdout import fit_prior, predictions, trials
from aebench.report.record import chapter_folder
from aebench.report.summary import summarise
from aebench.resources import resource


@pytest.mark.parametrize("name", paper_datasets())
def test_bundled_records(name):
    table, settings = read_stored(resource(f"data/bundled/{name}.parquet"))
    assert len(table) == {"halu_dialogue": 500, "halu_summarization": 600}.get(name, 2000)
    assert table["score"].null_count == 0
    assert not {"prompt", "prediction", "answers", "label"} & set(table.column_names)
    assert table["id"].to_pylist() == list(range(len(table)))
    assert (settings["model"], settings["dataset"]) == ("google/flan-t5-base", name)
    assert settings["max_prompt_tokens"] == (768 if name == "halu_summarization" else 384)


def test_bundled_answers():
    series = load_series("bundled")
    queries = {"knowledge": 300, "retrieval": 340, "diversity": 1000}
    for application, settings in SETTINGS.items():
        ours = [each for each in series if each.setting in settings and not each.baseline]
        assert [each.sample.queries for each in ours] == [queries[application]] * 3 * len(settings)
    for each in series:
        if each.setting in SETTINGS["retrieval"]:
            assert set(each.table.frame) == {"query", "item", "model"}
            assert each.table.frame["item"].str.fullmatch(r"\d*").all()
    seen = {(each.model, each.setting): each.sample.spectrum.seen for each in series}
    assert all(
        seen[model, "math_concepts"] >= count for (model, name), count in seen.items() if name == "theorems"
    )


def test_bundled_items_follow_from_the_replies(data):
    catalogues = {name: open_catalogue(name) for name in SETTINGS["knowledge"]}
    for each in load_series("bundled", SETTINGS["knowledge"]):
        asked = "diseases" if each.setting == "diseases" else "theorems"
        replies = pd.read_parquet(resource(f"data/bundled/{each.model}/{asked}.replies.parquet"))
        answers = Table.of(answers_table(replies, "list"), "replies")
        assert list(identify(answers, catalogues[each.setting]).fillna("")) == each.table.texts("item")


def test_bundling_a_run_gives_the_bundled_answers(data, tmp_path):
    shipped, run, out = resource("data/bundled/SmolLM2-135M-Instruct"), tmp_path / "run", tmp_path / "out"
    run.mkdir()
    for name, added in {"theorems": "item", "dream_jobs": "embedding"}.items():
        table, settings = read_stored(shipped / f"{name}.parquet")
        settings = {
            key: value for key, value in settings.items() if key not in ("catalogue_size", "embedder")
        }
        write_stored(table.drop_columns(added), settings, run / f"{name}.parquet")
        shutil.copy(shipped / f"{name}.replies.parquet", run)
    table, settings = read_stored(shipped / "question_answering.parquet")
    quoting = table.append_column("answer", [["a question's own words"] * len(table)])
    write_stored(quoting, settings, run / "question_answering.parquet")

    bundle_answers(run, out)
    for name in ["theorems", "math_concepts", "theorems.replies"]:
        (ours, settings), (theirs, expected) = (read_stored(f / f"{name}.parquet") for f in (out, shipped))
        assert (ours.to_pydict(), settings) == (theirs.to_pydict(), expected)
    ours, theirs = (np.stack(pd.read_parquet(f / "dream_jobs.parquet")["embedding"]) for f in (out, shipped))
    assert np.abs(ours.astype(int) - theirs).max() <= 1  # rounding may differ between processors
    ours, theirs = (pd.read_parquet(f / "question_answering.parquet") for f in (out, shipped))
    assert list(ours) == ["query", "item", "model"]
    assert sorted(ours["item"].value_counts()) == sorted(theirs["item"].value_counts())
    sizes = [list(each.groupby("query").size()) for each in (ours, theirs)]
    assert sizes[0] != sizes[1] and sorted(sizes[0]) == sorted(sizes[1])


def test_the_shipped_prior_is_the_fitted_one(data):
    fitted = fit_prior(trials(load_series("public")))
    assert astuple(fitted) == pytest.approx(astuple(shipped_prior()), abs=2e-4)  # it ships with four decimals


def test_the_interval_holds_on_the_bundled_series():
    rows = predictions(trials(load_series("bundled")), None).query("method == 'auto'")
    assert rows.groupby("t")["covered"].mean().min() >= 0.8


def test_the_public_diversity_has_one_budget_for_each_prompt(data, monkeypatch):
    answers = public_answers()
    answers["motivations"] = answers["motivations"].query("prompt == 'author' and model == 'mistral'")
    monkeypatch.setattr("aebench.knowsum.study.public_answers", lambda: answers)
    series = load_series("public", SETTINGS["diversity"])
    budgets = {(each.source, each.sample.queries) for each in series}
    assert budgets == {("names", 1000), ("word_lists", 419), ("motivations", 1000)}
    committed = pd.read_csv(resource("figures/public/knowsum/diversity.csv")).set_index(["setting", "model"])
    assert all(committed.loc[(s.setting, s.model), "seen"] == s.sample.spectrum.seen for s in series)


def test_data_stays_small():
    assert sum(path.stat().st_size for path in resource("data").rglob("*")) < 15e6


@pytest.mark.parametrize("profile", ["quick", "paper"])
@pytest.mark.parametrize("name", ["bundled", "public"])
def test_committed_figures_come_from_these_records(name, profile, request):
    if name == "public":
        request.getfixturevalue("data")
    study, folder = load_study(name), chapter_folder(resource(f"figures/{name}"), "aebench", profile)
    for notebook in ["datasets", "rq1", "rq2", "rq3", "verdicts"]:
        record = json.loads((folder / f"{notebook}.json").read_text())
        assert record["settings"] == {"study": name, "records": study.digest, "profile": profile, "seed": 0}
        assert all((folder / file).exists() for file in record["files"])

    study.cases = [case for case in study.cases if case.featured]
    methods = ["avg_train", "temperature_scaling", "atc", "entropy:linear", "margin:knn"]
    keys = ["collection", "model", "dataset", "method", "variant"]
    fresh = summarise(same_dataset(study, PROFILES[profile], methods=methods)).set_index(keys)["mae"]
    committed = pd.read_csv(folder / "table3.csv").set_index(keys)["mae"][fresh.index]
    assert list(fresh) == pytest.approx(list(committed), abs=2e-6, nan_ok=True)


def test_the_committed_results_name_these_records():
    committed = json.loads(resource("figures/bundled/aebench/rq1.json").read_bytes())
    assert load_study("bundled").digest == committed["settings"]["records"]
