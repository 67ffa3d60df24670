"""Default NPFS, beside the tests of differential abundance that people use now."""

from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.report import Check, Target
from benchmarks.run import time_warm
from q2_featsel import NPFSSelector

TARGETS = {"ZicoSeq": Target(20, 100), "LinDA": Target(1, 4)}
MOST_SAMPLES = 400


def npfs(run):
    """Default `npfs`

    999 permutations, 100 bootstraps and all effect sizes, beside ZicoSeq's 99 permutations and
    LinDA's none. All get the features found in a tenth of the samples.
    """
    for whole in run.tables("t2d-qin2012", "agp-diet"):
        rows = np.random.default_rng(run.seed).permutation(len(whole.labels))[:MOST_SAMPLES]
        common = np.flatnonzero((whole.values[rows] > 0).sum(axis=0) >= len(rows) / 10)
        table = whole.subset(rows, common)
        ours = time_warm(_details, table, run.seed)
        for name, target in TARGETS.items():
            peer = partial(peers.differential_abundance, name, table.values, table.codes)
            run.compare("", table, ours, peer, target, _sizes)


def _details(table, seed):
    return NPFSSelector(random_state=seed).fit(table.values, table.labels).details_


def _sizes(details, answer):
    """The methods differ, so their lists need not agree."""
    text = f"we select {(details['selected'] == 'yes').sum()}, and it {len(answer.picks)}"
    return Check(details["q_value"].notna().any(), text)
