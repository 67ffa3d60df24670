"""QIIME 2 Studio's form has artifacts, choices, booleans, metadata and text boxes, and no lists."""

import pytest
from qiime2.plugin import Int, List, Str
from qiime2.sdk import PluginManager
from qiime2.sdk.util import (
    is_collection_type,
    is_metadata_type,
    is_semantic_type,
    is_union,
    parse_primitive,
)

from q2_featsel.plugin_setup import plugin

# In the releases that Studio runs on there is no Threads, and `n_jobs` is an Int.
PLAIN_TYPES = ("Str", "Int", "Float", "Bool", "Threads")
PUBLIC = [name for name in plugin.actions if not name.startswith("_")]


def has_control(qiime_type):
    if is_collection_type(qiime_type):
        return False
    if is_semantic_type(qiime_type) or is_metadata_type(qiime_type):
        return True
    return not is_union(qiime_type) and qiime_type.name in PLAIN_TYPES


def test_lists_and_mixed_types_have_no_control():
    assert [has_control(kind) for kind in (Str, List[Str], Int | Str)] == [True, False, False]


@pytest.mark.parametrize("name", PUBLIC)
def test_whatever_has_no_control_is_a_list_that_can_be_left_out(name):
    signature = plugin.actions[name].signature
    for argument, spec in {**signature.inputs, **signature.parameters}.items():
        optional_list = is_collection_type(spec.qiime_type) and spec.has_default()
        assert has_control(spec.qiime_type) or optional_list, argument
    assert not any(is_collection_type(spec.qiime_type) for spec in signature.outputs.values())


@pytest.mark.parametrize("name", PUBLIC)
def test_defaults_survive_a_text_box(name):
    for spec in plugin.actions[name].signature.parameters.values():
        if spec.has_default() and spec.default is not None and has_control(spec.qiime_type):
            assert parse_primitive(spec.qiime_type, str(spec.default)) == spec.default


def test_the_import_form_can_offer_other_programs_tables():
    offered = PluginManager().get_formats(
        filter="IMPORTABLE", semantic_type="FeatureTable[Frequency]"
    )
    programs = ["MetaPhlAn", "KrakenMpa", "HUMAnN", "PICRUSt2", "LEfSe"]
    assert {f"{program}TSVFormat" for program in programs} <= offered.keys()
