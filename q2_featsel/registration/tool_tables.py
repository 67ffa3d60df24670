"""The formats through which `qiime tools import` takes other tools' tables."""

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import lefse_input, tool_tables

plugin.register_formats(
    tool_tables.MetaPhlAnTSVFormat,
    tool_tables.KrakenMpaTSVFormat,
    tool_tables.HUMAnNTSVFormat,
    tool_tables.PICRUSt2TSVFormat,
    lefse_input.LEfSeTSVFormat,
)
plugin.register_transformer(tool_tables.read_metaphlan)
plugin.register_transformer(tool_tables.read_kraken)
plugin.register_transformer(tool_tables.read_humann)
plugin.register_transformer(tool_tables.read_picrust)
plugin.register_transformer(lefse_input.read_lefse_table)
plugin.register_transformer(lefse_input.read_lefse_labels)
