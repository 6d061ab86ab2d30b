"""Other tools' logs: lm-evaluation-harness, and the replies of servers."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aebench
from aebench import InputError

RUN = Path(__file__).parents[1] / "files/lm_eval"


def json_rows(path):
    text = path.read_text()
    return json.loads(text) if text.startswith("[") else list(map(json.loads, text.splitlines()))


@pytest.mark.parametrize(
    "name", ["2023_multiple_choice.jsonl", "2026_multiple_choice.jsonl", "v03_write_out_info.json"]
)
def test_real_samples_of_the_harness(data, name):
    rows = json_rows(path := data / f"formats/lmeval_{name}")
    scores = [
        [float(pair[0]) for pair in row["filtered_resps"]]
        if "resps" in row
        else [row["logit_0"], row["logit_1"]]
        for row in rows
    ]
    assert aebench.estimate(path).value == pytest.approx(np.mean([row["acc"] in (1, "True") for row in rows]))
    sure = np.mean([np.exp(max(each) - np.logaddexp.reduce(each)) for each in scores])
    assert aebench.estimate(path, method="avg_confidence").value == pytest.approx(sure)


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("chat_structured_logprobs", lambda reply: reply["choices"][0]["logprobs"]["content"]),
        ("chat_top_logprobs_gpt41nano", lambda reply: reply["choices"][0]["logprobs"]["content"]),
        ("chat_top_logprobs_gpt4omini", lambda reply: reply["choices"][0]["logprobs"]["content"]),
        ("responses_api_logprobs", lambda reply: reply["output"][0]["content"][0]["logprobs"]),
        (
            "legacy_completions_logprobs",
            lambda reply: [{"logprob": x} for x in reply["choices"][0]["logprobs"]["token_logprobs"]],
        ),
    ],
)
def test_real_replies(data, name, tokens):
    path = data / f"formats/openai_{name}.json"
    sure = np.exp(np.mean([token["logprob"] for token in tokens(json.loads(path.read_text()))]))
    assert aebench.estimate(path, method="avg_confidence").value == pytest.approx(sure)
    assert 0 < aebench.estimate(path).value < 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lmeval_2023_generate.jsonl", "a generation task.*aebench collect"),
        ("lmeval_2026_generate_until.jsonl", "a generation task.*aebench collect"),
        ("lmeval_2024_loglikelihood.jsonl", "one continuation.*aebench collect"),
        ("openai_batch_output_no_logprobs.jsonl", 'no log-probabilities.*"logprobs": true'),
    ],
)
def test_real_files_without_evidence(data, name, message):
    with pytest.raises(InputError, match=message):
        aebench.estimate(data / "formats" / name)


@pytest.mark.parametrize(("name", "printed"), [("arc_qwen.json", 1 / 3), ("mmlu_choices.eval", 0)])
def test_real_inspect_logs_have_scores_but_no_evidence(data, name, printed):
    assert aebench.estimate(path := data / f"formats/inspect_{name}").value == pytest.approx(printed)
    for how in {"ignore_labels": True}, {"method": "avg_confidence"}:
        with pytest.raises(InputError, match="no log-probabilities.*--logprobs"):
            aebench.estimate(path, **how)


def test_a_real_run_gives_the_accuracy_that_the_harness_printed(tmp_path):
    (results,), (samples,) = RUN.rglob("results_*"), RUN.rglob("samples_*")
    printed = json.loads(results.read_text())["results"]["sums"]
    assert aebench.estimate(RUN).value == aebench.estimate(samples).value == printed["acc,none"]
    assert aebench.estimate(RUN, column={"score": "acc_norm"}).value == printed["acc_norm,none"]

    folder = shutil.copytree(samples.parent, tmp_path / "run")
    rows = json_rows(samples)
    as_array = json.dumps(
        [
            row | {"filtered_resps": [[float(a), b == "True"] for a, b in row["filtered_resps"]]}
            for row in rows[:5]
        ],
        indent=1,
    )
    (folder / samples.name.replace("sums", "few")).write_text(as_array)
    (folder / "samples_sums_2020-01-01T00-00-00.jsonl").write_text(json.dumps(rows[0]))
    (folder / samples.name.replace("sums", "essay")).write_text('{"doc_id": 0, "filtered_resps": ["Well"]}')
    tasks = aebench.estimate(folder, by="dataset").set_index("dataset")
    assert tasks["n"].to_dict() == {"few": 5, "sums": len(rows)}
    assert [word in " ".join(tasks["warnings"]["few"]) for word in ("later run", "generation task")] == [
        True
    ] * 2


def reply(*tokens, finish="stop"):
    """A token is its text, or its rivals' probabilities, with itself first."""
    tops = [{token: 0.9} if isinstance(token, str) else token for token in tokens]
    entries = [
        [{"token": text, "logprob": np.log(p) if p else -9999} for text, p in top.items()] for top in tops
    ]
    logprobs = {"content": [each[0] | {"top_logprobs": each} for each in entries]} if tokens else None
    message = {"content": "".join(next(iter(top)) for top in tops)}
    return {"model": "m", "choices": [{"message": message, "logprobs": logprobs, "finish_reason": finish}]}


