"""Shared and reused caches give what a model gives with no cache at all."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from aebench.collect import caches, decoding
from aebench.collect.runner import collect

TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 64, "head_dim": 16}
TINY |= {"num_attention_heads": 2, "num_key_value_heads": 2, "pad_token_id": 0, "initializer_range": 0.2}
OTHERS = {
    "mistral": {"sliding_window": None},
    "gemma2": {"sliding_window": 8, "attn_logit_softcapping": None},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 32},
    "t5": {"d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0},
}


@pytest.mark.parametrize("kind", sorted({*caches._PLAIN, *OTHERS}))
@torch.inference_mode()
def test_replies_of_every_length_in_every_architecture(kind):
    """The weights are random. Rows end at different steps, and some outgrow their room."""
    torch.manual_seed(0)
    loader = AutoModelForSeq2SeqLM if kind == "t5" else AutoModelForCausalLM
    model = loader.from_config(AutoConfig.for_model(kind, **TINY | OTHERS.get(kind, {}))).eval()
    rng, room = np.random.default_rng(0), [2, 40, 5, 36, 1]
    for start in ([5, 6, 7], [5, 6, 7], [5, 6, 8]):
        prompts = [start + rng.integers(3, 64, length).tolist() for length in (20, 1, 9, 3, 12)]
        replies = decoding.generate(model, prompts, room, lambda *_: False, shared=3)
        assert [len(reply.tokens) for reply in replies] == room
        for prompt, reply in zip(prompts, replies, strict=True):
            said = reply.tokens[:-1]
            inputs = {"input_ids": prompt + said}
            if kind == "t5":
                inputs = {"input_ids": prompt, "decoder_input_ids": [0, *said]}
            logits = model(
                **{key: torch.tensor([each]) for key, each in inputs.items()}, use_cache=False
            ).logits
            expected = logits[0, -len(reply.tokens) :].log_softmax(-1).topk(20).values
            torch.testing.assert_close(torch.tensor(reply.top_logprobs), expected, atol=1e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:.*the options got only")
def test_a_long_instruction_is_read_once(tmp_path, monkeypatch):
    rows = [{"question": f"{i} + {i}?", "choices": [str(2 * i), "none"]} for i in range(6)]
    (task := tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sizes, read = [], decoding.Batch._read
    monkeypatch.setattr(
        decoding.Batch, "_read", lambda *given: sizes.append(given[1].numel()) or read(*given)
    )

    def run(folder):
        how = {"instruction": "Add with care. " * 50, "batch_tokens": 1, "device": "cpu"}
        collect("openai-community/gpt2", task, out=tmp_path / folder, **how)
        return pd.read_parquet(tmp_path / folder / "sums.parquet")

    shared = run("shared")
    assert sum(sizes) < 2 * shared["prompt_tokens"].min()
    monkeypatch.setattr(decoding, "shared_start", lambda *_: 0)
    np.testing.assert_allclose(np.stack(shared["logprobs"]), np.stack(run("whole")["logprobs"]), atol=1e-4)
