"""The type that keeps the labels inside a BIOM file."""

from q2_types.sample_data import SampleData

from q2_featsel.registration.plugin import plugin
from q2_featsel.types import phenotypes

plugin.register_semantic_types(phenotypes.Phenotypes)
plugin.register_formats(phenotypes.BIOMPhenotypesV1Format, phenotypes.BIOMPhenotypesV1DirFmt)
plugin.register_semantic_type_to_format(
    SampleData[phenotypes.Phenotypes], phenotypes.BIOMPhenotypesV1DirFmt
)
plugin.register_transformer(phenotypes.read_phenotypes)
