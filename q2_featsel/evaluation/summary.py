"""From the records of all folds to the tables of an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.evaluation.scores import (
    ALL_FEATURES,
    COVARIATES,
    EXTERNAL,
    NESTED,
    SELECT_FIRST,
    SHUFFLED,
    SIGNATURE,
    WITH_COVARIATES,
    Scores,
)
from q2_featsel.stats import metrics

Record = dict[str, Any]

LEARNING_CURVE, TIMING = "learning-curve", "timing"
_PROTOCOLS = (NESTED, EXTERNAL, SHUFFLED, SELECT_FIRST, LEARNING_CURVE, TIMING)
_MODELS = (SIGNATURE, ALL_FEATURES, COVARIATES, WITH_COVARIATES)
_CANDIDATE = ["selector", "size", "classifier"]


def summarise(run: dict[str, Any], records: Sequence[Record]) -> Scores:
    """`run` is the experiment's description. The records may come in any order."""
    records = sorted(
        records, key=lambda r: (_PROTOCOLS.index(r["protocol"]), r["repeat"], r["fold"])
    )
    nested = [record for record in records if record["protocol"] == NESTED]
    rows, metric = _score_rows(run, records), run["metric"]
    folds = rows[rows["protocol"] != LEARNING_CURVE].drop(columns="step").reset_index(drop=True)
    curve = rows[rows["protocol"].isin([LEARNING_CURVE, NESTED] * run["plan"]["learning_curve"])]
    curve = _means(curve[curve["selector"].isin(run["plan"]["selectors"])], ["step"], metric)
    run = run | {
        "folds_thinned": sum(record["thinned"] for record in nested),
        "fold_notes": _notes(run, nested),
    }
    if run["test"]:
        run["test"] = _with_signature_coverage(run["test"], records)
    return Scores(
        folds,
        _means(folds, ["protocol", "includes"], metric),
        *_held_out_tables(run, records),
        *_selection_tables(nested, run["n_features"]),
        curve.sort_values("step", kind="stable", ignore_index=True).drop(columns="step"),
        _timings(records),
        run,
    )


def _includes(run: dict[str, Any], model: str, protocol: str) -> str:
    """What a score may be credited to."""
    if model in (COVARIATES, WITH_COVARIATES):
        return "covariates" if model == COVARIATES else "features and covariates"
    adjusted = run["adjusted"]["covariates"] and protocol != EXTERNAL
    return "features beyond covariates" if adjusted else "features"


def _score_rows(run: dict[str, Any], records: Sequence[Record]) -> pd.DataFrame:
    rows = [
        {
            **{key: score[key] for key in _CANDIDATE},
            "protocol": record["protocol"],
            "repeat": record["repeat"] + 1,
            "fold": record["fold"] + 1,
            run["metric"]: np.nan if score["score"] is None else score["score"],
            "includes": _includes(run, score["selector"], record["protocol"]),
            **{key: score[key] for key in ("chosen", "n_selected", "weight")},
            **{key: record[key] for key in ("n_train", "n_test")},
            **({"held_out": record.get("held_out", "test table")} if run["holdout"] else {}),
            "step": record.get("step", np.inf),
        }
        for record in records
        for score in record.get("scores", ())
    ]
    return pd.DataFrame(rows)


def _means(rows: pd.DataFrame, keys: list[str], metric: str) -> pd.DataFrame:
    """Folds count equally for an AUC. For R² their squared errors are summed."""
    groups = rows.assign(earned=rows[metric] * rows["weight"]).groupby(
        keys + _CANDIDATE, sort=False
    )
    columns = {
        metric: groups["earned"].sum() / groups["weight"].sum(),
        "sd": groups[metric].std(),
        "n_folds": groups[metric].count(),
        "n_selected": groups["n_selected"].mean(),
        "n_train": groups["n_train"].mean(),
    }
    return pd.DataFrame(columns).reset_index()


