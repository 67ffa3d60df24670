"""The types that every selector returns."""

from q2_types.feature_data import FeatureData

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import details, importance

plugin.register_semantic_types(details.SelectionDetails)
plugin.register_formats(
    details.SelectionFeaturesFormat,
    details.SelectionCohortsFormat,
    details.SelectionRunFormat,
    details.SelectionDetailsDirectoryFormat,
)
plugin.register_semantic_type_to_format(
    FeatureData[details.SelectionDetails], details.SelectionDetailsDirectoryFormat
)
plugin.register_transformer(details.write_details)
plugin.register_transformer(details.read_details)
plugin.register_transformer(details.read_features)
plugin.register_transformer(details.read_metadata)

plugin.register_transformer(importance.read_table)
if importance.FormatInUse is importance.ImportanceFormat:
    plugin.register_semantic_types(importance.Importance)
    plugin.register_formats(importance.ImportanceFormat, importance.ImportanceDirectoryFormat)
    plugin.register_semantic_type_to_format(
        FeatureData[importance.Importance], importance.ImportanceDirectoryFormat
    )
    plugin.register_transformer(importance.write_importance)
    plugin.register_transformer(importance.read_importance)
    plugin.register_transformer(importance.read_metadata)
