"""Running SmolLM2-135M-Instruct on a CPU: against lm-eval, transformers.generate, and single requests."""

import json
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import HERE, Row, alternate, apart, compare, peer, timed
from scipy.special import softmax

import aebench
from aebench.collect.runner import collect
from aebench.collect.suite import load_dataset

SMOL, PROMPT, ROOM = "HuggingFaceTB/SmolLM2-135M-Instruct", "Name one application of language models.", 32


def _prompts(name: str, count: int) -> list[str]:
    task = load_dataset(name)
    return [task.template.render(item) for item in task.items[:count]]


def our_choices(count: int, dtype: str = "float32", prefix: bool = True, start: int = 0) -> Row:
    from aebench.collect import runner
    from aebench.collect.local import batch, model

    model.transformers.LlamaForCausalLM  # noqa: B018  (imported here, as the peers' is, before the clock starts)
    if not prefix:
        patch.object(batch, "shared_start", lambda *_: 0).start()
    task = load_dataset("mmlu")
    patch.object(runner, "load_dataset", lambda _: replace(task, items=task.items[start:])).start()
    with tempfile.TemporaryDirectory() as out:
        _, seconds = timed(lambda: collect(SMOL, "mmlu", out=out, limit=count, device="cpu", dtype=dtype))
        rows = pd.read_parquet(path := Path(out, "mmlu.parquet"))
        value = aebench.estimate(path, ignore_labels=True).value
    probs = softmax(np.stack(rows["logprobs"]), axis=1).tolist()
    return {"seconds": seconds, "probs": probs, "tokens": int(rows["prompt_tokens"].sum()), "estimate": value}


