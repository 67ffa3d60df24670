"""What a user waits for besides the work itself: starting, compiling and stopping."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import q2_featsel
from benchmarks.actions import PIPELINES, find_action, inputs_of
from benchmarks.processes import measure, save_for_fit
from benchmarks.report import Check, Row, at_most, seconds
from tests import interruption

# Settings that keep each action busy for long enough to be interrupted.
LONG_WORK = {
    "mutual-info": {"n_features": 5000, "criterion": "cife"},
    "npfs": {"n_bootstraps": 10_000, "criterion": "jmi"},
    "lasso": {"folds": 100, "l1_ratio": 0.1},
    "stability": {"n_bootstraps": 10_000},
    "isis": {"tune": "cv", "n_features": 300},
    "random-forest": {},
    "evaluate": {},
    "discover": {},
    "train": {},
}
FIRST_RUNS = {"npfs": {}, "lasso": {}, "evaluate": {"folds": 3}}
SECONDS_OF_WORK_BEFORE_INTERRUPT = 1.5


def start_up(run):
    """Starting

    Kernels are compiled once, on first use, with a line that says so.
    """
    cost = 1000 * median(measure("import_cost") for _ in range(1 if run.smoke else 3))
    run.add(Row("loading the plugin", "", figure=cost, target=at_most(200, " ms")))
    inputs = inputs_of(run, run.table("mouse-diet"))
    for action, settings in FIRST_RUNS.items():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(run.folder / f"cache-{action}")}
        first, later = (
            measure("command", *inputs.command(action, **settings)[0][1:], env=environment)[
                "compiling"
            ]
            for _ in range(2)
        )
        text = f"the next process compiles {f'for {seconds(later)}' if later else 'nothing'}"
        check = Check(first > 0 and later == 0, text)
        run.add(
            Row(f"compiling `{action}`", "", figure=first, target=at_most(30, " s"), check=check)
        )


def first_runs(run):
    """Awkward first runs"""
    table = run.table("mouse-diet")
    path = save_for_fit(table, run.folder)
    expected = q2_featsel.MutualInfoSelector().fit(table.values, table.labels).selected_.tolist()

    def fit(environment):
        return measure("fit", "MutualInfoSelector", "{}", path, env=os.environ | environment)

    # The third process reads the cache that the first two wrote at once.
    shared = {"NUMBA_CACHE_DIR": str(run.folder / "cache-shared")}
    with ThreadPoolExecutor(2) as pool:
        fits = [*pool.map(fit, [shared] * 2), fit(shared)]
    same = all(each["picks"] == expected for each in fits)
    run.add(Row("mutual-info, two first runs at once", str(table), check=Check(same, "same picks")))

    # Files where the cache folders would be: unlike permissions, that stops root too.
    copy = run.folder / "read-only" / "q2_featsel"
    source = Path(q2_featsel.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernels" / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    result = fit(nowhere | {"PYTHONPATH": str(copy.parent)})
    same = result["picks"] == expected and Path(result["package"]).parent == copy
    run.add(Row("mutual-info, no writable cache", str(table), check=Check(same, "same picks")))


def interrupt(run):
    """Ctrl-C

    From one press, in the middle of a command's work on two threads or two of Parsl's workers,
    until the command and every process that it started have ended.
    """
    table = run.table("sparse")
    inputs = inputs_of(run, table)
    jobs = {name: inputs.command(name, n_jobs=2, **more) for name, more in LONG_WORK.items()}
    for action in PIPELINES if hasattr(find_action("evaluate"), "parallel") else []:
        command, output = inputs.command(action)
        command += ["--parallel-config", interruption.LOOPBACK]
        jobs[f"{action}, under Parsl"] = command, output
    for job, (command, output) in jobs.items():
        folder = Path(tempfile.mkdtemp(dir=run.folder))
        ending = interruption.interrupt(command, folder, SECONDS_OF_WORK_BEFORE_INTERRUPT)
        if "Saved " in ending.printed:
            run.add(Row(job, str(table), "not run: it ended before the signal"))
            continue
        clean = "Aborted!" in ending.printed and not ending.survivors and not any(output.glob("*"))
        check = Check(clean, "no partial output, no process left")
        run.add(Row(job, str(table), figure=ending.seconds, target=at_most(2, " s"), check=check))
