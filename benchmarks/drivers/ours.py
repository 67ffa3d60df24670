"""Measurements that need a new process: `python ours.py TASK ARGUMENTS` prints JSON."""

import gc
import json
import pickle
import re
import sys
import time
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path


def import_cost():
    """Seconds that loading this plugin adds to loading all the others."""
    plugins = {point.module: point for point in entry_points(group="qiime2.plugins")}
    ours = plugins.pop("q2_featsel.plugin_setup")
    for point in plugins.values():
        point.load()
    gc.collect()  # Or a collection that the others made due would be charged to us.
    start = time.perf_counter()
    ours.load()
    return time.perf_counter() - start


def command(*words):
    """The command line runs `words`: its seconds in numba's compiler, and its peak memory."""
    from numba.core import event

    qiime = import_module("rachis_cli.__main__" if find_spec("rachis_cli") else "q2cli.__main__")
    spent = []
    with event.install_timer("numba:compile", spent.append):
        if status := qiime.qiime(words, standalone_mode=False):
            sys.exit(status)
    return {"compiling": sum(spent), "peak": _peak_gigabytes()}


def fit(class_name, settings, path):
    """Time and memory of one fit on a pickled table, after a small one has loaded the kernels."""
    import q2_featsel
    from q2_featsel.datasets import simulate

    selector = getattr(q2_featsel, class_name)(**json.loads(settings))
    small = simulate(60, 100, 5, effect=0.6)
    selector.fit(small.table, small.labels)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    idle = _peak_gigabytes()
    with Path(path).open("rb") as file:
        values, labels = pickle.load(file)
    start = time.perf_counter()
    selector.fit(values, labels)
    return {
        "seconds": time.perf_counter() - start,
        "peak": _peak_gigabytes(),
        "idle": idle,
        "picks": selector.selected_.tolist(),
        "package": q2_featsel.__file__,
    }


def _peak_gigabytes():
    """Not getrusage, whose peak starts from the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (import_cost, command, fit)}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
