"""The T2D paper's cross-cohort test and women-only comparison."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from papers import published
from papers.cohorts import CHINESE, EUROPEAN, SELECTOR_NAMES, Cohort, plan
from papers.run import Run, described, ids_of, select
from q2_featsel.evaluation.experiment import Experiment
from q2_featsel.evaluation.fold import Fold
from q2_featsel.evaluation.names import NESTED
from q2_featsel.evaluation.records import FoldTask
from q2_featsel.evaluation.splits import Split, hold_out
from q2_featsel.evaluation.transfer import transfer
from q2_featsel.study.study import Study
from q2_featsel.visualizers.parts import Paragraph, Part, Table
from q2_featsel.visualizers.text.performance import CLASSIFIER_NAMES


@dataclass(frozen=True)
class Signature:
    ids: list[str]
    eligible: set[str]


def between_cohorts(run: Run) -> list[Part]:
    chinese, european = CHINESE.study(run), EUROPEAN.study(run)
    women = CHINESE.study(run, women_only=True)
    of_chinese, of_women = _signatures(run, CHINESE, chinese), _signatures(run, CHINESE, women)
    of_european = _signatures(run, EUROPEAN, european)
    scores = [
        *_cross_cohort(run, of_european, european, chinese, CHINESE.name),
        *_cross_cohort(run, of_chinese, chinese, european, EUROPEAN.name),
    ]
    none = dict.fromkeys(SELECTOR_NAMES, 0.0)
    overlaps = [
        *_overlaps("Chinese and European", of_chinese, of_european, none),
        *_overlaps("Chinese women and European", of_women, of_european, none),
        *_overlaps("Chinese women and Chinese", of_women, of_chinese, published.WOMEN_SHARE),
    ]
    return [
        Paragraph(
            "Each signature has the paper’s best size for its cohort. The Chinese women are "
            f"{described(CHINESE.table, women)}; the European cohort is all women."
        ),
        Table(
            "t2d-cross-cohort",
            "AUC of the other cohort’s signature",
            pd.DataFrame(scores),
            "Refitted is our reading of the paper’s test: the classifier is cross-validated in the "
            "cohort that is scored. Carried over, the classifier too comes from the other cohort. "
            "The paper gives only its best.",
            dict.fromkeys(["Published", "Refitted", "Carried over"], ".2f"),
            folded_rows=len(scores),
        ),
        Table(
            "t2d-overlap",
            "Features that two signatures share",
            pd.DataFrame(overlaps),
            "The share is of the second signature. By chance is the mean overlap of random "
            "picks from each side’s eligible features.",
            {"By chance": ".1f", "Share": ".0%", "Published share": ".1~%"},
        ),
    ]


def _signatures(run: Run, cohort: Cohort, study: Study) -> dict[str, Signature]:
    grid, signatures = plan(run, SELECTOR_NAMES, cohort.sizes.values()), {}
    for name, size in cohort.sizes.items():
        selector = grid.selector(name, size).build()
        ids = select(selector, study)
        signatures[name] = Signature(ids, set(ids_of(selector.eligible_, study)))
    return signatures


def _cross_cohort(
    run: Run, signatures: dict[str, Signature], source: Study, target: Study, target_name: str
) -> list[dict[str, object]]:
    grid = plan(run, signatures, [len(signature.ids) for signature in signatures.values()])

    def aucs(split: Split) -> pd.Series:
        """By selector and classifier. A feature that the training table lacks is left out."""
        features = pd.Index(split.train.feature_ids)
        columns = {
            (name, len(signature.ids)): np.flatnonzero(features.isin(signature.ids))
            for name, signature in signatures.items()
        }
        record = Fold(split, grid).score(FoldTask(NESTED), columns)
        return pd.Series(record.scores, [(c.selector, c.classifier) for c in record.candidates])

    folds = Experiment(target, grid).folds(0)
    refitted = pd.concat([aucs(hold_out(target, folds == k)) for k in np.unique(folds)], axis=1)
    carried_over = aucs(transfer(source, target)[0])
    theirs = {("isis", "logistic"): published.CROSS_COHORT[target_name]}
    return [
        {
            "Scored in": target_name,
            "Selector": SELECTOR_NAMES[selector],
            "Classifier": CLASSIFIER_NAMES[classifier],
            "Published": theirs.get((selector, classifier)),
            "Refitted": auc,
            "Carried over": carried_over[[(selector, classifier)]].item(),
        }
        for (selector, classifier), auc in refitted.mean(axis=1).items()
    ]


def _overlaps(
    pair: str, first: dict[str, Signature], second: dict[str, Signature], theirs: dict[str, float]
) -> list[dict[str, object]]:
    rows = []
    for selector, name in SELECTOR_NAMES.items():
        one, other = first[selector], second[selector]
        shared = len({*one.ids} & {*other.ids})
        in_both = np.prod([len(side.ids) / len(side.eligible) for side in (one, other)])
        rows.append(
            {
                "Signatures": pair,
                "Selector": name,
                "Sizes": f"{len(one.ids)} and {len(other.ids)}",
                "Shared": shared,
                "By chance": in_both * len(one.eligible & other.eligible),
                "Share": shared / len(other.ids),
                "Published share": theirs.get(selector),
            }
        )
    return rows
