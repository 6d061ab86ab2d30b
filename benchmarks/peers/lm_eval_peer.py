"""lm-evaluation-harness's scores for four letters after each prompt; or its best batch size."""

import json
import sys
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

name, path, size = sys.argv[1:]
model, prompts = HFLM(name, dtype="float32", device="cpu"), json.loads(Path(path).read_text())


def score(prompts: list[str], size: int) -> dict:
    model.batch_size_per_gpu, start = size, time.perf_counter()
    texts = [model.apply_chat_template([{"role": "user", "content": prompt}]) for prompt in prompts]
    values = [
        value
        for value, _ in model.loglikelihood(
            [Instance("loglikelihood", {}, (t, c), 0) for t in texts for c in "ABCD"]
        )
    ]
    return {
        "seconds": time.perf_counter() - start,
        "scores": [values[i : i + 4] for i in range(0, len(values), 4)],
    }


if size == "search":  # on prompts of like length, as its sorted batches are
    middle = sorted(prompts, key=len)[len(prompts) // 2 :][:16]
    score(middle[:4], 4)  # so that the first size does not pay for the warm-up
    print(json.dumps({"batch_size": min((16, 4, 1), key=lambda size: score(middle, size)["seconds"])}))
else:
    print(json.dumps(score(prompts, int(size))))
