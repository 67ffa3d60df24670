"""The wrapper around numba, in fresh processes that share a cache."""

import os
import subprocess
import sys

SCRIPT = """
import logging, numba.experimental, numpy as np
from q2_featsel.kernels.binning import fill_planes
logging.basicConfig(level=logging.INFO)

@numba.experimental.jitclass([("x", numba.float64)])
class Box:
    def __init__(self, x):
        self.x = x

assert Box(1.0).x == 1
logging.info(numba.njit(lambda: "another package's")())
nothing = np.empty(0, np.int64)
fill_planes(nothing, nothing, nothing, nothing, nothing, np.empty((0, 0), np.uint64))
assert Box(2).x == 2
"""


def test_others_compile_undisturbed_and_only_our_first_compilation_is_announced(tmp_path):
    command, environment = [sys.executable, "-c", SCRIPT], {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=True
        ).stderr
        for _ in range(2)
    )
    assert first.index("another package's") < first.index("Compiling")
    assert "Compiling" not in second
