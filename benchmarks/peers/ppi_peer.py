"""ppi-python's estimate and 90% interval for each draw: labels, their confidence, then the others'."""

import json
import sys

import numpy as np
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

draws, n, ranges = np.load(sys.argv[1]), int(sys.argv[2]), []
for name in sorted(draws, key=int):
    given = np.split(draws[name], [n, 2 * n])
    found = ppi_mean_pointestimate(*given), *ppi_mean_ci(*given, alpha=0.1)
    ranges.append([each.item() for each in found])
print(json.dumps({"ranges": ranges}))
