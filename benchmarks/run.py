"""One run of the benchmark: its seed, its tables, and its way of timing."""

import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.peers import NotRunError
from benchmarks.report import Check, Row, seconds
from benchmarks.tables import make_table
from q2_featsel.runtime import random_stream
from q2_featsel.stats.resampling import bootstrap_weights
from q2_featsel.study.intake import take_in

# Past this, loading or compiling kernels is too small a part to be worth a second call.
TOO_LONG_TO_REPEAT = 20


@dataclass(frozen=True)
class Timed:
    seconds: float
    result: Any


def time_once(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return Timed(time.perf_counter() - start, result)


def time_warm(function, *args, **kwargs):
    """The median of up to five calls after the first, which loads the kernels."""
    first = time_once(function, *args, **kwargs)
    if first.seconds > TOO_LONG_TO_REPEAT:
        return first
    calls = [time_once(function, *args, **kwargs)]
    repeats = 4 if calls[0].seconds < 1 else 2 if calls[0].seconds < 4 else 0
    calls += [time_once(function, *args, **kwargs) for _ in range(repeats)]
    return sorted(calls, key=lambda call: call.seconds)[len(calls) // 2]


def same_bootstrap_picks(selector, answer):
    """For a selector fitted on the bootstraps that the peer ran."""
    ours = np.zeros(selector.n_features_in_)
    ours[selector.eligible_] = selector.selection_.columns["frequency"] * len(answer.picks)
    theirs = np.bincount(np.concatenate(answer.picks), minlength=len(ours))
    shared, total = round(np.minimum(ours, theirs).sum()), theirs.sum()
    return Check(shared >= 0.8 * total, f"{shared} of {total} picks the same")


class Run:
    def __init__(self, seed, smoke, folder):
        self.seed, self.smoke, self.folder = seed, smoke, folder
        self.rows = []
        self._kept = {}

    def once(self, key, compute):
        """Share slow work, such as a peer's, between rows."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def table(self, name):
        return self.once(name, lambda: make_table(name, self.seed, self.smoke))

    def tables(self, *names):
        """Those that are there. The others are reported."""
        for name in names:
            try:
                table = self.table(name)
            except NotRunError as reason:
                self.add(Row("All", name, f"not run: {reason}"))
            else:
                yield table

    def bootstraps(self, table, count):
        """The sample weights of the first bootstraps that a selector draws from this seed."""
        design = take_in(table.values, table.labels).design
        streams = (random_stream(self.seed, "bootstrap", index) for index in range(count))
        return [bootstrap_weights(design, stream) for stream in streams]

    def add(self, row):
        self.rows.append(row)
        print(f"  {row}", file=sys.stderr, flush=True)

    def compare(self, job, table, ours, ask_peer, target, check):
        """Our time beside the peer's. `check` gets our result and its answer."""
        try:
            answer = ask_peer()
        except NotRunError as reason:
            self.add(
                Row(job, str(table), seconds(ours.seconds), f"not run: {reason}", None, target)
            )
            return
        theirs = answer.seconds
        beside = f"{answer.peer} {seconds(theirs)}"
        figure, agreement = theirs / ours.seconds, check(ours.result, answer)
        self.add(Row(job, str(table), seconds(ours.seconds), beside, figure, target, agreement))
