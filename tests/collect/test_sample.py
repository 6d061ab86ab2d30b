"""`aebench sample`, with real models."""

import subprocess

import pandas as pd
import pytest

import aebench
from aebench import InputError
from aebench.records.io.store import read_stored

FLAN, SMOL = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_killed_run_carries_on_and_repeats_no_draw(command, wait_until, tmp_path):
    out, options = tmp_path / "out", {"prompt": "Name an animal.", "max_new_tokens": 4}
    arguments = ["--model", FLAN, "--prompt", options["prompt"], "--max-new-tokens", 4, "--batch-size", 1]
    with subprocess.Popen(command("sample", *arguments, "--out", out), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(out.glob("answers.replies.parts/[0-9]*"))) >= 5, process)
        process.kill()
    with pytest.raises(InputError, match="seed was 0, and is now 1"):
        aebench.sample(FLAN, out=out, seed=1, **options)
    with pytest.warns(UserWarning, match="reached the limit of 4 tokens"):
        for folder, n, seed in [
            ("out", 40, 0),
            ("out", 60, 0),
            ("out", 3, 0),
            ("whole", 60, 0),
            ("other", 60, 1),
        ]:
            aebench.sample(FLAN, out=tmp_path / folder, n=n, seed=seed, **options)
    resumed, whole, other = (
        pd.read_parquet(tmp_path / f / "answers.parquet") for f in ("out", "whole", "other")
    )
    assert list(resumed["query"]) == list(range(60))
    # Rounding differs between batch sizes, and may tip a draw that falls on the border of two rare tokens.
    assert (resumed["answer"] == whole["answer"]).mean() > 0.9
    assert (resumed["answer"] == other["answer"]).mean() < 0.3


def test_from_a_chat_model_to_the_papers_table(data, tmp_path):
    with pytest.warns(UserWarning, match="reached the limit"):
        aebench.sample(SMOL, "diseases", n=8, max_new_tokens=30, out=tmp_path / "run")
    replies, settings = read_stored(tmp_path / "run" / "diseases.replies.parquet")
    assert (settings["top_k"], settings["top_p"], settings["temperature"]) == (None, None, 1)
    answers = pd.read_parquet(tmp_path / "run" / "diseases.parquet")
    assert len(answers) > 16
    assert all(row.answer in replies["reply"][row.query].as_py() for row in answers.itertuples())

    result = aebench.unseen(tmp_path / "run" / "diseases.parquet", t=100, catalogue="diseases")
    aebench.reproduce(tmp_path / "run", only="knowledge", out=tmp_path / "figures")
    (row,) = pd.read_csv(tmp_path / "figures" / "knowledge.csv").query("origin == 'measured'").itertuples()
    expected = [result.seen, result.paper_total, result.total, result.invalid]
    assert [row.seen, row.total, row.auto_total, row.invalid] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="holds nothing for the notebook rq1"):
        aebench.reproduce(tmp_path / "run", only="rq1", out=tmp_path / "figures")
    with pytest.raises(InputError, match="holds whole replies"):
        aebench.unseen(tmp_path / "run" / "diseases.replies.parquet")
    with pytest.raises(InputError, match="model was"):
        aebench.sample(FLAN, "theorems", out=tmp_path / "run")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --app or --prompt"),
        ({"app": "theorems", "prompt": "Hello"}, "either --app or --prompt"),
        ({"app": "theorem"}, "Did you mean 'theorems'"),
        ({"app": "theorems", "n": 0}, "-n must be at least 1"),
        ({"app": "theorems", "temperature": 0}, "must be above 0"),
        ({"app": "theorems", "search": "pubmed"}, "are for --app retrieval"),
        ({"app": "retrieval", "questions": "nowhere.json"}, "nowhere.json cannot be read"),
    ],
)
def test_bad_input(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        aebench.sample(FLAN, out=tmp_path, **options)
