"""NannyML's CBPE: one estimate of each of the metrics that are named, with its band."""

import json
import sys
import time

import nannyml
import pandas as pd

reference, target = (pd.read_parquet(path) for path in sys.argv[1:3])
columns = {k: f"prob_{k}" for k in range(4)}
for frame in (reference, target):
    frame["answer"] = frame[list(columns.values())].to_numpy().argmax(axis=1)
start = time.perf_counter()
roles = {
    "y_pred": "answer",
    "y_pred_proba": columns,
    "y_true": "label",
    "problem_type": "classification_multiclass",
}
estimator = nannyml.CBPE(metrics=sys.argv[3:], chunk_number=1, **roles).fit(reference)
value = estimator.estimate(target).filter(period="analysis").to_df()["accuracy", "value"].iloc[0]
print(json.dumps({"seconds": time.perf_counter() - start, "value": value}))
