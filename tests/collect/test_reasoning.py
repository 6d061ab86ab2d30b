"""Models that reason before they answer: local, in a real llama.cpp, and on an imitation of OpenAI."""

import json
from itertools import pairwise

import llama
import numpy as np
import pandas as pd
import pytest
import torch
from chat_server import error, task
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

import aebench
from aebench import InputError
from aebench.collect.runner import collect
from aebench.errors import Stopped

pytestmark = pytest.mark.filterwarnings("ignore:.*(of the model's probability|the limit of|best tokens)")
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}:"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}<|im_end|>"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant:OPENING{% endif %}"
)
SCRIPT = [
    ":",
    "<think>",
    "Okay",
    ",",
    " so",
    " maybe",
    " A",
    "\n\n\n",
    "or",
    " Paris",
    "?",
    "</think>",
    "\n",
    "B",
]


@pytest.fixture(scope="module", params=["<think>", ""], ids=["the template opens", "the model opens"])
def thinker(request, tmp_path_factory):
    """A tiny Llama whose weights follow each token of SCRIPT with the next. The tags are special tokens."""
    folder, tokenizer = tmp_path_factory.mktemp("thinker"), AutoTokenizer.from_pretrained(llama.SMOL)
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    tokenizer.chat_template = TEMPLATE.replace("OPENING", request.param)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
    )
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.fill_("norm" in name)
        for i, pair in enumerate([*pairwise([*SCRIPT, tokenizer.eos_token]), ("\n\n", "B")]):
            (token,), (following,) = map(tokenizer.encode, pair)
            model.model.embed_tokens.weight[token, i], model.lm_head.weight[following, i] = 1, 5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(params=["local", "deepseek", "none"])
def how(request, thinker):
    """Where the thinker runs: here, or in llama.cpp with its reasoning set aside or left in the text."""
    if request.param == "local":
        yield {"model": str(thinker)}
        return
    request.getfixturevalue("llama_cpp_is_installed")
    with llama.serving(1, thinker, f"--reasoning-format {request.param}") as address:
        yield {"model": "smol", "base_url": address}


def stored(folder, name):
    return pd.read_parquet(folder / f"{name}.parquet")


def test_only_what_follows_the_reasoning_is_the_answer(how, tmp_path):
    tasks = [task(tmp_path, 2, label="B"), task(tmp_path, 2, "open", choices=None, label=None, answers=["B"])]
    assert list(collect(task=tasks, out=tmp_path / "scores", **how)["score"]) == [1, 1]
    assert (np.exp(np.stack(stored(tmp_path / "scores", "sums")["logprobs"]))[:, 1] > 0.5).all()
    assert list(stored(tmp_path / "scores", "open")["prediction"]) == ["B", "B"]
    assert max(map(len, stored(tmp_path / "scores", "open")["token_logprobs"])) <= 3
    assert list(collect(task=tasks, out=tmp_path / "samples", samples=3, **how)["score"]) == [1, 1]
    aebench.sample(app="dream_jobs", n=3, temperature=0.1, out=tmp_path, **how)
    assert list(stored(tmp_path, "dream_jobs")["answer"]) == ["B"] * 3


def test_a_local_reply_cut_off_in_its_reasoning_is_asked_for_again(thinker, tmp_path):
    tasks = [task(tmp_path, 2, label="B"), task(tmp_path, 2, "open", choices=None, label=None, answers=["B"])]
    how = {"model": str(thinker), "out": tmp_path}
    with pytest.warns(UserWarning, match="2 of 2 replies have no answer.*--max-new-tokens"):
        assert list(collect(task=tasks, max_new_tokens=8, **how)["score"]) == [0, 0]
    assert stored(tmp_path, "open")["prediction"].isna().all()
    assert list(collect(task=tasks, max_new_tokens=64, **how)["score"]) == [1, 1]
    how |= {"prompt": "Hi", "n": 3, "temperature": 0.1}
    with pytest.warns(UserWarning, match="3 of 3 replies were cut off before any answer"):
        assert aebench.sample(max_new_tokens=8, **how)["answers"][0] == 0
    assert aebench.sample(max_new_tokens=64, **how)["answers"][0] == 3


def test_no_thinking_closes_the_block_of_a_local_model(thinker, tmp_path):
    how = {"model": str(thinker), "task": task(tmp_path, 2, label="B"), "out": tmp_path, "max_new_tokens": 2}
    assert collect(no_thinking=True, **how)["score"][0] == 1
    with pytest.raises(InputError, match="no_thinking was True"):
        collect(**how)


def hosted(request):
    """As OpenAI's reasoning models: the reasoning is hidden, and counts towards the limit."""
    for key, why in {"max_tokens": "Use 'max_completion_tokens'", "logprobs": "No 'logprobs'"}.items():
        if key in request:
            return error(400, why)
    if request.get("temperature", 1) != 1:
        return error(400, "'temperature' takes only its default")
    needed = 0 if request.get("reasoning_effort") == "none" else 900 if "plus" in str(request) else 300
    spent = min(needed + 1, request["max_completion_tokens"])
    said = {"message": {"content": "A\nConfidence: 80%"}, "finish_reason": "stop"}
    said = said if spent > needed else {"message": {"content": ""}, "finish_reason": "length"}
    usage = {"prompt_tokens": 9, "completion_tokens": spent}
    return (
        200,
        {"choices": [said], "usage": usage | {"completion_tokens_details": {"reasoning_tokens": needed}}},
        {},
    )