def log(tmp_path, *rows, name="log.jsonl.gz"):
    (path := tmp_path / name).write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    return path


def sure(path, **how):
    return aebench.estimate(path, method="avg_confidence", options="A,B,C,D", **how)


def test_spellings_add_up_and_a_low_mass_is_warned_of(tmp_path):
    result = sure(log(tmp_path, reply({"A": 0.5, "Ġa": 0.1, "B": 0.3, "The": 0.05})))
    assert (result.value, result.warnings) == (pytest.approx(2 / 3, abs=0.002), [])
    assert "only 30%" in sure(log(tmp_path, reply({"A": 0.2, "B": 0.1, "The": 0.6}))).warnings[0]


def test_rows_without_an_answer_are_counted(tmp_path):
    answer = {"B": 0.8, "A": 0.2}
    rows = [
        reply("<think>", "A", "</think>", answer),
        reply("A", "</think>", answer),
        reply({"A": 0, "B": 0}),
    ]
    result = sure(
        log(tmp_path, *rows, reply("<think>", "A", finish="length"), reply("A", finish="length"), reply())
    )
    assert (result.value, result.n) == (pytest.approx(0.8, abs=0.005), 2)
    assert (
        "4 of 6 rows hold no usable model scores, and are left out (line 3, 4, 5, 6)" in result.warnings[-1]
    )


def test_replies_that_could_mislead(tmp_path):
    gold = pd.DataFrame({"id": [1], "label": "strongly agree"})
    path = log(tmp_path, reply({"strongly": 0.8, "agree": 0.2}, " agree") | {"id": 1})
    assert aebench.estimate(path, options="agree,strongly agree,strongly disagree", labels=gold).value == 1
    path = log(tmp_path, reply("Not", " B", " but", " C") | {"id": 1})
    assert "name several options" in sure(path).warnings[0]
    assert "with --options" in aebench.estimate(path, labels=gold.assign(label="C")).warnings[0]


def test_the_answer_in_json(tmp_path):
    path = log(tmp_path, reply('{"why": "', "A", '", "answer": "', {"C": 0.6, "D": 0.4}, '"}'))
    assert sure(path, answer_after='"answer": "').value == pytest.approx(0.6, abs=0.005)
    with pytest.raises(InputError, match="no usable reply"):
        sure(path, answer_after="Final:")


def test_a_batch_is_joined_to_its_labels_by_id(cli, tmp_path):
    said = {"q3": {"A": 0.6, "B": 0.4}, "q1": {"B": 0.9, "A": 0.1}, "q2": {"A": 0.7, "B": 0.3}}
    rows = [{"custom_id": key, "response": {"body": reply(top)}, "error": None} for key, top in said.items()]
    path = log(tmp_path, {"custom_id": "q4", "response": None, "error": {"code": "batch_expired"}}, *rows)
    pd.DataFrame({"ID": ["q1", "q2", "q3", "q4", "q5"], "Gold": list("BABAA")}).to_excel(
        gold := tmp_path / "gold.xlsx"
    )
    done = cli("estimate", path, "--options", "A,B", "--labels", gold, "--column", "label=gold", "--json")
    assert json.loads(done.stdout)["value"] == pytest.approx(2 / 3)
    assert all(
        text in done.stderr for text in ["the request failed", "such as 'q5'", "1 of 4 rows were not run"]
    )


def test_labels_go_to_a_reference_that_has_none(tmp_path):
    tables = [pd.DataFrame({"id": ids, "confidence": 0.5}) for ids in ([1, 2], [3, 4])]
    gold = pd.DataFrame({"id": [3, 4], "score": [1, 0.5]})
    assert aebench.estimate(*tables, method="avg_train", labels=gold).value == 0.75
    with pytest.raises(InputError, match="could mean either"):
        aebench.estimate(tables[1], tables[1], labels=gold)


def test_generated_replies_are_graded_suggested_and_counted(tmp_path):
    path = log(
        tmp_path,
        *({"id": i, "response": reply(" ", town)} for i, town in enumerate(["Hull", "York", "Hull"])),
    )
    assert aebench.estimate(
        path, labels=pd.DataFrame({"id": range(3), "answer": "hull"})
    ).value == pytest.approx(2 / 3)
    aebench.suggest(path, 2, out=tmp_path / "sheet.xlsx")
    assert aebench.estimate(tmp_path / "sheet.xlsx").value == pytest.approx(aebench.estimate(path).value)
    assert aebench.unseen(path).seen == 2


@pytest.mark.parametrize("measured", [True, False])
def test_a_marked_answer_counts_though_another_option_is_named_first(tmp_path, measured):
    row = reply("Option", " B", " is", " wrong", ".", " Answer", ":", {" A": 0.7, " C": 0.3}) | {"label": "A"}
    if not measured:
        row["choices"][0]["logprobs"] = None
    result = aebench.estimate(path := log(tmp_path, row), options="A,B,C,D")
    assert result.value == 1 and "several options" not in " ".join(result.warnings)
    assert aebench.estimate(path, options="A,B,C,D", answer_after="Option").value == 0
