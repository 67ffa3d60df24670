"""Our semantic types, their formats, and the transformers that read and write those."""

from collections.abc import Callable
from typing import Any

from q2_types.feature_data import FeatureData
from q2_types.sample_data import SampleData

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import (
    details,
    fold_scores,
    importance,
    lefse_input,
    model,
    phenotypes,
    predictions,
    scores,
    tool_tables,
)


def _add_type(semantic_type: Any, directory_format: type, within: Any = None) -> None:
    plugin.register_semantic_types(semantic_type)
    plugin.register_formats(directory_format)
    whole = semantic_type if within is None else within[semantic_type]
    plugin.register_semantic_type_to_format(whole, directory_format)


def _add_transformers(*transformers: Callable[..., Any]) -> None:
    for transformer in transformers:
        plugin.register_transformer(transformer)


_add_type(details.SelectionDetails, details.SelectionDetailsDirectoryFormat, FeatureData)
plugin.register_formats(
    details.SelectionFeaturesFormat, details.SelectionCohortsFormat, details.SelectionRunFormat
)
_add_transformers(
    details.write_details, details.read_details, details.read_features, details.read_metadata
)

_add_transformers(importance.read_table)
if importance.FormatInUse is importance.ImportanceFormat:
    _add_type(importance.Importance, importance.ImportanceDirectoryFormat, FeatureData)
    plugin.register_formats(importance.ImportanceFormat)
    _add_transformers(
        importance.write_importance, importance.read_importance, importance.read_metadata
    )

_add_type(scores.SelectionScores, scores.SelectionScoresDirectoryFormat)
plugin.register_formats(scores.ScoresRecordFormat, scores.ScoresTableFormat)
_add_transformers(scores.write_scores, scores.read_scores, scores.read_folds)

_add_type(fold_scores.FoldScores, fold_scores.FoldScoresDirectoryFormat)
_add_transformers(fold_scores.write_part, fold_scores.read_part, fold_scores.read_plain)

_add_type(model.SignatureModel, model.SignatureModelDirectoryFormat)
plugin.register_formats(model.SignatureModelFormat)
_add_transformers(model.read_json)

_add_type(
    predictions.SignaturePredictions, predictions.SignaturePredictionsDirectoryFormat, SampleData
)
plugin.register_formats(predictions.SignaturePredictionsFormat, predictions.PredictionRunFormat)
_add_transformers(predictions.write_predicted, predictions.read_predicted)
_add_transformers(predictions.read_samples, predictions.read_metadata)

_add_type(phenotypes.Phenotypes, phenotypes.BIOMPhenotypesV1DirFmt, SampleData)
plugin.register_formats(phenotypes.BIOMPhenotypesV1Format)
_add_transformers(phenotypes.read_phenotypes)

# Through these, `qiime tools import` takes other tools' tables.
for file_format, reader in [
    (tool_tables.MetaPhlAnTSVFormat, tool_tables.read_metaphlan),
    (tool_tables.KrakenMpaTSVFormat, tool_tables.read_kraken),
    (tool_tables.HUMAnNTSVFormat, tool_tables.read_humann),
    (tool_tables.PICRUSt2TSVFormat, tool_tables.read_picrust),
    (lefse_input.LEfSeTSVFormat, lefse_input.read_lefse_table),
]:
    plugin.register_formats(file_format)
    _add_transformers(reader)
_add_transformers(lefse_input.read_lefse_labels)
