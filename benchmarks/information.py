"""The information criteria and NPFS, beside praznik."""

from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.report import Check, Target
from benchmarks.run import BOOTSTRAPS, same_bootstrap_picks, time_warm
from q2_featsel import MutualInfoSelector, NPFSSelector
from q2_featsel.preprocessing.binning import bin_table
from q2_featsel.study.tables import as_columns, relative_abundance

READY_BINS = {"binning": "none", "abundance": "raw"}
SPARSE_TARGETS = {
    **dict.fromkeys(["jmi", "mrmr", "disr"], Target(60, 100)),
    **dict.fromkeys(["cife", "icap", "mifs", "condred"], Target(40, 100)),
    **dict.fromkeys(["mim", "cmim", "jmim", "condmi"], Target(10, 30)),
}
DENSE_TARGETS = dict.fromkeys(["jmi", "mrmr"], Target(8, 20))
SMALL_TARGETS = dict.fromkeys(["jmi", "mim"])
PEER_BOOTSTRAPS = 3
PICKS = 15


def filters(run):
    """Information criteria

    Both sides get the same ready bins, without constant features, except in the rows from raw
    counts. praznik lacks CIFE, ICAP, MIFS and Condred, which stand beside its JMI. Picks and
    scores must agree to 1e-9; after a tie, two searches may rightly part. CondMI runs dry early,
    so praznik is asked for only as many features as we found.
    """
    size = 10 if run.smoke else 100
    for table in run.tables("t2d-qin2012", "agp-diet", "caporaso-full", "sparse", "dense"):
        levels, kept = _ready_bins(run, table)
        is_small = table.name == "t2d-qin2012"
        targets = SMALL_TARGETS if is_small else DENSE_TARGETS if table.is_dense else SPARSE_TARGETS
        for criterion, target in targets.items():
            selector = MutualInfoSelector(criterion, size, **READY_BINS)
            ours = time_warm(selector.fit, levels, table.labels)
            theirs = criterion if criterion in peers.PRAZNIK_NAMES else "jmi"
            asked = len(ours.result.selected_) if criterion == "condmi" else size
            peer = partial(_praznik_ranking, run, table, theirs, asked)
            check, label = _same_ranking, "{peer}"
            if theirs != criterion:
                check, label = _same_first_pick, "{peer}'s JMI"
            run.compare(f"{criterion}, {asked} features", table, ours, peer, target, check, label)

        if targets is SPARSE_TARGETS:
            selector = MutualInfoSelector("jmi", PICKS, depth_correction="none")
            ours = time_warm(selector.fit, table.values, table.labels)
            peer = partial(_praznik_ranking, run, table, "jmi", PICKS)
            job, check = f"jmi, {PICKS} features, raw counts", partial(_same_ranking, columns=kept)
            run.compare(job, table, ours, peer, Target(15, 40), check, "{peer} on ready bins")


def npfs(run):
    """NPFS

    100 bootstraps of 15 picks, on ready bins. praznik's loop, which resamples the table and
    ranks it, is timed on our first three bootstraps and scaled to 100. The check compares the
    picks in those three, where ties may go either way.
    """
    for table in run.tables("agp-diet", "sparse"):
        levels, _ = _ready_bins(run, table)
        weights = run.bootstraps(table, PEER_BOOTSTRAPS)
        for criterion in ("mim", "jmi"):
            selector = partial(
                NPFSSelector, criterion, picks=PICKS, random_state=run.seed, **READY_BINS
            )
            loop = partial(peers.praznik, levels, table.codes, criterion, PICKS, weights)
            peer = partial(run.once, (table, criterion, "loop"), loop)
            few = selector(fdr=1, n_bootstraps=PEER_BOOTSTRAPS).fit(levels, table.labels)
            for rule, fdr, target in (
                ("published", 1, Target(30, 100)),
                ("calibrated", 0.1, Target(2, 10)),
            ):
                ours = time_warm(selector(fdr=fdr).fit, levels, table.labels)
                run.compare(
                    f"{criterion}, {rule} rule",
                    table,
                    ours,
                    peer,
                    target,
                    lambda _, answer, few=few: same_bootstrap_picks(few, answer),
                    "{peer} in a loop, scaled",
                    BOOTSTRAPS / PEER_BOOTSTRAPS,
                )


def _ready_bins(run, table):
    """The default binning's levels, and which of the table's columns they are."""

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
        return levels[:, kept].toarray() if table.is_dense else levels[:, kept], kept

    return run.once((table, "bins"), compute)


def _praznik_ranking(run, table, criterion, size):
    rank = partial(peers.praznik, _ready_bins(run, table)[0], table.codes, criterion, size)
    return run.once((table, criterion, size), rank)


def _same_ranking(selector, answer, columns=None):
    theirs = answer.picks if columns is None else columns[answer.picks]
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


def _same_first_pick(selector, answer):
    return Check(abs(selector.selected_scores_[0] - answer.scores[0]) < 1e-9, "same first score")
