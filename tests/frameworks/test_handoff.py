"""Large constants reach jaxlib as buffers, however they are spelled and wherever they stand."""

import socket
from importlib.metadata import version

import numpy as np
import pytest

import skerry
from skerry.frameworks.handoff import pack
from skerry.frameworks.jax.xla_programs import function_program
from skerry.ir.symbols import SymbolTables
from skerry.syntax.attribute_printer import PrintOptions

COUNT = 8192
WEIGHTS = np.arange(COUNT, dtype=np.float32)
DIGITS = WEIGHTS.tobytes().hex().upper()
TYPE = f"tensor<{COUNT}xf32>"
SPELLINGS = {
    "hex": f'dense<"0x{DIGITS}">',
    "list": f"dense<{WEIGHTS.tolist()}>",
    "resource": "dense_resource<w>",
}


def model(spelling="hex"):
    """`x * w + w`, with the constant in the entry and in a composite that a loop runs."""
    constant = f"stablehlo.constant {SPELLINGS[spelling]} : !t"
    return skerry.parse(f"""!t = {TYPE}
    func.func @main(%x: !t, %p: tensor<i1>) -> !t {{
      %w = {constant}
      %0 = "stablehlo.if"(%p) ({{
        %1 = stablehlo.composite "a.scale" %x {{decomposition = @scale}} : (!t) -> !t
        stablehlo.return %1 : !t
      }}, {{ stablehlo.return %x : !t }}) : (tensor<i1>) -> !t
      %2 = stablehlo.add %0, %w : !t
      return %2 : !t
    }}
    func.func private @scale(%x: !t) -> !t {{
      %w = {constant}
      %0 = stablehlo.multiply %x, %w : !t
      return %0 : !t
    }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{DIGITS}" }} }} #-}}""")


def assert_computes(run):
    np.testing.assert_array_equal(run(np.full(COUNT, 2, np.float32), True)[0], 3 * WEIGHTS)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_weight_is_in_the_text_and_the_module_stays_as_it_was(spelling):
    module = model(spelling)
    text = str(module)
    packed = pack(module, PrintOptions(generic=True))
    assert len(packed.text) < 2000
    assert [bytes(data) for data in packed.buffers.mapped()] == [WEIGHTS.tobytes()] * 2
    assert str(module) == text


def test_xla_gets_weights_as_arguments():
    arrays = [WEIGHTS, np.array(True)]
    program = function_program(model().functions[0], arrays, SymbolTables(), 1, 1)
    assert b"constant" not in program.module.text
    assert [spec.shape for spec in program.weight_specs] == [(COUNT,)] * 2


@pytest.mark.jax
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_they_run_here_and_in_the_worker(spelling):
    assert_computes(skerry.to_callable(model(spelling)))
    assert_computes(lambda *arguments: skerry.execute(model(spelling), *arguments))


@pytest.mark.jax
def test_a_table_that_a_sort_looks_into_stays_a_constant():
    if version("jaxlib").startswith("0.10."):
        pytest.skip("the XLA of jaxlib 0.10 crashes on such a sort, also without Skerry")

    def sorted_by(table):
        module = skerry.parse(f"""func.func @main(%x: tensor<3xi32>) -> tensor<3xi32> {{
          %w = stablehlo.constant dense<"0x{table.tobytes().hex()}"> : {TYPE}
          %0 = "stablehlo.sort"(%x) ({{
          ^bb0(%a: tensor<i32>, %b: tensor<i32>):
            %1 = stablehlo.dynamic_slice %w, %a, sizes = [1] : ({TYPE}, tensor<i32>) -> tensor<1xf32>
            %2 = stablehlo.dynamic_slice %w, %b, sizes = [1] : ({TYPE}, tensor<i32>) -> tensor<1xf32>
            %3 = stablehlo.compare LT, %1, %2 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
            %4 = stablehlo.reshape %3 : (tensor<1xi1>) -> tensor<i1>
            stablehlo.return %4 : tensor<i1>
          }}) {{dimension = 0 : i64}} : (tensor<3xi32>) -> tensor<3xi32>
          return %0 : tensor<3xi32>
        }}""")
        return skerry.execute(module, np.array([5, 1, 9], np.int32))[0].tolist()

    assert [sorted_by(WEIGHTS), sorted_by(-WEIGHTS)] == [[1, 5, 9], [9, 5, 1]]


