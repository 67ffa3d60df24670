"""adelie's cross-validated path, run in its own venv on the folder that peers.py wrote.

Its `cv_grpnet` takes no folds, so the loop is written out here.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

try:
    import adelie
except ModuleNotFoundError:
    sys.exit(3)


def cross_validate(table, y, folds, family, lambdas):
    squares = table**2 if isinstance(table, np.ndarray) else table.power(2)
    scale = np.sqrt(np.ravel(squares.mean(axis=0)) - np.ravel(table.mean(axis=0)) ** 2)
    if isinstance(table, np.ndarray):
        table = np.asfortranarray(table / scale)
        matrix = adelie.matrix.dense(table)
    else:
        table = sparse.csc_matrix(table @ sparse.diags(1 / scale))
        matrix = adelie.matrix.sparse(table)

    def fit(rows):
        glm = getattr(adelie.glm, family)(y, weights=rows / rows.sum())
        return adelie.grpnet(matrix, glm, lmda_path=lambdas, early_exit=False, progress_bar=False)

    whole = fit(np.ones(len(y)))
    losses = np.full((len(y), len(lambdas)), np.inf)
    for fold in np.unique(folds):
        held = folds == fold
        state = fit(~held)
        eta = (state.betas @ table[held].T).T
        eta = (eta.toarray() if sparse.issparse(eta) else eta) + state.intercepts
        truth = y[held, None]
        deviance = 2 * (np.logaddexp(0, eta) - truth * eta)
        losses[held, : eta.shape[1]] = deviance if family == "binomial" else (truth - eta) ** 2
    best = losses.mean(axis=0).argmin()
    return {
        "losses": losses.mean(axis=0)[: len(whole.lmdas)].tolist(),
        "picks": whole.betas[best].nonzero()[1].tolist(),
    }


def main(folder):
    job = json.loads((folder / "job.json").read_text())
    parts = [("data", np.float64), ("indices", np.int32), ("indptr", np.int32)]
    table = sparse.csc_matrix(tuple(np.fromfile(folder / n, t) for n, t in parts), job["shape"])
    table = table.toarray() if job["dense"] else table
    y, folds = np.array(job["y"], float), np.array(job["folds"])
    start = time.perf_counter()
    answer = cross_validate(table, y, folds, job["family"], np.array(job["lambdas"]))
    answer["seconds"] = time.perf_counter() - start
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
