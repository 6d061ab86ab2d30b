"""One of each other kind of entry. Each is as small as it can be, and none is of use as it stands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from aebench.capability.base import Method
from aebench.capability.items import confidence
from aebench.capability.methods import DIRECT
from aebench.capability.regressors import REGRESSORS, Regressor, split_by_split
from aebench.collect.backend import Backend
from aebench.collect.encoding import Request
from aebench.collect.loading import BACKENDS
from aebench.collect.suite import DATASETS, Dataset
from aebench.collect.tasks import Item, Template
from aebench.knowsum.forecasts import METHODS
from aebench.records.table import READERS, Records

# A meta-model, from any scikit-learn regressor: --method entropy:ridge
REGRESSORS["ridge"] = Regressor(partial(split_by_split, lambda tuning: Ridge(alpha=0.01)), cost="medium")


# A method with no meta-model: --method median_confidence
class MedianConfidence(Method):
    "The median confidence."

    needs_reference = False

    def _estimate(self, target: Records, sets: np.ndarray) -> np.ndarray:
        return np.median(confidence(target)[sets], axis=-1)


DIRECT["median_confidence"] = MedianConfidence

# An estimator of the unseen, which gives the new items at any t: --method straight_line
METHODS["straight_line"] = lambda sample: lambda t: t * sample.spectrum[1]

# A reader: a test for a log, and the function that turns such a log into records.
READERS.append(
    (
        lambda log: "doubt" in log.frame,
        lambda log, reading: replace(log, frame=log.frame.assign(confidence=1 - log.numbers("doubt"))),
    )
)

# A task, with the name of its source and its rows: --task parity
NUMBERS = [{"id": n, "question": str(n), "choices": ["even", "odd"], "label": n % 2} for n in range(20)]
DATASETS["parity"] = Dataset(Template("classes", "Is this even or odd?"), lambda name: ("made up", NUMBERS))


# A back end, which gets the rest of the model's name: --model coin:0.7
class Coin(Backend):
    revision, dtype = "1", "float64"

    def __init__(self, rest: str) -> None:
        self.chance = float(rest)

    def prepare(self, template: Template, item: Item) -> Request:
        return Request(template.render(item), tokens=[], options=template.options(item))

    def run(self, requests: Sequence[Request]) -> list[dict[str, Any]]:
        return [{"logprobs": np.log([self.chance, 1 - self.chance]).tolist()} for _ in requests]


BACKENDS["coin"] = Coin