@pytest.mark.filterwarnings("ignore:.*without temperature")
def test_a_hosted_model_is_not_paid_for_nothing(server, tmp_path):
    server.faults = {None: hosted}
    how = {"model": "m", "task": task(tmp_path, 200), "out": tmp_path, "base_url": server.url}
    with pytest.raises(InputError, match="no log-probabilities.*--samples 3, --ask-confidence"):
        collect(**how)
    with pytest.raises(InputError, match="spent 301 tokens on an easy question, and the limit is 256"):
        collect(ask_confidence=True, **how)
    with pytest.raises(InputError, match=r"the limit is 32\. Raise --max-new-tokens"):
        aebench.sample("m", "dream_jobs", out=tmp_path, base_url=server.url)
    assert not any("plus" in str(request) for request in server.requests)
    with pytest.raises(Stopped, match="cut off before any answer"):
        collect(ask_confidence=True, max_new_tokens=500, **how)
    assert sum("plus" in str(request) for request in server.requests) < 5 + 8
    assert collect(ask_confidence=True, max_new_tokens=1000, **how)["score"][0] == 1
    assert list(stored(tmp_path, "sums")["stated_confidence"]) == [0.8] * 200
    with pytest.raises(InputError, match="takes no temperature"):
        aebench.sample(
            "m", prompt="Hi", temperature=0.5, max_new_tokens=999, out=tmp_path, base_url=server.url
        )


@pytest.mark.filterwarnings("ignore:.*without temperature")
def test_no_thinking_and_extra_body_reach_the_server(server, cli, tmp_path):
    server.faults = {None: hosted}
    flags = ["--model", "m", "--task", task(tmp_path, 2), "--out", tmp_path, "--base-url", server.url]
    flags += ["--samples", 2, "--no-thinking"]
    cli("collect", *flags, "--extra-body", '{"api_key": "secret"}')
    assert server.requests[-1]["api_key"] == "secret"
    assert server.requests[-1]["chat_template_kwargs"] == {"enable_thinking": False}
    assert b"secret" not in (tmp_path / "sums.parquet").read_bytes()
    assert "extra_body_sha256 was" in cli("collect", *flags, status=2).stderr


def test_weights_that_do_not_fit_are_loaded_once(monkeypatch, tmp_path):
    tries = []

    def too_large(*_, **__):
        tries.append(1)
        return torch.empty(2**60, dtype=torch.int8)

    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", too_large)
    with pytest.raises(InputError, match="weights of .* do not fit.*--device auto"):
        collect(llama.SMOL, task(tmp_path, 8), out=tmp_path, device="auto")
    assert len(tries) == 1


def test_options_are_read_at_the_final_answer(server, tmp_path):
    words = ["Option", " B", " is", " wrong", ".", " Answer", ":", " A"]
    scores = {"content": [{"token": word, "logprob": -0.1} for word in words]}
    server.faults = {
        None: (200, {"choices": [{"message": {"content": "".join(words)}, "logprobs": scores}]}, {})
    }
    assert collect("m", task(tmp_path, 2), out=tmp_path, base_url=server.url)["score"][0] == 1


def test_a_server_and_its_log_skip_untagged_reasoning_alike(server, tmp_path):
    words = ["B", "?", " No", ".", "A", "\n", "is", " right"]  # the server's text has other white space
    scores = {"content": [{"token": word, "logprob": -0.1} for word in words]}
    body = {"choices": [{"message": {"content": "A is right", "reasoning": "B? No."}, "logprobs": scores}]}
    server.faults = {None: (200, body, {})}
    assert collect("m", task(tmp_path, 2), out=tmp_path, base_url=server.url)["score"][0] == 1
    (log := tmp_path / "log.jsonl").write_text(json.dumps(body | {"label": "A"}))
    assert aebench.estimate(log, options="A,B").value == 1


@pytest.mark.filterwarnings("ignore:.*(without temperature|have no answer)")
def test_a_retry_that_stops_early_loses_no_item(server, tmp_path):
    how = {"model": "m", "task": task(tmp_path, 9), "out": tmp_path, "base_url": server.url, "concurrency": 1}
    server.faults = {None: hosted}
    with pytest.raises(Stopped):
        collect(ask_confidence=True, max_new_tokens=500, **how)
    with pytest.warns(UserWarning, match="favours short replies"), pytest.raises(Stopped):
        collect(ask_confidence=True, max_new_tokens=600, **how)
    with pytest.warns(UserWarning, match="5 cut-off rows are drawn again"):
        assert collect(ask_confidence=True, max_new_tokens=1000, **how)["score"][0] == 1
