"""A fitted signature as versioned JSON, which a person can read."""

import hashlib
import json
from typing import Any

import numpy as np

from q2_featsel.errors import InputError
from q2_featsel.model.signature import FORMAT, SignatureModel
from q2_featsel.preprocessing.settings import ABUNDANCES
from q2_featsel.records import from_plain, to_plain


def model_to_json(model: SignatureModel) -> str:
    return _layout(to_plain(model)) + "\n"


def model_digest(model: SignatureModel) -> str:
    """A short text that tells this model from any other."""
    return hashlib.sha256(model_to_json(model).encode()).hexdigest()[:16]


def model_from_json(text: str) -> SignatureModel:
    """Refuses a text that is no model, is damaged, or has a newer format."""
    try:
        plain = json.loads(text)
        if plain["format"] > FORMAT:
            raise InputError(
                f"This model has format {plain['format']}, and this q2-featsel reads up to "
                f"{FORMAT}. Upgrade q2-featsel."
            )
        model = from_plain(SignatureModel, plain)
        _check_parts(model)
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"This is not a signature model, or it is damaged ({type(error).__name__}: "
            f"{error}). Give the model.json that `train` or `to_json` wrote."
        ) from None
    return model


def _check_parts(model: SignatureModel) -> None:
    width, n_terms = len(model.family.score_names()), len(model.encoder.kept)
    rows = [each.weights for each in model.features]
    for part in (model.baseline, model.without_features, model.expected_sum):
        if len(part.covariate_weights) != n_terms:
            raise ValueError("each covariate term needs a row of weights")
        rows += [part.intercepts, *part.covariate_weights]
    if {len(row) for row in rows} != {width} or not np.isfinite(rows).all():
        raise ValueError(f"each row of weights needs {width} finite number(s)")
    if model.abundance.kind not in ABUNDANCES:
        raise ValueError(f"no abundance is called {model.abundance.kind!r}")
    if len(model.usual_sums) != 2 or not 0 <= (model.threshold or 0) <= 1:
        raise ValueError("`usual_sums` needs two ends, and `threshold` a probability")
    if model.feature_names is not None and len(model.feature_names) != model.training.n_columns:
        raise ValueError("`feature_names` needs a name for each column")
    if len(set(model.feature_ids)) < len(model.features):
        raise ValueError("a feature is listed twice")
    if ramps := model.ramps:
        rises = (ramps.low > 0) & (ramps.high > ramps.low)
        if rises.sum() != len(model.features):
            raise ValueError("each feature needs 0 < low < high")


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each key of an object, and for each object in a list."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
