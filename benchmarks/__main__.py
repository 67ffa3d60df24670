"""Time our work beside its peers, and write the results into docs/speed.md.

Rows appear on stderr as they finish, with their floors and checks. The exit status is 1 if an
answer is wrong, or if a floor is missed at full size. `make peers` installs the peers. A section of
the page is rewritten only if all of its rows ran and their answers were right.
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

from benchmarks import (
    association,
    commands,
    comparators,
    information,
    interfaces,
    linear,
    page,
    parallel,
    scale,
    waiting,
)
from benchmarks.peers import ONE_THREAD
from benchmarks.report import Check, Row, markdown
from benchmarks.run import Run

# A job's docstring is its heading and its method, as printed.
ON_THE_PAGE = {
    "npfs": association.npfs,
    "lasso": linear.lasso,
    "filters": information.filters,
    "commands": commands.commands,
    "interfaces": interfaces.interfaces,
    "startup": waiting.start_up,
    "scale": scale.scale,
}
JOBS = ON_THE_PAGE | {
    "criteria": information.criteria,
    "bootstraps": information.bootstraps,
    "ensemble": linear.ensemble,
    "comparators": comparators.comparators,
    "threads": parallel.threads,
    "first-runs": waiting.first_runs,
    "interrupt": waiting.interrupt,
    "growth": scale.growth,
    "many-samples": scale.many_samples,
}


def section(name, run):
    cpu = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    machine = f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores"
    command = f'`make bench ARGS="{name} --seed {run.seed}"`'
    source = f"{command}: {machine}, numba {version('numba')}."
    return f"## {inspect.getdoc(JOBS[name])}\n\n{markdown(run.rows)}\n\n{source}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "jobs",
        nargs="*",
        help=f"any of {', '.join(JOBS)}; default: the first seven, which the page holds",
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument("--smoke", action="store_true", help="tiny tables, to see that jobs work")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown job {', '.join(sorted(unknown))}; choose from {', '.join(JOBS)}")

    os.environ.update(ONE_THREAD)  # For the processes that jobs start.
    failed = False
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        run = Run(arguments.seed, arguments.smoke, Path(folder))
        for name in arguments.jobs or ON_THE_PAGE:
            print(name, file=sys.stderr)
            run.rows.clear()
            try:
                with redirect_stdout(sys.stderr):  # Actions print their progress.
                    JOBS[name](run)
            except Exception as error:  # The other jobs' figures are still worth having.
                traceback.print_exc()
                run.add(Row(name, "", check=Check(False, f"stopped by {type(error).__name__}")))
            print(text := section(name, run), end="\n\n", flush=True)
            right = all(row.check.passed for row in run.rows)
            complete = not any("not run" in row.ours + row.beside for row in run.rows)
            if name in ON_THE_PAGE and right and complete and not run.smoke:
                page.write(name, text, list(ON_THE_PAGE))
            failed |= not right or (not run.smoke and any(row.missed for row in run.rows))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