def _held_out_tables(
    run: dict[str, Any], records: Sequence[Record]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The estimates, the predictions behind them, and their ROC curves."""
    classes = run["outcome"]["classes"]
    estimates, predictions, curves = [], [], []
    for protocol in (NESTED, SHUFFLED, EXTERNAL):
        for model in _MODELS:
            folds = [r for r in records if r["protocol"] == protocol and model in r["models"]]
            names = {"protocol": protocol, "model": model}
            if folds and (estimate := _estimate(folds, model, len(classes))):
                estimates.append(names | estimate | {"includes": _includes(run, model, protocol)})
                curves += [names | point for point in _roc(folds, model, classes)]
            if model == SIGNATURE and protocol != SHUFFLED:
                predictions += [_predictions(fold, classes) for fold in folds]
    return (
        pd.DataFrame(estimates, columns=["protocol", "model", "score", "low", "high", "includes"]),
        pd.concat(predictions or [pd.DataFrame(columns=["id", "protocol"])], ignore_index=True),
        pd.DataFrame(curves, columns=["protocol", "model", "class", "fpr", "tpr"]),
    )


def _arrays(fold: Record, model: str) -> tuple[np.ndarray, ...]:
    own = fold["models"][model]
    return np.array(fold["observed"]), np.array(own["values"]), np.array(own["against"])


def _estimate(folds: Sequence[Record], model: str, n_classes: int) -> dict[str, float] | None:
    """Predictions of different folds are never compared: their models have different scales."""
    credits = [
        metrics.auc_credit(observed, values, n_classes, against)
        if n_classes
        else metrics.r2_credit(observed, values[:, 0], against)
        for observed, values, against in (_arrays(fold, model) for fold in folds)
    ]
    credit = metrics.Credit(*np.hstack([[each.earned, each.possible] for each in credits]))
    if not credit.weight:
        return None
    units, observed = (np.concatenate([f[key] for f in folds]) for key in ("units", "observed"))
    # A test table trains nothing, and each shuffled fold has labels of its own.
    nested = folds[0]["protocol"] == NESTED
    inflation = metrics.SHARED_TRAINING["auc" if n_classes else "r2"] if nested else 1.0
    if n_classes:
        scored = credit.possible > 0
        credit = metrics.Credit(credit.earned[scored], credit.possible[scored])
        low, high = metrics.auc_interval(credit, units[scored], observed[scored], inflation)
    else:
        low, high = metrics.r2_interval(credit, units, inflation)
    return {"score": credit.score, "low": low, "high": high}


def _roc(folds: Sequence[Record], model: str, classes: Sequence[str]) -> list[Record]:
    points: list[Record] = []
    arrays = [_arrays(fold, model) for fold in folds]
    for column, code in enumerate(metrics.scored_classes(len(classes))):
        curves = [metrics.roc_curve(y == code, x[:, column], strata) for y, x, strata in arrays]
        if drawn := [curve for curve in curves if curve is not None]:
            rates = np.mean(drawn, axis=0).round(6).T
            points += [{"class": classes[code], "fpr": x, "tpr": y} for x, y in rates]
    return points


def _predictions(fold: Record, classes: Sequence[str]) -> pd.DataFrame:
    observed, values, against = _arrays(fold, SIGNATURE)
    columns = {"id": fold["samples"], "protocol": fold["protocol"]}
    columns |= {"repeat": fold["repeat"] + 1, "fold": fold["fold"] + 1}
    if not classes:
        numbers = {"observed": observed, "predicted": values[:, 0], "reference": against}
        return pd.DataFrame(columns | numbers)
    names = [f"evidence:{classes[code]}" for code in metrics.scored_classes(len(classes))]
    columns |= {"observed": [classes[code] for code in observed], "stratum": against}
    return pd.DataFrame(columns | dict(zip(names, values.T, strict=True)))


def _selection_tables(
    nested: Sequence[Record], n_features: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    selections = defaultdict(list)
    for record in nested:
        for signature in record["signatures"]:
            selections[signature["selector"], signature["size"]].append(signature["features"])
    stability, frequencies = [], []
    for key, chosen in selections.items():
        counts = Counter(feature for features in chosen for feature in features)
        index = metrics.nogueira_index(chosen, n_features)
        empty = sum(not features for features in chosen)
        stability.append((*key, index, counts.total() / len(chosen), len(counts), empty))
        frequencies += [(*key, name, n, n / len(chosen)) for name, n in counts.most_common()]
    columns = ["selector", "size", "stability", "n_selected", "n_distinct", "n_empty_folds"]
    return (
        pd.DataFrame(stability, columns=columns),
        pd.DataFrame(frequencies, columns=["selector", "size", "id", "n_folds", "frequency"]),
    )


def _timings(records: Sequence[Record]) -> pd.DataFrame:
    rows = [row for r in records if r["protocol"] in (NESTED, TIMING) for row in r["timings"]]
    frame = pd.DataFrame(rows, columns=["selector", "size", "seconds"])
    return frame.groupby(["selector", "size"], as_index=False)["seconds"].median()


def _with_signature_coverage(test: Record, records: Sequence[Record]) -> Record:
    """Of the features that the test table lacks, keep those that the chosen signature needs."""
    external = next(record for record in records if record["protocol"] == EXTERNAL)
    chosen: Record = next((row for row in external["scores"] if row["chosen"] == "yes"), {})
    key = chosen.get("selector"), chosen.get("size")
    signatures = {(s["selector"], s["size"]): s["features"] for s in external["signatures"]}
    features, unmatched = signatures.get(key, []), set(test["unmatched"])
    return test | {"signature": features, "unmatched": [f for f in features if f in unmatched]}


def _notes(run: dict[str, Any], nested: Sequence[Record]) -> list[str]:
    notes = []
    if not run["holdout"] and run["folds"] < run["plan"]["folds"]:
        unit = "groups" if run["adjusted"]["groups"] else "samples"
        notes.append(
            f"There are {run['folds']} folds, not {run['plan']['folds']}: the study, or its "
            f"smallest class, has too few {unit} for more."
        )
    if run["repeats"] < run["plan"]["repeats"]:
        notes.append("The held-out column fixes the folds, so they were not repeated.")
    if unscored := sum(record["scores"][0]["score"] is None for record in nested):
        alike = " with like covariates" if run["adjusted"]["covariates"] else ""
        notes.append(
            f"{unscored:,} of {len(nested):,} folds have no score: they hold no two samples"
            f"{alike} whose outcomes differ."
        )
    troubles = Counter(note for record in nested for note in dict.fromkeys(record["notes"]))
    return notes + [f"In {n:,} of {len(nested):,} folds {what}." for what, n in troubles.items()]
