"""Shared and reused caches give what a model gives with no cache at all."""

import json
from inspect import signature

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, MambaForCausalLM

from aebench.collect.encoding import Request
from aebench.collect.local import batch, decoding, kv_cache
from aebench.collect.runner import collect

TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 64, "head_dim": 16}
TINY |= {"num_attention_heads": 2, "num_key_value_heads": 2, "pad_token_id": 0, "initializer_range": 0.2}
# Early versions of transformers give Mamba a cache of another kind, which we do without.
SLOW = "rwkv" if "cache" in signature(MambaForCausalLM.forward).parameters else "rwkv|.*mamba"
ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
OTHERS = {
    "mistral": {"sliding_window": None},
    "gemma2": {"sliding_window": 8, "attn_logit_softcapping": None},
    "mamba": {},
    "falcon_mamba": {},
    "rwkv": {},
    "phi3": {"max_position_embeddings": 96, "original_max_position_embeddings": 24, "rope_parameters": ROPE},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 32},
    "t5": {"d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0},
}


def uncached(model, prompt, said):
    inputs = {"input_ids": prompt + said}
    if model.config.is_encoder_decoder:
        inputs = {"input_ids": prompt, "decoder_input_ids": [0, *said]}
    logits = model(**{key: torch.tensor([each]) for key, each in inputs.items()}, use_cache=False).logits
    return logits[0, -1].log_softmax(-1).topk(20).values


@pytest.mark.filterwarnings("error:.*fails with our cache", f"ignore:This ({SLOW}) model fails")
@pytest.mark.parametrize("kind", sorted({*kv_cache._PLAIN, *OTHERS}))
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
            expected = [uncached(model, prompt, reply.tokens[:step]) for step in range(len(reply.tokens))]
            torch.testing.assert_close(
                torch.tensor(reply.top_logprobs), torch.stack(expected), atol=1e-3, rtol=0
            )


def test_new_weights_are_not_scored_with_the_old_ones_cache():
    torch.manual_seed(0)
    model, other = (
        AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", **TINY)).eval() for _ in "ab"
    )
    requests = [Request("", [5, 6, 7, last], ((0, [3]), (1, [4]))) for last in (8, 9)]
    decoding.score_options(model, requests)
    model.load_state_dict(other.state_dict())
    np.testing.assert_allclose(
        *(decoding.score_options(each, requests) for each in (model, other)), atol=1e-5
    )


@pytest.mark.filterwarnings("ignore:.*the options got only")
def test_a_long_instruction_is_read_once(tmp_path, monkeypatch):
    rows = [{"question": f"{i} + {i}?", "choices": [str(2 * i), "none"]} for i in range(6)]
    (task := tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sizes, read = [], batch.Batch._read
    monkeypatch.setattr(batch.Batch, "_read", lambda *given: sizes.append(given[1].numel()) or read(*given))

    def run(folder):
        how = {"instruction": "Add with care. " * 50, "batch_tokens": 1, "device": "cpu"}
        collect("openai-community/gpt2", task, out=tmp_path / folder, **how)
        return pd.read_parquet(tmp_path / folder / "sums.parquet")

    shared = run("shared")
    assert sum(sizes) < 2 * shared["prompt_tokens"].min()
    monkeypatch.setattr(batch, "shared_start", lambda *_: 0)
    np.testing.assert_allclose(np.stack(shared["logprobs"]), np.stack(run("whole")["logprobs"]), atol=1e-4)
