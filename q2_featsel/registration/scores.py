"""The types of an evaluation."""

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import fold_scores, scores

plugin.register_semantic_types(scores.SelectionScores, fold_scores.FoldScores)
plugin.register_formats(
    scores.ScoresRecordFormat,
    scores.ScoresTableFormat,
    scores.SelectionScoresDirectoryFormat,
    fold_scores.FoldScoresDirectoryFormat,
)
plugin.register_semantic_type_to_format(
    scores.SelectionScores, scores.SelectionScoresDirectoryFormat
)
plugin.register_semantic_type_to_format(
    fold_scores.FoldScores, fold_scores.FoldScoresDirectoryFormat
)
plugin.register_transformer(scores.write_scores)
plugin.register_transformer(scores.read_scores)
plugin.register_transformer(scores.read_folds)
plugin.register_transformer(fold_scores.write_part)
plugin.register_transformer(fold_scores.read_part)
plugin.register_transformer(fold_scores.read_plain)
