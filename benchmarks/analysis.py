"""`estimate`, `unseen` and `reproduce`: against their peers, and as their input grows.

Large inputs are rows of the bundled study drawn again, or are simulated: only their time is of interest.
"""

import compileall
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import Row, alternate, apart, compare, peer, process, timed
from pyarrow import csv, parquet

import aebench
from aebench.resources import resource

AEBENCH = Path(sys.executable).with_name("aebench")


def _outputs(rows: int, seed: int = 0) -> pd.DataFrame:
    """flan-t5-base's probabilities on CosmosQA. A wrong row gets another option for its label."""
    real, rng = pd.read_parquet(resource("data/bundled/cosmosqa.parquet")), np.random.default_rng(seed)
    probs = np.exp(np.stack(real["logprobs"]).astype(float))
    label = (probs.argmax(axis=1) + (real["score"] == 0) * rng.integers(1, 4, len(real))) % 4
    frame = pd.DataFrame(probs / probs.sum(axis=1, keepdims=True)).add_prefix("prob_").assign(label=label)
    return frame.iloc[rng.integers(len(frame), size=rows)].reset_index(drop=True)


def our_estimate(reference: str, target: str) -> Row:
    tables, function = [pd.read_parquet(target), pd.read_parquet(reference)], aebench.estimate
    result, seconds = timed(lambda: function(*tables, per_class=True))
    return {"seconds": seconds, "value": result.value}


def estimate(folder: Path) -> list[Row]:
    paths = folder / "reference.parquet", folder / "target.parquet"
    _outputs(10_000).to_parquet(paths[0])
    _outputs(10**6).drop(columns="label").to_parquet(paths[1])
    nannyml = partial(peer, "nannyml", "nannyml_peer.py", *paths, "accuracy")
    sides = {
        "ours": partial(apart, our_estimate, *paths),
        "NannyML CBPE, accuracy alone": nannyml,
        "NannyML CBPE, with precision, recall and F1": partial(nannyml, "precision", "recall", "f1"),
    }
    reports = alternate(sides, 3)
    ours, theirs, _ = (each[0]["value"] for each in reports.values())
    assert abs(ours - theirs) < 0.03
    return compare(
        "estimate with per_class, 1,000,000 items", reports, f"estimates of {ours:.3f} and {theirs:.3f}"
    )


def _names() -> list[str]:
    """5,000 real answers: the first diseases that SmolLM2-360M named."""
    from aebench.knowsum.validation.normalisation import normalise

    answers = pd.read_parquet(resource("data/bundled/SmolLM2-360M-Instruct/diseases.parquet"))["answer"]
    return [name for name in map(normalise, answers) if name][:5000]


def our_count() -> Row:
    answers, function = _names(), aebench.unseen
    return {"seconds": timed(lambda: function(answers, t=9))[1], "total": function(answers, 9, "chao").total}


def unseen(folder: Path) -> list[Row]:
    np.savetxt(path := folder / "counts.txt", pd.Series(_names()).value_counts(), "%d")
    sides = {"ours": partial(apart, our_count)} | {
        name: partial(peer, "r", "unseen_peer.R", name, path) for name in ("iNEXT", "preseqR")
    }
    reports = alternate(sides, 3)
    ours, theirs, _ = (each[0]["total"] for each in reports.values())
    assert abs(ours - theirs) < 0.01
    return compare("unseen, 5,000 answers", reports, f"our chao and iNEXT both give {ours:.2f}")


def _command(work: str, *arguments: object, repeats: int = 1) -> Row:
    _, seconds, megabytes = zip(*(process(AEBENCH, *arguments) for _ in range(repeats)), strict=True)
    return {
        "work": work,
        "seconds": np.median(seconds),
        "most": max(seconds),
        "peak_mb": round(max(megabytes)),
    }


def start(folder: Path) -> list[Row]:
    _outputs(1000).drop(columns="label").to_csv(path := folder / "outputs.csv", index=False)
    _outputs(1000, seed=1).to_csv(labelled := folder / "labelled.csv", index=False)
    compileall.compile_dir(aebench.__path__[0], quiet=1)  # as pip does when it installs
    return [
        _command("aebench --help", "--help", repeats=5),
        _command("aebench estimate, 1,000 rows", "estimate", path, repeats=5),
        _command("the same, with a reference", "estimate", path, "--reference", labelled, repeats=5),
    ]


def _answers(count: int) -> list[str]:
    return [f"item {number}" for number in np.random.default_rng(0).zipf(1.5, count)]


def _prepared(work: str, size: int, folder: Path) -> Callable[[], Any]:
    rng = np.random.default_rng(0)
    if work == "reading CSV":
        from aebench.records.table import as_records

        csv.write_csv(pa.table(_outputs(size)), path := folder / "outputs.csv")
        return partial(as_records, path)
    if work == "estimate":
        return partial(aebench.estimate, _outputs(size).drop(columns="label"), _outputs(2000))
    if work == "unseen":
        return partial(aebench.unseen, _answers(size))
    if work == "matching":
        from aebench.knowsum.validation.catalogues import open_catalogue

        names = [f"{name} {i % 7 * 'x'}" for i, name in enumerate(rng.choice(_names(), size))]
        return partial(open_catalogue("diseases").identify, names)
    from aebench.knowsum.validation.clustering import THRESHOLD, cluster

    topics = np.unique(rng.zipf(1.2, size), return_inverse=True)[1]
    vectors = rng.standard_normal((topics.max() + 1, 384), "float32")[topics]
    return partial(cluster, vectors + 0.5 * rng.standard_normal(vectors.shape, "float32"), THRESHOLD)


def at_size(work: str, size: int, folder: str) -> Row:
    run = _prepared(work, size, Path(folder))
    first = timed(run)[1]
    return {"seconds": min(first, *(timed(run)[1] for _ in range(3))) if first < 0.5 else first}


def scaling(folder: Path) -> list[Row]:
    rows = []
    for work, usual in {
        "reading CSV": 10_000,
        "estimate": 10_000,
        "unseen": 5000,
        "matching": 1000,
        "clustering": 1000,
    }.items():
        found = [apart(at_size, work, usual * factor, folder) for factor in (1, 10, 100)]
        for i, each in enumerate(found):
            growth = each["seconds"] / found[i - 1]["seconds"] if i else np.nan
            rows.append(
                {
                    "work": work,
                    "size": usual * 10**i,
                    "seconds": each["seconds"],
                    "growth": growth,
                    "peak_mb": round(each["peak_mb"]),
                }
            )
    return rows


def write_huge(folder: str) -> Row:
    table = pa.table(_outputs(10**7).drop(columns="label").round(5))
    parquet.write_table(table, Path(folder, "Parquet"))
    csv.write_csv(table, Path(folder, "CSV"))
    lines = _outputs(10**5).drop(columns="label").to_json(orient="records", lines=True, double_precision=5)
    Path(folder, "JSON Lines").write_text(lines * 100)
    return {}


def huge(folder: Path) -> list[Row]:
    apart(write_huge, folder)
    return [
        _command(f"aebench estimate, ten million rows of {path.name}", "estimate", path)
        for path in sorted(folder.iterdir())
    ]


def reproduce(folder: Path) -> list[Row]:
    return [_command("aebench reproduce", "reproduce", "--out", folder)]


def reproduce_public(folder: Path) -> list[Row]:
    return [_command("aebench reproduce --study public", "reproduce", "--study", "public", "--out", folder)]
