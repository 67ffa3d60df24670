"""The peers, each in a process of its own, on one thread.

`make peers` installs them in .peers. FEATSEL_RSCRIPT and FEATSEL_ADELIE_PYTHON name others.
LEfSe (Debian's package lefse) is taken from PATH.
A peer's time leaves out its start-up and the reading of its input. Tables are samples x features.
"""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

DRIVERS = Path(__file__).with_name("drivers")
PEERS = Path(__file__).resolve().parents[1] / ".peers"
RSCRIPT = os.environ.get("FEATSEL_RSCRIPT", str(PEERS / "r/bin/Rscript"))
ADELIE_PYTHON = os.environ.get("FEATSEL_ADELIE_PYTHON", str(PEERS / "adelie/bin/python"))
PACKAGE_MISSING = 3  # The drivers' exit status.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

PRAZNIK_NAMES = {
    "mim": "MIM",
    "mrmr": "MRMR",
    "jmi": "JMI",
    "disr": "DISR",
    "cmim": "CMIM",
    "jmim": "JMIM",
    "njmim": "NJMIM",
    "condmi": "CMI",
}
PACKAGES = {"LinDA": "MicrobiomeStat", "ZicoSeq": "GUniFrac"}
FAMILIES = {"logistic": "binomial", "squared": "gaussian"}


class NotRunError(Exception):
    """A peer or a table is absent. The report says so, and goes on."""


@dataclass(frozen=True)
class Answer:
    """`picks` are 0-based columns; a list of them for each bootstrap, where there are any."""

    peer: str
    seconds: float
    picks: list
    scores: list = field(default_factory=list)  # Bits.
    losses: list = field(default_factory=list)  # Mean held-out deviance or squared error.


def praznik(levels, codes, criterion, k, bootstraps=None):
    """Rank binned features; in each bootstrap (rows of sample weights), if those are given."""
    job = {"criterion": PRAZNIK_NAMES[criterion], "k": k, "threads": 1}
    if bootstraps is not None:
        job["bootstraps"] = bootstraps
    return _run("praznik", "rank_by_information", levels, codes, dense=True, **job)


def cross_validate(peer, values, y, folds, loss, lambdas):
    """glmnet's or adelie's path and its 0-based folds. `y` is 0 or 1 for logistic loss."""
    job = {"folds": folds, "family": FAMILIES[loss], "lambdas": lambdas}
    return _run(peer, "cross_validate", values, y, **job)


def glmnet_ensemble(values, y, bootstraps, k, loss="logistic"):
    """The first k features to enter the lasso path in each bootstrap. The path ends there."""
    job = {"bootstraps": bootstraps, "k": k, "family": FAMILIES[loss]}
    return _run("glmnet", "first_to_enter", values, y, **job)


def differential_abundance(peer, values, y):
    """The features that LinDA or ZicoSeq, with their defaults, keep at an FDR of 0.1."""
    return _run(peer, "test_features", values, y, dense=True, package=PACKAGES[peer])


def _run(peer, task, table, y, **job):
    """An array reaches the peer dense and a sparse matrix sparse, unless `dense` is given."""
    command = [RSCRIPT, "--vanilla", DRIVERS / "r_peers.R"]
    if peer == "adelie":
        command = [ADELIE_PYTHON, DRIVERS / "adelie_peer.py"]
    if not shutil.which(command[0]):
        raise NotRunError(f"{peer} is not installed")
    job = {"dense": not sparse.issparse(table), "shape": table.shape, "y": y, **job}
    table = sparse.csc_array(table)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.data.astype(np.float64).tofile(folder / "data")
        table.indices.astype(np.int32).tofile(folder / "indices")
        table.indptr.astype(np.int32).tofile(folder / "indptr")
        text = json.dumps({"package": peer, "task": task, **job}, default=lambda x: x.tolist())
        (folder / "job.json").write_text(text)
        done = subprocess.run(
            [*command, folder],
            env=os.environ | ONE_THREAD,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == PACKAGE_MISSING:
            raise NotRunError(f"{peer} is not installed")
        if done.returncode:
            raise RuntimeError(f"{peer} failed:\n{done.stderr}")
        return Answer(peer, **json.loads((folder / "answer.json").read_text()))
