"""The types of a model and of its predictions."""

from q2_types.sample_data import SampleData

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import model, predictions

PREDICTIONS = SampleData[predictions.SignaturePredictions]

plugin.register_semantic_types(model.SignatureModel, predictions.SignaturePredictions)
plugin.register_formats(
    model.SignatureModelFormat,
    model.SignatureModelDirectoryFormat,
    predictions.SignaturePredictionsFormat,
    predictions.SignaturePredictionsDirectoryFormat,
)
plugin.register_semantic_type_to_format(model.SignatureModel, model.SignatureModelDirectoryFormat)
plugin.register_semantic_type_to_format(
    PREDICTIONS, predictions.SignaturePredictionsDirectoryFormat
)
plugin.register_transformer(model.read_json)
plugin.register_transformer(predictions.write_predictions)
plugin.register_transformer(predictions.read_predictions)
plugin.register_transformer(predictions.read_metadata)
