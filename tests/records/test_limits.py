"""Files that are too large, or are nonsense: the only outcomes are a result and our own error."""

import gzip
import json
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aebench
from aebench import InputError
from aebench.collect.task_file import read_task
from aebench.knowsum.retrieval.boolean_queries import Malformed, parse
from aebench.records.io.files import from_bytes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"confidence\n" + b"1" * (2**26 + 1), "a line of over 67,108,864 bytes"),
        (lambda: b'{"logits": ' + b"[" * 100_000, "nested over 100 deep"),
        (lambda: b"logits\n" + b"[" * 100_000 + b"]" * 100_000, "should be a list of numbers"),
        (lambda: json.dumps({"logits": list(range(10_001))}).encode(), "over 10,000 options"),
        (
            lambda: b'{"logits": [1, 2]}\n' * 60_000 + json.dumps({"logits": [1] * 9000}).encode(),
            "items times",
        ),
        (lambda: b'{"confidence": ' + b"9" * 5000 + b"}", "too large or too deep"),
    ],
)
def test_limits(tmp_path, content, message):
    (path := tmp_path / "big").write_bytes(gzip.compress(content(), 1))
    with pytest.raises(InputError, match=message):
        aebench.estimate(path)


def test_what_unpacks_too_far(tmp_path, monkeypatch):
    for name in ("text.MAX_TEXT", "delimited.MAX_TEXT", "store.MAX_PARQUET"):
        monkeypatch.setattr(f"aebench.records.io.{name}", 100_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"confidence\n" + b"0.5\n" * 30_000))
    pd.DataFrame({"confidence": np.zeros(30_000)}).to_parquet(tmp_path / "a.parquet")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", b" " * 200_000)
    for path in tmp_path.iterdir():
        assert path.stat().st_size < 2000
        with pytest.raises(InputError, match="unpacks to over 100,000 bytes"):
            aebench.estimate(path)


def test_counts_and_names_that_could_be_misread(tmp_path):
    (path := tmp_path / "tally.csv").write_text('answer,count\na,"1,000"\nb,2\n')
    with pytest.raises(InputError, match="thousands separator"):
        aebench.unseen(path)
    path.write_bytes("answer\nGödel\n".encode() + "Gödel\n".encode("cp1252"))
    assert aebench.unseen(path).seen == 1


def test_two_sheets_of_outputs_are_ambiguous(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for name in ("May", "June"):
            pd.DataFrame({"confidence": [0.5]}).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="sheets May, June"):
        aebench.estimate(path)


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv", "wide csv"])
def test_a_large_file_gives_what_its_frame_does(bundled, tmp_path, form):
    frame = pd.concat([bundled("mmlu")[["logprobs", "group"]]] * 15, ignore_index=True)
    frame = frame.assign(logprobs=frame["logprobs"].map(np.ndarray.tolist), label=["A", "b", None] * 10_000)
    wide = (
        pd.DataFrame(list(frame["logprobs"]), columns=list("ABCD"))
        .add_prefix("logprob_")
        .join(frame.iloc[:, 1:])
    )
    content = {
        "parquet": frame.to_parquet,
        "jsonl": lambda: frame.to_json(orient="records", lines=True).encode(),
        "csv": lambda: frame.to_csv(index=False).encode(),
        "wide csv": lambda: wide.to_csv(index=False, sep=";", decimal=",").encode(),
    }
    (path := tmp_path / "large").write_bytes(content[form]())
    for how in ({}, {"ignore_labels": True}):
        assert aebench.estimate(path, **how).high == pytest.approx(
            aebench.estimate(frame, **how).high, abs=1e-6
        )
    assert list(aebench.estimate(path, method="avg_confidence", by="group")["n"]) == list(
        frame.groupby("group", sort=False).size()
    )


