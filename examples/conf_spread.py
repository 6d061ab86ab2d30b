"""A new feature: how much the model's confidence varies within a set."""

import numpy as np

from aebench.capability.features import FEATURES, Feature, Sets


def conf_spread(sets: Sets) -> np.ndarray:
    return sets.confidence.std(axis=-1)


FEATURES["conf_spread"] = Feature(conf_spread, "confidence", "The standard deviation of confidence.")
