"""Our text beside that of the real MLIR in jaxlib."""

import random
import re
from pathlib import Path

import pytest
from support import dump, jaxlib_opt

import skerry
from skerry.ir.floats import FLOAT_FORMATS
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

pytestmark = pytest.mark.jax

FORMS = (Path(__file__).parent / "builtin_forms.mlir").read_text()
FORMATS = [name for name, format in FLOAT_FORMATS.items() if format.width <= 64 and name != "tf32"]


@pytest.mark.parametrize("generic", [False, True])
def test_builtin_forms_print_alike(generic):
    ours = to_text(skerry.parse(FORMS), PrintOptions(generic))
    assert ours.rstrip() == jaxlib_opt(FORMS, generic).rstrip()


def test_locations_survive():
    text = dump("jax_dump_with_locations.mlir")
    ours = to_text(skerry.parse(text), PrintOptions(debug_info=True))
    implied = r'loc\("(-|<string>)":\d+:\d+\)'
    theirs = jaxlib_opt(text, debug_info=True)
    assert re.sub(implied, "", jaxlib_opt(ours, debug_info=True)) == re.sub(implied, "", theirs)


def assert_literals_print_alike(literals, type):
    text = "".join(f'"t.op"() {{a = {each} : {type}}} : () -> ()\n' for each in literals)
    assert str(skerry.parse(text)).splitlines() == jaxlib_opt(text).splitlines()


@pytest.mark.parametrize("name", FORMATS)
def test_floats_are_spelled_alike(name):
    width = FLOAT_FORMATS[name].width
    chooser = random.Random(0)
    patterns = (
        range(1 << width) if width <= 8 else [chooser.getrandbits(width) for _ in range(2000)]
    )
    assert_literals_print_alike([hex(bits) for bits in patterns], name)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "f8E8M0FNU"])
def test_decimals_are_rounded_alike(name):
    chooser = random.Random(0)
    spread = 0 if FLOAT_FORMATS[name].width < 8 else 6
    sizes = [10.0 ** chooser.randint(-spread, spread) for _ in range(1000)]
    literals = [f"{chooser.uniform(-4, 4) * size:.{chooser.randint(1, 9)}e}" for size in sizes]
    assert_literals_print_alike(literals, name)
