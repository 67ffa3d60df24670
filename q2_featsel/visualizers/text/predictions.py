"""Predictions for new samples, in words."""

from q2_featsel.errors import quote_some
from q2_featsel.model.prediction_table import NO_CAUTION
from q2_featsel.model.reference import is_among
from q2_featsel.model.signature import SignatureModel
from q2_featsel.types.predictions import Predicted
from q2_featsel.wording import count


def cautions(model: SignatureModel, predicted: Predicted) -> list[str]:
    samples, found = predicted.samples, []
    if absent := predicted.run.absent_features:
        share = model.importances @ is_among(list(map(str, model.feature_ids)), absent)
        found.append(
            f"The table lacks {len(absent):,} of the model’s "
            f"{count(len(model.features), 'feature')}, with {share:.0%} of its weight. They count "
            "as zero, which is right unless the table names them differently."
        )
    flagged = samples[samples["caution"] != NO_CAUTION]
    skipped = flagged["prediction"].isna()
    for reason, rows in flagged[skipped].groupby("caution"):
        found.append(f"Not predicted. {reason}: {quote_some(rows.index)}.")
    if len(unlike := flagged[~skipped]):
        reasons = [f"{text.lower()}: {n:,}" for text, n in unlike["caution"].value_counts().items()]
        found.append(
            f"{len(unlike):,} of {count(len(samples), 'sample')} "
            f"{'looks' if len(unlike) == 1 else 'look'} unlike the training samples "
            f"({'; '.join(reasons)}), such as {quote_some(unlike.index[:3])}. Do not rely on the "
            "model there."
        )
    return found
