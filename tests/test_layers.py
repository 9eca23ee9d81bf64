"""Rules of the architecture that import-linter and ruff cannot state."""

import ast
import re

import pytest
from support import ROOT

from skerry.ir.records import UNREGISTERED, record_for

SOURCE = ROOT / "src" / "skerry"
GENERIC_LAYERS = (
    "analysis",
    "rewrite",
    "tools",
    "passes/general",
    "passes/partition",
    "passes/weights",
)


def names_an_op(text):
    is_name = re.fullmatch(r"[a-z_]+\.[\w.]+", text) and not record_for(text).has(UNREGISTERED)
    return is_name or re.fullmatch(r"(tf\w*|\w*hlo|scf|sdy|func)\.\w*\*", text)


def is_name_of_op(node):
    """Whether `node` reads `op.name` or `op.dialect`, perhaps through a method of `str`."""
    while isinstance(node, (ast.Call, ast.Subscript, ast.Attribute)):
        if isinstance(node, ast.Attribute) and node.attr in ("name", "dialect"):
            return ast.unparse(node.value).endswith(("op", "record", "user", "parent", "node"))
        node = node.func if isinstance(node, ast.Call) else node.value
    return False


def faults_in(source):
    """The lines that spell an op's name, or test one against a piece of text."""
    lines = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and names_an_op(str(node.value)):
            lines.add(node.lineno)
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("swith"):
            sides = [node.func, *node.args]
        else:
            continue
        is_literal = any(isinstance(side, (ast.Constant, ast.Tuple, ast.Set)) for side in sides)
        if is_literal and any(map(is_name_of_op, sides)):
            lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize(
    "line",
    [
        'CALLS = {"tf.LegacyCall"}',
        'module.walk("stablehlo.*")',
        '"while" in op.name.lower()',
        'op.name.endswith(".if")',
        'op.dialect == "tf"',
    ],
)
def test_the_lint_finds_each_way_to_name_an_op(line):
    assert faults_in(line) == [1]


@pytest.mark.parametrize("layer", GENERIC_LAYERS)
def test_generic_layers_name_no_ops(layer):
    paths = sorted((SOURCE / layer).rglob("*.py"))
    assert paths
    assert {path.name: lines for path in paths if (lines := faults_in(path.read_text()))} == {}


def test_passes_get_their_analyses_from_the_rewriter():
    made = re.compile(r"\bEffects\(")
    assert [
        path.name for path in (SOURCE / "passes").rglob("*.py") if made.search(path.read_text())
    ] == []
