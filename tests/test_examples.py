import pytest
from qiime2.plugin import Citations
from qiime2.sdk import PluginManager
from qiime2.sdk.usage import ExecutionUsage

from q2_featsel.plugin_setup import plugin
from q2_featsel.registration.plugin import bibliography

PUBLIC = {name: action for name, action in plugin.actions.items() if not name.startswith("_")}


@pytest.mark.parametrize(
    ("action", "example"),
    [(name, example) for name, action in PUBLIC.items() for example in action.examples],
)
def test_usage_example_runs(action, example):
    PluginManager()
    use = ExecutionUsage()
    PUBLIC[action].examples[example](use)
    assert use.render()


@pytest.mark.parametrize("name", PUBLIC)
def test_action_has_help_citations_and_an_example(name):
    action, signature = PUBLIC[name], PUBLIC[name].signature
    assert action.examples
    assert action.citations
    assert len(action.description) > 50
    specs = {**signature.inputs, **signature.parameters}
    assert [name for name, spec in specs.items() if not spec.has_description()] == []


def test_citations_are_read_as_the_framework_reads_them():
    assert bibliography == dict(Citations.load("citations.bib", package="q2_featsel"))
