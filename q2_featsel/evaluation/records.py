"""What a fold hands back: plain values, which pass through JSON unchanged."""

from typing import Any

from q2_featsel.evaluation.fold import Candidate, Fold, Prediction, Signatures
from q2_featsel.evaluation.scores import ALL_FEATURES, COVARIATES, SIGNATURE, WITH_COVARIATES

Record = dict[str, Any]


def grid_alone(fold: Fold, signatures: Signatures) -> Record:
    return _record(fold, signatures, fold.predict_grid(signatures), None)


def whole_procedure(fold: Fold, baselines: bool) -> Record:
    """Select, score the grid, choose its best without the held-out samples, and predict them."""
    signatures = fold.select()
    grid = fold.predict_grid(signatures)
    chosen = None if fold.plan.grid_only and len(grid) > 1 else fold.choose(list(grid))
    record = _record(fold, signatures, grid, chosen)
    models = {SIGNATURE: grid[chosen]} if chosen else {}
    if baselines and chosen and not fold.plan.grid_only:
        models |= _baselines(fold, record, signatures, chosen)

    split = fold.split
    return record | {
        "signatures": [
            {"selector": name, "size": size, "features": split.train.feature_ids[picks].tolist()}
            for (name, size), picks in signatures.items()
        ],
        "samples": split.sample_ids.tolist(),
        "units": split.units.tolist(),
        "observed": split.observed.tolist(),
        "models": {
            model: {"values": prediction.values.tolist(), "against": prediction.against.tolist()}
            for model, prediction in models.items()
        },
        "timings": fold.timings,
    }


def baseline_classifier(classifiers: list[str]) -> str:
    """The one that stands for a baseline beside the headline. It is fixed, never the best."""
    return next((name for name in classifiers if name in ("logistic", "ridge")), classifiers[0])


def _baselines(
    fold: Fold, record: Record, signatures: Signatures, chosen: Candidate
) -> dict[str, Prediction]:
    transformed, plain = fold.transformed, baseline_classifier(fold.classifiers)
    baselines = {ALL_FEATURES: (transformed.everything(fold.plan.random_state), True)}
    models = {}
    if fold.terms.train.size:
        baselines[COVARIATES] = fold.terms, False
        both = transformed.columns(signatures[chosen[:2]]).beside(fold.terms)
        models[WITH_COVARIATES] = fold.predict(plain, both, adjusted=False)
    for name, (inputs, adjusted) in baselines.items():
        n_features = len(transformed.varying) if name == ALL_FEATURES else 0
        predictions = {each: fold.predict(each, inputs, adjusted) for each in fold.classifiers}
        record["scores"] += [_row((name, 0, c), n_features, p) for c, p in predictions.items()]
        models[name] = predictions[plain]
    return models


def _record(
    fold: Fold, signatures: Signatures, grid: dict[Candidate, Prediction], chosen: Candidate | None
) -> Record:
    return {
        "n_train": len(fold.split.train.rows),
        "n_test": len(fold.split.observed),
        "thinned": fold.thinned,
        "notes": fold.notes,
        "scores": [_row(c, len(signatures[c[:2]]), p, c == chosen) for c, p in grid.items()],
    }


def _row(
    candidate: Candidate, n_features: int, prediction: Prediction, chosen: bool = False
) -> Record:
    credit = prediction.credit
    return dict(zip(("selector", "size", "classifier"), candidate, strict=True)) | {
        "score": credit.score if credit.weight else None,
        "weight": credit.weight,
        "n_selected": n_features,
        "chosen": "yes" if chosen else "no",
    }
