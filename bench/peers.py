"""Fits one of the Python peers for sweep.R and scaling.R; prints seconds, log-likelihood and iterations.

Usage: peers.py FILE COLUMNS PEER MODEL CLASSES [ITERATIONS], where FILE holds doubles column by column.
"""

import sys
import time
import warnings

import numpy as np


def main(path: str, columns: str, peer: str, model: str, classes: str, iterations: str = "") -> None:
    rows = np.ascontiguousarray(np.fromfile(path).reshape(int(columns), -1).T)
    if peer == "scikit-learn":
        from sklearn.mixture import GaussianMixture

        fixed = {"tol": 0, "max_iter": int(iterations), "init_params": "random_from_data"} if iterations else {}
        mixture = GaussianMixture(int(classes), covariance_type=model, random_state=1, **fixed)
    else:
        from stepmix.stepmix import StepMix

        mixture = StepMix(int(classes), measurement=model, random_state=1, verbose=0, progress_bar=0)
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 1:
        began = time.perf_counter()
        mixture.fit(rows)
        seconds.append(time.perf_counter() - began)
    print(min(seconds), mixture.score(rows) * len(rows), mixture.n_iter_)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