@pytest.mark.jax
@pytest.mark.parametrize("spelling", ["hex", "resource"])
@pytest.mark.parametrize("format", ["bytecode", "portable-artifact", "jax-export"])
def test_containers_hold_them(tmp_path, format, spelling):
    skerry.save(model(spelling), tmp_path / "model", format=format)
    loaded = skerry.load(tmp_path / "model")
    assert_computes(lambda *arguments: skerry.execute(loaded, *arguments))
    assert ("dense_resource<w" in str(loaded)) == ((format, spelling) == ("bytecode", "resource"))


@pytest.mark.jax
@pytest.mark.parametrize("spelling", ["hex", "resource"])
def test_a_borrowed_pass_gives_back_the_very_constants(spelling):
    module = model(spelling)
    sent = [op.attrs.get("value") for op in module.walk("stablehlo.constant")]
    skerry.run(module, "jaxlib:canonicalize")
    for op in module.walk("stablehlo.constant"):
        assert any(op.attrs.get("value") is value for value in sent)
    assert_computes(lambda *arguments: skerry.execute(module, *arguments))


@pytest.mark.jax
@pytest.mark.parametrize("element", ["bf16", "f8E4M3FN", "ui16", "complex<f32>", "i1", "i4"])
def test_every_element_type_arrives(tmp_path, element):
    type = skerry.parse_type(f"tensor<{4 * COUNT}x{element}>")
    module = skerry.parse(f"""func.func @main() -> {type} {{
      %0 = stablehlo.iota dim = 0 : tensor<{4 * COUNT}xi32>
      %1 = stablehlo.convert %0 : (tensor<{4 * COUNT}xi32>) -> {type}
      return %1 : {type}
    }}""")
    values = skerry.execute(module)[0]
    end = module.functions[0].body.terminator
    end.set_operand(0, skerry.Builder.before(end).stablehlo.constant(values))
    skerry.save(module, tmp_path / "m.mlirbc")
    for sent in (module, skerry.load(tmp_path / "m.mlirbc")):
        assert skerry.execute(sent)[0].tobytes() == values.tobytes()


@pytest.mark.jax
def test_a_complex_constant_beside_them_is_no_obstacle(tmp_path):
    module = model()
    skerry.Builder.before(module.functions[0].body.terminator).stablehlo.constant(np.complex64(1j))
    skerry.save(module, tmp_path / "m.mlirbc")
    assert "complex<f32>" in str(skerry.load(tmp_path / "m.mlirbc"))
    assert_computes(skerry.to_callable(skerry.run(module, "jaxlib:cse")))


@pytest.mark.jax
def test_a_shared_resource_is_saved_once_with_its_alignment(tmp_path):
    skerry.save(model("resource"), tmp_path / "m.mlirbc")
    text = str(skerry.load(tmp_path / "m.mlirbc"))
    assert text.count(DIGITS) == text.count(f"0x04000000{DIGITS}") == 1


@pytest.mark.jax
def test_an_aligned_resource_is_read_from_a_file_of_any_size(tmp_path):
    def saved_size(count, alignment):
        type, blob = f"tensor<{count}xi8>", f"0x{alignment}{DIGITS[: 2 * count]}"
        module = skerry.parse(f"""%0 = stablehlo.constant dense_resource<w> : {type}
        {{-# dialect_resources: {{ builtin: {{ w: "{blob}" }} }} #-}}""")
        skerry.save(module, tmp_path / "m.mlirbc")
        assert blob in str(skerry.load(tmp_path / "m.mlirbc"))
        return (tmp_path / "m.mlirbc").stat().st_size

    for count in (200, 1000, 3000, 8000):
        saved_size(count, "00040000")
    for count in (17_000, 21_000, 25_000):
        missing = -saved_size(count, "40000000") % 4096
        assert saved_size(count + missing, "40000000") % 4096 == 0


def test_programs_with_the_same_weights_share_one_file():
    function, arrays = model().functions[0], [WEIGHTS, np.array(True)]
    first, second = (function_program(function, arrays, SymbolTables(), 1, 1) for _ in range(2))
    other = function_program(model().functions[0], arrays, SymbolTables(), 1, 1)
    assert first.weights == second.weights != other.weights


@pytest.mark.jax
def test_a_default_timeout_of_sockets_does_not_reach_the_worker():
    socket.setdefaulttimeout(30)
    try:
        for _ in range(2):
            assert_computes(lambda *arguments: skerry.execute(model(), *arguments))
    finally:
        socket.setdefaulttimeout(None)
