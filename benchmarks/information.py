"""The information criteria, beside praznik."""

from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.report import Check, Target
from benchmarks.run import same_bootstrap_picks, time_warm
from q2_featsel import MutualInfoSelector, NPFSSelector
from q2_featsel.preprocessing.binning import bin_table
from q2_featsel.study.tables import as_columns, relative_abundance

READY_BINS = {"binning": "none", "abundance": "raw"}
OTHER_CRITERIA = {
    "disr": Target(60, 100),
    **dict.fromkeys(["mim", "cmim", "jmim", "condmi"], Target(10, 30)),
}
N_BOOTSTRAPS, PICKS = 10, 15


def filters(run):
    """`mutual-info`

    100 features. Both get the same ready bins, and must agree in picks and scores, ties aside.
    """
    for table in run.tables("agp-diet", "caporaso-full", "dense"):
        for criterion in ("jmi", "mrmr"):
            _rank(run, table, criterion, Target(8, 20) if table.is_dense else Target(100, 300))


def criteria(run):
    """The other criteria that praznik has

    CondMI runs dry early, so praznik is asked for only as many features as we found.
    """
    for table in run.tables("agp-diet"):
        for criterion, target in OTHER_CRITERIA.items():
            _rank(run, table, criterion, target)


def bootstraps(run):
    """NPFS as published

    The same ten bootstraps of 15 picks, on ready bins. praznik resamples the table and ranks it.
    """
    for table in run.tables("agp-diet"):
        levels, weights = _ready_bins(run, table), run.bootstraps(table, N_BOOTSTRAPS)
        for criterion in ("mim", "jmi"):
            settings = {"picks": PICKS, "n_bootstraps": N_BOOTSTRAPS, "fdr": 1, **READY_BINS}
            selector = NPFSSelector(criterion, random_state=run.seed, **settings)
            ours = time_warm(selector.fit, levels, table.labels)
            peer = partial(peers.praznik, levels, table.codes, criterion, PICKS, weights)
            run.compare(criterion, table, ours, peer, Target(30, 100), same_bootstrap_picks)


def _rank(run, table, criterion, target):
    levels, size = _ready_bins(run, table), 10 if run.smoke else 100
    ours = time_warm(MutualInfoSelector(criterion, size, **READY_BINS).fit, levels, table.labels)
    asked = len(ours.result.selected_) if criterion == "condmi" else size
    peer = partial(peers.praznik, levels, table.codes, criterion, asked)
    run.compare(criterion, table, ours, peer, target, _same_ranking)


def _ready_bins(run, table):
    """The default binning's levels, without constant features."""

    def compute():
        values = relative_abundance(as_columns(table.values))
        binned = bin_table(values, None, "quantile", 3, table.feature_ids)
        end = binned.starts[-1]
        parts = (
            binned.levels[:end] + 1.0,
            binned.samples[:end].astype(np.int32),
            binned.starts.astype(np.int32),
        )
        levels = sparse.csc_array(parts, values.shape)
        kept = np.flatnonzero(np.diff(binned.starts))
        return levels[:, kept].toarray() if table.is_dense else levels[:, kept]

    return run.once((table, "bins"), compute)


def _same_ranking(selector, answer):
    theirs = answer.picks
    size = min(len(selector.selected_), len(theirs))
    differences = np.flatnonzero(selector.selected_[:size] != theirs[:size])
    errors = np.abs(selector.selected_scores_[:size] - answer.scores[:size])
    if not len(differences):
        rest = np.append(selector.selected_scores_[size:], answer.scores[size:])
        return Check(max(*errors, *np.abs(rest), 0) < 1e-9, f"same {size} picks and scores")
    if errors.max() < 1e-9:
        return Check(True, f"same {size} scores, ties in another order")
    first = differences[0]
    return Check(errors[: first + 1].max() < 1e-9, f"same picks until a tie at rank {first + 1}")
