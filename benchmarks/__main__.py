"""Time every action beside its fastest peer, and print Markdown tables.

Rows appear on stderr as they finish. The exit status is 1 if an answer is wrong, or if a floor
is missed at full size. `make peers` installs the peers; one that is absent is reported as not run.
"""

import argparse
import inspect
import os
import platform
import re
import secrets
import sys
import tempfile
import traceback
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import comparators, information, interfaces, linear, parallel, scale, waiting
from benchmarks.peers import ONE_THREAD
from benchmarks.report import Check, Row, markdown
from benchmarks.run import Run

# A job's docstring is its heading and its method, as printed.
JOBS = {
    "filters": information.filters,
    "npfs": information.npfs,
    "lasso": linear.lasso,
    "ensemble": linear.ensemble,
    "isis": linear.isis,
    "comparators": comparators.comparators,
    "threads": parallel.threads,
    "grid": parallel.grid,
    "interfaces": interfaces.interfaces,
    "start-up": waiting.start_up,
    "compile": waiting.compilation,
    "interrupt": waiting.interrupt,
    "growth": scale.growth,
    "scale": scale.scale,
}


def describe(run):
    cpu = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn"))
    return (
        f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores. "
        f"Python {platform.python_version()}, {versions}. Seed {run.seed}. "
        "Wall time, on one thread unless a row says otherwise."
        + (" **Smoke run on tiny tables: the figures mean nothing.**" if run.smoke else "")
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument("--smoke", action="store_true", help="tiny tables, to see that jobs work")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown job {', '.join(sorted(unknown))}; choose from {', '.join(JOBS)}")

    os.environ.update(ONE_THREAD)  # For the processes that jobs start.
    failed = False
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        run = Run(arguments.seed, arguments.smoke, Path(folder))
        print(describe(run))
        for name in arguments.jobs or JOBS:
            print(name, file=sys.stderr)
            run.rows.clear()
            try:
                with redirect_stdout(sys.stderr):  # Actions print their progress.
                    JOBS[name](run)
            except Exception as error:  # The other jobs' figures are still worth having.
                traceback.print_exc()
                run.add(Row(name, "", check=Check(False, f"stopped by {type(error).__name__}")))
            print(f"\n## {inspect.getdoc(JOBS[name])}\n\n{markdown(run.rows)}", flush=True)
            failed |= any(
                not row.check.passed or (row.missed and not run.smoke) for row in run.rows
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
