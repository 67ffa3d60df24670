"""The penalised models, beside glmnet, adelie and R's SIS."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.report import Check, Target, seconds
from benchmarks.run import BOOTSTRAPS, same_bootstrap_picks, time_warm
from q2_featsel import ISISSelector, LassoSelector, StabilitySelector
from q2_featsel.preprocessing.abundance import Abundance

MODELS = {
    "lasso, logistic": ("logistic", 1.0),
    "lasso, squared": ("squared", 1.0),
    "elastic net, logistic": ("logistic", 0.5),
}
LOSS_TOLERANCE = 0.01
PEER_BOOTSTRAPS = 10
TOP = 20
# Measured on a dense 344 x 17,473 table: R's SIS against glmnet's 10-fold logistic lasso.
SIS_IN_GLMNET_LASSOS = 7


def lasso(run):
    """Cross-validated lasso and elastic net

    Ten folds, beside the faster of glmnet and adelie. All get the same log abundances, without
    features too rare to be eligible, and the same folds. Our held-out loss at the chosen strength
    must be at most 1% above glmnet's. adelie does not standardise, so it gets columns scaled on
    all samples, held-out ones included; its loss is shown, and used only without glmnet.
    """
    for table in run.tables("t2d-qin2012", "agp-diet", "dense"):
        target = None if table.name == "t2d-qin2012" else Target(2, 4)
        for job, (loss, l1_ratio) in MODELS.items():
            ours = _our_lasso(run, table, loss, l1_ratio)
            peer = partial(_faster_lasso, run, table, loss, l1_ratio)
            check = partial(
                _loss_as_good, partial(peer_lasso, run, table, "glmnet", loss, l1_ratio)
            )
            run.compare(job, table, ours, peer, target, check)


def ensemble(run):
    """Ensemble lasso

    The first 20 features to enter the logistic path, in each of 100 bootstraps. glmnet, whose path
    ends at that size, is timed on our first ten bootstraps and scaled to 100.
    """
    for table in run.tables("agp-diet", "dense"):
        values = _log_abundances(run, table)
        selector = partial(
            StabilitySelector, n_features=TOP, abundance="raw", random_state=run.seed
        )
        ours = time_warm(selector().fit, values, table.codes)
        few = selector(n_bootstraps=PEER_BOOTSTRAPS).fit(values, table.codes)
        weights = run.bootstraps(table, PEER_BOOTSTRAPS)
        run.compare(
            f"stability, top {TOP}",
            table,
            ours,
            partial(peers.glmnet_ensemble, values, table.codes, weights, TOP),
            Target(5, 20),
            lambda _, answer, few=few: same_bootstrap_picks(few, answer),
            "{peer} in a loop, scaled",
            BOOTSTRAPS / PEER_BOOTSTRAPS,
        )


def isis(run):
    """ISIS-SCAD

    Logistic. Where R's SIS is not installed, its time is an estimate: 7 times that of glmnet's
    10-fold lasso in this run. The methods differ in detail, so the check counts planted markers.
    """
    table = run.table("dense")
    values = _log_abundances(run, table)
    ours = time_warm(ISISSelector(abundance="raw", random_state=run.seed).fit, values, table.codes)

    def check(selector, answer):
        picks = {"ours": selector.selected_, answer.peer: answer.picks}
        found = {who: np.isin(each, table.markers).sum() for who, each in picks.items()}
        text = "; ".join(
            f"{who}: {found[who]} of {len(picks[who])} picks are markers" for who in picks
        )
        return Check(2 * found["ours"] >= len(picks["ours"]) > 0, text)

    try:
        answer = peers.sis(values, table.codes)
    except peers.NotRunError:
        label = f"estimate for SIS, {SIS_IN_GLMNET_LASSOS} × glmnet's lasso"
        peer = partial(peer_lasso, run, table, "glmnet")
        run.compare("isis", table, ours, peer, Target(50, 100), check, label, SIS_IN_GLMNET_LASSOS)
    else:
        run.compare("isis", table, ours, lambda: answer, Target(50, 100), check)


def peer_lasso(run, table, peer, loss="logistic", l1_ratio=1.0):
    def compute():
        folds = _our_lasso(run, table, loss, l1_ratio).result.folds_
        if folds is None:
            raise peers.NotRunError("our calibration gate found no signal, so there are no folds")
        y = table.codes if loss == "logistic" else 2 * table.codes - 1
        return peers.cross_validate(peer, _log_abundances(run, table), y, folds, loss, l1_ratio)

    return run.once((table, peer, loss, l1_ratio), compute)


def _our_lasso(run, table, loss, l1_ratio):
    selector = LassoSelector(l1_ratio=l1_ratio, loss=loss, abundance="raw", random_state=run.seed)
    fit = partial(time_warm, selector.fit, _log_abundances(run, table), table.codes)
    return run.once((table, "ours", loss, l1_ratio), fit)


def _faster_lasso(run, table, loss, l1_ratio):
    answers, reasons = [], []
    for peer in ("glmnet", "adelie"):
        try:
            answers.append(peer_lasso(run, table, peer, loss, l1_ratio))
        except peers.NotRunError as reason:
            reasons.append(str(reason))
    if not answers:
        raise peers.NotRunError("; ".join(dict.fromkeys(reasons)))
    faster, *slower = sorted(answers, key=lambda answer: answer.seconds)
    other = reasons[0] if reasons else f"{slower[0].peer} took {seconds(slower[0].seconds)}"
    return replace(faster, peer=f"{faster.peer} ({other})")


def _loss_as_good(glmnet, selector, faster):
    loss, answers = min(selector.run_["curves"]["cv"]["loss"]), {}
    with suppress(peers.NotRunError):
        answers["glmnet"] = glmnet().loss
    answers.setdefault(faster.peer.split()[0], faster.loss)
    text = f"held-out loss {loss:.4f}; " + ", ".join(f"{k} {v:.4f}" for k, v in answers.items())
    return Check(loss <= (1 + LOSS_TOLERANCE) * next(iter(answers.values())), text)


def _log_abundances(run, table):
    def compute():
        counts = sparse.csc_array(table.values)
        values, _ = Abundance.learn(counts, "log").apply(counts)
        values = values[:, np.flatnonzero(np.diff(values.indptr) >= LassoSelector.min_present)]
        return values.toarray() if table.is_dense else values

    return run.once((table, "log"), compute)
