"""QIIME 2 Studio's form has artifacts, choices, booleans, metadata and text boxes, and no lists."""

import pytest
from qiime2.plugin import Int, List, Str
from qiime2.sdk.util import is_collection_type, is_metadata_type, is_semantic_type, is_union

from q2_featsel.plugin_setup import plugin

# In the releases that Studio runs on there is no Threads, and `n_jobs` is an Int.
PLAIN_TYPES = ("Str", "Int", "Float", "Bool", "Threads")


def has_control(qiime_type):
    if is_collection_type(qiime_type):
        return False
    if is_semantic_type(qiime_type) or is_metadata_type(qiime_type):
        return True
    return not is_union(qiime_type) and qiime_type.name in PLAIN_TYPES


def test_lists_and_mixed_types_have_no_control():
    assert [has_control(kind) for kind in (Str, List[Str], Int | Str)] == [True, False, False]


@pytest.mark.parametrize("name", [name for name in plugin.actions if not name.startswith("_")])
def test_whatever_has_no_control_is_a_list_that_can_be_left_out(name):
    signature = plugin.actions[name].signature
    for argument, spec in {**signature.inputs, **signature.parameters}.items():
        optional_list = is_collection_type(spec.qiime_type) and spec.has_default()
        assert has_control(spec.qiime_type) or optional_list, argument
    assert not any(is_collection_type(spec.qiime_type) for spec in signature.outputs.values())
