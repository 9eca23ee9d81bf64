"""Every op is read and printed exactly as the real MLIR does it."""

import ast
import importlib.metadata
import importlib.util
import re
from pathlib import Path

import pytest
from support import jaxlib_opt

import skerry
from skerry.ir.records import UNREGISTERED, record_for
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

pytestmark = pytest.mark.jax

HERE = Path(__file__).parent
SAMPLES = ["shared_ops", "shared_ops_as_mhlo", "other_ops", "sharding_ops", "newest_ops"]


def as_mhlo(text):
    def dense(found):
        values = found[2].split(",") if found[2] else []
        return f"dense<{f'[{found[2]}]' if values else ''}> : tensor<{len(values)}x{found[1]}>"

    text = re.sub(r"array<(i64|i1)(?:: ([^>]*))?>", dense, text.replace("stablehlo", "mhlo"))
    return re.sub(r"#mhlo<(rng_\w+) (\w+)>", r"#mhlo.\1<\2>", text)


def read_sample(name):
    text = (HERE / f"{name.removesuffix('_as_mhlo')}.mlir").read_text()
    return as_mhlo(text) if name.endswith("_as_mhlo") else text


@pytest.fixture(params=SAMPLES)
def sample(request):
    version = tuple(map(int, importlib.metadata.version("jaxlib").split(".")[:3]))
    if request.param == "newest_ops" and version < (0, 12, 2):
        pytest.skip("needs jaxlib 0.12.2")
    return read_sample(request.param)


def printed(text, generic):
    module = skerry.parse(text)
    skerry.verify(module)
    return to_text(module, PrintOptions(generic=generic)).strip()


@pytest.mark.parametrize("generic", [False, True])
def test_prints_what_jaxlib_prints(sample, generic):
    assert printed(sample, generic) == jaxlib_opt(sample, generic=generic).strip()


@pytest.mark.parametrize("generic", [False, True])
def test_reads_what_jaxlib_prints(sample, generic):
    expected = jaxlib_opt(sample, generic=True).strip()
    assert printed(jaxlib_opt(sample, generic=generic), generic=True) == expected


def test_jaxlib_finds_the_same_ops_in_custom_forms_that_differ_from_its_own():
    text = read_sample("lossy_in_mlir")
    assert jaxlib_opt(printed(text, generic=False), generic=True) == jaxlib_opt(text, generic=True)


def ops_of_jaxlib(dialect):
    """Each op's name, with its attributes, from the text of the generated bindings."""
    folder = Path(importlib.util.find_spec("jaxlib").origin).parent / "mlir" / "dialects"
    for source in (folder / f"_{dialect}_ops_gen.py").read_text().split("\nclass "):
        name = re.search(r"OPERATION_NAME = (.*)", source)
        if name and "Adaptor" not in source.partition("\n")[0]:
            yield ast.literal_eval(name[1]), set(re.findall(r'attributes\["(\w+)"\]', source))


@pytest.mark.parametrize("dialect", ["stablehlo", "mhlo", "chlo", "sdy"])
def test_every_op_of_jaxlib_has_a_record_and_a_sample(dialect):
    modules = [skerry.parse(read_sample(name)) for name in SAMPLES]
    sampled = {op.name for module in modules for op in module.walk()}
    known = dict(ops_of_jaxlib(dialect))
    assert len(known) > 10
    assert [name for name in known if record_for(name).has(UNREGISTERED)] == []
    assert [name for name in known if not known[name] <= record_for(name).inherent] == []
    # JAX's context has no quantized types, and only jaxlib 0.10 has `mhlo.domain`.
    unsampled = {name.partition(".")[2] for name in set(known) - sampled}
    assert unsampled <= {"uniform_quantize", "uniform_dequantize", "domain"}


@pytest.mark.parametrize("name", sorted(path.name for path in (HERE / "old").iterdir()))
def test_old_dumps_come_out_as_jaxlib_reads_and_prints_them(name):
    text = printed((HERE / "old" / name).read_text(), generic=False)
    assert jaxlib_opt(text).strip() == text
