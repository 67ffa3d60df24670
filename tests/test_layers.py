import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import q2_featsel

PACKAGE = Path(q2_featsel.__file__).parent
LAYERS = [
    *("plugin_setup", "registration", "methods", "visualizers", "types", "evaluation"),
    *("model", "selectors", "stats", "preprocessing", "datasets", "study", "kernels"),
    *("runtime", "parameters", "records", "limits", "wording", "errors"),
]


def imports(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


def test_every_module_has_a_layer():
    found = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert found == {*LAYERS, "__init__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_down(layer):
    depth = LAYERS.index(layer)
    own = {name[1] for name in imports(layer) if name[0] == "q2_featsel" and len(name) > 1}
    assert not own & set(LAYERS[:depth])

    banned = set() if layer == "kernels" else {"numba", "llvmlite"}
    if depth >= LAYERS.index("evaluation"):
        banned |= {"qiime2", "q2_types"} if layer == "datasets" else {"qiime2", "q2_types", "biom"}
    assert not {name[0] for name in imports(layer)} & banned


@pytest.mark.parametrize(
    "path", sorted(PACKAGE.glob("visualizers/**/*.py")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_no_page_computes_a_statistic(path):
    """From the layers that compute, a page takes only result types and names, and calls none."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    computing = re.compile(
        r"q2_featsel\.(stats|evaluation)\b(?!\.effect_names)|sklearn|scipy(?!\.sparse)"
    )
    taken = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if computing.match(f"{getattr(node, 'module', '')}.{alias.name}".lstrip("."))
    }
    called = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    assert not [name for name in called if taken & {name, name.rpartition(".")[0]}]


def test_loading_the_plugin_imports_nothing_heavy():
    pytest.importorskip("qiime2")
    script = (
        "import sys, q2_types.feature_data, q2_types.feature_table\n"
        "before = set(sys.modules)\n"
        "import q2_featsel.plugin_setup\n"
        "print(sorted({'numba', 'sklearn'} & set(sys.modules) - before))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout.strip() == b"[]"


def test_the_selectors_import_each_other_in_no_circle():
    """Imports inside functions, and those for type checking, count too."""
    graph = {}
    for path in PACKAGE.glob("selectors/**/*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        graph[module] = [
            name
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
            for name in (node.module, f"{node.module}.{alias.name}")
        ]
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("q2_featsel.selectors.record") < order.index("q2_featsel.selectors.base")