def matmul_rates() -> Row:
    """The machine's fp32 rates, and the model's work for each token that is not shared."""
    import torch

    from aebench.collect.local.model import LocalModel

    x, w = torch.rand(2048, 2048), torch.rand(2048, 2048)
    seconds = np.array([timed(lambda: x @ w.T)[1] for _ in range(40)])
    rates = {"best": 2 * 2048**3 / seconds.min() / 1e9, "mean": 2 * 2048**3 / seconds.mean() / 1e9}
    model = LocalModel(SMOL, device="cpu")
    first, second = map(model.encoder.prompt, _prompts("mmlu", 2))
    shared = next(i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    layers = [each for each in model.model.base_model.modules() if isinstance(each, torch.nn.Linear)]
    return rates | {
        "flop": sum(2 * each.in_features * each.out_features for each in layers),
        "shared": shared,
    }


def choice(folder: Path) -> list[Row]:
    """The 500 items are run in two halves, which are the repeats."""
    prompts, halves = _prompts("mmlu", 500), {start: folder / f"{start}.json" for start in (0, 250)}
    for start, path in halves.items():
        path.write_text(json.dumps(prompts[start : start + 250]))
    theirs = partial(peer, "lm-eval", "lm_eval_peer.py", SMOL)
    size = theirs(halves[0], "search")["batch_size"]
    rounds, rates = [], []
    for start, path in halves.items():
        rates.append(apart(matmul_rates))
        rounds.append((apart(our_choices, 250, "float32", True, start), theirs(path, size)))
    gap = max(np.abs(ours["probs"] - softmax(other["scores"], axis=1)).max() for ours, other in rounds)
    assert gap < 0.001
    ours, other = ([each | {"share": 0.5} for each in side] for side in zip(*rounds, strict=True))
    reports = {"ours": ours, f"lm-eval, batch of {size}": other}
    (row,) = compare("collect, 500 MMLU items", reports, f"probabilities within {gap:.0e}")
    tokens = sum(each["tokens"] for each in ours) - 500 * rates[0]["shared"]
    row["our_gflops"] = rates[0]["flop"] * tokens / row["our_seconds"] / 1e9
    row["matmul_gflops"] = max(each["best"] for each in rates)
    return [row | {"sustained_gflops": np.mean([each["mean"] for each in rates])}]


def profiled(work: str) -> Row:
    from torch.profiler import profile

    from aebench.collect.local import model

    model.transformers.LlamaForCausalLM  # noqa: B018
    with profile() as recorded:
        seconds = (our_choices(100) if work == "options" else our_replies(work == "drawn replies"))["seconds"]
    kinds = {
        "products": ("::mm", "::addmm"),
        "attention": ("attention",),
        "copying": ("::cat", "::index_select", "::copy_"),
    }
    shares = dict.fromkeys([*kinds, "other_tensor_work"], 0.0)
    for each in recorded.key_averages():
        kind = next((k for k, names in kinds.items() if any(n in each.key for n in names)), None)
        shares[kind or "other_tensor_work"] += each.self_cpu_time_total / 1e6 / seconds
    return {"work": work} | shares | {"python_and_files": 1 - sum(shares.values())}


def profile(_: Path) -> list[Row]:
    return [apart(profiled, work) for work in ("options", "greedy replies", "drawn replies")]


def theorems() -> Row:
    with tempfile.TemporaryDirectory() as out:
        return {"seconds": timed(lambda: aebench.sample(SMOL, "theorems", n=32, out=out, device="cpu"))[1]}


def sampling(_: Path) -> list[Row]:
    return [{"work": "sample --app theorems", "queries": 32} | apart(theorems)]


def steps(_: Path) -> list[Row]:
    ways = {"float32": (), "float32, no shared prefix": ("float32", False)}
    ways |= {"bfloat16": ("bfloat16",), "int8": ("int8",)}
    rows, found = [], {name: apart(our_choices, 32, *how) for name, how in ways.items()}
    for name, each in found.items():
        exact, probs = np.array(found["float32"]["probs"]), np.array(each["probs"])
        row = {
            "way": name,
            "tokens_per_second": round(each["tokens"] / each["seconds"]),
            "peak_mb": round(each["peak_mb"]),
        }
        row |= {
            "largest_change": np.abs(probs - exact).max(),
            "answers_changed": (probs.argmax(1) != exact.argmax(1)).mean(),
        }
        rows.append(row | {"estimate_moved": each["estimate"] - found["float32"]["estimate"]})
    return rows


def our_replies(drawn: bool) -> Row:
    from aebench.collect.local import model

    model.transformers.LlamaForCausalLM  # noqa: B018
    with tempfile.TemporaryDirectory() as out:
        how: dict[str, Any] = {"out": out, "max_new_tokens": ROOM, "device": "cpu"}
        if drawn:
            seconds = timed(lambda: aebench.sample(SMOL, prompt=PROMPT, n=64, **how))[1]
            return {
                "seconds": seconds,
                "texts": list(pd.read_parquet(Path(out, "answers.replies.parquet"))["reply"]),
            }
        seconds = timed(lambda: collect(SMOL, "triviaqa_web", limit=64, **how))[1]
        return {
            "seconds": seconds,
            "texts": list(pd.read_parquet(Path(out, "triviaqa_web.parquet"))["prediction"]),
        }


def their_replies(drawn: bool, count: int, size: int) -> Row:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32"),
        AutoTokenizer.from_pretrained(SMOL, padding_side="left"),
    )
    chats = [
        [{"role": "user", "content": text}]
        for text in ([PROMPT] * count if drawn else _prompts("triviaqa_web", count))
    ]
    how = {"do_sample": True, "top_k": 0, "top_p": 1.0, "temperature": 1.0} if drawn else {"do_sample": False}

    def replies(start: int) -> list[str]:
        inputs = tokenizer.apply_chat_template(
            chats[start : start + size], add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        tokens = model.generate(**inputs, max_new_tokens=ROOM, **how)[:, inputs["input_ids"].shape[1] :]
        return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    texts, seconds = timed(lambda: [text for start in range(0, count, size) for text in replies(start)])
    return {"seconds": seconds, "texts": texts, "share": count / 64}


def generation(_: Path) -> list[Row]:
    rows = []
    for work, drawn in {"collect, 64 greedy replies": False, "sample, 64 replies": True}.items():
        sides = {"ours": partial(apart, our_replies, drawn)}
        sides["generate, one at a time"] = partial(apart, their_replies, drawn, 8, 1)
        sides["generate, one batch"] = partial(apart, their_replies, drawn, 64, 64)
        reports = alternate(sides, 2)
        ours, _, theirs = (each[0]["texts"] for each in reports.values())
        same, lengths = np.mean(np.array(ours) == theirs), len("".join(ours)) / len("".join(theirs))
        assert 0.8 < lengths < 1.25 and (drawn or same > 0.95)
        rows += compare(
            work,
            reports,
            f"our replies are {lengths:.2f} times as long"
            if drawn
            else f"{same:.0%} of the texts are the same",
        )
    return rows


def served(address: str, concurrency: int) -> Row:
    """`busy` is the share of the four slots' time that the server says it worked."""
    from aebench.collect.server.client import Client

    bodies, send = [], Client._send
    with (
        tempfile.TemporaryDirectory() as out,
        patch.object(Client, "_send", lambda *given: bodies.append(found := send(*given)) or found),
    ):
        how: dict[str, Any] = {
            "out": out,
            "limit": 64,
            "max_new_tokens": 16,
            "base_url": address,
            "concurrency": concurrency,
        }
        seconds = timed(lambda: collect("smol", "triviaqa_web", **how))[1]
        texts = list(pd.read_parquet(Path(out, "triviaqa_web.parquet"))["prediction"])
    probe, *worked = (
        (body["timings"]["prompt_ms"] + body["timings"]["predicted_ms"]) / 1000 for body, _ in bodies
    )
    return {"seconds": seconds, "busy": sum(worked) / 4 / (seconds - probe), "texts": texts}


def server(_: Path) -> list[Row]:
    sys.path.append(str(HERE.parent / "tests"))
    from llama import serving

    with serving(slots=4) as address:
        reports = alternate(
            {
                "ours": partial(apart, served, address, 8),
                "one request at a time": partial(apart, served, address, 1),
            },
            2,
        )
    same = np.mean(np.equal(*(each[0]["texts"] for each in reports.values())))
    assert same > 0.9
    (row,) = compare("collect from llama.cpp, 64 replies", reports, f"{same:.0%} of the texts are the same")
    return [row | {"slots_busy": min(each["busy"] for each in reports["ours"])}]