KEYS = """logits logprobs probs prob_A prob_B confidence score label id model answers prediction
token_logprobs top_logprobs answer count k n_k query question choices doc_id filtered_resps acc target
filter arguments logit_0 prompt_0 custom_id response body error message content token logprob tokens
output object usage selection_prob to_label"""
WORDS = st.sampled_from(
    ["", "A", "B", "0", "1", "0.5", "-1", "0,5", "NaN", "inf", "1e999", "True", "response", "[", '"']
)
WORDS |= st.sampled_from(["[0.2, 0.8]", "[-1 -2]", "[[-1, -2]]", "{'a': 1}", "()", "<think>", "\ud800", "\n"])
SCALARS = st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | WORDS
NAMES = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
TOKEN = {"token": "A", "logprob": -0.1, "top_logprobs": [{"token": "B", "logprob": -3}]}
SEEDS = [
    {
        "logits": [1, 2],
        "label": "A",
        "id": 1,
        "model": "m",
        "answer": "x",
        "question": "?",
        "choices": ["a", "b"],
    },
    {
        "token_logprobs": [-1],
        "top_logprobs": [[-1, -2]],
        "prediction": "x",
        "answers": ["x"],
        "answer": "y",
        "query": 1,
    },
    {
        "doc_id": 0,
        "filtered_resps": [["-1", "False"], ["-2", "False"]],
        "acc": 1,
        "target": "0",
        "arguments": [["?", "a"]],
    },
    {"id": 1, "model": "m", "choices": [{"message": {"content": "A"}, "logprobs": {"content": [TOKEN]}}]},
    {"object": "response", "output": [{"type": "message", "content": [{"text": "A", "logprobs": [TOKEN]}]}]},
    {
        "choices": [
            {"text": "A", "logprobs": {"tokens": ["A"], "token_logprobs": [-1], "top_logprobs": [{"B": -2}]}}
        ]
    },
]


@st.composite
def mutated(draw, value):
    """`value`, with one part of it replaced."""
    if not isinstance(value, dict | list) or draw(st.integers(0, 7)) == 7:
        return draw(VALUES)
    key = (
        draw(st.sampled_from(list(value)) | NAMES)
        if isinstance(value, dict)
        else draw(st.integers(0, len(value) - 1))
    )
    copy = value.copy()
    copy[key] = draw(mutated(value[key] if isinstance(value, list) else value.get(key)))
    return copy


LOGS = st.sampled_from(SEEDS).flatmap(
    lambda seed: st.lists(st.just(seed) | mutated(seed), min_size=1, max_size=3)
)
CELLS = st.lists(st.lists(WORDS, max_size=4), max_size=4)
TEXTS = st.builds(
    lambda names, rows, mark: "\n".join(map(mark.join, [names, *rows])),
    st.lists(NAMES, max_size=4),
    CELLS,
    st.sampled_from(",;\t"),
)
FILES = (LOGS.map(lambda rows: "\n".join(map(json.dumps, rows))) | TEXTS).map(
    lambda text: text.encode(errors="replace")
)


@settings(max_examples=600)
@given(
    content=FILES
    | st.tuples(
        st.sampled_from([b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b"{"]), st.binary()
    ).map(b"".join)
)
def test_any_file(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "fuzzed").write_bytes(content)
    for options in (None, "A,B"):
        with suppress(InputError):
            result = aebench.estimate(path, options=options)
            assert 0 <= result.low <= result.value <= result.high <= 1
    with suppress(InputError):
        assert aebench.unseen(path, method="chao").total >= 1
    with suppress(InputError):
        assert read_task(path).items


@settings(max_examples=200)
@given(TEXTS)
def test_the_quick_reader_agrees_with_the_careful_one(text):
    def read(bulk):
        with pytest.MonkeyPatch.context() as patch, suppress(InputError):
            patch.setattr("aebench.records.io.large_files.LARGE", bulk)
            frame = from_bytes(text.encode(errors="replace"), "text", KEYS.split().__contains__).frame
            return list(frame), [[cell.strip() for cell in row] for row in frame.to_numpy(object)]

    assert read(0) == read(2**20)


@given(st.lists(st.sampled_from(["(", ")", "AND", "OR", "NOT", "a", '"b c"', "[MeSH]", '"', "*", "(" * 60])))
def test_any_boolean_query(parts):
    with suppress(Malformed):
        assert parse(" ".join(parts)) is not None
