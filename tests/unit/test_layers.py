"""The package's imports run one way."""

import ast
from graphlib import TopologicalSorter

from toys import ROOT

LAYERS = "text settings store inputs jobs plan ops data models decoding pretrained evaluation training reporting stages runner cli".split()  # noqa: E501, SIM905
SOURCE = ROOT / "src"
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("[!_]*.py")}


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from MODULES.keys() & {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}


def layer(module):
    """The few modules outside any package come first."""
    return LAYERS.index(module.split(".")[1]) if module.count(".") > 1 else -1


def test_a_package_imports_only_earlier_ones():
    assert [(module, other) for module in MODULES for other in imports(module) if layer(other) > layer(module)] == []


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter({module: set(imports(module)) for module in MODULES}).static_order())) > 100
