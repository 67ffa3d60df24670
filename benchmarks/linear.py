"""The penalised models, beside glmnet and adelie."""

from contextlib import suppress
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.report import Check, Row, Target, seconds
from benchmarks.run import same_bootstrap_picks, time_warm
from q2_featsel import LassoSelector, StabilitySelector
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.selectors.linear import crossval

LOSSES = {"agp-diet": ("logistic", "squared"), "dense": ("logistic",)}
LOSS_TOLERANCE = 0.01
N_BOOTSTRAPS, TOP = 100, 20


def lasso(run):
    """Cross-validated `lasso`

    Beside the faster of glmnet and adelie, with the same ten folds and log abundances. Our time
    includes the global permutation test, and our lowest held-out loss is within 1% of glmnet's. By
    default we stop once that loss has turned up. Rows with *both* are equal work; the *early stop*
    rows set our default against the peer's 100 values of λ.
    """
    for name, losses in LOSSES.items():
        for table in run.tables(name):
            for loss in losses:
                _compare_paths(run, table, loss)


def ensemble(run):
    """Ensemble lasso

    The first 20 features to enter the logistic path, in each of the same 100 bootstraps.
    """
    for table in run.tables("agp-diet", "dense"):
        values, weights = _log_abundances(run, table), run.bootstraps(table, N_BOOTSTRAPS)
        selector = StabilitySelector(n_features=TOP, abundance="raw", random_state=run.seed)
        ours = time_warm(selector.fit, values, table.codes)
        peer = partial(peers.glmnet_ensemble, values, table.codes, weights, TOP)
        run.compare("stability", table, ours, peer, Target(5, 20), same_bootstrap_picks)


def _compare_paths(run, table, loss):
    values = _log_abundances(run, table)
    y = table.codes if loss == "logistic" else 2 * table.codes - 1

    def fit():
        selector = LassoSelector(loss=loss, abundance="raw", random_state=run.seed)
        return selector.fit(values, table.codes)

    early = time_warm(fit)
    if early.result.folds_ is None:
        run.add(Row(loss, str(table), "not run: the global test found no signal"))
        return
    with mock.patch.object(crossval, "PATIENCE", crossval.N_LAMBDAS):
        whole = time_warm(fit)
    for ours in (early, whole):
        curve, answers = ours.result.record_.curves.cv, []
        for peer in ("glmnet", "adelie"):
            with suppress(peers.NotRunError):
                folds = ours.result.folds_
                answers.append(peers.cross_validate(peer, values, y, folds, loss, curve.strength))
        if len(answers) < 2:
            run.add(Row(loss, str(table), seconds(ours.seconds), "not run: a peer is absent"))
            return
        faster = partial(min, answers, key=lambda answer: answer.seconds)
        check = partial(_loss_as_good, answers[0])
        job = f"{loss}, both {len(curve.strength)} λ"
        run.compare(job, table, ours, faster, Target(2.5, 5), check)
    run.compare(f"{loss}, early stop", table, early, faster, None, check)


def _loss_as_good(glmnet, selector, _):
    """adelie gets columns scaled on all samples, held-out ones too, so its loss is no standard."""
    ours, theirs = min(selector.record_.curves.cv.loss), min(glmnet.losses)
    text = f"held-out loss {ours:.4f}, glmnet's {theirs:.4f} in {seconds(glmnet.seconds)}"
    return Check(ours <= (1 + LOSS_TOLERANCE) * theirs, text)


def _log_abundances(run, table):
    def compute():
        counts = sparse.csc_array(table.values)
        values, _ = Abundance.fit(counts, "log").transform(counts)
        values = values[:, np.flatnonzero(np.diff(values.indptr) >= LassoSelector.min_present)]
        return values.toarray() if table.is_dense else values

    return run.once((table, "log"), compute)
